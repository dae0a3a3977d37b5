/* SPDX-License-Identifier: Apache-2.0 */
/* Open vSwitch's userspace connection tracker, in this process. Its headers compile only as C. */
#pragma once

#include <softdpu/flow.h>

SOFTDPU_BEGIN_DECLS

struct peer_tracker;

/* With a `nat_address`, that becomes the source of each connection. */
struct peer_tracker* peer_tracker_create(uint32_t connections, bool is_ip6, doca_be32_t nat_address);
void peer_tracker_destroy(struct peer_tracker* tracker);
/* Tracks at most 32 plain UDP frames, and with `commits` adds their connections. Gives how many were established. */
size_t peer_tracker_run(struct peer_tracker* tracker, const struct softdpu_flow_packet* packets, size_t count,
                        bool commits);
uint32_t peer_tracker_connections(struct peer_tracker* tracker);

SOFTDPU_END_DECLS
