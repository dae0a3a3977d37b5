// SPDX-License-Identifier: Apache-2.0
// A worker's use of UCP: active messages to other workers, whichever groups they serve.
//
// Within a node, a message carries no large data but lends the slot that holds it. That saves two copies, since UCX
// has no single-copy path for endpoints that survive a dead peer.
#pragma once

#include <deque>
#include <map>

#include "runtime/link/ucx/ucx_setup.hpp"
#include "services/urom/ops/plugin/card.hpp"
#include "services/urom/ops/plugin/header.hpp"
#include "services/urom/ops/plugin/staging.hpp"

namespace softdpu::urom::ops {

/// A send or a fetch, and what it needs until it is over.
struct Transfer {
    Header header;
    Slot slot;
    ucs_status_t status = UCS_INPROGRESS;
};
using Flight = std::shared_ptr<const Transfer>;

/// Another worker, or this one. It is connected at the first message.
struct Endpoint {
    Card card{};
    std::vector<uint8_t> address;
    ucp_ep_h handle = nullptr;
    ucs_status_t status = UCS_OK;  ///< An error is final.
    SharedMemory arena;
    bool can_borrow = false;
    std::vector<std::shared_ptr<Transfer>> loans;
};

/// A message that has arrived.
struct Message {
    struct Release {
        ucp_worker_h worker;
        void operator()(void* held) const { ucp_am_data_release(worker, held); }
    };

    Header header;
    size_t size = 0;
    /// The data, if it can be read where it is. Its sender may be waiting for it to be dropped.
    Slot data;
    /// Otherwise what UCX needs to fetch it.
    std::unique_ptr<void, Release> at_sender{nullptr, {}};
};

class Fabric {
public:
    /// Throws an Error if UCX cannot start.
    Fabric();
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    /// Gives the last messages a moment to leave.
    ~Fabric();

    Arena& arena() { return arena_; }
    const Card& card() const { return card_; }
    /// The card and the UCP address.
    const std::vector<uint8_t>& address() const { return address_; }

    /// For another worker's `address`.
    std::shared_ptr<Endpoint> endpoint(const void* address);
    /// Fails the endpoint if its worker was on this node and has ended. One that is only silent stays open, since UCX
    /// aborts a process that finds its half-made connection replaced.
    static void notice_death(Endpoint& endpoint);
    void notice_deaths();
    /// Null unless a group has or had that worker.
    Endpoint* find(uint64_t worker) const;

    Flight send(Endpoint& endpoint, const Header& header, Slot slot = {}, size_t size = 0);
    /// Brings the data to `slot`.
    Flight fetch(Message message, Slot slot);

    /// Whether anything happened.
    bool progress();
    std::optional<Message> receive();
    link::ArmResult arm();
    int descriptor() const { return worker_.fd(); }

private:
    static ucs_status_t on_message(void* self, const void* header, size_t header_size, void* data, size_t size,
                                   const ucp_am_recv_param_t* param);
    bool settle_loans(Message& message);
    void map_arena(Endpoint& endpoint) const;
    void connect(Endpoint& endpoint);
    void disconnect(Endpoint& endpoint);
    Flight track(ucs_status_ptr_t request, std::shared_ptr<Transfer> transfer);

    Card card_ = make_card();
    Arena arena_;
    std::vector<uint8_t> address_;
    Owned<ucp_context, ucp_cleanup> context_;
    /// Before the worker, which may touch their memory until its end.
    std::vector<std::pair<void*, std::shared_ptr<Transfer>>> transfers_;
    /// An endpoint outlasts its groups, since UCX pairs it with the other side's, which a newer group may be using.
    std::map<uint64_t, std::shared_ptr<Endpoint>> endpoints_;
    link::UcxWorker worker_;
    std::deque<Message> arrived_;
};

}  // namespace softdpu::urom::ops
