// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "link/directory.hpp"
#include "link/remote.hpp"

namespace softdpu::link {

/// `softdpu node`: the door through which other machines reach this node. It checks the key, and hands the caller's
/// sockets to the local process, so data does not pass through it unless both ends are elsewhere.
class Gateway {
public:
    /// Callers that have not yet proved the key. The next is turned away.
    static constexpr int kMaxStrangers = 128;
    /// Half-made connections.
    static constexpr size_t kMaxParked = 4096;

    Status open(const std::string& address);
    /// With the port filled in.
    std::string address() const { return local_address(listener_.get()); }
    [[noreturn]] void serve();

private:
    struct Parked {
        Socket socket;
        Deadline until;
        const void* owner;
    };
    using Lot = std::map<Token, Parked>;

    void greet(Socket caller);
    Status authenticate(const Socket& caller, Frame& dial, Frame& admission) const;
    void connect(const Socket& control, const Socket& data, const std::string& service, const Frame& admission) const;
    void listen_for(const Socket& caller, const std::string& service, const Frame& admission);
    static void answer(const Socket& control, const Socket& data, const Socket& local);
    bool park(Lot& lot, const Token& token, Parked parked);
    Socket unpark(Lot& lot, const Token& token);

    Directory* directory_ = nullptr;
    Key key_;
    Socket listener_;
    std::optional<Record> record_;
    std::atomic<int> strangers_{0};
    std::mutex mutex_;
    Lot data_sockets_;
    Lot local_callers_;
};

}  // namespace softdpu::link
