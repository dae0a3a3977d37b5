// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/entry.hpp"

namespace softdpu::flow {

/// Maps the leading bits of an IP address to the subtables that may match it. It has false positives only.
class PrefixFilter {
public:
    /// `word` is the first 32 bits of the address.
    PrefixFilter(Slice word, size_t capacity)
        : word_(word),
          bits_(std::clamp(static_cast<int>(std::bit_width(capacity)) + 4, 8, 20)),
          cells_(allocate_zeros(sizeof(uint32_t) << bits_)) {}

    void add(const Matcher& matcher, const uint32_t* key, uint32_t subtable_bit) {
        constexpr int kWidestFill = 12;
        const int free_bits = bits_ - std::min(bits_, std::countl_one(static_cast<uint32_t>(matcher.mask_of(word_))));
        if (free_bits > kWidestFill) return set(wildcards_, subtable_bit);
        const size_t first = index_of(static_cast<uint32_t>(matcher.get(key, word_))) >> free_bits << free_bits;
        for (size_t i = 0; i < size_t{1} << free_bits; ++i) set(cell(first + i), subtable_bit);
    }

    uint32_t subtables_for(const Packet& packet) const {
        const size_t index = index_of(load32(packet.bytes(word_.header) + word_.first / 8));
        return cell(index).load(std::memory_order_relaxed) | wildcards_.load(std::memory_order_relaxed);
    }

private:
    size_t index_of(uint32_t address) const { return address >> (32 - bits_); }
    std::atomic_ref<uint32_t> cell(size_t index) const {
        return std::atomic_ref(static_cast<uint32_t*>(cells_.get())[index]);
    }
    /// There is only one writer, so no atomic read-modify-write is needed.
    static void set(auto&& cell, uint32_t bit) {
        cell.store(cell.load(std::memory_order_relaxed) | bit, std::memory_order_relaxed);
    }

    Slice word_;
    int bits_;
    ZeroedMemory cells_;
    std::atomic<uint32_t> wildcards_{0};
};

}  // namespace softdpu::flow
