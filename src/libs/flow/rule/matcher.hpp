// SPDX-License-Identifier: Apache-2.0
// From DOCA's match structs to a key extractor.
#pragma once

#include <bit>
#include <deque>
#include <vector>

#include "libs/flow/rule/field.hpp"

namespace softdpu::flow {

inline constexpr size_t kMaxKeyWords = 64;

/// One field of a match.
struct Term {
    enum class Source : uint8_t { kPipe, kEntry, kEntryOrZero };

    Field field;
    Bits mask;
    Bits value;
    Source source;
};

struct Pattern {
    /// Reads a pipe's match, or with `literal` one in which all ones is just a value. `known` are the port's Geneve
    /// options.
    Status read(const doca_flow_match* match, const doca_flow_match* mask, bool literal,
                std::span<const doca_flow_parser_geneve_opt_cfg> known);

    std::vector<Term> terms;
    std::vector<OptionHead> options;
};

/// What must be worked out for a packet before some headers can be read.
struct Needs {
    void add(Header header) { headers |= bit_of(header); }
    bool any() const { return headers >= bit_of(kSums) || !options.empty(); }
    void meet(Packet& packet) const;
    bool operator==(const Needs&) const = default;

    uint64_t headers = 0;
    std::vector<OptionHead> options;
};

/// Makes a packet's key: the masked words that hold a pattern's fields.
class Matcher {
public:
    struct Word {
        Header header;
        uint8_t offset;
        uint32_t mask;
        bool operator==(const Word&) const = default;
    };

    Status compile(const Pattern& pattern);
    size_t size() const { return words_.size(); }
    bool operator==(const Matcher&) const = default;

    /// Joins a value to a key that began as zeros.
    void put(uint32_t* key, Slice slice, Bits value) const;
    /// The reverse, for any slice; bits that are not matched are 0.
    Bits get(const uint32_t* key, Slice slice) const;
    /// Which bits of a slice are matched.
    Bits mask_of(Slice slice) const;
    /// As in "outer.ipv4.ttl=3". With a null key, only the names.
    std::string describe(const uint32_t* key) const;

    void extract(Packet& packet, uint32_t* key) const {
        if (needs_.any()) [[unlikely]]
            needs_.meet(packet);
        for (const Word& word : words_) *key++ = load32(packet.bytes(word.header) + word.offset) & word.mask;
    }

    /// The same for a burst, a word at a time, with each key's `hash_key`. The keys lie end to end.
    void extract(std::span<Packet* const> packets, uint32_t* keys, uint64_t* hashes) const;

private:
    size_t index_of(Header header, uint32_t offset) const;

    std::vector<Word> words_;
    Needs needs_;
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

/// The next of this thread's random numbers.
uint32_t draw_random();

/// A comparison that no key can express: a condition, or one end of a range.
struct Comparison {
    bool holds(Packet& packet) const;

    Slice left;
    doca_flow_compare_op operation = DOCA_FLOW_COMPARE_EQ;
    Slice right{};  ///< If its width is 0, `value` stands in.
    Bits value = 0;
    /// Whether a packet without `left` fails, where it would otherwise have 0.
    bool needs_header = false;
};

}  // namespace softdpu::flow
