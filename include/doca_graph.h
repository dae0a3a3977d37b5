/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A graph orders tasks, functions and other graphs by their dependencies. Describe it once, start it, then make
 * instances, give each node its data, and submit. An instance's callback replaces those of its tasks and sub-graphs.
 */
#ifndef DOCA_GRAPH_H_
#define DOCA_GRAPH_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_graph;
struct doca_graph_node;
struct doca_graph_instance;
struct doca_pe;
struct doca_ctx;
struct doca_task;

/** The function of a user node. It runs in doca_pe_progress, and any result but DOCA_SUCCESS fails the instance. */
typedef doca_error_t (*doca_graph_user_node_cb_t)(void* cookie);

/** Reports the end of an instance, in doca_pe_progress. The program may submit or destroy the instance here. */
typedef void (*doca_graph_completion_cb_t)(struct doca_graph_instance* instance, union doca_data instance_user_data,
                                           union doca_data graph_user_data);

/* ---- Life cycle. */

/** Makes an empty graph that `pe` drives. The caller destroys it before the engine. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_create(struct doca_pe* pe, struct doca_graph** graph);

/**
 * Fixes the description, so that instances can be made. BAD_STATE if the graph is started or not configured, or one of
 * its contexts is not running. NOT_PERMITTED if it has only user nodes, or none. INVALID_VALUE if a context has another
 * progress engine.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_start(struct doca_graph* graph);

/** Lets the description change again. IN_USE until all instances are destroyed. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_stop(struct doca_graph* graph);

/** Frees the graph and its nodes. BAD_STATE while it is started, IN_USE while another graph has it as a node. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_destroy(struct doca_graph* graph);

/* ---- Description. */

/**
 * Sets the callbacks of instances, and how many instances may exist at once. Start needs it. BAD_STATE while the graph
 * is started, INVALID_VALUE for 0 instances.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_set_conf(struct doca_graph* graph, doca_graph_completion_cb_t on_success,
                                                   doca_graph_completion_cb_t on_error, uint32_t max_instances);

/** Sets the value that the callbacks receive as `graph_user_data`. Legal in any state. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_set_user_data(struct doca_graph* graph, union doca_data user_data);

/** Gives the graph's user data, which is 0 until it is set. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_get_user_data(const struct doca_graph* graph, union doca_data* user_data);

/**
 * Adds a node that runs a task of `ctx`. The graph owns the node. BAD_STATE while the graph is started, NO_MEMORY past
 * 65536 nodes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_ctx(struct doca_graph* graph, const struct doca_ctx* ctx,
                                                               struct doca_graph_node** node);

/**
 * Adds a node that calls `function`. The graph owns the node. BAD_STATE while the graph is started, NO_MEMORY past
 * 65536 nodes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_user(struct doca_graph* graph,
                                                                doca_graph_user_node_cb_t function,
                                                                struct doca_graph_node** node);

/**
 * Adds a node that runs an instance of `sub_graph`, which must outlive `graph`. The graph owns the node. BAD_STATE
 * unless `sub_graph` is started and `graph` is not, INVALID_VALUE if their engines differ, NOT_PERMITTED if graphs
 * would nest more than 32 deep, NO_MEMORY past 65536 nodes.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_graph(struct doca_graph* graph, struct doca_graph* sub_graph,
                                                                 struct doca_graph_node** node);

/**
 * Makes `after` wait until `before` has succeeded. BAD_STATE while the graph is started, INVALID_VALUE for another
 * graph's node, NOT_PERMITTED if it would close a cycle.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_add_dependency(struct doca_graph* graph, struct doca_graph_node* before,
                                                         struct doca_graph_node* after);

/* ---- Instances. */

/**
 * Makes an instance, which the caller destroys before stopping the graph. BAD_STATE unless the graph is started,
 * NO_MEMORY past the number given to doca_graph_set_conf.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_create(const struct doca_graph* graph,
                                                          struct doca_graph_instance** instance);

/**
 * Runs the instance, in later calls of doca_pe_progress. After a node fails no further one begins, and the error
 * callback runs when those under way have ended. INVALID_VALUE if a node lacks its task or its instance, IN_USE if the
 * instance, or a task or an instance in it, is in flight.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_submit(struct doca_graph_instance* instance);

/** Frees the instance, but not its tasks or the instances of its sub-graphs. IN_USE while it is in flight. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_destroy(struct doca_graph_instance* instance);

/**
 * Gives a node its task, which the program frees after the instance is done with it. The task's own callbacks do not
 * run. INVALID_VALUE unless the node is of this graph, and was made from the task's context.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_ctx_node_data(struct doca_graph_instance* instance,
                                                                     struct doca_graph_node* node,
                                                                     struct doca_task* task);

/**
 * Sets what a user node's function receives, which may be null. INVALID_VALUE unless `node` is a user node of this
 * graph.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_user_node_data(struct doca_graph_instance* instance,
                                                                      struct doca_graph_node* node, void* cookie);

/**
 * Gives a node its instance, which stays the program's to destroy. The sub-graph's callbacks do not run. INVALID_VALUE
 * unless the node is of this graph, and was made from the graph of `sub_instance`.
 */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_sub_graph_node_data(struct doca_graph_instance* instance,
                                                                           struct doca_graph_node* node,
                                                                           struct doca_graph_instance* sub_instance);

/** Sets the value that the callbacks receive as `instance_user_data`. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_user_data(struct doca_graph_instance* instance,
                                                                 union doca_data user_data);

/** Gives the instance's user data, which is 0 until it is set. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_get_user_data(const struct doca_graph_instance* instance,
                                                                 union doca_data* user_data);

SOFTDPU_END_DECLS

#endif
