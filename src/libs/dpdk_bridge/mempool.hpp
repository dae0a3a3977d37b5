// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dpdk.h>
#include <rte_mbuf.h>

#include <list>
#include <unordered_map>

#include "runtime/base/mutex.hpp"
#include "runtime/core/memory/buf_inventory.hpp"

namespace softdpu::dpdk {
class MbufPool;
}
struct doca_dpdk_mempool : softdpu::Handle<doca_dpdk_mempool, softdpu::dpdk::MbufPool> {};

namespace softdpu::dpdk {

/// The buffers that stand for mbufs on behalf of one inventory. Each holds a reference to its mbuf, and keeps one of
/// the inventory's buffers taken. Like the inventory, it serves one thread at a time.
class MbufLoans final : public BufLender {
public:
    explicit MbufLoans(BufInventory& owner) : inventory(owner) {}

    /// `segment` describes the data, and `direct` owns it.
    Status lend(const Mmap& mmap, const rte_mbuf& segment, rte_mbuf& direct, Buf*& buf);
    void returned(Buf& buf) override;
    uint32_t count() const { return allocator_.size() - allocator_.available(); }

    BufInventory& inventory;
    /// The list is only ever added to, so threads search it without a lock.
    MbufLoans* next = nullptr;

private:
    struct Loan {
        rte_mbuf* mbuf = nullptr;
        doca_buf* place = nullptr;
    };

    Status match_inventory();

    BufAllocator allocator_{this};
    /// Has every buffer of the allocator, so that lending does not allocate.
    std::unordered_map<const Buf*, Loan> loans_;
};

/// A DPDK pool whose memory is registered with devices. Once it is started, threads with an inventory each may use it
/// at once.
class MbufPool : public doca_dpdk_mempool {
public:
    static Status create(const rte_mempool& pool, doca_dpdk_mempool*& made);

    Status add_device(Device& device);
    Status set_permissions(uint32_t mask);
    Status start();
    Status to_buf(BufInventory& inventory, rte_mbuf& mbuf, doca_buf*& buf);
    Status check_unused();

private:
    explicit MbufPool(const rte_mempool& pool) : pool_(pool) {}

    Status check_not_started() const;
    Status find_mmap(const rte_mbuf& direct, const Mmap*& mmap) const;
    MbufLoans& loans_of(BufInventory& inventory);

    const rte_mempool& pool_;
    /// One for each chunk of the pool's memory.
    std::list<Mmap> mmaps_;
    bool is_started_ = false;
    std::atomic<MbufLoans*> first_loans_{nullptr};
    Mutex mutex_;
    std::list<MbufLoans> all_loans_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::dpdk
