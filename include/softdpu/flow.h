/* SPDX-License-Identifier: Apache-2.0 */
/* Gives packets to Flow ports and takes them back, in memory. SOFTDPU_PORTS and the DPDK bridge are built on this, and
 * a program's own tests can be too. It is part of libdoca_flow. */
#ifndef SOFTDPU_FLOW_H_
#define SOFTDPU_FLOW_H_

#include <doca_flow.h>

SOFTDPU_BEGIN_DECLS

/* Of a frame, without its CRC. */
#define SOFTDPU_FLOW_MAX_FRAME 9216

struct softdpu_flow_packet {
    const uint8_t* data;
    uint32_t length;
    uint32_t meta; /* `pkt_meta`, in the CPU's byte order. */
    /* For a sink of the queues. */
    uint32_t hash;
    uint16_t queue;
};

/* These run the pipes on the calling thread, and return when the sinks have had the results. Any number of threads may
 * call them. They take no lock, do not change the packets, and allocate only in a thread's first call. */

/* As from the wire, into the root of the ingress domain. */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_receive(struct doca_flow_port* port,
                                                         const struct softdpu_flow_packet* packets, size_t count);
/* As from the program, into the root of the egress domain. */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_transmit(struct doca_flow_port* port,
                                                          const struct softdpu_flow_packet* packets, size_t count);

enum softdpu_flow_exit { SOFTDPU_FLOW_EXIT_WIRE, SOFTDPU_FLOW_EXIT_QUEUES, SOFTDPU_FLOW_EXIT_KERNEL };

/* Gives the number that it took; the others count as lost. The packets last until it returns. It may run on several
 * threads at once, should not block, and must not call Flow. */
typedef size_t (*softdpu_flow_sink_cb_t)(void* cookie, const struct softdpu_flow_packet* packets, size_t count);

/* Replaces the exit's sink, or with null removes it. When this returns, the old one is no longer running. */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_set_sink(struct doca_flow_port* port, enum softdpu_flow_exit exit,
                                                          softdpu_flow_sink_cb_t sink, void* cookie);

struct softdpu_flow_port_counters {
    uint64_t received;
    uint64_t transmitted;
    uint64_t malformed; /* A header is cut short or contradicts the frame. These go on through the pipes. */
    uint64_t bad_size;  /* Under 14 bytes or over the limit, as it came or by its actions. Dropped. */
    uint64_t looped;    /* Dropped after 64 pipes. */
    uint64_t dropped;   /* By a rule. */
    uint64_t sent[3];   /* Taken by each exit's sink. */
    uint64_t lost[3];   /* For each exit, if it has no sink or that was full. */
};

DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_get_counters(struct doca_flow_port* port,
                                                              struct softdpu_flow_port_counters* counters);

/* Hears of each port just after it starts and just before it stops. It may set sinks. An error fails the start. There
 * is one watcher, which the DPDK bridge needs if it is in use. */
typedef doca_error_t (*softdpu_flow_port_watcher_cb_t)(struct doca_flow_port* port, struct doca_dev* dev, bool started);
DOCA_EXPERIMENTAL void softdpu_flow_set_port_watcher(softdpu_flow_port_watcher_cb_t watcher);

SOFTDPU_END_DECLS

#endif
