// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/graph_instance.hpp"

namespace softdpu {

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
        state.pending_predecessors = state.node->predecessor_count;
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
    for (const size_t index : state.node->successors) {
        if (--states_[index].pending_predecessors == 0) ready_.push(states_[index]);
    }
    schedule();
}

}  // namespace softdpu
