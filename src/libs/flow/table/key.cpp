// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/key.hpp"

#include <atomic>
#include <bit>
#include <ctime>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

uint64_t mix(std::span<const uint32_t> words) {
    constexpr uint64_t kFactor = 0x9E3779B97F4A7C15;
    uint64_t hash = words.size();
    for (const uint32_t word : words) hash = (std::rotl(hash, 29) ^ word) * kFactor;
    hash = (hash ^ hash >> 32) * kFactor;
    return hash ^ hash >> 29;
}

}  // namespace

uint32_t draw_random() {
    // The seeds are fixed, so that a program with one packet thread is reproducible.
    static std::atomic<uint32_t> threads{0};
    thread_local uint32_t counter[] = {threads++, 0};
    ++counter[1];
    return static_cast<uint32_t>(mix(counter) >> 16);
}

void compute_lazy_fields(Packet& packet, uint64_t headers) {
    if ((headers & bit_of(kChecksums)) != 0) packet.verify_checksums();
    if ((headers & bit_of(kRandom)) != 0) store32(packet.metadata_bytes(kRandom), draw_random());
    if ((headers & bit_of(kPresence)) != 0) store64(packet.metadata_bytes(kPresence), packet.present);
    // It is kept, so that the halves which two actions copy are of one moment.
    if ((headers & bit_of(kTime)) != 0 && !packet.has(kTime)) {
        timespec now{};
        ::clock_gettime(CLOCK_REALTIME, &now);
        store32(packet.metadata_bytes(kTime), static_cast<uint32_t>(now.tv_sec));
        store32(packet.metadata_bytes(kTime) + 4, static_cast<uint32_t>(now.tv_nsec));
        packet.present |= bit_of(kTime);
    }
}

bool Comparison::holds(Packet& packet) const {
    compute_lazy_fields(packet, bit_of(left.header) | bit_of(right.header));
    const Bits a = packet.read(left);
    const Bits b = right.width != 0 ? packet.read(right) : value;
    switch (operation) {
        case Operator::kEqual:
            return a == b;
        case Operator::kNotEqual:
            return a != b;
        case Operator::kLess:
            return a < b;
        case Operator::kLessOrEqual:
            return a <= b;
        case Operator::kGreater:
            return a > b;
        default:
            return a >= b;
    }
}

std::vector<Piece> KeyLayout::add(Slice slice, Bits mask, size_t first_word) {
    std::vector<Piece> pieces;
    slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
        const uint32_t bits = own & (static_cast<uint32_t>(mask >> place) << shift);
        if (bits == 0) return;
        size_t index = first_word;
        while (index < size() && (words_[index].header != slice.header || words_[index].offset != offset)) ++index;
        if (index == size()) words_.push_back({slice.header, static_cast<uint8_t>(offset), 0});
        words_[index].mask |= htobe32(bits);
        headers_ |= bit_of(slice.header);
        pieces.push_back(
            {static_cast<uint16_t>(index), static_cast<uint8_t>(shift), static_cast<uint8_t>(place), bits});
    });
    return pieces;
}

Status KeyLayout::check_size() const {
    if (size() <= kMaxKeyWords) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_TOO_BIG, "the match spans {} words of 32 bits; the limit is {}", size(), kMaxKeyWords);
}

std::vector<Piece> KeyLayout::find(Slice slice) const {
    std::vector<Piece> pieces;
    slice.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
        for (size_t index = 0; index < size(); ++index) {
            const uint32_t bits = own & be32toh(words_[index].mask);
            if (words_[index].header != slice.header || words_[index].offset != offset || bits == 0) continue;
            pieces.push_back(
                {static_cast<uint16_t>(index), static_cast<uint8_t>(shift), static_cast<uint8_t>(place), bits});
        }
    });
    return pieces;
}

bool KeyLayout::differs_by_segment() const {
    return std::ranges::any_of(
        words_, [](Word word) { return flow::differs_by_segment(word.header, word.offset, be32toh(word.mask)); });
}

std::string KeyLayout::describe(const uint32_t* key) const {
    std::string text;
    std::vector<Slice> described;  // Some fields are aliases for the same bits.
    for (const Field& field : all_fields()) {
        if ((headers_ & bit_of(field.slice.header)) == 0) continue;
        Bits mask = 0;
        Bits value = 0;
        for (const Piece& piece : find(field.slice)) {
            mask |= Bits{piece.mask >> piece.shift} << piece.place;
            if (key != nullptr) value |= piece.get(key);
        }
        const auto overlaps = [&](Slice other) {
            return other.header == field.slice.header && field.slice.first < other.first + other.width &&
                   other.first < field.slice.first + field.slice.width;
        };
        if (mask == 0 || std::ranges::any_of(described, overlaps)) continue;
        described.push_back(field.slice);
        append_item(text, field.name);
        if (key != nullptr) text += "=" + field.text(value);
        if (mask != ones(field.slice.width)) text += "/" + field.text(mask);
    }
    if (!options.empty()) append_item(text, "tunnel.geneve_options");
    return text.empty() ? "any" : text;
}

void KeyLayout::prepare(std::span<Packet* const> packets) const {
    if (headers_ < bit_of(kChecksums) && options.empty()) return;
    for (Packet* packet : packets) {
        compute_lazy_fields(*packet, headers_);
        if (!options.empty()) packet->find_options(options);
    }
}

void KeyLayout::extract(std::span<Packet* const> packets, uint32_t* keys, size_t stride) const {
    prepare(packets);
    for (const Word word : words_) {
        uint32_t* key = keys++;
        for (const Packet* packet : packets) *std::exchange(key, key + stride) = word.read(*packet);
    }
}

}  // namespace softdpu::flow
