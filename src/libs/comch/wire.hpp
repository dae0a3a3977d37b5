// SPDX-License-Identifier: Apache-2.0
// Sends and receives Comch frames on a link channel.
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

inline Status send_frame_more(link::Channel& channel, const FrameHeader& header, link::Bytes body) {
    return channel.send_more(link::bytes_of(header).first(header_size(header.type)), body);
}

inline Status post_frame(link::Channel& channel, const FrameHeader& header, link::Bytes body = {}) {
    return channel.post(link::bytes_of(header).first(header_size(header.type)), body);
}

// These log what is wrong with a frame, and return CONNECTION_ABORTED. The caller must then close the channel.

inline Status reject_frame(const link::Channel& channel, const FrameError& fault) {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a Comch frame whose {} is {}; it must be from {} to {}",
                channel.peer_name(), fault.field, fault.value, fault.min, fault.max);
}

inline Status reject_frame(const link::Channel& channel, const ComchFrame& frame) {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a Comch frame of type {} and id {} out of turn",
                channel.peer_name(), static_cast<int>(frame.type), frame.id);
}

inline Status require_at_most(const link::Channel& channel, const char* field, uint64_t value, uint64_t max) {
    return value <= max ? DOCA_SUCCESS : reject_frame(channel, FrameError{field, value, 0, max});
}

inline Status read_frame(const link::Channel& channel, link::Bytes bytes, ComchFrame& frame) {
    const auto fault = parse_frame(bytes, frame);
    return fault ? reject_frame(channel, *fault) : DOCA_SUCCESS;
}

}  // namespace softdpu::comch
