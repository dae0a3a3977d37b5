// SPDX-License-Identifier: Apache-2.0
// Accounts for the frames that a port drops although no rule asked for it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace softdpu::netdev {

/// Programs know these by name, so the order is free.
enum class Drop : uint8_t {
    kKernelOverflow,
    kBadOffload,
    kDamagedCapture,
    kBadSize,
    kMissingHeader,
    kTooBig,
    kLoop,
    kStaleForward,
    kNoWire,
    kWireRefused,
    kWireFull,
    kNoKernel,
    kKernelRefused,
    kKernelFull,
    kNoQueue,
    kQueueFull,
    kNoBuffer,
    kTooLongForQueue,
    kPortStopped,
    kCount
};

/// The name of the cause's counter, such as "queue_full".
const char* name_of(Drop cause);

/// Counts the drops of one port by cause, and logs the first of each. Thread-safe; neither locks nor allocates.
class DropCounters {
public:
    /// `detail`, such as the pipe that the frames were in, is added to the line in the log.
    void count(Drop cause, uint64_t frames, std::string_view detail = {}) {
        if (frames > 0 && counts_[static_cast<size_t>(cause)].fetch_add(frames, std::memory_order_relaxed) == 0)
            log_first(cause, detail);
    }
    uint64_t operator[](Drop cause) const { return counts_[static_cast<size_t>(cause)].load(); }

    /// Logs the sums, unless all are 0, and starts again from 0.
    void summarize();
    void clear() {
        for (std::atomic<uint64_t>& count : counts_) count = 0;
    }

    /// The number by which the log names the port.
    std::atomic<uint16_t> port_id{0};

private:
    [[gnu::cold]] void log_first(Drop cause, std::string_view detail) const;

    std::array<std::atomic<uint64_t>, static_cast<size_t>(Drop::kCount)> counts_{};
};

}  // namespace softdpu::netdev
