// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/kernel_copy.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/diag/segfault.hpp"
#include "runtime/link/memory/direct_access.hpp"

namespace softdpu::link {
namespace {

constexpr size_t kSmallPage = 4096;

/// One side of a copy.
struct CopySide {
    pid_t pid;
    uint64_t address;
    DirectAccessGuard* guard;

    CopySide operator+(size_t offset) const { return {pid, address + offset, guard}; }
};

auto system_call_for(Direction direction) {
    return direction == Direction::kRead ? ::process_vm_readv : ::process_vm_writev;
}

int copy_directly(Direction direction, CopySide there, void* here, size_t size) {
    const UndefinedBytesAllowed allowed;
    DirectAccessGuard* guard = there.guard;
    for (size_t done = 0; done < size;) {
        const iovec local{static_cast<uint8_t*>(here) + done, size - done};
        const iovec remote{reinterpret_cast<void*>(there.address + done), size - done};
        if (const int error = guard != nullptr ? guard->prepare_copy(remote) : 0) return error;
        const ssize_t count =
            system_call_for(direction)(there.pid, &local, 1, guard != nullptr ? guard->remote() : &remote, 1, 0);
        if (count <= 0) return count == 0 || (guard != nullptr && guard->cancelled()) ? ECANCELED : errno;
        done += count;
    }
    return 0;
}

/// On AMD Zen 3 the kernel copies five times slower if the target lies 1 to 31 bytes further into its page than the
/// source, as a large block from malloc does beside an aligned one. Two copies are then faster than one.
bool is_slow_pair([[maybe_unused]] uint64_t to, [[maybe_unused]] uint64_t from) {
#ifdef __x86_64__
    const uint64_t lead = (to - from) % kSmallPage;
    return lead > 0 && lead < 32 && __builtin_cpu_is("znver3");
#else
    return false;
#endif
}

/// The middle of those two copies. It is static, because an access must not allocate; its pages exist only once used.
struct BounceBuffer {
    static constexpr size_t kMinCopy = 32 << 10;
    static constexpr size_t kPiece = 256 << 10;

    /// The kernel makes the local copy too, so that unmapped memory gives an error and not a signal.
    int copy(CopySide to, CopySide from, size_t size) {
        uint8_t* middle = bytes + (from.address + kSmallPage / 2) % kSmallPage;
        int error = 0;
        for (size_t done = 0; done < size && error == 0; done += kPiece) {
            const size_t piece = std::min(kPiece, size - done);
            error = copy_directly(Direction::kRead, from + done, middle, piece);
            if (error == 0) error = copy_directly(Direction::kWrite, to + done, middle, piece);
        }
        return error;
    }

    alignas(kSmallPage) uint8_t bytes[kPiece + kSmallPage];
    std::atomic<bool> taken;
};

BounceBuffer bounce_buffers[4];

bool system_allows_huge_pages() {
    std::string modes;
    std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), modes);
    return !modes.empty() && modes.find("[never]") == std::string::npos;
}

}  // namespace

bool is_slow_string_copy(Direction direction, uint64_t there, const void* here, size_t size) {
    const auto address = reinterpret_cast<uintptr_t>(here);
    return size >= BounceBuffer::kMinCopy &&
           (direction == Direction::kRead ? is_slow_pair(address, there) : is_slow_pair(there, address));
}

int kernel_copy(Direction direction, pid_t pid, uint64_t there, void* here, size_t size, DirectAccessGuard* guard) {
    const auto address = reinterpret_cast<uintptr_t>(here);
    const bool reads = direction == Direction::kRead;
    const CopySide remote{pid, there, guard};
    if (is_slow_string_copy(direction, there, here, size)) {
        const CopySide local{thread_id(), address, nullptr};  // The main thread may have ended.
        for (BounceBuffer& buffer : bounce_buffers) {
            if (buffer.taken.exchange(true)) continue;
            const int error = reads ? buffer.copy(local, remote, size) : buffer.copy(remote, local, size);
            buffer.taken = false;
            return error;
        }
    }
    return copy_directly(direction, remote, here, size);
}

size_t kernel_copy_batch(Direction direction, pid_t pid, uint64_t base, Segments segments, bool merge,
                         DirectAccessGuard& guard) {
    // Each remote iovec costs a walk of the page tables, and so a read rather takes a short gap along, and drops it.
    uint8_t dropped[kSmallPage - 1];
    const size_t max_gap = direction == Direction::kRead ? sizeof(dropped) : 0;
    iovec local[2 * kMaxSegments];
    iovec remote[kMaxSegments];
    size_t ends[kMaxSegments];  // The bytes that have moved when each segment is complete.
    size_t pieces = 0;
    size_t runs = 0;
    size_t count = 0;
    size_t total = 0;
    uint64_t run_end = 0;
    for (const Segment& segment : segments) {
        const uint64_t there = base + segment.offset;
        if (is_slow_string_copy(direction, there, segment.here, segment.length)) break;
        size_t gap = there - run_end;
        if (runs == 0 || !merge || gap > max_gap) {
            remote[runs++] = {reinterpret_cast<void*>(there), 0};
            gap = 0;
        }
        if (gap > 0) local[pieces++] = {dropped, gap};
        local[pieces++] = {segment.here, segment.length};
        remote[runs - 1].iov_len += gap + segment.length;
        ends[count++] = total += gap + segment.length;
        run_end = there + segment.length;
    }
    if (count == 0 || guard.prepare_copy(remote[0]) != 0) return 0;
    std::copy(remote + 1, remote + runs, guard.remote() + 1);
    const UndefinedBytesAllowed allowed;
    const ssize_t moved = system_call_for(direction)(pid, local, pieces, guard.remote(), runs, 0);
    return moved > 0 ? std::upper_bound(ends, ends + count, static_cast<size_t>(moved)) - ends : 0;
}

bool is_accessible(const void* address, bool written) {
    // Two calls that wake nobody: one adds 0 to the word atomically, and the other compares it.
    static const uint32_t kNobodyWaits = 0;
    const UndefinedBytesAllowed allowed;
    const long result = written ? ::syscall(SYS_futex, &kNobodyWaits, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                                            FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x7FF))
                                : ::syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &kNobodyWaits, 0);
    return result >= 0 || errno != EFAULT;
}

FallibleCopier::FallibleCopier() : catches_faults_(diag::can_catch_faults()) {}

bool FallibleCopier::copy(void* to, const void* from, size_t size) const {
    // The kernel's copy is four times slower.
    if (catches_faults_) return diag::try_access([=] { std::memcpy(to, from, size); });
    const int error = kernel_copy(Direction::kRead, thread_id(), reinterpret_cast<uintptr_t>(from), to, size);
    if (error == 0 || error == EFAULT) return error == 0;
    // process_vm_readv is forbidden here, so probe each page and then copy.
    for (const auto& [start, written] : {std::pair<const void*, bool>{from, false}, {to, true}}) {
        const auto begin = reinterpret_cast<uintptr_t>(start);
        for (uintptr_t word = begin & -sizeof(uint32_t); word < begin + size; word = (word | (kSmallPage - 1)) + 1) {
            if (!is_accessible(reinterpret_cast<const void*>(word), written)) return false;
        }
    }
    std::memcpy(to, from, size);
    return true;
}

void prefer_huge_pages(uint64_t address, size_t length) {
    constexpr int kCollapse = 25;  // MADV_COLLAPSE, which glibc 2.36 does not name.
    constexpr size_t kHugePage = 2 << 20;
    constexpr size_t kMaxLength = size_t{1} << 30;  // Bounds the time, and the memory that a sparse range gains.
    const uint64_t begin = (address + kHugePage - 1) / kHugePage * kHugePage;
    const uint64_t end = (address + std::min(length, kMaxLength)) / kHugePage * kHugePage;
    if (begin < end && system_allows_huge_pages()) ::madvise(reinterpret_cast<void*>(begin), end - begin, kCollapse);
}

}  // namespace softdpu::link
