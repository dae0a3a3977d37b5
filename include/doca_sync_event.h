/* SPDX-License-Identifier: Apache-2.0 */
/* A sync event is a 64-bit value that threads and processes change and wait for. Create it, say where its publisher
 * and its subscriber are, and start it: alone for the blocking calls, or as a context for tasks too. */
#ifndef DOCA_SYNC_EVENT_H_
#define DOCA_SYNC_EVENT_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_devinfo;
struct doca_sync_event;
struct doca_task;

/* ---- Life cycle. */

/** Makes a stopped event whose value is 0, which the caller destroys. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_create(struct doca_sync_event** event);

/**
 * Starts the event alone: for the blocking calls, without tasks. Starting again does nothing. BAD_STATE if it runs as a
 * context, or unless it is imported or has a publisher and a subscriber, one of them on the CPU.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_start(struct doca_sync_event* event);

/**
 * Stops an event that was started alone, and revokes its exports. IN_USE while a thread waits in a blocking call,
 * BAD_STATE if the event runs as a context.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_stop(struct doca_sync_event* event);

/** Gives the event as a context, to start with doca_ctx_start for tasks. Null while it is started alone. */
DOCA_EXPERIMENTAL struct doca_ctx* doca_sync_event_as_ctx(struct doca_sync_event* event);

/**
 * Frees the event, and first stops it if it was started alone. IN_USE while a thread waits for such an event, BAD_STATE
 * if it is a context that is not idle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_destroy(struct doca_sync_event* event);

/* ---- Configuration. */

/**
 * Says that this process changes the value, through `dev`, which must stay open until the event is destroyed. BAD_STATE
 * while the event is started, NOT_PERMITTED if it is imported. NOT_SUPPORTED if the profile lacks sync events.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_add_publisher_location_cpu(struct doca_sync_event* event,
                                                                          struct doca_dev* dev);

/**
 * Says that this process reads the value, through `dev`, which must stay open until the event is destroyed. BAD_STATE
 * while the event is started, NOT_PERMITTED if it is imported. NOT_SUPPORTED if the profile lacks sync events.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event* event,
                                                                           struct doca_dev* dev);

/**
 * Says that a process across PCI changes the value. BAD_STATE while the event is started, NOT_PERMITTED if it is
 * imported.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_add_publisher_location_remote_pci(struct doca_sync_event* event);

/**
 * Says that a process across PCI reads the value. BAD_STATE while the event is started, NOT_PERMITTED if it is
 * imported.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_add_subscriber_location_remote_pci(struct doca_sync_event* event);

/**
 * Keeps the value in the program's memory, which must outlive the event. INVALID_VALUE unless `addr` is a multiple of
 * 8. BAD_STATE while the event is started, NOT_PERMITTED if it is imported.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_set_addr(struct doca_sync_event* event, uint64_t* addr);

/**
 * Like doca_sync_event_set_addr, with the data of a buffer. NOT_PERMITTED unless that is 8 bytes in one buffer, whose
 * mmap has LOCAL_READ_WRITE and all three RDMA permissions; an export across PCI also needs PCI_READ_WRITE.
 * NOT_SUPPORTED for an imported buffer.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_set_doca_buf(struct doca_sync_event* event, struct doca_buf* buf);

/* ---- Sharing with another process. */

/** Succeeds if the device can export an event across PCI, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_cap_is_export_to_remote_pci_supported(const struct doca_devinfo* devinfo);

/**
 * Gives a descriptor for doca_sync_event_create_from_export. The event owns it, and a stop frees and revokes it.
 * BAD_STATE unless the event is started, NOT_SUPPORTED on a ConnectX. NOT_PERMITTED if the event is imported, or its
 * value is in a buffer without PCI_READ_WRITE.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_export_to_remote_pci(struct doca_sync_event* event, struct doca_dev* dev,
                                                                    const uint8_t** descriptor, size_t* size);

/** Succeeds if the device can import an event across PCI, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_is_create_from_export_supported(const struct doca_devinfo* devinfo);

/**
 * Makes a stopped event that shares the exporter's value. It takes no configuration: start it alone or as a context,
 * and destroy it. INVALID_VALUE for a damaged descriptor, NOT_FOUND if the export has gone, NOT_SUPPORTED on a
 * ConnectX.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_create_from_export(struct doca_dev* dev, const uint8_t* descriptor,
                                                                  size_t size, struct doca_sync_event** event);

/* ---- Blocking calls. */

/**
 * Reads the value. Any thread may call it. BAD_STATE unless the event is started, IO_FAILED on an imported event whose
 * export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_get(struct doca_sync_event* event, uint64_t* value);

/**
 * Sets the value, and wakes the waiters that it satisfies. Any thread may call it. BAD_STATE unless the event is
 * started, IO_FAILED on an imported event whose export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_update_set(struct doca_sync_event* event, uint64_t value);

/**
 * Adds `value` atomically; `fetched` gets the value before. Any thread may call it. BAD_STATE unless the event is
 * started, IO_FAILED on an imported event whose export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_update_add(struct doca_sync_event* event, uint64_t value,
                                                          uint64_t* fetched);

/**
 * Sleeps, with no time-out, until (the event's value & mask) == `value`. Any thread may call it. BAD_STATE unless the
 * event is started, IO_FAILED on an imported event whose export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_eq(struct doca_sync_event* event, uint64_t value, uint64_t mask);

/** The same as doca_sync_event_wait_eq, since both sleep. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_eq_yield(struct doca_sync_event* event, uint64_t value,
                                                             uint64_t mask);

/**
 * Sleeps, with no time-out, until (the event's value & mask) != `value`. Any thread may call it. BAD_STATE unless the
 * event is started, IO_FAILED on an imported event whose export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_neq(struct doca_sync_event* event, uint64_t value, uint64_t mask);

/** The same as doca_sync_event_wait_neq, since both sleep. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_neq_yield(struct doca_sync_event* event, uint64_t value,
                                                              uint64_t mask);

/**
 * Sleeps, with no time-out, until (the event's value & mask) > `value`. Any thread may call it. BAD_STATE unless the
 * event is started, IO_FAILED on an imported event whose export has gone.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_gt(struct doca_sync_event* event, uint64_t value, uint64_t mask);

/** The same as doca_sync_event_wait_gt, since both sleep. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_wait_gt_yield(struct doca_sync_event* event, uint64_t value,
                                                             uint64_t mask);

/* ---- The task that reads the value. */

struct doca_sync_event_task_get;

/** Reports the end of a task, in doca_pe_progress. The task is then the program's again. */
typedef void (*doca_sync_event_task_get_completion_cb_t)(struct doca_sync_event_task_get* task,
                                                         union doca_data task_user_data, union doca_data ctx_user_data);

/** Succeeds if the device has the get task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_task_get_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables get tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_get_set_conf(struct doca_sync_event* event,
                                                                 doca_sync_event_task_get_completion_cb_t on_success,
                                                                 doca_sync_event_task_get_completion_cb_t on_error,
                                                                 uint32_t num_tasks);

/**
 * Takes a task that reads the value into `result`, which must stay valid until the callback. Free the task with
 * doca_task_free. BAD_STATE unless its type is configured and the context is running, NO_MEMORY if all tasks are
 * allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_get_alloc_init(struct doca_sync_event* event, uint64_t* result,
                                                                   union doca_data user_data,
                                                                   struct doca_sync_event_task_get** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sync_event_task_get_as_doca_task(struct doca_sync_event_task_get* task);

/** Gives where the task stores the value. */
DOCA_EXPERIMENTAL uint64_t* doca_sync_event_task_get_get_ret_val_ptr(const struct doca_sync_event_task_get* task);

/** Sets where the task stores the value. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_get_set_ret_val_ptr(struct doca_sync_event_task_get* task,
                                                                uint64_t* result);

/* ---- The task that sets the value. */

struct doca_sync_event_task_notify_set;

/** Reports the end of a task, in doca_pe_progress. The task is then the program's again. */
typedef void (*doca_sync_event_task_notify_set_completion_cb_t)(struct doca_sync_event_task_notify_set* task,
                                                                union doca_data task_user_data,
                                                                union doca_data ctx_user_data);

/** Succeeds if the device has the set task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_task_notify_set_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables set tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_notify_set_set_conf(
    struct doca_sync_event* event, doca_sync_event_task_notify_set_completion_cb_t on_success,
    doca_sync_event_task_notify_set_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that sets the event to `value`. Free the task with doca_task_free. BAD_STATE unless its type is
 * configured and the context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_task_notify_set_alloc_init(struct doca_sync_event* event, uint64_t value, union doca_data user_data,
                                           struct doca_sync_event_task_notify_set** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sync_event_task_notify_set_as_doca_task(
    struct doca_sync_event_task_notify_set* task);

/** Gives the value that the task stores. */
DOCA_EXPERIMENTAL uint64_t
doca_sync_event_task_notify_set_get_set_val(const struct doca_sync_event_task_notify_set* task);

/** Sets the value that the task stores. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_notify_set_set_set_val(struct doca_sync_event_task_notify_set* task,
                                                                   uint64_t value);

/* ---- The task that adds to the value. */

struct doca_sync_event_task_notify_add;

/** Reports the end of a task, in doca_pe_progress. The task is then the program's again. */
typedef void (*doca_sync_event_task_notify_add_completion_cb_t)(struct doca_sync_event_task_notify_add* task,
                                                                union doca_data task_user_data,
                                                                union doca_data ctx_user_data);

/** Succeeds if the device has the add task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_task_notify_add_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables add tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the context is
 * idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_notify_add_set_conf(
    struct doca_sync_event* event, doca_sync_event_task_notify_add_completion_cb_t on_success,
    doca_sync_event_task_notify_add_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that adds `value` to the event. `fetched` gets the value before; it may be null, and must otherwise stay
 * valid until the callback. Free the task with doca_task_free. BAD_STATE unless its type is configured and the context
 * is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_task_notify_add_alloc_init(struct doca_sync_event* event, uint64_t value, uint64_t* fetched,
                                           union doca_data user_data, struct doca_sync_event_task_notify_add** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sync_event_task_notify_add_as_doca_task(
    struct doca_sync_event_task_notify_add* task);

/** Gives the amount to add. */
DOCA_EXPERIMENTAL uint64_t
doca_sync_event_task_notify_add_get_inc_val(const struct doca_sync_event_task_notify_add* task);

/** Sets the amount to add. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_notify_add_set_inc_val(struct doca_sync_event_task_notify_add* task,
                                                                   uint64_t value);

/** Gives where the value before the addition goes. */
DOCA_EXPERIMENTAL uint64_t* doca_sync_event_task_notify_add_get_fetched_val_ptr(
    const struct doca_sync_event_task_notify_add* task);

/**
 * Sets where the value before the addition goes, or null. Refused, with a logged error, while the task is in flight.
 */
DOCA_EXPERIMENTAL void doca_sync_event_task_notify_add_set_fetched_val_ptr(struct doca_sync_event_task_notify_add* task,
                                                                           uint64_t* fetched);

/* ---- The task that waits for an equal value. */

struct doca_sync_event_task_wait_eq;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a bad mask, and IO_FAILED if the context stops or the export has gone.
 */
typedef void (*doca_sync_event_task_wait_eq_completion_cb_t)(struct doca_sync_event_task_wait_eq* task,
                                                             union doca_data task_user_data,
                                                             union doca_data ctx_user_data);

/** Succeeds if the device has the wait-until-equal task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_task_wait_eq_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables wait-until-equal tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless the
 * context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_wait_eq_set_conf(
    struct doca_sync_event* event, doca_sync_event_task_wait_eq_completion_cb_t on_success,
    doca_sync_event_task_wait_eq_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that ends once (the event's value & mask) == `value`, so later tasks can overtake it. The mask is 0, 1,
 * 2, 4 or 8 adjacent bytes of ones. Free the task with doca_task_free. BAD_STATE unless its type is configured and the
 * context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_wait_eq_alloc_init(struct doca_sync_event* event, uint64_t value,
                                                                       uint64_t mask, union doca_data user_data,
                                                                       struct doca_sync_event_task_wait_eq** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sync_event_task_wait_eq_as_doca_task(
    struct doca_sync_event_task_wait_eq* task);

/** Gives the value to compare with. */
DOCA_EXPERIMENTAL uint64_t doca_sync_event_task_wait_eq_get_wait_val(const struct doca_sync_event_task_wait_eq* task);

/** Sets the value to compare with. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_wait_eq_set_wait_val(struct doca_sync_event_task_wait_eq* task,
                                                                 uint64_t value);

/** Gives the mask on the event's value. */
DOCA_EXPERIMENTAL uint64_t doca_sync_event_task_wait_eq_get_mask(const struct doca_sync_event_task_wait_eq* task);

/** Sets the mask on the event's value. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_wait_eq_set_mask(struct doca_sync_event_task_wait_eq* task, uint64_t mask);

/* ---- The task that waits for a different value. */

struct doca_sync_event_task_wait_neq;

/**
 * Reports the end of a task, in doca_pe_progress. The task is then the program's again. A task fails with INVALID_VALUE
 * for a bad mask, and IO_FAILED if the context stops or the export has gone.
 */
typedef void (*doca_sync_event_task_wait_neq_completion_cb_t)(struct doca_sync_event_task_wait_neq* task,
                                                              union doca_data task_user_data,
                                                              union doca_data ctx_user_data);

/** Succeeds if the device has the wait-until-different task, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_task_wait_neq_is_supported(const struct doca_devinfo* devinfo);

/**
 * Enables wait-until-different tasks, and sets their callbacks and how many can be allocated at once. BAD_STATE unless
 * the context is idle, NOT_SUPPORTED if the device lacks the task, INVALID_VALUE for 0 or a number above 1048576.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_wait_neq_set_conf(
    struct doca_sync_event* event, doca_sync_event_task_wait_neq_completion_cb_t on_success,
    doca_sync_event_task_wait_neq_completion_cb_t on_error, uint32_t num_tasks);

/**
 * Takes a task that ends once (the event's value & mask) != `value`, so later tasks can overtake it. The mask is 0, 1,
 * 2, 4 or 8 adjacent bytes of ones. Free the task with doca_task_free. BAD_STATE unless its type is configured and the
 * context is running, NO_MEMORY if all tasks are allocated.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_task_wait_neq_alloc_init(struct doca_sync_event* event, uint64_t value,
                                                                        uint64_t mask, union doca_data user_data,
                                                                        struct doca_sync_event_task_wait_neq** task);

/** Gives the same task as a doca_task, to submit or free it. */
DOCA_EXPERIMENTAL struct doca_task* doca_sync_event_task_wait_neq_as_doca_task(
    struct doca_sync_event_task_wait_neq* task);

/** Gives the value to compare with. */
DOCA_EXPERIMENTAL uint64_t doca_sync_event_task_wait_neq_get_wait_val(const struct doca_sync_event_task_wait_neq* task);

/** Sets the value to compare with. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_wait_neq_set_wait_val(struct doca_sync_event_task_wait_neq* task,
                                                                  uint64_t value);

/** Gives the mask on the event's value. */
DOCA_EXPERIMENTAL uint64_t doca_sync_event_task_wait_neq_get_mask(const struct doca_sync_event_task_wait_neq* task);

/** Sets the mask on the event's value. Refused, with a logged error, while the task is in flight. */
DOCA_EXPERIMENTAL void doca_sync_event_task_wait_neq_set_mask(struct doca_sync_event_task_wait_neq* task,
                                                              uint64_t mask);

/* ---- The DPA and GPUs. */

struct doca_dpa;
struct doca_dpa_sync_event;
struct doca_gpu;
struct doca_gpu_sync_event;
struct doca_sync_event_remote_net;
typedef uint64_t doca_dpa_dev_sync_event_t;
typedef uint64_t doca_dpa_dev_sync_event_remote_net_t;
typedef uint64_t doca_gpu_dev_sync_event_t;
typedef uint64_t doca_gpu_dev_sync_event_remote_net_t;

/** Gives NOT_SUPPORTED: no device can share an event with the DPA. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_is_export_to_dpa_supported(const struct doca_devinfo* devinfo);

/** Gives NOT_SUPPORTED: the DPA cannot change a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_add_publisher_location_dpa(struct doca_sync_event* event,
                                                                                         struct doca_dpa* dpa);

/** Gives NOT_SUPPORTED: the DPA cannot read a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_add_subscriber_location_dpa(struct doca_sync_event* event,
                                                                                          struct doca_dpa* dpa);

/** Gives NOT_SUPPORTED: code on the DPA cannot use a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_get_dpa_handle(struct doca_sync_event* event,
                                                                             struct doca_dpa* dpa,
                                                                             doca_dpa_dev_sync_event_t* handle);

/** Gives NOT_SUPPORTED: no device can share a peer's event with the DPA. */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_cap_remote_net_is_export_to_dpa_supported(const struct doca_devinfo* devinfo);

/** Gives NOT_SUPPORTED: code on the DPA cannot use a peer's sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_remote_net_get_dpa_handle(
    struct doca_sync_event_remote_net* event, struct doca_dpa* dpa, doca_dpa_dev_sync_event_remote_net_t* handle);

/** Gives NOT_SUPPORTED: no device can share an event with a GPU. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_cap_is_export_to_gpu_supported(const struct doca_devinfo* devinfo);

/** Gives NOT_SUPPORTED: a GPU cannot change a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_add_publisher_location_gpu(struct doca_sync_event* event,
                                                                                         struct doca_gpu* gpu);

/** Gives NOT_SUPPORTED: a GPU cannot read a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_add_subscriber_location_gpu(struct doca_sync_event* event,
                                                                                          struct doca_gpu* gpu);

/** Gives NOT_SUPPORTED: code on a GPU cannot use a sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_get_gpu_handle(struct doca_sync_event* event,
                                                                             struct doca_gpu* gpu,
                                                                             doca_gpu_dev_sync_event_t** handle);

/** Gives NOT_SUPPORTED: no device can share a peer's event with a GPU. */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_cap_remote_net_is_export_to_gpu_supported(const struct doca_devinfo* devinfo);

/** Gives NOT_SUPPORTED: code on a GPU cannot use a peer's sync event. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_sync_event_remote_net_get_gpu_handle(
    struct doca_sync_event_remote_net* event, struct doca_gpu* gpu, doca_gpu_dev_sync_event_remote_net_t* handle);

/* ---- Sharing with an RDMA peer. */

/** Succeeds if the device can export an event to an RDMA peer, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_cap_is_export_to_remote_net_supported(const struct doca_devinfo* devinfo);

/** Says that an RDMA peer changes the value. BAD_STATE while the event is started, NOT_PERMITTED if it is imported. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_add_publisher_location_remote_net(struct doca_sync_event* event);

/**
 * Gives a descriptor for doca_sync_event_remote_net_create_from_export. The event owns it, and a stop frees and revokes
 * it. BAD_STATE unless the event is started, NOT_PERMITTED if it is imported or has no remote_net publisher,
 * NOT_SUPPORTED if the profile lacks RDMA.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_export_to_remote_net(struct doca_sync_event* event,
                                                                    const uint8_t** descriptor, size_t* size);

/** Succeeds if the device can import an RDMA peer's event, else gives NOT_SUPPORTED. */
DOCA_EXPERIMENTAL doca_error_t
doca_sync_event_cap_remote_net_is_create_from_export_supported(const struct doca_devinfo* devinfo);

/**
 * Makes a handle by which RDMA tasks reach a peer's event. The caller destroys it. INVALID_VALUE for a damaged
 * descriptor, NOT_FOUND if the export has gone, NOT_SUPPORTED if the profile lacks RDMA.
 */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_remote_net_create_from_export(struct doca_dev* dev,
                                                                             const uint8_t* descriptor, size_t size,
                                                                             struct doca_sync_event_remote_net** event);

/** Frees the handle, which no task in flight may use. The peer's event stays. */
DOCA_EXPERIMENTAL doca_error_t doca_sync_event_remote_net_destroy(struct doca_sync_event_remote_net* event);

SOFTDPU_END_DECLS

#endif
