// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/eventfd.h>

#include <optional>

#include "libs/comm_channel/peer_table.hpp"
#include "libs/comm_channel/properties.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/link/progress/async_progress.hpp"

struct doca_comm_channel_ep_t : softdpu::Handle<doca_comm_channel_ep_t, softdpu::comm_channel::CommEndpoint> {};

namespace softdpu::comm_channel {

/// An eventfd that fires at most once each time that it is armed, and stays readable until it is armed again.
class EventChannel {
public:
    int fd() const { return fd_.get(); }
    bool armed() const { return armed_; }

    void arm() {
        eventfd_t count = 0;
        if (!armed_) ::eventfd_read(fd(), &count);
        armed_ = true;
    }
    void fire() {
        if (std::exchange(armed_, false)) ::eventfd_write(fd(), 1);
    }

private:
    PrivateDescriptor fd_ = PrivateDescriptor::make_event();
    bool armed_ = false;
};

struct EventChannels {
    EventChannel send;
    EventChannel receive;
    EventChannel service;
};

/// A Comm Channel endpoint. The API has no progress call, so a thread makes progress between the program's calls.
/// Programs written for a card arm the event channels in one thread while another sends, so every call takes the lock.
class CommEndpoint final : public doca_comm_channel_ep_t, link::AsyncProgress::Client {
public:
    ~CommEndpoint();
    /// Deletes the endpoint. In a forked child, only releases its devices.
    void destroy();

    /// The properties change only in `set`, which a program calls before it shares the endpoint between threads.
    const EndpointProperties& properties() const { return properties_; }
    template <class Field, class Value>
    Status set(Field EndpointProperties::* field, Value value) {
        SOFTDPU_TRY(check_own());
        const MutexLock lock(progress_);
        if (peers_.is_active()) return fail(DOCA_ERROR_BAD_STATE, "the endpoint already listens or is connected");
        EndpointProperties changed = properties_;
        changed.*field = value;
        SOFTDPU_TRY(changed.check());
        properties_ = changed;
        return DOCA_SUCCESS;
    }

    Status listen(const char* name);
    Status connect(const char* name, doca_comm_channel_addr_t*& peer);
    Status disconnect(const doca_comm_channel_addr_t* handle);

    Status send(link::Bytes message, int flags, const doca_comm_channel_addr_t* handle);
    Status receive(void* message, size_t& length, int flags, doca_comm_channel_addr_t*& from);
    Status take_snapshot(CommPeer& peer);

    Status event_channels(int* for_sending, int* for_receiving) const;
    Status arm(EventChannel EventChannels::* event);

    Status service_event_channel(int& channel) const;
    Status take_snapshot();
    Status listed_peers(doca_comm_channel_addr_t**& peers, uint32_t& count) const;
    Status listed_pending(uint32_t& count) const;

private:
    bool advance() override;
    void finish() override;

    /// BAD_STATE in a forked child. Every call checks this before it locks, since the child may find the lock held.
    Status check_own() const;
    Status check_idle() const SOFTDPU_REQUIRES(progress_);
    Status check_active(Status otherwise) const SOFTDPU_REQUIRES(progress_);
    Status check_service() const SOFTDPU_REQUIRES(progress_);
    void start_progress() SOFTDPU_REQUIRES(progress_);
    void fire_events() SOFTDPU_REQUIRES(progress_);
    /// Ends each call that has used the peers: fires the events, and tells the progress thread whether to take over.
    Status end_call(Status status, bool program_waits = false) SOFTDPU_REQUIRES(progress_);

    EndpointProperties properties_;
    std::optional<UseGuard<Device>> device_use_;
    std::optional<UseGuard<Representor>> representor_use_;
    link::Poller poller_;
    PeerTable peers_ SOFTDPU_GUARDED_BY(progress_){*this, poller_};
    EventChannels events_ SOFTDPU_GUARDED_BY(progress_);
    mutable std::vector<doca_comm_channel_addr_t*> listed_peers_ SOFTDPU_GUARDED_BY(progress_);
    uint32_t listed_pending_ SOFTDPU_GUARDED_BY(progress_) = 0;
    mutable link::AsyncProgress progress_{"softdpu-cc", poller_, *this};
};

}  // namespace softdpu::comm_channel
