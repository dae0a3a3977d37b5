/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Adds arcs to the graph that Flow's parser follows from one header to the next, so that it finds custom headers. Calls
 * that change or destroy a graph or its arcs give BAD_STATE while it is bound. docs/reference/flow-headers.md is the
 * manual.
 */
#ifndef DOCA_FLOW_CUSTOM_HEADER_GRAPH_H_
#define DOCA_FLOW_CUSTOM_HEADER_GRAPH_H_

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_dev;
struct doca_flow_custom_header;
struct doca_flow_custom_header_graph;
struct doca_flow_custom_header_graph_arc;

/** The headers that an arc can join. Each comment names the field whose value picks an arc from there. */
enum doca_flow_custom_header_graph_node_type {
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_MAC = 5, /**< The EtherType behind any tags. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IP = 10, /**< The protocol, in either version. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPV4 = 11,
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPV6 = 12,
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_GRE = 15,       /**< The protocol type. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_UDP = 20,       /**< The destination port. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_MPLS = 25,      /**< The last label (inferred). */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_TCP = 30,       /**< The destination port. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_VXLAN_GPE = 35, /**< The next protocol. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_GENEVE = 40,    /**< The protocol type. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPSEC_ESP = 45, /**< None: an arc from it gives NOT_SUPPORTED. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_PSP = 50,       /**< The next header. */
    DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_FLEX = 55       /**< A custom header's next header field. */
};

/** Creates a graph without arcs. Free it with doca_flow_custom_header_graph_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_create(struct doca_flow_custom_header_graph** graph);

/** Frees the graph, and the arcs that it still has. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_destroy(struct doca_flow_custom_header_graph* graph);

/** Adds an arc, which then needs a source and a destination. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_arc_create(struct doca_flow_custom_header_graph* graph,
                                                                        struct doca_flow_custom_header_graph_arc** arc);

/** Frees the arc, which releases its custom headers. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_arc_destroy(struct doca_flow_custom_header_graph_arc* arc);

/** Makes the arc leave a header by `value`. `custom` is for FLEX. INVALID_VALUE if the field cannot hold the value. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_arc_set_src(
    struct doca_flow_custom_header_graph_arc* arc, enum doca_flow_custom_header_graph_node_type type, uint32_t value,
    struct doca_flow_custom_header* custom);

/** Makes the arc lead to a header. `custom` is for FLEX. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_arc_set_dst(
    struct doca_flow_custom_header_graph_arc* arc, enum doca_flow_custom_header_graph_node_type type,
    struct doca_flow_custom_header* custom);

/** Says whether the arc leads into a tunnel's payload, whose headers rules know as `inner`; false by default. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_custom_header_graph_arc_set_transition(struct doca_flow_custom_header_graph_arc* arc, bool starts_tunnel);

/**
 * Makes the arcs count for the pipes that are created on the device from now on. They replace standard arcs with the
 * same source and value. INVALID_VALUE for an arc or a header that is incomplete; ALREADY_EXIST for two such arcs on
 * the device; TOO_BIG past 64 on it.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_bind(struct doca_flow_custom_header_graph* graph,
                                                                  struct doca_dev* dev);

/** Takes the graph off all its devices. IN_USE while one of them has a Flow port. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_custom_header_graph_unbind(struct doca_flow_custom_header_graph* graph);

SOFTDPU_END_DECLS

#endif
