// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/diag/rules.hpp"
#include "runtime/diag/stack.hpp"

namespace softdpu::diag {

/// Watches for something that the program must eventually do, such as flushing a task. A watchdog reports a finding if
/// it is still armed after SOFTDPU_CHECK_PATIENCE, which a thread checks, or at exit.
class Watchdog : public QueueLinks<Watchdog> {
public:
    /// The program's latest sign of progress: a value of `now`, or kBusy. The time-out runs from then.
    using Heartbeat = std::atomic<uint32_t>;
    static constexpr uint32_t kBusy = UINT32_MAX;

    struct Spec {
        Rule rule;
        const char* format;  ///< Of the message, with one {} for the subject.
        const char* subject;
        CallSite site;
        std::array<const void*, 2> objects;
        const Heartbeat* heartbeat = nullptr;
    };

    Watchdog() = default;
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() { disarm(); }

    /// Starts the time-out, or restarts it with a new spec.
    void arm(const Spec& spec);
    void disarm();
    /// Reports the finding at the current call, if armed. For a call after which the program can no longer comply.
    void expire_now();

    /// The watchdog thread's tick count, which stands still while a debugger holds the process.
    static uint32_t now();
    static void report_all();
    static void disarm_all();

private:
    static void watch();
    void report(CallSite site);

    Spec spec_{};
    uint32_t since_ = 0;
    std::atomic<bool> armed_{false};
};

}  // namespace softdpu::diag
