// SPDX-License-Identifier: Apache-2.0
// Finds out what a frame's sender has left to the card, and finishes it.
#pragma once

#include <optional>
#include <span>

#include "runtime/netdev/frame.hpp"
#include "runtime/netdev/offload.hpp"

namespace softdpu::netdev {

/// What is left to do for a frame that has been read.
struct PendingOffload {
    enum class Kind : uint8_t {
        kNone,        ///< The frame is ready for a wire.
        kDeferrable,  ///< Its virtio header may become its `Frame::offload`.
        kCutNow,      ///< No `Frame::offload` can describe it, so `segmenter` must cut it.
        kImpossible,  ///< It should be cut, but nothing tells how.
    };

    Kind kind = Kind::kNone;
    std::optional<Segmenter> segmenter{};
};

/// Finishes a checksum that cannot be deferred. Modifies the frame, which may then start further back, and the header.
PendingOffload examine_kernel_frame(std::span<uint8_t>& frame, VirtioHeader& header);
/// A captured frame has no virtio header, so its own bytes must tell. Finishes checksums, and defers nothing. It is
/// kImpossible for a UDP datagram over `mtu`, which may stand for several. Modifies the frame as the above does.
PendingOffload examine_captured_frame(std::span<uint8_t>& frame, uint32_t mtu);

/// For a frame whose `offload` has segmentation. Returns nothing if it breaks the rules for that.
std::optional<Segmenter> segmenter_for(const Frame& frame);
/// For a header without segmentation. The checksum's field holds the sum of the pseudo-header.
void finish_checksum(std::span<uint8_t> frame, const VirtioHeader& header);

}  // namespace softdpu::netdev
