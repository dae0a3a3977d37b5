// SPDX-License-Identifier: Apache-2.0
// Index selectors and memory, changed from the host and from the DPA.
#include <numeric>

#include "libs/flow/dpa/dpa_rig.hpp"

namespace softdpu::test::flow {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr auto kEnable = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_ENABLE;
constexpr auto kSkipOnce = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_SKIP_ONCE;
constexpr auto kSkipTwice = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_SKIP_TWICE;
constexpr auto kDisable = DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_DISABLE;

/// The table uses the second selector, and the memory from word 10 on. Word n begins as n.
class DpaResources : public testing::Test {
protected:
    static constexpr uint32_t kWords = 200;

    DpaResources() {
        doca_flow_external_resource_index_selector_cfg two{2, {}, false};
        const doca_flow_external_resource_memory_cfg words{kWords, {}};
        ok(doca_flow_external_resource_index_selector_create(&two, rig.ports[0], &selectors));
        ok(doca_flow_external_resource_memory_create(rig.ports[0], &words, &memory));
        for (uint32_t i = 0; i < kWords; ++i) ok(doca_flow_external_resource_memory_update(memory, i, i, UINT64_MAX));
        dpa_selectors = rig.export_resource(DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR, selectors);
        dpa_memory = rig.export_resource(DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY, memory);
    }
    ~DpaResources() override {
        doca_flow_external_resource_index_selector_destroy(selectors);
        EXPECT_EQ(doca_flow_external_resource_memory_destroy(memory), DOCA_SUCCESS);
    }

    PipeSpec spec(uint32_t algorithm, uint32_t size) {
        return DpaRig::table_spec(algorithm, size, [this](doca_flow_pipe_cfg* cfg) {
            const doca_error_t status = softdpu_flow_pipe_cfg_set_index_selector(cfg, selectors, 1);
            return status == DOCA_SUCCESS ? softdpu_flow_pipe_cfg_set_memory(cfg, memory, 10) : status;
        });
    }
    void make_table(uint32_t algorithm, uint32_t size) {
        rig.table = rig.pipe(spec(algorithm, size));
        rig.fill(0, size);
    }

    DpaRig rig;
    doca_flow_external_resource_index_selector* selectors = nullptr;
    doca_flow_external_resource_memory* memory = nullptr;
    doca_flow_dpa_addr dpa_selectors = 0;
    doca_flow_dpa_addr dpa_memory = 0;
};

TEST_F(DpaResources, SkipsAreUsedUp) {
    make_table(kInTurn, 3);
    rig.on_dpa([&] {
        ok(doca_flow_external_resource_index_selector_modify(dpa_selectors, 0, 1, kSkipOnce, 0, false));
        ok(doca_flow_external_resource_index_selector_modify(dpa_selectors, 0, 1, kSkipTwice, 1, false));
        ok(doca_flow_external_resource_index_selector_modify(dpa_selectors, 0, 0, kDisable, 2, true));
        EXPECT_EQ(poll(dpa_selectors, kWrites), Done(3, 0));
    });
    EXPECT_THAT(rig.paths(6), ElementsAre(12, 10, 12, 10, 11, 12));
}

TEST_F(DpaResources, APacketIsNotLostWhenAllAreToBeSkipped) {
    make_table(kAtRandom, 100);
    ok(doca_flow_external_resource_index_selector_modify_range(rig.ports[0], selectors, 1, kSkipTwice, 0, 99));
    EXPECT_THAT(rig.paths(300), Each(testing::Ge(10)));
}

TEST_F(DpaResources, ARangeOfIndexesTakesARequestForEach32) {
    make_table(kAtRandom, 66);
    rig.on_dpa([&] {
        const auto modify = [&](auto operation, uint32_t first, uint32_t last) {
            return doca_flow_external_resource_index_selector_modify_range(dpa_selectors, 0, 1, operation, first, last,
                                                                           true);
        };
        ok(modify(kDisable, 0, 64));
        refused(modify(kEnable, 0, 6 * 32 - 1), DOCA_ERROR_AGAIN);
        refused(modify(kEnable, 0, 8 * 32), DOCA_ERROR_INVALID_VALUE, {"9 requests"});
        refused(modify(kEnable, 2, 1), DOCA_ERROR_INVALID_VALUE, {"2 to 1"});
        refused(modify(kEnable, 65535, 65536), DOCA_ERROR_INVALID_VALUE, {"0 to 65535"});
        EXPECT_EQ(poll(dpa_memory, kWrites), Done(3, 0));
    });
    EXPECT_THAT(rig.paths(50), Each(75));
    ok(doca_flow_external_resource_index_selector_modify(rig.ports[0], selectors, 1, kDisable, 65));
    EXPECT_EQ(rig.path(), 0);
}

TEST_F(DpaResources, PacketsAndTheHostSeeWhatIsWritten) {
    make_table(kInTurn, 2);
    rig.on_dpa([&] {
        ok(doca_flow_external_resource_memory_update(dpa_memory, 0, 11, 0xABCD0000 + 65432, true));
        EXPECT_EQ(poll(dpa_memory, kWrites), Done(1, 0));
    });
    ok(doca_flow_external_resource_memory_update(memory, 10, 0xFFFF, 0x0100));
    EXPECT_THAT(rig.paths(2), ElementsAre(266, 65432));
    uint64_t words[2];
    ok(doca_flow_external_resource_memory_read(memory, 10, 2, words));
    EXPECT_THAT(words, ElementsAre(266, 0xABCD0000 + 65432));
}

TEST_F(DpaResources, WhatIsReadArrivesEightWordsAPoll) {
    rig.on_dpa([&] {
        std::vector<uint64_t> words(10);
        std::vector<uint64_t> expected(10);
        ok(doca_flow_external_resource_memory_read_range(dpa_memory, 0, 50, 9, words.data(), false));
        ok(doca_flow_external_resource_memory_read(dpa_memory, 0, 59, &words[9], true));
        EXPECT_EQ(words, expected);
        EXPECT_EQ(poll(dpa_memory, kReads, 1), Done(1, 0));
        std::iota(expected.begin(), expected.begin() + 8, 50);
        EXPECT_EQ(words, expected);
        EXPECT_EQ(poll(dpa_memory, kReads), Done(2, 0));
        std::iota(expected.begin(), expected.end(), 50);
        EXPECT_EQ(words, expected);
    });
}

TEST_F(DpaResources, AReadThatItsThreadLeftBehindFails) {
    uint64_t word = 0;
    rig.on_dpa([&] { ok(doca_flow_external_resource_memory_read(dpa_memory, 0, 59, &word, true)); });
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("did not poll")));
    rig.on_dpa([&] { EXPECT_EQ(poll(dpa_memory, kReads), Done(1, 1)); });
    EXPECT_EQ(word, 0);
}

TEST_F(DpaResources, MisuseIsRefused) {
    uint64_t word = 0;
    uint32_t number = 0;
    doca_flow_dpa_pipe* prepared = nullptr;
    doca_flow_dpa_external_resource* exported = nullptr;
    refused(rig.try_pipe(spec(DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY, 4)), DOCA_ERROR_NOT_SUPPORTED, {"RANDOM"});
    refused(rig.try_pipe(spec(kAtRandom, kWords - 9)), DOCA_ERROR_INVALID_VALUE, {"190 words"});
    PipeSpec other = spec(kAtRandom, 4);
    other.actions.clear();
    refused(rig.try_pipe(other), DOCA_ERROR_NOT_SUPPORTED, {"exactly one field"});
    other.type = DOCA_FLOW_PIPE_BASIC;
    refused(rig.try_pipe(other), DOCA_ERROR_NOT_SUPPORTED, {"only a hash pipe"});
    other.port = 1;
    refused(rig.try_pipe(other), DOCA_ERROR_INVALID_VALUE, {"another port"});

    make_table(kAtRandom, 4);
    refused(doca_flow_dpa_pipe_export_prepare(rig.context, rig.table, 4, &prepared), DOCA_ERROR_NOT_SUPPORTED);
    refused(doca_flow_dpa_external_resource_export(rig.context, DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY, selectors,
                                                   &exported),
            DOCA_ERROR_INVALID_VALUE, {"another type"});
    refused(doca_flow_external_resource_memory_read(memory, UINT32_MAX, 2, &word), DOCA_ERROR_INVALID_VALUE);
    refused(doca_flow_external_resource_index_selector_get_id(selectors, &number), DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(get(doca_flow_external_resource_index_selector_get_max_index, selectors), 65535U);
    rig.on_dpa([&] {
        refused(doca_flow_external_resource_memory_update(dpa_memory, 0, kWords, 1, true), DOCA_ERROR_INVALID_VALUE);
        refused(doca_flow_external_resource_memory_read(dpa_selectors, 0, 0, &word, true), DOCA_ERROR_NOT_SUPPORTED,
                {"that of an index selector"});
        refused(doca_flow_pipe_hash_enable_index(dpa_memory, 0, 0, true), DOCA_ERROR_NOT_SUPPORTED, {"for a pipe"});
        refused(doca_flow_external_resource_index_selector_modify(dpa_selectors, 0, 2, kEnable, 0, true),
                DOCA_ERROR_INVALID_VALUE, {"2 selectors"});
    });
}

}  // namespace
}  // namespace softdpu::test::flow
