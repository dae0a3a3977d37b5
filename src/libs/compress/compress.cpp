// SPDX-License-Identifier: Apache-2.0
#include "libs/compress/compress.hpp"

#include <dlfcn.h>

#include <climits>

#include "runtime/base/module.hpp"
#include "runtime/base/settings.hpp"

namespace softdpu::compress {

Status Compress::create(Device& device, doca_compress*& compress) {
    SOFTDPU_TRY(device.check_open());
    constexpr Cap kOthers[] = {Cap::kCompressDeflate, Cap::kDecompressLz4Block, Cap::kDecompressLz4Stream};
    if (std::ranges::all_of(kOthers, [&](Cap task) { return device[task] == 0; }))
        SOFTDPU_TRY(device.require(Cap::kDecompressDeflate));
    bool fast = false;
    SOFTDPU_TRY(settings::allows_fast_codecs(fast));
    const void* igzip = fast ? find_in_module("igzip", "softdpu_igzip") : nullptr;
    if (fast && igzip == nullptr) debug("deflate runs on libdeflate alone: {}", ::dlerror());
    compress = new Compress(device, static_cast<const Igzip*>(igzip));
    return DOCA_SUCCESS;
}

static_assert(info(Cap::kCompressMaxBufSize).maximum <= INT_MAX);

Compress& CodecTask::compress_context() const { return static_cast<Compress&>(context()); }

Status CodecTask::validate() {
    SOFTDPU_TRY(check_source(length_));
    SOFTDPU_TRY(check_destination(room_));
    if (length_ == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the source has 0 bytes of data; it needs at least 1");
    return context().device().check_limit(Cap::kCompressMaxBufSize, "the length of the source's data", length_);
}

Status CodecTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    const size_t room = std::min<size_t>(room_, context().device()[Cap::kCompressMaxBufSize]);
    FlatOperands operands(compress_context().stages);
    SOFTDPU_TRY(operands.open(*source, length_, *destination, room));
    Output output = operands.output();
    SOFTDPU_TRY(transform(operands.input(), output));
    output_length_ = output.size();
    return operands.commit(output.size());
}

Status CodecTask::fail_overflow() const {
    const uint64_t limit = context().device()[Cap::kCompressMaxBufSize];
    if (room_ >= limit) {
        return fail(DOCA_ERROR_IO_FAILED, "the output does not fit in the limit of {} bytes (compress.max_buf_size)",
                    limit);
    }
    return fail(DOCA_ERROR_IO_FAILED, "the output does not fit in the {} bytes of room after the destination's data",
                room_);
}

}  // namespace softdpu::compress
