// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>

#include "libs/flow/pipe.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/diag/duty.hpp"

namespace softdpu::flow {

using Lock = MutexLock<Mutex>;

/// The clock of `Entry::used_at`.
uint32_t aging_clock();

/// One of a port's queues of operations on entries, and the entries that age on it. Callbacks run without the lock.
class Queue {
public:
    Queue(uint16_t number, uint32_t depth, doca_flow_entry_process_cb callback)
        : number_(number), depth_(depth), callback_(callback) {}

    Status add(Pipe& pipe, const Request& request, uint32_t flags, void* context, doca_flow_pipe_entry** made);
    /// For a control pipe, whose entries are reported at once.
    Status add_now(Lock& lock, Pipe& pipe, const Request& request, void* context, doca_flow_pipe_entry** made);
    Status update(Entry& entry, const Request& request, uint32_t flags);
    Status remove(Entry& entry, uint32_t flags);

    void process(Lock& lock, uint32_t most);
    int age(Lock& lock, uint64_t quota_us, uint64_t most);
    /// Drops all that concerns a pipe, without callbacks.
    void purge(const Pipe& pipe);
    /// Makes the operations that wait for their batch take effect.
    void flush();
    /// The pipe of an update that waits for its batch and will forward to `target`, or null.
    const Pipe* find_coming_forward(const Pipe& target) const;

private:
    struct Operation {
        Entry* entry;
        doca_flow_entry_op op;
        Behaviour behaviour{};
    };

    Status check_room(uint32_t flags);
    Status check_usable(Entry& entry) const;
    void push(Operation operation, uint32_t flags);
    Status make(Pipe& pipe, const Request& request, void* context, doca_flow_pipe_entry** made, Entry*& entry);
    void apply(Operation& operation);
    void call_back(Lock& lock, Entry& entry, doca_flow_entry_op op);
    void watch_age(Entry& entry);
    void forget_age(Entry& entry);

    uint16_t number_;
    uint32_t depth_;
    doca_flow_entry_process_cb callback_;
    std::deque<Operation> operations_;
    size_t applied_ = 0;
    /// That of the callback that is running, which another queue's thread must not free.
    const Entry* in_callback_ = nullptr;
    std::vector<Entry*> aging_;
    size_t aging_next_ = 0;
    FailOnce full_;
    diag::Duty processing_;
    diag::Duty::Excuse last_processed_{0};
};

}  // namespace softdpu::flow
