// SPDX-License-Identifier: Apache-2.0
// Whatever the parser accepts must lie inside the input, and within the limits that its users rely on.
#include <cstdlib>

#include "libs/comch/frame.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace softdpu::comch;
    const auto require = [](bool holds) {
        if (!holds) std::abort();
    };
    ComchFrame frame;
    const auto fault = parse_frame({data, size}, frame);
    require(is_message({data, size}, kMaxBody) == (!fault && frame.type == ComchFrameType::kMessage));
    if (fault) {
        require(fault->value < fault->min || fault->value > fault->max);
        return 0;
    }
    require(header_size(frame.type) + frame.immediate_data.size() + frame.body.size() == size);
    require(frame.body.data() + frame.body.size() == data + size);
    require(frame.type <= ComchFrameType::kRoom && frame.version == kProtocolVersion);
    require(frame.immediate <= kMaxImmediate && frame.body.size() <= kMaxBody);
    if (begins_buffer(frame.type)) {
        require(frame.immediate_data.size() == frame.immediate);
        require(frame.body.size() <= frame.amount && frame.amount <= kMaxTransfer);
    }
    return 0;
}
