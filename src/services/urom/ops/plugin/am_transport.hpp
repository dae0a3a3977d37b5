// SPDX-License-Identifier: Apache-2.0
// UCP active messages between workers, shared by all the groups that a worker serves.
//
// Within a node, a large message carries no data, and instead lends the slot that holds it. That saves two copies,
// because UCX has no single-copy path for endpoints with peer error handling.
#pragma once

#include <deque>
#include <map>

#include "runtime/link/ucx/ucx_setup.hpp"
#include "services/urom/ops/plugin/am_header.hpp"
#include "services/urom/ops/plugin/staging.hpp"

namespace softdpu::urom::ops {

/// What a worker publishes through the domain, in front of its UCP addresses.
struct WorkerAttrs {
    uint64_t version;
    uint64_t worker;   ///< A random id.
    uint64_t network;  ///< The same for workers that share a loopback interface.
    uint64_t node;     ///< The same for workers that may share memory; 0 if this one's transports rule that out.
    uint32_t exposed;  ///< The bit_of each operation that its daemon allows.
    uint32_t loopback_only;
    SharedMemory::Name arena{};
    uint64_t address_size = 0;
    uint64_t network_address_size = 0;  ///< Of a second address, which has no shared memory.
};

/// A send or a fetch in progress. It keeps its header and data alive until it completes.
struct AmTransfer {
    AmHeader header;
    Slot slot;
    ucs_status_t status = UCS_INPROGRESS;
};
using TransferRef = std::shared_ptr<const AmTransfer>;

/// An endpoint to another worker, or to this one. It connects at the first send.
struct AmEndpoint {
    WorkerAttrs attrs{};
    std::vector<uint8_t> address;
    ucp_ep_h handle = nullptr;
    ucs_status_t status = UCS_OK;  ///< An error is final.
    SharedMemory arena;
    bool can_borrow = false;
    std::vector<std::shared_ptr<AmTransfer>> loans;
};

/// A message that has arrived.
struct AmMessage {
    struct Release {
        ucp_worker_h worker;
        void operator()(void* held) const { ucp_am_data_release(worker, held); }
    };

    AmHeader header;
    size_t size = 0;
    /// The data, if it is readable in place. The sender may be waiting for this reference to be dropped.
    Slot data;
    /// Otherwise, UCX's rendezvous descriptor for `fetch`.
    std::unique_ptr<void, Release> rendezvous{nullptr, {}};
};

class AmTransport {
public:
    /// Throws an Error if UCX cannot start.
    AmTransport();
    AmTransport(const AmTransport&) = delete;
    AmTransport& operator=(const AmTransport&) = delete;
    /// Waits briefly for the last messages to be sent.
    ~AmTransport();

    SlotArena& arena() { return arena_; }
    const WorkerAttrs& attrs() const { return attrs_; }
    /// This worker's WorkerAttrs, followed by its UCP addresses.
    const std::vector<uint8_t>& address() const { return address_; }

    /// Finds or creates the endpoint for the worker with this `address`.
    std::shared_ptr<AmEndpoint> endpoint(const void* address);
    /// Fails the endpoint if its worker was on this node and has exited. An endpoint that is merely silent stays open,
    /// because UCX aborts a process whose half-established connection is replaced.
    static void check_peer_alive(AmEndpoint& endpoint);
    void check_peers_alive();
    /// Null unless a group has or had that worker.
    AmEndpoint* find(uint64_t worker) const;

    /// From now on, whatever goes to or comes from another worker is lost.
    void cut_off() { is_cut_off_ = true; }
    bool is_cut_off_from(uint64_t worker) const { return is_cut_off_ && worker != attrs_.worker; }

    TransferRef send(AmEndpoint& endpoint, const AmHeader& header, Slot slot = {}, size_t size = 0);
    /// Receives the message's data into `slot`.
    TransferRef fetch(AmMessage message, Slot slot);

    /// Whether anything happened.
    bool progress();
    std::optional<AmMessage> receive();
    link::ArmResult arm();
    int descriptor() const { return worker_.fd(); }

private:
    static ucs_status_t on_message(void* self, const void* header, size_t header_size, void* data, size_t size,
                                   const ucp_am_recv_param_t* param);
    bool handle_loans(AmMessage& message);
    void map_arena(AmEndpoint& endpoint) const;
    void connect(AmEndpoint& endpoint);
    void disconnect(AmEndpoint& endpoint);
    TransferRef track(ucs_status_ptr_t request, std::shared_ptr<AmTransfer> transfer);

    WorkerAttrs attrs_;
    SlotArena arena_;
    std::vector<uint8_t> address_;
    Owned<ucp_context, ucp_cleanup> context_;
    /// Declared before `worker_`, which may access the transfers' memory until it is destroyed.
    std::vector<std::pair<void*, std::shared_ptr<AmTransfer>>> transfers_;
    /// An endpoint outlives its groups, because UCX pairs it with the peer's, which a newer group may be using.
    std::map<uint64_t, std::shared_ptr<AmEndpoint>> endpoints_;
    link::UcxWorker worker_;
    std::deque<AmMessage> arrived_;
    bool is_cut_off_ = false;
};

}  // namespace softdpu::urom::ops
