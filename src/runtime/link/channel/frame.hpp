// SPDX-License-Identifier: Apache-2.0
// The frames that set a connection up. docs/internals/link.md shows their order.
#pragma once

#include <vector>

#include "runtime/link/net/stream.hpp"

namespace softdpu::link {

/// The version of all of the link's protocols. Each frame and each descriptor starts with it.
inline constexpr uint16_t kProtocolVersion = 3;
inline constexpr size_t kMaxFrameSize = 32768;

enum class ControlFrameType : uint16_t {
    kHello = 1,  ///< The service's name, the transport's name, its offer.
    kWelcome,    ///< The transport's answer.
    kRefusal,    ///< A status in decimal, the reason.
    kHandoff,    ///< A secret: "go on with these two sockets, which lead to another machine".
    kStartTls,   ///< No fields: "all that follows is under TLS, with the shared key".
    kDial,       ///< A role, a token, a service's name.
    kAdmit,      ///< A secret, which only the two ends of the channel get.
    kCall,       ///< A token, with which to dial back.
    kReady,      ///< No fields: "my transport needs nothing more from yours".
    kDecline,    ///< No fields: "this process cannot use that transport; offer a built-in one".
};

/// On the wire: "SDPU", a 16-bit version, a 16-bit type and a 32-bit size; then each field as a 16-bit size and its
/// bytes. Numbers are little-endian.
struct ControlFrame {
    ControlFrameType type{};
    std::vector<std::string> fields;

    static constexpr size_t kHeaderSize = 12;
    static ControlFrame refusal(Status status, std::string_view reason);
    std::string encode() const;

    /// Returns SUCCESS if `bytes` is exactly one valid frame, and AGAIN if it is the start of a frame of at least
    /// `size` bytes. Otherwise `problem` says what is wrong.
    static Status decode(std::string_view bytes, ControlFrame& frame, size_t& size, std::string& problem);
};

/// Returns whether the frame was sent; it is small, and so fits in the socket's buffer. Only a Unix socket takes
/// descriptors, and at most two.
bool send_frame(Stream& stream, const ControlFrame& frame, const std::vector<int>& descriptors = {});

/// Takes one frame from a stream, and not a byte more.
class FrameReader {
public:
    /// Returns AGAIN until the TLS handshake, if any, is done and the frame is whole. A refusal from the peer becomes
    /// its status. Logs nothing: `problem` has the reason.
    Status read(Stream& stream, ControlFrame& frame);
    Status read(Stream& stream, ControlFrame& frame, Deadline deadline);
    /// Does only the TLS handshake.
    Status handshake(Stream& stream);
    Status handshake(Stream& stream, Deadline deadline);

    std::vector<Socket> descriptors;
    /// The reason for a failure; empty if the peer just closed.
    std::string problem;

private:
    template <class Step>
    Status repeat_until(Deadline deadline, const Stream& stream, Step&& step);

    std::string bytes_;
};

}  // namespace softdpu::link
