// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/queue.hpp"

#include <chrono>

#include "libs/flow/library.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::flow {
namespace {

void free_entry(FlowEntry& entry) {
    entry.end_handle();
    retired().retire(&entry);
}

}  // namespace

uint32_t aging_clock() { return static_cast<uint32_t>(link::coarse_milliseconds()); }

Status EntryQueue::check_room(uint32_t flags) {
    if (flags > DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the flags are {:#x}; they must be 0, NO_WAIT or WAIT_FOR_BATCH", flags);
    }
    if (operations_.size() < depth_) return DOCA_SUCCESS;
    return full_(DOCA_ERROR_AGAIN, "queue {} is full with {} operations; call doca_flow_entries_process", number_,
                 depth_);
}

Status EntryQueue::check_usable(FlowEntry& entry) const {
    if (entry.removed) {
        diag::report(diag::Rule::kStaleHandle, {}, "the Flow entry is being removed already");
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry is being removed");
    }
    if (entry.unreported == UINT8_MAX)
        return fail(DOCA_ERROR_AGAIN, "the entry has {} operations under way; call doca_flow_entries_process",
                    UINT8_MAX);
    if (entry.queue == number_) return DOCA_SUCCESS;
    if (entry.unreported == 0 && entry.pipe.port().queue(entry.queue).in_callback_ != &entry) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_AGAIN, "the entry has an operation under way on queue {}; process that first", entry.queue);
}

void EntryQueue::push(QueuedOperation operation, uint32_t flags) {
    FlowEntry& entry = *operation.entry;
    if (entry.queue != number_) entry.pipe.port().queue(entry.queue).stop_aging(entry);
    entry.queue = number_;
    entry.unreported.store(entry.unreported.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (diag::checking() && operations_.empty()) [[unlikely]] {
        processing_.arm({diag::Rule::kFlowUnprocessed,
                         "operations on entries, from this {} on, wait for doca_flow_entries_process",
                         operation.op == DOCA_FLOW_ENTRY_OP_ADD ? "addition" : "change",
                         diag::call_site(),
                         {handle_of<doca_flow_port>(&entry.pipe.port())},
                         &last_processed_});
    }
    operations_.push_back(std::move(operation));
    if (flags != DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH) flush();
}

Status EntryQueue::make(Pipe& pipe, const EntryRequest& request, void* context, doca_flow_pipe_entry** made,
                        FlowEntry*& entry) {
    SOFTDPU_TRY(pipe.create_entry(request, entry));
    entry->context = context;
    entry->queue = number_;
    if (made != nullptr) *made = entry->handle();
    return DOCA_SUCCESS;
}

Status EntryQueue::add(Pipe& pipe, const EntryRequest& request, uint32_t flags, void* context,
                       doca_flow_pipe_entry** made) {
    FlowEntry* entry = nullptr;
    SOFTDPU_TRY(check_room(flags));
    SOFTDPU_TRY(make(pipe, request, context, made, entry));
    push({entry, DOCA_FLOW_ENTRY_OP_ADD}, flags);
    return DOCA_SUCCESS;
}

Status EntryQueue::add_now(Lock& lock, Pipe& pipe, const EntryRequest& request, void* context,
                           doca_flow_pipe_entry** made) {
    QueuedOperation operation{nullptr, DOCA_FLOW_ENTRY_OP_ADD};
    {
        const auto scope = pipe.log_scope();
        SOFTDPU_TRY(make(pipe, request, context, made, operation.entry));
    }
    flush();
    apply(operation);
    FlowLibrary::get().count_change();
    call_back(lock, *operation.entry, operation.op);
    return DOCA_SUCCESS;
}

Status EntryQueue::update(FlowEntry& entry, const EntryRequest& request, uint32_t flags) {
    SOFTDPU_TRY(check_room(flags));
    SOFTDPU_TRY(check_usable(entry));
    const ActionList* latest = entry.action_list;
    for (size_t i = applied_; entry.unreported > 0 && i < operations_.size(); ++i) {
        if (operations_[i].entry == &entry && operations_[i].op == DOCA_FLOW_ENTRY_OP_UPD)
            latest = operations_[i].resolved.action_list;
    }
    QueuedOperation operation{&entry, DOCA_FLOW_ENTRY_OP_UPD};
    SOFTDPU_TRY(entry.pipe.prepare_update(entry, *latest, request, operation.resolved));
    push(std::move(operation), flags);
    return DOCA_SUCCESS;
}

Status EntryQueue::remove(FlowEntry& entry, uint32_t flags) {
    SOFTDPU_TRY(check_room(flags));
    SOFTDPU_TRY(check_usable(entry));
    entry.removed = true;
    push({&entry, DOCA_FLOW_ENTRY_OP_DEL}, flags);
    return DOCA_SUCCESS;
}

void EntryQueue::apply(QueuedOperation& operation) {
    FlowEntry& entry = *operation.entry;
    if (operation.op == DOCA_FLOW_ENTRY_OP_DEL) {
        stop_aging(entry);
        entry.pipe.erase_entry(entry);
        entry.pipe.release_entry(entry);
        return;
    }
    if (operation.op == DOCA_FLOW_ENTRY_OP_UPD) Pipe::set_actions(entry, std::move(operation.resolved));
    start_aging(entry);
    if (operation.op == DOCA_FLOW_ENTRY_OP_ADD) entry.pipe.insert_entry(entry);
}

void EntryQueue::flush() {
    if (applied_ == operations_.size()) return;
    const std::ranges::subrange batch(operations_.begin() + static_cast<ptrdiff_t>(applied_), operations_.end());
    for (const QueuedOperation& operation : batch) {
        if (const Subtable* subtable = operation.entry->subtable) subtable->prefetch(*operation.entry);
    }
    for (QueuedOperation& operation : batch) {
        apply(operation);
        ++applied_;
    }
    FlowLibrary::get().count_change();
}

/// Clang's thread-safety analysis cannot follow a lock that is passed by reference.
SOFTDPU_UNCHECKED_LOCKING void EntryQueue::call_back(Lock& lock, FlowEntry& entry, doca_flow_entry_op op) {
    if (callback_ == nullptr) return;
    void* context = entry.context;
    const FlowEntry* outer = std::exchange(in_callback_, &entry);
    doca_flow_pipe_entry* handle = entry.handle();
    lock.unlock();
    callback_(handle, number_, DOCA_FLOW_ENTRY_STATUS_SUCCESS, op, context);
    lock.lock();
    in_callback_ = outer;
}

void EntryQueue::process(Lock& lock, uint32_t most) {
    flush();
    for (size_t left = most != 0 ? most : applied_; left > 0 && applied_ > 0; --left) {
        FlowEntry& entry = *operations_.front().entry;
        const doca_flow_entry_op op = operations_.front().op;
        operations_.pop_front();
        --applied_;
        if (diag::checking()) [[unlikely]] {
            last_processed_ = diag::Watchdog::now();
            if (operations_.empty()) processing_.disarm();
        }
        entry.unreported.store(entry.unreported.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
        call_back(lock, entry, op);
        if (op == DOCA_FLOW_ENTRY_OP_DEL) free_entry(entry);
    }
}

const Pipe* EntryQueue::find_pending_forward(const Pipe& target) const {
    for (size_t i = applied_; i < operations_.size(); ++i) {
        const ActionList* action_list = operations_[i].resolved.action_list;
        if (action_list != nullptr && action_list->forward.target.get() == &target) return &operations_[i].entry->pipe;
    }
    return nullptr;
}

void EntryQueue::purge(const Pipe& pipe) {
    const auto concerns = [&](const QueuedOperation& operation) { return &operation.entry->pipe == &pipe; };
    std::vector<FlowEntry*> removed;  // The pipe has released these entries, so it will not free them.
    for (size_t i = 0, end = applied_; i < end; ++i) {
        if (!concerns(operations_[i])) continue;
        --applied_;
        if (operations_[i].op == DOCA_FLOW_ENTRY_OP_DEL) removed.push_back(operations_[i].entry);
    }
    if (const size_t dropped = std::erase_if(operations_, concerns); dropped > 0) {
        diag::report(diag::Rule::kFlowUnprocessed, {handle_of<doca_flow_pipe>(&pipe)},
                     "a pipe ends with {} operations on its entries that queue {} has not processed", dropped, number_);
    }
    if (operations_.empty()) processing_.disarm();
    for (FlowEntry* entry : removed) free_entry(*entry);
    for (size_t i = aging_.size(); i-- > 0;) {
        if (&aging_[i]->pipe == &pipe) stop_aging(*aging_[i]);
    }
}

void EntryQueue::start_aging(FlowEntry& entry) {
    if (entry.aging_seconds.load(std::memory_order_relaxed) == 0) return stop_aging(entry);
    entry.used_at.store(aging_clock(), std::memory_order_relaxed);
    if (entry.aging_slot != UINT32_MAX) return;
    entry.aging_slot = static_cast<uint32_t>(aging_.size());
    aging_.push_back(&entry);
}

void EntryQueue::stop_aging(FlowEntry& entry) {
    if (entry.aging_slot == UINT32_MAX) return;
    // An aging cycle scans from the last slot down, so moving the last entry never makes the cycle miss one.
    aging_[entry.aging_slot] = aging_.back();
    aging_.back()->aging_slot = entry.aging_slot;
    aging_.pop_back();
    entry.aging_slot = UINT32_MAX;
}

int EntryQueue::age(Lock& lock, uint64_t quota_us, uint64_t most) {
    constexpr uint64_t kHour = 3'600'000'000;
    constexpr uint32_t kMaxAge = INT32_MAX / 1000;
    const auto deadline =
        RunClock::now() + std::chrono::microseconds(quota_us != 0 ? std::min(quota_us, kHour) : kHour);
    // `aging_next_` is one more than the number of slots left to scan, or 0 between cycles.
    if (aging_next_ == 0) aging_next_ = aging_.size() + 1;
    uint64_t aged = 0;
    for (size_t scanned = 1; (aging_next_ = std::min(aging_next_, aging_.size() + 1)) > 1; ++scanned) {
        FlowEntry& entry = *aging_[--aging_next_ - 1];
        const auto idle = static_cast<int32_t>(aging_clock() - entry.used_at.load(std::memory_order_relaxed));
        const bool is_old = !entry.removed && idle >= int64_t{std::min(entry.aging_seconds.load(), kMaxAge)} * 1000;
        if (is_old) {
            entry.used_at = aging_clock();
            call_back(lock, entry, DOCA_FLOW_ENTRY_OP_AGED);
            if (++aged == most) return static_cast<int>(aged);
        }
        if ((is_old || scanned % 256 == 0) && RunClock::now() >= deadline) return static_cast<int>(aged);
    }
    if (aged > 0) return static_cast<int>(aged);
    aging_next_ = 0;
    return -1;
}

}  // namespace softdpu::flow
