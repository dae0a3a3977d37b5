// SPDX-License-Identifier: Apache-2.0
#include "comm_channel/pump.hpp"

#include <poll.h>

#include "base/api.hpp"
#include "base/thread.hpp"

namespace softdpu::comm_channel {

Pump::Pump(std::mutex& mutex, link::Poller& poller, std::function<void()> work)
    : mutex_(mutex), poller_(poller), work_(std::move(work)), thread_(start_thread("softdpu-cc", [this] { run(); })) {}

Pump::~Pump() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
        wake_.fire();
    }
    thread_.join();
}

void Pump::run() {
    constexpr int kNap = 1;
    constexpr int kPauseAfterFailure = 100;
    const CallScope scope("doca_comm_channel");
    for (;;) {
        pollfd watched[] = {{wake_.fd(), POLLIN, 0}, {-1, POLLIN, 0}};
        int milliseconds = kNap;
        try {
            const std::lock_guard lock(mutex_);
            if (stopping_) return;
            wake_.arm();
            work_();
            napping_ = std::exchange(busy_, false);
            if (!napping_) {
                milliseconds = poller_.arm() ? 0 : -1;
                watched[1].fd = poller_.fd();
            }
        } catch (const std::exception&) {
            fail_exception();
            milliseconds = kPauseAfterFailure;
        }
        ::poll(watched, std::size(watched), milliseconds);
    }
}

}  // namespace softdpu::comm_channel
