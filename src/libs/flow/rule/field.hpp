// SPDX-License-Identifier: Apache-2.0
// The one table of fields: for each, its name, its place in a packet, and its place in DOCA's structs.
#pragma once

#include <array>
#include <span>
#include <string>

#include "libs/flow/packet/packet.hpp"
#include "runtime/base/api.hpp"

namespace softdpu::flow {

/// Fails if a C caller passed an enum value above `last`.
template <class Enum>
Status check_enum(const char* name, const Enum& value, Enum last) {
    if (number_of(value) <= static_cast<uint32_t>(last)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which DOCA does not define", name, number_of(value));
}

/// Pointers to the parts of a DOCA match, actions or encap struct. Any part may be null.
struct FieldView {
    enum Part : uint8_t { kMetaPart, kParserPart, kOuter, kInner, kTunnel };

    FieldView() = default;
    explicit FieldView(const doca_flow_match* match);
    explicit FieldView(const doca_flow_actions* actions);
    explicit FieldView(const doca_flow_header_format* outer, const doca_flow_tun* tunnel = nullptr)
        : parts{nullptr, nullptr, outer, nullptr, tunnel} {}

    bool empty() const { return parts[kOuter] == nullptr; }

    std::array<const void*, 5> parts{};
};

/// The protocol types that a struct names, which select the members of its unions.
struct HeaderTypes {
    /// A type that `view` does not set is taken from `mask`.
    explicit HeaderTypes(const FieldView& view, const FieldView& mask = {});
    /// Refuses values that DOCA lacks, and protocols that softdpu lacks.
    Status check() const;
    /// Warns about union members that are set although no type selects them.
    /// Returns whether there were any.
    bool warn_of_ignored_fields(const FieldView& view) const;

    uint32_t vlans[2]{};
    uint32_t l3[2]{};
    uint32_t l4[2]{};
    uint32_t tunnel = 0;
    uint32_t subtype = 0;  ///< The variant of VXLAN or GRE.
};

struct Field {
    enum class Print : uint8_t { kDecimal, kHex, kMac, kIp };
    /// Which member of HeaderTypes selects the field.
    enum class When : uint8_t { kAlways, kVlan, kL3, kL4, kTunnel };

    bool is_in(const HeaderTypes& types) const;
    /// The struct's member before shifting and masking; 0 if its part is null.
    Bits raw(const FieldView& view) const;
    Bits value(const FieldView& view) const { return (raw(view) >> shift) & ones(slice.width); }
    /// Whether the member is all ones, which in a pipe means that each entry gives the value.
    bool is_changeable(const FieldView& view) const { return raw(view) == ones(size * 8U); }
    std::string text(Bits value) const;

    std::string name;
    Slice slice;
    FieldView::Part part = FieldView::kOuter;
    uint16_t offset = 0;
    uint8_t size = 0;
    uint8_t shift = 0;
    bool big_endian = true;
    Print print = Print::kDecimal;
    When when = When::kAlways;
    uint32_t values = 0;             ///< A bit for each type that selects the field.
    uint32_t subtypes = UINT32_MAX;  ///< A bit for each tunnel subtype that selects it.
};

std::span<const Field> all_fields();

/// The bits of a field that an action descriptor or a match condition names.
struct NamedBits {
    const Field* field = nullptr;
    Slice slice;
    uint32_t shift = 0;  ///< The slice's distance from the field's lowest bit.
};

Status find_bits(const doca_flow_desc_field& named, uint32_t width, NamedBits& bits);

}  // namespace softdpu::flow
