// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>

#include "libs/flow/pipe.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/diag/watchdog.hpp"

namespace softdpu::flow {

using Lock = MutexLock<Mutex>;

/// The clock of `FlowEntry::used_at`, in milliseconds.
uint32_t aging_clock();

/// One of a port's queues of entry operations. It also ages the entries that last used it. Callers hold the library's
/// lock, which is released around callbacks.
class EntryQueue {
public:
    EntryQueue(uint16_t number, uint32_t depth, doca_flow_entry_process_cb callback)
        : number_(number), depth_(depth), callback_(callback) {}

    Status add(Pipe& pipe, const EntryRequest& request, uint32_t flags, void* context, doca_flow_pipe_entry** made);
    /// Adds an entry to a control pipe, and runs its callback at once.
    Status add_now(Lock& lock, Pipe& pipe, const EntryRequest& request, void* context, doca_flow_pipe_entry** made);
    Status update(FlowEntry& entry, const EntryRequest& request, uint32_t flags);
    Status remove(FlowEntry& entry, uint32_t flags);

    void process(Lock& lock, uint32_t most);
    int age(Lock& lock, uint64_t quota_us, uint64_t most);
    /// Discards the operations and the aging of a pipe's entries, without callbacks.
    void purge(const Pipe& pipe);
    /// The pipe that has a batched, unapplied update that forwards to `target`, or null.
    const Pipe* find_pending_forward(const Pipe& target) const;

private:
    struct QueuedOperation {
        FlowEntry* entry;
        doca_flow_entry_op op;
        EntryActions resolved{};
    };

    Status check_room(uint32_t flags);
    Status check_usable(FlowEntry& entry) const;
    void push(QueuedOperation operation, uint32_t flags);
    Status make(Pipe& pipe, const EntryRequest& request, void* context, doca_flow_pipe_entry** made, FlowEntry*& entry);
    /// Applies the operations that wait for their batch.
    void flush();
    void apply(QueuedOperation& operation);
    void call_back(Lock& lock, FlowEntry& entry, doca_flow_entry_op op);
    void start_aging(FlowEntry& entry);
    void stop_aging(FlowEntry& entry);

    uint16_t number_;
    uint32_t depth_;
    doca_flow_entry_process_cb callback_;
    std::deque<QueuedOperation> operations_;
    size_t applied_ = 0;
    /// The entry whose callback is running. Another queue's thread must not free it.
    const FlowEntry* in_callback_ = nullptr;
    std::vector<FlowEntry*> aging_;
    size_t aging_next_ = 0;
    FailOnce full_;
    diag::Watchdog processing_;
    diag::Watchdog::Heartbeat last_processed_{0};
};

}  // namespace softdpu::flow
