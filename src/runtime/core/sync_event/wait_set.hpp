// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <vector>

#include "runtime/core/sync_event/task.hpp"

namespace softdpu::sync_event {

/// The wait tasks of one event. It finds those that a value satisfies without looking at the others.
class WaitSet {
public:
    /// Makes room for this many tasks, so that nothing else allocates. The set must be empty.
    void reserve(size_t count);
    bool empty() const { return size_ == 0; }

    /// The task's condition must not hold for the value that `take_satisfied` was last given.
    void add(WaitTask& task);
    void remove(WaitTask& task);

    // These remove tasks, and return them oldest first. The span lasts until the next such call.
    std::span<WaitTask* const> take_satisfied(uint64_t value);
    std::span<WaitTask* const> take_all();

private:
    /// The waits that share a mask. There are few such groups, since a task's mask is a run of whole bytes.
    struct MaskGroup {
        uint64_t mask;
        size_t equal_waits = 0;  // They are in `buckets_`.
        /// All of these wait for the same bits to change: those of the last value, which satisfied none of them.
        IntrusiveQueue<WaitTask> unequal_waits;
    };

    MaskGroup& group_of(uint64_t mask);
    IntrusiveQueue<WaitTask>& bucket_of(uint64_t mask, uint64_t value);
    void collect(const IntrusiveQueue<WaitTask>& queue);
    std::span<WaitTask* const> take_collected();

    std::vector<MaskGroup> groups_;
    std::vector<IntrusiveQueue<WaitTask>> buckets_;
    std::vector<WaitTask*> collected_;
    size_t size_ = 0;
    uint64_t last_serial_ = 0;
};

}  // namespace softdpu::sync_event
