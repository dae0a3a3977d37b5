// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/wait_set.hpp"

#include <algorithm>
#include <bit>

#include "runtime/diag/options.hpp"

namespace softdpu::sync_event {
namespace {

bool waits_for_equal(const WaitTask& task) { return task.condition.test == WaitCondition::Test::kEqual; }

}  // namespace

void WaitSet::reserve(size_t count) {
    constexpr size_t kMasks = 1 + 8 + 7 + 5 + 1;  // Of 0, 1, 2, 4 and 8 bytes.
    groups_.clear();
    groups_.reserve(kMasks);
    buckets_.resize(std::bit_ceil(count));
    collected_.reserve(count);
}

WaitSet::MaskGroup& WaitSet::group_of(uint64_t mask) {
    const auto found = std::ranges::find(groups_, mask, &MaskGroup::mask);
    return found != groups_.end() ? *found : groups_.emplace_back(MaskGroup{mask, 0, {}});
}

IntrusiveQueue<WaitTask>& WaitSet::bucket_of(uint64_t mask, uint64_t value) {
    return buckets_[diag::splitmix64(diag::splitmix64(mask) + value) & (buckets_.size() - 1)];
}

void WaitSet::add(WaitTask& task) {
    MaskGroup& group = group_of(task.condition.mask);
    group.equal_waits += waits_for_equal(task) ? 1 : 0;
    (waits_for_equal(task) ? bucket_of(group.mask, task.condition.value) : group.unequal_waits).push(task);
    task.serial = ++last_serial_;
    ++size_;
}

void WaitSet::remove(WaitTask& task) {
    MaskGroup& group = group_of(task.condition.mask);
    group.equal_waits -= waits_for_equal(task) ? 1 : 0;
    (waits_for_equal(task) ? bucket_of(group.mask, task.condition.value) : group.unequal_waits).remove(task);
    --size_;
}

void WaitSet::collect(const IntrusiveQueue<WaitTask>& queue) {
    for (WaitTask* task = queue.front(); task != nullptr; task = IntrusiveQueue<WaitTask>::after(*task))
        collected_.push_back(task);
}

std::span<WaitTask* const> WaitSet::take_collected() {
    for (WaitTask* task : collected_) remove(*task);
    if (!std::ranges::is_sorted(collected_, {}, &WaitTask::serial))
        std::ranges::sort(collected_, {}, &WaitTask::serial);
    return collected_;
}

std::span<WaitTask* const> WaitSet::take_satisfied(uint64_t value) {
    collected_.clear();
    for (const MaskGroup& group : groups_) {
        if (!group.unequal_waits.empty() && group.unequal_waits.front()->condition.holds(value))
            collect(group.unequal_waits);
        WaitTask* task = group.equal_waits > 0 ? bucket_of(group.mask, value & group.mask).front() : nullptr;
        for (; task != nullptr; task = IntrusiveQueue<WaitTask>::after(*task)) {
            if (task->condition.mask == group.mask && task->condition.holds(value)) collected_.push_back(task);
        }
    }
    return take_collected();
}

std::span<WaitTask* const> WaitSet::take_all() {
    collected_.clear();
    for (const MaskGroup& group : groups_) collect(group.unequal_waits);
    for (size_t i = 0; collected_.size() < size_; ++i) collect(buckets_[i]);
    return take_collected();
}

}  // namespace softdpu::sync_event
