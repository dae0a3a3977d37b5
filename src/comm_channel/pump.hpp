// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "comm_channel/event.hpp"
#include "link/poller.hpp"

namespace softdpu::comm_channel {

/// A thread that does what the card does while the program is elsewhere: this API has no progress call.
///
/// While the program keeps calling, it does the work itself, and the pump only looks in every millisecond, so that
/// messages ring no doorbell. Otherwise the pump arms the poller and sleeps.
class Pump {
public:
    /// `work` runs with `mutex` held. It also guards `poller`, and the two calls below.
    Pump(std::mutex& mutex, link::Poller& poller, std::function<void()> work);
    Pump(const Pump&) = delete;
    Pump& operator=(const Pump&) = delete;
    /// Without the mutex.
    ~Pump();

    /// The program has used the poller or a channel, which may have disarmed them.
    void program_is_busy() {
        busy_ = true;
        if (!napping_) wake_.fire();
    }
    /// The same, and the program is about to wait for an event.
    void program_waits() {
        busy_ = false;
        wake_.fire();
    }

private:
    void run();

    std::mutex& mutex_;
    link::Poller& poller_;
    std::function<void()> work_;
    Event wake_;
    bool busy_ = false;
    bool napping_ = false;
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace softdpu::comm_channel
