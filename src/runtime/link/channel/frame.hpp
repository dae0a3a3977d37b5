// SPDX-License-Identifier: Apache-2.0
// The frames that set a connection up. docs/using/link.md shows their order.
#pragma once

#include <vector>

#include "runtime/link/net/stream.hpp"

namespace softdpu::link {

/// Of everything in src/runtime/link. Each frame and each descriptor starts with it.
inline constexpr uint16_t kProtocolVersion = 2;
inline constexpr size_t kMaxFrameSize = 32768;

enum class FrameType : uint16_t {
    kHello = 1,  ///< The service's name, the transport's name, its offer.
    kWelcome,    ///< The transport's answer.
    kRefusal,    ///< A status in decimal, the reason.
    kHandoff,    ///< A secret: "go on with these two sockets, which lead to another machine".
    kStartTls,   ///< No fields: "all that follows is under TLS, with the shared key".
    kDial,       ///< A role, a token, a service's name.
    kAdmit,      ///< A secret, which only the two ends of the channel get.
    kCall,       ///< A token, with which to dial back.
    kReady,      ///< No fields: "my end of the pipe needs nothing more from yours".
    kDecline,    ///< No fields: "this process cannot use that transport; offer a built-in one".
};

/// On the wire: "SDPU", a 16-bit version, a 16-bit type and a 32-bit size; then each field as a 16-bit size and its
/// bytes. Numbers are little-endian.
struct Frame {
    FrameType type{};
    std::vector<std::string> fields;

    static constexpr size_t kHeaderSize = 12;
    static Frame refusal(Status status, std::string_view reason);
    std::string encode() const;

    /// With SUCCESS, `bytes` was one frame that has its type's fields. With AGAIN, it is the start of one of at least
    /// `size` bytes. Otherwise `problem` says what is wrong.
    static Status decode(std::string_view bytes, Frame& frame, size_t& size, std::string& problem);
};

/// Set-up frames are small, and so fit in the socket's buffer. Returns whether the frame went. Only a Unix socket takes
/// descriptors, and at most two.
bool send_frame(Stream& stream, const Frame& frame, const std::vector<int>& descriptors = {});

/// Takes one frame from a stream, and not a byte more.
class FrameReader {
public:
    /// AGAIN until the frame is whole, and any handshake in front of it is done. A refusal becomes its status. Nothing
    /// is logged: see `problem`.
    Status read(Stream& stream, Frame& frame);
    Status read(Stream& stream, Frame& frame, Deadline deadline);
    /// The stream's handshake alone.
    Status shake_hands(Stream& stream);
    Status shake_hands(Stream& stream, Deadline deadline);

    std::vector<Socket> descriptors;
    /// Empty if the peer just went away.
    std::string problem;

private:
    template <class Step>
    Status repeat_until(Deadline deadline, const Stream& stream, Step&& step);

    std::string bytes_;
};

/// `sendmsg` and `recvmsg` on a Unix socket. The second gives EMFILE if it has lost descriptors for want of room.
bool send_descriptors(const Socket& socket, Bytes bytes, const std::vector<int>& descriptors);
ssize_t receive_descriptors(const Socket& socket, std::span<uint8_t> room, std::vector<Socket>& descriptors);

}  // namespace softdpu::link
