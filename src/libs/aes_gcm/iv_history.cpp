// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/iv_history.hpp"

#include <array>
#include <atomic>
#include <cstring>

#include "runtime/diag/options.hpp"

namespace softdpu::aes_gcm {
namespace {

/// A record is a hash of the key and the IV. Its low bits, which choose its set, are replaced by bits of the tag.
constexpr uint64_t kSetMask = (1 << 12) - 1;
/// One record in this many goes into the way kSample, which is overwritten that much less often.
constexpr uint64_t kSampleRate = 256;

enum Way : uint8_t { kFirst, kSample, kPrevious, kLatest, kWays };
struct alignas(kWays * sizeof(uint64_t)) IvSet {
    std::array<std::atomic<uint64_t>, kWays> records{};
};

constinit std::array<IvSet, kSetMask + 1> iv_sets;

}  // namespace

bool record_iv(uint64_t key_digest, std::span<const uint8_t, 12> iv, uint32_t iv_length, uint16_t tag_start) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    uint64_t head = 0;
    uint32_t tail = 0;
    std::memcpy(&head, iv.data(), sizeof(head));
    std::memcpy(&tail, iv.data() + sizeof(head), sizeof(tail));
    const uint64_t hash = diag::splitmix64(diag::splitmix64(key_digest ^ head) ^ (uint64_t{iv_length} << 32 | tail));
    const uint64_t record = (hash & ~kSetMask) | (tag_start & kSetMask);
    auto& records = iv_sets[hash & kSetMask].records;
    for (const auto& way : records) {
        if (const uint64_t found = way.load(kRelaxed); (found ^ record) <= kSetMask) return found != record;
    }
    if (records[kFirst].load(kRelaxed) == 0) {
        records[kFirst].store(record, kRelaxed);
    } else if ((hash >> 32) % kSampleRate == 0) {
        records[kSample].store(record, kRelaxed);
    } else {
        records[kPrevious].store(records[kLatest].load(kRelaxed), kRelaxed);
        records[kLatest].store(record, kRelaxed);
    }
    return false;
}

}  // namespace softdpu::aes_gcm
