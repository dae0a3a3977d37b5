/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Describes a protocol header of the program's own to Flow's parser. A sampler makes some of its bits a field for
 * rules, and doca_flow_custom_header_graph.h says where the header occurs. Offsets and fixed lengths are in bits, up to
 * 32768. Calls that change or destroy a header or its samplers give BAD_STATE while an arc has the header, and
 * INVALID_VALUE for a number out of range. docs/reference/flow-headers.md is the manual.
 */
#ifndef DOCA_FLOW_CUSTOM_HEADER_H_
#define DOCA_FLOW_CUSTOM_HEADER_H_

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_custom_header;
struct doca_flow_custom_header_sampler;

/** Creates a header, which then needs a length. Free it with doca_flow_custom_header_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_create(struct doca_flow_custom_header** header);

/** Frees the header, and the samplers that it still has. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_destroy(struct doca_flow_custom_header* header);

/* ---- Samplers */

/** Adds a sampler, which then needs a length. FULL if the process has 10. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_create(struct doca_flow_custom_header* header,
                                                                      struct doca_flow_custom_header_sampler** sampler);

/** Frees the sampler and its names. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_destroy(struct doca_flow_custom_header_sampler* sampler);

/** Sets where the sampler's bits begin in the header, or in its option; 0 by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_sampler_set_offset(struct doca_flow_custom_header_sampler* sampler, uint32_t bits);

/** Sets how many bits the sampler has, up to 128. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_sampler_set_length(struct doca_flow_custom_header_sampler* sampler, uint32_t bits);

/** Makes the sampler's bits those of the header's first option of this type. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_enable_is_options(
    struct doca_flow_custom_header_sampler* sampler, uint32_t option_type);

/** Whether a sampler is for a header outside a tunnel, inside one, or for whichever comes first. */
enum doca_flow_custom_header_sampler_tunnel_mode {
    DOCA_FLOW_CUSTOM_HEADER_SAMPLER_TUNNEL_MODE_OUTER,
    DOCA_FLOW_CUSTOM_HEADER_SAMPLER_TUNNEL_MODE_INNER,
    DOCA_FLOW_CUSTOM_HEADER_SAMPLER_TUNNEL_MODE_FIRST
};

/** Sets which layer the sampler is for; OUTER by default. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_set_tunnel_mode(
    struct doca_flow_custom_header_sampler* sampler, enum doca_flow_custom_header_sampler_tunnel_mode mode);

/** Gives the name by which doca_flow_definitions_add_field puts the bits into a match. The sampler owns it. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_get_match_definition(
    struct doca_flow_custom_header_sampler* sampler, const char** name);

/** Gives such a name for one bit, which is set if the packet has the sampler's bits. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_get_valid_bit_definition(
    struct doca_flow_custom_header_sampler* sampler, const char** name);

/** Gives such a name for actions. Descriptors and conditions use what follows its "actions.packet.". */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_sampler_get_action_definition(
    struct doca_flow_custom_header_sampler* sampler, const char** name);

/* ---- The header's length, which is the fixed part plus the length field's value times the multiplier */

/** Sets the fixed part, a multiple of 32; 0 by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_length_field_set_fixed_length(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets where the length field begins. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_length_field_set_offset(struct doca_flow_custom_header* header,
                                                                               uint32_t bits);

/** Sets how many bits the length field has, up to 24; by default there is none. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_length_field_set_length(struct doca_flow_custom_header* header,
                                                                               uint32_t bits);

/** Sets how many bytes the length field counts as one, a power of 2; 1 by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_length_field_set_multiplier(struct doca_flow_custom_header* header, uint32_t bytes);

/* ---- What follows the header */

/** Sets where the field begins whose value picks an arc from the header. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_next_hdr_set_offset(struct doca_flow_custom_header* header,
                                                                           uint32_t bits);

/** Sets how many bits that field has, up to 24. Without any, its value is 0. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_next_hdr_set_length(struct doca_flow_custom_header* header,
                                                                           uint32_t bits);

/* ---- Options, which have a type and a length each, and fill the rest of the header */

/** Sets where the first option begins, a multiple of 8. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_tlv_options_set_offset(struct doca_flow_custom_header* header,
                                                                              uint32_t bits);

/** Sets where the type begins within an option. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_type_set_offset(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets how many bits an option's type has, up to 24. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_type_set_length(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets the fixed part of an option's length, a multiple of 32; 0 by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_set_fixed_length(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets where the length field begins within an option. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_length_set_offset(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets how many bits an option's length field has, up to 24; by default there is none. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_length_set_length(struct doca_flow_custom_header* header, uint32_t bits);

/** Sets how many bytes an option's length field counts as one, a power of 2; 1 by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_tlv_options_length_set_multiplier(struct doca_flow_custom_header* header, uint32_t bytes);

SOFTDPU_END_DECLS

#endif
