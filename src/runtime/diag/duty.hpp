// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <atomic>

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/diag/rules.hpp"
#include "runtime/diag/stack.hpp"

namespace softdpu::diag {

/// Something that the program must do sooner or later, such as flushing a task. It becomes a finding if it is still
/// owed after SOFTDPU_CHECK_PATIENCE, which a thread watches for, or at exit.
class Duty : public QueueLinks<Duty> {
public:
    /// A time from `now`, or kBusy. A duty does not age while that is recent.
    using Excuse = std::atomic<uint32_t>;
    static constexpr uint32_t kBusy = UINT32_MAX;

    struct Terms {
        Rule rule;
        const char* format;  ///< Of the message, with one {} for the subject.
        const char* subject;
        Place place;
        std::array<const void*, 2> objects;
        const Excuse* excuse = nullptr;
    };

    Duty() = default;
    Duty(const Duty&) = delete;
    Duty& operator=(const Duty&) = delete;
    ~Duty() { settle(); }

    /// Replaces what was owed.
    void owe(const Terms& terms);
    void settle();
    /// The program can no longer do it, as its present call shows. Reports it, if it is owed.
    void fail_here();

    /// Counts the watching thread's rounds, and so stands still while a debugger holds the process.
    static uint32_t now();
    static void report_all();
    static void forgive_all();

private:
    static void watch();
    void report(Place place);

    Terms terms_{};
    uint32_t since_ = 0;
    std::atomic<bool> owed_{false};
};

}  // namespace softdpu::diag
