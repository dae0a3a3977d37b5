/* SPDX-License-Identifier: Apache-2.0 */
#include <config.h> /* Open vSwitch's headers need it first. */

#include "conntrack.h"
#include "dp-packet.h"
#include "libs/flow/peer_conntrack.h"
#include "openvswitch/vlog.h"
#include "ovs-rcu.h"
#include "timeval.h"

struct peer_tracker {
    struct conntrack* conntrack;
    bool is_ip6;
    struct nat_action_info_t nat;
    struct dp_packet_batch batch;
    struct dp_packet packets[NETDEV_MAX_BURST];
    uint8_t frames[NETDEV_MAX_BURST][128];
};

struct peer_tracker* peer_tracker_create(uint32_t connections, bool is_ip6, doca_be32_t nat_address) {
    struct peer_tracker* tracker = xzalloc_cacheline(sizeof(*tracker));
    vlog_set_levels(NULL, VLF_ANY_DESTINATION, VLL_OFF); /* It would complain that this thread never polls. */
    tracker->conntrack = conntrack_init();
    ovsrcu_quiesce_end();
    conntrack_set_maxconns(tracker->conntrack, connections);
    tracker->is_ip6 = is_ip6;
    tracker->nat.nat_action = nat_address != 0 ? NAT_ACTION_SRC : 0;
    tracker->nat.min_addr.ipv4 = tracker->nat.max_addr.ipv4 = nat_address;
    for (size_t i = 0; i < NETDEV_MAX_BURST; i++) {
        struct dp_packet* packet = &tracker->packets[i];
        dp_packet_use_stub(packet, tracker->frames[i], sizeof(tracker->frames[i]));
        /* It is spared the datapath's parser, and checksums, which a card would have verified. */
        packet->l3_ofs = ETH_HEADER_LEN;
        packet->l4_ofs = ETH_HEADER_LEN + (is_ip6 ? IPV6_HEADER_LEN : IP_HEADER_LEN);
        *dp_packet_ol_flags_ptr(packet) = DP_PACKET_OL_RX_IP_CKSUM_GOOD | DP_PACKET_OL_RX_L4_CKSUM_GOOD;
    }
    return tracker;
}

void peer_tracker_destroy(struct peer_tracker* tracker) {
    conntrack_destroy(tracker->conntrack);
    ovsrcu_barrier(); /* So that its threads are idle while others are timed. */
    ovsrcu_quiesce_start();
    free_cacheline(tracker);
}

size_t peer_tracker_run(struct peer_tracker* tracker, const struct softdpu_flow_packet* packets, size_t count,
                        bool commits) {
    dp_packet_batch_init(&tracker->batch);
    for (size_t i = 0; i < count; i++) __builtin_prefetch(packets[i].data);
    for (size_t i = 0; i < count; i++) {
        memcpy(tracker->frames[i], packets[i].data, packets[i].length);
        dp_packet_set_size(&tracker->packets[i], packets[i].length);
        pkt_metadata_init(&tracker->packets[i].md, 0);
        dp_packet_batch_add(&tracker->batch, &tracker->packets[i]);
    }
    /* Its clock is a day ahead, so that no connection expires however long a run takes. */
    conntrack_execute(tracker->conntrack, &tracker->batch, htons(tracker->is_ip6 ? ETH_TYPE_IPV6 : ETH_TYPE_IP), false,
                      commits, 0, NULL, NULL, 0, 0, NULL, tracker->nat.nat_action != 0 ? &tracker->nat : NULL,
                      time_msec() + 86400000, 0);
    size_t established = 0;
    for (size_t i = 0; i < count; i++) established += (tracker->packets[i].md.ct_state & CS_ESTABLISHED) != 0;
    return established;
}

uint32_t peer_tracker_connections(struct peer_tracker* tracker) {
    uint32_t count = 0;
    ovsrcu_quiesce(); /* Frees the tables that it has outgrown. */
    conntrack_get_nconns(tracker->conntrack, &count);
    return count;
}
