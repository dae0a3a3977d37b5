// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/denied_connection.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

namespace softdpu::orchestrator {
namespace {

// RFC 9113.
constexpr size_t kFrameHeaderSize = 9;
enum FrameType : uint8_t { kHeaders = 1, kResetStream = 3, kSettings = 4, kGoAway = 7 };
constexpr uint8_t kAck = 1;
constexpr uint8_t kEndStream = 1;
constexpr uint8_t kEndHeaders = 4;
/// A client may send a window of 64 KiB before it reads.
constexpr size_t kMaxReceived = 128 << 10;

std::string big_endian(size_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
}

size_t from_big_endian(std::string_view bytes) {
    size_t value = 0;
    for (const unsigned char byte : bytes) value = value << 8 | byte;
    return value;
}

std::string frame(FrameType type, uint8_t flags, size_t stream, const std::string& payload = {}) {
    return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(stream, 4) + payload;
}

/// RFC 7541, 5.2.
std::string string_literal(const std::string& text) {
    constexpr size_t kPrefix = 127;
    if (text.size() < kPrefix) return big_endian(text.size(), 1) + text;
    std::string length = big_endian(kPrefix, 1);
    size_t rest = text.size() - kPrefix;
    for (; rest > kPrefix; rest >>= 7) length += static_cast<char>(rest | 0x80);
    return length + static_cast<char>(rest) + text;
}

/// RFC 7541, 6.2.2.
std::string header_field(const std::string& name, const std::string& value) {
    return '\0' + string_literal(name) + string_literal(value);
}

std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const unsigned char c : text)
        encoded += c < ' ' || c > '~' || c == '%' ? fmt::format("%{:02X}", c) : std::string(1, static_cast<char>(c));
    return encoded;
}

}  // namespace

DeniedConnection::DeniedConnection(FileDescriptor socket, Denial denial)
    : socket_(std::move(socket)), denial_(std::move(denial)) {
    send(frame(kSettings, 0, 0));
}

void DeniedConnection::send(std::string_view bytes) const {
    ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool DeniedConnection::read() {
    char bytes[4096];
    const ssize_t count = ::recv(fd(), bytes, sizeof(bytes), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    for (ssize_t i = 0; i < count && !answered_; ++i) {
        if (to_skip_ > 0) {
            --to_skip_;
        } else if (header_ += bytes[i]; header_.size() == kFrameHeaderSize) {
            take_frame_header();
        }
    }
    // The client closes first: closing with unread bytes would reset the connection, and could lose the answer.
    received_ += count;
    return received_ < kMaxReceived;
}

void DeniedConnection::take_frame_header() {
    const std::string header = std::exchange(header_, {});
    to_skip_ = from_big_endian(header.substr(0, 3));
    const size_t stream = from_big_endian(header.substr(5));
    if (header[3] == kSettings && (header[4] & kAck) == 0) send(frame(kSettings, kAck, 0));
    if (header[3] != kHeaders) return;
    const std::string no_error = big_endian(0, 4);
    const std::string fields = header_field(":status", "200") + header_field("content-type", "application/grpc") +
                               header_field("grpc-status", std::to_string(denial_.code)) +
                               header_field("grpc-message", percent_encoded(denial_.reason));
    send(frame(kHeaders, kEndStream | kEndHeaders, stream, fields) + frame(kResetStream, 0, stream, no_error) +
         frame(kGoAway, 0, 0, big_endian(stream, 4) + no_error));
    answered_ = true;
}

}  // namespace softdpu::orchestrator
