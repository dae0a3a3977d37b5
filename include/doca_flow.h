/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Steers packets through pipes of rules, in VNF or switch mode. Initialise, start and pair the ports, create pipes from
 * the last to the root, and add entries. docs/reference/flow.md is the manual. Any thread may call, and the threads of
 * different queues run side by side. Rules may change while packets flow. Calls on rules give INVALID_VALUE for a
 * stopped port, a destroyed pipe or a removed entry.
 */
#ifndef DOCA_FLOW_H_
#define DOCA_FLOW_H_

#include <stdio.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_flow_rule.h>
#include <softdpu/compat_note.h>

SOFTDPU_BEGIN_DECLS

struct doca_dev;
struct doca_dev_rep;
struct doca_flow_cfg;
struct doca_flow_definitions;
struct doca_flow_parser;
struct doca_flow_pipe_cfg;
struct doca_flow_pipe_entry;
struct doca_flow_port;
struct doca_flow_port_cfg;
struct doca_flow_tune_cfg;

/* ---- Callbacks */

/** What happened to an entry: it was added, removed, updated, or found idle by doca_flow_aging_handle. */
enum doca_flow_entry_op {
    DOCA_FLOW_ENTRY_OP_ADD,
    DOCA_FLOW_ENTRY_OP_DEL,
    DOCA_FLOW_ENTRY_OP_UPD,
    DOCA_FLOW_ENTRY_OP_AGED
};

/** An entry is IN_PROCESS while an operation on it waits for doca_flow_entries_process. */
enum doca_flow_entry_status {
    DOCA_FLOW_ENTRY_STATUS_IN_PROCESS,
    DOCA_FLOW_ENTRY_STATUS_SUCCESS,
    DOCA_FLOW_ENTRY_STATUS_ERROR
};

/**
 * Reports an operation on an entry, or its aging. `context` is the one that the entry was added with. `status` is
 * always SUCCESS, since a bad operation is refused at once. After DEL the handle is invalid once the callback returns.
 */
typedef void (*doca_flow_entry_process_cb)(struct doca_flow_pipe_entry* entry, uint16_t queue,
                                           enum doca_flow_entry_status status, enum doca_flow_entry_op op,
                                           void* context);

enum doca_flow_pipe_op { DOCA_FLOW_PIPE_OP_CONGESTION_REACHED, DOCA_FLOW_PIPE_OP_RESIZED, DOCA_FLOW_PIPE_OP_DESTROYED };
enum doca_flow_pipe_status { DOCA_FLOW_PIPE_STATUS_SUCCESS = 1, DOCA_FLOW_PIPE_STATUS_ERROR };

/**
 * Reports that a pipe was destroyed; within the add that makes it so, that it is congested; or within
 * doca_flow_entries_process, that it is resized. `context` is from doca_flow_pipe_cfg_set_user_ctx.
 */
typedef void (*doca_flow_pipe_process_cb)(struct doca_flow_pipe* pipe, enum doca_flow_pipe_status status,
                                          enum doca_flow_pipe_op op, void* context);

/* ---- The library */

/** The kinds of resource that many entries can name by id. */
enum doca_flow_shared_resource_type {
    DOCA_FLOW_SHARED_RESOURCE_METER,
    DOCA_FLOW_SHARED_RESOURCE_COUNTER,
    DOCA_FLOW_SHARED_RESOURCE_RSS,
    DOCA_FLOW_SHARED_RESOURCE_PSP,
    DOCA_FLOW_SHARED_RESOURCE_ENCAP,
    DOCA_FLOW_SHARED_RESOURCE_DECAP,
    DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA
};

/** Whether counters, meters and shared ids come from one pool for the library, or from one for each port. */
enum doca_flow_resource_mode { DOCA_FLOW_RESOURCE_MODE_SYSTEM, DOCA_FLOW_RESOURCE_MODE_PORT };

/** Creates a configuration for doca_flow_init. Free it with doca_flow_cfg_destroy. */
DOCA_STABLE doca_error_t doca_flow_cfg_create(struct doca_flow_cfg** cfg);

/** Frees the configuration, which Flow does not need after doca_flow_init. */
DOCA_STABLE doca_error_t doca_flow_cfg_destroy(struct doca_flow_cfg* cfg);

/** Copies the mode: words separated by commas, such as "vnf,hws" or "switch,expert". doca_flow_init needs it. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_mode_args(struct doca_flow_cfg* cfg, const char* mode);

/** Sets how many queues each port has for operations on entries. Required; doca_flow_init takes 1 to 1024. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_pipe_queues(struct doca_flow_cfg* cfg, uint16_t count);

/** Sets how many unprocessed operations a queue holds; 512 by default. doca_flow_init takes 1 to 2^20. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_queue_depth(struct doca_flow_cfg* cfg, uint32_t depth);

/** Sets the callback for operations on entries, and for aging. Null means none. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_cb_entry_process(struct doca_flow_cfg* cfg,
                                                            doca_flow_entry_process_cb callback);

/** Sets the callback that runs when a pipe is destroyed. Null means none. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_cb_pipe_process(struct doca_flow_cfg* cfg,
                                                           doca_flow_pipe_process_cb callback);

/** Chooses where resources come from; SYSTEM by default. INVALID_VALUE for an unknown mode. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_cfg_set_resource_mode(struct doca_flow_cfg* cfg,
                                                               enum doca_flow_resource_mode mode);

/** Sets how many entries may have a counter of their own, in system mode; 0 by default. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_counters(struct doca_flow_cfg* cfg, uint32_t count);

/** Sets how many entries may have a meter of their own, in system mode; 0 by default. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_meters(struct doca_flow_cfg* cfg, uint32_t count);

/** Allows the ids from 0 to `count` - 1 for a shared type, in system mode. INVALID_VALUE for an unknown type. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_shared_resource(struct doca_flow_cfg* cfg, uint32_t count,
                                                              enum doca_flow_shared_resource_type type);

/** How much NVIDIA's tune server records. The values are inferred. */
enum doca_flow_tune_profile {
    DOCA_FLOW_TUNE_PROFILE_DISABLED,
    DOCA_FLOW_TUNE_PROFILE_LIGHT,
    DOCA_FLOW_TUNE_PROFILE_FULL
};

/** Creates a configuration for doca_flow_cfg_set_tune_cfg. Free it with doca_flow_tune_cfg_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_cfg_create(struct doca_flow_tune_cfg** cfg);

/** Frees the configuration, which Flow does not need after doca_flow_cfg_set_tune_cfg. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_cfg_destroy(struct doca_flow_tune_cfg* cfg);

/** Has no effect: `softdpu flow` always shows everything. INVALID_VALUE for an unknown profile. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_cfg_set_profile(struct doca_flow_tune_cfg* cfg,
                                                              enum doca_flow_tune_profile profile);

/** Has no effect: `softdpu flow` needs no configuration. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_cfg_set_tune_cfg(struct doca_flow_cfg* cfg,
                                                          struct doca_flow_tune_cfg* tune_cfg);

/** Has no effect: ACL entries may collide any number of times. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_acl_collisions(struct doca_flow_cfg* cfg, uint8_t count);

/** Copies the key of the RSS hash. INVALID_VALUE unless it has 40 bytes. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_rss_key(struct doca_flow_cfg* cfg, const uint8_t* key, uint32_t length);

/** Copies the members that the program's match and actions structs have behind DOCA's. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_definitions(struct doca_flow_cfg* cfg,
                                                       const struct doca_flow_definitions* definitions);

/**
 * Initialises Flow for the process, from a copy of `cfg`. BAD_STATE if it is initialised already; NOT_SUPPORTED for the
 * mode "remote_vnf"; INVALID_VALUE for any other mode without "vnf" or "switch", or a number or depth of queues out
 * of range.
 */
DOCA_STABLE doca_error_t doca_flow_init(struct doca_flow_cfg* cfg);

/** Stops the ports that still run, and frees Flow's resources. doca_flow_init may then be called again. */
DOCA_STABLE void doca_flow_destroy(void);

/* ---- Ports */

/** The kinds of resource that a port has in port mode. */
enum doca_flow_resource {
    DOCA_FLOW_RESOURCE_METER,
    DOCA_FLOW_RESOURCE_COUNTER,
    DOCA_FLOW_RESOURCE_RSS,
    DOCA_FLOW_RESOURCE_PSP,
    DOCA_FLOW_RESOURCE_ENCAP,
    DOCA_FLOW_RESOURCE_DECAP,
    DOCA_FLOW_RESOURCE_IPSEC_SA
};

/**
 * A port's role among the processes that have a port on one device. The first of these states that a process is in gets
 * all arriving packets, except that UNCONNECTED never gets any. A port may send in every state.
 */
enum doca_flow_port_operation_state {
    DOCA_FLOW_PORT_OPERATION_STATE_ACTIVE,
    DOCA_FLOW_PORT_OPERATION_STATE_ACTIVE_READY_TO_SWAP,
    DOCA_FLOW_PORT_OPERATION_STATE_STANDBY,
    DOCA_FLOW_PORT_OPERATION_STATE_UNCONNECTED
};

/** Where an arriving packet goes if no pipe decides: to the kernel, over all queues by RSS, or nowhere. */
enum doca_flow_port_default_miss_type {
    DOCA_FLOW_PORT_DEFAULT_MISS_KERNEL,
    DOCA_FLOW_PORT_DEFAULT_MISS_RSS,
    DOCA_FLOW_PORT_DEFAULT_MISS_DROP
};

/** The result of a query. `ipsec_sa` is for a security association: the highest number that it has sent or accepted. */
struct doca_flow_resource_query {
    union {
        struct {
            uint64_t total_bytes;
            uint64_t total_pkts;
        } counter;
        struct {
            uint64_t current_sn;
        } ipsec_sa;
    };
};

/** Creates a configuration for doca_flow_port_start. Free it with doca_flow_port_cfg_destroy. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_create(struct doca_flow_port_cfg** cfg);

/** Frees the configuration, which a started port does not need. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_destroy(struct doca_flow_port_cfg* cfg);

/** Sets the id by which forwards name the port. Required. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_port_id(struct doca_flow_port_cfg* cfg, uint16_t id);

/** Sets the port's device, which must be open and stays the caller's. A representor's port may have null. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_dev(struct doca_flow_port_cfg* cfg, struct doca_dev* dev);

/**
 * Sets how many resources of a kind the port has in port mode, shared and unshared together; 0 by default.
 * INVALID_VALUE for an unknown kind.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_nr_resources(struct doca_flow_port_cfg* cfg,
                                                                   enum doca_flow_resource resource, uint32_t count);

/** Sets how many bytes doca_flow_port_priv_data provides; 0 by default. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_priv_data_size(struct doca_flow_port_cfg* cfg, uint16_t size);

/** Says that the program keeps IPsec's sequence numbers itself. Actions with `sn_en` then give INVALID_VALUE. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_ipsec_sn_offload_disable(struct doca_flow_port_cfg* cfg);

/** Has no effect: the arguments are for a card's driver. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_devargs(struct doca_flow_port_cfg* cfg, const char* devargs);

/**
 * Limits the port's memory for actions. An entry takes 64 bytes of it if it gives its own encap, or values for more
 * than one word of 32 bits (inferred). Without this call there is no limit, and such a pipe is a finding.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_actions_mem_size(struct doca_flow_port_cfg* cfg, uint32_t size);

/** Has no effect: no thread is needed to refresh counters. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_service_threads_core(struct doca_flow_port_cfg* cfg,
                                                                           uint32_t core);

/** Has no effect: counters are always current. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_service_threads_cycle(struct doca_flow_port_cfg* cfg,
                                                                            uint32_t milliseconds);

/**
 * Starts a port, and connects it to its wire from SOFTDPU_PORTS or to its device's DPDK port. End it with
 * doca_flow_port_stop. BAD_STATE before doca_flow_init; INVALID_VALUE without an id and a device; ALREADY_EXIST if a
 * started port has either.
 */
DOCA_STABLE doca_error_t doca_flow_port_start(const struct doca_flow_port_cfg* cfg, struct doca_flow_port** port);

/**
 * Destroys the port's pipes, and stops and frees the port. Stop a switch's representors before its own port.
 * INVALID_VALUE unless it is started.
 */
DOCA_STABLE doca_error_t doca_flow_port_stop(struct doca_flow_port* port);

/**
 * Lets the pipes of `port` forward to `other`; the opposite direction needs its own call. INVALID_VALUE if the two are
 * the same, or either is not started.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_pair(struct doca_flow_port* port, struct doca_flow_port* other);

/**
 * Returns the bytes reserved by doca_flow_port_cfg_set_priv_data_size. They start as zero, and last until the port
 * stops.
 */
DOCA_STABLE uint8_t* doca_flow_port_priv_data(struct doca_flow_port* port);

/** Destroys the port's pipes and their entries. What other ports' pipes forward to them is dropped from then on. */
DOCA_STABLE void doca_flow_port_pipes_flush(struct doca_flow_port* port);

/**
 * Sets where an arriving packet goes if no pipe decides; KERNEL at first. `count` turns on a counter of such packets,
 * which then stays on. INVALID_VALUE for an unknown type.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_update_default_miss(struct doca_flow_port* port,
                                                                  enum doca_flow_port_default_miss_type type,
                                                                  bool count);

/**
 * Reads the counter of packets that took the port's default. INVALID_VALUE unless doca_flow_port_update_default_miss
 * has turned it on.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_query_default_miss(struct doca_flow_port* port,
                                                                 struct doca_flow_resource_query* result);

/** Makes the port a representor's, unless that is null. It starts only in switch mode, after its parent's port. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_dev_rep(struct doca_flow_port_cfg* cfg,
                                                        struct doca_dev_rep* representor);

/**
 * Sets the state in which the port starts; the default is ACTIVE. Unless it is UNCONNECTED, the start gives
 * ALREADY_EXIST if another process has set that state on the device, or is in it on the port's wire. A representor's
 * port has the state of its switch instead.
 */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_operation_state(struct doca_flow_port_cfg* cfg,
                                                                enum doca_flow_port_operation_state state);

/**
 * Changes the state of the port, or in switch mode of all ports of its switch. A process that thereby loses the packets
 * reads none after the call, and no packet is lost or duplicated. ALREADY_EXIST, and no change, if the state is taken,
 * as doca_flow_port_cfg_set_operation_state describes.
 */
DOCA_STABLE doca_error_t doca_flow_port_operation_state_modify(struct doca_flow_port* port,
                                                               enum doca_flow_port_operation_state state);

/**
 * Returns the port that has the pipes and queues of the switch that `port` is on, which is its physical function's. For
 * null, that is the switch of the port with the lowest id. Returns null outside switch mode.
 */
DOCA_STABLE struct doca_flow_port* doca_flow_port_switch_get(const struct doca_flow_port* port);

/** The headers of a flow that is to go into a tunnel. */
struct doca_flow_entropy_format {
    enum doca_flow_l3_type l3_type;
    union {
        struct doca_flow_header_ip4 ip4;
        struct doca_flow_header_ip6 ip6;
    };
    bool is_transport; /**< Whether the ports count. */
    struct doca_flow_header_l4_port transport;
};

/**
 * Gives the big-endian hash of the flow's addresses, protocol and ports that a card would use as a tunnel's UDP source
 * port. INVALID_VALUE without an `l3_type`.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_calc_entropy(struct doca_flow_port* port,
                                                           struct doca_flow_entropy_format* header, uint16_t* entropy);

/* ---- Shared resources */

/** A shared resource's settings. Its type says which member counts; a counter needs none. */
struct doca_flow_shared_resource_cfg {
    union {
        struct doca_flow_resource_meter_cfg meter_cfg;
        struct doca_flow_resource_rss_cfg rss_cfg;
        struct doca_flow_resource_psp_cfg psp_cfg;
        struct doca_flow_resource_encap_cfg encap_cfg;
        struct doca_flow_resource_decap_cfg decap_cfg;
        struct doca_flow_resource_ipsec_sa_cfg ipsec_sa_cfg;
    };
};

/**
 * Takes a free id for a shared resource of the port. Configure it before a rule names it, unless it is a counter, and
 * give it back with doca_flow_port_shared_resource_put. BAD_STATE unless Flow is in port mode; EMPTY if none is left.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_get(struct doca_flow_port* port,
                                                                  enum doca_flow_shared_resource_type type,
                                                                  uint32_t* id);

/**
 * Configures a shared resource of the port from a copy of `cfg`. Entries that name it see the change at once. BAD_STATE
 * unless Flow is in port mode; INVALID_VALUE for an id that was not taken, or bad settings.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_set_cfg(struct doca_flow_port* port,
                                                                      enum doca_flow_shared_resource_type type,
                                                                      uint32_t id,
                                                                      struct doca_flow_shared_resource_cfg* cfg);

/**
 * Reads `count` shared counters or associations of the port into `results`. BAD_STATE unless Flow is in port mode;
 * NOT_SUPPORTED for any other type; INVALID_VALUE for an id that was not taken.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resources_query(struct doca_flow_port* port,
                                                                     enum doca_flow_shared_resource_type type,
                                                                     uint32_t* ids,
                                                                     struct doca_flow_resource_query* results,
                                                                     uint32_t count);

/**
 * Frees a shared resource of the port, and its id. BAD_STATE unless Flow is in port mode; IN_USE while a pipe or an
 * entry names it; INVALID_VALUE for an id that was not taken.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_put(struct doca_flow_port* port,
                                                                  enum doca_flow_shared_resource_type type,
                                                                  uint32_t id);

/**
 * Configures the shared resource `id` from a copy of `cfg`. Entries that name it see the change at once. BAD_STATE
 * unless Flow is initialised in system mode; INVALID_VALUE for bad settings, or an id that
 * doca_flow_cfg_set_nr_shared_resource did not allow.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_shared_resource_set_cfg(enum doca_flow_shared_resource_type type, uint32_t id,
                                                                 struct doca_flow_shared_resource_cfg* cfg);

/**
 * Only checks the ids, since every port can use them; `owner` is ignored and may be null. BAD_STATE unless Flow is
 * initialised in system mode; INVALID_VALUE for an id that is out of range, or is neither configured nor a counter's.
 */
DOCA_STABLE doca_error_t doca_flow_shared_resources_bind(enum doca_flow_shared_resource_type type, uint32_t* ids,
                                                         uint32_t count, void* owner);

/**
 * Reads `count` shared counters or associations into `results`. BAD_STATE unless Flow is initialised in system mode;
 * NOT_SUPPORTED for other resource types; INVALID_VALUE for an undefined type, or an id out of range.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_shared_resources_query(enum doca_flow_shared_resource_type type, uint32_t* ids,
                                                                struct doca_flow_resource_query* results,
                                                                uint32_t count);

/* ---- Pipes */

/** How a pipe picks an entry for a packet. Each type has its own call to add entries. */
enum doca_flow_pipe_type {
    DOCA_FLOW_PIPE_BASIC,
    DOCA_FLOW_PIPE_CONTROL,
    DOCA_FLOW_PIPE_LPM,
    DOCA_FLOW_PIPE_CT, /**< See doca_flow_ct.h. */
    DOCA_FLOW_PIPE_ACL,
    DOCA_FLOW_PIPE_ORDERED_LIST,
    DOCA_FLOW_PIPE_HASH
};

/**
 * DEFAULT is for packets that arrive, and EGRESS for those that leave. The secure domains are the same two, with the
 * same roots, for pipes that decrypt or encrypt.
 */
enum doca_flow_pipe_domain {
    DOCA_FLOW_PIPE_DOMAIN_DEFAULT,
    DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
    DOCA_FLOW_PIPE_DOMAIN_EGRESS,
    DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS
};

/** A destination outside Flow, for doca_flow_get_target. */
enum doca_flow_target_type { DOCA_FLOW_TARGET_KERNEL };

/** Creates a configuration for pipes of a started port (else INVALID_VALUE). Free it with doca_flow_pipe_cfg_destroy.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_create(struct doca_flow_pipe_cfg** cfg, struct doca_flow_port* port);

/** Frees the configuration, which the pipes made from it do not need. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_destroy(struct doca_flow_pipe_cfg* cfg);

/** Copies the name that logs, graphs and traces show for the pipe. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_name(struct doca_flow_pipe_cfg* cfg, const char* name);

/** Copies a line of text that `softdpu flow graph` shows with the pipe. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_label(struct doca_flow_pipe_cfg* cfg, const char* label);

/** Sets the pipe's type; BASIC by default. INVALID_VALUE for an unknown one. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_type(struct doca_flow_pipe_cfg* cfg, enum doca_flow_pipe_type type);

/** Sets the pipe's domain. INVALID_VALUE for an unknown one. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_domain(struct doca_flow_pipe_cfg* cfg,
                                                       enum doca_flow_pipe_domain domain);

/**
 * Makes the pipe the first that its domain's packets enter. A port has at most one root in each domain, and that cannot
 * be an LPM, ACL or ordered list pipe.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_is_root(struct doca_flow_pipe_cfg* cfg, bool is_root);

/** Sets the pipe's capacity; 8192 by default. doca_flow_pipe_create takes 1 to 2^26, or to 256 for flooding. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_nr_entries(struct doca_flow_pipe_cfg* cfg, uint32_t count);

/**
 * Copies the pipe's match and its mask; either may be null. A field of 0 is left out, one of all ones is given by each
 * entry, and any other is the same for all entries. With a mask, the mask says which bits count.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_match(struct doca_flow_pipe_cfg* cfg,
                                                      const struct doca_flow_match* match,
                                                      const struct doca_flow_match* match_mask);

/**
 * Copies `count` sets of actions, of which each entry picks one by `action_idx`. Any array or element may be null.
 * INVALID_VALUE for a count outside 1 to 256.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_actions(struct doca_flow_pipe_cfg* cfg,
                                                        struct doca_flow_actions* const* actions,
                                                        struct doca_flow_actions* const* actions_mask,
                                                        struct doca_flow_action_descs* const* descs, size_t count);

/** Copies the counter, meter and aging that the pipe's entries have. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_monitor(struct doca_flow_pipe_cfg* cfg,
                                                        const struct doca_flow_monitor* template_monitor);

/**
 * Copies the lists of an ordered list pipe, which requires them. INVALID_VALUE unless there are 1 to 256, each with its
 * position as `idx` and at most 16 elements.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_ordered_lists(struct doca_flow_pipe_cfg* cfg,
                                                              struct doca_flow_ordered_list* const* lists,
                                                              size_t count);

/**
 * Sets a hash pipe's algorithms, as values of doca_flow_pipe_hash_map_algorithm joined with |; HASH by default. A
 * forward that names none gets the lowest. INVALID_VALUE for 0 or an unknown bit.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_hash_map_algorithm(struct doca_flow_pipe_cfg* cfg,
                                                                         uint32_t algorithms);

/** Turns on the counter that doca_flow_resource_query_pipe_miss reads. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_miss_counter(struct doca_flow_pipe_cfg* cfg, bool enabled);

/** Bars one more queue from the pipe: operations on its entries give INVALID_VALUE there. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_excluded_queue(struct doca_flow_pipe_cfg* cfg, uint16_t queue);

/** Sets the `context` that the pipe callback gets when the pipe is destroyed. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_user_ctx(struct doca_flow_pipe_cfg* cfg, void* context);

/** Allows doca_flow_pipe_resize, for a basic or control pipe. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_is_resizable(struct doca_flow_pipe_cfg* cfg, bool resizable);

/** Sets how full the pipe gets before the pipe callback reports congestion, once until it is resized. 0 is never. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_congestion_level_threshold(struct doca_flow_pipe_cfg* cfg,
                                                                           uint8_t percent);

/**
 * Creates a pipe, which lasts until it is destroyed or its port is flushed or stopped. `fwd` is for hits, and null
 * leaves that to each entry. With a null `fwd_miss`, a miss gets the port's default on ingress, and goes to the wire on
 * egress. INVALID_VALUE for a bad rule, or a forward that leads where it may not;
 * ALREADY_EXIST for a second root (inferred).
 */
DOCA_STABLE doca_error_t doca_flow_pipe_create(const struct doca_flow_pipe_cfg* cfg, const struct doca_flow_fwd* fwd,
                                               const struct doca_flow_fwd* fwd_miss, struct doca_flow_pipe** pipe);

/** Destroys the pipe and its entries. If another pipe still forwards to it, this logs IN_USE and does nothing. */
DOCA_STABLE void doca_flow_pipe_destroy(struct doca_flow_pipe* pipe);

/** Tells of a pipe's new capacity. An error leaves the pipe as it was. */
typedef doca_error_t (*doca_flow_pipe_resize_nr_entries_changed_cb)(void* pipe_context, uint32_t entries);

/** Lets the program give an entry of a resized pipe another context. After an error, the entry keeps its own. */
typedef doca_error_t (*doca_flow_pipe_resize_entry_relocate_cb)(void* pipe_context, uint16_t queue, void* entry_context,
                                                                void** new_entry_context);

/**
 * Enlarges a resizable pipe to the least power of two that leaves it at most `percent` full. `on_size` runs in this
 * call, and `on_entry` for each entry when its queue is next processed; either may be null. The pipe callback reports
 * the end once all queues that are not excluded have been processed. Until then, another resize gives AGAIN.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_resize(struct doca_flow_pipe* pipe, uint8_t percent,
                                               doca_flow_pipe_resize_nr_entries_changed_cb on_size,
                                               doca_flow_pipe_resize_entry_relocate_cb on_entry);

/** Replaces the pipe's `fwd_miss` at once. INVALID_VALUE for a forward that leads where it may not. */
DOCA_STABLE doca_error_t doca_flow_pipe_update_miss(struct doca_flow_pipe* pipe, const struct doca_flow_fwd* miss);

/** Reads the pipe's counter of misses. INVALID_VALUE unless doca_flow_pipe_cfg_set_miss_counter turned it on. */
DOCA_STABLE doca_error_t doca_flow_resource_query_pipe_miss(struct doca_flow_pipe* pipe,
                                                            struct doca_flow_resource_query* result);

/**
 * Computes a hash pipe's hash: under the HASH algorithm, a packet with these fields takes the index `*hash` modulo the
 * pipe's capacity. INVALID_VALUE for another type of pipe.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_calc_hash(struct doca_flow_pipe* pipe, const struct doca_flow_match* fields,
                                                  uint32_t* hash);

/** Writes one line with the pipe's name, port, number of entries, match and forwards. */
DOCA_EXPERIMENTAL void doca_flow_pipe_dump(struct doca_flow_pipe* pipe, FILE* file);

/** Gets the target for a DOCA_FLOW_FWD_TARGET forward. It is static. INVALID_VALUE for an unknown type. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_get_target(enum doca_flow_target_type type, struct doca_flow_target** target);

/* ---- Entries */

/**
 * When an operation takes effect. With NO_WAIT or 0 it does so at once. With WAIT_FOR_BATCH it waits for the queue's
 * next operation without that flag, or for doca_flow_entries_process.
 */
enum doca_flow_entry_flags { DOCA_FLOW_ENTRY_FLAGS_NO_WAIT = 1, DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH = 2 };

#define DOCA_FLOW_FLAGS_IS_SET(flags, flag) (0 != ((flag) & (flags)))
#define DOCA_FLOW_FLAGS_SET(flags, flag) ((flags) = (flags) | (flag))
#define DOCA_FLOW_FLAGS_UNSET(flags, flag) ((flags) = (flags) & ~(flag))

/**
 * Queues the addition of an entry to a basic pipe. `flags` says when it takes effect, and doca_flow_entries_process
 * reports it with `context`. The arguments are copied; what the pipe does not leave to its entries is ignored and may
 * be null, as may `entry`. The handle is valid until the callback for its removal returns, or the pipe ends. AGAIN if
 * the queue is full; FULL if the pipe is (inferred); NO_MEMORY if no counter, meter or action memory is left;
 * INVALID_VALUE if the entry does not fit the pipe, or for a bad queue or flags.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_basic_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                        const struct doca_flow_match* match, uint8_t action_idx,
                                                        const struct doca_flow_actions* actions,
                                                        const struct doca_flow_monitor* monitor,
                                                        const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                        struct doca_flow_pipe_entry** entry);

/**
 * Queues the addition of an entry to an LPM pipe, where the longest prefix wins. `match_mask` gives the prefix of the
 * one address that the pipe's match has as all ones; null means the whole address. INVALID_VALUE for a mask that is no
 * prefix. Otherwise as doca_flow_pipe_basic_add_entry.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_lpm_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                      const struct doca_flow_match* match,
                                                      const struct doca_flow_match* match_mask, uint8_t action_idx,
                                                      const struct doca_flow_actions* actions,
                                                      const struct doca_flow_monitor* monitor,
                                                      const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                      struct doca_flow_pipe_entry** entry);

/**
 * Queues the addition of an entry to an ACL pipe, where the lowest priority wins. In `match_mask`, a TCP or UDP port is
 * the end of a range that begins at its value in `match`, or 0 for any port. An `l3_type` or `l4_type_ext` that the
 * mask has too is required of the packet. INVALID_VALUE for a range that runs backwards, or a field that the pipe does
 * not match. Otherwise as doca_flow_pipe_basic_add_entry.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_acl_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                            const struct doca_flow_match* match,
                                                            const struct doca_flow_match* match_mask,
                                                            uint8_t action_idx, const struct doca_flow_actions* actions,
                                                            uint32_t priority, const struct doca_flow_fwd* fwd,
                                                            uint32_t flags, void* context,
                                                            struct doca_flow_pipe_entry** entry);

/**
 * Queues the addition of an entry to a hash pipe, at `index`. ALREADY_EXIST if that has an entry; INVALID_VALUE unless
 * it is below the pipe's capacity. Otherwise as doca_flow_pipe_basic_add_entry.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_hash_add_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t index,
                                                       uint8_t action_idx, const struct doca_flow_actions* actions,
                                                       const struct doca_flow_monitor* monitor,
                                                       const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                       struct doca_flow_pipe_entry** entry);

/**
 * Queues the addition of an entry to an ordered list pipe, at `index`. `list` picks one of the pipe's lists by `idx`,
 * and gives the values that it leaves open. ALREADY_EXIST if the index has an entry; INVALID_VALUE unless it is below
 * the pipe's capacity. Otherwise as doca_flow_pipe_basic_add_entry.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_ordered_list_add_entry(
    uint16_t queue, struct doca_flow_pipe* pipe, uint32_t index, const struct doca_flow_ordered_list* list,
    const struct doca_flow_fwd* fwd, uint32_t flags, void* context, struct doca_flow_pipe_entry** entry);

/**
 * Adds a whole rule to a control pipe, where the lowest `priority`, of 0 to 7, wins and all ones is an ordinary value.
 * It takes effect and calls back before this returns. Of the pointers, only `pipe` and `fwd` are required. FULL if the
 * pipe is full (inferred); NO_MEMORY if no counter or meter is left; INVALID_VALUE for a bad rule or queue, or another
 * type of pipe.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_control_add_entry(
    uint16_t queue, struct doca_flow_pipe* pipe, const struct doca_flow_match* match,
    const struct doca_flow_match* match_mask, const struct doca_flow_match_condition* condition,
    const struct doca_flow_actions* actions, const struct doca_flow_actions* actions_mask,
    const struct doca_flow_action_descs* descs, const struct doca_flow_monitor* monitor, uint32_t priority,
    const struct doca_flow_fwd* fwd, void* context, struct doca_flow_pipe_entry** entry);

/**
 * Queues a change to the actions, monitor and forward of an entry of a basic or hash pipe. A packet sees the old entry
 * or the new, never a mix. A null `fwd` or `monitor` keeps the old one. AGAIN if the queue is full, or another queue
 * has an unprocessed operation on the entry; INVALID_VALUE if the entry is another pipe's or is being removed, or the
 * change does not fit the pipe.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_basic_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                           uint8_t action_idx, const struct doca_flow_actions* actions,
                                                           const struct doca_flow_monitor* monitor,
                                                           const struct doca_flow_fwd* fwd, uint32_t flags,
                                                           struct doca_flow_pipe_entry* existing);

/** Does what doca_flow_pipe_basic_update_entry does, for an entry of an LPM pipe. */
DOCA_STABLE doca_error_t doca_flow_pipe_lpm_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                         uint8_t action_idx, const struct doca_flow_actions* actions,
                                                         const struct doca_flow_monitor* monitor,
                                                         const struct doca_flow_fwd* fwd, uint32_t flags,
                                                         struct doca_flow_pipe_entry* existing);

/** Does what doca_flow_pipe_basic_update_entry does, for an entry of an ACL pipe. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_acl_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                               uint8_t action_idx,
                                                               const struct doca_flow_actions* actions,
                                                               const struct doca_flow_fwd* fwd, uint32_t flags,
                                                               struct doca_flow_pipe_entry* existing);

/**
 * Queues the removal of any entry but a connection. The handle is valid until the callback for the removal returns.
 * AGAIN if the queue is full, or another queue has an unprocessed operation on the entry; INVALID_VALUE if the entry is
 * being removed already, or for a bad queue or flags.
 */
DOCA_STABLE doca_error_t doca_flow_pipe_remove_entry(uint16_t queue, uint32_t flags,
                                                     struct doca_flow_pipe_entry* existing);

/**
 * Applies the queue's waiting operations. Then it calls back for at most `most` of them, or with 0 for all, which frees
 * their places in the queue. It never waits, so `timeout_us` is ignored. INVALID_VALUE for a queue that the port lacks.
 */
DOCA_STABLE doca_error_t doca_flow_entries_process(struct doca_flow_port* port, uint16_t queue, uint64_t timeout_us,
                                                   uint32_t most);

/**
 * Calls back with AGED for the queue's entries that have been idle for their `aging_sec`; removing them is up to the
 * program. It stops after `quota_us` or `most` entries, where 0 is no limit, and the next call goes on from there.
 * Returns how many aged, 0 if the time ran out first, or -1 at the end of a pass over the entries or on an error.
 */
DOCA_STABLE int doca_flow_aging_handle(struct doca_flow_port* port, uint16_t queue, uint64_t quota_us, uint64_t most);

/** Returns IN_PROCESS while the entry has an unprocessed operation, ERROR for a stale handle, and otherwise SUCCESS. */
DOCA_STABLE enum doca_flow_entry_status doca_flow_pipe_entry_get_status(struct doca_flow_pipe_entry* existing);

/** Reads the entry's own counter, or else the shared one that it names. INVALID_VALUE if it has neither. */
DOCA_STABLE doca_error_t doca_flow_resource_query_entry(struct doca_flow_pipe_entry* existing,
                                                        struct doca_flow_resource_query* result);

/* ---- Tunnel helpers */

/** Packs an MPLS label stack entry. INVALID_VALUE for a label above 20 bits, or a class above 3 bits. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_mpls_label_encode(uint32_t label, uint8_t traffic_class, uint8_t ttl,
                                                           bool bottom, struct doca_flow_header_mpls* mpls);

/** Unpacks an MPLS label stack entry. Any of the results may be null. */
DOCA_STABLE doca_error_t doca_flow_mpls_label_decode(const struct doca_flow_header_mpls* mpls, uint32_t* label,
                                                     uint8_t* traffic_class, uint8_t* ttl, bool* bottom);

/** Whether an option's class is ignored, must be the parser's, or can be matched by rules. */
enum doca_flow_parser_geneve_opt_mode {
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_IGNORE,
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED,
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE
};

/** A Geneve option that pipes may match. `option_len` counts its data, in 32-bit words. */
struct doca_flow_parser_geneve_opt_cfg {
    enum doca_flow_parser_geneve_opt_mode match_on_class_mode;
    doca_be16_t option_class;
    uint8_t option_type;
    uint8_t option_len;
    doca_be32_t data_mask[DOCA_FLOW_GENEVE_DATA_OPTION_LEN_MAX];
};

/**
 * Names the Geneve options that the port's pipes may match, wherever they lie among a packet's options. The array is
 * copied. Free the parser with doca_flow_parser_geneve_opt_destroy. ALREADY_EXIST if the port has one; INVALID_VALUE
 * for a count outside 1 to 8, an unknown mode, or an option longer than 31 words.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_parser_geneve_opt_create(
    const struct doca_flow_port* port, const struct doca_flow_parser_geneve_opt_cfg options[], uint8_t count,
    struct doca_flow_parser** parser);

/** Frees the parser, after which its port may get another. It is legal after the port has stopped. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_parser_geneve_opt_destroy(struct doca_flow_parser* parser);

SOFTDPU_END_DECLS

#endif
