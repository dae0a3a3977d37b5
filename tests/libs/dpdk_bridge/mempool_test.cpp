// SPDX-License-Identifier: Apache-2.0
#include <doca_dma.h>

#include "libs/dpdk_bridge/rig.hpp"
#include "support/allocations.hpp"

namespace softdpu::test {
namespace {

class DpdkMempool : public Eal {
protected:
    void SetUp() override {
        Eal::SetUp();
        pool = make_pool("pool", 63);
        ok(doca_dpdk_mempool_create(pool, &mempool));
        ok(doca_buf_inventory_create(3, &inventory));
        ok(doca_buf_inventory_start(inventory));
    }

    void TearDown() override {
        ok(doca_dpdk_mempool_destroy(mempool));
        ok(doca_buf_inventory_destroy(inventory));
        EXPECT_EQ(rte_mempool_in_use_count(pool), 0U);
        Eal::TearDown();
    }

    void start() {
        ok(doca_dpdk_mempool_dev_add(mempool, device));
        ok(doca_dpdk_mempool_start(mempool));
    }

    doca_error_t convert(rte_mbuf* mbuf) { return doca_dpdk_mempool_mbuf_to_buf(mempool, inventory, mbuf, &buf); }

    rte_mempool* pool = nullptr;
    doca_dpdk_mempool* mempool = nullptr;
    doca_buf_inventory* inventory = nullptr;
    doca_buf* buf = nullptr;
};

TEST_F(DpdkMempool, AChainFeedsATaskAndLivesAsLongAsItsBuffer) {
    start();
    const Bytes frame = udp_frame(1, 5000);
    rte_mbuf* mbuf = make_mbuf(pool, frame);
    ok(convert(mbuf));
    rte_pktmbuf_free(mbuf);
    EXPECT_EQ(rte_mempool_in_use_count(pool), 3U);
    refused(doca_dpdk_mempool_destroy(mempool), DOCA_ERROR_IN_USE, {"3 buffers"});

    Bench bench;
    doca_dma* dma = nullptr;
    doca_dma_task_memcpy* task = nullptr;
    doca_buf* copy = bench.destination(frame.size());
    const auto free_task = [](doca_dma_task_memcpy* done, doca_data, doca_data) {
        doca_task_free(doca_dma_task_memcpy_as_task(done));
    };
    ok(doca_dma_create(bench.device, &dma));
    ok(doca_dma_task_memcpy_set_conf(dma, free_task, free_task, 1));
    ok(doca_pe_connect_ctx(bench.engine, doca_dma_as_ctx(dma)));
    ok(doca_ctx_start(doca_dma_as_ctx(dma)));
    ok(doca_dma_task_memcpy_alloc_init(dma, buf, copy, {}, &task));
    ok(doca_task_submit(doca_dma_task_memcpy_as_task(task)));
    bench.drain();
    EXPECT_EQ(data_of(copy), frame);
    ok(doca_ctx_stop(doca_dma_as_ctx(dma)));
    ok(doca_dma_destroy(dma));
    ok(doca_buf_dec_refcount(buf, nullptr));
}

TEST_F(DpdkMempool, ACloneHoldsTheMbufThatOwnsItsData) {
    start();
    const Bytes frame = udp_frame(1);
    rte_mbuf* direct = make_mbuf(pool, frame);
    rte_mbuf* clone = rte_pktmbuf_clone(direct, make_pool("clones", 7));
    rte_pktmbuf_adj(clone, 14);
    ok(convert(clone));
    rte_pktmbuf_free(clone);
    rte_pktmbuf_free(direct);
    EXPECT_EQ(rte_mempool_in_use_count(pool), 1U);
    EXPECT_EQ(data_of(buf), Bytes(frame.begin() + 14, frame.end()));
    ok(doca_buf_dec_refcount(buf, nullptr));
}

TEST_F(DpdkMempool, ConvertingDoesNotAllocate) {
    start();
    rte_mbuf* mbuf = make_mbuf(pool, udp_frame(1, 5000));
    size_t after_first = 0;
    for (int i = 0; i < 10; ++i) {
        ok(convert(mbuf));
        ok(doca_buf_dec_refcount(buf, nullptr));
        if (i == 0) after_first = allocation_count();
    }
    EXPECT_EQ(allocation_count(), after_first);
    rte_pktmbuf_free(mbuf);
}

TEST_F(DpdkMempool, RefusesMisuseAndHoldsNothingAfterwards) {
    rte_mbuf* too_long = make_mbuf(pool, udp_frame(1, 7000));
    refused(convert(too_long), DOCA_ERROR_BAD_STATE, {"not started"});
    refused(doca_dpdk_mempool_start(mempool), DOCA_ERROR_INVALID_VALUE, {"no device"});
    refused(doca_dpdk_mempool_set_permissions(mempool, DOCA_ACCESS_FLAG_PCI_READ_WRITE), DOCA_ERROR_INVALID_VALUE,
            {"PCI"});
    ok(doca_dpdk_mempool_set_permissions(mempool, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY));
    start();
    refused(doca_dpdk_mempool_dev_add(mempool, device), DOCA_ERROR_BAD_STATE, {"started"});
    refused(convert(too_long), DOCA_ERROR_NO_MEMORY, {"inventory"});
    refused(convert(make_mbuf(make_pool("other", 7), udp_frame(1))), DOCA_ERROR_INVALID_VALUE, {"'other'"});
    rte_pktmbuf_free(too_long);

    doca_dpdk_mempool* other = nullptr;
    const rte_mempool* plain =
        rte_mempool_create("plain", 7, 64, 0, 0, nullptr, nullptr, nullptr, nullptr, SOCKET_ID_ANY, 0);
    refused(doca_dpdk_mempool_create(plain, &other), DOCA_ERROR_INVALID_VALUE, {"no pool of mbufs"});
}

}  // namespace
}  // namespace softdpu::test
