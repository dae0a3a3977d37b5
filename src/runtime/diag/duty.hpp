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
class Duty : public QueueLinks<Duty> {
public:
    /// The program's latest sign of progress: a value of `now`, or kBusy. The time-out runs from then.
    using Excuse = std::atomic<uint32_t>;
    static constexpr uint32_t kBusy = UINT32_MAX;

    struct Terms {
        Rule rule;
        const char* format;  ///< Of the message, with one {} for the subject.
        const char* subject;
        Place site;
        std::array<const void*, 2> objects;
        const Excuse* excuse = nullptr;
    };

    Duty() = default;
    Duty(const Duty&) = delete;
    Duty& operator=(const Duty&) = delete;
    ~Duty() { settle(); }

    /// Starts the time-out, or restarts it with a new spec.
    void owe(const Terms& terms);
    void settle();
    /// Reports the finding at the current call, if armed. For a call after which the program can no longer comply.
    void fail_here();

    /// The watchdog thread's tick count, which stands still while a debugger holds the process.
    static uint32_t now();
    static void report_all();
    static void disarm_all();

private:
    static void watch();
    void report(Place site);

    Terms spec_{};
    uint32_t since_ = 0;
    std::atomic<bool> armed_{false};
};

}  // namespace softdpu::diag
