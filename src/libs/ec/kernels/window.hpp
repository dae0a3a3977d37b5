// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

#include "libs/ec/kernels/schedule.hpp"
#include "libs/ec/kernels/unroll.hpp"

// A window is the bytes of each block that one KernelStep works on, and the way to reach them. `locate` turns a block
// into the address that the other functions take.
namespace softdpu::ec {

// kCount whole vectors, which make whole cache lines.
template <typename Isa, size_t kCount, bool kPrefetchToL1>
struct FullWindow {
    using Vector = typename Isa::Vector;

    static constexpr size_t kVectors = kCount;
    static constexpr size_t kBytes = kCount * sizeof(Vector);
    static_assert(kBytes % kCacheLine == 0);

    size_t offset;
    size_t prefetch_distance;  // 0 for no prefetches.
    Stores stores;

    template <typename Byte>
    [[gnu::always_inline]] Byte* locate(Byte* block) const {
        Byte* address = block + offset;
        // Without this barrier, GCC keeps each of offset + 64, offset + 128, ... in a register, and runs out of them.
        asm("" : "+r"(address));
        return address;
    }

    [[gnu::always_inline]] Vector load(const uint8_t* address, size_t v) const {
        return Isa::load(address + v * sizeof(Vector));
    }

    [[nodiscard, gnu::always_inline]] bool prefetches() const { return prefetch_distance != 0; }

    [[gnu::always_inline]] void prefetch(const uint8_t* address) const {
        SOFTDPU_UNROLL
        for (size_t line = 0; line < kBytes; line += kCacheLine) {
            __builtin_prefetch(address + prefetch_distance + line, 0, kPrefetchToL1 ? 3 : 2);
        }
    }

    [[gnu::always_inline]] void store(uint8_t* address, const Vector (&row)[kCount]) const {
        if (stores != Stores::kPlain) [[unlikely]] {
            if constexpr (Isa::kCanStream) {
                if (stores == Stores::kStreaming) {
                    SOFTDPU_UNROLL
                    for (size_t v = 0; v < kCount; ++v) {
                        Isa::stream(address + v * sizeof(Vector), row[v]);
                    }
                    return;
                }
            }
            SOFTDPU_UNROLL
            for (size_t line = 0; line < kBytes; line += kCacheLine) {
                __builtin_prefetch(address + kPrefetchDistance + line, 1);
            }
        }
        SOFTDPU_UNROLL
        for (size_t v = 0; v < kCount; ++v) {
            Isa::store(address + v * sizeof(Vector), row[v]);
        }
    }
};

// From one byte to one vector, at the ragged ends of a block.
template <typename Isa>
struct EdgeWindow {
    using Vector = typename Isa::Vector;

    static constexpr size_t kVectors = 1;

    size_t offset;
    size_t bytes;

    template <typename Byte>
    Byte* locate(Byte* block) const {
        return block + offset;
    }

    Vector load(const uint8_t* address, size_t /*v*/) const { return Isa::load_partial(address, bytes); }
    [[nodiscard]] bool prefetches() const { return false; }
    void prefetch(const uint8_t* /*address*/) const {}
    void store(uint8_t* address, const Vector (&row)[1]) const { Isa::store_partial(address, row[0], bytes); }
};

// load_partial and store_partial for instruction sets that have no byte masks.
template <typename Isa>
struct PartialByCopy {
    static auto load_partial(const uint8_t* from, size_t bytes) {
        return bytes == sizeof(typename Isa::Vector) ? Isa::load(from) : copy_in(from, bytes);
    }

    static void store_partial(uint8_t* to, auto value, size_t bytes) {
        if (bytes == sizeof(value)) {
            Isa::store(to, value);
        } else {
            copy_out(to, value, bytes);
        }
    }

private:
    [[gnu::noinline]] static auto copy_in(const uint8_t* from, size_t bytes) {
        typename Isa::Vector value{};
        __builtin_memcpy(&value, from, bytes);
        return value;
    }

    [[gnu::noinline]] static void copy_out(uint8_t* to, auto value, size_t bytes) {
        __builtin_memcpy(to, &value, bytes);
    }
};

}  // namespace softdpu::ec
