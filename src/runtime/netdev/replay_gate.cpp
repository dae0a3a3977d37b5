// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/replay_gate.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "runtime/base/text.hpp"

namespace softdpu::netdev {

std::optional<std::string> ReplayGate::obstacle(const Nic::Activity& activity) {
    // One thread may poll while another makes rules, and a program may empty its queues once before it makes any. So
    // polling is a sign only when it has gone on for this long beside unchanged rules.
    constexpr std::chrono::milliseconds kSteadyPolling{50};
    if (!setting_.start_file.empty()) {
        if (::access(setting_.start_file.c_str(), F_OK) == 0) return std::nullopt;
        return fmt::format("the file {} to exist", quote(setting_.start_file));
    }

    const auto now = RunClock::now();
    const Steering::RuleState& rules = activity.rules;
    const bool has_changed = !last_ || rules.changes != last_->rules.changes ||
                             rules.is_waiting != last_->rules.is_waiting ||
                             activity.has_steering != last_->has_steering;
    const bool is_polling = last_ ? activity.polls != last_->polls : activity.polls > 0;
    if (has_changed) changed_at_ = now;
    if (has_changed) polled_at_.reset();
    if (is_polling && !polled_at_) polled_at_ = now;
    last_ = activity;
    const bool polls_steadily = is_polling && now - polled_at_.value_or(now) >= kSteadyPolling;

    if (!activity.has_steering) {
        if (activity.expects_steering) return "its Flow port to start";
        if (polls_steadily || (polled_at_ && now - *polled_at_ >= setting_.quiet)) return std::nullopt;
        return "the program to poll a receive queue";
    }
    if (side_ == Exit::kWire && !rules.has_root) return "the port's root pipe";
    if (!rules.has_root && !activity.has_new_rules) return "the program's first rule";
    if (rules.is_waiting) return "the end of a batch of rules";
    if (polls_steadily || now - changed_at_ >= setting_.quiet) return std::nullopt;
    return fmt::format("{} ms without a change of rules", setting_.quiet.count());
}

}  // namespace softdpu::netdev
