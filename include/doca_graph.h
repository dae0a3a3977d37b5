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

typedef doca_error_t (*doca_graph_user_node_cb_t)(void* cookie);
typedef void (*doca_graph_completion_cb_t)(struct doca_graph_instance* instance, union doca_data instance_user_data,
                                           union doca_data graph_user_data);

/* ---- Life cycle. Start needs the configuration, a node with a task, and running contexts. Stop needs no instances. */

DOCA_EXPERIMENTAL doca_error_t doca_graph_create(struct doca_pe* pe, struct doca_graph** graph);
DOCA_EXPERIMENTAL doca_error_t doca_graph_start(struct doca_graph* graph);
DOCA_EXPERIMENTAL doca_error_t doca_graph_stop(struct doca_graph* graph);
DOCA_EXPERIMENTAL doca_error_t doca_graph_destroy(struct doca_graph* graph);

/* ---- Description, before start. */

DOCA_EXPERIMENTAL doca_error_t doca_graph_set_conf(struct doca_graph* graph, doca_graph_completion_cb_t on_success,
                                                   doca_graph_completion_cb_t on_error, uint32_t max_instances);
DOCA_EXPERIMENTAL doca_error_t doca_graph_set_user_data(struct doca_graph* graph, union doca_data user_data);
DOCA_EXPERIMENTAL doca_error_t doca_graph_get_user_data(const struct doca_graph* graph, union doca_data* user_data);

DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_ctx(struct doca_graph* graph, const struct doca_ctx* ctx,
                                                               struct doca_graph_node** node);
DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_user(struct doca_graph* graph,
                                                                doca_graph_user_node_cb_t function,
                                                                struct doca_graph_node** node);
/* `sub_graph` must be started. Graphs nest 32 deep at most. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_node_create_from_graph(struct doca_graph* graph, struct doca_graph* sub_graph,
                                                                 struct doca_graph_node** node);

/* `after` runs once `before` has succeeded. NOT_PERMITTED if that would close a cycle. */
DOCA_EXPERIMENTAL doca_error_t doca_graph_add_dependency(struct doca_graph* graph, struct doca_graph_node* before,
                                                         struct doca_graph_node* after);

/* ---- Instances. After a node fails no further one begins, and the error callback runs when those under way end. */

DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_create(const struct doca_graph* graph,
                                                          struct doca_graph_instance** instance);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_submit(struct doca_graph_instance* instance);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_destroy(struct doca_graph_instance* instance);

DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_ctx_node_data(struct doca_graph_instance* instance,
                                                                     struct doca_graph_node* node,
                                                                     struct doca_task* task);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_user_node_data(struct doca_graph_instance* instance,
                                                                      struct doca_graph_node* node, void* cookie);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_sub_graph_node_data(struct doca_graph_instance* instance,
                                                                           struct doca_graph_node* node,
                                                                           struct doca_graph_instance* sub_instance);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_set_user_data(struct doca_graph_instance* instance,
                                                                 union doca_data user_data);
DOCA_EXPERIMENTAL doca_error_t doca_graph_instance_get_user_data(const struct doca_graph_instance* instance,
                                                                 union doca_data* user_data);

SOFTDPU_END_DECLS

#endif
