// SPDX-License-Identifier: Apache-2.0
// How an exporter ends direct access to its memory without the importer's help.
//
// The remote half of each process_vm_readv or writev is an array of iovecs in memory that both share. The exporter
// makes the first length negative, so a copy that has not begun moves nothing, however long its thread was stopped. A
// copy that has begun is waited for: no signal stops a thread in the middle of one.
#pragma once

#include <sys/uio.h>

#include <atomic>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/memory/segment.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

/// The state that an exporter and one importer share, in their channel's shared area.
struct DirectAccessState {
    /// Why direct access is closed; several may hold.
    enum Reason : uint32_t { kUnmapping = 1, kExiting = 2, kDropped = 4 };
    static constexpr uint32_t kEveryExport = 0;
    static constexpr size_t kSlots = 15;
    /// One bit, so that the kernel cannot read half of the change.
    static constexpr size_t kCancelled = ~(SIZE_MAX >> 1);

    struct alignas(64) Slot {
        /// The importer's thread id in the upper half, and the export's number in the lower; or 0.
        std::atomic<uint64_t> user;
    };

    // For the exporter. These neither allocate nor log, and return once no copy that they forbid can move a byte.

    /// Call this after overwriting the export's key.
    void revoke(uint32_t export_number);
    void close(Reason reason);
    void open(Reason reason) { closed &= ~uint32_t{reason}; }

    /// Changes with each revocation. An importer that finds it changed reads its export's key again.
    std::atomic<uint32_t> epoch;
    std::atomic<uint32_t> closed;
    Slot slots[kSlots];
    /// For each slot. These lie apart, so that the pages of unused ones are never touched.
    iovec remote[kSlots][kMaxSegments];
};
static_assert(sizeof(DirectAccessState) <= kSharedAreaSize);

/// What an importer needs for direct access to one export.
struct DirectAccessTarget {
    DirectAccessState* state = nullptr;
    /// The exporter's serving thread. Unlike its process id, that is gone after an exec and outlasts its main thread.
    pid_t thread = 0;
    uint32_t export_number = 0;
    Token key{};
    /// Where the exporter keeps that key. It writes zeros there if only its serving thread may use the range any more.
    uint64_t key_address = 0;
    /// The epoch at which the key was last verified.
    std::atomic<uint32_t> epoch{0};

    /// Returns 0 if the key is intact, ESRCH if the export or its process has ended, and another error number if only
    /// the serving thread can tell.
    int check_key();
};

/// Holds one of the shared slots for an importer's copy, so that the exporter can cancel the copy or wait for it.
class DirectAccessGuard {
public:
    explicit DirectAccessGuard(DirectAccessTarget& target);
    DirectAccessGuard(const DirectAccessGuard&) = delete;
    DirectAccessGuard& operator=(const DirectAccessGuard&) = delete;
    ~DirectAccessGuard();

    /// The kMaxSegments iovecs for the next copy. Only `prepare_copy` sets the first.
    iovec* remote() const { return target_.state->remote[slot_]; }
    /// Returns 0, or an error as from `check_key`.
    int prepare_copy(const iovec& first);
    /// Whether the exporter has cancelled the copy since `prepare_copy`.
    bool cancelled() const { return (std::atomic_ref(remote()->iov_len) & DirectAccessState::kCancelled) != 0; }

private:
    DirectAccessTarget& target_;
    size_t slot_ = 0;
};

}  // namespace softdpu::link
