/* SPDX-License-Identifier: Apache-2.0 */
/* The contract between a UROM worker process and the shared objects that it loads. It needs UCX's headers.
 *
 * A plugin exports two functions:
 *     doca_error_t urom_plugin_get_iface(struct urom_plugin_iface* iface);
 *     doca_error_t urom_plugin_get_version(uint64_t* version);
 * The worker calls a plugin from one thread. softdpu/urom_plugin.h has optional additions. */
#ifndef DOCA_UROM_PLUGIN_H_
#define DOCA_UROM_PLUGIN_H_

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <ucs/datastruct/list.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

#define DOCA_UROM_PLUGIN_NAME_MAX_LEN 48

/** A plugin that the daemon has found. */
struct doca_urom_service_plugin_info {
    uint64_t id; /**< A single bit, so that ids can be joined with |. */
    uint64_t version;
    char plugin_name[DOCA_UROM_PLUGIN_NAME_MAX_LEN]; /**< The file's name without ".so". */
};

/* ---- Commands and notifications */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

/** A command from a host. `len` counts the plugin's own bytes, which follow the header. */
struct urom_worker_cmd {
    uint64_t type; /**< The plugin's id. */
    uint64_t urom_context;
    uint64_t len;
    uint8_t plugin_cmd[];
};

/**
 * The answer to a command. `type` and `urom_context` are copied from the command, `len` counts the plugin's own bytes,
 * and `status` becomes the status of the host's task.
 */
struct urom_worker_notify {
    uint64_t type;
    uint64_t urom_context;
    uint64_t len;
    doca_error_t status;
    uint32_t reserved;
    uint8_t plugin_notif[];
};

/**
 * A command in a list. The worker allocates it with malloc, and the plugin frees each one that it takes off the list.
 */
struct urom_worker_cmd_desc {
    ucs_list_link_t entry;
    uint64_t dest_id; /**< Names the host's connection. */
    struct urom_worker_cmd worker_cmd;
};

/** A notification in a list. The plugin allocates it with malloc, and the worker frees it. */
struct urom_worker_notif_desc {
    ucs_list_link_t entry;
    uint64_t dest_id; /**< Copied from the command. */
    struct urom_worker_notify worker_notif;
};

#pragma GCC diagnostic pop

/* ---- What the plugin supplies */

struct urom_worker_ctx;

/** The plugin's entry points, which its urom_plugin_get_iface fills in. */
struct urom_plugin_iface {
    DOCA_STRUCT_START;
    doca_error_t (*open)(struct urom_worker_ctx* ctx);
    void (*close)(struct urom_worker_ctx* ctx);
    /**
     * Writes the address by which other workers reach this one. If `*length` is too small, sets it and gives
     * INVALID_VALUE. This is the only member that may be null.
     */
    doca_error_t (*addr)(struct urom_worker_ctx* ctx, void* address, size_t* length);
    /** Takes urom_worker_cmd_desc items. An error fails the host's task. */
    doca_error_t (*worker_cmd)(struct urom_worker_ctx* ctx, ucs_list_link_t* commands);
    /** Appends urom_worker_notif_desc items, or gives EMPTY. */
    doca_error_t (*progress)(struct urom_worker_ctx* ctx, ucs_list_link_t* notifications);
    /** Writes the header and the plugin's bytes. *length is the room on entry, and the size on return. */
    doca_error_t (*notif_pack)(struct urom_worker_notify* notification, size_t* length, void* packed);
};

/* ---- What the worker supplies */

/**
 * Lookups of the members of running domains, which plugins call through the functions below. Within `worker_cmd`, only
 * the domains of the host that sent the command count. The newest domain that has the member answers.
 */
struct urom_domain_lookups_iface {
    doca_error_t (*addr_lookup)(struct urom_worker_ctx* ctx, uint64_t domain_id, void** addr);
    doca_error_t (*seg_lookup)(struct urom_worker_ctx* ctx, uint64_t domain_id, uint64_t va, int* seg);
    doca_error_t (*memh_lookup)(struct urom_worker_ctx* ctx, uint64_t domain_id, int seg, size_t* len, void** memh);
    doca_error_t (*mkey_lookup)(struct urom_worker_ctx* ctx, uint64_t domain_id, int seg, size_t* len, void** rkey);
};

/** One plugin's instance in a worker process. */
struct urom_worker_ctx {
    struct urom_plugin_iface iface;
    struct urom_domain_lookups_iface domain_iface;
    void* plugin_ctx; /**< For the plugin's own state. */
};

/**
 * Gets the address that the same plugin gave on the worker of the member `domain_id`. The pointer is valid until the
 * domain stops. NOT_FOUND if no running domain has such an address.
 */
static inline doca_error_t doca_urom_worker_domain_addr_lookup(struct urom_worker_ctx* ctx, uint64_t domain_id,
                                                               void** addr) {
    return ctx->domain_iface.addr_lookup(ctx, domain_id, addr);
}

/**
 * Gets the number of the member's buffer that holds the host address `va`. Buffers are numbered from 0, in the order of
 * doca_urom_domain_add_buffer. NOT_FOUND if there is no such member or buffer.
 */
static inline doca_error_t doca_urom_worker_domain_seg_lookup(struct urom_worker_ctx* ctx, uint64_t domain_id,
                                                              uint64_t va, int* seg) {
    return ctx->domain_iface.seg_lookup(ctx, domain_id, va, seg);
}

/**
 * Gets the `memh` that the member's host gave for its buffer `seg`. The pointer is valid until the domain stops.
 * NOT_FOUND if there is no such member or buffer.
 */
static inline doca_error_t doca_urom_worker_domain_memh_lookup(struct urom_worker_ctx* ctx, uint64_t domain_id, int seg,
                                                               size_t* len, void** memh) {
    return ctx->domain_iface.memh_lookup(ctx, domain_id, seg, len, memh);
}

/**
 * Gets the `mkey` that the member's host gave for its buffer `seg`. The pointer is valid until the domain stops.
 * NOT_FOUND if there is no such member or buffer.
 */
static inline doca_error_t doca_urom_worker_domain_mkey_lookup(struct urom_worker_ctx* ctx, uint64_t domain_id, int seg,
                                                               size_t* len, void** rkey) {
    return ctx->domain_iface.mkey_lookup(ctx, domain_id, seg, len, rkey);
}

SOFTDPU_END_DECLS

#endif
