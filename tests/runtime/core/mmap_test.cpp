// SPDX-License-Identifier: Apache-2.0
#include "support/doca.hpp"

namespace softdpu::test {

TEST(Mmap, TakesOneRangeAndIsConfiguredBeforeStart) {
    Bench bench;
    Bytes memory(100);
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    refused(doca_mmap_start(mmap), DOCA_ERROR_BAD_STATE, {"doca_mmap_start", "no range"});
    refused(doca_mmap_set_memrange(mmap, memory.data(), 0), DOCA_ERROR_INVALID_VALUE);
    refused(doca_mmap_set_memrange(mmap, memory.data(), SIZE_MAX), DOCA_ERROR_INVALID_VALUE);
    ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
    refused(doca_mmap_set_memrange(mmap, memory.data(), 1), DOCA_ERROR_NOT_PERMITTED,
            {"doca_mmap_set_memrange", "100 bytes"});
    refused(doca_mmap_set_permissions(mmap, 0x80), DOCA_ERROR_INVALID_VALUE, {"0x80"});
    ok(doca_mmap_set_user_data(mmap, {.u64 = 7}));
    ok(doca_mmap_start(mmap));

    refused(doca_mmap_set_permissions(mmap, 1), DOCA_ERROR_BAD_STATE);
    refused(doca_mmap_add_dev(mmap, bench.device), DOCA_ERROR_NOT_PERMITTED);
    refused(doca_mmap_enable_thread_safety(mmap), DOCA_ERROR_NOT_PERMITTED);
    ok(doca_mmap_stop(mmap));
    refused(doca_mmap_set_max_num_devices(mmap, 4), DOCA_ERROR_NOT_PERMITTED, {"first start"});
    void* address = nullptr;
    size_t length = 0;
    ok(doca_mmap_get_memrange(mmap, &address, &length));
    EXPECT_EQ(address, memory.data());
    EXPECT_EQ(length, 100U);
    EXPECT_EQ(get(doca_mmap_get_user_data, mmap).u64, 7U);
    ok(doca_mmap_destroy(mmap));
}

TEST(Mmap, CountsItsDevicesAndKeepsThemOpen) {
    doca_dev* first = open_device("03:00.0");
    doca_dev* second = open_device("03:00.1");
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    ok(doca_mmap_set_max_num_devices(mmap, 1));
    ok(doca_mmap_add_dev(mmap, first));
    refused(doca_mmap_add_dev(mmap, first), DOCA_ERROR_ALREADY_EXIST);
    refused(doca_mmap_add_dev(mmap, second), DOCA_ERROR_NO_MEMORY, {"limit of 1"});
    refused(doca_mmap_rm_dev(mmap, second), DOCA_ERROR_NOT_FOUND);
    refused(doca_dev_close(first), DOCA_ERROR_IN_USE);
    ok(doca_mmap_rm_dev(mmap, first));
    ok(doca_dev_close(first));
    refused(doca_mmap_add_dev(mmap, first), DOCA_ERROR_INVALID_VALUE, {"closed"});
    ok(doca_dev_close(second));
    ok(doca_dev_close(nullptr));
    ok(doca_mmap_destroy(mmap));
}

TEST(Mmap, OutlivesItsBuffers) {
    Bench bench;
    const auto memory = bench.keep(Bytes(64));
    doca_mmap* mmap = bench.map(memory);
    bench.list(mmap, memory, true, {32});
    EXPECT_EQ(get(doca_mmap_get_num_bufs, mmap), 2U);
    refused(doca_mmap_stop(mmap), DOCA_ERROR_NOT_PERMITTED, {"2 buffers"});
    refused(doca_mmap_destroy(mmap), DOCA_ERROR_NOT_PERMITTED);
    refused(doca_buf_inventory_destroy(bench.inventory), DOCA_ERROR_IN_USE);
}

TEST(Mmap, FreesItsMemoryOnlyIfItWasStarted) {
    for (const bool started : {false, true}) {
        Bytes memory(64);
        size_t freed = 0;
        doca_mmap* mmap = nullptr;
        ok(doca_mmap_create(&mmap));
        ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
        ok(doca_mmap_set_free_cb(
            mmap, [](void*, size_t length, void* total) { *static_cast<size_t*>(total) += length; }, &freed));
        if (started) ok(doca_mmap_start(mmap));
        ok(doca_mmap_destroy(mmap));
        EXPECT_EQ(freed, started ? 64U : 0U);
    }
}

TEST(Mmap, NeedsLocalWritingForRemoteWriting) {
    Bench bench;
    const auto memory = bench.keep(Bytes(64));
    for (const uint32_t remote : {DOCA_ACCESS_FLAG_RDMA_WRITE, DOCA_ACCESS_FLAG_RDMA_ATOMIC}) {
        doca_mmap* mmap = bench.map(memory, remote | DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
        ok(doca_mmap_stop(mmap));
        ok(doca_mmap_set_permissions(mmap, remote | DOCA_ACCESS_FLAG_RDMA_READ));
        refused(doca_mmap_start(mmap), DOCA_ERROR_DRIVER, {"LOCAL_READ_WRITE"});
    }
    bench.map(memory, DOCA_ACCESS_FLAG_RDMA_READ);
}

TEST(Mmap, NamesAnAbsentFeatureOnce) {
    Bench bench;
    Bytes memory(1);
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    refused(doca_mmap_set_dmabuf_memrange(mmap, 0, memory.data(), 0, 1), DOCA_ERROR_NOT_SUPPORTED, {"dmabuf"});
    EXPECT_EQ(doca_mmap_set_dmabuf_memrange(mmap, 0, memory.data(), 0, 1), DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_THAT(take_log(), testing::IsEmpty());
    ok(doca_mmap_destroy(mmap));
}

}  // namespace softdpu::test
