// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/match.hpp"

namespace softdpu::flow {
namespace {

Member option_member(HeaderId header, size_t head, size_t word, uint8_t size) {
    return {.slice = {header, static_cast<uint8_t>(size * 8), static_cast<uint16_t>(32 * word)},
            .part = StructView::kTunnel,
            .offset = static_cast<uint16_t>(offsetof(doca_flow_tun, geneve_options) + 4 * (head + word)),
            .size = size};
}

Status check_constant_types(const doca_flow_match& match) {
    const std::pair<const char*, uint32_t> types[] = {{"outer.l3_type", number_of(match.outer.l3_type)},
                                                      {"outer.l4_type_ext", number_of(match.outer.l4_type_ext)},
                                                      {"inner.l3_type", number_of(match.inner.l3_type)},
                                                      {"inner.l4_type_ext", number_of(match.inner.l4_type_ext)},
                                                      {"tun.type", number_of(match.tun.type)}};
    for (const auto& [name, value] : types) {
        if (value == UINT32_MAX)
            return fail(DOCA_ERROR_INVALID_VALUE, "{} is all ones, but cannot be changeable; make a pipe for each type",
                        name);
    }
    return DOCA_SUCCESS;
}

bool is_port(const Member& member) { return member.field != nullptr && member.field->kind == Field::Kind::kPort; }

/// A type mostly just selects the member of a union. But an ACL's "TCP, any port" must not permit UDP too.
void require_named_headers(const doca_flow_header_format& match, const doca_flow_header_format& mask,
                           std::vector<MatchTerm>& terms) {
    const auto require = [&](HeaderId header) { terms.push_back({presence_of(header), 1, 1}); };
    const uint32_t l3 = number_of(mask.l3_type) != 0 ? number_of(match.l3_type) : 0;
    const uint32_t l4 = number_of(mask.l4_type_ext) != 0 ? number_of(match.l4_type_ext) : 0;
    if (l3 != 0) require(l3 == DOCA_FLOW_L3_TYPE_IP4 ? kIp4 : kIp6);
    if (l4 == DOCA_FLOW_L4_TYPE_EXT_TCP) require(kTcp);
    if (l4 == DOCA_FLOW_L4_TYPE_EXT_UDP) require(kUdp);
    if (l4 == DOCA_FLOW_L4_TYPE_EXT_TRANSPORT) require(kPorts);
    if (l4 == DOCA_FLOW_L4_TYPE_EXT_ICMP || l4 == DOCA_FLOW_L4_TYPE_EXT_ICMP6) require(kIcmp);
    if (l4 == DOCA_FLOW_L4_TYPE_EXT_ROCE_V2) require(kBth);
}

}  // namespace

void MatchTemplate::add(const Member& member, const StructView& match, const StructView& mask, bool literal) {
    const Bits wanted = mask.empty() ? ones(member.value(match) != 0 ? member.slice.width : 0) : member.value(mask);
    if (wanted == 0) return;
    const Bits value = member.value(match);
    const bool is_required = !literal && member.is_changeable(match);
    if (is_required && required_ == nullptr) required_ = member.name();
    const bool by_entry = is_required || (!literal && value == 0);
    terms_.push_back({member, {member.slice, wanted, by_entry ? 0 : value & wanted, by_entry}});
}

Status MatchTemplate::read_options(const doca_flow_match& match, const StructView& mask, bool literal,
                                   GeneveOptions known) {
    const doca_flow_tun& tunnel = match.tun;
    std::vector<OptionHead>& heads = rest_.options;
    for (size_t at = 0; at < DOCA_FLOW_GENEVE_OPT_LEN_MAX && tunnel.geneve_options[at].data != 0;) {
        const doca_flow_geneve_option& head = tunnel.geneve_options[at];
        const auto found = std::ranges::find_if(known, [&](const doca_flow_parser_geneve_opt_cfg& option) {
            return option.option_type == head.type && option.option_len == head.length &&
                   (option.match_on_class_mode != DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED ||
                    option.option_class == head.class_id);
        });
        if (found == known.end() || at + head.length >= DOCA_FLOW_GENEVE_OPT_LEN_MAX || heads.size() == kOptions) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "tun.geneve_options[{}] has class {:#x}, type {} and length {}, which no "
                        "doca_flow_parser_geneve_opt_create of this port names",
                        at, be16toh(head.class_id), head.type, head.length);
        }
        const HeaderId header = nth(kOption0, heads.size());
        const uint32_t bits =
            found->match_on_class_mode == DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED ? 0xFFFFFF1F : 0xFF1F;
        heads.push_back({be32toh(head.data) & bits, bits});
        const Member whole = option_member(header, at, 0, 4);
        terms_.push_back({whole, {whole.slice, bits, heads.back().value}});
        if (found->match_on_class_mode == DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE)
            add(option_member(header, at, 0, 2), StructView(&match), mask, literal);
        for (size_t word = 1; word <= head.length; ++word) {
            if (found->data_mask[word - 1] != 0)
                add(option_member(header, at, word, 4), StructView(&match), mask, literal);
        }
        at += 1 + head.length;
    }
    return DOCA_SUCCESS;
}

Status MatchTemplate::read(const doca_flow_match* match, const doca_flow_match* mask, bool literal,
                           GeneveOptions known) {
    const StructView values(match);
    const StructView masks(mask);
    types = HeaderTypes(values, masks);
    SOFTDPU_TRY(types.check());
    if (match != nullptr) SOFTDPU_TRY(check_constant_types(*match));
    for (const Member& member : all_members()) {
        if (member.is_in(types)) add(member, values, masks, literal);
    }
    if (types.tunnel == DOCA_FLOW_TUN_GRE && types.subtype == DOCA_FLOW_TUN_EXT_GRE_NVGRE) {
        // NVGRE always carries Ethernet, so entries need not say so.
        for (auto& [member, term] : terms_) {
            if (term.slice.header == kGre && term.by_entry && !member.is_changeable(values))
                term = {term.slice, term.mask, kTypeEthernet & term.mask};
        }
    }
    if (types.tunnel != DOCA_FLOW_TUN_GENEVE || match == nullptr) return DOCA_SUCCESS;
    return read_options(*match, masks, literal, known);
}

Status MatchTemplate::take_prefix(const doca_flow_match* match) {
    const auto is_prefix = [&](const Member& member) {
        return member.field->kind == Field::Kind::kAddress && member.is_in(types) &&
               member.is_changeable(StructView(match));
    };
    if (std::ranges::count_if(all_members(), is_prefix) != 1)
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "an LPM pipe's match needs l3_type, and all ones in exactly one IP address");
    const Member& member = *std::ranges::find_if(all_members(), is_prefix);
    std::erase_if(terms_, [&](const Term& each) { return each.term.slice == member.slice; });
    terms_.push_back({member, {member.slice, ones(member.slice.width), 0, true}});
    if (required_ == nullptr) required_ = member.name();
    return DOCA_SUCCESS;
}

Status MatchTemplate::fit_to_acl(const MatchTemplate& pipe, const doca_flow_match* match, const doca_flow_match* mask) {
    if (match != nullptr)
        require_named_headers(match->outer, mask != nullptr ? mask->outer : match->outer, rest_.terms);
    for (auto& [member, term] : terms_) {
        const auto own = std::ranges::find(pipe.terms_, term.slice, [](const Term& each) { return each.term.slice; });
        if (own == pipe.terms_.end() && member.part != StructView::kParserPart && !is_port(member))
            return fail(DOCA_ERROR_INVALID_VALUE, "the entry matches {}, and the pipe does not", member.name());
        if (own != pipe.terms_.end() && !own->term.by_entry) {
            term.mask = 0;
        } else if (mask != nullptr && is_port(member)) {
            // The match holds the first port, and the mask the last.
            const auto first = static_cast<uint16_t>(member.value(StructView(match)));
            const auto last = static_cast<uint16_t>(term.mask);
            if (first > last)
                return fail(DOCA_ERROR_INVALID_VALUE,
                            "the range of {} is {} to {}, which is backwards; the match has the first port and the "
                            "mask the last, both big-endian",
                            member.name(), first, last);
            rest_.ranges.push_back({term.slice, first, last});
            term.mask = 0;
        }
    }
    std::ranges::copy_if(pipe.terms_, std::back_inserter(terms_), [](const Term& each) { return !each.term.by_entry; });
    if (rest_.options.empty()) rest_.options = pipe.rest_.options;
    return DOCA_SUCCESS;
}

Status MatchTemplate::take_condition(const doca_flow_match_condition& condition, const doca_flow_match* match) {
    static_assert(static_cast<int>(Comparison::Operator::kGreaterOrEqual) == DOCA_FLOW_COMPARE_GE);
    const auto& [a, b, width] = condition.field_op;
    SOFTDPU_TRY(check_enum("condition.operation", condition.operation, DOCA_FLOW_COMPARE_GE));
    NamedBits left;
    NamedBits right;
    SOFTDPU_TRY(find_bits(a, width, StructView::kWholeMatch, left));
    if (b.field_string != nullptr) {
        SOFTDPU_TRY(find_bits(b, width, StructView::kWholeMatch, right));
    } else {
        std::erase_if(terms_, [&](const Term& each) { return each.term.slice == left.member->slice; });
    }
    rest_.condition = {left.slice, static_cast<Comparison::Operator>(condition.operation), right.slice,
                       (left.member->value(StructView(match)) >> left.shift) & ones(width)};
    return DOCA_SUCCESS;
}

MatchSpec MatchTemplate::spec() const {
    MatchSpec made = rest_;
    for (const Term& each : terms_) {
        if (each.term.mask != 0) made.terms.push_back(each.term);
    }
    return made;
}

void MatchTemplate::bind_to(const KeyLayout& layout) {
    constants_.assign(layout.size(), 0);
    for (const auto& [member, term] : terms_) {
        std::vector<Piece> pieces = layout.find(term.slice);
        for (Piece& piece : pieces) {
            piece.mask &= static_cast<uint32_t>(term.mask >> piece.place) << piece.shift;
            if (!term.by_entry) piece.put(constants_.data(), term.value);
        }
        if (term.by_entry) loader_.add(member, pieces);
    }
}

Status MatchTemplate::check_types(const doca_flow_match& match) const {
    for (int layer = 0; layer < 2; ++layer) {
        const uint32_t own = number_of((layer == 0 ? match.outer : match.inner).l3_type);
        if (own == 0 || types.l3[layer] == 0 || own == types.l3[layer]) continue;
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry's {}.l3_type is {}, and the pipe's is {}",
                    layer == 0 ? "outer" : "inner", own, types.l3[layer]);
    }
    return DOCA_SUCCESS;
}

Status MatchTemplate::fill_key(const doca_flow_match* match, uint32_t* key) const {
    std::ranges::copy(constants_, key);
    if (match != nullptr) return loader_.load(*match, key), check_types(*match);
    if (required_ == nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give {}, and this one has no match", required_);
}

void MatchTemplate::fill_whole_key(const doca_flow_match& match, const KeyLayout& layout, uint32_t* key) const {
    std::fill_n(key, layout.size(), 0);
    for (const auto& [member, term] : terms_) {
        for (const Piece& piece : layout.find(term.slice)) piece.put(key, member.value(StructView(&match)));
    }
}

Status MatchTemplate::find_prefix_length(const doca_flow_match* mask, uint32_t& length) const {
    const Member& member = terms_.back().member;
    const Bits whole = ones(member.slice.width);
    const Bits rest = mask != nullptr ? ~member.value(StructView(mask)) & whole : 0;
    if ((rest & (rest + 1)) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the mask of {} is {}, which is no prefix", member.name(),
                    member.field->text(~rest & whole));
    }
    length = member.slice.width - std::countr_one(static_cast<uint64_t>(rest)) -
             std::countr_one(static_cast<uint64_t>(rest >> 64));
    return DOCA_SUCCESS;
}

const char* MatchTemplate::find_unmatched(const doca_flow_match& entry) const {
    const StructView given(&entry);
    HeaderTypes meant = types;
    meant.add(given);
    for (const Member& member : all_members()) {
        const auto is_it = [&](const Term& each) {
            return each.member.part == member.part && each.member.offset == member.offset;
        };
        if (member.is_in(meant) && member.value(given) != 0 && std::ranges::none_of(terms_, is_it))
            return member.name();
    }
    return nullptr;
}

const char* MatchTemplate::find_overruled(const doca_flow_match& entry, bool has_own_types) const {
    const StructView given(&entry);
    const HeaderTypes own = has_own_types ? types : HeaderTypes(given);
    const auto differ = [](uint32_t a, uint32_t b) { return a != 0 && b != 0 && a != b; };
    for (const auto& [member, term] : terms_) {
        if (member.when == Member::When::kTunnel && differ(own.tunnel, types.tunnel)) return "tun.type";
        const int layer = member.part == StructView::kInner ? 1 : 0;
        if (member.when == Member::When::kL4 && differ(own.l4[layer], types.l4[layer]) &&
            own.l4[layer] != DOCA_FLOW_L4_TYPE_EXT_TRANSPORT && types.l4[layer] != DOCA_FLOW_L4_TYPE_EXT_TRANSPORT)
            return "l4_type_ext";
        const Bits value = member.value(given) & term.mask;
        if (!term.by_entry && value != 0 && value != term.value) return member.name();
    }
    return nullptr;
}

bool MatchTemplate::has_only_types() const {
    return terms_.empty() && rest_.terms.empty() &&
           (types.l3[0] | types.l3[1] | types.l4[0] | types.l4[1] | types.tunnel) != 0;
}

bool MatchTemplate::has_constant_meta() const {
    return std::ranges::any_of(terms_,
                               [](const Term& each) { return each.term.slice.header == kMeta && !each.term.by_entry; });
}

}  // namespace softdpu::flow
