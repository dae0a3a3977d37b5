// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/port.hpp"

#include <doca_buf.h>
#include <doca_ctx.h>
#include <fmt/format.h>

#include <span>
#include <utility>

#include "runtime/diag/handles.hpp"
#include "runtime/link/memory/memory.hpp"
#include "services/openmp/descriptors.hpp"

namespace softdpu::openmp {
namespace {

Port open_port(bool on_dpu) {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    must(doca_devinfo_create_list(&list, &count), "list the devices");
    Port port;
    for (doca_devinfo* info : std::span(list, count)) {
        uint8_t has_representors = 0;
        doca_pci_func_type type{};
        doca_devinfo_rep_cap_is_filter_net_supported(info, &has_representors);
        doca_devinfo_get_pci_func_type(info, &type);
        if (port.device != nullptr || type != DOCA_PCI_FUNC_TYPE_PF || (has_representors != 0) != on_dpu) continue;
        must(doca_dev_open(info, &port.device), "open the device");
        diag::disown(port.device);
    }
    doca_devinfo_destroy_list(list);
    if (port.device == nullptr) {
        throw Failure(fmt::format("there is no {} device; unset SOFTDPU_SIDE, and use a BlueField's SOFTDPU_PROFILE",
                                  on_dpu ? "DPU" : "host"));
    }
    if (!on_dpu) return port;
    doca_devinfo_rep** representors = nullptr;
    must(doca_devinfo_rep_create_list(port.device, DOCA_DEVINFO_REP_FILTER_NET, &representors, &count),
         "list the representors");
    must(doca_dev_rep_open(representors[0], &port.representor), "open the representor");
    diag::disown(port.representor);
    doca_devinfo_rep_destroy_list(representors);
    return port;
}

doca_mmap* map_memory(const Port& port, const void* address, size_t size, uint32_t permissions, CleanUps& clean_ups) {
    doca_mmap* mmap = nullptr;
    must(doca_mmap_create(&mmap), "make a memory map");
    clean_ups.add([mmap] { doca_mmap_destroy(mmap); });
    must(doca_mmap_set_memrange(mmap, const_cast<void*>(address), size), "map memory");
    must(doca_mmap_set_permissions(mmap, permissions), "map memory");
    must(doca_mmap_add_dev(mmap, port.device), "map memory");
    must(doca_mmap_start(mmap), "copy a range that is not all valid memory; check the sizes in the map clauses");
    return mmap;
}

}  // namespace

void must(doca_error_t status, const char* what) {
    if (status == DOCA_SUCCESS) return;
    // The call has closed what it had opened.
    constexpr size_t kMostThatACallOpens = 8;
    throw Failure(fmt::format("cannot {} ({}){}", what, doca_error_get_name(status),
                              has_spare_descriptors(kMostThatACallOpens)
                                  ? ""
                                  : "; the process is out of file descriptors, so raise `ulimit -n`"));
}

const Port& Port::host() {
    static const Port kPort = open_port(false);
    return kPort;
}

const Port& Port::dpu() {
    static const Port kPort = open_port(true);
    return kPort;
}

Window::Window(const void* address, size_t size, bool writable) {
    const uint32_t permissions =
        writable ? DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE : DOCA_ACCESS_FLAG_PCI_READ_ONLY;
    doca_mmap* mmap = map_memory(Port::host(), address, size, permissions, clean_ups_);
    const void* bytes = nullptr;
    size_t length = 0;
    const link::LastingMemory lasting;  // The construct that names it waits for the copy.
    must(doca_mmap_export_pci(mmap, Port::host().device, &bytes, &length), "export memory");
    descriptor_ = {static_cast<const char*>(bytes), length};
}

Copier::Copier() {
    doca_dev* device = Port::dpu().device;
    must(doca_dma_cap_task_memcpy_get_max_buf_size(doca_dev_as_devinfo(device), &max_size_), "use DMA");
    must(doca_pe_create(&engine_), "make a progress engine");
    clean_ups_.add([this] { doca_pe_destroy(engine_); });
    must(doca_buf_inventory_create(2, &inventory_), "make an inventory");
    clean_ups_.add([this] { doca_buf_inventory_destroy(inventory_); });
    must(doca_buf_inventory_start(inventory_), "start an inventory");
    must(doca_dma_create(device, &dma_), "use DMA");
    clean_ups_.add([this] {
        doca_ctx_stop(doca_dma_as_ctx(dma_));
        doca_dma_destroy(dma_);
        if (last_import_ != nullptr) doca_mmap_destroy(last_import_);
    });
    const auto ignore = [](doca_dma_task_memcpy*, doca_data, doca_data) {};
    must(doca_dma_task_memcpy_set_conf(dma_, ignore, ignore, 1), "use DMA");
    must(doca_pe_connect_ctx(engine_, doca_dma_as_ctx(dma_)), "use DMA");
    must(doca_ctx_start(doca_dma_as_ctx(dma_)), "start DMA");
}

void Copier::copy(std::string_view descriptor, size_t offset, void* here, size_t size, bool to_host) {
    doca_mmap* import = nullptr;
    must(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), Port::dpu().device, &import),
         "import the host's memory");
    if (doca_mmap* old = std::exchange(last_import_, import)) doca_mmap_destroy(old);
    void* there = nullptr;
    size_t length = 0;
    must(doca_mmap_get_memrange(import, &there, &length), "import the host's memory");

    there = static_cast<char*>(there) + offset;

    CleanUps clean_ups;
    doca_buf* source = nullptr;
    doca_buf* destination = nullptr;
    doca_mmap* local = map_memory(Port::dpu(), here, size, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE, clean_ups);
    auto* const from = static_cast<char*>(to_host ? here : there);
    must(doca_buf_inventory_buf_get_by_addr(inventory_, to_host ? local : import, from, size, &source), "copy");
    clean_ups.add([source] { doca_buf_dec_refcount(source, nullptr); });
    must(doca_buf_inventory_buf_get_by_addr(inventory_, to_host ? import : local, to_host ? there : here, size,
                                            &destination),
         "copy");
    clean_ups.add([destination] { doca_buf_dec_refcount(destination, nullptr); });
    doca_dma_task_memcpy* copy = nullptr;
    must(doca_dma_task_memcpy_alloc_init(dma_, source, destination, {}, &copy), "copy");
    doca_task* task = doca_dma_task_memcpy_as_task(copy);
    clean_ups.add([task] { doca_task_free(task); });

    for (size_t done = 0; done < size; done += max_size_) {
        must(doca_buf_set_data(source, from + done, std::min(max_size_, size - done)), "copy");
        must(doca_task_submit(task), "copy");
        for (size_t in_flight = 1; in_flight > 0; doca_pe_get_num_inflight_tasks(engine_, &in_flight)) {
            doca_pe_progress(engine_);
        }
        must(doca_task_get_status(task), "copy between host and device");
    }
}

}  // namespace softdpu::openmp
