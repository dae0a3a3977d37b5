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

/** A set of the DPU's CPUs, for use with the three macros that follow. */
typedef ucs_cpu_set_t doca_cpu_set_t;
#define DOCA_CPU_ZERO(set) UCS_CPU_ZERO(set)
#define DOCA_CPU_SET(cpu, set) UCS_CPU_SET(cpu, set)
#define doca_cpu_is_set(cpu, set) ucs_cpu_is_set(cpu, set)

/* ---- The service */

/**
 * Creates an idle service, which is this process's connection to doca_urom_daemon. Free it with
 * doca_urom_service_destroy. It runs as soon as doca_ctx_start succeeds; that gives NOT_PERMITTED if no daemon serves
 * the device, TIME_OUT if the daemon does not answer, and NOT_SUPPORTED if it has another version.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_create(struct doca_urom_service** service);

/** Returns the service as a doca_ctx, which lives as long as `service`. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_service_as_ctx(struct doca_urom_service* service);

/** Frees the service. NOT_PERMITTED unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_destroy(struct doca_urom_service* service);

/** Sets the open device through which the daemon is reached. Required. BAD_STATE unless the service is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_dev(struct doca_urom_service* service, struct doca_dev* dev);

/**
 * Limits the service's workers; the default is the daemon's limit. BAD_STATE unless the service is idle; INVALID_VALUE
 * unless `count` is a power of two.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_max_workers(struct doca_urom_service* service, uint32_t count);

/**
 * Sets the largest command or notification, with its header. The default is 4096 bytes, or the daemon's limit if that
 * is lower. BAD_STATE unless the service is idle; INVALID_VALUE outside 64 to 65536, and from doca_ctx_start above the
 * daemon's limit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_set_max_comm_msg_size(struct doca_urom_service* service, size_t size);

/**
 * Gets the daemon's plugins. The service owns the array, which is valid until it stops. BAD_STATE unless the service is
 * running; NOT_FOUND if there is no plugin.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_plugins_list(struct doca_urom_service* service,
                                                                  const struct doca_urom_service_plugin_info** plugins,
                                                                  size_t* count);

/** Gets the CPUs that workers may run on, which include 0 to 7. BAD_STATE unless the service is running. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_cpuset(struct doca_urom_service* service, doca_cpu_set_t* cpuset);

/* ---- Workers */

/** The worker id that asks the daemon for a new process, with an id of its choice. */
#define DOCA_UROM_WORKER_ID_ANY (~0ULL)

/**
 * Creates an idle worker, which is a connection to one worker process. Free it with doca_urom_worker_destroy.
 * doca_ctx_start and doca_ctx_stop give IN_PROGRESS. A start that fails later logs why, and makes the worker idle
 * again.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_create(struct doca_urom_worker** worker);

/** Returns the worker as a doca_ctx, which lives as long as `worker`. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_worker_as_ctx(struct doca_urom_worker* worker);

/** Frees the worker. IN_USE unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_destroy(struct doca_urom_worker* worker);

/** Sets the service, which must be running when the worker starts. Required. BAD_STATE unless the worker is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_service(struct doca_urom_worker* worker,
                                                            struct doca_urom_service* service);

/**
 * Sets the plugins to load, as ids from doca_urom_service_get_plugins_list joined with |. Required. BAD_STATE unless
 * the worker is idle; INVALID_VALUE for 0. doca_ctx_start gives NOT_SUPPORTED for an id that the service lacks.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_plugins(struct doca_urom_worker* worker, uint64_t plugins);

/**
 * Sets the id of the worker process. If a process has that id already, the worker shares it. The default is
 * DOCA_UROM_WORKER_ID_ANY. BAD_STATE unless the worker is idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_id(struct doca_urom_worker* worker, uint64_t id);

/** Gets the id that was set, or once the worker runs, the id of its process. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_get_id(struct doca_urom_worker* worker, uint64_t* id);

/** Puts the worker in a group, by which other hosts can find its id. BAD_STATE unless the worker is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_gid(struct doca_urom_worker* worker, uint32_t gid);

/** Gets the worker's group. NOT_FOUND if none was set. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_get_gid(struct doca_urom_worker* worker, uint32_t* gid);

/**
 * Sets how many command tasks can be allocated at once; 64 by default. BAD_STATE unless the worker is idle;
 * INVALID_VALUE unless `count` is a power of two, up to 65536.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_max_inflight_tasks(struct doca_urom_worker* worker, uint32_t count);

/**
 * Sets the CPUs that a new worker process runs on. BAD_STATE unless the worker is idle; INVALID_VALUE for an empty set,
 * and from doca_ctx_start for a CPU outside the service's set.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_cpuset(struct doca_urom_worker* worker, doca_cpu_set_t cpuset);

/**
 * Copies NAME=VALUE strings for the environment of a new worker process. A worker that has any cannot share an existing
 * process. BAD_STATE unless the worker is idle; INVALID_VALUE for a string of another form or with a space, or above 32
 * KiB in all.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_set_env(struct doca_urom_worker* worker, char* const env[],
                                                        size_t count);

/* ---- Command tasks */

/**
 * Runs inside doca_pe_progress when a command ends, in success or failure. doca_task_get_status gives the plugin's
 * status, or IO_FAILED if the worker stopped or was lost.
 */
typedef void (*doca_urom_worker_cmd_task_completion_cb_t)(struct doca_urom_worker_cmd_task* task,
                                                          union doca_data task_user_data,
                                                          union doca_data ctx_user_data);

/**
 * Allocates a command task; set its plugin and callback, and fill its payload. Free it with
 * doca_urom_worker_cmd_task_release. BAD_STATE unless the worker is running; NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_allocate(struct doca_urom_worker* worker,
                                                                  struct doca_urom_worker_cmd_task** task);

/** Does what doca_urom_worker_cmd_task_allocate does, and sets the plugin. The task still needs a callback. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_allocate_init(struct doca_urom_worker* worker, uint64_t plugin,
                                                                       struct doca_urom_worker_cmd_task** task);

/**
 * Returns the task as a doca_task, to submit. Submit gives AGAIN while the daemon's queue depth is reached, and
 * INVALID_VALUE for a task without a callback.
 */
DOCA_EXPERIMENTAL struct doca_task* doca_urom_worker_cmd_task_as_task(struct doca_urom_worker_cmd_task* task);

/** Frees the task, with its payload and response. NOT_PERMITTED while it is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_worker_cmd_task_release(struct doca_urom_worker_cmd_task* task);

/**
 * Sets the id of the plugin that gets the command, which must be one of the worker's. Ignored while the task is in
 * flight.
 */
DOCA_EXPERIMENTAL void doca_urom_worker_cmd_task_set_plugin(struct doca_urom_worker_cmd_task* task, uint64_t plugin);

/** Sets the one callback for both success and failure. Required. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_urom_worker_cmd_task_set_cb(struct doca_urom_worker_cmd_task* task,
                                                        doca_urom_worker_cmd_task_completion_cb_t callback);

/**
 * Returns the buffer for the command's bytes, which the task owns. Its data length starts at its capacity: fill it, and
 * shorten the data to the command's size.
 */
DOCA_EXPERIMENTAL struct doca_buf* doca_urom_worker_cmd_task_get_payload(struct doca_urom_worker_cmd_task* task);

/** Returns the buffer whose data, once the task has ended, is the plugin's answer. The task owns it. */
DOCA_EXPERIMENTAL struct doca_buf* doca_urom_worker_cmd_task_get_response(struct doca_urom_worker_cmd_task* task);

/** Returns 32 bytes of the task that are the caller's to use. */
DOCA_EXPERIMENTAL void* doca_urom_worker_cmd_task_get_user_data(struct doca_urom_worker_cmd_task* task);

/* ---- Finding the workers of a group */

/** Runs inside doca_pe_progress when a group query ends, in success or failure. */
typedef void (*doca_urom_service_get_workers_by_gid_task_completion_cb_t)(
    struct doca_urom_service_get_workers_by_gid_task* task, union doca_data task_user_data,
    union doca_data ctx_user_data);

/**
 * Allocates a task that asks the daemon for the ids of a group's workers, whichever host started them. Set its group
 * and callback, and free it with its release call. BAD_STATE unless the service is running; NO_MEMORY if all 64 are
 * allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_workers_by_gid_task_allocate(
    struct doca_urom_service* service, struct doca_urom_service_get_workers_by_gid_task** task);

/** Does what doca_urom_service_get_workers_by_gid_task_allocate does, and sets the group and the callback. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_service_get_workers_by_gid_task_allocate_init(
    struct doca_urom_service* service, uint32_t gid, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
    struct doca_urom_service_get_workers_by_gid_task** task);

/** Returns the task as a doca_task, to submit. Submit gives INVALID_VALUE for a task without a callback. */
DOCA_EXPERIMENTAL struct doca_task* doca_urom_service_get_workers_by_gid_task_as_task(
    struct doca_urom_service_get_workers_by_gid_task* task);

/** Frees the task, with its list of ids. NOT_PERMITTED while it is in flight. */
DOCA_EXPERIMENTAL doca_error_t
doca_urom_service_get_workers_by_gid_task_release(struct doca_urom_service_get_workers_by_gid_task* task);

/** Sets the group to ask about. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_urom_service_get_workers_by_gid_task_set_gid(
    struct doca_urom_service_get_workers_by_gid_task* task, uint32_t gid);

/** Sets the one callback for both success and failure. Required. Ignored while the task is in flight. */
DOCA_EXPERIMENTAL void doca_urom_service_get_workers_by_gid_task_set_cb(
    struct doca_urom_service_get_workers_by_gid_task* task,
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback);

/** Returns how many workers the completed task found. */
DOCA_EXPERIMENTAL size_t
doca_urom_service_get_workers_by_gid_task_get_workers_count(struct doca_urom_service_get_workers_by_gid_task* task);

/** Returns the ids found, in ascending order. They are valid until the task is resubmitted or released. */
DOCA_EXPERIMENTAL const uint64_t* doca_urom_service_get_workers_by_gid_task_get_worker_ids(
    struct doca_urom_service_get_workers_by_gid_task* task);

/* ---- Domains */

/**
 * Starts the program's own allgather, such as MPI_Iallgather: `size` bytes of `send` from each process go to `receive`,
 * in the order of the processes' indexes. It sets `*request` for the other two callbacks.
 */
typedef doca_error_t (*doca_urom_domain_allgather_cb_t)(void* send, void* receive, size_t size, void* coll_info,
                                                        void** request);

/** Gives IN_PROGRESS until the allgather is complete, and then its result. */
typedef doca_error_t (*doca_urom_domain_req_test_cb_t)(void* request);

/** Frees the request of an allgather. */
typedef doca_error_t (*doca_urom_domain_req_free_cb_t)(void* request);

/** The out-of-band collective through which a domain's processes talk. `coll_info` is passed to `allgather`. */
struct doca_urom_domain_oob_coll {
    doca_urom_domain_allgather_cb_t allgather;
    doca_urom_domain_req_test_cb_t req_test;
    doca_urom_domain_req_free_cb_t req_free;
    void* coll_info;
    uint32_t n_oob_indexes; /**< The number of processes. */
    uint32_t oob_index;     /**< This one. */
};

/**
 * Creates an idle domain, which tells the workers of many processes each other's plugin addresses and host buffers.
 * Free it with doca_urom_domain_destroy. All the processes start it together, with their workers running.
 * doca_ctx_start gives IN_PROGRESS, and doca_ctx_stop takes effect at once.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_create(struct doca_urom_domain** domain);

/** Returns the domain as a doca_ctx, which lives as long as `domain`. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_urom_domain_as_ctx(struct doca_urom_domain* domain);

/** Frees the domain. NOT_PERMITTED unless it is idle. */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_destroy(struct doca_urom_domain* domain);

/**
 * Copies the collective that the domain starts with. Required. BAD_STATE unless the domain is idle; INVALID_VALUE for a
 * null callback, or an index that is not below the number of processes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_oob(struct doca_urom_domain* domain,
                                                        struct doca_urom_domain_oob_coll* oob);

/**
 * Sets this process's workers, and the ids by which plugins look them up, which must be unique in the domain. Required.
 * Both arrays are copied. BAD_STATE unless the domain is idle; INVALID_VALUE for a null worker, a repeated id, or a
 * count outside 1 to 4096.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_workers(struct doca_urom_domain* domain, uint64_t* ids,
                                                            struct doca_urom_worker** workers, size_t count);

/**
 * Sets how many buffers may be added, and forgets those added before. BAD_STATE unless the domain is idle;
 * INVALID_VALUE above 65536.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_set_buffers_count(struct doca_urom_domain* domain, size_t count);

/**
 * Announces a buffer of this host's to the domain's workers. `memh` and `mkey` are copied, mean something only to
 * plugins, and may be null with a length of 0. BAD_STATE unless the domain is idle and has a buffer count; FULL past
 * that count; INVALID_VALUE for an empty buffer, or a `memh` or `mkey` above 64 KiB.
 */
DOCA_EXPERIMENTAL doca_error_t doca_urom_domain_add_buffer(struct doca_urom_domain* domain, void* buffer, size_t length,
                                                           void* memh, size_t memh_length, void* mkey,
                                                           size_t mkey_length);

SOFTDPU_END_DECLS

#endif
