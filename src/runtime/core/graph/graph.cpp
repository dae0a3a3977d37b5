// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/graph.hpp"

#include <algorithm>

namespace softdpu {

Graph::Graph(ProgressEngine& engine) : ProgressSource(false), engine_(engine) { engine_.add(*this); }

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
    dependencies_.resize(nodes_.size() + 1);
    added = &nodes_.emplace_back(GraphNode{{}, context, function, sub_graph, this, nodes_.size(), {}});
    if (context != nullptr) nodes_.back().context_ref = context->weak_ref();
    if (sub_graph != nullptr) ++sub_graph->parents_;
    return DOCA_SUCCESS;
}

Status Graph::add_dependency(GraphNode& before, GraphNode& after) {
    SOFTDPU_TRY(check_not_started());
    SOFTDPU_TRY(check_member(before));
    SOFTDPU_TRY(check_member(after));
    if (dependencies_.try_add_edge(before.index, after.index)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "a dependency from node {} to node {} would close a cycle", before.index,
                after.index);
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
    engine_.activate(*this);
    engine_.wake();
}

void Graph::call_back(GraphInstance& instance, bool succeeded) const {
    (succeeded ? on_success_ : on_error_)(&instance, instance.user_data, user_data);
}

bool Graph::step() {
    if (ready_.empty()) return engine_.deactivate(*this), false;
    ready_.pop().step();
    return true;
}

GraphInstance::GraphInstance(Graph& graph) : graph_(graph), states_(graph.nodes().size()) {
    for (const GraphNode& node : graph.nodes()) {
        states_[node.index].instance = this;
        states_[node.index].node = &node;
    }
}

Status GraphInstance::check_not_in_flight() const {
    return in_flight_ ? fail(DOCA_ERROR_IN_USE, "the graph instance is in flight; wait for its callback")
                      : DOCA_SUCCESS;
}

Status GraphInstance::check_settable(const GraphNode& node, bool right_kind) const {
    SOFTDPU_TRY(graph_.check_member(node));
    return right_kind ? DOCA_SUCCESS
                      : fail(DOCA_ERROR_INVALID_VALUE,
                             "node {} was not made for this kind of data, this context or this sub-graph", node.index);
}

Status GraphInstance::set_task(const GraphNode& node, Task& task) {
    SOFTDPU_TRY(check_settable(node, node.context == &task.context()));
    states_[node.index].task = &task;
    return DOCA_SUCCESS;
}

Status GraphInstance::set_cookie(const GraphNode& node, void* cookie) {
    SOFTDPU_TRY(check_settable(node, node.function != nullptr));
    states_[node.index].cookie = cookie;
    return DOCA_SUCCESS;
}

Status GraphInstance::set_sub_instance(const GraphNode& node, GraphInstance& instance) {
    SOFTDPU_TRY(check_settable(node, node.sub_graph == &instance.graph_));
    states_[node.index].sub_instance = &instance;
    states_[node.index].sub_ref = instance.weak_ref();
    return DOCA_SUCCESS;
}

Status GraphInstance::check_ready(uint32_t depth) const {
    if (depth > Graph::kMaxDepth)
        return fail(DOCA_ERROR_NOT_PERMITTED, "graphs nest deeper than the limit of {}", Graph::kMaxDepth);
    SOFTDPU_TRY(check_not_in_flight());
    for (const NodeState& state : states_) {
        SOFTDPU_TRY(state.check_alive());
        if (state.sub_instance != nullptr) {
            SOFTDPU_TRY(state.sub_instance->check_ready(depth + 1));
        } else if (state.task != nullptr) {
            SOFTDPU_TRY(state.task->check_held(diag::Rule::kSubmittedTwice));
        } else if (state.node->function == nullptr) {
            return fail(DOCA_ERROR_INVALID_VALUE, "node {} has no data; give it its task or instance",
                        state.node->index);
        }
    }
    return DOCA_SUCCESS;
}

Status GraphInstance::submit() {
    SOFTDPU_TRY(check_ready(1));
    launch(nullptr);
    return DOCA_SUCCESS;
}

void GraphInstance::launch(NodeState* parent) {
    parent_ = parent;
    in_flight_ = true;
    status_ = DOCA_SUCCESS;
    ready_ = {};
    for (NodeState& state : states_) {
        state.pending_predecessors = graph_.dependencies().predecessors(state.node->index).size();
        if (state.pending_predecessors == 0) ready_.push(state);
    }
    schedule();
}

void GraphInstance::schedule() {
    if (!scheduled_) graph_.schedule(*this);
    scheduled_ = true;
}

Status GraphInstance::begin(NodeState& state) {
    SOFTDPU_TRY(state.check_alive());
    if (state.task != nullptr)
        return state.task->context().tasks().submit(*state.task, DOCA_TASK_SUBMIT_FLAG_FLUSH, &state);
    SOFTDPU_TRY(state.sub_instance->check_not_in_flight());
    state.sub_instance->launch(&state);
    return DOCA_SUCCESS;
}

void GraphInstance::step() {
    scheduled_ = false;
    while (status_ == DOCA_SUCCESS && !ready_.empty()) {
        NodeState& state = ready_.pop();
        ++running_nodes_;
        if (state.node->function != nullptr) {
            node_ended(state, state.node->function(state.cookie));
        } else if (const Status status = begin(state); status == DOCA_ERROR_AGAIN) {
            --running_nodes_;
            ready_.push(state);
            schedule();
            return;
        } else if (status != DOCA_SUCCESS) {
            node_ended(state, status);
        }
    }
    if (running_nodes_ > 0 || scheduled_) return;
    in_flight_ = false;
    if (parent_ != nullptr) {
        parent_->instance->node_ended(*parent_, status_);
    } else {
        graph_.call_back(*this, status_ == DOCA_SUCCESS);
    }
}

void GraphInstance::node_ended(NodeState& state, Status status) {
    --running_nodes_;
    if (status_ == DOCA_SUCCESS) status_ = status;
    for (const size_t index : graph_.dependencies().successors(state.node->index)) {
        if (--states_[index].pending_predecessors == 0) ready_.push(states_[index]);
    }
    schedule();
}

}  // namespace softdpu
