// SPDX-License-Identifier: Apache-2.0
// Frames on a channel of the link.
#pragma once

#include "libs/comch/frame.hpp"
#include "runtime/base/log.hpp"
#include "runtime/device/capability.hpp"
#include "runtime/link/channel/channel.hpp"

namespace softdpu::comch {

static_assert(sizeof(FrameHeader) + kMaxImmediate + kMaxBody <= link::kMaxMessage);
static_assert(info(Cap::kComchMaxMsgSize).maximum <= kMaxBody);
static_assert(info(Cap::kComchMaxImmDataLen).maximum <= kMaxImmediate);
static_assert(info(Cap::kComchMaxBufSize).maximum <= kMaxTransfer);

inline Status send_frame(link::Channel& channel, const FrameHeader& header, link::Bytes body = {}) {
    return channel.send(link::bytes_of(header).first(header_size(header.type)), body);
}

inline Status post_frame(link::Channel& channel, const FrameHeader& header, link::Bytes body = {}) {
    return channel.post(link::bytes_of(header).first(header_size(header.type)), body);
}

// These log what is wrong with a frame, and give CONNECTION_ABORTED. The caller must end the channel.

inline Status refuse_frame(const link::Channel& channel, const FrameFault& fault) {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a Comch frame whose {} is {}; it must be from {} to {}",
                channel.peer_name(), fault.field, fault.value, fault.least, fault.most);
}

inline Status refuse_frame(const link::Channel& channel, const Frame& frame) {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a Comch frame of type {} and id {} out of turn",
                channel.peer_name(), static_cast<int>(frame.type), frame.id);
}

inline Status require_at_most(const link::Channel& channel, const char* field, uint64_t value, uint64_t most) {
    return value <= most ? DOCA_SUCCESS : refuse_frame(channel, FrameFault{field, value, 0, most});
}

inline Status read_frame(const link::Channel& channel, link::Bytes bytes, Frame& frame) {
    const auto fault = parse_frame(bytes, frame);
    return fault ? refuse_frame(channel, *fault) : DOCA_SUCCESS;
}

}  // namespace softdpu::comch
