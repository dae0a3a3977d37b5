// SPDX-License-Identifier: Apache-2.0
#include "libs/sha/multi_buffer.hpp"

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace softdpu::sha {
namespace {

constexpr size_t kBlockWords = 16;

/// Padding is a byte with its top bit set, zeros, and the length in two words.
template <class Word>
size_t padded_blocks(size_t length) {
    return (length + 2 * sizeof(Word)) / (kBlockWords * sizeof(Word)) + 1;
}

/// The blocks that a message has left: first its whole ones where they lie, and then its padded end.
template <class Word>
class Lane {
public:
    void open(std::span<const uint8_t> message) {
        const size_t whole = message.size() / kBlockSize;
        const auto rest = message.subspan(whole * kBlockSize);
        end_blocks_ = padded_blocks<Word>(rest.size());
        std::memset(end_, 0, sizeof(end_));
        std::ranges::copy(rest, end_);
        end_[rest.size()] = 0x80;
        const uint64_t bits = htobe64(uint64_t{8} * message.size());
        std::memcpy(end_ + end_blocks_ * kBlockSize - sizeof(bits), &bits, sizeof(bits));
        address = message.data();
        blocks = whole;
        advance(0);
    }

    void advance(size_t count) {
        address += count * kBlockSize;
        blocks -= count;
        if (blocks > 0) return;
        address = end_;
        blocks = std::exchange(end_blocks_, 0);
    }

    const uint8_t* address;
    size_t blocks;  ///< Contiguous at `address`. 0 once the message has ended.

private:
    static constexpr size_t kBlockSize = kBlockWords * sizeof(Word);

    size_t end_blocks_;
    uint8_t end_[2 * kBlockSize];
};

template <class Word>
void read_digest(const LaneStates& states, size_t lane, std::span<uint8_t> digest) {
    for (size_t row = 0; row < digest.size() / sizeof(Word); ++row) {
        Word word = 0;
        std::memcpy(&word, states.rows[row] + lane * sizeof(Word), sizeof(Word));
        word = static_cast<Word>(htobe64(uint64_t{word} << (64 - 8 * sizeof(Word))));
        std::memcpy(&digest[row * sizeof(Word)], &word, sizeof(Word));
    }
}

template <class Word>
void hash_in_lanes(const LaneKernel& kernel, std::span<const HashJob> jobs) {
    Lane<Word> lanes[kMaxLanes];
    for (size_t i = 0; i < jobs.size(); ++i) lanes[i].open(jobs[i].message);
    LaneStates states;
    kernel.begin(states);
    // The shortest messages are last, and so end first. An idle lane repeats the first one's work.
    for (size_t busy = jobs.size(); busy > 0;) {
        const uint8_t* addresses[kMaxLanes];
        size_t count = SIZE_MAX;
        for (size_t i = 0; i < kernel.lanes; ++i) {
            const Lane<Word>& lane = lanes[i < busy ? i : 0];
            addresses[i] = lane.address;
            count = std::min(count, lane.blocks);
        }
        kernel.add_blocks(states, addresses, count);
        for (size_t i = 0; i < busy; ++i) lanes[i].advance(count);
        for (; busy > 0 && lanes[busy - 1].blocks == 0; --busy)
            read_digest<Word>(states, busy - 1, {jobs[busy - 1].digest, kernel.digest_size});
    }
}

}  // namespace

const LaneKernel* find_lane_kernels() {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")) return kAvx512Kernels;
#endif
    return nullptr;
}

bool fills_lanes(const LaneKernel& kernel, std::span<const HashJob> jobs) {
    const auto blocks_of = [&](const HashJob& job) {
        const size_t length = job.message.size();
        return kernel.word_size == sizeof(uint32_t) ? padded_blocks<uint32_t>(length) : padded_blocks<uint64_t>(length);
    };
    size_t total = 0;
    for (const HashJob& job : jobs) total += blocks_of(job);
    return total >= kernel.least_lanes * blocks_of(jobs.front());
}

void hash_together(const LaneKernel& kernel, std::span<const HashJob> jobs) {
    kernel.word_size == sizeof(uint32_t) ? hash_in_lanes<uint32_t>(kernel, jobs)
                                         : hash_in_lanes<uint64_t>(kernel, jobs);
}

}  // namespace softdpu::sha
