// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_dma.h>
#include <softdpu/error.h>

#include <random>
#include <set>

#include "support/doca.hpp"

namespace softdpu::test {

/// A bench with a running DMA context.
class DmaBench : public Bench {
public:
    explicit DmaBench(uint32_t max_tasks = 16) {
        ok(doca_dma_create(device, &dma));
        defer([this] { return doca_dma_destroy(dma); });
        context = doca_dma_as_ctx(dma);
        ok(doca_pe_connect_ctx(engine, context));
        ok(doca_dma_task_memcpy_set_conf(dma, record, record, max_tasks));
        ok(doca_ctx_set_user_data(context, {.ptr = this}));
        ok(doca_ctx_start(context));
        defer([this] { return doca_ctx_stop(context); });
        ends.reserve(1024);
    }

    /// The task frees itself, and adds its status to `ends`.
    void submit(const doca_buf* from, doca_buf* to) const {
        doca_dma_task_memcpy* task = nullptr;
        ok(doca_dma_task_memcpy_alloc_init(dma, from, to, {}, &task));
        ok(doca_task_submit(doca_dma_task_memcpy_as_task(task)));
    }

    /// Starts the context again after a failure.
    doca_error_t copy(const doca_buf* from, doca_buf* to) {
        submit(from, to);
        drain();
        if (ends.back() != DOCA_SUCCESS) {
            progress_until([this] { return get(doca_ctx_get_state, context) == DOCA_CTX_STATE_IDLE; });
            ok(doca_ctx_start(context));
        }
        return ends.back();
    }

    doca_dma* dma = nullptr;
    doca_ctx* context = nullptr;
    std::function<void()> after_each;  ///< Runs at the end of each callback.
    std::vector<doca_error_t> ends;
    std::vector<std::string> reasons;  ///< The last error, as each failed task's callback saw it.

private:
    static void record(doca_dma_task_memcpy* copy, doca_data /*task_data*/, doca_data bench) {
        doca_task* task = doca_dma_task_memcpy_as_task(copy);
        auto& self = *static_cast<DmaBench*>(bench.ptr);
        self.ends.push_back(doca_task_get_status(task));
        if (self.ends.back() != DOCA_SUCCESS) self.reasons.emplace_back(softdpu_last_error());
        doca_task_free(task);
        if (self.after_each) self.after_each();
    }
};

inline Bytes export_of(const Bench& bench, doca_mmap* mmap) {
    const void* descriptor = nullptr;
    size_t size = 0;
    ok(doca_mmap_export_pci(mmap, bench.device, &descriptor, &size));
    return {static_cast<const uint8_t*>(descriptor), static_cast<const uint8_t*>(descriptor) + size};
}

constexpr uint32_t kPeerWrites = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE;

inline std::span<uint8_t> range_of(const doca_mmap* mmap) {
    void* address = nullptr;
    size_t length = 0;
    ok(doca_mmap_get_memrange(mmap, &address, &length));
    return {static_cast<uint8_t*>(address), length};
}

inline doca_error_t try_import(Bench& bench, const Bytes& descriptor, doca_mmap** made = nullptr) {
    doca_mmap* mmap = nullptr;
    const doca_error_t status =
        doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), bench.device, &mmap);
    if (status == DOCA_SUCCESS) bench.defer([mmap] { return doca_mmap_destroy(mmap); });
    if (made != nullptr) *made = mmap;
    return status;
}

inline doca_mmap* import_map(Bench& bench, const Bytes& descriptor) {
    doca_mmap* mmap = nullptr;
    ok(try_import(bench, descriptor, &mmap));
    return mmap;
}

inline doca_buf* whole(Bench& bench, doca_mmap* mmap, bool full) { return bench.list(mmap, range_of(mmap), full); }

/// Up to four ascending offsets inside `size` bytes.
inline std::vector<size_t> random_cuts(size_t size, std::mt19937& random) {
    std::set<size_t> cuts;
    for (size_t count = random() % 5; count > 0 && size > 1; --count) cuts.insert(1 + random() % (size - 1));
    return {cuts.begin(), cuts.end()};
}

}  // namespace softdpu::test
