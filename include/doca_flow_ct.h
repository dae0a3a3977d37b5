/* SPDX-License-Identifier: Apache-2.0 */
/**
 * Connection tracking: a pipe of the type DOCA_FLOW_PIPE_CT that finds TCP and UDP packets by their 5-tuple and zone.
 * The program adds each connection, and the pipe keeps no TCP state. Its queues are numbered after Flow's own.
 */
#ifndef DOCA_FLOW_CT_H_
#define DOCA_FLOW_CT_H_

#include <doca_bitfield.h>
#include <doca_flow.h>

SOFTDPU_BEGIN_DECLS

struct doca_devinfo;
struct doca_flow_ct_cfg;

/** Gives the mark of a connection from the `hash.fdir.hi` of an mbuf, or 0. */
#define DOCA_FLOW_CT_MARK_FROM_DPDK(fdir) (DOCA_BETOH32((fdir) + 1) >> 8)

/** Of these, NO_AGING, NO_COUNTER and ITERATOR have an effect. The others only tune a card. */
enum doca_flow_ct_flags {
    DOCA_FLOW_CT_FLAG_STATS = 1 << 0,
    DOCA_FLOW_CT_FLAG_WORKER_STATS = 1 << 1,
    DOCA_FLOW_CT_FLAG_NO_AGING = 1 << 2,
    DOCA_FLOW_CT_FLAG_ASYMMETRIC_TUNNEL = 1 << 3,
    DOCA_FLOW_CT_FLAG_NO_COUNTER = 1 << 4,
    DOCA_FLOW_CT_FLAG_ITERATOR = 1 << 5,
    DOCA_FLOW_CT_FLAG_DUP_FILTER_UDP_ONLY = 1 << 6,
    DOCA_FLOW_CT_FLAG_ORIGIN_WIRE = 1 << 7,
    DOCA_FLOW_CT_FLAG_REPLY_WIRE = 1 << 8
};

enum doca_flow_ct_entry_flags {
    DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT = 1 << 0, /**< No operation waits, with or without it. */
    DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN = 1 << 1,
    DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY = 1 << 2,
    DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN = 1 << 3,
    DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_REPLY = 1 << 4,
    DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN = 1 << 5,
    DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY = 1 << 6,
    DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_SHARED = 1 << 7, /**< Each direction reports the sum of both. */
    DOCA_FLOW_CT_ENTRY_FLAGS_ENTRY_FINALIZE = 1 << 8,
    DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS = 1 << 9,
    DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_ORIGIN = 1 << 10,
    DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY = 1 << 11,
    DOCA_FLOW_CT_ENTRY_FLAGS_STATS_UPDATES = 1 << 12
};

struct doca_flow_ct_meta {
    struct doca_flow_meta flow;
    doca_be32_t mark; /**< 24 bits that reach the program with each packet. */
};

struct doca_flow_ct_match4 {
    struct doca_flow_header_l4_port l4_port;
    doca_be32_t src_ip;
    doca_be32_t dst_ip;
    doca_be32_t metadata; /**< The zone. */
    uint8_t next_proto;
};

struct doca_flow_ct_match6 {
    struct doca_flow_header_l4_port l4_port;
    doca_be32_t src_ip[4];
    doca_be32_t dst_ip[4];
    doca_be32_t metadata; /**< The zone. */
    uint8_t next_proto;
};

/** One direction of a connection. The call's flags say which member counts. */
struct doca_flow_ct_match {
    union {
        struct doca_flow_ct_match4 ipv4;
        struct doca_flow_ct_match6 ipv6;
    };
};

struct doca_flow_ct_ip4 {
    doca_be32_t src_ip;
    doca_be32_t dst_ip;
};

struct doca_flow_ct_ip6 {
    doca_be32_t src_ip[4];
    doca_be32_t dst_ip[4];
};

/** A direction's values for one of the pipe's sets of actions. With the type NONE, it has no actions. */
struct doca_flow_ct_actions {
    enum doca_flow_resource_type resource_type;
    union {
        uint32_t action_handle; /**< For SHARED. */
        struct {
            uint32_t action_idx;
            struct doca_flow_ct_meta meta;
            struct doca_flow_header_l4_port l4_port;
            union {
                struct doca_flow_ct_ip4 ip4;
                struct doca_flow_ct_ip6 ip6;
            };
        } data;
    };
};

/** Follows the callback for a connection's removal, if it has ENTRY_FINALIZE. It may still get and query `entry`. */
typedef void (*doca_flow_ct_entry_finalize_cb)(struct doca_flow_pipe* pipe, void* entry, uint16_t queue, void* context);

/** Gets one connection of a walk. */
typedef void (*doca_flow_ct_iterate_cb)(uint16_t queue, struct doca_flow_pipe* pipe, struct doca_flow_pipe_entry* entry,
                                        void* context);

/* ---- Setting up */

/** NOT_SUPPORTED unless the device is a physical function. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cap_is_dev_supported(const struct doca_devinfo* devinfo);

/** Creates a configuration for doca_flow_ct_init. Free it with doca_flow_ct_cfg_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_create(struct doca_flow_ct_cfg** cfg);

/** Frees the configuration, which is not needed after doca_flow_ct_init. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_destroy(struct doca_flow_ct_cfg* cfg);

/** Sets the bits of doca_flow_ct_flags. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_flags(struct doca_flow_ct_cfg* cfg, uint32_t flags);

/** Sets how many queues each port has for connections. Required; doca_flow_ct_init takes 1 to 1024. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_queues(struct doca_flow_ct_cfg* cfg, uint32_t count);

/** Sets how many connections each pipe holds: `total`, or if that is 0, the sum. IPv6 needs `ipv6` above 0. Required.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_connections(struct doca_flow_ct_cfg* cfg, uint32_t ipv4,
                                                                uint32_t ipv6, uint32_t total);

/**
 * Says whether a direction matches inside a tunnel, which bits of one word of the metadata are its zone, and which bits
 * its actions write in a pipe that has no sets of actions. Null masks are 0. With a `mark` other than 0, actions write
 * all of the mark, in any pipe.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_direction(struct doca_flow_ct_cfg* cfg, bool is_reply,
                                                              bool match_inner, const struct doca_flow_meta* zone_mask,
                                                              const struct doca_flow_ct_meta* modify_mask);

/** Sets how many shared actions each pipe may have. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_user_actions(struct doca_flow_ct_cfg* cfg, uint32_t count);

/** Sets the callback for connections that have ended. It may be null. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_entry_finalize_cb(struct doca_flow_ct_cfg* cfg,
                                                                      doca_flow_ct_entry_finalize_cb callback);

/** Has no effect, since shared actions need no queue. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_ctrl_queues(struct doca_flow_ct_cfg* cfg, uint32_t count);

/** Has no effect, since aging runs in doca_flow_aging_handle. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_aging_core(struct doca_flow_ct_cfg* cfg, uint32_t core);

/** Has no effect, since every connection can count each direction. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_counter_asymmetric(struct doca_flow_ct_cfg* cfg, uint32_t count);

/** Has no effect, since doca_flow_ct_entry_prepare searches all connections that have been added. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_dup_filter_size(struct doca_flow_ct_cfg* cfg, uint32_t count);

/** Has no effect, since all zones share the pipe's room. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_cfg_set_max_connections_per_zone(struct doca_flow_ct_cfg* cfg,
                                                                             uint32_t count);

/** Turns connection tracking on. BAD_STATE unless it comes after doca_flow_init and before any port starts. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_init(const struct doca_flow_ct_cfg* cfg);

/** Turns connection tracking off, and destroys the pipes that still do it. */
DOCA_EXPERIMENTAL void doca_flow_ct_destroy(void);

/**
 * Gives handles for forwards that connections may have in place of their pipe's. BAD_STATE once the port has that pipe;
 * NOT_SUPPORTED for a forward to anything but a pipe or a port, or a drop; TOO_BIG past 256. The handles end at
 * doca_flow_port_pipes_flush or doca_flow_ct_destroy, and until then the pipes that they lead to cannot be destroyed.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_fwd_register(struct doca_flow_port* port, uint32_t count,
                                                         struct doca_flow_fwd fwds[], uint32_t handles[]);

/* ---- Connections */

/**
 * Gives the connection that has the origin, or with DUP_FILTER_REPLY the reply, and sets `found`, which may be null. If
 * there is none, that is NOT_FOUND, unless ALLOC_ON_MISS makes one for doca_flow_ct_add_entry; FULL if there is no
 * room. The hashes are only kept for doca_flow_ct_get_entry.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_entry_prepare(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                          const struct doca_flow_ct_match* origin, uint32_t origin_hash,
                                                          const struct doca_flow_ct_match* reply, uint32_t reply_hash,
                                                          struct doca_flow_pipe_entry** entry, bool* found);

/**
 * Adds the directions that the flags name, on the queue that prepared the connection. A null reply is the origin
 * reversed, and null actions are none. A timeout of 0 never ages. A forward is from doca_flow_ct_fwd_register,
 * or 0 for the pipe's. AGAIN if the queue is full. Flow's entry callback gets `context`. With a direction's
 * DUP_FILTER, here or at doca_flow_ct_entry_prepare, it is ALREADY_EXIST if a connection of any queue has that
 * direction. After an error the connection is still prepared.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_add_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                      const struct doca_flow_ct_match* origin,
                                                      const struct doca_flow_ct_match* reply,
                                                      const struct doca_flow_ct_actions* origin_actions,
                                                      const struct doca_flow_ct_actions* reply_actions,
                                                      uint32_t origin_fwd, uint32_t reply_fwd, uint32_t timeout_s,
                                                      void* context, struct doca_flow_pipe_entry* entry);

/**
 * Replaces the timeout, which begins anew, and the actions and the forward of each direction whose actions are not
 * null. INVALID_VALUE for a forward without actions. Otherwise fails as doca_flow_ct_add_entry does.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_update_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                         struct doca_flow_pipe_entry* entry,
                                                         const struct doca_flow_ct_actions* origin_actions,
                                                         const struct doca_flow_ct_actions* reply_actions,
                                                         uint32_t origin_fwd, uint32_t reply_fwd, uint32_t timeout_s);

/**
 * Removes a connection, whose handle lasts until its callbacks have returned. One that was only prepared ends at once,
 * without a callback. AGAIN if the queue is full.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_rm_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                     struct doca_flow_pipe_entry* entry);

/** Gives what a connection was added with. A direction that it lacks is all zeros. Any result may be null. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_get_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                      struct doca_flow_pipe_entry* entry,
                                                      struct doca_flow_ct_match* origin,
                                                      struct doca_flow_ct_match* reply, uint64_t* entry_flags,
                                                      uint32_t* origin_hash, uint32_t* reply_hash);

/**
 * Gives a connection's counters, and the time of its last packet in seconds since 1970, or 0. Any result may be null.
 * INVALID_VALUE if it has no counter.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_query_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t flags,
                                                        struct doca_flow_pipe_entry* entry,
                                                        struct doca_flow_resource_query* origin,
                                                        struct doca_flow_resource_query* reply, uint64_t* last_hit_s);

/**
 * Runs the callbacks of a queue's operations, and then those of a walk: at most `most`, or with 0 all, but enough to
 * leave `least_room`. A queue has 512 places, and each direction of an operation takes one. `room` may be null.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_entries_process(struct doca_flow_port* port, uint16_t queue,
                                                            uint32_t least_room, uint32_t most, uint32_t* room);

/** Begins a walk over the connections, which doca_flow_ct_entries_process delivers. Needs DOCA_FLOW_CT_FLAG_ITERATOR.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_pipe_iterate(struct doca_flow_pipe* pipe, doca_flow_ct_iterate_cb callback,
                                                         void* context);

/** Keeps the `data` of each of the actions under a handle. NO_MEMORY past doca_flow_ct_cfg_set_user_actions. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_actions_add_shared(uint16_t queue, struct doca_flow_pipe* pipe,
                                                               const struct doca_flow_ct_actions* actions,
                                                               uint32_t count, uint32_t* handles);

/** Ends those handles. Connections that have the actions keep them. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_ct_actions_rm_shared(uint16_t queue, struct doca_flow_pipe* pipe,
                                                              const uint32_t* handles, uint32_t count);

SOFTDPU_END_DECLS

#endif
