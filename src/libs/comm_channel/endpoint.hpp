// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "libs/comm_channel/connections.hpp"
#include "libs/comm_channel/event.hpp"
#include "libs/comm_channel/properties.hpp"
#include "runtime/link/progress/async_progress.hpp"

struct doca_comm_channel_ep_t : softdpu::Handle<doca_comm_channel_ep_t, softdpu::comm_channel::Endpoint> {};

namespace softdpu::comm_channel {

struct Events {
    Event send;
    Event receive;
    Event service;
};

/// The rules of the API. It has no progress call, so a thread does the card's work while the program is elsewhere.
/// Programs written for a card arm the event channels in one thread while another sends, so every call takes the lock.
class Endpoint final : public doca_comm_channel_ep_t, link::AsyncProgress::Client {
public:
    Endpoint() = default;
    ~Endpoint();
    /// A forked child only lets go of its parent's devices.
    void destroy();

    /// They change only under `set`, which a program calls before it shares the endpoint between threads.
    const Properties& properties() const { return properties_; }
    template <class Field, class Value>
    Status set(Field Properties::* field, Value value) {
        SOFTDPU_TRY(check_own());
        const MutexLock lock(progress_);
        if (connections_.is_active()) return fail(DOCA_ERROR_BAD_STATE, "the endpoint already listens or is connected");
        Properties changed = properties_;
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
    Status take_snapshot(Peer& peer);

    Status event_channels(int* for_sending, int* for_receiving) const;
    Status arm(Event Events::* event);

    Status service_event_channel(int& channel) const;
    Status take_snapshot();
    Status listed_peers(doca_comm_channel_addr_t**& peers, uint32_t& count) const;
    Status listed_pending(uint32_t& count) const;

private:
    bool advance() override;
    void finish() override;

    /// Each call begins with this, since a forked child may find the lock held.
    Status check_own() const;
    Status check_idle() const SOFTDPU_REQUIRES(progress_);
    Status check_active(Status otherwise) const SOFTDPU_REQUIRES(progress_);
    Status check_service() const SOFTDPU_REQUIRES(progress_);
    void start_progress() SOFTDPU_REQUIRES(progress_);
    void fire_events() SOFTDPU_REQUIRES(progress_);
    /// Ends each call that has used the connections.
    Status hand_over(Status status, bool program_waits = false) SOFTDPU_REQUIRES(progress_);

    Properties properties_;
    std::optional<Use<Device>> device_use_;
    std::optional<Use<Representor>> representor_use_;
    link::Poller poller_;
    Connections connections_ SOFTDPU_GUARDED_BY(progress_){*this, poller_};
    Events events_ SOFTDPU_GUARDED_BY(progress_);
    mutable std::vector<doca_comm_channel_addr_t*> listed_peers_ SOFTDPU_GUARDED_BY(progress_);
    uint32_t listed_pending_ SOFTDPU_GUARDED_BY(progress_) = 0;
    mutable link::AsyncProgress progress_{"softdpu-cc", poller_, *this};
};

}  // namespace softdpu::comm_channel
