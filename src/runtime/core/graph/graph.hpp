// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_graph.h>

#include <deque>
#include <vector>

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/base/weak_ref.hpp"
#include "runtime/core/graph/dag.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu {
class Graph;
struct GraphNode;
class GraphInstance;
}  // namespace softdpu
struct doca_graph : softdpu::Handle<doca_graph, softdpu::Graph> {};
struct doca_graph_node : softdpu::Handle<doca_graph_node, softdpu::GraphNode> {};
struct doca_graph_instance : softdpu::Handle<doca_graph_instance, softdpu::GraphInstance> {};

namespace softdpu {

/// Exactly one of `context`, `function` and `sub_graph` is set.
struct GraphNode : doca_graph_node {
    const Context* context = nullptr;
    doca_graph_user_node_cb_t function = nullptr;
    Graph* sub_graph = nullptr;

    const Graph* graph = nullptr;
    size_t index = 0;
    SupportsWeakRef::WeakRef context_ref;

    Status check_context() const {
        if (context == nullptr || !context_ref.expired()) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_BAD_STATE, "the context of node {} was destroyed", index);
    }
};

/// A graph's nodes and dependencies, and the queue of its instances that are ready to step.
class Graph final : public doca_graph, public ProgressSource {
public:
    static constexpr uint32_t kMaxDepth = 32;
    static constexpr size_t kMaxNodes = 65536;

    explicit Graph(ProgressEngine& engine);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    Status configure(doca_graph_completion_cb_t on_success, doca_graph_completion_cb_t on_error,
                     uint32_t max_instances);
    /// Takes exactly one of `context`, `function` and `sub_graph`.
    Status add_node(const Context* context, doca_graph_user_node_cb_t function, Graph* sub_graph,
                    doca_graph_node*& added);
    Status add_dependency(GraphNode& before, GraphNode& after);
    Status start();
    Status stop();
    Status check_unused() const;
    Status check_member(const GraphNode& node) const;

    const std::deque<GraphNode>& nodes() const { return nodes_; }
    const Dag& dependencies() const { return dependencies_; }

    // For the instances.
    Status add_instance();
    void remove_instance() { --instances_; }
    void schedule(GraphInstance& instance);
    void call_back(GraphInstance& instance, bool succeeded) const;

    bool step() override;
    bool arm() override { return !ready_.empty(); }
    size_t tasks_in_flight() const override { return 0; }

    doca_data user_data{};

private:
    Status check_not_started() const;

    ProgressEngine& engine_;
    std::deque<GraphNode> nodes_;
    Dag dependencies_;
    doca_graph_completion_cb_t on_success_ = nullptr;
    doca_graph_completion_cb_t on_error_ = nullptr;
    uint32_t max_instances_ = 0;
    uint32_t instances_ = 0;
    uint32_t parents_ = 0;  // Nodes of other graphs that use this one as a sub-graph.
    uint32_t depth_ = 1;
    bool started_ = false;
    IntrusiveQueue<GraphInstance> ready_;
};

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
