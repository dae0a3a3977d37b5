// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/graph_instance.hpp"

namespace softdpu {

GraphInstance::GraphInstance(Graph& graph) : graph_(graph), slots_(graph.nodes().size()) {
    for (const GraphNode& node : graph.nodes()) {
        slots_[node.index].instance = this;
        slots_[node.index].node = &node;
    }
}

Status GraphInstance::check_at_rest() const {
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
    slots_[node.index].task = &task;
    return DOCA_SUCCESS;
}

Status GraphInstance::set_cookie(const GraphNode& node, void* cookie) {
    SOFTDPU_TRY(check_settable(node, node.function != nullptr));
    slots_[node.index].cookie = cookie;
    return DOCA_SUCCESS;
}

Status GraphInstance::set_sub_instance(const GraphNode& node, GraphInstance& instance) {
    SOFTDPU_TRY(check_settable(node, node.sub_graph == &instance.graph_));
    slots_[node.index].sub_instance = &instance;
    slots_[node.index].sub_lifeline = instance.lifeline();
    return DOCA_SUCCESS;
}

Status GraphInstance::check_ready(uint32_t depth) const {
    if (depth > Graph::kMaxDepth)
        return fail(DOCA_ERROR_NOT_PERMITTED, "graphs nest deeper than the limit of {}", Graph::kMaxDepth);
    SOFTDPU_TRY(check_at_rest());
    for (const Slot& slot : slots_) {
        SOFTDPU_TRY(slot.check_alive());
        if (slot.sub_instance != nullptr) {
            SOFTDPU_TRY(slot.sub_instance->check_ready(depth + 1));
        } else if (slot.task != nullptr) {
            SOFTDPU_TRY(slot.task->check_held(diag::Rule::kSubmittedTwice));
        } else if (slot.node->function == nullptr) {
            return fail(DOCA_ERROR_INVALID_VALUE, "node {} has no data; give it its task or instance",
                        slot.node->index);
        }
    }
    return DOCA_SUCCESS;
}

Status GraphInstance::submit() {
    SOFTDPU_TRY(check_ready(1));
    launch(nullptr);
    return DOCA_SUCCESS;
}

void GraphInstance::launch(Slot* parent) {
    parent_ = parent;
    in_flight_ = true;
    status_ = DOCA_SUCCESS;
    ready_ = {};
    for (Slot& slot : slots_) {
        slot.waiting_for = slot.node->predecessor_count;
        if (slot.waiting_for == 0) ready_.push(slot);
    }
    schedule();
}

void GraphInstance::schedule() {
    if (!scheduled_) graph_.schedule(*this);
    scheduled_ = true;
}

Status GraphInstance::begin(Slot& slot) {
    SOFTDPU_TRY(slot.check_alive());
    if (slot.task != nullptr)
        return slot.task->context().tasks().submit(*slot.task, DOCA_TASK_SUBMIT_FLAG_FLUSH, &slot);
    SOFTDPU_TRY(slot.sub_instance->check_at_rest());
    slot.sub_instance->launch(&slot);
    return DOCA_SUCCESS;
}

void GraphInstance::step() {
    scheduled_ = false;
    while (status_ == DOCA_SUCCESS && !ready_.empty()) {
        Slot& slot = ready_.pop();
        ++under_way_;
        if (slot.node->function != nullptr) {
            node_ended(slot, slot.node->function(slot.cookie));
        } else if (const Status status = begin(slot); status == DOCA_ERROR_AGAIN) {
            --under_way_;
            ready_.push(slot);
            schedule();
            return;
        } else if (status != DOCA_SUCCESS) {
            node_ended(slot, status);
        }
    }
    if (under_way_ > 0 || scheduled_) return;
    in_flight_ = false;
    if (parent_ != nullptr) {
        parent_->instance->node_ended(*parent_, status_);
    } else {
        graph_.call_back(*this, status_ == DOCA_SUCCESS);
    }
}

void GraphInstance::node_ended(Slot& slot, Status status) {
    --under_way_;
    if (status_ == DOCA_SUCCESS) status_ = status;
    for (const size_t index : slot.node->successors) {
        if (--slots_[index].waiting_for == 0) ready_.push(slots_[index]);
    }
    schedule();
}

}  // namespace softdpu
