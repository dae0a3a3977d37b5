// SPDX-License-Identifier: Apache-2.0
// Hashes several messages at once, one in each lane of a vector. The rounds of one message depend on each other, so
// this is the only way to keep the vector units busy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace softdpu::sha {

inline constexpr size_t kMaxLanes = 16;
inline constexpr size_t kMaxDigestSize = 64;

/// Row i has word i of each lane's hash value.
struct alignas(64) LaneStates {
    uint8_t rows[8][64];
};

/// One algorithm on one instruction set.
struct LaneKernel {
    uint32_t lanes;
    uint32_t word_size;
    uint32_t digest_size;
    /// With fewer lanes busy than this, one message after another is about as fast on some CPUs.
    uint32_t least_lanes;
    void (*begin)(LaneStates& states);
    /// Hashes `count` blocks in each lane, from that lane's address on.
    void (*add_blocks)(LaneStates& states, const uint8_t* const* addresses, size_t count);
};

/// Indexed by doca_sha_algorithm.
extern const LaneKernel kAvx512Kernels[3];

/// The kernels for this CPU, indexed by doca_sha_algorithm. Null if there are none.
const LaneKernel* find_lane_kernels();

struct HashJob {
    std::span<const uint8_t> message;
    uint8_t* digest;
};

/// Whether `hash_together` gains on these jobs. Here and there, the longest is first, and each has a lane.
bool fills_lanes(const LaneKernel& kernel, std::span<const HashJob> jobs);
void hash_together(const LaneKernel& kernel, std::span<const HashJob> jobs);

}  // namespace softdpu::sha
