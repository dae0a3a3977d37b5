// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/channel/frame.hpp"

#include <fmt/format.h>
#include <poll.h>

#include "runtime/base/text.hpp"
#include "runtime/base/wire.hpp"

namespace softdpu::link {
namespace {

constexpr std::string_view kFrameMagic = "SDPU";
/// By frame type, from 1.
constexpr size_t kFieldCounts[] = {3, 1, 2, 1, 0, 3, 1, 1, 0, 0};

}  // namespace

ControlFrame ControlFrame::refusal(Status status, std::string_view reason) {
    return {ControlFrameType::kRefusal, {std::to_string(status), std::string(reason)}};
}

std::string ControlFrame::encode() const {
    std::string body;
    for (const std::string& field : fields) WireWriter(body).put_text<uint16_t>(field);
    std::string bytes(kFrameMagic);
    WireWriter(bytes).put(kProtocolVersion).put(type).put(static_cast<uint32_t>(kHeaderSize + body.size()));
    return bytes + body;
}

Status ControlFrame::decode(std::string_view bytes, ControlFrame& frame, size_t& size, std::string& problem) {
    const auto malformed = [&](std::string text) {
        problem = std::move(text);
        return DOCA_ERROR_CONNECTION_ABORTED;
    };
    size = kHeaderSize;
    if (bytes.size() < size) return DOCA_ERROR_AGAIN;
    WireReader reader(bytes);
    if (reader.take(kFrameMagic.size()) != kFrameMagic) return malformed("it does not speak softdpu's protocol");
    if (const auto version = reader.get<uint16_t>(); version != kProtocolVersion) {
        problem = fmt::format("it speaks protocol version {}, and this side version {}", version, kProtocolVersion);
        return DOCA_ERROR_UNSUPPORTED_VERSION;
    }
    const auto type = reader.get<uint16_t>();
    size = reader.get<uint32_t>();
    if (type == 0 || type > std::size(kFieldCounts)) return malformed(fmt::format("it sent a frame of type {}", type));
    if (size < kHeaderSize || size > kMaxFrameSize) {
        return malformed(fmt::format("it sent a frame of {} bytes; the limit is {}", size, kMaxFrameSize));
    }
    if (bytes.size() < size) return DOCA_ERROR_AGAIN;

    frame = {static_cast<ControlFrameType>(type), {}};
    try {
        while (frame.fields.size() < kFieldCounts[type - 1]) frame.fields.emplace_back(reader.get_text<uint16_t>());
        if (reader.empty() && bytes.size() == size) return DOCA_SUCCESS;
    } catch (const Error&) {
        frame.fields.clear();
    }
    return malformed(fmt::format("it sent a malformed frame of type {}", type));
}

bool send_frame(Stream& stream, const ControlFrame& frame, const std::vector<int>& descriptors) {
    const std::string text = frame.encode();
    const Bytes bytes = as_bytes(text);
    if (!descriptors.empty()) return send_descriptors(stream.socket(), bytes, descriptors);
    stream.write({&bytes, 1});
    return stream.flush() && stream.send_error() == 0;
}

Status FrameReader::handshake(Stream& stream) {
    const Status status = stream.handshake();
    if (status == DOCA_ERROR_NOT_PERMITTED) problem = "the two sides have different keys in SOFTDPU_KEY_FILE";
    return status;
}

Status FrameReader::read(Stream& stream, ControlFrame& frame) {
    SOFTDPU_TRY(handshake(stream));
    size_t size = 0;
    Status status = DOCA_SUCCESS;
    while ((status = ControlFrame::decode(bytes_, frame, size, problem)) == DOCA_ERROR_AGAIN) {
        uint8_t chunk[4096];
        const std::span room(chunk, std::min(size - bytes_.size(), sizeof(chunk)));
        const ssize_t count =
            stream.encrypted() ? stream.receive(room) : receive_descriptors(stream.socket(), room, descriptors);
        if (count < 0 && errno == EAGAIN) return DOCA_ERROR_AGAIN;
        if (count < 0 && (errno == EMFILE || errno == EBADMSG)) {
            problem = errno == EMFILE ? "cannot take its descriptors: " + errno_text() : kAlteredTraffic;
            return DOCA_ERROR_CONNECTION_ABORTED;
        }
        if (count <= 0) return DOCA_ERROR_CONNECTION_RESET;
        bytes_ += as_text(room.first(count));
    }
    bytes_.clear();
    if (status != DOCA_SUCCESS || frame.type != ControlFrameType::kRefusal) return status;
    problem = "it refused: " + quote(frame.fields[1]);
    const uint64_t code = parse_unsigned(frame.fields[0]).value_or(0);
    for (const Status known : {DOCA_ERROR_NOT_FOUND, DOCA_ERROR_ALREADY_EXIST, DOCA_ERROR_NOT_PERMITTED}) {
        if (code == known) return known;
    }
    return DOCA_ERROR_CONNECTION_ABORTED;
}

template <class Step>
Status FrameReader::repeat_until(Deadline deadline, const Stream& stream, Step&& step) {
    while (true) {
        if (const Status status = step(); status != DOCA_ERROR_AGAIN) return status;
        if (await(stream.fd(), POLLIN, deadline)) continue;
        problem = "it did not answer in time";
        return DOCA_ERROR_TIME_OUT;
    }
}

Status FrameReader::read(Stream& stream, ControlFrame& frame, Deadline deadline) {
    return repeat_until(deadline, stream, [&] { return read(stream, frame); });
}

Status FrameReader::handshake(Stream& stream, Deadline deadline) {
    return repeat_until(deadline, stream, [&] { return handshake(stream); });
}

}  // namespace softdpu::link
