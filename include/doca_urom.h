/* SPDX-License-Identifier: Apache-2.0 */
/* Hands commands to plugins in worker processes on the DPU side, which doca_urom_daemon starts. It needs UCX's headers.
 *
 * Start a service, then workers on it, then domains of workers; stop them in the reverse order. Each is a context and
 * may have a thread and a progress engine of its own. Setters need an idle context. */
#ifndef DOCA_UROM_H_
#define DOCA_UROM_H_

#include <ucs/type/cpu_set.h>

#include <doca_error.h>
#include <doca_types.h>
#include <doca_urom_plugin.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_task;
struct doca_urom_domain;
struct doca_urom_service;
struct doca_urom_service_get_workers_by_gid_task;
struct doca_urom_worker;
struct doca_urom_worker_cmd_task;

typedef ucs_cpu_set_t doca_cpu_set_t;
#define DOCA_CPU_ZERO(set) UCS_CPU_ZERO(set)
#define DOCA_CPU_SET(cpu, set) UCS_CPU_SET(cpu, set)
#define doca_cpu_is_set(cpu, set) ucs_cpu_is_set(cpu, set)

/* ---- The service: this process's pairing with the daemon. It runs as soon as doca_ctx_start returns. That gives
 * NOT_PERMITTED if no daemon pairs with the device, and NOT_SUPPORTED if the daemon has another version. */

DOCA_EXPERIMENTAL doca_error_t doca_urom_service_create(struct doca_urom_service** service);
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_service_as_ctx(struct doca_urom_service* service);
/* NOT_PERMITTED unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_destroy(struct doca_urom_service* service);

/* Required. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_dev(struct doca_urom_service* service, struct doca_dev* dev);
/* A power of two. The default is the daemon's limit. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_max_workers(struct doca_urom_service* service, uint32_t count);
/* Of a command or a notification, with its header. The default is 4096, or the daemon's limit if that is lower. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_max_comm_msg_size(struct doca_urom_service* service, size_t size);

/* These need a running service. The list lasts until it stops; with no plugin the answer is NOT_FOUND. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_plugins_list(struct doca_urom_service* service,
                                                                  const struct doca_urom_service_plugin_info** plugins,
                                                                  size_t* count);
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_cpuset(struct doca_urom_service* service, doca_cpu_set_t* cpuset);

/* ---- A worker: a connection to one worker process. Start and stop give IN_PROGRESS. */

#define DOCA_UROM_WORKER_ID_ANY (~0ULL)

DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_create(struct doca_urom_worker** worker);
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_worker_as_ctx(struct doca_urom_worker* worker);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_destroy(struct doca_urom_worker* worker);

/* Required: the service, and the ids of the plugins to load, joined with |. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_service(struct doca_urom_worker* worker,
                                                            struct doca_urom_service* service);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_plugins(struct doca_urom_worker* worker, uint64_t plugins);

/* If a process has this id already, the worker joins it. The default is ANY, for which the daemon picks a new id. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_id(struct doca_urom_worker* worker, uint64_t id);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_get_id(struct doca_urom_worker* worker, uint64_t* id);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_gid(struct doca_urom_worker* worker, uint32_t gid);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_get_gid(struct doca_urom_worker* worker, uint32_t* gid);
/* How many command tasks can be allocated: a power of two, 64 by default. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_max_inflight_tasks(struct doca_urom_worker* worker, uint32_t count);
/* A part of the service's set. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_cpuset(struct doca_urom_worker* worker, doca_cpu_set_t cpuset);
/* NAME=VALUE texts without spaces, for a new process. A worker that has any cannot join an existing one. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_env(struct doca_urom_worker* worker, char* const env[],
                                                        size_t count);

/* ---- A command. Fill the payload, whose data length is its capacity at first, shorten it, and submit. The one
 * callback hears of success and failure. Submit gives AGAIN while the daemon's queue depth is reached. */

typedef void (*doca_urom_worker_cmd_task_completion_cb_t)(struct doca_urom_worker_cmd_task* task,
                                                          union doca_data task_user_data,
                                                          union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_allocate(struct doca_urom_worker* worker,
                                                                  struct doca_urom_worker_cmd_task** task);
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_allocate_init(struct doca_urom_worker* worker, uint64_t plugin,
                                                                       struct doca_urom_worker_cmd_task** task);
DOCA_EXPERIMENTAL struct doca_task* doca_urom_worker_cmd_task_as_task(struct doca_urom_worker_cmd_task* task);
/* NOT_PERMITTED in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_release(struct doca_urom_worker_cmd_task* task);

DOCA_EXPERIMENTAL void doca_urom_worker_cmd_task_set_plugin(struct doca_urom_worker_cmd_task* task, uint64_t plugin);
DOCA_EXPERIMENTAL void doca_urom_worker_cmd_task_set_cb(struct doca_urom_worker_cmd_task* task,
                                                        doca_urom_worker_cmd_task_completion_cb_t callback);
/* Both belong to the task, and hold only the plugin's bytes. */
DOCA_EXPERIMENTAL struct doca_buf* doca_urom_worker_cmd_task_get_payload(struct doca_urom_worker_cmd_task* task);
DOCA_EXPERIMENTAL struct doca_buf* doca_urom_worker_cmd_task_get_response(struct doca_urom_worker_cmd_task* task);
/* 32 bytes for the caller. */
DOCA_EXPERIMENTAL void* doca_urom_worker_cmd_task_get_user_data(struct doca_urom_worker_cmd_task* task);

/* ---- Asks the daemon for the ids of a group's workers, whichever host started them. */

typedef void (*doca_urom_service_get_workers_by_gid_task_completion_cb_t)(
    struct doca_urom_service_get_workers_by_gid_task* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_workers_by_gid_task_allocate(
    struct doca_urom_service* service, struct doca_urom_service_get_workers_by_gid_task** task);
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_workers_by_gid_task_allocate_init(
    struct doca_urom_service* service, uint32_t gid, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
    struct doca_urom_service_get_workers_by_gid_task** task);
DOCA_EXPERIMENTAL struct doca_task* doca_urom_service_get_workers_by_gid_task_as_task(
    struct doca_urom_service_get_workers_by_gid_task* task);
DOCA_EXPERIMENTAL doca_error_t
doca_urom_service_get_workers_by_gid_task_release(struct doca_urom_service_get_workers_by_gid_task* task);

DOCA_EXPERIMENTAL void doca_urom_service_get_workers_by_gid_task_set_gid(
    struct doca_urom_service_get_workers_by_gid_task* task, uint32_t gid);
DOCA_EXPERIMENTAL void doca_urom_service_get_workers_by_gid_task_set_cb(
    struct doca_urom_service_get_workers_by_gid_task* task,
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback);
DOCA_EXPERIMENTAL size_t
doca_urom_service_get_workers_by_gid_task_get_workers_count(struct doca_urom_service_get_workers_by_gid_task* task);
/* In ascending order. */
DOCA_EXPERIMENTAL const uint64_t* doca_urom_service_get_workers_by_gid_task_get_worker_ids(
    struct doca_urom_service_get_workers_by_gid_task* task);

/* ---- A domain tells the workers of many processes about each other: their plugins' addresses and their hosts'
 * buffers. All those processes start it together. Start gives IN_PROGRESS; stop takes effect at once. */

/* The program's own way for its processes to talk, such as MPI_Iallgather. `req_test` gives IN_PROGRESS until the
 * request is complete. */
typedef doca_error_t (*doca_urom_domain_allgather_cb_t)(void* send, void* receive, size_t size, void* coll_info,
                                                        void** request);
typedef doca_error_t (*doca_urom_domain_req_test_cb_t)(void* request);
typedef doca_error_t (*doca_urom_domain_req_free_cb_t)(void* request);

struct doca_urom_domain_oob_coll {
    doca_urom_domain_allgather_cb_t allgather;
    doca_urom_domain_req_test_cb_t req_test;
    doca_urom_domain_req_free_cb_t req_free;
    void* coll_info;
    uint32_t n_oob_indexes; /* The number of processes. */
    uint32_t oob_index;     /* This one. */
};

DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_create(struct doca_urom_domain** domain);
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_domain_as_ctx(struct doca_urom_domain* domain);
/* NOT_PERMITTED unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_destroy(struct doca_urom_domain* domain);

/* Both are required. `ids` are what plugins look this process's workers up by, and are unique within the domain. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_oob(struct doca_urom_domain* domain,
                                                        struct doca_urom_domain_oob_coll* oob);
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_workers(struct doca_urom_domain* domain, uint64_t* ids,
                                                            struct doca_urom_worker** workers, size_t count);

/* Set the count, and then add up to that many; one more is FULL. `memh` and `mkey` are copied, mean something only to
 * the plugins, and may be empty. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_buffers_count(struct doca_urom_domain* domain, size_t count);
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_add_buffer(struct doca_urom_domain* domain, void* buffer, size_t length,
                                                           void* memh, size_t memh_length, void* mkey,
                                                           size_t mkey_length);

SOFTDPU_END_DECLS

#endif
