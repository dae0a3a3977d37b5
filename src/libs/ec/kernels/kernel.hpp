// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace softdpu::ec {

// The most source and destination pointers in one call.
inline constexpr size_t kMaxInputs = 512;
inline constexpr size_t kMaxOutputs = 256;

// Multiplies a matrix over GF(2^8) by a column of byte blocks, with one instruction set.
//
// Blocks may have any length and alignment, and no byte outside them is touched. No function allocates, and threads
// may share a prepared table. Destinations overlap neither each other nor a source, except as `update` allows.
struct Kernel {
    std::string_view name;

    // Whether this CPU and operating system can run the other functions.
    bool (*supported)();

    size_t (*table_size)(size_t rows, size_t columns);

    // Fills `table` (table_size bytes, 64-byte aligned) from row-major coefficients. Only this kernel can read it.
    void (*prepare)(const uint8_t* coefficients, size_t rows, size_t columns, void* table);

    // dst[r] = sum over c of coefficient(r, c) * src[c]
    void (*multiply)(const void* table, size_t rows, size_t columns, const uint8_t* const* src, uint8_t* const* dst,
                     size_t length);

    // src is old0, new0, old1, new1, ... and then `rows` old parities, each of which may equal its dst[r].
    // dst[r] = parity[r] + sum over c of coefficient(r, c) * (old[c] + new[c])
    void (*update)(const void* table, size_t rows, size_t columns, const uint8_t* const* src, uint8_t* const* dst,
                   size_t length);
};

// The kernels compiled in, best first. The last is the scalar one, which every CPU supports.
std::span<const Kernel* const> kernels();

}  // namespace softdpu::ec
