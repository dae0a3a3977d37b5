// SPDX-License-Identifier: Apache-2.0
// The entry points for custom headers and their samplers.
#include "libs/flow/api/custom_header.hpp"

#include <bitset>

#include "libs/flow/api/guard.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

/// Of any offset or fixed length.
constexpr uint32_t kMaxCustomBits = 8 * 4096;

constinit std::bitset<kSamples> taken_samples;

Status check_bits(const char* what, uint32_t bits, uint32_t most, uint32_t multiple = 1) {
    if (bits <= most && bits % multiple == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {} bits; it must be {}at most {}", what, bits,
                multiple > 1 ? fmt::format("a multiple of {}, and ", multiple) : "", most);
}

Status set_offset(BitField& field, uint32_t bits) {
    SOFTDPU_TRY(check_bits("the offset", bits, kMaxCustomBits));
    return field.offset = static_cast<uint16_t>(bits), DOCA_SUCCESS;
}

Status set_width(BitField& field, uint32_t bits) {
    SOFTDPU_TRY(check_bits("the field's length", bits, BitField::kMaxWidth));
    return field.width = static_cast<uint8_t>(bits), DOCA_SUCCESS;
}

Status set_fixed(Length& length, uint32_t bits) {
    SOFTDPU_TRY(check_bits("the fixed length", bits, kMaxCustomBits, 32));
    return length.fixed = static_cast<uint16_t>(bits / 8), DOCA_SUCCESS;
}

Status set_unit(Length& length, uint32_t bytes) {
    if (!std::has_single_bit(bytes) || bytes > kMaxCustomBits / 8) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the multiplier is {}; it must be a power of 2, up to {}", bytes,
                    kMaxCustomBits / 8);
    }
    return length.unit = static_cast<uint16_t>(bytes), DOCA_SUCCESS;
}

Status set_start(HeaderFormat::Options& options, uint32_t bits) {
    SOFTDPU_TRY(check_bits("the offset", bits, kMaxCustomBits, 8));
    return options.start = static_cast<uint16_t>(bits / 8), DOCA_SUCCESS;
}

template <class Body>
Status change_sampler(ApiCall call, doca_flow_custom_header_sampler* sampler, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(self(sampler).header.check_changeable());
        return body(self(sampler));
    });
}

/// Refuses a field or a sampler that no packet could have, because the header or option is always shorter.
Status check_reach(const char* what, uint32_t end_byte, const Length& length) {
    const uint64_t longest = length.fixed + uint64_t{(1U << length.field.width) - 1} * length.unit;
    if (end_byte <= longest) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} ends at byte {} of at most {}; lengths and offsets are in bits", what,
                end_byte, longest);
}

}  // namespace

namespace softdpu::flow {

CustomSampler::CustomSampler(CustomHeader& owner, size_t free_number)
    : header(owner),
      number(free_number),
      match_name(std::string(kMatchPrefix) + sample_field(number).name),
      valid_name(match_name + ".valid"),
      action_name(std::string(kActionsPrefix) + sample_field(number).name),
      sample{nth(kSample0, number), 0, 0} {
    taken_samples[number] = true;
}

CustomSampler::~CustomSampler() {
    place(0, 0);
    taken_samples[number] = false;
}

Status CustomSampler::find_free_number(size_t& number) {
    for (number = 0; number < kSamples; ++number) {
        if (!taken_samples[number]) return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_FULL, "a process may have {} samplers at a time", kSamples);
}

void CustomSampler::place(uint32_t new_offset, uint32_t new_width) {
    offset = new_offset;
    width = new_width;
    // Rules read whole words. These end with the sampler's last byte, so that they cannot reach past the frame.
    sample.end = static_cast<uint16_t>((offset + width + 7) / 8);
    sample.size = static_cast<uint8_t>((sample.end - offset / 8 + 3) / 4 * 4);
    Field& field = sample_field(number);
    field.slice.width = static_cast<uint8_t>(width);
    field.slice.first = static_cast<uint16_t>(offset + 8 * sample.size - 8 * sample.end);
    reshape_members(field);
}

Status CustomHeader::check_changeable() const {
    if (arcs == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the custom header is in an arc; destroy that first");
}

Status CustomHeader::lower(HeaderFormat& made) const {
    if (length.fixed == 0 && length.field.width == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "a custom header has neither a fixed length nor a length field");
    made = {.length = length, .next = next};
    SOFTDPU_TRY(check_reach("a custom header's length field", length.field.end_byte(), length));
    SOFTDPU_TRY(check_reach("a custom header's next header field", next.end_byte(), length));
    for (const CustomSampler& sampler : samplers) {
        if (sampler.width == 0) return fail(DOCA_ERROR_INVALID_VALUE, "a sampler has no length");
        const std::optional<uint32_t>& type = sampler.sample.option;
        if (type && (options.type.width == 0 || (options.length.fixed == 0 && options.length.field.width == 0)))
            return fail(DOCA_ERROR_INVALID_VALUE, "a sampler is for an option, and options lack a type or a length");
        if (type && *type >> options.type.width != 0) {
            return fail(DOCA_ERROR_INVALID_VALUE, "a sampler is for the option {}, and types have {} bits", *type,
                        options.type.width);
        }
        SOFTDPU_TRY(check_reach("a sampler", sampler.sample.end, type ? options.length : length));
        if (type) made.options = options;
        made.samples.push_back(sampler.sample);
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow

doca_error_t doca_flow_custom_header_create(doca_flow_custom_header** header) {
    return api(NON_NULL(header), [&] { *header = new CustomHeader; });
}

doca_error_t doca_flow_custom_header_destroy(doca_flow_custom_header* header) {
    return cleaning_up(NON_NULL(header),
                       [&](Lock& /*lock*/) { return delete_if(self(header).check_changeable(), self(header)); });
}

#define CUSTOM_HEADER_SETTER_SHIM(name, set, member)                                               \
    doca_error_t doca_flow_custom_header_##name(doca_flow_custom_header* header, uint32_t value) { \
        return locked(NON_NULL(header), [&](Lock& /*lock*/) {                                      \
            SOFTDPU_TRY(self(header).check_changeable());                                          \
            return set(self(header).member, value);                                                \
        });                                                                                        \
    }

CUSTOM_HEADER_SETTER_SHIM(next_hdr_set_offset, set_offset, next)
CUSTOM_HEADER_SETTER_SHIM(next_hdr_set_length, set_width, next)
CUSTOM_HEADER_SETTER_SHIM(length_field_set_fixed_length, set_fixed, length)
CUSTOM_HEADER_SETTER_SHIM(length_field_set_offset, set_offset, length.field)
CUSTOM_HEADER_SETTER_SHIM(length_field_set_length, set_width, length.field)
CUSTOM_HEADER_SETTER_SHIM(length_field_set_multiplier, set_unit, length)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_set_offset, set_start, options)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_set_fixed_length, set_fixed, options.length)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_type_set_offset, set_offset, options.type)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_type_set_length, set_width, options.type)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_length_set_offset, set_offset, options.length.field)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_length_set_length, set_width, options.length.field)
CUSTOM_HEADER_SETTER_SHIM(tlv_options_length_set_multiplier, set_unit, options.length)

doca_error_t doca_flow_custom_header_sampler_create(doca_flow_custom_header* header,
                                                    doca_flow_custom_header_sampler** sampler) {
    return locked(NON_NULL(header, sampler), [&](Lock& /*lock*/) {
        size_t number = 0;
        SOFTDPU_TRY(self(header).check_changeable());
        SOFTDPU_TRY(CustomSampler::find_free_number(number));
        *sampler = &self(header).samplers.emplace_back(self(header), number);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_sampler_destroy(doca_flow_custom_header_sampler* sampler) {
    return cleaning_up(NON_NULL(sampler), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(self(sampler).header.check_changeable());
        self(sampler).header.samplers.remove_if([&](const CustomSampler& each) { return &each == sampler; });
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_sampler_set_offset(doca_flow_custom_header_sampler* sampler, uint32_t bits) {
    return change_sampler(NON_NULL(sampler), sampler, [&](CustomSampler& own) {
        SOFTDPU_TRY(check_bits("the offset", bits, kMaxCustomBits));
        return own.place(bits, own.width), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_sampler_set_length(doca_flow_custom_header_sampler* sampler, uint32_t bits) {
    return change_sampler(NON_NULL(sampler), sampler, [&](CustomSampler& own) {
        SOFTDPU_TRY(check_bits("the sampler's length", bits, 8 * sizeof(Bits)));
        return own.place(own.offset, bits), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_sampler_enable_is_options(doca_flow_custom_header_sampler* sampler,
                                                               uint32_t option_type) {
    return change_sampler(NON_NULL(sampler), sampler,
                          [&](CustomSampler& own) { return own.sample.option = option_type, DOCA_SUCCESS; });
}

doca_error_t doca_flow_custom_header_sampler_set_tunnel_mode(doca_flow_custom_header_sampler* sampler,
                                                             doca_flow_custom_header_sampler_tunnel_mode mode) {
    return change_sampler(NON_NULL(sampler), sampler, [&](CustomSampler& own) {
        SOFTDPU_TRY(check_enum("the mode", mode, DOCA_FLOW_CUSTOM_HEADER_SAMPLER_TUNNEL_MODE_FIRST));
        own.sample.layers = std::array{Sample::kOuter, Sample::kInner, Sample::kFirst}[mode];
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_sampler_get_match_definition(doca_flow_custom_header_sampler* sampler,
                                                                  const char** name) {
    return api(NON_NULL(sampler, name), [&] { *name = self(sampler).match_name.c_str(); });
}

doca_error_t doca_flow_custom_header_sampler_get_valid_bit_definition(doca_flow_custom_header_sampler* sampler,
                                                                      const char** name) {
    return api(NON_NULL(sampler, name), [&] { *name = self(sampler).valid_name.c_str(); });
}

doca_error_t doca_flow_custom_header_sampler_get_action_definition(doca_flow_custom_header_sampler* sampler,
                                                                   const char** name) {
    return api(NON_NULL(sampler, name), [&] { *name = self(sampler).action_name.c_str(); });
}
