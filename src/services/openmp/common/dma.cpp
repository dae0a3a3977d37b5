// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/dma.hpp"

#include <doca_buf.h>
#include <doca_ctx.h>
#include <utility>

#include "runtime/link/memory/memory.hpp"

namespace softdpu::openmp {
namespace {

doca_mmap* map_memory(const LocalDevice& local, const void* address, size_t size, uint32_t permissions,
                      CleanupStack& cleanups) {
    doca_mmap* mmap = nullptr;
    check(doca_mmap_create(&mmap), "make a memory map");
    cleanups.add([mmap] { std::ignore = doca_mmap_destroy(mmap); });
    check(doca_mmap_set_memrange(mmap, const_cast<void*>(address), size), "map memory");
    check(doca_mmap_set_permissions(mmap, permissions), "map memory");
    check(doca_mmap_add_dev(mmap, local.device), "map memory");
    check(doca_mmap_start(mmap), "copy a range that is not all valid memory; check the sizes in the map clauses");
    return mmap;
}

}  // namespace

HostExport::HostExport(const void* address, size_t size, bool writable) {
    const uint32_t permissions =
        writable ? DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE : DOCA_ACCESS_FLAG_PCI_READ_ONLY;
    doca_mmap* mmap = map_memory(LocalDevice::host(), address, size, permissions, cleanups_);
    const void* bytes = nullptr;
    size_t length = 0;
    const link::SkipUnmapWatch lasting;  // The construct waits for the copy, so the memory outlasts the export.
    check(doca_mmap_export_pci(mmap, LocalDevice::host().device, &bytes, &length), "export memory");
    descriptor_ = {static_cast<const char*>(bytes), length};
}

DmaCopier::DmaCopier() {
    doca_dev* device = LocalDevice::dpu().device;
    check(doca_dma_cap_task_memcpy_get_max_buf_size(doca_dev_as_devinfo(device), &max_size_), "use DMA");
    check(doca_pe_create(&engine_), "make a progress engine");
    cleanups_.add([this] { std::ignore = doca_pe_destroy(engine_); });
    check(doca_buf_inventory_create(2, &inventory_), "make an inventory");
    cleanups_.add([this] { std::ignore = doca_buf_inventory_destroy(inventory_); });
    check(doca_buf_inventory_start(inventory_), "start an inventory");
    check(doca_dma_create(device, &dma_), "use DMA");
    cleanups_.add([this] {
        std::ignore = doca_ctx_stop(doca_dma_as_ctx(dma_));
        std::ignore = doca_dma_destroy(dma_);
        if (last_import_ != nullptr) std::ignore = doca_mmap_destroy(last_import_);
    });
    const auto ignore = [](doca_dma_task_memcpy*, doca_data, doca_data) {};
    check(doca_dma_task_memcpy_set_conf(dma_, ignore, ignore, 1), "use DMA");
    check(doca_pe_connect_ctx(engine_, doca_dma_as_ctx(dma_)), "use DMA");
    check(doca_ctx_start(doca_dma_as_ctx(dma_)), "start DMA");
}

void DmaCopier::copy(std::string_view descriptor, size_t offset, void* device_bytes, size_t size, bool to_host) {
    doca_mmap* import = nullptr;
    check(
        doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), LocalDevice::dpu().device, &import),
        "import the host's memory");
    if (doca_mmap* old = std::exchange(last_import_, import)) std::ignore = doca_mmap_destroy(old);
    void* host_bytes = nullptr;
    size_t length = 0;
    check(doca_mmap_get_memrange(import, &host_bytes, &length), "import the host's memory");

    host_bytes = static_cast<char*>(host_bytes) + offset;

    CleanupStack cleanups;
    doca_buf* source = nullptr;
    doca_buf* destination = nullptr;
    doca_mmap* local = map_memory(LocalDevice::dpu(), device_bytes, size, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE, cleanups);
    auto* const from = static_cast<char*>(to_host ? device_bytes : host_bytes);
    check(doca_buf_inventory_buf_get_by_addr(inventory_, to_host ? local : import, from, size, &source), "copy");
    cleanups.add([source] { std::ignore = doca_buf_dec_refcount(source, nullptr); });
    check(doca_buf_inventory_buf_get_by_addr(inventory_, to_host ? import : local, to_host ? host_bytes : device_bytes,
                                             size, &destination),
          "copy");
    cleanups.add([destination] { std::ignore = doca_buf_dec_refcount(destination, nullptr); });
    doca_dma_task_memcpy* copy = nullptr;
    check(doca_dma_task_memcpy_alloc_init(dma_, source, destination, {}, &copy), "copy");
    doca_task* task = doca_dma_task_memcpy_as_task(copy);
    cleanups.add([task] { doca_task_free(task); });

    for (size_t done = 0; done < size; done += max_size_) {
        check(doca_buf_set_data(source, from + done, std::min(max_size_, size - done)), "copy");
        check(doca_task_submit(task), "copy");
        for (size_t in_flight = 1; in_flight > 0;) {
            doca_pe_progress(engine_);
            check(doca_pe_get_num_inflight_tasks(engine_, &in_flight), "copy");
        }
        check(doca_task_get_status(task), "copy between host and device");
    }
}

}  // namespace softdpu::openmp
