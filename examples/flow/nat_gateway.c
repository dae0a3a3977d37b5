/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A source NAT between a virtual function and the wire, in switch mode, without DPDK. Hosts behind the function open
 * TCP and UDP connections over IPv4, and each connection gets a port of the public address until it ages.
 *
 *     root --> connections --hit--> routes --> exits --> the wire or the function
 *      |            |                            |
 *     ARP     miss, from inside           SYN, FIN or RST
 *      '------------'-------> this program <-----'             Everything else is dropped.
 *
 *     cc nat_gateway.c -o nat_gateway $(pkg-config --cflags --libs doca-flow doca-eth doca-argp)
 *     SOFTDPU_PORTS=tap:wire,tap:vf0 ./nat_gateway -r pci/03:00.0,pf0vf0 \
 *         --private 198.51.100.1/24 --public 192.0.2.1 --router 192.0.2.2
 */
#define _DEFAULT_SOURCE
#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include <doca_argp.h>
#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_eth_rxq.h>
#include <doca_eth_rxq_cpu_data_path.h>
#include <doca_eth_txq.h>
#include <doca_eth_txq_cpu_data_path.h>
#include <doca_flow.h>
#include <doca_flow_ct.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#define CHECK(call) check(call, #call)

/* The ports' ids. Each is also the zone of what arrives there, so neither side can pass for the other. */
enum side { WIRE, INSIDE };
/* A frame's pkt_meta is the side that it came from, and after a hit also its connection's public port. */
enum { META_SIDE = 1, META_PORT_SHIFT = 8 };
enum { PIPE_QUEUE, CT_QUEUE };
enum { PORT_NUMBERS = 65536, SHORTEST_PREFIX = 20, MOST_HOSTS = 1 << (32 - SHORTEST_PREFIX) };
enum { LONGEST_FRAME = 9216, FRAMES = 1024, ARP_REFRESH_SECONDS = 30 };
enum { BOTH_DIRECTIONS = DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY };

struct __attribute__((packed)) arp_frame {
    struct ether_header eth;
    struct arphdr arp;
    uint8_t sender_mac[ETH_ALEN];
    doca_be32_t sender;
    uint8_t target_mac[ETH_ALEN];
    doca_be32_t target;
};

/* The root pipe admits no VLAN tags and no IP options, so the layout is fixed. */
struct __attribute__((packed)) ip_frame {
    struct ether_header eth;
    struct iphdr ip;
    struct doca_flow_header_l4_port ports;
    uint8_t tcp_numbers_and_offset[9];
    uint8_t tcp_flags;
};

struct connection {
    struct doca_flow_pipe_entry* entry;
    struct doca_flow_ct_match4 origin;
    bool is_answered;
    bool has_ended[2]; /* By side. */
};

struct neighbour {
    struct doca_flow_pipe_entry* route;
    uint8_t mac[ETH_ALEN];
};

static struct {
    struct doca_dev* device;
    struct doca_dev_rep* representor;
    doca_be32_t private_ip, private_mask, public_ip, router_ip;
    int first_port, last_port, timeout, tcp_timeout;
} options = {.first_port = 1024, .last_port = 65535, .timeout = 300, .tcp_timeout = 7440}; /* RFC 4787 and 5382. */

static uint8_t own_mac[ETH_ALEN];
static struct doca_flow_port* ports[2];
static struct doca_flow_pipe *connections_pipe, *routes_pipe, *exits_pipe;

static struct connection connections[PORT_NUMBERS]; /* By public port. */
static uint16_t free_ports[PORT_NUMBERS];
static uint32_t free_port_count;
static struct neighbour router, hosts[MOST_HOSTS];

static struct {
    uint8_t received[FRAMES][LONGEST_FRAME];
    struct arp_frame question;
} memory __attribute__((aligned(64)));
static struct doca_mmap* map;
static struct doca_buf_inventory* inventory;
static struct doca_pe* engine;
static struct doca_eth_rxq* rxq;
static struct doca_eth_txq* txq;

static volatile sig_atomic_t is_stopping;

static void check(doca_error_t status, const char* call) {
    if (status == DOCA_SUCCESS) return;
    fprintf(stderr, "nat_gateway: %.*s: %s\n", (int)strcspn(call, "("), call, doca_error_get_name(status));
    exit(1);
}

static bool is_private(doca_be32_t address) { return ((address ^ options.private_ip) & options.private_mask) == 0; }

/* ---- Pipes */

static const struct doca_flow_fwd drop = {.type = DOCA_FLOW_FWD_DROP};
static uint16_t receive_queues[] = {0};
static const struct doca_flow_fwd to_program = {
    .type = DOCA_FLOW_FWD_RSS,
    .rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED,
    .rss = {.queues_array = receive_queues, .nr_queues = 1, .outer_flags = DOCA_FLOW_RSS_IPV4}};

static struct doca_flow_fwd to_pipe(struct doca_flow_pipe* pipe) {
    return (struct doca_flow_fwd){.type = DOCA_FLOW_FWD_PIPE, .next_pipe = pipe};
}

/* An entry of a control pipe. */
struct rule {
    uint32_t priority;
    struct doca_flow_match match, mask;
    struct doca_flow_actions actions, actions_mask;
    struct doca_flow_action_descs descs;
};

static struct rule rule_for(enum side from, uint32_t priority) {
    return (struct rule){
        .priority = priority, .match.parser_meta.port_id = from, .mask.parser_meta.port_id = UINT16_MAX};
}

static struct doca_flow_pipe_entry* add_rule(struct doca_flow_pipe* pipe, const struct rule* rule,
                                             struct doca_flow_fwd fwd) {
    struct doca_flow_pipe_entry* entry;
    CHECK(doca_flow_pipe_control_add_entry(PIPE_QUEUE, pipe, &rule->match, &rule->mask, NULL, &rule->actions,
                                           &rule->actions_mask, &rule->descs, NULL, rule->priority, &fwd, NULL,
                                           &entry));
    return entry;
}

static struct doca_flow_pipe* create_control_pipe(const char* name, bool is_root) {
    struct doca_flow_pipe_cfg* cfg;
    struct doca_flow_pipe* pipe;
    CHECK(doca_flow_pipe_cfg_create(&cfg, ports[WIRE]));
    CHECK(doca_flow_pipe_cfg_set_name(cfg, name));
    CHECK(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CONTROL));
    CHECK(doca_flow_pipe_cfg_set_is_root(cfg, is_root));
    CHECK(doca_flow_pipe_create(cfg, NULL, NULL, &pipe));
    CHECK(doca_flow_pipe_cfg_destroy(cfg));
    return pipe;
}

/* The pipe of connections keeps no TCP state, so the segments that change it make a detour through the program. */
static void create_exits(void) {
    const uint8_t flags[] = {DOCA_FLOW_MATCH_TCP_FLAG_SYN, DOCA_FLOW_MATCH_TCP_FLAG_FIN, DOCA_FLOW_MATCH_TCP_FLAG_RST};
    exits_pipe = create_control_pipe("exits", false);
    for (size_t i = 0; i < sizeof(flags); i++) {
        struct rule rule = {.match.outer = {.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TCP, .tcp.flags = flags[i]}};
        rule.mask = rule.match;
        add_rule(exits_pipe, &rule, to_program);
    }
    for (enum side from = WIRE; from <= INSIDE; from++) {
        const struct rule rule = rule_for(from, 1);
        add_rule(exits_pipe, &rule, (struct doca_flow_fwd){.type = DOCA_FLOW_FWD_PORT, .port_id = !from});
    }
}

static void create_connections(void) {
    struct doca_flow_pipe* misses = create_control_pipe("misses", false);
    const struct rule from_inside = rule_for(INSIDE, 0);
    add_rule(misses, &from_inside, to_program);

    /* A set of actions for each side: what leaves gets a new source, and what comes back a new destination. */
    struct doca_flow_actions sets[2] = {0};
    for (enum side from = WIRE; from <= INSIDE; from++) {
        sets[from].meta.pkt_meta = UINT32_MAX;
        sets[from].outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
        sets[from].outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
    }
    sets[INSIDE].outer.ip4.src_ip = sets[WIRE].outer.ip4.dst_ip = UINT32_MAX;
    sets[INSIDE].outer.transport.src_port = sets[WIRE].outer.transport.dst_port = UINT16_MAX;
    struct doca_flow_actions* const actions[] = {&sets[WIRE], &sets[INSIDE]};
    const struct doca_flow_fwd hit = to_pipe(routes_pipe), miss = to_pipe(misses);

    struct doca_flow_pipe_cfg* cfg;
    CHECK(doca_flow_pipe_cfg_create(&cfg, ports[WIRE]));
    CHECK(doca_flow_pipe_cfg_set_name(cfg, "connections"));
    CHECK(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CT));
    CHECK(doca_flow_pipe_cfg_set_actions(cfg, actions, actions, NULL, 2));
    CHECK(doca_flow_pipe_create(cfg, &hit, &miss, &connections_pipe));
    CHECK(doca_flow_pipe_cfg_destroy(cfg));
}

static struct doca_flow_pipe* create_root(void) {
    struct doca_flow_pipe* root = create_control_pipe("root", true);
    for (enum side from = WIRE; from <= INSIDE; from++) {
        struct rule untagged = rule_for(from, 1);
        untagged.match.parser_meta.outer_l2_type = DOCA_FLOW_L2_META_NO_VLAN;
        untagged.mask.parser_meta.outer_l2_type = UINT32_MAX;
        untagged.actions.meta.pkt_meta = htonl(from);
        untagged.actions_mask.meta.pkt_meta = UINT32_MAX;

        struct rule arp = untagged;
        arp.match.outer.eth.type = htons(DOCA_FLOW_ETHER_TYPE_ARP);
        arp.mask.outer.eth.type = UINT16_MAX;
        add_rule(root, &arp, to_program);

        /* Whole packets for our MAC address. Options are refused, as they may record a private address. */
        struct rule ip = untagged;
        memcpy(ip.match.outer.eth.dst_mac, own_mac, ETH_ALEN);
        memset(ip.mask.outer.eth.dst_mac, 0xFF, ETH_ALEN);
        ip.match.outer.l3_type = ip.mask.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
        ip.match.outer.ip4.version_ihl = 0x45;
        ip.match.parser_meta.outer_l4_ok = 1;
        ip.mask.outer.ip4.version_ihl = ip.mask.parser_meta.outer_l4_ok = ip.mask.parser_meta.outer_ip_fragmented =
            0xFF;
        add_rule(root, &ip, to_pipe(connections_pipe));

        struct rule expiring = ip;
        expiring.priority = 0;
        expiring.mask.outer.ip4.ttl = 0xFE;
        add_rule(root, &expiring, drop);
    }
    return root;
}

/* ---- Neighbours */

static struct neighbour* host_at(doca_be32_t address) { return &hosts[ntohl(address & ~options.private_mask)]; }

/* Keeps a route to a host inside, or on the wire to the router, which gets all that leaves. */
static void learn(enum side side, doca_be32_t address, const uint8_t* mac) {
    struct neighbour* neighbour = side == WIRE ? &router : host_at(address);
    if (neighbour->route != NULL) {
        if (memcmp(neighbour->mac, mac, ETH_ALEN) == 0) return;
        CHECK(doca_flow_pipe_remove_entry(PIPE_QUEUE, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, neighbour->route));
        CHECK(doca_flow_entries_process(ports[WIRE], PIPE_QUEUE, 10000, 1));
    }
    memcpy(neighbour->mac, mac, ETH_ALEN);

    struct rule rule = rule_for(!side, 0);
    if (side == INSIDE) {
        rule.match.outer.l3_type = rule.mask.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
        rule.match.outer.ip4.dst_ip = address;
        rule.mask.outer.ip4.dst_ip = UINT32_MAX;
    }
    memcpy(rule.actions.outer.eth.src_mac, own_mac, ETH_ALEN);
    memcpy(rule.actions.outer.eth.dst_mac, mac, ETH_ALEN);
    memset(rule.actions_mask.outer.eth.src_mac, 0xFF, ETH_ALEN);
    memset(rule.actions_mask.outer.eth.dst_mac, 0xFF, ETH_ALEN);
    rule.actions.outer.l3_type = rule.actions_mask.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    rule.actions.outer.ip4.ttl = rule.actions_mask.outer.ip4.ttl = 0xFF; /* Adding it subtracts one. */
    struct doca_flow_action_desc add = {.type = DOCA_FLOW_ACTION_ADD,
                                        .field_op = {.dst = {"outer.ipv4.ttl", 0}, .width = 8}};
    rule.descs = (struct doca_flow_action_descs){.nb_action_desc = 1, .desc_array = &add};
    neighbour->route = add_rule(routes_pipe, &rule, to_pipe(exits_pipe));
    if (side == WIRE)
        printf("the router is at %02x:%02x:%02x:%02x:%02x:%02x\n", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]);
}

/* ---- Connections */

static void print_connection(const char* event, const struct connection* connection) {
    const struct doca_flow_ct_match4* origin = &connection->origin;
    char source[INET_ADDRSTRLEN], destination[INET_ADDRSTRLEN];
    printf("%s %s %s:%u > %s:%u on port %td", event, origin->next_proto == IPPROTO_TCP ? "tcp" : "udp",
           inet_ntop(AF_INET, &origin->src_ip, source, sizeof(source)), ntohs(origin->l4_port.src_port),
           inet_ntop(AF_INET, &origin->dst_ip, destination, sizeof(destination)), ntohs(origin->l4_port.dst_port),
           connection - connections);
}

/* At random, so that a stranger cannot guess it (RFC 6056). */
static uint16_t take_port(void) {
    uint32_t draw;
    check(getrandom(&draw, sizeof(draw), 0) == sizeof(draw) ? DOCA_SUCCESS : DOCA_ERROR_OPERATING_SYSTEM, "getrandom");
    uint16_t* chosen = &free_ports[draw % free_port_count];
    const uint16_t port = *chosen;
    *chosen = free_ports[--free_port_count];
    return port;
}

static void process_connections(void) { CHECK(doca_flow_ct_entries_process(ports[WIRE], CT_QUEUE, 0, 0, NULL)); }

/* Gives its public port, or 0 if all are taken. */
static uint16_t open_connection(const struct doca_flow_ct_match* origin) {
    static bool has_warned;
    if (free_port_count == 0) {
        if (!has_warned) puts("all ports are taken; new connections are dropped until one ages");
        has_warned = true;
        return 0;
    }
    has_warned = false;
    const uint16_t port = take_port();
    struct connection* connection = &connections[port];
    *connection = (struct connection){.origin = origin->ipv4};

    const struct doca_flow_ct_match reply = {
        .ipv4 = {.l4_port = {.src_port = origin->ipv4.l4_port.dst_port, .dst_port = htons(port)},
                 .src_ip = origin->ipv4.dst_ip,
                 .dst_ip = options.public_ip,
                 .metadata = htonl(WIRE),
                 .next_proto = origin->ipv4.next_proto}};
    struct doca_flow_ct_actions actions[2] = {0};
    for (enum side from = WIRE; from <= INSIDE; from++) {
        actions[from].resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        actions[from].data.action_idx = from;
        actions[from].data.meta.flow.pkt_meta = htonl((uint32_t)port << META_PORT_SHIFT | from);
    }
    actions[INSIDE].data.ip4.src_ip = options.public_ip;
    actions[INSIDE].data.l4_port.src_port = htons(port);
    actions[WIRE].data.ip4.dst_ip = origin->ipv4.src_ip;
    actions[WIRE].data.l4_port.dst_port = origin->ipv4.l4_port.src_port;

    const uint32_t counters = DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY;
    CHECK(doca_flow_ct_entry_prepare(CT_QUEUE, connections_pipe, DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS, origin, 0,
                                     &reply, 0, &connection->entry, NULL));
    CHECK(doca_flow_ct_add_entry(
        CT_QUEUE, connections_pipe, DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT | BOTH_DIRECTIONS | counters, origin, &reply,
        &actions[INSIDE], &actions[WIRE], 0, 0, (uint32_t)options.timeout, connection, connection->entry));
    process_connections();
    print_connection("opened", connection);
    printf("\n");
    return port;
}

/* Gives its public port, or 0 if there is no such connection. */
static uint16_t find_connection(const struct doca_flow_ct_match* origin) {
    struct doca_flow_pipe_entry* entry;
    struct doca_flow_ct_match reply;
    const doca_error_t status =
        doca_flow_ct_entry_prepare(CT_QUEUE, connections_pipe, 0, origin, 0, NULL, 0, &entry, NULL);
    if (status == DOCA_ERROR_NOT_FOUND) return 0;
    check(status, "doca_flow_ct_entry_prepare");
    CHECK(doca_flow_ct_get_entry(CT_QUEUE, connections_pipe, 0, entry, NULL, &reply, NULL, NULL, NULL));
    return ntohs(reply.ipv4.l4_port.dst_port);
}

/* A TCP connection has the long timeout from the server's SYN until a reset, or a FIN from each side. */
static void follow_tcp(struct connection* connection, enum side from, uint8_t flags) {
    bool* ended = connection->has_ended;
    if (flags & DOCA_FLOW_MATCH_TCP_FLAG_RST) {
        ended[WIRE] = ended[INSIDE] = true;
    } else if (flags & DOCA_FLOW_MATCH_TCP_FLAG_FIN) {
        ended[from] = true;
    } else if (from == WIRE) {
        connection->is_answered = true;
    } else if (ended[WIRE] && ended[INSIDE]) { /* The client uses the same ports again. */
        connection->is_answered = ended[WIRE] = ended[INSIDE] = false;
    }
    const bool is_established = connection->is_answered && !(ended[WIRE] && ended[INSIDE]);
    CHECK(doca_flow_ct_update_entry(CT_QUEUE, connections_pipe, DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT | BOTH_DIRECTIONS,
                                    connection->entry, NULL, NULL, 0, 0,
                                    (uint32_t)(is_established ? options.tcp_timeout : options.timeout)));
    process_connections();
}

static void on_entry(struct doca_flow_pipe_entry* entry, uint16_t queue, enum doca_flow_entry_status status,
                     enum doca_flow_entry_op op, void* context) {
    struct connection* connection = context;
    check(status == DOCA_FLOW_ENTRY_STATUS_SUCCESS ? DOCA_SUCCESS : DOCA_ERROR_DRIVER, "an operation on an entry");
    if (queue != CT_QUEUE) return;
    if (op == DOCA_FLOW_ENTRY_OP_AGED) {
        struct doca_flow_resource_query out, in;
        CHECK(doca_flow_ct_query_entry(queue, connections_pipe, 0, entry, &out, &in, NULL));
        CHECK(doca_flow_ct_rm_entry(queue, connections_pipe, DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT, entry));
        print_connection("aged", connection);
        printf(" after %" PRIu64 " bytes out and %" PRIu64 " in\n", out.counter.total_bytes, in.counter.total_bytes);
    } else if (op == DOCA_FLOW_ENTRY_OP_DEL) {
        connection->entry = NULL;
        free_ports[free_port_count++] = (uint16_t)(connection - connections);
    }
}

/* ---- The slow path */

static void on_sent(struct doca_eth_txq_task_send* task, union doca_data packet, union doca_data ctx_data) {
    (void)ctx_data;
    doca_task_free(doca_eth_txq_task_send_as_doca_task(task));
    CHECK(doca_buf_dec_refcount(packet.ptr, NULL));
}

/* Holds a reference to the packet until it is sent. In a switch, the metadata names the port. */
static void send_to(enum side side, struct doca_buf* packet, uint16_t offloads) {
    struct doca_eth_txq_task_send* task;
    uint32_t* metadata;
    CHECK(doca_buf_inc_refcount(packet, NULL));
    CHECK(doca_eth_txq_task_send_allocate_init(txq, packet, (union doca_data){.ptr = packet}, &task));
    CHECK(doca_eth_txq_task_send_get_metadata_array(task, &metadata));
    metadata[0] = side;
    doca_eth_txq_task_send_set_ol_flags(task, offloads);
    CHECK(doca_task_submit(doca_eth_txq_task_send_as_doca_task(task)));
}

static struct arp_frame make_arp(uint16_t operation, doca_be32_t sender, doca_be32_t target, const uint8_t* to) {
    struct arp_frame frame = {.eth.ether_type = htons(ETHERTYPE_ARP),
                              .arp = {htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN, 4, htons(operation)},
                              .sender = sender,
                              .target = target};
    memcpy(frame.eth.ether_shost, own_mac, ETH_ALEN);
    memcpy(frame.sender_mac, own_mac, ETH_ALEN);
    memcpy(frame.eth.ether_dhost, to, ETH_ALEN);
    if (operation == ARPOP_REPLY) memcpy(frame.target_mac, to, ETH_ALEN);
    return frame;
}

static void ask_for_router(void) {
    struct doca_buf* packet;
    if (doca_buf_inventory_buf_get_by_data(inventory, map, &memory.question, sizeof(memory.question), &packet) !=
        DOCA_SUCCESS)
        return; /* The last question is still being sent. */
    send_to(WIRE, packet, 0);
    CHECK(doca_buf_dec_refcount(packet, NULL));
}

/* Each side hears only of the gateway's address on that side. */
static void handle_arp(enum side from, struct doca_buf* packet, struct arp_frame* frame) {
    const doca_be32_t own_ip = from == WIRE ? options.public_ip : options.private_ip;
    if (frame->arp.ar_pro != htons(ETHERTYPE_IP) || frame->arp.ar_hln != ETH_ALEN || frame->arp.ar_pln != 4) return;
    if (from == WIRE ? frame->sender == options.router_ip : is_private(frame->sender))
        learn(from, frame->sender, frame->sender_mac);
    if (frame->arp.ar_op != htons(ARPOP_REQUEST) || frame->target != own_ip) return;
    const struct arp_frame answer = make_arp(ARPOP_REPLY, own_ip, frame->sender, frame->sender_mac);
    *frame = answer;
    send_to(from, packet, 0);
}

static bool may_leave(const struct ip_frame* frame) {
    const uint32_t first_byte = ntohl(frame->ip.daddr) >> 24;
    const bool is_remote = first_byte != 0 && first_byte != IN_LOOPBACKNET && first_byte < 224 &&
                           !is_private(frame->ip.daddr) && frame->ip.daddr != options.public_ip;
    return is_remote && is_private(frame->ip.saddr) && frame->ip.saddr != options.private_ip;
}

/* Does what the pipes will do for the later packets. More than one may miss before the connection is there. */
static void handle_miss(struct doca_buf* packet, struct ip_frame* frame) {
    if (!may_leave(frame) || router.route == NULL) return;
    const struct doca_flow_ct_match origin = {.ipv4 = {.l4_port = frame->ports,
                                                       .src_ip = frame->ip.saddr,
                                                       .dst_ip = frame->ip.daddr,
                                                       .metadata = htonl(INSIDE),
                                                       .next_proto = frame->ip.protocol}};
    const uint8_t handshake = DOCA_FLOW_MATCH_TCP_FLAG_SYN | DOCA_FLOW_MATCH_TCP_FLAG_ACK;
    const bool may_open =
        frame->ip.protocol == IPPROTO_UDP || (frame->tcp_flags & handshake) == DOCA_FLOW_MATCH_TCP_FLAG_SYN;
    uint16_t port = find_connection(&origin);
    if (port == 0 && may_open) port = open_connection(&origin);
    if (port == 0) return;
    learn(INSIDE, frame->ip.saddr, frame->eth.ether_shost);
    memcpy(frame->eth.ether_shost, own_mac, ETH_ALEN);
    memcpy(frame->eth.ether_dhost, router.mac, ETH_ALEN);
    frame->ip.saddr = options.public_ip;
    frame->ip.ttl--;
    frame->ports.src_port = htons(port);
    send_to(WIRE, packet, DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM | DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM);
}

static void on_received(struct doca_eth_rxq_event_managed_recv* event, struct doca_buf* packet, union doca_data data) {
    const uint32_t* metadata;
    uint8_t l3_ok, l4_ok;
    void* bytes;
    size_t length;
    (void)data;
    check(doca_eth_rxq_event_managed_recv_get_status(event), "the receive queue");
    CHECK(doca_eth_rxq_event_managed_recv_get_metadata_array(event, &metadata));
    CHECK(doca_eth_rxq_event_managed_recv_get_l3_ok(event, &l3_ok));
    CHECK(doca_eth_rxq_event_managed_recv_get_l4_ok(event, &l4_ok));
    CHECK(doca_buf_get_data(packet, &bytes));
    CHECK(doca_buf_get_data_len(packet, &length));
    const enum side from = metadata[0] & META_SIDE;
    const uint16_t port = (uint16_t)(metadata[0] >> META_PORT_SHIFT);
    struct ip_frame* frame = bytes;
    if (frame->eth.ether_type == htons(ETHERTYPE_ARP)) {
        if (length >= sizeof(struct arp_frame)) handle_arp(from, packet, bytes);
    } else if (l3_ok && l4_ok) { /* So it is TCP or UDP, with all of its header. */
        if (port == 0) {
            handle_miss(packet, frame);
        } else if (connections[port].entry != NULL) {
            follow_tcp(&connections[port], from, frame->tcp_flags);
            send_to(!from, packet, 0);
        }
    }
    CHECK(doca_buf_dec_refcount(packet, NULL));
}

/* ---- Starting and stopping */

static void start_flow(void) {
    const uint32_t most_connections = free_port_count;
    struct doca_flow_cfg* cfg;
    CHECK(doca_flow_cfg_create(&cfg));
    CHECK(doca_flow_cfg_set_mode_args(cfg, "switch,hws"));
    CHECK(doca_flow_cfg_set_pipe_queues(cfg, CT_QUEUE));
    CHECK(doca_flow_cfg_set_cb_entry_process(cfg, on_entry));
    CHECK(doca_flow_init(cfg));
    CHECK(doca_flow_cfg_destroy(cfg));

    const struct doca_flow_meta zone_mask = {.pkt_meta = htonl(META_SIDE)};
    struct doca_flow_ct_cfg* ct_cfg;
    CHECK(doca_flow_ct_cfg_create(&ct_cfg));
    CHECK(doca_flow_ct_cfg_set_queues(ct_cfg, 1));
    CHECK(doca_flow_ct_cfg_set_connections(ct_cfg, most_connections, 0, 0));
    CHECK(doca_flow_ct_cfg_set_direction(ct_cfg, false, false, &zone_mask, NULL));
    CHECK(doca_flow_ct_cfg_set_direction(ct_cfg, true, false, &zone_mask, NULL));
    CHECK(doca_flow_ct_init(ct_cfg));
    CHECK(doca_flow_ct_cfg_destroy(ct_cfg));

    for (enum side side = WIRE; side <= INSIDE; side++) {
        struct doca_flow_port_cfg* port_cfg;
        CHECK(doca_flow_port_cfg_create(&port_cfg));
        CHECK(doca_flow_port_cfg_set_port_id(port_cfg, side));
        if (side == WIRE) {
            CHECK(doca_flow_port_cfg_set_dev(port_cfg, options.device));
            CHECK(doca_flow_port_cfg_set_actions_mem_size(port_cfg, 2 * PORT_NUMBERS * 128));
        } else {
            CHECK(doca_flow_port_cfg_set_dev_rep(port_cfg, options.representor));
        }
        CHECK(doca_flow_port_start(port_cfg, &ports[side]));
        CHECK(doca_flow_port_cfg_destroy(port_cfg));
        /* Before the function joins, and for what misses any pipe. */
        if (side == WIRE)
            CHECK(doca_flow_port_update_default_miss(ports[WIRE], DOCA_FLOW_PORT_DEFAULT_MISS_DROP, false));
    }
}

static void start_queues(void) {
    const uint8_t everyone[ETH_ALEN] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    memory.question = make_arp(ARPOP_REQUEST, options.public_ip, options.router_ip, everyone);
    CHECK(doca_mmap_create(&map));
    CHECK(doca_mmap_add_dev(map, options.device));
    CHECK(doca_mmap_set_memrange(map, &memory, sizeof(memory)));
    CHECK(doca_mmap_start(map));
    CHECK(doca_buf_inventory_create(1, &inventory));
    CHECK(doca_buf_inventory_start(inventory));
    CHECK(doca_pe_create(&engine));

    /* There is a task for every buffer. */
    CHECK(doca_eth_txq_create(options.device, 2 * FRAMES, &txq));
    CHECK(doca_eth_txq_set_metadata_num(txq, 1));
    CHECK(doca_eth_txq_task_send_set_conf(txq, on_sent, on_sent, 2 * FRAMES));
    CHECK(doca_pe_connect_ctx(engine, doca_eth_txq_as_doca_ctx(txq)));
    CHECK(doca_ctx_start(doca_eth_txq_as_doca_ctx(txq)));
    CHECK(doca_eth_txq_apply_queue_id(txq, 0));

    CHECK(doca_eth_rxq_create(options.device, FRAMES, LONGEST_FRAME, &rxq));
    CHECK(doca_eth_rxq_set_type(rxq, DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL));
    CHECK(doca_eth_rxq_set_pkt_buf(rxq, map, 0, sizeof(memory.received)));
    CHECK(doca_eth_rxq_set_metadata_num(rxq, 1));
    CHECK(doca_eth_rxq_event_managed_recv_register(rxq, (union doca_data){0}, on_received, on_received));
    CHECK(doca_pe_connect_ctx(engine, doca_eth_rxq_as_doca_ctx(rxq)));
    CHECK(doca_ctx_start(doca_eth_rxq_as_doca_ctx(rxq)));
    CHECK(doca_eth_rxq_apply_queue_id(rxq, receive_queues[0]));
}

static void stop_queue(struct doca_ctx* queue) {
    const doca_error_t status = doca_ctx_stop(queue);
    if (status != DOCA_ERROR_IN_PROGRESS) check(status, "doca_ctx_stop");
    for (enum doca_ctx_states state = DOCA_CTX_STATE_STOPPING; state != DOCA_CTX_STATE_IDLE;) {
        doca_pe_progress(engine);
        CHECK(doca_ctx_get_state(queue, &state));
    }
}

static void stop(struct doca_flow_pipe* root) {
    doca_flow_pipe_destroy(root);
    while (doca_pe_progress(engine)) continue;
    stop_queue(doca_eth_rxq_as_doca_ctx(rxq));
    stop_queue(doca_eth_txq_as_doca_ctx(txq));
    CHECK(doca_eth_rxq_destroy(rxq));
    CHECK(doca_eth_txq_destroy(txq));
    CHECK(doca_pe_destroy(engine));
    CHECK(doca_buf_inventory_destroy(inventory));
    CHECK(doca_mmap_destroy(map));
    doca_flow_pipe_destroy(connections_pipe);
    CHECK(doca_flow_port_stop(ports[INSIDE]));
    CHECK(doca_flow_port_stop(ports[WIRE]));
    doca_flow_ct_destroy();
    doca_flow_destroy();
}

static void serve(void) {
    struct pollfd news = {.events = POLLIN};
    CHECK(doca_pe_get_notification_handle(engine, &news.fd));
    for (time_t last_second = -1; !is_stopping;) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (now.tv_sec != last_second) {
            last_second = now.tv_sec;
            while (doca_flow_aging_handle(ports[WIRE], CT_QUEUE, 0, 0) >= 0) process_connections();
            if (router.route == NULL || now.tv_sec % ARP_REFRESH_SECONDS == 0) ask_for_router();
        }
        if (doca_pe_progress(engine)) continue;
        CHECK(doca_pe_request_notification(engine));
        if (poll(&news, 1, 1000 - (int)(now.tv_nsec / 1000000)) > 0) CHECK(doca_pe_clear_notification(engine, news.fd));
    }
}

/* ---- Arguments */

static doca_error_t refuse(const char* rule) {
    fprintf(stderr, "nat_gateway: %s\n", rule);
    return DOCA_ERROR_INVALID_VALUE;
}

/* Reads the decimal number at `text`, which `end` must follow. Gives -1 unless it lies in the range. */
static int number_at(const char* text, char end, int least, int most) {
    char* rest;
    const long number = strtol(text, &rest, 10);
    return *rest == end && number >= least && number <= most ? (int)number : -1;
}

static doca_error_t set_representor(void* value, void* config) {
    const struct doca_argp_device_rep_ctx* given = value;
    (void)config;
    if (options.representor != NULL) return refuse("--rep takes one representor");
    options.device = given->dev_ctx.dev;
    options.representor = given->dev_rep;
    return DOCA_SUCCESS;
}

static doca_error_t set_private(void* value, void* config) {
    char address[INET_ADDRSTRLEN];
    const char* slash = strchr(value, '/');
    const int length = slash != NULL ? number_at(slash + 1, '\0', SHORTEST_PREFIX, 30) : -1;
    (void)config;
    if (length < 0 ||
        snprintf(address, sizeof(address), "%.*s", (int)(slash - (char*)value), (char*)value) >= (int)sizeof(address) ||
        inet_pton(AF_INET, address, &options.private_ip) != 1)
        return refuse("--private takes an IPv4 address with a prefix of 20 to 30 bits, such as 10.0.0.1/24");
    options.private_mask = htonl(UINT32_MAX << (32 - length));
    return DOCA_SUCCESS;
}

static doca_error_t set_public(void* value, void* config) {
    (void)config;
    return inet_pton(AF_INET, value, &options.public_ip) == 1 ? DOCA_SUCCESS : refuse("--public takes an IPv4 address");
}

static doca_error_t set_router(void* value, void* config) {
    (void)config;
    return inet_pton(AF_INET, value, &options.router_ip) == 1 ? DOCA_SUCCESS : refuse("--router takes an IPv4 address");
}

static doca_error_t set_ports(void* value, void* config) {
    (void)config;
    options.first_port = number_at(value, '-', 1, UINT16_MAX);
    options.last_port =
        options.first_port > 0 ? number_at(strchr(value, '-') + 1, '\0', options.first_port, UINT16_MAX) : -1;
    return options.last_port > 0 ? DOCA_SUCCESS : refuse("--port-range takes FIRST-LAST, within 1-65535");
}

static doca_error_t set_timeout(void* value, void* config) {
    (void)config;
    options.timeout = *(int*)value;
    return DOCA_SUCCESS;
}

static doca_error_t set_tcp_timeout(void* value, void* config) {
    (void)config;
    options.tcp_timeout = *(int*)value;
    return DOCA_SUCCESS;
}

static doca_error_t check_options(void* config) {
    enum { WEEK = 7 * 24 * 3600 };
    (void)config;
    if (options.timeout < 1 || options.timeout > WEEK || options.tcp_timeout < 1 || options.tcp_timeout > WEEK)
        return refuse("a timeout is 1 to 604800 seconds");
    if (is_private(options.public_ip) || is_private(options.router_ip) || options.public_ip == options.router_ip)
        return refuse("--public and --router must differ, and lie outside the private network");
    return DOCA_SUCCESS;
}

static doca_error_t parse_arguments(int argc, char** argv) {
    const struct {
        const char *name, *argument, *description;
        enum doca_argp_type type;
        doca_argp_param_cb_t set;
        bool is_mandatory;
    } flags[] = {
        {"rep", "REPRESENTOR", "The private function, such as pci/03:00.0,pf0vf0", DOCA_ARGP_TYPE_DEVICE_REP,
         set_representor, true},
        {"private", "ADDRESS/BITS", "The gateway's address in the private network", DOCA_ARGP_TYPE_STRING, set_private,
         true},
        {"public", "ADDRESS", "Its address on the wire", DOCA_ARGP_TYPE_STRING, set_public, true},
        {"router", "ADDRESS", "The next hop on the wire", DOCA_ARGP_TYPE_STRING, set_router, true},
        {"port-range", "FIRST-LAST", "The public ports (1024-65535)", DOCA_ARGP_TYPE_STRING, set_ports, false},
        {"timeout", "SECONDS", "How long UDP, and TCP that is opening or closed, may be idle (300)", DOCA_ARGP_TYPE_INT,
         set_timeout, false},
        {"tcp-timeout", "SECONDS", "How long established TCP may be idle (7440)", DOCA_ARGP_TYPE_INT, set_tcp_timeout,
         false},
    };
    CHECK(doca_argp_init(NULL, &options));
    for (size_t i = 0; i < sizeof(flags) / sizeof(flags[0]); i++) {
        struct doca_argp_param* param;
        CHECK(doca_argp_param_create(&param));
        if (flags[i].set == set_representor) doca_argp_param_set_short_name(param, "r");
        doca_argp_param_set_long_name(param, flags[i].name);
        doca_argp_param_set_arguments(param, flags[i].argument);
        doca_argp_param_set_description(param, flags[i].description);
        doca_argp_param_set_type(param, flags[i].type);
        doca_argp_param_set_callback(param, flags[i].set);
        if (flags[i].is_mandatory) doca_argp_param_set_mandatory(param);
        CHECK(doca_argp_register_param(param));
    }
    CHECK(doca_argp_register_validation_callback(check_options));
    const doca_error_t status = doca_argp_start(argc, argv);
    CHECK(doca_argp_destroy());
    return status;
}

static void on_signal(int number) {
    (void)number;
    is_stopping = true;
}

int main(int argc, char** argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (parse_arguments(argc, argv) != DOCA_SUCCESS) return 2;
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    for (int port = options.first_port; port <= options.last_port; port++)
        free_ports[free_port_count++] = (uint16_t)port;
    CHECK(doca_devinfo_get_mac_addr(doca_dev_as_devinfo(options.device), own_mac, sizeof(own_mac)));

    start_flow();
    start_queues();
    create_exits();
    routes_pipe = create_control_pipe("routes", false);
    create_connections();
    struct doca_flow_pipe* root = create_root();
    puts("ready");
    serve();

    printf("stopped with %" PRIu32 " connections\n",
           (uint32_t)(options.last_port - options.first_port + 1) - free_port_count);
    stop(root);
    CHECK(doca_dev_rep_close(options.representor));
    CHECK(doca_dev_close(options.device));
    return 0;
}
