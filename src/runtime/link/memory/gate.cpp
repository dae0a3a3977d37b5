// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/gate.hpp"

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
    const std::string_view facts(text, size);
    const size_t state = facts.rfind(") ") + 2;
    return state < facts.size() && std::string_view("TtZX").find(facts[state]) != std::string_view::npos;
}

void cancel_copies(Gate& gate, uint32_t export_number) {
    for (Gate::Slot& slot : gate.slots) {
        const uint64_t user = slot.user;
        if (user == 0 || (export_number != Gate::kEveryExport && static_cast<uint32_t>(user) != export_number))
            continue;
        std::atomic_ref(slot.remote.iov_len) = 0;
        // The limit is for a thread that is frozen in a way that /proc does not show.
        for (const Deadline deadline = in(kAccessTimeout); slot.user == user; ::usleep(20)) {
            if (is_stopped_or_gone(static_cast<pid_t>(user >> 32)) || RunClock::now() > deadline) break;
        }
    }
}

}  // namespace

void Gate::revoke(uint32_t export_number) {
    ++epoch;
    cancel_copies(*this, export_number);
}

void Gate::close(Reason reason) {
    closed |= reason;
    cancel_copies(*this, kEveryExport);
}

int DirectRoute::check_key() {
    const uint32_t now = gate->epoch;
    Token seen{};
    const int error = kernel_copy(Direction::kFromThere, thread, key_address, seen.data(), seen.size());
    if (error != 0) return error == EFAULT ? ESRCH : error;
    if (seen != key) return seen == Token{} ? ECANCELED : ESRCH;
    epoch = now;
    return 0;
}

GatePass::GatePass(DirectRoute& route) : route_(route) {
    const uint64_t user = static_cast<uint64_t>(thread_id()) << 32 | route.export_number;
    while (true) {
        for (Gate::Slot& slot : route.gate->slots) {
            slot_ = &slot;
            if (uint64_t free = 0; slot.user.compare_exchange_strong(free, user)) return;
        }
        ::sched_yield();
    }
}

GatePass::~GatePass() { slot_->user.store(0, std::memory_order_release); }

int GatePass::aim(uint64_t address, size_t size, const iovec*& remote) {
    slot_->remote.iov_base = reinterpret_cast<void*>(address);
    std::atomic_ref(slot_->remote.iov_len) = size;
    remote = &slot_->remote;
    if (route_.gate->closed != 0) return ECANCELED;
    return route_.gate->epoch == route_.epoch ? 0 : route_.check_key();
}

}  // namespace softdpu::link
