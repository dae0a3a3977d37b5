// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>

#include "libs/ec/kernels/step.hpp"
#include "libs/ec/kernels/unroll.hpp"

// A window is the bytes of each block that one turn of a loop works on, and the way to reach them. `locate` turns a
// block into the address that the other functions take.
namespace softdpu::ec {

// kCount whole vectors.
template <typename Isa, size_t kCount>
struct FullWindow {
    using Vector = typename Isa::Vector;

    static constexpr size_t kVectors = kCount;
    static constexpr size_t kBytes = kCount * sizeof(Vector);
    static constexpr bool kIsHot = true;
    static constexpr size_t kStorePrefetchDistance = 512;

    size_t offset;
    CacheHints hints;

    [[gnu::always_inline]] uint8_t* locate(uint8_t* block) const {
        uint8_t* address = block + offset;
        // Without this barrier, GCC keeps each of offset + 64, offset + 128, ... in a register, and runs out of them.
        if constexpr (kCount > 1) {
            asm("" : "+r"(address));
        }
        return address;
    }

    [[gnu::always_inline]] Vector load(const uint8_t* address, size_t v) const {
        return Isa::load(address + v * sizeof(Vector));
    }

    [[nodiscard, gnu::always_inline]] bool prefetches() const { return hints.prefetch_distance != 0; }

    [[gnu::always_inline]] void prefetch(const uint8_t* address) const { touch<0>(address, hints.prefetch_distance); }

    [[gnu::always_inline]] void store(uint8_t* address, const Vector (&row)[kCount]) const {
        if (hints.stores != Stores::kPlain) [[unlikely]] {
            if constexpr (Isa::kCanStream) {
                if (hints.stores == Stores::kStreaming) {
                    SOFTDPU_UNROLL
                    for (size_t v = 0; v < kCount; ++v) {
                        Isa::stream(address + v * sizeof(Vector), row[v]);
                    }
                    return;
                }
            }
            touch<1>(address, kStorePrefetchDistance);
        }
        SOFTDPU_UNROLL
        for (size_t v = 0; v < kCount; ++v) {
            Isa::store(address + v * sizeof(Vector), row[v]);
        }
    }

private:
    // The target may lie outside the block, where pointer arithmetic is undefined.
    template <int kForWriting>
    [[gnu::always_inline]] static void touch(const uint8_t* address, ptrdiff_t distance) {
        SOFTDPU_UNROLL
        for (size_t line = 0; line < kBytes; line += kCacheLine) {
            const uintptr_t target = reinterpret_cast<uintptr_t>(address) + static_cast<uintptr_t>(distance) + line;
            __builtin_prefetch(reinterpret_cast<const void*>(target), kForWriting);
        }
    }
};

// From one byte to one vector, at the ragged ends of a block.
template <typename Isa>
struct EdgeWindow {
    using Vector = typename Isa::Vector;

    static constexpr size_t kVectors = 1;
    static constexpr bool kIsHot = false;

    size_t offset;
    size_t bytes;

    uint8_t* locate(uint8_t* block) const { return block + offset; }
    Vector load(const uint8_t* address, size_t /*v*/) const { return Isa::load_partial(address, bytes); }
    [[nodiscard]] bool prefetches() const { return false; }
    void prefetch(const uint8_t* /*address*/) const {}
    void store(uint8_t* address, const Vector (&row)[1]) const { Isa::store_partial(address, row[0], bytes); }
};

template <typename Isa>
[[gnu::always_inline]] inline void advance(Lookahead& ahead, size_t bytes) {
    size_t credit = ahead.credit + bytes * ahead.pace;
    uintptr_t line = ahead.line;
    for (; credit >= Lookahead::kCreditPerLine; credit -= Lookahead::kCreditPerLine, line += kCacheLine) {
        if (line >= ahead.end_of_lines) {
            if (ahead.next_block == ahead.end_of_blocks) {
                credit = 0;
                break;
            }
            line = reinterpret_cast<uintptr_t>(*ahead.next_block++) + static_cast<uintptr_t>(ahead.distance);
            ahead.end_of_lines = line + ahead.width;
        }
        __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    }
    ahead.credit = credit;
    ahead.line = line;
}

// Calls `body.run` for each window of a strip: for those of kVectors vectors, and then for what is left.
template <typename Isa, size_t kVectors, typename Body>
[[gnu::always_inline]] inline void for_each_window(const Body& body, size_t length, CacheHints hints,
                                                   Lookahead* lookahead) {
    using Full = FullWindow<Isa, kVectors>;
    constexpr size_t kVectorSize = sizeof(typename Isa::Vector);
    size_t offset = 0;
    for (; length - offset >= Full::kBytes; offset += Full::kBytes) {
        if (lookahead != nullptr) advance<Isa>(*lookahead, Full::kBytes);
        body.run(Full{offset, hints});
    }
    for (; offset < length; offset += kVectorSize) {
        body.run(EdgeWindow<Isa>{offset, length - offset < kVectorSize ? length - offset : kVectorSize});
    }
}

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
