/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of a Flow rule: what it matches, does, counts, and where it sends. doca_flow.h includes this.
 *
 * In a pipe's structs, a field of zero is left out, one of all ones is given by each entry, and any other is the same
 * for all entries. With a mask, a field is left out exactly if its mask is zero, and a match of zero is given by each
 * entry too. `l3_type`, `l4_type_ext` and `tun.type` only say which member of a union is meant. */
#ifndef DOCA_FLOW_RULE_H_
#define DOCA_FLOW_RULE_H_

#include <doca_flow_crypto.h>
#include <doca_flow_net.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

struct doca_flow_pipe;
struct doca_flow_target;

/** Whether a rule has no such resource, names a shared one by id, or has one of its own. */
enum doca_flow_resource_type {
    DOCA_FLOW_RESOURCE_TYPE_NONE,
    DOCA_FLOW_RESOURCE_TYPE_SHARED,
    DOCA_FLOW_RESOURCE_TYPE_NON_SHARED
};

/* ---- Matching */

#define DOCA_FLOW_VLAN_MAX 2

enum doca_flow_l2_valid_header { DOCA_FLOW_L2_VALID_HEADER_VLAN_0 = 1, DOCA_FLOW_L2_VALID_HEADER_VLAN_1 = 2 };

enum doca_flow_match_tcp_flags {
    DOCA_FLOW_MATCH_TCP_FLAG_FIN = 0x01,
    DOCA_FLOW_MATCH_TCP_FLAG_SYN = 0x02,
    DOCA_FLOW_MATCH_TCP_FLAG_RST = 0x04,
    DOCA_FLOW_MATCH_TCP_FLAG_PSH = 0x08,
    DOCA_FLOW_MATCH_TCP_FLAG_ACK = 0x10,
    DOCA_FLOW_MATCH_TCP_FLAG_URG = 0x20,
    DOCA_FLOW_MATCH_TCP_FLAG_ECE = 0x40,
    DOCA_FLOW_MATCH_TCP_FLAG_CWR = 0x80
};

/** The Ethernet, IP and transport headers of one layer. `l3_type` and `l4_type_ext` say which union members count. */
struct doca_flow_header_format {
    struct doca_flow_header_eth eth;
    uint16_t l2_valid_headers; /**< Which of `eth_vlan` count. */
    struct doca_flow_header_eth_vlan eth_vlan[DOCA_FLOW_VLAN_MAX];
    enum doca_flow_l3_type l3_type;
    union {
        struct doca_flow_header_ip4 ip4;
        struct doca_flow_header_ip6 ip6;
    };
    enum doca_flow_l4_type_ext l4_type_ext;
    union {
        struct doca_flow_header_icmp icmp;
        struct doca_flow_header_udp udp;
        struct doca_flow_header_tcp tcp;
        struct doca_flow_header_l4_port transport;
        struct doca_flow_header_roce_v2 roce_v2;
    };
};

#define DOCA_FLOW_META_SCRATCH_PAD_MAX 10
#define DOCA_FLOW_META_MAX 44

/** Words that travel with a packet from pipe to pipe. Only `pkt_meta` reaches the program. */
struct doca_flow_meta {
    doca_be32_t pkt_meta;
    doca_be32_t u32[DOCA_FLOW_META_SCRATCH_PAD_MAX];
};

enum doca_flow_l2_meta {
    DOCA_FLOW_L2_META_NO_VLAN,
    DOCA_FLOW_L2_META_MULTI_VLAN,
    DOCA_FLOW_L2_META_SINGLE_VLAN,
    DOCA_FLOW_L2_META_CUSTOM_VLAN
};

enum doca_flow_l3_meta { DOCA_FLOW_L3_META_NONE, DOCA_FLOW_L3_META_IPV4, DOCA_FLOW_L3_META_IPV6 };

enum doca_flow_l4_meta {
    DOCA_FLOW_L4_META_NONE,
    DOCA_FLOW_L4_META_TCP,
    DOCA_FLOW_L4_META_UDP,
    DOCA_FLOW_L4_META_ICMP,
    DOCA_FLOW_L4_META_ESP
};

enum __attribute__((packed)) doca_flow_meter_color {
    DOCA_FLOW_METER_COLOR_RED,
    DOCA_FLOW_METER_COLOR_YELLOW,
    DOCA_FLOW_METER_COLOR_GREEN
};

/** What the parser found out about a packet. Match these fields to test for a protocol. */
struct doca_flow_parser_meta {
    uint16_t port_id;
    doca_be16_t random; /**< Drawn anew each time that it is read. */
    uint8_t ipsec_syndrome;
    uint8_t ipsec_ar_syndrome; /**< 1 for a replay, and 2 past the lifetime (inferred). */
    uint8_t psp_syndrome;
    enum doca_flow_meter_color meter_color;
    enum doca_flow_l2_meta outer_l2_type;
    enum doca_flow_l3_meta outer_l3_type;
    enum doca_flow_l4_meta outer_l4_type;
    enum doca_flow_l2_meta inner_l2_type;
    enum doca_flow_l3_meta inner_l3_type;
    enum doca_flow_l4_meta inner_l4_type;
    uint8_t outer_ip_fragmented;
    uint8_t inner_ip_fragmented;
    uint8_t outer_l3_ok;
    uint8_t outer_ip4_checksum_ok;
    uint8_t outer_l4_ok;
    uint8_t outer_l4_checksum_ok;
    uint8_t inner_l3_ok;
    uint8_t inner_ip4_checksum_ok;
    uint8_t inner_l4_ok;
    uint8_t inner_l4_checksum_ok;
};

/** The fields that a rule matches. A field of a header that the packet lacks reads as 0 (inferred). */
struct doca_flow_match {
    struct doca_flow_meta meta;
    struct doca_flow_parser_meta parser_meta;
    struct doca_flow_header_format outer;
    struct doca_flow_tun tun;
    struct doca_flow_header_format inner;
};

/**
 * Names bits of a field such as "outer.ipv4.ttl", counted from its lowest. In "meta.data", word n begins at bit 32 * n.
 */
struct doca_flow_desc_field {
    const char* field_string;
    uint32_t bit_offset;
};

enum doca_flow_compare_op {
    DOCA_FLOW_COMPARE_EQ,
    DOCA_FLOW_COMPARE_NE,
    DOCA_FLOW_COMPARE_LT,
    DOCA_FLOW_COMPARE_LE,
    DOCA_FLOW_COMPARE_GT,
    DOCA_FLOW_COMPARE_GE
};

/** Compares `width` bits of `a` with `b`. If `b` has no name, `a` is compared with its value in the entry's match. */
struct doca_flow_match_condition {
    enum doca_flow_compare_op operation;
    struct {
        struct doca_flow_desc_field a;
        struct doca_flow_desc_field b;
        uint32_t width;
    } field_op;
};

/* ---- Actions */

#define DOCA_FLOW_MAX_ENTRY_ACTIONS_MEM_SIZE 128

/**
 * Removes a tunnel. With `is_l2` the tunnel carries whole frames; otherwise the inner packet gets this Ethernet header.
 */
struct doca_flow_resource_decap_cfg {
    bool is_l2;
    struct doca_flow_header_eth eth;
    uint16_t l2_valid_headers;
    struct doca_flow_header_eth_vlan eth_vlan[DOCA_FLOW_VLAN_MAX];
};

struct doca_flow_encap_action {
    struct doca_flow_header_format outer;
    struct doca_flow_tun tun;
};

/** Wraps a packet in a tunnel: the whole frame with `is_l2`, and otherwise the packet without its Ethernet header. */
struct doca_flow_resource_encap_cfg {
    bool is_l2;
    struct doca_flow_encap_action encap;
};

enum doca_flow_push_action_type { DOCA_FLOW_PUSH_ACTION_VLAN };

struct doca_flow_push_vlan_action {
    doca_be16_t eth_type;
    struct doca_flow_header_eth_vlan vlan_hdr;
};

struct doca_flow_push_action {
    enum doca_flow_push_action_type type;
    struct doca_flow_push_vlan_action vlan;
};

/** Translates between IPv4 and IPv6 addresses with the prefix 64:ff9b::/96. */
struct doca_flow_nat64_action {
    enum doca_flow_l3_type original_l3_type;
};

/**
 * What a rule does to a packet, in this order: decryption, crypto decap, decap, pop, the fields, the descriptors,
 * NAT64, push, encap, crypto encap, encryption.
 */
struct doca_flow_actions {
    enum doca_flow_resource_type decap_type;
    union {
        struct doca_flow_resource_decap_cfg decap_cfg;
        uint32_t shared_decap_id;
    };
    bool pop_vlan;
    struct doca_flow_meta meta;
    struct doca_flow_parser_meta parser_meta;
    struct doca_flow_header_format outer;
    struct doca_flow_tun tun;
    enum doca_flow_resource_type encap_type;
    union {
        struct doca_flow_resource_encap_cfg encap_cfg;
        uint32_t shared_encap_id;
    };
    bool has_push;
    struct doca_flow_push_action push;
    struct doca_flow_nat64_action nat64;
    bool has_crypto_encap;
    struct doca_flow_crypto_encap_action crypto_encap;
    struct doca_flow_crypto_action crypto;
};

enum doca_flow_action_type { DOCA_FLOW_ACTION_AUTO, DOCA_FLOW_ACTION_ADD, DOCA_FLOW_ACTION_COPY };

/**
 * Copies or adds `width` bits from `src` to `dst`. An ADD whose `src` has no name adds the value that the field `dst`
 * has in the actions, and wraps around. A value of all ones subtracts one, unless the entry gives a value other than 0.
 */
struct doca_flow_action_desc {
    enum doca_flow_action_type type;
    struct {
        struct doca_flow_desc_field src;
        struct doca_flow_desc_field dst;
        uint32_t width;
    } field_op;
};

struct doca_flow_action_descs {
    uint8_t nb_action_desc;
    struct doca_flow_action_desc* desc_array;
};

/* ---- Counters, meters and aging */

enum doca_flow_meter_limit_type { DOCA_FLOW_METER_LIMIT_TYPE_BYTES, DOCA_FLOW_METER_LIMIT_TYPE_PACKETS };
enum doca_flow_meter_color_mode { DOCA_FLOW_METER_COLOR_MODE_BLIND, DOCA_FLOW_METER_COLOR_MODE_AWARE };

enum doca_flow_meter_algorithm_type {
    DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2697,
    DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2698,
    DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115
};

/** A shared meter. Its rates, which are per second, and its burst sizes are named as in the algorithm's RFC. */
struct doca_flow_resource_meter_cfg {
    enum doca_flow_meter_limit_type limit_type;
    enum doca_flow_meter_color_mode color_mode;
    enum doca_flow_meter_algorithm_type alg;
    uint64_t cir;
    uint64_t cbs;
    union {
        struct {
            uint64_t ebs;
        } rfc2697;
        struct {
            uint64_t pir;
            uint64_t pbs;
        } rfc2698;
        struct {
            uint64_t eir;
            uint64_t ebs;
        } rfc4115;
    };
};

/**
 * An entry's meter, counter and aging time. A meter only colours packets (inferred): a later pipe decides what happens
 * to them, by matching `parser_meta.meter_color`.
 */
struct doca_flow_monitor {
    enum doca_flow_resource_type meter_type;
    union {
        struct {
            enum doca_flow_meter_limit_type limit_type;
            uint64_t cir;
            uint64_t cbs;
        } non_shared_meter;
        struct {
            uint32_t shared_meter_id;
            enum doca_flow_meter_color meter_init_color;
        } shared_meter;
    };
    enum doca_flow_resource_type counter_type;
    struct {
        uint32_t shared_counter_id;
    } shared_counter;
    uint32_t aging_sec;
};

/* ---- Ordered lists */

enum doca_flow_ordered_list_element_type {
    DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS,
    DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR,
    DOCA_FLOW_ORDERED_LIST_ELEMENT_NAT64,
    DOCA_FLOW_ORDERED_LIST_ELEMENT_CRYPTO
};

struct doca_flow_ordered_list_element {
    enum doca_flow_ordered_list_element_type type;
    union {
        struct {
            struct doca_flow_actions* actions;
            struct doca_flow_actions* actions_mask;
            struct doca_flow_action_descs* action_descs;
        };
        struct doca_flow_monitor* monitor;
        struct doca_flow_nat64_action* nat64;
        struct doca_flow_crypto* crypto;
    };
};

/** Actions and monitors, applied in the order of `elements`. */
struct doca_flow_ordered_list {
    uint32_t idx; /**< Which of the pipe's lists this is. */
    uint32_t size;
    struct doca_flow_ordered_list_element* elements;
};

/* ---- Forwarding */

enum doca_rss_type {
    DOCA_FLOW_RSS_IPV4 = 0x1,
    DOCA_FLOW_RSS_IPV6 = 0x2,
    DOCA_FLOW_RSS_UDP = 0x4,
    DOCA_FLOW_RSS_TCP = 0x8,
    DOCA_FLOW_RSS_ESP = 0x10,
    DOCA_FLOW_RSS_IPV4_SRC = 0x20,
    DOCA_FLOW_RSS_IPV4_DST = 0x40,
    DOCA_FLOW_RSS_IPV6_SRC = 0x80,
    DOCA_FLOW_RSS_IPV6_DST = 0x100,
    DOCA_FLOW_RSS_UDP_SRC = 0x200,
    DOCA_FLOW_RSS_UDP_DST = 0x400,
    DOCA_FLOW_RSS_TCP_SRC = 0x800,
    DOCA_FLOW_RSS_TCP_DST = 0x1000,
    DOCA_FLOW_RSS_AUTO = 0x40000000 /**< Addresses and ports. */
};

enum doca_flow_rss_hash_function {
    DOCA_FLOW_RSS_HASH_FUNCTION_TOEPLITZ,
    DOCA_FLOW_RSS_HASH_FUNCTION_SYMMETRIC_TOEPLITZ
};

/** Spreads packets over the queues in `queues_array`, by a hash of the fields that the doca_rss_type flags name. */
struct doca_flow_resource_rss_cfg {
    uint32_t outer_flags;
    uint32_t inner_flags;
    uint16_t* queues_array;
    int nr_queues;
    enum doca_flow_rss_hash_function rss_hash_func;
};

/** How a hash pipe picks an entry. */
enum doca_flow_pipe_hash_map_algorithm {
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_HASH = 0x1,
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM = 0x2,
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY = 0x4, /**< The matched field is the index. */
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN = 0x8,
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING = 0x10,      /**< Every entry gets a copy. */
    DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED = 0x20 /**< At random, among the indexes that have an entry. */
};

enum doca_flow_fwd_type {
    DOCA_FLOW_FWD_NONE,
    DOCA_FLOW_FWD_RSS,
    DOCA_FLOW_FWD_PORT,
    DOCA_FLOW_FWD_PIPE,
    DOCA_FLOW_FWD_DROP,
    DOCA_FLOW_FWD_TARGET,
    DOCA_FLOW_FWD_ORDERED_LIST_PIPE,
    DOCA_FLOW_FWD_HASH_PIPE,
    DOCA_FLOW_FWD_CHANGEABLE = 100
};

/**
 * Where a packet goes next. A pipe leaves the choice to its entries with CHANGEABLE, a null pipe, or all ones as the
 * port, index, id or number of queues.
 */
struct doca_flow_fwd {
    enum doca_flow_fwd_type type;
    union {
        struct {
            enum doca_flow_resource_type rss_type;
            union {
                struct doca_flow_resource_rss_cfg rss;
                uint32_t shared_rss_id;
            };
        };
        uint16_t port_id;
        struct doca_flow_pipe* next_pipe;
        struct doca_flow_target* target;
        struct {
            struct doca_flow_pipe* pipe;
            uint32_t idx;
        } ordered_list_pipe;
        struct {
            struct doca_flow_pipe* pipe;
            enum doca_flow_pipe_hash_map_algorithm algorithm;
        } hash_pipe;
    };
};

#pragma GCC diagnostic pop

#endif
