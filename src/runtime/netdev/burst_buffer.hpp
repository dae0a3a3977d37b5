// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>

#include "runtime/netdev/frame.hpp"

namespace softdpu::netdev {

/// Collects a burst of frames, each borrowed or in a slot of this buffer. Nothing may be added while it is full.
class BurstBuffer {
public:
    /// Above the limit, so that an oversized frame is still oversized when the port counts it.
    static constexpr uint32_t kSlotSize = kMaxFrame + 64;

    bool full() const { return count_ == kBurst; }
    void add(const Frame& frame) { frames_[count_++] = frame; }
    /// Where to write the bytes for `add_slot`.
    uint8_t* slot() { return &bytes_[count_ * (kHeadroom + kSlotSize) + kHeadroom]; }
    /// The frame has the metadata of `model`.
    void add_slot(uint32_t length, const Frame& model = {}) {
        add({slot(), length, model.meta, model.hash, model.queue, kHeadroom, nullptr, model.tag});
    }
    /// Returns the copy.
    std::span<uint8_t> add_copy(std::span<const uint8_t> bytes, const Frame& model = {}) {
        const std::span copy(slot(), std::min<size_t>(bytes.size(), kSlotSize));
        std::copy_n(bytes.begin(), copy.size(), copy.begin());
        add_slot(static_cast<uint32_t>(copy.size()), model);
        return copy;
    }
    /// Empties the buffer. The frames are valid until the next is added.
    std::span<const Frame> take() { return {frames_.data(), std::exchange(count_, 0)}; }

private:
    std::unique_ptr<uint8_t[]> bytes_ = std::make_unique_for_overwrite<uint8_t[]>(kBurst * (kHeadroom + kSlotSize));
    std::array<Frame, kBurst> frames_{};
    size_t count_ = 0;
};

}  // namespace softdpu::netdev
