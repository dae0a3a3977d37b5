// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/core/graph/graph.hpp"

struct doca_graph_instance : softdpu::Handle<doca_graph_instance, softdpu::GraphInstance> {};

namespace softdpu {

/// One run of a graph: the data of each node, and how far the run has come.
class GraphInstance : public doca_graph_instance, public QueueLinks<GraphInstance>, public SupportsWeakRef {
public:
    explicit GraphInstance(Graph& graph);

    Graph& graph() const { return graph_; }
    Status check_not_in_flight() const;

    Status set_task(const GraphNode& node, Task& task);
    Status set_cookie(const GraphNode& node, void* cookie);
    Status set_sub_instance(const GraphNode& node, GraphInstance& instance);
    Status submit();

    /// Starts the nodes that are ready, or ends the run. The graph calls this after `Graph::schedule`.
    void step();

    doca_data user_data{};

private:
    /// One node's data and progress in this instance.
    struct NodeState final : TaskObserver, QueueLinks<NodeState> {
        GraphInstance* instance = nullptr;
        const GraphNode* node = nullptr;
        Task* task = nullptr;
        void* cookie = nullptr;
        GraphInstance* sub_instance = nullptr;
        WeakRef sub_ref;
        size_t pending_predecessors = 0;

        Status check_alive() const {
            if (sub_instance == nullptr || !sub_ref.expired()) return node->check_context();
            return fail(DOCA_ERROR_BAD_STATE, "the sub-graph instance of node {} was destroyed", node->index);
        }

        void task_ended(Task& ended) override { instance->node_ended(*this, ended.status()); }
    };

    Status check_settable(const GraphNode& node, bool right_kind) const;
    Status check_ready(uint32_t depth) const;
    void launch(NodeState* parent);
    void schedule();
    /// Starts a task or sub-graph node. On AGAIN, the node is retried in a later step.
    Status begin(NodeState& state);
    void node_ended(NodeState& state, Status status);

    Graph& graph_;
    std::vector<NodeState> states_;
    IntrusiveQueue<NodeState> ready_;
    NodeState* parent_ = nullptr;
    size_t running_nodes_ = 0;
    Status status_ = DOCA_SUCCESS;
    bool in_flight_ = false;
    bool scheduled_ = false;
};

}  // namespace softdpu
