// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/endpoint.hpp"
#include "runtime/device/node.hpp"

using namespace softdpu;
using namespace softdpu::comm_channel;

doca_error_t doca_comm_channel_ep_create(doca_comm_channel_ep_t** ep) {
    return api(NON_NULL(ep), [&] { *ep = new CommEndpoint; });
}

doca_error_t doca_comm_channel_ep_listen(doca_comm_channel_ep_t* ep, const char* name) {
    return api(NON_NULL(ep, name), [&] { return self(ep).listen(name); });
}

doca_error_t doca_comm_channel_ep_connect(doca_comm_channel_ep_t* ep, const char* name,
                                          doca_comm_channel_addr_t** peer) {
    return api(NON_NULL(ep, name, peer), [&] { return self(ep).connect(name, *peer); });
}

doca_error_t doca_comm_channel_ep_disconnect(doca_comm_channel_ep_t* ep, doca_comm_channel_addr_t* peer) {
    return api(NON_NULL(ep), [&] { return self(ep).disconnect(peer); });
}

doca_error_t doca_comm_channel_ep_destroy(doca_comm_channel_ep_t* ep) {
    return api(NON_NULL(), [&] {
        if (ep == nullptr) return fail(DOCA_ERROR_NOT_CONNECTED, "ep is null");
        self(ep).destroy();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_comm_channel_ep_sendto(doca_comm_channel_ep_t* ep, const void* msg, size_t len, int flags,
                                         doca_comm_channel_addr_t* peer) {
    return api(NON_NULL(ep, msg), [&] { return self(ep).send({static_cast<const uint8_t*>(msg), len}, flags, peer); });
}

doca_error_t doca_comm_channel_ep_recvfrom(doca_comm_channel_ep_t* ep, void* msg, size_t* len, int flags,
                                           doca_comm_channel_addr_t** peer) {
    return api(NON_NULL(ep, msg, len, peer), [&] { return self(ep).receive(msg, *len, flags, *peer); });
}

doca_error_t doca_comm_channel_ep_get_event_channel(doca_comm_channel_ep_t* ep, doca_event_channel_t* send_channel,
                                                    doca_event_channel_t* recv_channel) {
    return api(NON_NULL(ep), [&] { return self(ep).event_channels(send_channel, recv_channel); });
}

doca_error_t doca_comm_channel_ep_event_handle_arm_send(doca_comm_channel_ep_t* ep) {
    return api(NON_NULL(ep), [&] { return self(ep).arm(&EventChannels::send); });
}

doca_error_t doca_comm_channel_ep_event_handle_arm_recv(doca_comm_channel_ep_t* ep) {
    return api(NON_NULL(ep), [&] { return self(ep).arm(&EventChannels::receive); });
}

doca_error_t doca_comm_channel_ep_get_service_event_channel(doca_comm_channel_ep_t* ep, doca_event_channel_t* channel) {
    return api(NON_NULL(ep, channel), [&] { return self(ep).service_event_channel(*channel); });
}

doca_error_t doca_comm_channel_ep_update_service_state_info(doca_comm_channel_ep_t* ep) {
    return api(NON_NULL(ep), [&] { return self(ep).take_snapshot(); });
}

doca_error_t doca_comm_channel_ep_get_peer_addr_list(const doca_comm_channel_ep_t* ep,
                                                     doca_comm_channel_addr_t*** peers, uint32_t* count) {
    return api(NON_NULL(ep, peers, count), [&] { return self(ep).listed_peers(*peers, *count); });
}

doca_error_t doca_comm_channel_ep_get_pending_connections(const doca_comm_channel_ep_t* ep, uint32_t* count) {
    return api(NON_NULL(ep, count), [&] { return self(ep).listed_pending(*count); });
}

doca_error_t doca_comm_channel_peer_addr_update_info(doca_comm_channel_addr_t* peer) {
    return api(NON_NULL(peer), [&] { return self(peer).endpoint.take_snapshot(self(peer)); });
}

#define PEER_COUNTER_SHIM(function, counter)                                              \
    doca_error_t function(const doca_comm_channel_addr_t* peer, uint64_t* count) {        \
        return api(NON_NULL(peer, count), [&] { *count = self(peer).snapshot.counter; }); \
    }

PEER_COUNTER_SHIM(doca_comm_channel_peer_addr_get_send_messages, sent_messages)
PEER_COUNTER_SHIM(doca_comm_channel_peer_addr_get_send_bytes, sent_bytes)
PEER_COUNTER_SHIM(doca_comm_channel_peer_addr_get_recv_messages, received_messages)
PEER_COUNTER_SHIM(doca_comm_channel_peer_addr_get_recv_bytes, received_bytes)
PEER_COUNTER_SHIM(doca_comm_channel_peer_addr_get_send_in_flight_messages, in_flight)

doca_error_t doca_comm_channel_peer_addr_set_user_data(doca_comm_channel_addr_t* peer, uint64_t user_data) {
    return api(NON_NULL(peer), [&] { self(peer).user_data = user_data; });
}

doca_error_t doca_comm_channel_peer_addr_get_user_data(doca_comm_channel_addr_t* peer, uint64_t* user_data) {
    return api(NON_NULL(peer, user_data), [&] { *user_data = self(peer).user_data; });
}

doca_error_t doca_comm_channel_ep_set_device(doca_comm_channel_ep_t* ep, doca_dev* dev) {
    return api(NON_NULL(ep, dev), [&] { return self(ep).set(&EndpointProperties::device, &self(dev)); });
}

doca_error_t doca_comm_channel_ep_get_device(doca_comm_channel_ep_t* ep, doca_dev** dev) {
    return api(NON_NULL(ep, dev), [&] { *dev = self(ep).properties().device; });
}

doca_error_t doca_comm_channel_ep_set_device_rep(doca_comm_channel_ep_t* ep, doca_dev_rep* rep) {
    return api(NON_NULL(ep, rep), [&] { return self(ep).set(&EndpointProperties::representor, &self(rep)); });
}

doca_error_t doca_comm_channel_ep_get_device_rep(doca_comm_channel_ep_t* ep, doca_dev_rep** rep) {
    return api(NON_NULL(ep, rep), [&] { *rep = self(ep).properties().representor; });
}

doca_error_t doca_comm_channel_ep_set_max_msg_size(doca_comm_channel_ep_t* ep, uint16_t size) {
    return api(NON_NULL(ep), [&] { return self(ep).set(&EndpointProperties::requested_message_size, size); });
}

doca_error_t doca_comm_channel_ep_get_max_msg_size(doca_comm_channel_ep_t* ep, uint16_t* size) {
    return api(NON_NULL(ep, size), [&] { *size = self(ep).properties().message_size(); });
}

doca_error_t doca_comm_channel_ep_set_send_queue_size(doca_comm_channel_ep_t* ep, uint16_t size) {
    return api(NON_NULL(ep), [&] { return self(ep).set(&EndpointProperties::requested_send_queue_size, size); });
}

doca_error_t doca_comm_channel_ep_get_send_queue_size(doca_comm_channel_ep_t* ep, uint16_t* size) {
    return api(NON_NULL(ep, size), [&] { *size = self(ep).properties().send_queue_size(); });
}

doca_error_t doca_comm_channel_ep_set_recv_queue_size(doca_comm_channel_ep_t* ep, uint16_t size) {
    return api(NON_NULL(ep), [&] { return self(ep).set(&EndpointProperties::requested_receive_queue_size, size); });
}

doca_error_t doca_comm_channel_ep_get_recv_queue_size(doca_comm_channel_ep_t* ep, uint16_t* size) {
    return api(NON_NULL(ep, size), [&] { *size = self(ep).properties().receive_queue_size(); });
}

doca_error_t doca_comm_channel_get_max_service_name_len(uint32_t* limit) {
    return api(NON_NULL(limit), [&] {
        Node* node = nullptr;
        SOFTDPU_TRY(Node::current(node));
        *limit = static_cast<uint32_t>(node->profile()[Cap::kComchMaxNameLen]);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_comm_channel_get_max_message_size(doca_devinfo* devinfo, uint32_t* limit) {
    return api(NON_NULL(devinfo, limit), [&] { *limit = max_message_size(self(devinfo)); });
}

doca_error_t doca_comm_channel_get_max_send_queue_size(doca_devinfo* devinfo, uint32_t* limit) {
    return api(NON_NULL(devinfo, limit), [&] { *limit = max_queue_size(self(devinfo)); });
}

doca_error_t doca_comm_channel_get_max_recv_queue_size(doca_devinfo* devinfo, uint32_t* limit) {
    return api(NON_NULL(devinfo, limit), [&] { *limit = max_queue_size(self(devinfo)); });
}

doca_error_t doca_comm_channel_get_service_max_num_connections(doca_devinfo* devinfo, uint32_t* limit) {
    return api(NON_NULL(devinfo, limit), [&] {
        const Device& device = self(devinfo);
        if (!device.has_representors()) return DOCA_ERROR_NOT_SUPPORTED;
        SOFTDPU_TRY(device.supports(Cap::kComchServer));
        *limit = static_cast<uint32_t>(device[Cap::kComchMaxClients]);
        return DOCA_SUCCESS;
    });
}
