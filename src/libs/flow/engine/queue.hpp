// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <functional>
#include <list>

#include "libs/flow/engine/pipe.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/diag/watchdog.hpp"

namespace softdpu::flow {

enum class EntryEvent : uint8_t { kAdded, kRemoved, kUpdated, kAged };
/// Runs without any of Flow's locks. May be empty.
using EntryCallback = std::function<void(Entry::Handle entry, uint16_t queue, EntryEvent event, void* context)>;

/// The clock of `Entry::used_at`, in milliseconds.
uint32_t aging_clock();
/// Whether that many seconds have passed since a time of that clock, which must be less than 49 days old.
inline bool has_lasted(uint32_t seconds, uint32_t from, uint32_t now) {
    constexpr uint32_t kLongest = INT32_MAX / 1000;
    const uint32_t span = std::min(seconds, kLongest) * 1000;
    // A packet that came after `now` was read would seem very old.
    return now - from >= span && aging_clock() - from >= span;
}

class QueueLock;

/// One of a port's queues of operations on entries. It also ages the entries that last used it. Callers hold a
/// QueueLock, or the rule lock exclusively. A callback may stop the port, so the queue has a life of its own.
class alignas(kCacheLine) EntryQueue : public RefCounted {
public:
    EntryQueue(uint16_t number, uint32_t depth, EntryCallback callback, const void* port)
        : number_(number), depth_(depth), callback_(std::move(callback)), port_(port) {}

    uint16_t number() const { return number_; }
    /// AGAIN if the queue is full. It must precede `add`, `update` and `remove`.
    Status check_room() { return operations_.size() < depth_ ? DOCA_SUCCESS : fail_full(); }
    /// Fails unless this queue can take an operation on the entry now. It must precede `update` and `remove`.
    Status check_usable(const Entry& entry) const;
    /// The actions and the timeout that the entry will have after the operations that wait.
    std::pair<const ActionData*, uint32_t> latest_of(const Entry& entry) const;

    /// With `waits`, an operation takes effect only at the end of its batch.
    void add(Pipe& pipe, Entry& entry, bool waits) { push({&entry, &pipe, nullptr, 0, EntryEvent::kAdded}, waits); }
    /// Inserts an entry, and runs its callback at once. The caller keeps the queue alive.
    void add_now(QueueLock& lock, Entry& entry);
    void update(Entry& entry, ActionDraft& actions, bool waits);
    void remove(Entry& entry, bool waits);

    /// Has `process` run the job once, unless the pipe is closed first. A job may release the lock for a while.
    void defer(Pipe& pipe, std::function<void(QueueLock&)> job) { jobs_.emplace_back(&pipe, std::move(job)); }
    void process(QueueLock& lock, uint32_t most);
    int age(QueueLock& lock, uint64_t quota_us, uint64_t most);
    void stop_aging(Entry& entry);

    /// Discards the operations on a pipe's entries, without callbacks.
    void purge(const Pipe& pipe);
    /// Ends an erased entry's handle, and frees it once no packet can reach it.
    void retire(Entry& entry);
    RetireList& retired() { return retired_; }
    const EntryCallback& callback() const { return callback_; }
    /// Frees what removals and updates have left, and so drops the references that it holds.
    void free_retired() { retired_.drain(); }
    /// The pipe that has an update waiting which forwards to `target`, or null.
    const Pipe* find_waiting_forward(const Pipe& target) const;

private:
    friend QueueLock;

    struct Operation {
        Entry* entry;
        Pipe* pipe;
        /// For an update that waits.
        const ActionData* actions;
        uint32_t aging_seconds;
        EntryEvent event;
    };

    Status fail_full();
    void push(const Operation& operation, bool waits);
    /// Applies the operations that wait for their batch.
    void flush();
    void apply_change(Operation& operation);
    void set_waiting(bool is_waiting);
    void call_back(QueueLock& lock, Entry& entry, EntryEvent event);
    void start_aging(const Pipe& pipe, Entry& entry);

    SpinLock lock_;
    bool is_waiting_ = false;
    uint16_t number_;
    uint32_t depth_;
    EntryCallback callback_;
    const void* port_;
    std::deque<Operation> operations_;
    size_t applied_ = 0;
    std::list<std::pair<Pipe*, std::function<void(QueueLock&)>>> jobs_;
    /// The entry whose callback is running. Another queue's thread must not free it.
    const Entry* in_callback_ = nullptr;
    std::vector<Entry*> aging_;
    size_t aging_next_ = 0;
    RetireList retired_;
    FailOnce full_;
    diag::Watchdog processing_;
    diag::Watchdog::Heartbeat last_processed_{0};
};

/// Holds the rule lock shared, and then the locks of one or two queues.
class QueueLock {
public:
    QueueLock();
    QueueLock(const QueueLock&) = delete;
    QueueLock& operator=(const QueueLock&) = delete;
    ~QueueLock() {
        if (shared_ != nullptr) unlock();
    }

    void take(EntryQueue& queue) {
        queue.lock_.lock();
        queues_[0] = &queue;
    }
    /// Also takes the lock of the entry's own queue. Returns null if the entry has ended meanwhile.
    Entry* take_with_entry(EntryQueue& queue, Entry::Handle handle);

    /// Runs a callback of the program without the locks. Whatever they guard may have changed afterwards.
    template <class Call>
    void release_for(Call&& call) {
        unlock();
        call();
        lock();
    }
    void unlock();
    void lock();

private:
    void unlock_queues();

    SpinLock* shared_;
    EntryQueue* queues_[2] = {};
};

/// What a step of a scan for aged entries did. After kAgedLast, the queue must be processed before it goes on.
enum class AgingStep : uint8_t { kKept, kAged, kAgedLast, kAtEnd };

/// Calls `step(now)` until the end of a pass, or for `quota_us`, or until `most` have aged; 0 sets no limit. Returns
/// how many aged, or -1 at the end if none did.
template <class Step>
int scan_for_aged(QueueLock& lock, uint64_t quota_us, uint64_t most, Step&& step) {
    constexpr uint64_t kHour = 3'600'000'000;
    const auto deadline =
        RunClock::now() + std::chrono::microseconds(quota_us != 0 ? std::min(quota_us, kHour) : kHour);
    uint32_t now = aging_clock();
    int aged = 0;
    for (size_t scanned = 1;; ++scanned) {
        const AgingStep done = step(now);
        if (done == AgingStep::kAtEnd) return aged > 0 ? aged : -1;
        if (done == AgingStep::kKept) {
            if (scanned % 256 != 0) continue;
        } else if (static_cast<uint64_t>(++aged) == most || done == AgingStep::kAgedLast) {
            return aged;
        }
        if (RunClock::now() >= deadline) return aged;
        lock.release_for([] {});  // Other calls need not wait for the whole scan.
        now = aging_clock();
    }
}

}  // namespace softdpu::flow
