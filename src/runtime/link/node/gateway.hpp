// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <map>

#include "runtime/link/node/directory.hpp"
#include "runtime/link/node/remote.hpp"

namespace softdpu::link {

/// The server of `softdpu node`, through which other machines reach this node. It checks the key and hands the caller's
/// sockets to the local process, so data passes through it only if both ends are on other machines.
class Gateway {
public:
    /// The limit on callers that have not yet proved the key.
    static constexpr int kMaxUnauthenticated = 128;
    /// The limit on half-made connections.
    static constexpr size_t kMaxParked = 4096;

    Status open(const std::string& address);
    /// The bound address, with the actual port.
    std::string address() const { return local_address(listener_.get()); }
    [[noreturn]] void serve();

private:
    struct Parked {
        Socket socket;
        Deadline until;
        const void* owner;
    };

    void serve_caller(Stream caller);
    Status authenticate(Stream& caller, ControlFrame& dial) const;
    void connect(Stream& control, const Socket& data, const std::string& service) const;
    void listen_for(Stream& caller, const std::string& service);
    static void answer(Stream& control, const Socket& data, Stream local);
    bool park(DialRole role, const Token& token, Parked parked);
    Socket unpark(DialRole role, const Token& token);

    Directory* directory_ = nullptr;
    std::string key_;
    Socket listener_;
    std::optional<StatusRecord> record_;
    std::atomic<int> unauthenticated_{0};
    Mutex mutex_;
    /// With kData, a caller's first connection. With kAnswer, a local caller who waits for a listener elsewhere.
    std::map<std::pair<DialRole, Token>, Parked> parked_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::link
