// SPDX-License-Identifier: Apache-2.0
// The entry points for MPLS labels and Geneve options.
#include "libs/flow/api/guard.hpp"

using namespace softdpu;
using namespace softdpu::flow;

struct doca_flow_parser {
    Ref<ApiPort> port;
};

doca_error_t doca_flow_mpls_label_encode(uint32_t label, uint8_t traffic_class, uint8_t ttl, bool bottom,
                                         doca_flow_header_mpls* mpls) {
    return api(NON_NULL(mpls), [&] {
        if (label >= 1U << 20 || traffic_class >= 8) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the label is {:#x} and the class {}; they have 20 and 3 bits", label,
                        traffic_class);
        }
        mpls->label = htobe32(label << 12 | traffic_class << 9U | (bottom ? 0x100 : 0) | ttl);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_mpls_label_decode(const doca_flow_header_mpls* mpls, uint32_t* label, uint8_t* traffic_class,
                                         uint8_t* ttl, bool* bottom) {
    return api(NON_NULL(mpls), [&] {
        const uint32_t word = be32toh(mpls->label);
        if (label != nullptr) *label = word >> 12;
        if (traffic_class != nullptr) *traffic_class = word >> 9 & 7;
        if (bottom != nullptr) *bottom = (word & 0x100) != 0;
        if (ttl != nullptr) *ttl = static_cast<uint8_t>(word);
    });
}

doca_error_t doca_flow_parser_geneve_opt_create(const doca_flow_port* port,
                                                const doca_flow_parser_geneve_opt_cfg options[], uint8_t count,
                                                doca_flow_parser** parser) {
    return with_port(NON_NULL(port, options, parser), port, [&](ApiPort& own) {
        if (!own.geneve_options.empty())
            return fail(DOCA_ERROR_ALREADY_EXIST, "port {} has a Geneve parser already", own.id);
        if (count == 0 || count > DOCA_FLOW_GENEVE_NUM_OF_OPTIONS_MAX) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the count is {}; it must be from 1 to {}", count,
                        DOCA_FLOW_GENEVE_NUM_OF_OPTIONS_MAX);
        }
        for (const doca_flow_parser_geneve_opt_cfg& option : std::span(options, count)) {
            SOFTDPU_TRY(check_enum("match_on_class_mode", option.match_on_class_mode,
                                   DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE));
            if (option.option_len <= DOCA_FLOW_GENEVE_DATA_OPTION_LEN_MAX) continue;
            return fail(DOCA_ERROR_INVALID_VALUE, "option_len is {}; the limit is {}", option.option_len,
                        DOCA_FLOW_GENEVE_DATA_OPTION_LEN_MAX);
        }
        size_t words = 0;
        for (const doca_flow_parser_geneve_opt_cfg& option : std::span(options, count)) {
            words += std::ranges::count_if(std::span(option.data_mask, option.option_len), std::identity());
            words += option.match_on_class_mode == DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE ? 1 : 0;
        }
        if (constexpr size_t kMostWords = 7; words > kMostWords) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "the options' data masks and matchable classes take {} words; a card has {}", words,
                        kMostWords);
        }
        own.geneve_options.assign(options, options + count);
        *parser = new doca_flow_parser{Ref(&own)};
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_parser_geneve_opt_destroy(doca_flow_parser* parser) {
    return cleaning_up(NON_NULL(parser), [&](Lock& /*lock*/) {
        parser->port->geneve_options.clear();
        delete parser;
        return DOCA_SUCCESS;
    });
}
