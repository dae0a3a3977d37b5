// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/core/graph/graph.hpp"

struct doca_graph_instance : softdpu::Handle<doca_graph_instance, softdpu::GraphInstance> {};

namespace softdpu {

/// One run of a graph: the data of each node, and how far the run has come.
class GraphInstance : public doca_graph_instance, public QueueLinks<GraphInstance>, public Mortal {
public:
    explicit GraphInstance(Graph& graph);

    Graph& graph() const { return graph_; }
    Status check_at_rest() const;

    Status set_task(const GraphNode& node, Task& task);
    Status set_cookie(const GraphNode& node, void* cookie);
    Status set_sub_instance(const GraphNode& node, GraphInstance& instance);
    Status submit();

    /// Begins the nodes that are ready, or ends the run. For the graph, after `Graph::schedule`.
    void step();

    doca_data user_data{};

private:
    /// A node's share of the instance.
    struct Slot final : TaskObserver, QueueLinks<Slot> {
        GraphInstance* instance = nullptr;
        const GraphNode* node = nullptr;
        Task* task = nullptr;
        void* cookie = nullptr;
        GraphInstance* sub_instance = nullptr;
        Lifeline sub_lifeline;
        size_t waiting_for = 0;

        Status check_alive() const {
            if (sub_instance == nullptr || !sub_lifeline.expired()) return node->check_context();
            return fail(DOCA_ERROR_BAD_STATE, "the sub-graph instance of node {} was destroyed", node->index);
        }

        void task_ended(Task& ended) override { instance->node_ended(*this, ended.status()); }
    };

    Status check_settable(const GraphNode& node, bool right_kind) const;
    Status check_ready(uint32_t depth) const;
    void launch(Slot* parent);
    void schedule();
    /// AGAIN leaves the node for a later step.
    Status begin(Slot& slot);
    void node_ended(Slot& slot, Status status);

    Graph& graph_;
    std::vector<Slot> slots_;
    IntrusiveQueue<Slot> ready_;
    Slot* parent_ = nullptr;
    size_t under_way_ = 0;
    Status status_ = DOCA_SUCCESS;
    bool in_flight_ = false;
    bool scheduled_ = false;
};

}  // namespace softdpu
