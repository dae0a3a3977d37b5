// SPDX-License-Identifier: Apache-2.0
// The table that drives the parser: the formats of headers, and the arcs that say which follows which. A program's
// custom headers are more rows of it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "libs/flow/packet/header.hpp"
#include "libs/flow/packet/protocol.hpp"

namespace softdpu::flow {

enum ParseNode : uint8_t {
    // No HeaderFormat can describe these, so each has a step of its own in the parser.
    kMacNode,
    kIpNode,  ///< Of the version that its first bits state. No arc leaves it.
    kIp4Node,
    kIp6Node,
    kTcpNode,
    kUdpNode,
    kIcmpNode,
    kGreNode,
    kGtpNode,
    kMplsNode,

    kVxlanNode,
    kFirstFormatted = kVxlanNode,
    kGpeNode,
    kGeneveNode,
    kPspNode,
    kEspNode,
    kBthNode,
    kFirstCustomNode,
    kNoNode = UINT8_MAX
};

/// Bits of a header or an option, counted from its start. With a width of 0 it is absent, and reads as 0.
struct BitField {
    static constexpr uint32_t kMaxWidth = 24;

    uint32_t end_byte() const { return (offset + width + 7U) / 8; }

    uint16_t offset = 0;
    uint8_t width = 0;
};

/// In bytes: `fixed`, and `unit` for each that the field counts.
struct Length {
    uint16_t fixed = 0;
    BitField field{};
    uint16_t unit = 1;
};

/// The bytes of a header that rules know by a HeaderId. They are present if the header is that long.
struct Sample {
    enum Layers : uint8_t { kOuter = 1, kInner, kFirst };

    HeaderId header;
    /// Where they end, and how many they are. They may begin up to three bytes before the header.
    uint16_t end;
    uint8_t size;
    Layers layers = kOuter;
    /// With this, they are bytes of the first option of that type.
    std::optional<uint32_t> option{};
};

struct HeaderFormat {
    /// Type-length-value options, which fill the header from the byte `start` on.
    struct Options {
        uint16_t start = 0;
        Length length{};
        BitField type{};
    };

    Length length;
    /// Its value picks the arc to the next header.
    BitField next{};
    std::vector<Sample> samples{};
    std::optional<Options> options{};
};

struct alignas(4) Arc {
    ParseNode to = kNoNode;
    /// Whether the inner layer begins there.
    bool starts_tunnel = false;
    /// Whether other traffic takes this arc too, so that a packet is not malformed if what follows makes no sense.
    bool is_guess = false;
};

/// The standard arcs from UDP, by port. IKE shares ESP's, and most of a PSP packet is encrypted.
inline constexpr std::pair<uint16_t, Arc> kUdpArcs[] = {{kVxlanPort, {kVxlanNode}},
                                                        {kVxlanGpePort, {kGpeNode}},
                                                        {kGenevePort, {kGeneveNode}},
                                                        {kGtpPort, {kGtpNode}},
                                                        {kMplsPort, {kMplsNode}},
                                                        {kEspPort, {.to = kEspNode, .is_guess = true}},
                                                        {kPspPort, {.to = kPspNode, .is_guess = true}},
                                                        {kRocePort, {.to = kBthNode, .is_guess = true}}};

/// Immutable once packets use it.
class ParseGraph {
public:
    static constexpr size_t kMaxCustomArcs = 64;
    /// For GTP and MPLS, which do not name their payload: this, plus the payload's first four bits. It is no label.
    static constexpr uint32_t kByVersion = 1U << 20;

    /// The headers that every port knows.
    static const ParseGraph& standard();

    ParseNode add_node(HeaderFormat format);
    /// Replaces the arc that has the same origin and value.
    void add_arc(ParseNode from, uint32_t value, Arc arc);

    const HeaderFormat& format_of(ParseNode node) const { return formats_[node - kFirstFormatted]; }
    /// Leads to kNoNode if there is none.
    Arc arc(ParseNode from, uint32_t value) const { return slots_[find(key_of(from, value))].arc; }
    /// A bit for each HeaderId that its formats sample.
    uint64_t sampled() const { return sampled_; }

private:
    /// Most slots are free, so that a port without an arc seldom costs a wrong branch.
    static constexpr int kSlotBits = 10;

    struct Slot {
        uint32_t key = UINT32_MAX;
        Arc arc;
    };

    ParseGraph();
    static uint32_t key_of(ParseNode from, uint32_t value) { return uint32_t{from} << BitField::kMaxWidth | value; }
    /// The slot that has the key, or else a free one.
    size_t find(uint32_t key) const {
        size_t index = key * 0x9E3779B1 >> (32 - kSlotBits);
        while (slots_[index].key != key && slots_[index].key != UINT32_MAX) index = (index + 1) % slots_.size();
        return index;
    }

    std::vector<HeaderFormat> formats_;
    std::array<Slot, 1 << kSlotBits> slots_{};
    uint64_t sampled_ = 0;
};

}  // namespace softdpu::flow
