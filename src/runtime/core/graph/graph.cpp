// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/graph.hpp"

#include <algorithm>

#include "runtime/core/graph/graph_instance.hpp"

namespace softdpu {

Graph::Graph(ProgressEngine& engine) : engine_(engine) { engine_.add(*this); }

Graph::~Graph() {
    for (const GraphNode& node : nodes_) {
        if (node.sub_graph != nullptr) --node.sub_graph->parents_;
    }
    engine_.remove(*this);
}

Status Graph::check_not_started() const {
    return started_ ? fail(DOCA_ERROR_BAD_STATE, "the graph is started; stop it first") : DOCA_SUCCESS;
}

Status Graph::check_unused() const {
    SOFTDPU_TRY(check_not_started());
    return parents_ == 0 ? DOCA_SUCCESS
                         : fail(DOCA_ERROR_IN_USE,
                                "{} nodes of other graphs stand for this one; destroy those graphs first", parents_);
}

Status Graph::check_member(const GraphNode& node) const {
    return node.graph == this ? DOCA_SUCCESS : fail(DOCA_ERROR_INVALID_VALUE, "the node belongs to another graph");
}

Status Graph::configure(doca_graph_completion_cb_t on_success, doca_graph_completion_cb_t on_error,
                        uint32_t max_instances) {
    SOFTDPU_TRY(check_not_started());
    if (max_instances == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of instances is 0; it must be at least 1");
    on_success_ = on_success;
    on_error_ = on_error;
    max_instances_ = max_instances;
    return DOCA_SUCCESS;
}

Status Graph::add_node(const Context* context, doca_graph_user_node_cb_t function, Graph* sub_graph,
                       doca_graph_node*& added) {
    SOFTDPU_TRY(check_not_started());
    if (nodes_.size() == kMaxNodes)
        return fail(DOCA_ERROR_NO_MEMORY, "the graph is at its limit of {} nodes", kMaxNodes);
    if (sub_graph != nullptr) {
        if (!sub_graph->started_) return fail(DOCA_ERROR_BAD_STATE, "the sub-graph is not started");
        if (&sub_graph->engine_ != &engine_)
            return fail(DOCA_ERROR_INVALID_VALUE, "the sub-graph has another progress engine");
        if (sub_graph->depth_ == kMaxDepth)
            return fail(DOCA_ERROR_NOT_PERMITTED, "graphs would nest deeper than the limit of {}", kMaxDepth);
        depth_ = std::max(depth_, sub_graph->depth_ + 1);
    }
    added = &nodes_.emplace_back(GraphNode{{}, context, function, sub_graph, this, nodes_.size(), 0, {}, {}});
    if (context != nullptr) nodes_.back().context_ref = context->weak_ref();
    if (sub_graph != nullptr) ++sub_graph->parents_;
    return DOCA_SUCCESS;
}

bool Graph::reaches(size_t from, size_t to) const {
    std::vector<bool> seen(nodes_.size());
    for (std::vector<size_t> open{from}; !open.empty();) {
        const size_t index = open.back();
        open.pop_back();
        if (index == to) return true;
        if (!seen[index]) open.insert(open.end(), nodes_[index].successors.begin(), nodes_[index].successors.end());
        seen[index] = true;
    }
    return false;
}

Status Graph::add_dependency(GraphNode& before, GraphNode& after) {
    SOFTDPU_TRY(check_not_started());
    SOFTDPU_TRY(check_member(before));
    SOFTDPU_TRY(check_member(after));
    if (reaches(after.index, before.index)) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "a dependency from node {} to node {} would close a cycle", before.index,
                    after.index);
    }
    before.successors.push_back(after.index);
    ++after.predecessor_count;
    return DOCA_SUCCESS;
}

Status Graph::start() {
    SOFTDPU_TRY(check_not_started());
    if (max_instances_ == 0)
        return fail(DOCA_ERROR_BAD_STATE, "the graph is not configured; call doca_graph_set_conf first");
    if (std::ranges::all_of(nodes_, [](const GraphNode& node) { return node.function != nullptr; })) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the graph has no node with a task");
    }
    for (const GraphNode& node : nodes_) {
        if (node.context == nullptr) continue;
        SOFTDPU_TRY(node.check_context());
        SOFTDPU_TRY(node.context->check_running());
        if (node.context->engine() != &engine_)
            return fail(DOCA_ERROR_INVALID_VALUE, "the context of node {} has another progress engine", node.index);
    }
    started_ = true;
    return DOCA_SUCCESS;
}

Status Graph::stop() {
    if (instances_ > 0)
        return fail(DOCA_ERROR_IN_USE, "the graph still has {} instances; destroy them first", instances_);
    started_ = false;
    return DOCA_SUCCESS;
}

Status Graph::add_instance() {
    if (!started_) return fail(DOCA_ERROR_BAD_STATE, "the graph is not started");
    if (instances_ == max_instances_)
        return fail(DOCA_ERROR_NO_MEMORY, "the graph is at its limit of {} instances", max_instances_);
    ++instances_;
    return DOCA_SUCCESS;
}

void Graph::schedule(GraphInstance& instance) {
    ready_.push(instance);
    engine_.wake();
}

void Graph::call_back(GraphInstance& instance, bool succeeded) const {
    (succeeded ? on_success_ : on_error_)(&instance, instance.user_data, user_data);
}

bool Graph::step() {
    if (ready_.empty()) return false;
    ready_.pop().step();
    return true;
}

}  // namespace softdpu
