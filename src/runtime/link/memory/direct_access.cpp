// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/direct_access.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/memory/memory.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::link {
namespace {

bool is_stopped_or_gone(pid_t thread) {
    char text[64] = "";
    fmt::format_to_n(text, sizeof(text) - 1, "/proc/{}/stat", thread);
    const FileDescriptor file(::open(text, O_RDONLY | O_CLOEXEC));
    const ssize_t size = ::read(file.get(), text, sizeof(text));
    if (size <= 0) return ::sched_getscheduler(thread) < 0 && errno == ESRCH;
    const std::string_view stat_line(text, size);
    const size_t state = stat_line.rfind(") ") + 2;
    return state < stat_line.size() && std::string_view("TtZX").find(stat_line[state]) != std::string_view::npos;
}

void cancel_copies(DirectAccessState& state, uint32_t export_number) {
    for (size_t i = 0; i < DirectAccessState::kSlots; ++i) {
        const DirectAccessState::Slot& slot = state.slots[i];
        const uint64_t user = slot.user;
        if (user == 0 ||
            (export_number != DirectAccessState::kEveryExport && static_cast<uint32_t>(user) != export_number))
            continue;
        std::atomic_ref(state.remote[i]->iov_len) |= DirectAccessState::kCancelled;
        // The limit is for a thread that is frozen in a way that /proc does not show.
        for (const Deadline deadline = deadline_after(kAccessTimeout); slot.user == user; ::usleep(20)) {
            if (is_stopped_or_gone(static_cast<pid_t>(user >> 32)) || RunClock::now() > deadline) break;
        }
    }
}

}  // namespace

void DirectAccessState::revoke(uint32_t export_number) {
    ++epoch;
    cancel_copies(*this, export_number);
}

void DirectAccessState::close(Reason reason) {
    closed |= reason;
    cancel_copies(*this, kEveryExport);
}

int DirectAccessTarget::check_key() {
    const uint32_t now = state->epoch;
    Token seen{};
    const int error = kernel_copy(Direction::kRead, thread, key_address, seen.data(), seen.size());
    if (error != 0) return error == EFAULT ? ESRCH : error;
    if (seen != key) return seen == Token{} ? ECANCELED : ESRCH;
    epoch = now;
    return 0;
}

DirectAccessGuard::DirectAccessGuard(DirectAccessTarget& target) : target_(target) {
    const uint64_t user = static_cast<uint64_t>(thread_id()) << 32 | target.export_number;
    while (true) {
        for (slot_ = 0; slot_ < DirectAccessState::kSlots; ++slot_) {
            if (uint64_t free = 0; target.state->slots[slot_].user.compare_exchange_strong(free, user)) return;
        }
        ::sched_yield();
    }
}

DirectAccessGuard::~DirectAccessGuard() { target_.state->slots[slot_].user.store(0, std::memory_order_release); }

int DirectAccessGuard::prepare_copy(const iovec& first) {
    remote()->iov_base = first.iov_base;
    std::atomic_ref(remote()->iov_len) = first.iov_len;
    if (target_.state->closed != 0) return ECANCELED;
    return target_.state->epoch == target_.epoch ? 0 : target_.check_key();
}

}  // namespace softdpu::link
