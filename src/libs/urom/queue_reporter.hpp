// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/protocol/connection.hpp"

namespace softdpu::urom {

/// Tells a worker process what only its host knows: how full the queue got, and how many submissions it refused.
class QueueReporter {
public:
    void count_refusal(MessageConnection& process) {
        ++refusals_;
        send_if_due(process);
    }
    void note_depth(MessageConnection& process, uint64_t in_flight) {
        if (in_flight <= high_water_) return;
        high_water_ = in_flight;
        has_risen_ = true;
        send(process);
    }

    /// Spaces the reports out, since a program may retry a refused submission in a tight loop.
    void send_if_due(MessageConnection& process) {
        if (has_news() && link::coarse_milliseconds() >= due_) send(process);
    }
    /// A report that finds the channel full waits for a later call.
    void send(MessageConnection& process) {
        if (!has_news() || process.channel().send(link::bytes_of(report())) != DOCA_SUCCESS) return;
        refusals_ = 0;
        has_risen_ = false;
        due_ = link::coarse_milliseconds() + kIntervalMs;
    }
    /// Call this before the connection closes.
    void finish(MessageConnection& process) {
        if (has_news()) process.post(link::bytes_of(report()));
        *this = {};
    }

private:
    static constexpr int64_t kIntervalMs = 20;

    bool has_news() const { return refusals_ != 0 || has_risen_; }
    std::array<uint64_t, 3> report() const {
        return {static_cast<uint64_t>(MessageType::kQueueReport), refusals_, high_water_};
    }

    uint64_t refusals_ = 0;
    uint64_t high_water_ = 0;
    bool has_risen_ = false;
    int64_t due_ = 0;
};

}  // namespace softdpu::urom
