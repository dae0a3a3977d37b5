// SPDX-License-Identifier: Apache-2.0
// The frames that set a connection up. docs/link.md shows their order.
#pragma once

#include <vector>

#include "link/channel.hpp"
#include "link/socket.hpp"

namespace softdpu::link {

/// Of everything in src/link. Each frame and each descriptor starts with it.
inline constexpr uint16_t kProtocolVersion = 1;
inline constexpr size_t kMaxFrameSize = 32768;

enum class FrameType : uint16_t {
    kHello = 1,  ///< The service's name, the transport's name, its offer.
    kWelcome,    ///< The transport's answer.
    kRefusal,    ///< A status in decimal, the reason.
    kHandoff,    ///< No fields: "go on with these two sockets, which lead to another machine".
    kChallenge,  ///< A nonce.
    kDial,       ///< A role, a token, a service's name, a nonce, a proof.
    kAdmit,      ///< A proof.
    kCall,       ///< A token, with which to dial back.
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

/// Set-up frames are small, and so fit in the socket's buffer. Returns whether the frame went.
bool send_frame(const Socket& socket, const Frame& frame, std::initializer_list<int> descriptors = {});

/// Takes one frame from a socket, and not a byte more.
class FrameReader {
public:
    /// AGAIN until the frame is whole. A refusal becomes its status. Nothing is logged: see `problem`.
    Status read(const Socket& socket, Frame& frame);
    Status read(const Socket& socket, Frame& frame, Deadline deadline);

    std::vector<Socket> descriptors;
    /// Empty if the peer just went away.
    std::string problem;

private:
    std::string bytes_;
};

}  // namespace softdpu::link
