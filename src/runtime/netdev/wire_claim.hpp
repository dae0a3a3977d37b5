// SPDX-License-Identifier: Apache-2.0
// Who holds a wire, across all processes of a node.
//
// Each holder listens on one of a few numbered services of the node, and keeps a connection to every other holder. So
// a holding ends with its process, and the others learn of that at once. Over the connections the holders tell their
// states, and hand a newcomer the wire's descriptor. Two locks in the node's directory order them: the door, while one
// joins or changes its state, and the turn, which the one that reads has.
#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/base/service_thread.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/netdev/operation_state.hpp"
#include "runtime/netdev/shared_wire.hpp"

namespace softdpu::netdev {

class Netdev;
class NetdevReader;

/// One port's hold on a wire. Failures throw Error. One thread at a time may call it, and a forked child must not.
class WireClaim {
public:
    static constexpr uint32_t kMostHolders = 8;

    /// IN_USE if the wire is another function's or cannot be shared, and ALREADY_EXIST if a holder has the state.
    WireClaim(const link::Directory& directory, SharedWire wire, const Role& role);
    WireClaim(const WireClaim&) = delete;
    WireClaim& operator=(const WireClaim&) = delete;
    ~WireClaim();

    /// Whether the wire was open already, and with which descriptor, if it has one to share.
    bool was_open() const { return was_open_; }
    PrivateDescriptor take_descriptor() { return std::move(descriptor_); }

    /// Until this, the next newcomer waits. From now until `stop`, the reader runs just while this holder has the turn.
    /// Either may be null.
    void start(Netdev* netdev, NetdevReader* reader);
    /// The holding and the turn last until the destructor.
    void stop();

    /// Fails as the constructor does, and then changes nothing. A holder that loses the turn has given it up by the
    /// end.
    void change(const Role& role);
    /// Gives a holder that has won the turn a moment to get it, unless another does not answer.
    void await_turn();

private:
    /// What a holder tells the others, at first and after each change.
    struct Notice {
        static constexpr uint32_t kVersion = 1;

        uint32_t version = kVersion;
        OperationState state = OperationState::kUnconnected;
        uint8_t has_turn = 0;
        char function[26]{};
        char program[64]{};
    };
    struct Holder {
        std::string describe() const;

        link::Socket socket;
        pid_t pid = 0;
        std::optional<Notice> notice{};
        bool lacks_notice = false;
        bool lacks_descriptor = false;
    };

    std::string service_name(uint32_t slot) const;
    void lock_door(std::optional<link::Directory::NameLock>& door) const;
    /// Connects to all holders and hears them. Returns the service that none of them has. Without `needs_answers`, a
    /// holder that is slow or suspended is heard later.
    std::string meet_holders(bool needs_answers) SOFTDPU_REQUIRES(mutex_);
    void adopt(const Role& role) SOFTDPU_REQUIRES(mutex_);

    void run();
    void hear_holders() SOFTDPU_REQUIRES(mutex_);
    /// Returns false if the holder is gone.
    bool hear(Holder& holder) SOFTDPU_REQUIRES(mutex_);
    void tell_holders() SOFTDPU_REQUIRES(mutex_);
    /// Takes or gives up the turn, as the states say. Returns false if that has yet to succeed.
    bool settle() SOFTDPU_REQUIRES(mutex_);
    void give_way_at_exit();

    const link::Directory& directory_;
    const SharedWire wire_;
    const OwnerProcess origin_;
    bool was_open_ = false;
    bool has_told_of_rival_ = false;
    PrivateDescriptor descriptor_;
    std::string service_;
    link::Socket listener_;
    std::optional<link::StatusRecord> record_;

    Mutex mutex_;
    Notice own_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<Holder> holders_ SOFTDPU_GUARDED_BY(mutex_);
    std::optional<link::Directory::NameLock> turn_ SOFTDPU_GUARDED_BY(mutex_);
    bool is_started_ SOFTDPU_GUARDED_BY(mutex_) = false;
    Netdev* netdev_ SOFTDPU_GUARDED_BY(mutex_) = nullptr;
    NetdevReader* reader_ SOFTDPU_GUARDED_BY(mutex_) = nullptr;
    std::vector<pollfd> waits_;
    ServiceThread thread_;
    Hook at_exit_{ProcessEvent::kExitCalled, [this] { give_way_at_exit(); }};
};

}  // namespace softdpu::netdev
