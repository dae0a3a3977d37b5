// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_mmap.h>

#include <atomic>
#include <list>
#include <map>
#include <memory>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/weak_ref.hpp"
#include "runtime/core/memory/registration.hpp"
#include "runtime/device/device.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu {
class Mmap;
}
struct doca_mmap : softdpu::Handle<doca_mmap, softdpu::Mmap> {};

namespace softdpu {

/// A registered range of memory, with its devices and permissions. An imported map's addresses, and those of its
/// buffers, belong to the exporter and must never be dereferenced: see copy.hpp.
class Mmap : public doca_mmap, public SupportsWeakRef, public Quarantined {
public:
    ~Mmap();

    /// Makes a started map of another map's export.
    static Status create_imported(link::Bytes descriptor, Device& device, doca_data user_data, doca_mmap*& made);

    Status set_range(void* address, size_t length);
    Status set_permissions(uint32_t mask);
    Status set_max_devices(uint32_t count);
    Status set_free_callback(doca_mmap_memrange_free_cb_t* callback, void* cookie);
    Status set_user_data(doca_data data);
    Status enable_thread_safety();
    Status add_device(Device& device);
    Status remove_device(const Device& device);

    Status start();
    /// Also revokes the export.
    Status stop();
    /// The descriptor lasts until the map stops.
    Status export_pci(const Device& device, link::Bytes& descriptor);
    /// As `export_pci`. A map imported across PCI may be re-exported, and RDMA peers then reach the host's memory.
    Status export_rdma(const Device& device, link::Bytes& descriptor);
    Status destroy();

    bool started() const { return started_; }
    uint8_t* address() const { return address_; }
    size_t length() const { return length_; }
    uint32_t max_devices() const { return max_devices_; }
    doca_data user_data() const { return user_data_; }
    uint32_t buf_count() const { return buf_count_.load(std::memory_order_relaxed); }
    bool permits(uint32_t mask) const { return (permissions_ & mask) == mask; }
    /// A card pins pages for writing if either the device or a PCI peer may write them, and then both can.
    bool writable() const {
        return (permissions_ & (DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE)) != 0;
    }
    const Registration& registration() const { return registration_; }
    bool exported() const { return !pci_exports_.empty() || !rdma_descriptor_.empty(); }
    /// Whether the map was imported across the network, in which case it has the exporter's RDMA permissions.
    bool remote() const { return remote_; }
    /// Null if the memory is local.
    link::Import* imported() const { return import_.get(); }

    /// The first device of a started local map, if the map allows the access. Otherwise null.
    const Device* fast_path_device(bool writes) const { return writes ? fast_writer_ : fast_reader_; }
    bool has_devices() const { return !devices_.empty(); }
    bool has_device(const Device& device) const {
        for (const UseGuard<Device>& use : devices_) {
            if (&*use == &device) return true;
        }
        return false;
    }

    /// Whether a buffer may describe these bytes.
    Status check_span(const void* start, size_t length) const;

    /// Returns whether the buffer was counted, and so must be given to `remove_buf`.
    bool add_buf() const {
        if (!thread_safe_) buf_count_.fetch_add(1, std::memory_order_relaxed);
        return !thread_safe_;
    }
    void remove_buf() const { buf_count_.fetch_sub(1, std::memory_order_relaxed); }
    /// Counts the BufLenders that may write here at any time, even if the map is thread-safe.
    void add_lender() const { ++lender_count_; }
    void remove_lender() const { --lender_count_; }

private:
    /// Whether the map may be stopped or destroyed.
    Status check_unused() const;
    /// See BufAllocator::has_inherited_bufs.
    bool has_inherited_bufs() const { return origin_.inherited() && (buf_count() != 0 || lender_count_ != 0); }
    Status check_local() const;
    Status check_exportable(const Device& device) const;
    void drop_exports();
    void drop_inherited_exports();
    Status register_memory();
    void deregister();
    Status check_not_started(Status otherwise = DOCA_ERROR_BAD_STATE) const;

    uint8_t* address_ = nullptr;
    size_t length_ = 0;
    uint32_t permissions_ = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
    bool started_ = false;
    bool ever_started_ = false;
    bool thread_safe_ = false;
    mutable std::atomic<uint32_t> buf_count_{0};
    mutable std::atomic<uint32_t> lender_count_{0};
    std::list<UseGuard<Device>> devices_;
    const Device* fast_reader_ = nullptr;
    const Device* fast_writer_ = nullptr;
    Registration registration_;
    uint32_t max_devices_ = 16;
    doca_data user_data_{};
    doca_mmap_memrange_free_cb_t* free_callback_ = nullptr;
    void* free_cookie_ = nullptr;
    bool free_callback_due_ = false;
    std::map<const Device*, std::unique_ptr<link::Export>> pci_exports_;
    std::unique_ptr<link::Export> rdma_export_;
    std::vector<uint8_t> rdma_descriptor_;
    OwnerProcess origin_;
    OwnerProcess exports_origin_;
    std::unique_ptr<link::Import> import_;
    bool remote_ = false;
};

/// Whether [inner, inner + inner_length) lies in [outer, outer + outer_length), for any values at all.
inline bool contains(const void* outer, size_t outer_length, const void* inner, size_t inner_length) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(inner) - reinterpret_cast<uintptr_t>(outer);
    return offset <= outer_length && inner_length <= outer_length - offset;
}

}  // namespace softdpu
