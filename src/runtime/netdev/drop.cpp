// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/drop.hpp"

#include <fmt/format.h>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::netdev {
namespace {

struct DropCause {
    const char* name;
    const char* frames;  ///< Completes "drops frames".
};

constexpr DropCause kDropCauses[] = {
    {"kernel_overflow", "that the kernel discards before they are read; send more slowly, or replay a capture file"},
    {"bad_offload",
     "whose segmentation was left to the card, and cannot be done; run `ethtool -K PEER tx off` on the sender"},
    {"damaged_capture", "where a capture file is damaged"},
    {"foreign_link", "that a capture has from a link other than Ethernet, IP or a Linux cooked one"},
    {"bad_size", "that have under 14 or over 9216 bytes"},
    {"missing_header", "that lack the headers which an action needs"},
    {"too_big", "that an action makes longer than 9216 bytes"},
    {"not_authentic", "that are to lose their ESP or PSP header although they have a syndrome; match that first"},
    {"cannot_encrypt",
     "for a security association that has used up its sequence numbers, or of a PSP version that does not suit the "
     "key"},
    {"other_icv_size", "whose crypto_encap.icv_size differs from their security association's icv_len"},
    {"loop", "that pass too many pipes, or are flooded too often"},
    {"stale_forward", "that a rule forwards to a pipe which was flushed, or to a port which has stopped"},
    {"no_wire", "for the wire, since nothing is attached to it; see SOFTDPU_PORTS"},
    {"wire_refused", "that the wire refuses, for being down or for their exceeding its MTU"},
    {"wire_full", "for a wire that is full; send more slowly"},
    {"no_kernel",
     "for the kernel, where those go that miss every pipe, since it has no kernel interface; see +kernel in "
     "SOFTDPU_PORTS"},
    {"kernel_refused", "that its kernel interface refuses, for being down or for their exceeding its MTU"},
    {"kernel_full", "for a kernel interface that is full; send more slowly"},
    {"no_queue",
     "for a queue number that no running receive queue has; start the queue, give it that id, and keep its link up"},
    {"queue_full", "for a receive queue that is full; poll it more often, or make it longer"},
    {"no_buffer", "for a receive queue whose pool has no free buffer; free buffers sooner, or make the pool larger"},
    {"too_long_for_queue", "that exceed a receive queue's MTU or buffers; raise those, or turn on scatter"},
    {"port_stopped", "that are on their way when a port stops or the program ends"},
};
static_assert(std::size(kDropCauses) == static_cast<size_t>(Drop::kCount));

}  // namespace

const char* name_of(Drop cause) { return kDropCauses[static_cast<size_t>(cause)].name; }

void DropCounters::log_first(Drop cause, std::string_view detail) const {
    const auto& [name, frames] = kDropCauses[static_cast<size_t>(cause)];
    warn("port {} drops frames {} ({}{}{})", port_id.load(), frames, name, detail.empty() ? "" : ", first in ", detail);
}

void DropCounters::summarize() {
    std::string sums;
    for (size_t cause = 0; cause < totals_.size(); ++cause) {
        const uint64_t total = totals_[cause];
        if (const uint64_t frames = total - summed_up_[cause].exchange(total); frames > 0)
            append_item(sums, fmt::format("{} {}", frames, kDropCauses[cause].name));
    }
    if (!sums.empty()) warn("port {} has dropped frames that no rule asked it to: {}", port_id.load(), sums);
}

}  // namespace softdpu::netdev
