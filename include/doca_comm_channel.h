/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Comm Channel, the message API of DOCA 2.x: a named service on the DPU, and clients on the host. Messages are reliable
 * and ordered. New programs use doca_comch.h. Several threads may share an endpoint until one of them destroys it.
 */
#ifndef DOCA_COMM_CHANNEL_H_
#define DOCA_COMM_CHANNEL_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_dev.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

/* An endpoint becomes a service by listening, or a client by connecting. */
struct doca_comm_channel_ep_t;
/* The other end of one connection. It belongs to the endpoint, and is valid until it is disconnected. */
struct doca_comm_channel_addr_t;

/* ---- Life cycle ---- */

DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_create(struct doca_comm_channel_ep_t** ep);

/* Needs a device and a representor. CONNECTION_ABORTED if a live service has the name. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_listen(struct doca_comm_channel_ep_t* ep, const char* name);

/*
 * Needs a device. CONNECTION_ABORTED if nobody listens. The connection is in progress until the service's program calls
 * doca_comm_channel_ep_recvfrom.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_connect(struct doca_comm_channel_ep_t* ep, const char* name,
                                                            struct doca_comm_channel_addr_t** peer);

/* Waits up to a second for queued messages to leave, and frees the peer. A client may then connect again. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_disconnect(struct doca_comm_channel_ep_t* ep,
                                                               struct doca_comm_channel_addr_t* peer);

/* Disconnects every peer and closes the event channels. NOT_CONNECTED for null. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_destroy(struct doca_comm_channel_ep_t* ep);

/* ---- Messages. Neither call blocks. ---- */

enum doca_comm_channel_msg_flags { DOCA_CC_MSG_FLAG_NONE = 0 };

/* Copies the message. AGAIN while connecting or with a full queue; CONNECTION_RESET once the peer has gone. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_sendto(struct doca_comm_channel_ep_t* ep, const void* msg,
                                                           size_t len, int flags,
                                                           struct doca_comm_channel_addr_t* peer);

/*
 * `len` gives the room in `msg`, and gets the message's length. A message that does not fit stays, with INVALID_VALUE.
 * AGAIN if none waits. CONNECTION_RESET, once, names in `peer` a client that died or a service that is gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_recvfrom(struct doca_comm_channel_ep_t* ep, void* msg, size_t* len,
                                                             int flags, struct doca_comm_channel_addr_t** peer);

/* ---- Events: descriptors for poll or epoll. Arming clears one; it becomes readable as soon as its condition holds. */

typedef doca_event_handle_t doca_event_channel_t;

/* After listen or connect. One of the two results may be null. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_event_channel(struct doca_comm_channel_ep_t* ep,
                                                                      doca_event_channel_t* send_channel,
                                                                      doca_event_channel_t* recv_channel);
/* The condition: the send queue has room. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_event_handle_arm_send(struct doca_comm_channel_ep_t* ep);
/* The condition: doca_comm_channel_ep_recvfrom has a message, a new client or a lost peer to deal with. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_event_handle_arm_recv(struct doca_comm_channel_ep_t* ep);

/* ---- A service's clients. NOT_SUPPORTED on a client's endpoint. ---- */

/* Readable when clients have come or gone since the last snapshot. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_service_event_channel(struct doca_comm_channel_ep_t* ep,
                                                                              doca_event_channel_t* channel);
/* Takes the snapshot that the next two calls read. The array of the previous one becomes invalid. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_update_service_state_info(struct doca_comm_channel_ep_t* ep);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_peer_addr_list(const struct doca_comm_channel_ep_t* ep,
                                                                       struct doca_comm_channel_addr_t*** peers,
                                                                       uint32_t* count);
/* The clients that the next doca_comm_channel_ep_recvfrom lets in. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_pending_connections(const struct doca_comm_channel_ep_t* ep,
                                                                            uint32_t* count);

/* ---- One peer ---- */

/* Gives SUCCESS, CONNECTION_INPROGRESS or CONNECTION_ABORTED, and takes the snapshot that the five counters read. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_update_info(struct doca_comm_channel_addr_t* peer);
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_send_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_send_bytes(const struct doca_comm_channel_addr_t* peer,
                                                                          uint64_t* count);
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_recv_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_recv_bytes(const struct doca_comm_channel_addr_t* peer,
                                                                          uint64_t* count);
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_send_in_flight_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);

/* 0 at first. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_set_user_data(struct doca_comm_channel_addr_t* peer,
                                                                         uint64_t user_data);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_user_data(struct doca_comm_channel_addr_t* peer,
                                                                         uint64_t* user_data);

/* ---- Properties. Setting one gives BAD_STATE while the endpoint listens or is connected. ---- */

DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_device(struct doca_comm_channel_ep_t* ep, struct doca_dev* dev);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_device(struct doca_comm_channel_ep_t* ep,
                                                               struct doca_dev** dev);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_device_rep(struct doca_comm_channel_ep_t* ep,
                                                                   struct doca_dev_rep* rep);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_device_rep(struct doca_comm_channel_ep_t* ep,
                                                                   struct doca_dev_rep** rep);

/* Raised to 64 at least. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_max_msg_size(struct doca_comm_channel_ep_t* ep, uint16_t size);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_max_msg_size(struct doca_comm_channel_ep_t* ep, uint16_t* size);

/* In messages. Each is raised to a power of two, and to 16 at least. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_send_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t size);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_send_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t* size);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_recv_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t size);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_recv_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t* size);

/* ---- Limits ---- */

/* Counts the terminating zero. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_service_name_len(uint32_t* limit);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_message_size(struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_send_queue_size(struct doca_devinfo* devinfo, uint32_t* limit);
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_recv_queue_size(struct doca_devinfo* devinfo, uint32_t* limit);
/* NOT_SUPPORTED for a device that cannot have a service. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_service_max_num_connections(struct doca_devinfo* devinfo,
                                                                                 uint32_t* limit);

SOFTDPU_END_DECLS

#endif
