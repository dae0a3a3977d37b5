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

/** An endpoint becomes a service by listening, or a client by connecting. */
struct doca_comm_channel_ep_t;
/** The other end of one connection. It belongs to the endpoint, and is valid until it is disconnected. */
struct doca_comm_channel_addr_t;

/* ---- Life cycle */

/** Creates an endpoint, which has no device yet. Free it with doca_comm_channel_ep_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_create(struct doca_comm_channel_ep_t** ep);

/**
 * Makes the endpoint the service `name`. BAD_STATE without a device and a representor; NOT_PERMITTED if it already
 * listens or is connected; NOT_SUPPORTED unless the device is a physical function of the DPU; INVALID_VALUE for a name
 * that is empty or too long, or another device's representor; CONNECTION_ABORTED if a live service has the name.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_listen(struct doca_comm_channel_ep_t* ep, const char* name);

/**
 * Connects to the service `name`, and gives its handle, which the endpoint owns. The connection is in progress until
 * the service calls doca_comm_channel_ep_recvfrom. BAD_STATE without a device; NOT_PERMITTED if the endpoint already
 * listens or is connected; INVALID_VALUE for a name that is empty or too long; CONNECTION_ABORTED if nobody listens.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_connect(struct doca_comm_channel_ep_t* ep, const char* name,
                                                            struct doca_comm_channel_addr_t** peer);

/**
 * Ends a connection and frees `peer`. Messages that were sent still arrive, so this may wait for a peer on another
 * machine to acknowledge them. A client may then connect again. NOT_CONNECTED if `peer` is null, disconnected, or
 * another endpoint's.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_disconnect(struct doca_comm_channel_ep_t* ep,
                                                               struct doca_comm_channel_addr_t* peer);

/** Disconnects every peer, closes the event channels, and frees the endpoint. NOT_CONNECTED for null. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_destroy(struct doca_comm_channel_ep_t* ep);

/* ---- Messages */

/** The flags of sendto and recvfrom. Any other value gives INVALID_VALUE. */
enum doca_comm_channel_msg_flags { DOCA_CC_MSG_FLAG_NONE = 0 };

/**
 * Sends a copy of the message, without blocking. AGAIN while the send queue is full, or while connecting (inferred);
 * INVALID_VALUE above the endpoint's message size; CONNECTION_RESET once the peer has gone; NOT_CONNECTED if `peer` is
 * null, disconnected, or another endpoint's.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_sendto(struct doca_comm_channel_ep_t* ep, const void* msg,
                                                           size_t len, int flags,
                                                           struct doca_comm_channel_addr_t* peer);

/**
 * Takes the next message and names its sender in `peer`, without blocking. On a service it also admits pending clients.
 * `*len` is the room in `msg` on entry, and the message's length on return. AGAIN if no message waits; NOT_CONNECTED
 * before listen or connect. Inferred: a message that does not fit stays queued, with INVALID_VALUE; and
 * CONNECTION_RESET comes once for a client that died or a service that ended, which `peer` then names.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_recvfrom(struct doca_comm_channel_ep_t* ep, void* msg, size_t* len,
                                                             int flags, struct doca_comm_channel_addr_t** peer);

/* ---- Event channels */

/** A descriptor for poll or epoll. The endpoint owns it: do not close it. */
typedef doca_event_handle_t doca_event_channel_t;

/**
 * Gets the descriptors that the two arm calls make readable. One of the results may be null. BAD_STATE before listen or
 * connect.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_event_channel(struct doca_comm_channel_ep_t* ep,
                                                                      doca_event_channel_t* send_channel,
                                                                      doca_event_channel_t* recv_channel);

/**
 * Clears the send channel, which becomes readable as soon as the send queue has room and a client is no longer
 * connecting. BAD_STATE before listen or connect.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_event_handle_arm_send(struct doca_comm_channel_ep_t* ep);

/**
 * Clears the receive channel, which becomes readable as soon as a message, a pending client or a lost peer waits for
 * doca_comm_channel_ep_recvfrom. BAD_STATE before listen or connect.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_event_handle_arm_recv(struct doca_comm_channel_ep_t* ep);

/* ---- A service's clients */

/**
 * Gets a descriptor that is readable when clients have come or gone since the last
 * doca_comm_channel_ep_update_service_state_info. BAD_STATE before listen or connect; NOT_SUPPORTED on a client's
 * endpoint.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_service_event_channel(struct doca_comm_channel_ep_t* ep,
                                                                              doca_event_channel_t* channel);

/**
 * Takes a snapshot of the connected and pending clients, and clears the service's event channel. BAD_STATE before
 * listen or connect; NOT_SUPPORTED on a client's endpoint.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_update_service_state_info(struct doca_comm_channel_ep_t* ep);

/**
 * Gets the connected clients, as of the last doca_comm_channel_ep_update_service_state_info. The endpoint owns the
 * array, which is valid until the next such call. BAD_STATE before listen or connect; NOT_SUPPORTED on a client's
 * endpoint.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_peer_addr_list(const struct doca_comm_channel_ep_t* ep,
                                                                       struct doca_comm_channel_addr_t*** peers,
                                                                       uint32_t* count);

/**
 * Gets how many clients wait for doca_comm_channel_ep_recvfrom to admit them, as of the last
 * doca_comm_channel_ep_update_service_state_info. BAD_STATE before listen or connect; NOT_SUPPORTED on a client's
 * endpoint.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_pending_connections(const struct doca_comm_channel_ep_t* ep,
                                                                            uint32_t* count);

/* ---- One peer */

/**
 * Takes a snapshot of the peer's counters, and gives the connection's state: SUCCESS, CONNECTION_INPROGRESS, or
 * CONNECTION_ABORTED if the peer has gone or the service was full.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_update_info(struct doca_comm_channel_addr_t* peer);

/** Gets how many messages were sent to the peer, as of the last doca_comm_channel_peer_addr_update_info. */
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_send_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);

/** Gets how many bytes were sent to the peer, as of the last doca_comm_channel_peer_addr_update_info. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_send_bytes(const struct doca_comm_channel_addr_t* peer,
                                                                          uint64_t* count);

/** Gets how many messages were received from the peer, as of the last doca_comm_channel_peer_addr_update_info. */
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_recv_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);

/** Gets how many bytes were received from the peer, as of the last doca_comm_channel_peer_addr_update_info. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_recv_bytes(const struct doca_comm_channel_addr_t* peer,
                                                                          uint64_t* count);

/** Gets how many messages to the peer had yet to leave, as of the last doca_comm_channel_peer_addr_update_info. */
DOCA_EXPERIMENTAL doca_error_t
doca_comm_channel_peer_addr_get_send_in_flight_messages(const struct doca_comm_channel_addr_t* peer, uint64_t* count);

/** Attaches a value of the program's to the peer. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_set_user_data(struct doca_comm_channel_addr_t* peer,
                                                                         uint64_t user_data);

/** Gets the peer's user data, which is 0 at first. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_peer_addr_get_user_data(struct doca_comm_channel_addr_t* peer,
                                                                         uint64_t* user_data);

/* ---- Properties */

/**
 * Sets the device, which must be open and stays the caller's. BAD_STATE while the endpoint listens or is connected;
 * INVALID_VALUE if a size that was set is above this device's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_device(struct doca_comm_channel_ep_t* ep, struct doca_dev* dev);

/** Gets the device that was set, or null. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_device(struct doca_comm_channel_ep_t* ep,
                                                               struct doca_dev** dev);

/**
 * Sets the representor that a service needs, which must be open and stays the caller's. BAD_STATE while the endpoint
 * listens or is connected.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_device_rep(struct doca_comm_channel_ep_t* ep,
                                                                   struct doca_dev_rep* rep);

/** Gets the representor that was set, or null. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_device_rep(struct doca_comm_channel_ep_t* ep,
                                                                   struct doca_dev_rep** rep);

/**
 * Sets the longest message that the endpoint may send. The default is 4080 bytes, and a size under 64 is raised to that
 * (both inferred). BAD_STATE while the endpoint listens or is connected; INVALID_VALUE above the device's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_max_msg_size(struct doca_comm_channel_ep_t* ep, uint16_t size);

/** Gets the longest message that the endpoint may send, in bytes. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_max_msg_size(struct doca_comm_channel_ep_t* ep, uint16_t* size);

/**
 * Sets how many messages may wait for room in the transport, rounded up to a power of two. The default is 64 and the
 * least 16 (both inferred). BAD_STATE while the endpoint listens or is connected; INVALID_VALUE above the device's
 * limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_send_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t size);

/** Gets the send queue's size after rounding, in messages. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_send_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t* size);

/**
 * Stores the receive queue's size, which is rounded as the send queue's is. It has no effect: the transport's buffer is
 * the queue. BAD_STATE while the endpoint listens or is connected; INVALID_VALUE above the device's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_set_recv_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t size);

/** Gets the receive queue's size after rounding, in messages. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_ep_get_recv_queue_size(struct doca_comm_channel_ep_t* ep,
                                                                        uint16_t* size);

/* ---- Limits */

/** Gets the longest service name, counting its terminator. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_service_name_len(uint32_t* limit);

/** Gets the largest size that doca_comm_channel_ep_set_max_msg_size accepts on the device. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_message_size(struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the largest size that doca_comm_channel_ep_set_send_queue_size accepts on the device. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_send_queue_size(struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets the largest size that doca_comm_channel_ep_set_recv_queue_size accepts on the device. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_max_recv_queue_size(struct doca_devinfo* devinfo, uint32_t* limit);

/** Gets how many clients a service can have at once. NOT_SUPPORTED for a device that cannot run a service. */
DOCA_EXPERIMENTAL doca_error_t doca_comm_channel_get_service_max_num_connections(struct doca_devinfo* devinfo,
                                                                                 uint32_t* limit);

SOFTDPU_END_DECLS

#endif
