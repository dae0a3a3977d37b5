// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/matcher.hpp"

#include <fmt/format.h>

#include <atomic>

#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

struct TermReader {
    void add(const Field& field) const {
        const Bits value = field.value(match);
        const Bits wanted = mask.empty() ? ones(value != 0 ? field.slice.width : 0) : field.value(mask);
        if (wanted == 0) return;
        MatchTerm::Source source = MatchTerm::Source::kPipe;
        if (!literal && field.is_changeable(match)) source = MatchTerm::Source::kEntry;
        if (!literal && value == 0) source = MatchTerm::Source::kEntryOrZero;
        terms.push_back({field, wanted, source == MatchTerm::Source::kPipe ? value & wanted : 0, source});
    }

    FieldView match;
    FieldView mask;
    bool literal;
    std::vector<MatchTerm>& terms;
};

Field option_field(HeaderId header, size_t head, size_t word, uint8_t size) {
    return {.name = fmt::format("tunnel.geneve_options[{}]", head + word),
            .slice = {header, static_cast<uint8_t>(size * 8), static_cast<uint16_t>(32 * word)},
            .part = FieldView::kTunnel,
            .offset = static_cast<uint16_t>(offsetof(doca_flow_tun, geneve_options) + 4 * (head + word)),
            .size = size,
            .print = Field::Print::kHex};
}

Status read_options(const doca_flow_tun& tunnel, const TermReader& reader,
                    std::span<const doca_flow_parser_geneve_opt_cfg> known, std::vector<OptionHead>& heads) {
    for (size_t at = 0; at < DOCA_FLOW_GENEVE_OPT_LEN_MAX && tunnel.geneve_options[at].data != 0;) {
        const doca_flow_geneve_option& head = tunnel.geneve_options[at];
        const auto found = std::ranges::find_if(known, [&](const doca_flow_parser_geneve_opt_cfg& option) {
            return option.option_type == head.type && option.option_len == head.length &&
                   (option.match_on_class_mode != DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED ||
                    option.option_class == head.class_id);
        });
        if (found == known.end() || at + head.length >= DOCA_FLOW_GENEVE_OPT_LEN_MAX ||
            heads.size() == kMeta - kOption0) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "tun.geneve_options[{}] has class {:#x}, type {} and length {}, which no "
                        "doca_flow_parser_geneve_opt_create of this port names",
                        at, be16toh(head.class_id), head.type, head.length);
        }
        const HeaderId header = nth(kOption0, heads.size());
        const uint32_t mask =
            found->match_on_class_mode == DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED ? 0xFFFFFF1F : 0xFF1F;
        heads.push_back({be32toh(head.data) & mask, mask});
        reader.terms.push_back({option_field(header, at, 0, 4), mask, heads.back().value, MatchTerm::Source::kPipe});
        if (found->match_on_class_mode == DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE)
            reader.add(option_field(header, at, 0, 2));
        for (size_t word = 1; word <= head.length; ++word) {
            if (found->data_mask[word - 1] != 0) reader.add(option_field(header, at, word, 4));
        }
        at += 1 + head.length;
    }
    return DOCA_SUCCESS;
}

bool names_syndrome(const doca_flow_match* match) {
    if (match == nullptr) return false;
    const doca_flow_parser_meta& meta = match->parser_meta;
    return (meta.ipsec_syndrome | meta.ipsec_ar_syndrome | meta.psp_syndrome) != 0;
}

}  // namespace

uint32_t draw_random() {
    // The seeds are fixed, so that a program with one packet thread is reproducible.
    static std::atomic<uint32_t> threads{0};
    thread_local uint32_t counter[] = {threads++, 0};
    ++counter[1];
    return static_cast<uint32_t>(hash_key(counter, std::size(counter)) >> 16);
}

Status MatchPattern::read(const doca_flow_match* match, const doca_flow_match* mask, bool literal,
                          std::span<const doca_flow_parser_geneve_opt_cfg> known) {
    const TermReader reader{FieldView(match), FieldView(mask), literal, terms};
    const HeaderTypes types(reader.match, reader.mask);
    SOFTDPU_TRY(types.check());
    if (names_syndrome(mask != nullptr ? mask : match))
        return fail(DOCA_ERROR_NOT_SUPPORTED, "softdpu has no IPsec or PSP syndromes");
    for (const Field& field : all_fields()) {
        if (field.is_in(types)) reader.add(field);
    }
    if (types.tunnel == DOCA_FLOW_TUN_GRE && types.subtype == DOCA_FLOW_TUN_EXT_GRE_NVGRE) {
        // NVGRE always carries Ethernet, so entries need not say so.
        for (MatchTerm& term : terms) {
            if (term.field.slice.header != kGre || term.source != MatchTerm::Source::kEntryOrZero) continue;
            term.value = DOCA_FLOW_ETHER_TYPE_TEB & term.mask;
            term.source = MatchTerm::Source::kPipe;
        }
    }
    if (types.tunnel != DOCA_FLOW_TUN_GENEVE || match == nullptr) return DOCA_SUCCESS;
    return read_options(match->tun, reader, known, options);
}

void LazyFields::compute(Packet& packet) const {
    if ((headers & bit_of(kChecksums)) != 0) packet.verify_checksums();
    if ((headers & bit_of(kRandom)) != 0) store32(packet.metadata_bytes(kRandom), draw_random());
    if (!options.empty()) packet.find_options(options);
}

size_t Matcher::index_of(HeaderId header, uint32_t offset) const {
    size_t index = 0;
    while (index < words_.size() && (words_[index].header != header || words_[index].offset != offset)) ++index;
    return index;
}

Status Matcher::compile(const MatchPattern& pattern) {
    lazy_.options = pattern.options;
    for (const MatchTerm& term : pattern.terms) {
        const HeaderId header = term.field.slice.header;
        lazy_.add(header);
        term.field.slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
            const uint32_t mask = own & (static_cast<uint32_t>(term.mask >> place) << shift);
            if (mask == 0) return;
            const size_t index = index_of(header, offset);
            if (index == words_.size()) words_.push_back({header, static_cast<uint8_t>(offset), 0});
            words_[index].mask |= mask;
        });
    }
    if (words_.size() <= kMaxKeyWords) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_TOO_BIG, "the match spans {} words of 32 bits; the limit is {}", words_.size(),
                kMaxKeyWords);
}

void Matcher::extract(std::span<Packet* const> packets, uint32_t* keys, uint64_t* hashes) const {
    if (lazy_.any()) {
        for (Packet* packet : packets) lazy_.compute(*packet);
    }
    const size_t size = words_.size();
    std::fill_n(hashes, packets.size(), size);
    for (const KeyWord word : words_) {
        uint32_t* key = keys++;
        const auto take = [&](auto bytes_of) {
            for (size_t i = 0; i < packets.size(); ++i, key += size) {
                *key = load32(bytes_of(*packets[i]) + word.offset) & word.mask;
                hashes[i] = hash_step(hashes[i], *key);
            }
        };
        // Both branches do the same. Testing here takes the test out of the inner loop.
        if (word.header < kMeta) {
            take([&](const Packet& packet) { return packet.bytes(word.header); });
        } else {
            take([&](Packet& packet) { return packet.metadata_bytes(word.header); });
        }
    }
    for (size_t i = 0; i < packets.size(); ++i) hashes[i] = hash_end(hashes[i]);
}

void Matcher::put(uint32_t* key, Slice slice, Bits value) const {
    slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
        const size_t index = index_of(slice.header, offset);
        if (index < words_.size())
            key[index] |= (static_cast<uint32_t>(value >> place) << shift) & own & words_[index].mask;
    });
}

Bits Matcher::get(const uint32_t* key, Slice slice) const {
    Bits value = 0;
    slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
        const size_t index = index_of(slice.header, offset);
        if (index < words_.size()) value |= Bits{(key[index] & own) >> shift} << place;
    });
    return value;
}

Bits Matcher::mask_of(Slice slice) const {
    uint32_t masks[kMaxKeyWords];
    std::ranges::transform(words_, masks, &KeyWord::mask);
    return get(masks, slice);
}

std::string Matcher::describe(const uint32_t* key) const {
    std::string text;
    std::vector<Slice> described;  // Some fields are aliases for the same bits.
    for (const Field& field : all_fields()) {
        const Bits mask = mask_of(field.slice);
        const auto overlaps = [&](Slice other) {
            return other.header == field.slice.header && field.slice.first < other.first + other.width &&
                   other.first < field.slice.first + field.slice.width;
        };
        if (mask == 0 || std::ranges::any_of(described, overlaps)) continue;
        described.push_back(field.slice);
        append_item(text, field.name);
        if (key != nullptr) text += "=" + field.text(get(key, field.slice));
        if (mask != ones(field.slice.width)) text += "/" + field.text(mask);
    }
    if (!lazy_.options.empty()) append_item(text, "tunnel.geneve_options");
    return text.empty() ? "any" : text;
}

bool Comparison::holds(Packet& packet) const {
    LazyFields{bit_of(left.header) | bit_of(right.header), {}}.compute(packet);
    if (needs_header && !packet.has(left.header)) return false;
    const Bits a = packet.read(left);
    const Bits b = right.width != 0 ? packet.read(right) : value;
    switch (operation) {
        case DOCA_FLOW_COMPARE_EQ:
            return a == b;
        case DOCA_FLOW_COMPARE_NE:
            return a != b;
        case DOCA_FLOW_COMPARE_LT:
            return a < b;
        case DOCA_FLOW_COMPARE_LE:
            return a <= b;
        case DOCA_FLOW_COMPARE_GT:
            return a > b;
        default:
            return a >= b;
    }
}

}  // namespace softdpu::flow
