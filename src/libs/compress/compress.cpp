// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/compress.hpp"

namespace softdpu::compress {

Status Compress::create(Device& device, doca_compress*& compress) {
    SOFTDPU_TRY(device.check_open());
    constexpr Cap kOthers[] = {Cap::kCompressDeflate, Cap::kDecompressLz4Block, Cap::kDecompressLz4Stream};
    if (std::ranges::all_of(kOthers, [&](Cap task) { return device[task] == 0; }))
        SOFTDPU_TRY(device.require(Cap::kDecompressDeflate));
    compress = new Compress(device);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::compress
