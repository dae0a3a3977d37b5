// SPDX-License-Identifier: Apache-2.0
// What libsoftdpu_igzip.so offers of ISA-L.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace softdpu::compress {

struct Igzip {
    size_t workspace_size;
    /// Returns the length of the stream, or 0 if that does not fit. A workspace starts as zeros, and serves one call at
    /// a time.
    size_t (*deflate)(void* workspace, std::span<const uint8_t> input, std::span<uint8_t> output);
    uint32_t (*crc32)(std::span<const uint8_t> bytes);
};

}  // namespace softdpu::compress

extern "C" const softdpu::compress::Igzip softdpu_igzip;
