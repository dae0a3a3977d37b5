// SPDX-License-Identifier: Apache-2.0
// The one table of fields: for each, its name, its place in a packet, and its place in DOCA's structs.
#pragma once

#include <array>
#include <span>
#include <string>

#include "libs/flow/packet/packet.hpp"
#include "runtime/base/api.hpp"

namespace softdpu::flow {

/// The parts of a match, of actions or of an encap, any of which may be null.
struct View {
    enum Part : uint8_t { kMetaPart, kParserPart, kOuter, kInner, kTunnel };

    View() = default;
    explicit View(const doca_flow_match* match);
    explicit View(const doca_flow_actions* actions);
    explicit View(const doca_flow_header_format* outer, const doca_flow_tun* tunnel = nullptr)
        : parts{nullptr, nullptr, outer, nullptr, tunnel} {}

    bool empty() const { return parts[kOuter] == nullptr; }

    std::array<const void*, 5> parts{};
};

/// Which members of the structs' unions are meant.
struct Shape {
    /// What `view` leaves open, `mask` may say.
    explicit Shape(const View& view, const View& mask = {});
    /// Refuses values that DOCA lacks, and protocols that softdpu lacks.
    Status check() const;
    /// Warns of members of a union that nothing selects.
    void doubt(const View& view) const;

    uint32_t vlans[2]{};
    uint32_t l3[2]{};
    uint32_t l4[2]{};
    uint32_t tunnel = 0;
    uint32_t flavour = 0;  ///< Of VXLAN or GRE.
};

struct Field {
    enum class Print : uint8_t { kDecimal, kHex, kMac, kIp };
    /// Which of a shape's values selects the field.
    enum class When : uint8_t { kAlways, kVlan, kL3, kL4, kTunnel };

    bool is_in(const Shape& shape) const;
    /// The struct's member as it stands; 0 for a null part.
    Bits raw(const View& view) const;
    Bits value(const View& view) const { return (raw(view) >> shift) & ones(slice.width); }
    /// Whether the member is all ones, by which a pipe leaves it to its entries.
    bool is_open(const View& view) const { return raw(view) == ones(size * 8U); }
    std::string text(Bits value) const;

    std::string name;
    Slice slice;
    View::Part part = View::kOuter;
    uint16_t offset = 0;
    uint8_t size = 0;
    uint8_t shift = 0;
    bool big_endian = true;
    Print print = Print::kDecimal;
    When when = When::kAlways;
    uint32_t values = 0;             ///< A bit for each value that selects it.
    uint32_t flavours = UINT32_MAX;  ///< Likewise, within a tunnel.
};

std::span<const Field> all_fields();

/// What a descriptor or a condition names.
struct NamedBits {
    const Field* field = nullptr;
    Slice slice;
    uint32_t shift = 0;  ///< Of the slice within the field.
};

Status find_bits(const doca_flow_desc_field& named, uint32_t width, NamedBits& bits);

}  // namespace softdpu::flow
