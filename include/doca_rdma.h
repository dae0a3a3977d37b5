/* SPDX-License-Identifier: Apache-2.0 */
/* Messages and one-sided access on reliable connections, with the signatures of DOCA 2.9 and later.
 * docs/reference/rdma.md is the manual. Configure the context, start it, connect, and submit tasks. */
#ifndef DOCA_RDMA_H_
#define DOCA_RDMA_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>
#include <softdpu/compat_note.h>

/* Programs expect this from the verbs headers, which NVIDIA's header includes. */
#ifndef IB_DEVICE_NAME_MAX
#define IB_DEVICE_NAME_MAX 64
#endif

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_rdma;
struct doca_rdma_addr;
struct doca_rdma_connection;
struct doca_sync_event_remote_net;
struct doca_task;

/* ---- The context. It is RUNNING as soon as it starts. Destroy gives IN_USE unless it is idle. */

DOCA_EXPERIMENTAL doca_error_t doca_rdma_create(struct doca_dev* dev, struct doca_rdma** rdma);
DOCA_EXPERIMENTAL struct doca_ctx* doca_rdma_as_ctx(struct doca_rdma* rdma);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_destroy(struct doca_rdma* rdma);

/* ---- Properties, which are set while it is idle, and their limits. */

/* The RDMA_ flags of doca_access_flag that peers may use; by default none. The mmap must allow the access too. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_permissions(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_permissions(const struct doca_rdma* rdma, uint32_t* value);
/* 1 by default. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_max_num_connections(struct doca_rdma* rdma, uint16_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_max_num_connections(const struct doca_rdma* rdma, uint16_t* value);
/* How long a message waits for a receive task: 0 to 6 retries of 20 ms, or with 7, the default, for ever. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_rnr_retry_count(struct doca_rdma* rdma, uint8_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_rnr_retry_count(const struct doca_rdma* rdma, uint8_t* value);

/* Receive tasks in flight, and all others; past that, submit gives FULL. The send queue's size is rounded up to a power
 * of two. Setting the receive queue's gives NOT_SUPPORTED, as on a card's CPU data path. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_recv_queue_size(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_recv_queue_size(const struct doca_rdma* rdma, uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_send_queue_size(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_send_queue_size(const struct doca_rdma* rdma, uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_recv_queue_size(const struct doca_devinfo* devinfo,
                                                                     uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_send_queue_size(const struct doca_devinfo* devinfo,
                                                                     uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_message_size(const struct doca_devinfo* devinfo, uint32_t* value);

/* DC is not supported. */
enum doca_rdma_transport_type { DOCA_RDMA_TRANSPORT_TYPE_RC, DOCA_RDMA_TRANSPORT_TYPE_DC };

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_transport_type_is_supported(const struct doca_devinfo* devinfo,
                                                                         enum doca_rdma_transport_type type);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_transport_type(struct doca_rdma* rdma, enum doca_rdma_transport_type type);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_transport_type(const struct doca_rdma* rdma,
                                                            enum doca_rdma_transport_type* type);

/* Buffers in a local list, for receive tasks and for all others; 1 by default. Of a remote list, only the first counts.
 */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_set_dst_buf_list_len(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_get_dst_buf_list_len(const struct doca_rdma* rdma,
                                                                           uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_max_send_buf_list_len(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_max_send_buf_list_len(const struct doca_rdma* rdma, uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_receive_get_max_dst_buf_list_len(const struct doca_devinfo* devinfo,
                                                                                   enum doca_rdma_transport_type type,
                                                                                   uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_max_send_buf_list_len(const struct doca_devinfo* devinfo,
                                                                       uint32_t* value);

/* How long a client waits to be accepted, in milliseconds; by default 30000. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_connection_request_timeout(struct doca_rdma* rdma, uint16_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_connection_request_timeout(const struct doca_rdma* rdma, uint16_t* value);

/* These tune a network, and are only checked and remembered. The GID table has two entries, and the GRH stays on. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_gid_index(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_gid_index(const struct doca_rdma* rdma, uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_grh_enabled(struct doca_rdma* rdma, uint8_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_grh_enabled(const struct doca_rdma* rdma, uint8_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_mtu(struct doca_rdma* rdma, enum doca_mtu_size value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_mtu(const struct doca_rdma* rdma, enum doca_mtu_size* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_sl(struct doca_rdma* rdma, uint32_t value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_sl(const struct doca_rdma* rdma, uint32_t* value);

struct doca_rdma_gid {
    uint8_t raw[DOCA_GID_BYTE_LENGTH];
};

/* The table has the two loopback addresses. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_gid_table_size(const struct doca_devinfo* devinfo, uint32_t* value);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_get_gid(const struct doca_devinfo* devinfo, uint32_t first, uint32_t count,
                                                     struct doca_rdma_gid* gids);

/* ---- Connecting by descriptors. Each side exports, hands the bytes over in its own way, and connects. Tasks may
 * follow at once. The descriptor lasts as long as the connection. */

DOCA_EXPERIMENTAL doca_error_t doca_rdma_export(struct doca_rdma* rdma, const void** descriptor, size_t* size,
                                                struct doca_rdma_connection** connection);
/* CONNECTION_ABORTED for a descriptor that is damaged. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connect(struct doca_rdma* rdma, const void* descriptor, size_t size,
                                                 struct doca_rdma_connection* connection);

/* Flushes the tasks of a connection of either kind, and frees its place. One that failed needs this too. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_disconnect(struct doca_rdma_connection* connection);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_id(const struct doca_rdma_connection* connection, uint32_t* id);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_set_user_data(struct doca_rdma_connection* connection,
                                                                  union doca_data user_data);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_user_data(const struct doca_rdma_connection* connection,
                                                                  union doca_data* user_data);

/* ---- Connecting by the connection manager. */

typedef void (*doca_rdma_connection_request_cb_t)(struct doca_rdma_connection* connection,
                                                  union doca_data ctx_user_data);
typedef void (*doca_rdma_connection_established_cb_t)(struct doca_rdma_connection* connection,
                                                      union doca_data connection_user_data,
                                                      union doca_data ctx_user_data);
typedef void (*doca_rdma_connection_failure_cb_t)(struct doca_rdma_connection* connection,
                                                  union doca_data connection_user_data, union doca_data ctx_user_data);
typedef void (*doca_rdma_connection_disconnection_cb_t)(struct doca_rdma_connection* connection,
                                                        union doca_data connection_user_data,
                                                        union doca_data ctx_user_data);

/* While the context is idle. A client needs no `on_request`. `on_disconnection` says that the peer has gone. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_set_connection_state_callbacks(
    struct doca_rdma* rdma, doca_rdma_connection_request_cb_t on_request,
    doca_rdma_connection_established_cb_t on_established, doca_rdma_connection_failure_cb_t on_failure,
    doca_rdma_connection_disconnection_cb_t on_disconnection);

/* Ports belong to the node, and are not TCP ports. CONNECTION_ABORTED for one that is taken. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_start_listen_to_port(struct doca_rdma* rdma, uint16_t port);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_stop_listen_to_port(struct doca_rdma* rdma, uint16_t port);
/* In the request callback, or later. DOCA gives a client no way to read the private data. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_accept(struct doca_rdma_connection* connection, void* private_data,
                                                           uint8_t size);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_reject(struct doca_rdma_connection* connection);

enum doca_rdma_addr_type { DOCA_RDMA_ADDR_TYPE_IPv4, DOCA_RDMA_ADDR_TYPE_IPv6, DOCA_RDMA_ADDR_TYPE_GID };

DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_create(enum doca_rdma_addr_type type, const char* address, uint16_t port,
                                                     struct doca_rdma_addr** addr);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_get_params(struct doca_rdma_addr* addr, enum doca_rdma_addr_type* type,
                                                         const char** address, uint16_t* port);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_addr_destroy(struct doca_rdma_addr* addr);
/* The established or the failure callback gives the outcome. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connect_to_addr(struct doca_rdma* rdma, struct doca_rdma_addr* addr,
                                                         union doca_data user_data);
/* The connection owns it. */
DOCA_EXPERIMENTAL doca_error_t doca_rdma_connection_get_addr(const struct doca_rdma_connection* connection,
                                                             struct doca_rdma_addr** addr);

/* Which task of the peer's a receive took. */
enum doca_rdma_opcode {
    DOCA_RDMA_OPCODE_RECV_SEND,
    DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM,
    DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM
};

/* ---- Send takes the data of `src`, or with null nothing, to the peer's oldest receive. It ends when that has it. */

struct doca_rdma_task_send;
typedef void (*doca_rdma_task_send_completion_cb_t)(struct doca_rdma_task_send* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_send_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_set_conf(struct doca_rdma* rdma,
                                                            doca_rdma_task_send_completion_cb_t on_success,
                                                            doca_rdma_task_send_completion_cb_t on_error,
                                                            uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_allocate_init(struct doca_rdma* rdma,
                                                                 struct doca_rdma_connection* connection_of_task,
                                                                 const struct doca_buf* src, union doca_data user_data,
                                                                 struct doca_rdma_task_send** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_send_as_task(struct doca_rdma_task_send* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_send_get_rdma_connection(
    const struct doca_rdma_task_send* task);
DOCA_EXPERIMENTAL void doca_rdma_task_send_set_rdma_connection(struct doca_rdma_task_send* task,
                                                               struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_send_get_src_buf(const struct doca_rdma_task_send* task);
DOCA_EXPERIMENTAL void doca_rdma_task_send_set_src_buf(struct doca_rdma_task_send* task, const struct doca_buf* src);

/* ---- The same, with four bytes of immediate data. */

struct doca_rdma_task_send_imm;
typedef void (*doca_rdma_task_send_imm_completion_cb_t)(struct doca_rdma_task_send_imm* task,
                                                        union doca_data task_user_data, union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_send_imm_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_imm_set_conf(struct doca_rdma* rdma,
                                                                doca_rdma_task_send_imm_completion_cb_t on_success,
                                                                doca_rdma_task_send_imm_completion_cb_t on_error,
                                                                uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_send_imm_allocate_init(struct doca_rdma* rdma,
                                                                     struct doca_rdma_connection* connection_of_task,
                                                                     const struct doca_buf* src, doca_be32_t immediate,
                                                                     union doca_data user_data,
                                                                     struct doca_rdma_task_send_imm** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_send_imm_as_task(struct doca_rdma_task_send_imm* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_send_imm_get_rdma_connection(
    const struct doca_rdma_task_send_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_rdma_connection(struct doca_rdma_task_send_imm* task,
                                                                   struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_send_imm_get_src_buf(
    const struct doca_rdma_task_send_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_src_buf(struct doca_rdma_task_send_imm* task,
                                                           const struct doca_buf* src);
DOCA_EXPERIMENTAL doca_be32_t doca_rdma_task_send_imm_get_immediate_data(const struct doca_rdma_task_send_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_send_imm_set_immediate_data(struct doca_rdma_task_send_imm* task,
                                                                  doca_be32_t value);

/* ---- Receive appends the next message of any connection to `dst`, which may be null if that has no bytes. */

struct doca_rdma_task_receive;
typedef void (*doca_rdma_task_receive_completion_cb_t)(struct doca_rdma_task_receive* task,
                                                       union doca_data task_user_data, union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_receive_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_set_conf(struct doca_rdma* rdma,
                                                               doca_rdma_task_receive_completion_cb_t on_success,
                                                               doca_rdma_task_receive_completion_cb_t on_error,
                                                               uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_receive_allocate_init(struct doca_rdma* rdma, struct doca_buf* dst,
                                                                    union doca_data user_data,
                                                                    struct doca_rdma_task_receive** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_receive_as_task(struct doca_rdma_task_receive* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_receive_get_dst_buf(const struct doca_rdma_task_receive* task);
DOCA_EXPERIMENTAL void doca_rdma_task_receive_set_dst_buf(struct doca_rdma_task_receive* task, struct doca_buf* dst);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_receive_get_result_rdma_connection(
    const struct doca_rdma_task_receive* task);
DOCA_EXPERIMENTAL enum doca_rdma_opcode doca_rdma_task_receive_get_result_opcode(
    const struct doca_rdma_task_receive* task);
DOCA_EXPERIMENTAL uint32_t doca_rdma_task_receive_get_result_len(const struct doca_rdma_task_receive* task);
DOCA_EXPERIMENTAL doca_be32_t
doca_rdma_task_receive_get_result_immediate_data(const struct doca_rdma_task_receive* task);

/* ---- Write appends the data of `src` to the remote `dst`. */

struct doca_rdma_task_write;
typedef void (*doca_rdma_task_write_completion_cb_t)(struct doca_rdma_task_write* task, union doca_data task_user_data,
                                                     union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_write_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_set_conf(struct doca_rdma* rdma,
                                                             doca_rdma_task_write_completion_cb_t on_success,
                                                             doca_rdma_task_write_completion_cb_t on_error,
                                                             uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_allocate_init(struct doca_rdma* rdma,
                                                                  struct doca_rdma_connection* connection_of_task,
                                                                  const struct doca_buf* src, struct doca_buf* dst,
                                                                  union doca_data user_data,
                                                                  struct doca_rdma_task_write** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_write_as_task(struct doca_rdma_task_write* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_write_get_rdma_connection(
    const struct doca_rdma_task_write* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_rdma_connection(struct doca_rdma_task_write* task,
                                                                struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_write_get_src_buf(const struct doca_rdma_task_write* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_src_buf(struct doca_rdma_task_write* task, const struct doca_buf* src);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_write_get_dst_buf(const struct doca_rdma_task_write* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_set_dst_buf(struct doca_rdma_task_write* task, struct doca_buf* dst);

/* ---- The same, and then it ends a receive of the peer's. Both buffers may be null. */

struct doca_rdma_task_write_imm;
typedef void (*doca_rdma_task_write_imm_completion_cb_t)(struct doca_rdma_task_write_imm* task,
                                                         union doca_data task_user_data, union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_write_imm_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_imm_set_conf(struct doca_rdma* rdma,
                                                                 doca_rdma_task_write_imm_completion_cb_t on_success,
                                                                 doca_rdma_task_write_imm_completion_cb_t on_error,
                                                                 uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_write_imm_allocate_init(struct doca_rdma* rdma,
                                                                      struct doca_rdma_connection* connection_of_task,
                                                                      const struct doca_buf* src, struct doca_buf* dst,
                                                                      doca_be32_t immediate, union doca_data user_data,
                                                                      struct doca_rdma_task_write_imm** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_write_imm_as_task(struct doca_rdma_task_write_imm* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_write_imm_get_rdma_connection(
    const struct doca_rdma_task_write_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_rdma_connection(struct doca_rdma_task_write_imm* task,
                                                                    struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_write_imm_get_src_buf(
    const struct doca_rdma_task_write_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_src_buf(struct doca_rdma_task_write_imm* task,
                                                            const struct doca_buf* src);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_write_imm_get_dst_buf(const struct doca_rdma_task_write_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_dst_buf(struct doca_rdma_task_write_imm* task,
                                                            struct doca_buf* dst);
DOCA_EXPERIMENTAL doca_be32_t doca_rdma_task_write_imm_get_immediate_data(const struct doca_rdma_task_write_imm* task);
DOCA_EXPERIMENTAL void doca_rdma_task_write_imm_set_immediate_data(struct doca_rdma_task_write_imm* task,
                                                                   doca_be32_t value);

/* ---- Read appends the data of the remote `src` to `dst`, as far as that has room. */

struct doca_rdma_task_read;
typedef void (*doca_rdma_task_read_completion_cb_t)(struct doca_rdma_task_read* task, union doca_data task_user_data,
                                                    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_read_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_read_set_conf(struct doca_rdma* rdma,
                                                            doca_rdma_task_read_completion_cb_t on_success,
                                                            doca_rdma_task_read_completion_cb_t on_error,
                                                            uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_read_allocate_init(struct doca_rdma* rdma,
                                                                 struct doca_rdma_connection* connection_of_task,
                                                                 const struct doca_buf* src, struct doca_buf* dst,
                                                                 union doca_data user_data,
                                                                 struct doca_rdma_task_read** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_read_as_task(struct doca_rdma_task_read* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_read_get_rdma_connection(
    const struct doca_rdma_task_read* task);
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_rdma_connection(struct doca_rdma_task_read* task,
                                                               struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_read_get_src_buf(const struct doca_rdma_task_read* task);
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_src_buf(struct doca_rdma_task_read* task, const struct doca_buf* src);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_read_get_dst_buf(const struct doca_rdma_task_read* task);
DOCA_EXPERIMENTAL void doca_rdma_task_read_set_dst_buf(struct doca_rdma_task_read* task, struct doca_buf* dst);
DOCA_EXPERIMENTAL uint32_t doca_rdma_task_read_get_result_len(const struct doca_rdma_task_read* task);

/* ---- Fetch-add works on the aligned 64-bit word at the data of the remote `dst`. The old value goes to the start of
 * the data of `result`. */

struct doca_rdma_task_atomic_fetch_add;
typedef void (*doca_rdma_task_atomic_fetch_add_completion_cb_t)(struct doca_rdma_task_atomic_fetch_add* task,
                                                                union doca_data task_user_data,
                                                                union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_atomic_fetch_add_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_fetch_add_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_atomic_fetch_add_completion_cb_t on_success,
    doca_rdma_task_atomic_fetch_add_completion_cb_t on_error, uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_fetch_add_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_buf* dst,
    struct doca_buf* result, uint64_t addend, union doca_data user_data, struct doca_rdma_task_atomic_fetch_add** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_atomic_fetch_add_as_task(
    struct doca_rdma_task_atomic_fetch_add* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_atomic_fetch_add_get_rdma_connection(
    const struct doca_rdma_task_atomic_fetch_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_rdma_connection(
    struct doca_rdma_task_atomic_fetch_add* task, struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_fetch_add_get_dst_buf(
    const struct doca_rdma_task_atomic_fetch_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_dst_buf(struct doca_rdma_task_atomic_fetch_add* task,
                                                                   struct doca_buf* dst);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_fetch_add_get_result_buf(
    const struct doca_rdma_task_atomic_fetch_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_result_buf(struct doca_rdma_task_atomic_fetch_add* task,
                                                                      struct doca_buf* result);
DOCA_EXPERIMENTAL uint64_t
doca_rdma_task_atomic_fetch_add_get_add_data(const struct doca_rdma_task_atomic_fetch_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_fetch_add_set_add_data(struct doca_rdma_task_atomic_fetch_add* task,
                                                                    uint64_t value);

/* ---- Compare-swap has the same buffers. */

struct doca_rdma_task_atomic_cmp_swp;
typedef void (*doca_rdma_task_atomic_cmp_swp_completion_cb_t)(struct doca_rdma_task_atomic_cmp_swp* task,
                                                              union doca_data task_user_data,
                                                              union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_rdma_cap_task_atomic_cmp_swp_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t
doca_rdma_task_atomic_cmp_swp_set_conf(struct doca_rdma* rdma, doca_rdma_task_atomic_cmp_swp_completion_cb_t on_success,
                                       doca_rdma_task_atomic_cmp_swp_completion_cb_t on_error, uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_atomic_cmp_swp_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_buf* dst,
    struct doca_buf* result, uint64_t expected, uint64_t replacement, union doca_data user_data,
    struct doca_rdma_task_atomic_cmp_swp** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_atomic_cmp_swp_as_task(struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_atomic_cmp_swp_get_rdma_connection(
    const struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_rdma_connection(
    struct doca_rdma_task_atomic_cmp_swp* task, struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_cmp_swp_get_dst_buf(
    const struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_dst_buf(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                 struct doca_buf* dst);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_atomic_cmp_swp_get_result_buf(
    const struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_result_buf(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                    struct doca_buf* result);
DOCA_EXPERIMENTAL uint64_t doca_rdma_task_atomic_cmp_swp_get_cmp_data(const struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_cmp_data(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                  uint64_t value);
DOCA_EXPERIMENTAL uint64_t
doca_rdma_task_atomic_cmp_swp_get_swap_data(const struct doca_rdma_task_atomic_cmp_swp* task);
DOCA_EXPERIMENTAL void doca_rdma_task_atomic_cmp_swp_set_swap_data(struct doca_rdma_task_atomic_cmp_swp* task,
                                                                   uint64_t value);

/* ---- Get appends the value of a remote sync event to `dst`. It needs the peer's RDMA_READ. */

struct doca_rdma_task_remote_net_sync_event_get;
typedef void (*doca_rdma_task_remote_net_sync_event_get_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_get* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_get_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_get_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_get_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_get_completion_cb_t on_error, uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_get_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task,
    const struct doca_sync_event_remote_net* event, struct doca_buf* dst, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_get** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_get_as_task(
    struct doca_rdma_task_remote_net_sync_event_get* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection* doca_rdma_task_remote_net_sync_event_get_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_get* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_get* task, struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL const struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_get_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_get* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_get* task, const struct doca_sync_event_remote_net* event);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_remote_net_sync_event_get_get_dst_buf(
    const struct doca_rdma_task_remote_net_sync_event_get* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_get_set_dst_buf(
    struct doca_rdma_task_remote_net_sync_event_get* task, struct doca_buf* dst);
DOCA_EXPERIMENTAL uint32_t
doca_rdma_task_remote_net_sync_event_get_get_result_len(const struct doca_rdma_task_remote_net_sync_event_get* task);

/* ---- Set gives it the first 8 bytes of `src`, and needs RDMA_WRITE. */

struct doca_rdma_task_remote_net_sync_event_notify_set;
typedef void (*doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_notify_set_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_set_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_notify_set_completion_cb_t on_error, uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_set_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_sync_event_remote_net* event,
    const struct doca_buf* src, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_notify_set** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_notify_set_as_task(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection*
doca_rdma_task_remote_net_sync_event_notify_set_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_notify_set_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, struct doca_sync_event_remote_net* event);
DOCA_EXPERIMENTAL const struct doca_buf* doca_rdma_task_remote_net_sync_event_notify_set_get_src_buf(
    const struct doca_rdma_task_remote_net_sync_event_notify_set* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_set_set_src_buf(
    struct doca_rdma_task_remote_net_sync_event_notify_set* task, const struct doca_buf* src);

/* ---- Add is a fetch-add on it, and needs RDMA_ATOMIC. */

struct doca_rdma_task_remote_net_sync_event_notify_add;
typedef void (*doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t)(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t
doca_rdma_cap_task_remote_net_sync_event_notify_add_is_supported(const struct doca_devinfo* devinfo);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_add_set_conf(
    struct doca_rdma* rdma, doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t on_success,
    doca_rdma_task_remote_net_sync_event_notify_add_completion_cb_t on_error, uint32_t num_tasks);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_task_remote_net_sync_event_notify_add_allocate_init(
    struct doca_rdma* rdma, struct doca_rdma_connection* connection_of_task, struct doca_sync_event_remote_net* event,
    struct doca_buf* result, uint64_t addend, union doca_data user_data,
    struct doca_rdma_task_remote_net_sync_event_notify_add** task);
DOCA_EXPERIMENTAL struct doca_task* doca_rdma_task_remote_net_sync_event_notify_add_as_task(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task);
DOCA_EXPERIMENTAL const struct doca_rdma_connection*
doca_rdma_task_remote_net_sync_event_notify_add_get_rdma_connection(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_rdma_connection(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_rdma_connection* connection_of_task);
DOCA_EXPERIMENTAL struct doca_sync_event_remote_net* doca_rdma_task_remote_net_sync_event_notify_add_get_sync_event(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_sync_event(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_sync_event_remote_net* event);
DOCA_EXPERIMENTAL struct doca_buf* doca_rdma_task_remote_net_sync_event_notify_add_get_result_buf(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_result_buf(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, struct doca_buf* result);
DOCA_EXPERIMENTAL uint64_t doca_rdma_task_remote_net_sync_event_notify_add_get_add_data(
    const struct doca_rdma_task_remote_net_sync_event_notify_add* task);
DOCA_EXPERIMENTAL void doca_rdma_task_remote_net_sync_event_notify_add_set_add_data(
    struct doca_rdma_task_remote_net_sync_event_notify_add* task, uint64_t value);

/* ---- The DPA and GPU data paths: NOT_SUPPORTED. */

struct doca_gpu_dev_rdma;
typedef uint64_t doca_dpa_dev_rdma_t;

DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_dpa_handle(struct doca_rdma* rdma, doca_dpa_dev_rdma_t* handle);
DOCA_EXPERIMENTAL doca_error_t doca_rdma_get_gpu_handle(struct doca_rdma* rdma, struct doca_gpu_dev_rdma** handle);

SOFTDPU_END_DECLS

#endif
