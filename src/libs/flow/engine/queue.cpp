// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/queue.hpp"

#include "libs/flow/engine/library.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/progress/poller.hpp"

namespace softdpu::flow {
namespace {

void add_unreported(Entry& entry, int count) {
    entry.unreported.store(static_cast<uint8_t>(entry.unreported.load(std::memory_order_relaxed) + count),
                           std::memory_order_relaxed);
}

}  // namespace

uint32_t aging_clock() { return static_cast<uint32_t>(link::coarse_milliseconds()); }

QueueLock::QueueLock() : shared_(&FlowLibrary::rule_lock.lock_shared()) {}

Entry* QueueLock::take_with_entry(EntryQueue& queue, Entry::Handle handle) {
    while (Entry* entry = Entry::find(handle)) {
        const uint16_t number = entry->queue;
        if (Entry::find(handle) == nullptr) break;
        EntryQueue& owner = entry->pipe().port().queue(number);
        // Two queues are locked in the order of their numbers.
        take(number < queue.number_ ? owner : queue);
        if (&owner != &queue) (queues_[1] = number < queue.number_ ? &queue : &owner)->lock_.lock();
        if (Entry::find(handle) != nullptr && entry->queue == number) return entry;
        unlock_queues();
        queues_[0] = queues_[1] = nullptr;
    }
    return nullptr;
}

void QueueLock::unlock_queues() {
    for (EntryQueue* queue : queues_) {
        if (queue != nullptr) queue->lock_.unlock();
    }
}

void QueueLock::unlock() {
    unlock_queues();
    std::exchange(shared_, nullptr)->unlock();
}

void QueueLock::lock() {
    shared_ = &FlowLibrary::rule_lock.lock_shared();
    queues_[0]->lock_.lock();
}

Status EntryQueue::fail_full() {
    return full_(DOCA_ERROR_AGAIN, "queue {} is full with {} operations; call doca_flow_entries_process", number_,
                 depth_);
}

Status EntryQueue::check_usable(const Entry& entry) const {
    if (entry.is_removed) {
        diag::report(diag::Rule::kStaleHandle, {}, "the Flow entry is being removed already");
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry is being removed");
    }
    if (entry.unreported == UINT8_MAX)
        return fail(DOCA_ERROR_AGAIN, "the entry has {} operations under way; call doca_flow_entries_process",
                    UINT8_MAX);
    if (entry.queue == number_) return DOCA_SUCCESS;
    if (entry.unreported == 0 && entry.pipe().port().queue(entry.queue).in_callback_ != &entry) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_AGAIN, "the entry has an operation under way on queue {}; process that first",
                entry.queue.load());
}

std::pair<const ActionData*, uint32_t> EntryQueue::latest_of(const Entry& entry) const {
    for (size_t i = operations_.size(); entry.unreported > 0 && i-- > applied_;) {
        const Operation& operation = operations_[i];
        if (operation.entry == &entry && operation.actions != nullptr)
            return {operation.actions, operation.aging_seconds};
    }
    const Pipe::Timeout* timeout = entry.pipe().timeout_of(entry);
    return {entry.actions, timeout != nullptr ? timeout->seconds : 0};
}

void EntryQueue::set_waiting(bool is_waiting) {
    if (std::exchange(is_waiting_, is_waiting) != is_waiting) FlowLibrary::waiting_queues += is_waiting ? 1 : -1;
}

void EntryQueue::push(const Operation& operation, bool waits) {
    Entry& entry = *operation.entry;
    if (const uint16_t owner = entry.queue.load(std::memory_order_relaxed); owner != number_) {
        operation.pipe->port().queue(owner).stop_aging(entry);
        entry.queue = number_;
    }
    add_unreported(entry, 1);
    if (diag::checking() && operations_.empty()) [[unlikely]] {
        processing_.arm({diag::Rule::kFlowUnprocessed,
                         "operations on entries, from this {} on, wait for doca_flow_entries_process",
                         operation.event == EntryEvent::kAdded ? "addition" : "change",
                         diag::call_site(),
                         {port_},
                         &last_processed_});
    }
    operations_.push_back(operation);
    waits ? set_waiting(true) : flush();
}

void EntryQueue::add_now(QueueLock& lock, Entry& entry) {
    flush();
    Entry* const inserted = &entry;
    start_aging(entry.pipe(), entry);
    entry.pipe().insert_entries(number_, {&inserted, 1});
    FlowLibrary::note_change();
    call_back(lock, entry, EntryEvent::kAdded);
}

void EntryQueue::update(Entry& entry, ActionDraft& actions, bool waits) {
    Pipe& pipe = entry.pipe();
    push({&entry, &pipe, pipe.prepare_update(entry, actions), actions.aging_seconds, EntryEvent::kUpdated}, waits);
}

void EntryQueue::remove(Entry& entry, bool waits) {
    entry.is_removed = true;
    push({&entry, &entry.pipe(), nullptr, 0, EntryEvent::kRemoved}, waits);
}

void EntryQueue::apply_change(Operation& operation) {
    Entry& entry = *operation.entry;
    Pipe& pipe = *operation.pipe;
    if (operation.event == EntryEvent::kRemoved) {
        stop_aging(entry);
        return pipe.erase_entry(number_, entry);
    }
    pipe.set_actions(entry, std::exchange(operation.actions, nullptr), retired_);
    if (Pipe::Timeout* timeout = pipe.timeout_of(entry)) timeout->seconds = operation.aging_seconds;
    start_aging(pipe, entry);
}

void EntryQueue::flush() {
    if (applied_ == operations_.size()) return;
    for (auto next = operations_.begin() + static_cast<ptrdiff_t>(applied_); next != operations_.end();) {
        if (next->event != EntryEvent::kAdded) {
            apply_change(*next++);
            ++applied_;
            continue;
        }
        Pipe& pipe = *next->pipe;
        Entry* run[kBurst];
        size_t count = 0;
        for (; count < kBurst && next != operations_.end() && next->event == EntryEvent::kAdded && next->pipe == &pipe;
             ++next) {
            start_aging(pipe, *next->entry);
            run[count++] = next->entry;
        }
        pipe.insert_entries(number_, {run, count});
        applied_ += count;
    }
    FlowLibrary::note_change();
    set_waiting(false);
}

void EntryQueue::call_back(QueueLock& lock, Entry& entry, EntryEvent event) {
    if (!callback_) return;
    void* context = entry.context;
    const Entry::Handle handle = entry.handle();
    const Entry* outer = std::exchange(in_callback_, &entry);
    lock.release_for([&] { callback_(handle, number_, event, context); });
    in_callback_ = outer;
}

void EntryQueue::retire(Entry& entry) {
    entry.serial.store(0, std::memory_order_relaxed);
    retired_.retire(&entry, [](const void* old) {
        auto& own = *static_cast<Entry*>(const_cast<void*>(old));
        own.pipe().free_entry(own);
    });
}

void EntryQueue::process(QueueLock& lock, uint32_t most) {
    flush();
    for (size_t left = most != 0 ? most : applied_; left > 0 && applied_ > 0; --left) {
        Entry& entry = *operations_.front().entry;
        const EntryEvent event = operations_.front().event;
        operations_.pop_front();
        --applied_;
        if (diag::checking()) [[unlikely]] {
            last_processed_ = diag::Watchdog::now();
            if (operations_.empty()) processing_.disarm();
        }
        add_unreported(entry, -1);
        const Entry::Handle removed = event == EntryEvent::kRemoved ? entry.handle() : 0;
        call_back(lock, entry, event);
        // The callback may have destroyed the pipe, and the entry with it.
        if (removed != 0 && Entry::find(removed) != nullptr) retire(entry);
    }
    // A job's callback may add jobs, which wait for the next call.
    for (size_t left = jobs_.size(); left > 0 && !jobs_.empty(); --left) {
        const Ref kept(jobs_.front().first);
        const auto job = std::move(jobs_.front().second);
        jobs_.pop_front();
        job(lock);
    }
}

const Pipe* EntryQueue::find_waiting_forward(const Pipe& target) const {
    for (const Operation& operation : operations_) {
        if (operation.actions != nullptr && operation.actions->forward.target == &target && operation.pipe != &target)
            return operation.pipe;
    }
    return nullptr;
}

void EntryQueue::purge(const Pipe& pipe) {
    std::erase_if(jobs_, [&](const auto& job) { return job.first == &pipe; });
    for (size_t i = 0, applied = applied_; i < operations_.size(); ++i) {
        if (operations_[i].pipe != &pipe) continue;
        if (i < applied) --applied_;
        Pipe::free_actions(operations_[i].actions);
    }
    if (const size_t dropped = std::erase_if(operations_, [&](const Operation& each) { return each.pipe == &pipe; });
        dropped > 0) {
        diag::report(diag::Rule::kFlowUnprocessed, {pipe.handle()},
                     "a pipe ends with {} operations on its entries that queue {} has not processed", dropped, number_);
    }
    if (operations_.empty()) processing_.disarm();
    set_waiting(applied_ < operations_.size());
    free_retired();
}

void EntryQueue::start_aging(const Pipe& pipe, Entry& entry) {
    Pipe::Timeout* timeout = pipe.timeout_of(entry);
    if (timeout == nullptr) return;
    if (timeout->seconds == 0) return stop_aging(entry);
    entry.used_at.store(aging_clock(), std::memory_order_relaxed);
    if (timeout->slot != UINT32_MAX) return;
    timeout->slot = static_cast<uint32_t>(aging_.size());
    aging_.push_back(&entry);
}

void EntryQueue::stop_aging(Entry& entry) {
    Pipe::Timeout* timeout = entry.pipe().timeout_of(entry);
    if (timeout == nullptr || timeout->slot == UINT32_MAX) return;
    // An aging cycle scans from the last slot down, so moving the last entry never makes the cycle miss one.
    Entry& last = *aging_.back();
    aging_[timeout->slot] = &last;
    last.pipe().timeout_of(last)->slot = timeout->slot;
    aging_.pop_back();
    timeout->slot = UINT32_MAX;
}

int EntryQueue::age(QueueLock& lock, uint64_t quota_us, uint64_t most) {
    // `aging_next_` is one more than the number of slots left to scan, or 0 between cycles.
    if (aging_next_ == 0) aging_next_ = aging_.size() + 1;
    const int aged = scan_for_aged(lock, quota_us, most, [&](uint32_t now) {
        aging_next_ = std::min(aging_next_, aging_.size() + 1);
        if (aging_next_ <= 1) return AgingStep::kAtEnd;
        Entry& entry = *aging_[--aging_next_ - 1];
        if (entry.is_removed ||
            !has_lasted(entry.pipe().timeout_of(entry)->seconds, entry.used_at.load(std::memory_order_relaxed), now))
            return AgingStep::kKept;
        entry.used_at = aging_clock();
        call_back(lock, entry, EntryEvent::kAged);
        return AgingStep::kAged;
    });
    if (aged < 0) aging_next_ = 0;
    return aged;
}

}  // namespace softdpu::flow
