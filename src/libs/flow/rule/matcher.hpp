// SPDX-License-Identifier: Apache-2.0
// Compiles DOCA's match structs into key extractors, and hashes the keys.
#pragma once

#include <bit>
#include <vector>

#include "libs/flow/rule/field.hpp"

namespace softdpu::flow {

inline constexpr size_t kMaxKeyWords = 64;

/// One field of a match. `source` says whether the pipe or each entry gives its value.
struct MatchTerm {
    enum class Source : uint8_t { kPipe, kEntry, kEntryOrZero };

    Field field;
    Bits mask;
    Bits value;
    Source source;
};

struct MatchPattern {
    /// Reads a match and its mask. With `literal`, all ones is a plain value and does not mark a changeable field.
    /// `known` are the port's Geneve options.
    Status read(const doca_flow_match* match, const doca_flow_match* mask, bool literal,
                std::span<const doca_flow_parser_geneve_opt_cfg> known);

    std::vector<MatchTerm> terms;
    std::vector<OptionHead> options;
};

/// The fields that the parser leaves out, and that are computed only when a rule reads them.
struct LazyFields {
    void add(HeaderId header) { headers |= bit_of(header); }
    bool any() const { return headers >= bit_of(kChecksums) || !options.empty(); }
    void compute(Packet& packet) const;
    bool operator==(const LazyFields&) const = default;

    uint64_t headers = 0;
    std::vector<OptionHead> options;
};

/// Extracts a packet's key: the masked 32-bit words that hold a pattern's fields.
class Matcher {
public:
    struct KeyWord {
        HeaderId header;
        uint8_t offset;
        uint32_t mask;
        bool operator==(const KeyWord&) const = default;
    };

    Status compile(const MatchPattern& pattern);
    size_t size() const { return words_.size(); }
    bool operator==(const Matcher&) const = default;

    /// ORs a field's value into a key, which must start as zeros.
    void put(uint32_t* key, Slice slice, Bits value) const;
    /// Reads a slice back from a key. Bits that are not matched read as 0.
    Bits get(const uint32_t* key, Slice slice) const;
    /// Which bits of a slice are matched.
    Bits mask_of(Slice slice) const;
    /// Formats a key, as in "outer.ipv4.ttl=3". With a null key, lists only the names of the fields.
    std::string describe(const uint32_t* key) const;

    void extract(Packet& packet, uint32_t* key) const {
        if (lazy_.any()) [[unlikely]]
            lazy_.compute(packet);
        for (const KeyWord& word : words_) *key++ = load32(packet.bytes(word.header) + word.offset) & word.mask;
    }

    /// Extracts the keys of a burst into one dense array, word by word, and computes the `hash_key` of each.
    void extract(std::span<Packet* const> packets, uint32_t* keys, uint64_t* hashes) const;

private:
    size_t index_of(HeaderId header, uint32_t offset) const;

    std::vector<KeyWord> words_;
    LazyFields lazy_;
};

inline constexpr uint64_t kHashFactor = 0x9E3779B97F4A7C15;

inline uint64_t hash_step(uint64_t hash, uint32_t word) { return (std::rotl(hash, 29) ^ word) * kHashFactor; }

inline uint64_t hash_end(uint64_t hash) {
    hash = (hash ^ hash >> 32) * kHashFactor;
    return hash ^ hash >> 29;
}

inline uint64_t hash_key(const uint32_t* key, size_t size) {
    uint64_t hash = size;
    for (size_t i = 0; i < size; ++i) hash = hash_step(hash, key[i]);
    return hash_end(hash);
}

/// Returns the next number of a per-thread pseudo-random sequence.
uint32_t draw_random();

/// A comparison that no key can express: a condition, or one end of a range.
struct Comparison {
    bool holds(Packet& packet) const;

    Slice left;
    doca_flow_compare_op operation = DOCA_FLOW_COMPARE_EQ;
    Slice right{};  ///< If its width is 0, `value` is the right operand.
    Bits value = 0;
    /// Whether a packet that lacks the header of `left` fails. Otherwise the missing field reads as 0.
    bool needs_header = false;
};

}  // namespace softdpu::flow
