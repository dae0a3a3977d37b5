// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace softdpu::ec {

/// Where blocks probably are. A wrong guess costs time, never correctness.
enum class Residence : uint8_t { kPrivateCache, kSharedCache, kMemory };

/// What a plan's schedule needs to know about this CPU.
struct CacheTraits {
    /// The most data that each level of cache keeps from one call to the next.
    size_t private_bytes;
    size_t shared_bytes;
    /// Whether stores that bypass the cache beat prefetched ones on blocks in memory.
    bool streaming_is_faster;
    /// Whether passes gain from prefetching their inputs. An FFT always does.
    bool passes_prefetch = true;

    static const CacheTraits& of_this_cpu();
};

/// Guesses where a block is from the number of bytes that plans have processed since they last used its address.
///
/// Prefetching and streaming stores pay only for distant blocks, and size alone does not tell: one small stripe may be
/// reused from the cache, or be one of a gigabyte of them.
class CacheModel {
public:
    struct Guess {
        Residence inputs;
        Residence outputs;
    };

    explicit CacheModel(const CacheTraits& traits = CacheTraits::of_this_cpu()) : traits_(traits) {}

    const CacheTraits& traits() const { return traits_; }

    /// The first input and output stand for the rest. `footprint` is the size of all the call's blocks.
    Guess visit(const void* input, const void* output, size_t footprint) {
        clock_ += static_cast<uint32_t>(footprint / kBytesPerTick);
        return {record(inputs_, input), record(outputs_, output)};
    }

private:
    static constexpr unsigned kSlotBits = 9;
    static constexpr size_t kBytesPerTick = 1024;

    struct Visit {
        uint32_t tag;
        uint32_t clock;
    };
    /// By a hash of the address.
    using Visits = std::array<Visit, size_t{1} << kSlotBits>;

    Residence record(Visits& visits, const void* address) const {
        constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
        const uint64_t hash = reinterpret_cast<uintptr_t>(address) * kGoldenRatio;
        const Visit now{static_cast<uint32_t>(hash >> 24), clock_};
        Visit& entry = visits[hash >> (64 - kSlotBits)];
        const size_t distance = entry.tag == now.tag ? (clock_ - entry.clock) * kBytesPerTick : SIZE_MAX;
        entry = now;
        if (distance <= traits_.private_bytes) return Residence::kPrivateCache;
        return distance <= traits_.shared_bytes ? Residence::kSharedCache : Residence::kMemory;
    }

    CacheTraits traits_;
    uint32_t clock_ = 0;  // May wrap.
    Visits inputs_{};
    Visits outputs_{};
};

}  // namespace softdpu::ec
