// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/mempool.hpp"

#include "libs/dpdk_bridge/driver/mbuf_pools.hpp"

namespace softdpu::dpdk {

Status MbufLoans::match_inventory() {
    const uint32_t lacking =
        std::max(inventory.allocator.size() - std::min(inventory.allocator.size(), allocator_.size()), 1U);
    Buf* added = nullptr;
    SOFTDPU_TRY(allocator_.grow(lacking, &added));
    for (const Buf& buf : std::span(added, lacking)) loans_.emplace(&buf, Loan());
    return DOCA_SUCCESS;
}

Status MbufLoans::lend(const Mmap& mmap, const rte_mbuf& segment, rte_mbuf& direct, Buf*& buf) {
    if (allocator_.available() == 0 && inventory.allocator.available() != 0) SOFTDPU_TRY(match_inventory());
    void* data = rte_pktmbuf_mtod(&segment, void*);
    doca_buf* place = nullptr;
    SOFTDPU_TRY(inventory.take(mmap, segment.buf_addr, segment.buf_len, data, segment.data_len, place));
    buf = &allocator_.take(mmap);
    buf->set_layout(segment.buf_addr, segment.buf_len, data, segment.data_len);
    loans_.at(buf) = {&direct, place};
    rte_mbuf_refcnt_update(&direct, 1);
    return DOCA_SUCCESS;
}

void MbufLoans::returned(Buf& buf) {
    const Loan loan = loans_.at(&buf);
    std::ignore = self(loan.place).drop_reference(nullptr);
    rte_pktmbuf_free_seg(loan.mbuf);
}

Status MbufPool::create(const rte_mempool& pool, doca_dpdk_mempool*& made) {
    if (rte_lcore_count() == 0 || !is_live_pool(&pool) || pool.private_data_size < sizeof(rte_pktmbuf_pool_private))
        return fail(DOCA_ERROR_INVALID_VALUE, "mbuf_pool is no pool of mbufs; make one with rte_pktmbuf_pool_create");
    std::unique_ptr<MbufPool> wrapper(new MbufPool(pool));
    const rte_mempool_memhdr* chunk = nullptr;
    STAILQ_FOREACH(chunk, &pool.mem_list, next) {
        SOFTDPU_TRY(wrapper->mmaps_.emplace_back().set_range(chunk->addr, chunk->len));
    }
    if (wrapper->mmaps_.empty()) return fail(DOCA_ERROR_INVALID_VALUE, "the pool '{}' has no memory yet", pool.name);
    made = wrapper.release();
    return DOCA_SUCCESS;
}

Status MbufPool::check_not_started() const {
    return is_started_ ? fail(DOCA_ERROR_BAD_STATE, "the mempool is started already") : DOCA_SUCCESS;
}

Status MbufPool::add_device(Device& device) {
    SOFTDPU_TRY(check_not_started());
    for (Mmap& mmap : mmaps_) SOFTDPU_TRY(mmap.add_device(device));
    return DOCA_SUCCESS;
}

Status MbufPool::set_permissions(uint32_t mask) {
    SOFTDPU_TRY(check_not_started());
    if ((mask & (DOCA_ACCESS_FLAG_PCI_READ_ONLY | DOCA_ACCESS_FLAG_PCI_READ_WRITE)) != 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the access mask is {:#x}; a mempool cannot be exported over PCI", mask);
    for (Mmap& mmap : mmaps_) SOFTDPU_TRY(mmap.set_permissions(mask));
    return DOCA_SUCCESS;
}

Status MbufPool::start() {
    SOFTDPU_TRY(check_not_started());
    if (!mmaps_.front().has_devices())
        return fail(DOCA_ERROR_INVALID_VALUE, "the mempool has no device; call doca_dpdk_mempool_dev_add first");
    for (Mmap& mmap : mmaps_) {
        if (!mmap.started()) SOFTDPU_TRY(mmap.start());
    }
    is_started_ = true;
    return DOCA_SUCCESS;
}

Status MbufPool::find_mmap(const rte_mbuf& direct, const Mmap*& mmap) const {
    if (direct.pool != &pool_)
        return fail(DOCA_ERROR_INVALID_VALUE, "the mbuf is of the pool '{}', not of '{}'", direct.pool->name,
                    pool_.name);
    const auto found = std::ranges::find_if(mmaps_, [&](const Mmap& each) {
        return contains(each.address(), each.length(), direct.buf_addr, direct.buf_len);
    });
    if (RTE_MBUF_HAS_EXTBUF(&direct) || found == mmaps_.end())
        return fail(DOCA_ERROR_INVALID_VALUE, "the mbuf's data is in external memory, not in the pool's");
    mmap = &*found;
    return DOCA_SUCCESS;
}

MbufLoans& MbufPool::loans_of(BufInventory& inventory) {
    for (MbufLoans* loans = first_loans_; loans != nullptr; loans = loans->next) {
        if (&loans->inventory == &inventory) return *loans;
    }
    const MutexLock lock(mutex_);
    MbufLoans& added = all_loans_.emplace_back(inventory);
    added.next = first_loans_;
    first_loans_ = &added;
    return added;
}

Status MbufPool::to_buf(BufInventory& inventory, rte_mbuf& mbuf, doca_buf*& buf) {
    if (!is_started_) return fail(DOCA_ERROR_BAD_STATE, "the mempool is not started");
    MbufLoans& loans = loans_of(inventory);
    Buf* first = nullptr;
    const auto append = [&](rte_mbuf& segment) {
        rte_mbuf& direct = RTE_MBUF_CLONED(&segment) ? *rte_mbuf_from_indirect(&segment) : segment;
        const Mmap* mmap = nullptr;
        Buf* added = nullptr;
        SOFTDPU_TRY(find_mmap(direct, mmap));
        SOFTDPU_TRY(loans.lend(*mmap, segment, direct, added));
        if (first != nullptr) return first->chain(first->last(), *added);
        first = added;
        return DOCA_SUCCESS;
    };
    for (rte_mbuf* segment = &mbuf; segment != nullptr; segment = segment->next) {
        if (const Status status = append(*segment); status != DOCA_SUCCESS) {
            if (first != nullptr) std::ignore = first->drop_reference(nullptr);
            return status;
        }
    }
    buf = first;
    return DOCA_SUCCESS;
}

Status MbufPool::check_unused() {
    const MutexLock lock(mutex_);
    uint32_t count = 0;
    for (const MbufLoans& loans : all_loans_) count += loans.count();
    return count == 0 ? DOCA_SUCCESS
                      : fail(DOCA_ERROR_IN_USE, "{} buffers of the mempool have not been released", count);
}

}  // namespace softdpu::dpdk
