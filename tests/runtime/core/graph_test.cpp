// SPDX-License-Identifier: Apache-2.0
#include <doca_graph.h>

#include <bitset>
#include <random>

#include "support/ec_bench.hpp"

namespace softdpu::test {

class Graphs : public testing::Test, public EcBench {
protected:
    using Step = std::function<doca_error_t()>;

    doca_graph* graph() {
        doca_graph* made = get(doca_graph_create, engine);
        defer([made] { return doca_graph_stop(made), doca_graph_destroy(made); });
        ok(doca_graph_set_user_data(made, {.ptr = &outcomes}));
        ok(doca_graph_set_conf(made, note<true>, note<false>, 2));
        return made;
    }
    doca_graph_node* task_node(doca_graph* owner) {
        doca_graph_node* node = nullptr;
        ok(doca_graph_node_create_from_ctx(owner, context, &node));
        return node;
    }
    static doca_graph_node* step_node(doca_graph* owner) {
        doca_graph_node* node = nullptr;
        ok(doca_graph_node_create_from_user(owner, [](void* step) { return (*static_cast<Step*>(step))(); }, &node));
        return node;
    }
    doca_graph_instance* instance_of(doca_graph* owner) {
        doca_graph_instance* instance = get(doca_graph_instance_create, owner);
        defer([instance] { return doca_graph_instance_destroy(instance); });
        return instance;
    }
    void give_task(doca_graph_instance* instance, doca_graph_node* node, doca_task* task) {
        defer([task] { return doca_task_free(task), DOCA_SUCCESS; });
        ok(doca_graph_instance_set_ctx_node_data(instance, node, task));
    }
    bool succeeds(doca_graph_instance* instance) {
        outcomes.clear();
        ok(doca_graph_instance_submit(instance));
        progress_until([&] { return !outcomes.empty(); });
        EXPECT_EQ(outcomes.size(), 1U);
        return outcomes[0];
    }

    template <bool kSucceeded>
    static void note(doca_graph_instance* /*instance*/, doca_data /*own*/, doca_data list) {
        static_cast<std::vector<bool>*>(list.ptr)->push_back(kSucceeded);
    }
    std::vector<bool> outcomes;
};

TEST_F(Graphs, RunANodeAfterAllThatItDependsOn) {
    doca_graph* diamond = graph();
    doca_graph_node* last = step_node(diamond);
    doca_graph_node* sides[] = {task_node(diamond), task_node(diamond)};
    for (doca_graph_node* side : sides) ok(doca_graph_add_dependency(diamond, side, last));
    refused(doca_graph_add_dependency(diamond, last, sides[0]), DOCA_ERROR_NOT_PERMITTED, {"cycle"});
    ok(doca_graph_start(diamond));

    doca_graph_instance* instance = instance_of(diamond);
    EXPECT_NE(doca_graph_instance_submit(instance), DOCA_SUCCESS) << "its nodes have no tasks";
    doca_buf* output = destination(256);
    for (doca_graph_node* side : sides) give_task(instance, side, create(raw({1}, 1, 1), source(Bytes(64, 7)), output));
    std::vector<size_t> seen;
    Step look = [&] { return seen.push_back(data_of(output).size()), DOCA_SUCCESS; };
    ok(doca_graph_instance_set_user_node_data(instance, last, &look));
    EXPECT_TRUE(succeeds(instance));
    EXPECT_TRUE(succeeds(instance));
    EXPECT_THAT(seen, testing::ElementsAre(128, 256));
    EXPECT_THAT(reports, testing::IsEmpty());

    EXPECT_FALSE(succeeds(instance)) << "the destination is full";
    EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Graphs, NestAndPassOnAFailure) {
    doca_graph* inner = graph();
    doca_graph_node* inner_task = task_node(inner);
    doca_graph_node* verdict = step_node(inner);
    ok(doca_graph_add_dependency(inner, inner_task, verdict));
    ok(doca_graph_start(inner));
    doca_graph* outer = graph();
    doca_graph_node* nested = nullptr;
    ok(doca_graph_node_create_from_graph(outer, inner, &nested));
    doca_graph_node* outer_task = task_node(outer);
    ok(doca_graph_add_dependency(outer, nested, outer_task));
    ok(doca_graph_start(outer));

    doca_graph_instance* child = instance_of(inner);
    give_task(child, inner_task, create(raw({1}, 1, 1), source(Bytes(64)), destination(128)));
    doca_error_t answer = DOCA_ERROR_BAD_STATE;
    Step judge = [&] { return answer; };
    ok(doca_graph_instance_set_user_node_data(child, verdict, &judge));
    doca_graph_instance* parent = instance_of(outer);
    doca_buf* output = destination(64);
    give_task(parent, outer_task, create(raw({1}, 1, 1), source(Bytes(64, 9)), output));
    ok(doca_graph_instance_set_sub_graph_node_data(parent, nested, child));

    EXPECT_FALSE(succeeds(parent));
    EXPECT_THAT(data_of(output), testing::IsEmpty());
    answer = DOCA_SUCCESS;
    EXPECT_TRUE(succeeds(parent));
    EXPECT_EQ(data_of(output), Bytes(64, 9));

    doca_graph_instance* doomed = get(doca_graph_instance_create, inner);
    ok(doca_graph_instance_set_sub_graph_node_data(parent, nested, doomed));
    ok(doca_graph_instance_destroy(doomed));
    refused(doca_graph_instance_submit(parent), DOCA_ERROR_BAD_STATE, {"destroyed"});
}

TEST_F(Graphs, LimitTheirInstances) {
    doca_graph* single = graph();
    task_node(single);
    ok(doca_graph_start(single));
    instance_of(single);
    instance_of(single);
    doca_graph_instance* third = nullptr;
    refused(doca_graph_instance_create(single, &third), DOCA_ERROR_NO_MEMORY);
    EXPECT_NE(doca_graph_stop(single), DOCA_SUCCESS);
}

TEST_F(Graphs, RefuseExactlyTheDependenciesThatCloseACycle) {
    constexpr size_t kNodes = 200;
    std::mt19937 random(1);
    for (int round = 0; round < 4; ++round) {
        doca_graph* tangle = graph();
        std::vector<doca_graph_node*> nodes;
        std::vector<std::bitset<kNodes>> reaches(kNodes);
        for (size_t i = 0; i < kNodes; ++i) {
            nodes.push_back(step_node(tangle));
            reaches[i][i] = true;
        }
        for (int edge = 0; edge < 600; ++edge) {
            // A hub's neighbours all move to one place in the graph's order.
            const size_t from = round == 1 && edge < 150 ? kNodes - 1 : random() % kNodes;
            const size_t to = round == 2 && edge < 150 ? 0 : random() % kNodes;
            const bool closes = reaches[to][from];
            ASSERT_EQ(doca_graph_add_dependency(tangle, nodes[from], nodes[to]),
                      closes ? DOCA_ERROR_NOT_PERMITTED : DOCA_SUCCESS);
            for (std::bitset<kNodes>& reached : reaches) {
                if (!closes && reached[from]) reached |= reaches[to];
            }
        }
    }
    take_log();
}

}  // namespace softdpu::test
