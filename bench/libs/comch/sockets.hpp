// SPDX-License-Identifier: Apache-2.0
// Round trips of 64 bytes to another process, over bare sockets. Both ends poll.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace softdpu::bench {

inline constexpr uint32_t kMessageSize = 64;

/// Two connected sockets, made before the fork.
class SocketPair {
public:
    static SocketPair local();
    static SocketPair tcp();

    void ping(size_t count) const;
    void echo(size_t count) const;

private:
    std::array<int, 2> ends_{};
};

}  // namespace softdpu::bench
