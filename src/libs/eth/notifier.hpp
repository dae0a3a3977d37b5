// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>

#include "runtime/core/task/context.hpp"

namespace softdpu::eth {

/// Wakes a sleeping receive queue for packets that other threads deliver: at once, or after a count or a time.
class Notifier {
public:
    explicit Notifier(Context& queue) : queue_(queue) {}

    /// A 0 in either turns moderation off.
    Status moderate(uint16_t microseconds, uint16_t count);
    /// Also turns moderation off. No thread may be in `notify`.
    void reset();
    /// Has later packets wake the queue. The caller then looks for earlier ones.
    void arm();

    /// For any thread, once it has published the packets.
    void notify(uint32_t packets) {
        if (armed_) notify_sleeper(packets);
    }

private:
    struct alignas(uint32_t) Moderation {
        uint16_t microseconds;
        uint16_t count;
    };

    void notify_sleeper(uint32_t packets);
    /// 0 stops the timer, and makes it unreadable.
    void set_timer(uint16_t microseconds) const;

    Context& queue_;
    PrivateDescriptor timer_;
    std::atomic<Moderation> moderation_{Moderation{0, 0}};
    std::atomic<uint64_t> arrived_{0};  // Since `arm`, under moderation.
    std::atomic<bool> armed_{false};
};

}  // namespace softdpu::eth
