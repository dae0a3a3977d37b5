/* SPDX-License-Identifier: Apache-2.0 */
/* Steers packets through pipes of rules, in VNF mode. docs/reference/flow.md is the manual.
 *
 * Initialise, start and pair the ports, create pipes from the last to the root, and add entries. Any thread may call;
 * each queue belongs to one at a time. Rules may change while packets flow. */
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

/* ---- Callbacks */

enum doca_flow_entry_op {
    DOCA_FLOW_ENTRY_OP_ADD,
    DOCA_FLOW_ENTRY_OP_DEL,
    DOCA_FLOW_ENTRY_OP_UPD,
    DOCA_FLOW_ENTRY_OP_AGED
};

enum doca_flow_entry_status {
    DOCA_FLOW_ENTRY_STATUS_IN_PROCESS,
    DOCA_FLOW_ENTRY_STATUS_SUCCESS,
    DOCA_FLOW_ENTRY_STATUS_ERROR
};

/* `context` is the one that the entry was added with. After DEL the entry is gone. */
typedef void (*doca_flow_entry_process_cb)(struct doca_flow_pipe_entry* entry, uint16_t queue,
                                           enum doca_flow_entry_status status, enum doca_flow_entry_op op,
                                           void* context);

enum doca_flow_pipe_op { DOCA_FLOW_PIPE_OP_CONGESTION_REACHED, DOCA_FLOW_PIPE_OP_RESIZED, DOCA_FLOW_PIPE_OP_DESTROYED };
enum doca_flow_pipe_status { DOCA_FLOW_PIPE_STATUS_SUCCESS = 1, DOCA_FLOW_PIPE_STATUS_ERROR };

typedef void (*doca_flow_pipe_process_cb)(struct doca_flow_pipe* pipe, enum doca_flow_pipe_status status,
                                          enum doca_flow_pipe_op op, void* context);

/* ---- The library */

enum doca_flow_shared_resource_type {
    DOCA_FLOW_SHARED_RESOURCE_METER,
    DOCA_FLOW_SHARED_RESOURCE_COUNTER,
    DOCA_FLOW_SHARED_RESOURCE_RSS,
    DOCA_FLOW_SHARED_RESOURCE_PSP,
    DOCA_FLOW_SHARED_RESOURCE_ENCAP,
    DOCA_FLOW_SHARED_RESOURCE_DECAP,
    DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA
};

/* Whether counters, meters and shared ids come from the library's numbers or from each port's. */
enum doca_flow_resource_mode { DOCA_FLOW_RESOURCE_MODE_SYSTEM, DOCA_FLOW_RESOURCE_MODE_PORT };

DOCA_STABLE doca_error_t doca_flow_cfg_create(struct doca_flow_cfg** cfg);
DOCA_STABLE doca_error_t doca_flow_cfg_destroy(struct doca_flow_cfg* cfg);
/* Both are required. The mode is words separated by commas, such as "vnf,hws". */
DOCA_STABLE doca_error_t doca_flow_cfg_set_mode_args(struct doca_flow_cfg* cfg, const char* mode);
DOCA_STABLE doca_error_t doca_flow_cfg_set_pipe_queues(struct doca_flow_cfg* cfg, uint16_t count);
/* How many operations a queue holds until they are processed. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_queue_depth(struct doca_flow_cfg* cfg, uint32_t depth);
DOCA_STABLE doca_error_t doca_flow_cfg_set_cb_entry_process(struct doca_flow_cfg* cfg,
                                                            doca_flow_entry_process_cb callback);
DOCA_STABLE doca_error_t doca_flow_cfg_set_cb_pipe_process(struct doca_flow_cfg* cfg,
                                                           doca_flow_pipe_process_cb callback);
DOCA_EXPERIMENTAL doca_error_t doca_flow_cfg_set_resource_mode(struct doca_flow_cfg* cfg,
                                                               enum doca_flow_resource_mode mode);
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_counters(struct doca_flow_cfg* cfg, uint32_t count);
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_meters(struct doca_flow_cfg* cfg, uint32_t count);
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_shared_resource(struct doca_flow_cfg* cfg, uint32_t count,
                                                              enum doca_flow_shared_resource_type type);
/* Has no effect: ACL entries may collide any number of times. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_nr_acl_collisions(struct doca_flow_cfg* cfg, uint8_t count);
/* 40 bytes. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_rss_key(struct doca_flow_cfg* cfg, const uint8_t* key, uint32_t length);
/* Not supported. */
DOCA_STABLE doca_error_t doca_flow_cfg_set_definitions(struct doca_flow_cfg* cfg,
                                                       const struct doca_flow_definitions* definitions);

DOCA_STABLE doca_error_t doca_flow_init(struct doca_flow_cfg* cfg);
/* Stops the ports that still run. */
DOCA_STABLE void doca_flow_destroy(void);

/* ---- Ports */

enum doca_flow_resource {
    DOCA_FLOW_RESOURCE_METER,
    DOCA_FLOW_RESOURCE_COUNTER,
    DOCA_FLOW_RESOURCE_RSS,
    DOCA_FLOW_RESOURCE_PSP,
    DOCA_FLOW_RESOURCE_ENCAP,
    DOCA_FLOW_RESOURCE_DECAP,
    DOCA_FLOW_RESOURCE_IPSEC_SA
};

enum doca_flow_port_operation_state {
    DOCA_FLOW_PORT_OPERATION_STATE_ACTIVE,
    DOCA_FLOW_PORT_OPERATION_STATE_ACTIVE_READY_TO_SWAP,
    DOCA_FLOW_PORT_OPERATION_STATE_STANDBY,
    DOCA_FLOW_PORT_OPERATION_STATE_UNCONNECTED
};

enum doca_flow_port_default_miss_type {
    DOCA_FLOW_PORT_DEFAULT_MISS_KERNEL,
    DOCA_FLOW_PORT_DEFAULT_MISS_RSS,
    DOCA_FLOW_PORT_DEFAULT_MISS_DROP
};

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

DOCA_STABLE doca_error_t doca_flow_port_cfg_create(struct doca_flow_port_cfg** cfg);
DOCA_STABLE doca_error_t doca_flow_port_cfg_destroy(struct doca_flow_port_cfg* cfg);
/* Both are required. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_port_id(struct doca_flow_port_cfg* cfg, uint16_t id);
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_dev(struct doca_flow_port_cfg* cfg, struct doca_dev* dev);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_nr_resources(struct doca_flow_port_cfg* cfg,
                                                                   enum doca_flow_resource resource, uint32_t count);
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_priv_data_size(struct doca_flow_port_cfg* cfg, uint16_t size);
/* These four tune a card's memory and threads, and have no effect. Counters are always current. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_devargs(struct doca_flow_port_cfg* cfg, const char* devargs);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_actions_mem_size(struct doca_flow_port_cfg* cfg, uint32_t size);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_service_threads_core(struct doca_flow_port_cfg* cfg,
                                                                           uint32_t core);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_cfg_set_service_threads_cycle(struct doca_flow_port_cfg* cfg,
                                                                            uint32_t milliseconds);

DOCA_STABLE doca_error_t doca_flow_port_start(const struct doca_flow_port_cfg* cfg, struct doca_flow_port** port);
/* Destroys its pipes too. */
DOCA_STABLE doca_error_t doca_flow_port_stop(struct doca_flow_port* port);
/* Lets the pipes of `port` forward to `other`. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_pair(struct doca_flow_port* port, struct doca_flow_port* other);
DOCA_STABLE uint8_t* doca_flow_port_priv_data(struct doca_flow_port* port);
/* Destroys its pipes. What other ports' pipes sent to them is dropped from then on. */
DOCA_STABLE void doca_flow_port_pipes_flush(struct doca_flow_port* port);
/* For an arriving packet that no pipe decides on. KERNEL at first. The query needs `count`. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_update_default_miss(struct doca_flow_port* port,
                                                                  enum doca_flow_port_default_miss_type type,
                                                                  bool count);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_query_default_miss(struct doca_flow_port* port,
                                                                 struct doca_flow_resource_query* result);

/* Not supported: these belong to switch mode and hot upgrade. */
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_dev_rep(struct doca_flow_port_cfg* cfg,
                                                        struct doca_dev_rep* representor);
DOCA_STABLE doca_error_t doca_flow_port_cfg_set_operation_state(struct doca_flow_port_cfg* cfg,
                                                                enum doca_flow_port_operation_state state);
DOCA_STABLE doca_error_t doca_flow_port_operation_state_modify(struct doca_flow_port* port,
                                                               enum doca_flow_port_operation_state state);
DOCA_STABLE struct doca_flow_port* doca_flow_port_switch_get(const struct doca_flow_port* port);

/* ---- Shared resources, which many entries name by id. A new configuration reaches those entries at once. */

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

/* In port mode: get an id, which gives EMPTY when none is left, and configure it. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_get(struct doca_flow_port* port,
                                                                  enum doca_flow_shared_resource_type type,
                                                                  uint32_t* id);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_set_cfg(struct doca_flow_port* port,
                                                                      enum doca_flow_shared_resource_type type,
                                                                      uint32_t id,
                                                                      struct doca_flow_shared_resource_cfg* cfg);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resources_query(struct doca_flow_port* port,
                                                                     enum doca_flow_shared_resource_type type,
                                                                     uint32_t* ids,
                                                                     struct doca_flow_resource_query* results,
                                                                     uint32_t count);
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_shared_resource_put(struct doca_flow_port* port,
                                                                  enum doca_flow_shared_resource_type type,
                                                                  uint32_t id);

/* In system mode: choose an id, configure it, and bind it to a port or pipe, or with null to all. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_shared_resource_set_cfg(enum doca_flow_shared_resource_type type, uint32_t id,
                                                                 struct doca_flow_shared_resource_cfg* cfg);
DOCA_STABLE doca_error_t doca_flow_shared_resources_bind(enum doca_flow_shared_resource_type type, uint32_t* ids,
                                                         uint32_t count, void* owner);
DOCA_EXPERIMENTAL doca_error_t doca_flow_shared_resources_query(enum doca_flow_shared_resource_type type, uint32_t* ids,
                                                                struct doca_flow_resource_query* results,
                                                                uint32_t count);

/* ---- Pipes. The configuration copies what it is given. */

enum doca_flow_pipe_type {
    DOCA_FLOW_PIPE_BASIC,
    DOCA_FLOW_PIPE_CONTROL,
    DOCA_FLOW_PIPE_LPM,
    DOCA_FLOW_PIPE_CT, /* Not supported. */
    DOCA_FLOW_PIPE_ACL,
    DOCA_FLOW_PIPE_ORDERED_LIST,
    DOCA_FLOW_PIPE_HASH
};

/* The secure ones are not supported. */
enum doca_flow_pipe_domain {
    DOCA_FLOW_PIPE_DOMAIN_DEFAULT,
    DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS,
    DOCA_FLOW_PIPE_DOMAIN_EGRESS,
    DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS
};

enum doca_flow_target_type { DOCA_FLOW_TARGET_KERNEL };

DOCA_STABLE doca_error_t doca_flow_pipe_cfg_create(struct doca_flow_pipe_cfg** cfg, struct doca_flow_port* port);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_destroy(struct doca_flow_pipe_cfg* cfg);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_name(struct doca_flow_pipe_cfg* cfg, const char* name);
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_label(struct doca_flow_pipe_cfg* cfg, const char* label);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_type(struct doca_flow_pipe_cfg* cfg, enum doca_flow_pipe_type type);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_domain(struct doca_flow_pipe_cfg* cfg,
                                                       enum doca_flow_pipe_domain domain);
/* A port has at most one root in each domain. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_is_root(struct doca_flow_pipe_cfg* cfg, bool is_root);
/* 8192 by default. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_nr_entries(struct doca_flow_pipe_cfg* cfg, uint32_t count);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_match(struct doca_flow_pipe_cfg* cfg,
                                                      const struct doca_flow_match* match,
                                                      const struct doca_flow_match* match_mask);
/* Each entry picks one of `count` sets, by `action_idx`. Any of the arrays may be null. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_actions(struct doca_flow_pipe_cfg* cfg,
                                                        struct doca_flow_actions* const* actions,
                                                        struct doca_flow_actions* const* actions_mask,
                                                        struct doca_flow_action_descs* const* descs, size_t count);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_monitor(struct doca_flow_pipe_cfg* cfg,
                                                        const struct doca_flow_monitor* template_monitor);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_ordered_lists(struct doca_flow_pipe_cfg* cfg,
                                                              struct doca_flow_ordered_list* const* lists,
                                                              size_t count);
/* Values of doca_flow_pipe_hash_map_algorithm, joined with |. A forward that names none gets the lowest. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_hash_map_algorithm(struct doca_flow_pipe_cfg* cfg,
                                                                         uint32_t algorithms);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_miss_counter(struct doca_flow_pipe_cfg* cfg, bool enabled);
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_cfg_set_excluded_queue(struct doca_flow_pipe_cfg* cfg, uint16_t queue);
/* For the pipe callback, which hears when the pipe is destroyed. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_user_ctx(struct doca_flow_pipe_cfg* cfg, void* context);
/* Not supported: a pipe cannot be resized. Unused room costs next to nothing. */
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_is_resizable(struct doca_flow_pipe_cfg* cfg, bool resizable);
DOCA_STABLE doca_error_t doca_flow_pipe_cfg_set_congestion_level_threshold(struct doca_flow_pipe_cfg* cfg,
                                                                           uint8_t percent);

/* Without `fwd_miss`, a miss gets the port's default on ingress, and goes to the wire on egress. */
DOCA_STABLE doca_error_t doca_flow_pipe_create(const struct doca_flow_pipe_cfg* cfg, const struct doca_flow_fwd* fwd,
                                               const struct doca_flow_fwd* fwd_miss, struct doca_flow_pipe** pipe);
/* With its entries. If another pipe still forwards to it, this logs IN_USE and does nothing. */
DOCA_STABLE void doca_flow_pipe_destroy(struct doca_flow_pipe* pipe);
DOCA_STABLE doca_error_t doca_flow_pipe_update_miss(struct doca_flow_pipe* pipe, const struct doca_flow_fwd* miss);
DOCA_STABLE doca_error_t doca_flow_resource_query_pipe_miss(struct doca_flow_pipe* pipe,
                                                            struct doca_flow_resource_query* result);
/* A packet with these fields gets the entry `*hash` modulo the pipe's size. A card's function differs. */
DOCA_STABLE doca_error_t doca_flow_pipe_calc_hash(struct doca_flow_pipe* pipe, const struct doca_flow_match* fields,
                                                  uint32_t* hash);
DOCA_EXPERIMENTAL void doca_flow_pipe_dump(struct doca_flow_pipe* pipe, FILE* file);
DOCA_EXPERIMENTAL doca_error_t doca_flow_get_target(enum doca_flow_target_type type, struct doca_flow_target** target);

/* ---- Entries. An operation takes effect at once, or with WAIT_FOR_BATCH at the queue's next operation without that
 * flag or at doca_flow_entries_process. A full queue gives AGAIN, and a full pipe FULL. What the pipe does not leave to
 * its entries is ignored and may be null, as may `entry`. */

enum doca_flow_entry_flags { DOCA_FLOW_ENTRY_FLAGS_NO_WAIT = 1, DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH = 2 };

#define DOCA_FLOW_FLAGS_IS_SET(flags, flag) (0 != ((flag) & (flags)))
#define DOCA_FLOW_FLAGS_SET(flags, flag) ((flags) = (flags) | (flag))
#define DOCA_FLOW_FLAGS_UNSET(flags, flag) ((flags) = (flags) & ~(flag))

DOCA_STABLE doca_error_t doca_flow_pipe_basic_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                        const struct doca_flow_match* match, uint8_t action_idx,
                                                        const struct doca_flow_actions* actions,
                                                        const struct doca_flow_monitor* monitor,
                                                        const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                        struct doca_flow_pipe_entry** entry);
/* The mask gives the prefix, of the one address that the pipe's match has as all ones. Null is the whole. */
DOCA_STABLE doca_error_t doca_flow_pipe_lpm_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                      const struct doca_flow_match* match,
                                                      const struct doca_flow_match* match_mask, uint8_t action_idx,
                                                      const struct doca_flow_actions* actions,
                                                      const struct doca_flow_monitor* monitor,
                                                      const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                      struct doca_flow_pipe_entry** entry);
/* A port's mask is the end of a range that begins at its match, or 0 for any. The lowest priority wins. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_acl_add_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                            const struct doca_flow_match* match,
                                                            const struct doca_flow_match* match_mask,
                                                            uint8_t action_idx, const struct doca_flow_actions* actions,
                                                            uint32_t priority, const struct doca_flow_fwd* fwd,
                                                            uint32_t flags, void* context,
                                                            struct doca_flow_pipe_entry** entry);
DOCA_STABLE doca_error_t doca_flow_pipe_hash_add_entry(uint16_t queue, struct doca_flow_pipe* pipe, uint32_t index,
                                                       uint8_t action_idx, const struct doca_flow_actions* actions,
                                                       const struct doca_flow_monitor* monitor,
                                                       const struct doca_flow_fwd* fwd, uint32_t flags, void* context,
                                                       struct doca_flow_pipe_entry** entry);
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_ordered_list_add_entry(
    uint16_t queue, struct doca_flow_pipe* pipe, uint32_t index, const struct doca_flow_ordered_list* list,
    const struct doca_flow_fwd* fwd, uint32_t flags, void* context, struct doca_flow_pipe_entry** entry);
/* A whole rule, in which all ones is just a value. The lowest priority wins. It calls back before it returns. */
DOCA_STABLE doca_error_t doca_flow_pipe_control_add_entry(
    uint16_t queue, struct doca_flow_pipe* pipe, const struct doca_flow_match* match,
    const struct doca_flow_match* match_mask, const struct doca_flow_match_condition* condition,
    const struct doca_flow_actions* actions, const struct doca_flow_actions* actions_mask,
    const struct doca_flow_action_descs* descs, const struct doca_flow_monitor* monitor, uint32_t priority,
    const struct doca_flow_fwd* fwd, void* context, struct doca_flow_pipe_entry** entry);

/* A packet sees the entry as it was or as it becomes, never a mix. A null `fwd` or `monitor` keeps the old one. */
DOCA_STABLE doca_error_t doca_flow_pipe_basic_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                           uint8_t action_idx, const struct doca_flow_actions* actions,
                                                           const struct doca_flow_monitor* monitor,
                                                           const struct doca_flow_fwd* fwd, uint32_t flags,
                                                           struct doca_flow_pipe_entry* existing);
DOCA_STABLE doca_error_t doca_flow_pipe_lpm_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                         uint8_t action_idx, const struct doca_flow_actions* actions,
                                                         const struct doca_flow_monitor* monitor,
                                                         const struct doca_flow_fwd* fwd, uint32_t flags,
                                                         struct doca_flow_pipe_entry* existing);
DOCA_EXPERIMENTAL doca_error_t doca_flow_pipe_acl_update_entry(uint16_t queue, struct doca_flow_pipe* pipe,
                                                               uint8_t action_idx,
                                                               const struct doca_flow_actions* actions,
                                                               const struct doca_flow_fwd* fwd, uint32_t flags,
                                                               struct doca_flow_pipe_entry* existing);
DOCA_STABLE doca_error_t doca_flow_pipe_remove_entry(uint16_t queue, uint32_t flags,
                                                     struct doca_flow_pipe_entry* existing);

/* Calls back for at most `most` operations, or with 0 for all. It never has to wait, so the timeout is not used. */
DOCA_STABLE doca_error_t doca_flow_entries_process(struct doca_flow_port* port, uint16_t queue, uint64_t timeout_us,
                                                   uint32_t most);
/* Calls back with AGED for the queue's entries that have been idle for their time. Gives their number, 0 if the quota
 * ran out first, or -1 when all have been looked at. A limit of 0 is none. */
DOCA_STABLE int doca_flow_aging_handle(struct doca_flow_port* port, uint16_t queue, uint64_t quota_us, uint64_t most);
DOCA_STABLE enum doca_flow_entry_status doca_flow_pipe_entry_get_status(struct doca_flow_pipe_entry* existing);
DOCA_STABLE doca_error_t doca_flow_resource_query_entry(struct doca_flow_pipe_entry* existing,
                                                        struct doca_flow_resource_query* result);

/* ---- Tunnel helpers */

/* The results of decode may be null. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_mpls_label_encode(uint32_t label, uint8_t traffic_class, uint8_t ttl,
                                                           bool bottom, struct doca_flow_header_mpls* mpls);
DOCA_STABLE doca_error_t doca_flow_mpls_label_decode(const struct doca_flow_header_mpls* mpls, uint32_t* label,
                                                     uint8_t* traffic_class, uint8_t* ttl, bool* bottom);

enum doca_flow_parser_geneve_opt_mode {
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_IGNORE,
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_FIXED,
    DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE
};

struct doca_flow_parser_geneve_opt_cfg {
    enum doca_flow_parser_geneve_opt_mode match_on_class_mode;
    doca_be16_t option_class;
    uint8_t option_type;
    uint8_t option_len;
    doca_be32_t data_mask[DOCA_FLOW_GENEVE_DATA_OPTION_LEN_MAX];
};

/* Names the Geneve options that the port's pipes may match. They are found wherever they lie among a packet's. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_parser_geneve_opt_create(
    const struct doca_flow_port* port, const struct doca_flow_parser_geneve_opt_cfg options[], uint8_t count,
    struct doca_flow_parser** parser);
DOCA_EXPERIMENTAL doca_error_t doca_flow_parser_geneve_opt_destroy(struct doca_flow_parser* parser);

SOFTDPU_END_DECLS

#endif
