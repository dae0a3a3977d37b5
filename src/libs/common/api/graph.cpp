// SPDX-License-Identifier: Apache-2.0
#include <memory>

#include "runtime/core/graph/graph.hpp"

using namespace softdpu;

doca_error_t doca_graph_create(doca_pe* pe, doca_graph** graph) {
    return api(NON_NULL(pe, graph), [&] { *graph = new Graph(self(pe)); });
}

doca_error_t doca_graph_start(doca_graph* graph) {
    return api(NON_NULL(graph), [&] { return self(graph).start(); });
}

doca_error_t doca_graph_stop(doca_graph* graph) {
    return api(NON_NULL(graph), [&] { return self(graph).stop(); });
}

doca_error_t doca_graph_destroy(doca_graph* graph) {
    return api(NON_NULL(graph), [&] { return delete_if(self(graph).check_unused(), self(graph)); });
}

doca_error_t doca_graph_set_conf(doca_graph* graph, doca_graph_completion_cb_t on_success,
                                 doca_graph_completion_cb_t on_error, uint32_t max_instances) {
    return api(NON_NULL(graph, on_success, on_error),
               [&] { return self(graph).configure(on_success, on_error, max_instances); });
}

doca_error_t doca_graph_set_user_data(doca_graph* graph, doca_data user_data) {
    return api(NON_NULL(graph), [&] { self(graph).user_data = user_data; });
}

doca_error_t doca_graph_get_user_data(const doca_graph* graph, doca_data* user_data) {
    return api(NON_NULL(graph, user_data), [&] { *user_data = self(graph).user_data; });
}

doca_error_t doca_graph_node_create_from_ctx(doca_graph* graph, const doca_ctx* ctx, doca_graph_node** node) {
    return api(NON_NULL(graph, ctx, node), [&] { return self(graph).add_node(&self(ctx), nullptr, nullptr, *node); });
}

doca_error_t doca_graph_node_create_from_user(doca_graph* graph, doca_graph_user_node_cb_t function,
                                              doca_graph_node** node) {
    return api(NON_NULL(graph, function, node),
               [&] { return self(graph).add_node(nullptr, function, nullptr, *node); });
}

doca_error_t doca_graph_node_create_from_graph(doca_graph* graph, doca_graph* sub_graph, doca_graph_node** node) {
    return api(NON_NULL(graph, sub_graph, node),
               [&] { return self(graph).add_node(nullptr, nullptr, &self(sub_graph), *node); });
}

doca_error_t doca_graph_add_dependency(doca_graph* graph, doca_graph_node* before, doca_graph_node* after) {
    return api(NON_NULL(graph, before, after), [&] { return self(graph).add_dependency(self(before), self(after)); });
}

doca_error_t doca_graph_instance_create(const doca_graph* graph, doca_graph_instance** instance) {
    return api(NON_NULL(graph, instance), [&] {
        auto made = std::make_unique<GraphInstance>(self(const_cast<doca_graph*>(graph)));
        SOFTDPU_TRY(made->graph().add_instance());
        *instance = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_graph_instance_submit(doca_graph_instance* instance) {
    return api(NON_NULL(instance), [&] { return self(instance).submit(); });
}

doca_error_t doca_graph_instance_destroy(doca_graph_instance* instance) {
    return api(NON_NULL(instance), [&] {
        SOFTDPU_TRY(self(instance).check_not_in_flight());
        self(instance).graph().remove_instance();
        delete &self(instance);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_graph_instance_set_ctx_node_data(doca_graph_instance* instance, doca_graph_node* node,
                                                   doca_task* task) {
    return api(NON_NULL(instance, node, task), [&] { return self(instance).set_task(self(node), self(task)); });
}

doca_error_t doca_graph_instance_set_user_node_data(doca_graph_instance* instance, doca_graph_node* node,
                                                    void* cookie) {
    return api(NON_NULL(instance, node), [&] { return self(instance).set_cookie(self(node), cookie); });
}

doca_error_t doca_graph_instance_set_sub_graph_node_data(doca_graph_instance* instance, doca_graph_node* node,
                                                         doca_graph_instance* sub_instance) {
    return api(NON_NULL(instance, node, sub_instance),
               [&] { return self(instance).set_sub_instance(self(node), self(sub_instance)); });
}

doca_error_t doca_graph_instance_set_user_data(doca_graph_instance* instance, doca_data user_data) {
    return api(NON_NULL(instance), [&] { self(instance).user_data = user_data; });
}

doca_error_t doca_graph_instance_get_user_data(const doca_graph_instance* instance, doca_data* user_data) {
    return api(NON_NULL(instance, user_data), [&] { *user_data = self(instance).user_data; });
}
