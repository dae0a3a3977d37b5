// SPDX-License-Identifier: Apache-2.0
// Where each field lies in DOCA's match and actions structs.
#pragma once

#include <doca_flow.h>

#include <array>
#include <bit>
#include <vector>

#include "libs/flow/packet/field.hpp"
#include "runtime/base/api.hpp"

namespace softdpu::flow {

/// Fails if a C caller passed an enum value above `last`.
template <class Enum>
Status check_enum(const char* name, const Enum& value, Enum last) {
    if (number_of(value) <= static_cast<uint32_t>(last)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, which DOCA does not define", name, number_of(value));
}

/// Pointers to the parts of a DOCA match, actions or encap struct. Any part may be null.
struct StructView {
    /// The last two are the whole of a struct, for the members that definitions have added to it.
    enum Part : uint8_t { kMetaPart, kParserPart, kOuter, kInner, kTunnel, kWholeMatch, kWholeActions, kParts };

    StructView() = default;
    explicit StructView(const doca_flow_match* match);
    explicit StructView(const doca_flow_actions* actions);
    explicit StructView(const doca_flow_header_format* outer, const doca_flow_tun* tunnel = nullptr)
        : parts{nullptr, nullptr, outer, nullptr, tunnel} {}

    bool empty() const { return parts[kOuter] == nullptr; }

    std::array<const void*, kParts> parts{};
};

/// The protocol types that a struct names, which select the members of its unions.
struct HeaderTypes {
    /// A type that `view` does not set is taken from `mask`.
    explicit HeaderTypes(const StructView& view = {}, const StructView& mask = {});
    /// Takes those of the types in `view` that are not set yet.
    void add(const StructView& view);
    /// Refuses values that DOCA lacks.
    Status check() const;
    /// The name of a type that is not set although members which it would select are, or null.
    const char* find_missing(const StructView& view) const;

    uint32_t vlans[2]{};
    uint32_t l3[2]{};
    uint32_t l4[2]{};
    uint32_t tunnel = 0;
    uint32_t subtype = 0;  ///< The variant of VXLAN or GRE.
};

/// The member of DOCA's structs that holds a field.
struct Member {
    /// Which of the HeaderTypes selects it.
    enum class When : uint8_t { kAlways, kVlan, kL3, kL4, kTunnel, kNever };

    bool is_in(const HeaderTypes& types) const;
    /// The member before shifting and masking; 0 if its part is null.
    Bits raw(const StructView& view) const;
    Bits value(const StructView& view) const { return (raw(view) >> shift) & ones(slice.width); }
    /// Whether the member is all ones, which in a pipe means that each entry gives the value.
    bool is_changeable(const StructView& view) const { return size != 0 && raw(view) == ones(size * 8U); }
    const char* name() const { return field != nullptr ? field->name.c_str() : "tunnel.geneve_options"; }

    const Field* field = nullptr;  ///< Null for a word of a Geneve option.
    Slice slice;
    StructView::Part part = StructView::kOuter;
    uint16_t offset = 0;
    uint8_t size = 0;
    uint8_t shift = 0;
    bool big_endian = true;
    When when = When::kAlways;
    uint32_t values = 0;             ///< A bit for each type that selects it.
    uint32_t subtypes = UINT32_MAX;  ///< A bit for each tunnel subtype that selects it.
};

/// Those that definitions have added come last. These need the rule lock, the last two exclusively.
std::span<const Member> all_members();
/// Replaces the added members. No pipe may exist.
void define_members(std::span<const Member> added);
/// Follows a change to the slice of a sampler's field.
void reshape_members(const Field& field);

/// A copy of a match or of actions, with the members that definitions have added behind DOCA's.
template <class Struct>
struct Extended : Struct {
    static constexpr size_t kMaxAdded = 1024;
    /// How many bytes the program's structs have. It changes only while Flow has no port.
    static inline constinit size_t size = sizeof(Struct);

    /// Null gives zeros.
    explicit Extended(const Struct* given = nullptr) {
        void* bytes = this;
        given != nullptr ? std::memcpy(bytes, given, size) : std::memset(bytes, 0, size);
    }

    uint8_t added[kMaxAdded];
};

/// The bits of a field that an action descriptor or a match condition names.
struct NamedBits {
    const Member* member = nullptr;
    Slice slice;
    uint32_t shift = 0;  ///< The slice's distance from the field's lowest bit.
};

/// `whole` is the struct that may give a value for the field.
Status find_bits(const doca_flow_desc_field& named, uint32_t width, StructView::Part whole, NamedBits& bits);

/// Copies the values that each entry gives from its struct into a key or action data, a word at a time.
template <class Struct>
class Loader {
public:
    void add(const Member& member, std::span<const Piece> pieces);
    /// ORs the values into `words`.
    void load(const Struct& given, uint32_t* words) const {
        for (const Load& each : loads_) {
            const uint32_t word = load32(reinterpret_cast<const uint8_t*>(&given) + each.from);
            words[each.to] |= htobe32(std::rotl(word, each.rotation) & each.mask);
        }
    }

private:
    struct Load {
        uint16_t from;
        uint16_t to;
        int rotation;
        uint32_t mask;
    };

    std::vector<Load> loads_;
};

}  // namespace softdpu::flow
