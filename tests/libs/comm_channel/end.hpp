// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_comm_channel.h>

#include <chrono>
#include <thread>

#include "support/peer.hpp"

namespace softdpu::test {

using Address = doca_comm_channel_addr_t;

/// Repeats `call` while it gives `waiting`, for 20 seconds at most.
inline doca_error_t retry(doca_error_t waiting, const std::function<doca_error_t()>& call) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    doca_error_t status = call();
    for (; status == waiting && std::chrono::steady_clock::now() < deadline; status = call()) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    return status;
}

/// An endpoint with its device.
class End {
public:
    explicit End(const char* address) : End(open_device(address)) {}
    explicit End(doca_dev* opened) : device(opened) {
        ok(doca_comm_channel_ep_create(&ep));
        ok(doca_comm_channel_ep_set_device(ep, device));
    }
    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End() {
        EXPECT_EQ(doca_comm_channel_ep_destroy(ep), DOCA_SUCCESS);
        if (representor != nullptr) doca_dev_rep_close(representor);
        EXPECT_EQ(doca_dev_close(device), DOCA_SUCCESS);
    }

    /// `listed` is its place in the device's list.
    void set_representor(size_t listed = 0) {
        doca_devinfo_rep** list = nullptr;
        uint32_t count = 0;
        ok(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
        ok(doca_dev_rep_open(list[listed], &representor));
        ok(doca_devinfo_rep_destroy_list(list));
        ok(doca_comm_channel_ep_set_device_rep(ep, representor));
    }

    doca_error_t try_send(const Bytes& message) const {
        const void* data = message.empty() ? static_cast<const void*>("") : message.data();
        return doca_comm_channel_ep_sendto(ep, data, message.size(), DOCA_CC_MSG_FLAG_NONE, peer);
    }
    void send(const Bytes& message) const {
        ok(retry(DOCA_ERROR_AGAIN, [&] { return try_send(message); }));
    }
    /// Fills `last` and `peer`.
    doca_error_t try_receive(size_t room = 4080) {
        last.resize(room);
        const doca_error_t status = doca_comm_channel_ep_recvfrom(ep, last.data(), &room, DOCA_CC_MSG_FLAG_NONE, &peer);
        last.resize(room);
        return status;
    }
    doca_error_t await(size_t room = 4080) {
        return retry(DOCA_ERROR_AGAIN, [&] { return try_receive(room); });
    }
    Bytes receive() { return ok(await()), last; }
    doca_error_t state() const { return doca_comm_channel_peer_addr_update_info(peer); }
    doca_error_t state_after(doca_error_t waiting) const {
        return retry(waiting, [&] { return state(); });
    }

    doca_dev* device;
    doca_dev_rep* representor = nullptr;
    doca_comm_channel_ep_t* ep = nullptr;
    Address* peer = nullptr;
    Bytes last;
    int send_channel = -1;
    int receive_channel = -1;
};

/// Any bytes may be in a name.
constexpr const char* kName = "../a service\n";

struct Service : End {
    Service() : End("03:00.0") {
        set_representor();
        ok(doca_comm_channel_ep_listen(ep, kName));
        ok(doca_comm_channel_ep_get_event_channel(ep, &send_channel, &receive_channel));
        ok(doca_comm_channel_ep_get_service_event_channel(ep, &service_channel));
    }

    /// Takes a snapshot, and gives the numbers of pending and of connected clients.
    std::pair<uint32_t, uint32_t> census() const {
        std::pair<uint32_t, uint32_t> counts;
        Address** peers = nullptr;
        ok(doca_comm_channel_ep_update_service_state_info(ep));
        ok(doca_comm_channel_ep_get_pending_connections(ep, &counts.first));
        ok(doca_comm_channel_ep_get_peer_addr_list(ep, &peers, &counts.second));
        return counts;
    }

    int service_channel = -1;
};

struct Client : End {
    Client() : End("b1:00.0") {
        ok(doca_comm_channel_ep_connect(ep, kName, &peer));
        ok(doca_comm_channel_ep_get_event_channel(ep, &send_channel, &receive_channel));
    }
};

}  // namespace softdpu::test
