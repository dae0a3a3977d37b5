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
    kForeignLink,
    kBadSize,
    kMissingHeader,
    kTooBig,
    kNotAuthentic,
    kCannotEncrypt,
    kOtherIcvSize,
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
        const auto index = static_cast<size_t>(cause);
        if (frames > 0 && totals_[index].fetch_add(frames, std::memory_order_relaxed) == summed_up_[index])
            log_first(cause, detail);
    }
    /// Since the last summary.
    uint64_t operator[](Drop cause) const {
        const uint64_t summed_up = summed_up_[static_cast<size_t>(cause)];
        return total(cause) - summed_up;
    }
    /// Only ever grows.
    uint64_t total(Drop cause) const { return totals_[static_cast<size_t>(cause)]; }

    /// Logs the sums since the last summary, unless all are 0.
    void summarize();
    /// A summary without the log.
    void clear() {
        for (size_t cause = 0; cause < totals_.size(); ++cause) summed_up_[cause] = totals_[cause].load();
    }

    /// The number by which the log names the port.
    std::atomic<uint16_t> port_id{0};

private:
    [[gnu::cold]] void log_first(Drop cause, std::string_view detail) const;

    std::array<std::atomic<uint64_t>, static_cast<size_t>(Drop::kCount)> totals_{};
    decltype(totals_) summed_up_{};
};

}  // namespace softdpu::netdev
