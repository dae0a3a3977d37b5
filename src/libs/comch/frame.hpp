// SPDX-License-Identifier: Apache-2.0
// Comch's wire format. A frame is one link message: a header, immediate data (first fragments only) and a body. Control
// frames travel on the connection. Buffers travel on lanes: channels between one producer and one consumer.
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

inline constexpr uint16_t kProtocolVersion = 3;
inline constexpr size_t kMaxBody = 65536;
inline constexpr size_t kMaxImmediate = 128;
inline constexpr uint64_t kMaxTransfer = 1 << 30;
inline constexpr size_t kMaxAddress = 128;
/// Every consumer's address starts with this, so that a peer cannot direct us to any other service.
inline constexpr std::string_view kConsumerPrefix = "comch-consumer";

/// Fields that a type does not name are zero.
enum class ComchFrameType : uint8_t {
    // On a connection.
    kMessage,       ///< body: the program's bytes.
    kHello,         ///< From the client, and then the server's reply. amount: the sender's largest message.
    kReject,        ///< The server's reply when it is full. amount: its limit of clients.
    kConsumerUp,    ///< id: the consumer. immediate: its limit on immediate data. body: its address.
    kConsumerDown,  ///< id: the consumer.
    // On a lane.
    kCredit,         ///< From the consumer. amount: receives posted so far. id: 1 + the least room still posted.
    kFirstFragment,  ///< id: the producer. immediate: its length. amount: the buffer's length. body: its start.
    kNextFragment,   ///< body: more of the buffer.
    kCancel,         ///< The rest of the buffer will not come.
    kRoomQuery,      ///< A first fragment whose buffer may not fit. The consumer replies with kRoom.
    kRoom,           ///< amount: the room of the receive that was matched to that buffer.
};

constexpr bool begins_buffer(ComchFrameType type) {
    return type == ComchFrameType::kFirstFragment || type == ComchFrameType::kRoomQuery;
}

struct FrameHeader {
    ComchFrameType type;
    uint8_t immediate = 0;
    uint16_t version = kProtocolVersion;
    uint32_t id = 0;
    uint64_t amount = 0;
};
static_assert(sizeof(FrameHeader) == 16);

/// A message's header ends before `amount`, which keeps 64 bytes within UCX's shortest protocol.
constexpr size_t header_size(ComchFrameType type) {
    return type == ComchFrameType::kMessage ? offsetof(FrameHeader, amount) : sizeof(FrameHeader);
}

inline constexpr FrameHeader kMessageHeader{.type = ComchFrameType::kMessage};

/// A short cut past `parse_frame`: whether the frame is a valid kMessage whose body has at most `limit` bytes.
inline bool is_message(std::span<const uint8_t> bytes, size_t limit) {
    constexpr size_t kSize = header_size(ComchFrameType::kMessage);
    return bytes.size() >= kSize && bytes.size() - kSize <= limit &&
           std::memcmp(bytes.data(), &kMessageHeader, kSize) == 0;
}

struct ComchFrame : FrameHeader {
    std::span<const uint8_t> immediate_data;
    std::span<const uint8_t> body;
};

/// A field of a frame whose value is outside its range.
struct FrameError {
    const char* field;
    uint64_t value;
    uint64_t min;
    uint64_t max;
};

inline std::optional<FrameError> check_field(const char* field, uint64_t value, uint64_t min, uint64_t max) {
    if (value >= min && value <= max) [[likely]]
        return std::nullopt;
    return FrameError{field, value, min, max};
}

/// Parses a frame, and makes every check that needs no connection state. Reads each header byte only once.
inline std::optional<FrameError> parse_frame(std::span<const uint8_t> bytes, ComchFrame& frame) {
    struct FieldLimits {
        bool has_id = false;
        uint64_t max_immediate = 0;
        uint64_t min_amount = 0;
        uint64_t max_amount = 0;
        uint64_t min_body = 0;
        uint64_t max_body = 0;
    };
    static constexpr FieldLimits kFirstFragmentLimits{
        .has_id = true, .max_immediate = kMaxImmediate, .max_amount = kMaxTransfer, .max_body = kMaxBody};
    static constexpr FieldLimits kLimits[] = {
        /* kMessage */ {.max_body = kMaxBody},
        /* kHello */ {.min_amount = 1, .max_amount = kMaxBody},
        /* kReject */ {.min_amount = 1, .max_amount = UINT32_MAX},
        /* kConsumerUp */ {.has_id = true, .max_immediate = kMaxImmediate, .min_body = 1, .max_body = kMaxAddress},
        /* kConsumerDown */ {.has_id = true},
        /* kCredit */ {.has_id = true, .min_amount = 1, .max_amount = UINT64_MAX},
        /* kFirstFragment */ kFirstFragmentLimits,
        /* kNextFragment */ {.min_body = 1, .max_body = kMaxBody},
        /* kCancel */ {},
        /* kRoomQuery */ kFirstFragmentLimits,
        /* kRoom */ {.max_amount = kMaxTransfer},
    };
    constexpr size_t kLongest = sizeof(FrameHeader) + kMaxImmediate + kMaxBody;
    constexpr size_t kShortest = header_size(ComchFrameType::kMessage);

    if (auto fault = check_field("length", bytes.size(), kShortest, kLongest)) return fault;
    std::memcpy(static_cast<void*>(static_cast<FrameHeader*>(&frame)), bytes.data(), kShortest);
    frame.amount = 0;
    if (frame.type != ComchFrameType::kMessage) {
        if (auto fault = check_field("length", bytes.size(), sizeof(FrameHeader), kLongest)) return fault;
        std::memcpy(&frame.amount, bytes.data() + kShortest, sizeof(frame.amount));
    }
    bytes = bytes.subspan(header_size(frame.type));
    const auto type = static_cast<size_t>(frame.type);
    if (auto fault = check_field("protocol version", frame.version, kProtocolVersion, kProtocolVersion)) return fault;
    if (auto fault = check_field("type", type, 0, std::size(kLimits) - 1)) return fault;

    const FieldLimits& limits = kLimits[type];
    if (auto fault = check_field("id", frame.id, limits.has_id ? 1 : 0, limits.has_id ? UINT32_MAX : 0)) return fault;
    if (auto fault = check_field("amount", frame.amount, limits.min_amount, limits.max_amount)) return fault;
    if (auto fault = check_field("immediate length", frame.immediate, 0, limits.max_immediate)) return fault;
    frame.immediate_data = {};
    if (begins_buffer(frame.type)) {
        if (auto fault = check_field("immediate length", frame.immediate, 0, bytes.size())) return fault;
        frame.immediate_data = bytes.first(frame.immediate);
        bytes = bytes.subspan(frame.immediate);
        if (auto fault = check_field("body length", bytes.size(), 0, frame.amount)) return fault;
    }
    frame.body = bytes;
    return check_field("body length", bytes.size(), limits.min_body, limits.max_body);
}

}  // namespace softdpu::comch
