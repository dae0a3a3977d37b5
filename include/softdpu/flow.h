/* SPDX-License-Identifier: Apache-2.0 */
/* Gives packets to Flow ports and takes them back, in memory. It is for a program's own
 * tests. It is part of libdoca_flow. */
#ifndef SOFTDPU_FLOW_H_
#define SOFTDPU_FLOW_H_

#include <doca_flow.h>

SOFTDPU_BEGIN_DECLS

/** The largest frame, in bytes without its CRC. */
#define SOFTDPU_FLOW_MAX_FRAME 9216

/** One Ethernet frame, without its CRC. */
struct softdpu_flow_packet {
    const uint8_t* data;
    uint32_t length;
    uint32_t meta; /**< `pkt_meta`, in the CPU's byte order. */
    /** The RSS hash and the queue that it chose, for the sink of SOFTDPU_FLOW_EXIT_QUEUES. */
    uint32_t hash;
    uint16_t queue;
};

/**
 * Runs packets through a started port's ingress domain, as if they came from the wire. It works on the calling thread,
 * and returns once the sinks have had the results. Any number of threads may call it. It leaves the packets unchanged.
 * Except to encrypt or decrypt, it takes no lock, and allocates only in a thread's first call. IN_USE from within a
 * sink.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_receive(struct doca_flow_port* port,
                                                         const struct softdpu_flow_packet* packets, size_t count);

/** Does what softdpu_flow_port_receive does, but in the egress domain, as if the program had sent the packets. */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_transmit(struct doca_flow_port* port,
                                                          const struct softdpu_flow_packet* packets, size_t count);

/** Where packets leave a port: to the wire, to the program's RSS queues, or to the kernel. */
enum softdpu_flow_exit { SOFTDPU_FLOW_EXIT_WIRE, SOFTDPU_FLOW_EXIT_QUEUES, SOFTDPU_FLOW_EXIT_KERNEL };

/**
 * Takes the packets that leave by an exit, and returns how many it took; the rest count as lost. The packets are valid
 * only until it returns. It may run on several threads at once, should not block, and must not call Flow.
 */
typedef size_t (*softdpu_flow_sink_cb_t)(void* cookie, const struct softdpu_flow_packet* packets, size_t count);

/**
 * Replaces the sink of a started port's exit, or with null removes it. The old sink is no longer running when this
 * returns. INVALID_VALUE for an unknown exit; IN_USE from within a sink.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_set_sink(struct doca_flow_port* port, enum softdpu_flow_exit exit,
                                                          softdpu_flow_sink_cb_t sink, void* cookie);

/** Counts of a port's packets. The arrays are indexed by softdpu_flow_exit. */
struct softdpu_flow_port_counters {
    uint64_t received;
    uint64_t transmitted;
    uint64_t malformed; /**< Had a header cut short or at odds with the frame, and still ran the pipes. */
    uint64_t bad_size;  /**< Dropped for being under 14 bytes or over the limit, before or after actions. */
    uint64_t looped;    /**< Dropped after 64 pipes. */
    uint64_t dropped;   /**< Dropped by a rule. */
    uint64_t sent[3];   /**< Taken by each exit's sink. */
    uint64_t lost[3];   /**< Lost at each exit, because its sink was missing or full. */
};

/** Gets a started port's counts of packets since its start. softdpu_flow_port_get_drops tells the losses apart. */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_get_counters(struct doca_flow_port* port,
                                                              struct softdpu_flow_port_counters* counters);

/** How many frames a port has dropped for one cause, although no rule asked for it. */
struct softdpu_flow_drop {
    const char* name; /**< Such as "queue_full". It lasts as long as the process. */
    uint64_t frames;
};

/**
 * Gets a started port's drops by cause. `*count` is the room in `drops`, and becomes the number of causes, which later
 * releases may raise. `drops` may be null, to ask for that number. TOO_BIG if there is too little room.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_flow_port_get_drops(struct doca_flow_port* port, struct softdpu_flow_drop* drops,
                                                           size_t* count);

/**
 * Runs just after each port starts and just before it stops, and may set the port's sinks. An error fails the start.
 */
typedef doca_error_t (*softdpu_flow_port_watcher_cb_t)(struct doca_flow_port* port, struct doca_dev* dev, bool started);

/**
 * Replaces the process's one port watcher, or with null removes it.
 */
DOCA_EXPERIMENTAL void softdpu_flow_set_port_watcher(softdpu_flow_port_watcher_cb_t watcher);

SOFTDPU_END_DECLS

#endif
