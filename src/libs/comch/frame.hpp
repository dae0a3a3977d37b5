// SPDX-License-Identifier: Apache-2.0
// Comch's wire format. A frame is one message of the link: a header, immediate data (first pieces only) and a body.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace softdpu::comch {

static_assert(std::endian::native == std::endian::little, "headers travel as they lie in memory");

inline constexpr uint16_t kProtocolVersion = 2;
inline constexpr size_t kMaxBody = 65536;
inline constexpr size_t kMaxImmediate = 128;
inline constexpr uint64_t kMaxTransfer = 1 << 30;
inline constexpr size_t kMaxAddress = 128;
/// What a consumer's address starts with, so that a peer cannot send us to any other service.
inline constexpr std::string_view kConsumerPrefix = "comch-consumer";

/// Fields that a type does not name are zero.
enum class FrameType : uint8_t {
    // On a connection.
    kMessage,       ///< body: the program's bytes.
    kHello,         ///< From the client, and then in answer. amount: the sender's largest message.
    kRefusal,       ///< In place of that answer. amount: the number of clients that the server allows.
    kConsumerUp,    ///< id: the consumer. immediate: the most that it takes. body: its address.
    kConsumerDown,  ///< id: the consumer.
    // On a lane, between a producer and a consumer.
    kCredit,      ///< From the consumer. amount: the receives that it has posted since it started. id: one more
                  ///< than the least room of those that are still posted.
    kFirstPiece,  ///< id: the producer. immediate: its length. amount: the length of the whole buffer. body: its start.
    kNextPiece,   ///< body: more of the buffer.
    kCancel,      ///< The rest of the buffer will not come.
    kDoubtfulPiece,  ///< A first piece whose buffer may not fit. The consumer answers it.
    kRoom,           ///< That answer. amount: the room of the receive that the buffer got.
};

constexpr bool begins_buffer(FrameType type) {
    return type == FrameType::kFirstPiece || type == FrameType::kDoubtfulPiece;
}

struct FrameHeader {
    FrameType type;
    uint8_t immediate = 0;
    uint16_t version = kProtocolVersion;
    uint32_t id = 0;
    uint64_t amount = 0;
};
static_assert(sizeof(FrameHeader) == 16);

/// A message's header ends before `amount`, which keeps 64 bytes within UCX's shortest protocol.
constexpr size_t header_size(FrameType type) {
    return type == FrameType::kMessage ? offsetof(FrameHeader, amount) : sizeof(FrameHeader);
}

struct Frame : FrameHeader {
    std::span<const uint8_t> immediate_data;
    std::span<const uint8_t> body;
};

/// A field of a frame, and the range that it is outside of.
struct FrameFault {
    const char* field;
    uint64_t value;
    uint64_t least;
    uint64_t most;
};

inline std::optional<FrameFault> check_field(const char* field, uint64_t value, uint64_t least, uint64_t most) {
    if (value >= least && value <= most) [[likely]]
        return std::nullopt;
    return FrameFault{field, value, least, most};
}

/// Checks all that can be checked without knowing what came before. Reads each byte of the header once.
inline std::optional<FrameFault> parse_frame(std::span<const uint8_t> bytes, Frame& frame) {
    struct Rule {
        bool has_id = false;
        uint64_t most_immediate = 0;
        uint64_t least_amount = 0;
        uint64_t most_amount = 0;
        uint64_t least_body = 0;
        uint64_t most_body = 0;
    };
    static constexpr Rule kFirstPieceRule{
        .has_id = true, .most_immediate = kMaxImmediate, .most_amount = kMaxTransfer, .most_body = kMaxBody};
    static constexpr Rule kRules[] = {
        /* kMessage */ {.most_body = kMaxBody},
        /* kHello */ {.least_amount = 1, .most_amount = kMaxBody},
        /* kRefusal */ {.least_amount = 1, .most_amount = UINT32_MAX},
        /* kConsumerUp */ {.has_id = true, .most_immediate = kMaxImmediate, .least_body = 1, .most_body = kMaxAddress},
        /* kConsumerDown */ {.has_id = true},
        /* kCredit */ {.has_id = true, .least_amount = 1, .most_amount = UINT64_MAX},
        /* kFirstPiece */ kFirstPieceRule,
        /* kNextPiece */ {.least_body = 1, .most_body = kMaxBody},
        /* kCancel */ {},
        /* kDoubtfulPiece */ kFirstPieceRule,
        /* kRoom */ {.most_amount = kMaxTransfer},
    };
    constexpr size_t kLongest = sizeof(FrameHeader) + kMaxImmediate + kMaxBody;
    constexpr size_t kShortest = header_size(FrameType::kMessage);

    if (auto fault = check_field("length", bytes.size(), kShortest, kLongest)) return fault;
    std::memcpy(static_cast<void*>(static_cast<FrameHeader*>(&frame)), bytes.data(), kShortest);
    frame.amount = 0;
    if (frame.type != FrameType::kMessage) {
        if (auto fault = check_field("length", bytes.size(), sizeof(FrameHeader), kLongest)) return fault;
        std::memcpy(&frame.amount, bytes.data() + kShortest, sizeof(frame.amount));
    }
    bytes = bytes.subspan(header_size(frame.type));
    const auto type = static_cast<size_t>(frame.type);
    if (auto fault = check_field("protocol version", frame.version, kProtocolVersion, kProtocolVersion)) return fault;
    if (auto fault = check_field("type", type, 0, std::size(kRules) - 1)) return fault;

    const Rule& rule = kRules[type];
    if (auto fault = check_field("id", frame.id, rule.has_id ? 1 : 0, rule.has_id ? UINT32_MAX : 0)) return fault;
    if (auto fault = check_field("amount", frame.amount, rule.least_amount, rule.most_amount)) return fault;
    if (auto fault = check_field("immediate length", frame.immediate, 0, rule.most_immediate)) return fault;
    frame.immediate_data = {};
    if (begins_buffer(frame.type)) {
        if (auto fault = check_field("immediate length", frame.immediate, 0, bytes.size())) return fault;
        frame.immediate_data = bytes.first(frame.immediate);
        bytes = bytes.subspan(frame.immediate);
        if (auto fault = check_field("body length", bytes.size(), 0, frame.amount)) return fault;
    }
    frame.body = bytes;
    return check_field("body length", bytes.size(), rule.least_body, rule.most_body);
}

}  // namespace softdpu::comch
