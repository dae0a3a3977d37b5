// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "libs/flow/table/match.hpp"
#include "runtime/base/status.hpp"

namespace softdpu::flow {

inline constexpr size_t kMaxKeyWords = 64;

/// Returns the next number of a per-thread pseudo-random sequence.
uint32_t draw_random();
/// Computes those of the `headers` that the parser leaves out.
void compute_lazy_fields(Packet& packet, uint64_t headers);

/// Says which masked words of a packet make up a key. Keys are in the wire's byte order.
class KeyLayout {
public:
    struct Word {
        [[gnu::always_inline]] uint32_t read(const Packet& packet) const {
            if (header >= kMeta) return load_word(packet.bytes(header) + offset) & mask;
            // Whether a packet has TCP or UDP is a toss-up, so an absent header is masked away without a branch.
            const uint32_t has = -static_cast<uint32_t>(packet.present >> header & 1);
            return load_word(packet.data + ((packet.at[header] + offset) & has)) & mask & has;
        }

        HeaderId header;
        uint8_t offset;
        uint32_t mask;
    };

    /// Adds the words that hold a term's bits, and returns where its value goes. Terms share a word where they can,
    /// but never one before `first_word`.
    std::vector<Piece> add(Slice slice, Bits mask, size_t first_word = 0);
    /// TOO_BIG if there are more than kMaxKeyWords.
    Status check_size() const;
    size_t size() const { return words_.size(); }
    std::span<const Word> words() const { return words_; }
    /// Where the matched bits of a slice lie.
    std::vector<Piece> find(Slice slice) const;
    bool differs_by_segment() const;
    /// Formats a key, as in "outer.ipv4.ttl=3". With a null key, lists only the names of the fields.
    std::string describe(const uint32_t* key) const;

    /// Computes the fields that the parser leaves out. It must precede reading single words.
    void prepare(std::span<Packet* const> packets) const;
    /// Writes the key of packet i at `keys + i * stride`.
    void extract(std::span<Packet* const> packets, uint32_t* keys, size_t stride) const;

    std::vector<OptionHead> options;

private:
    std::vector<Word> words_;
    uint64_t headers_ = 0;
};

}  // namespace softdpu::flow
