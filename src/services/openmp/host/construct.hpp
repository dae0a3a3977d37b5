// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>

#include "services/openmp/host/diag/observer.hpp"
#include "services/openmp/host/items.hpp"
#include "services/openmp/host/runtime.hpp"
#include "services/openmp/host/structs.hpp"

namespace softdpu::openmp {

/// Applies OpenMP's mapping rules to one construct's list. Throws Error where the program breaks one.
class TargetConstruct {
public:
    TargetConstruct(OffloadRuntime& runtime, const SourceLocation* location, const MapList& list,
                    std::vector<MapItem> items);

    void enter_data();
    void exit_data();
    void update();
    /// Maps, runs and unmaps. With small data that is one round trip, during which other threads may do the same.
    void run(uintptr_t host_kernel, bool has_leading_argument);

private:
    /// Bytes that are read along with the kernel, in case the region's end copies them back.
    struct Prefetched {
        uintptr_t host;
        size_t size;
        size_t offset;
        uint64_t device;
    };

    void observe(ConstructKind kind, std::string_view kernel = {});
    /// An empty range is looked up as a pointer, with `MappingTable::match`.
    MapEntry* find(uintptr_t begin, size_t size) SOFTDPU_REQUIRES(runtime_.mutex);
    MapEntry* find_for(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    DeviceHeap::Block allocate(const MapItem& item, uint64_t& address, size_t red_zone = 0)
        SOFTDPU_REQUIRES(runtime_.mutex);
    const char* name_for(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    MapEntry& create(const MapItem& item, const char* name) SOFTDPU_REQUIRES(runtime_.mutex);
    void reserve(const StructSpan& span) SOFTDPU_REQUIRES(runtime_.mutex);
    void map_all() SOFTDPU_REQUIRES(runtime_.mutex);
    void map(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    void attach(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    uint64_t device_base(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    std::vector<uint64_t> make_arguments(bool has_leading_argument) SOFTDPU_REQUIRES(runtime_.mutex);
    void prefetch() SOFTDPU_REQUIRES(runtime_.mutex);
    void check_overruns() SOFTDPU_REQUIRES(runtime_.mutex);
    void unmap_all() SOFTDPU_REQUIRES(runtime_.mutex);
    void transfer(const DataCopy& copy);
    void copy_range(bool to_device, const MapEntry& mapping, uintptr_t begin, size_t size, const MapItem& item);
    void update_range(const MapItem& item) SOFTDPU_REQUIRES(runtime_.mutex);
    void update_strided(MapItem item, std::span<const Dimension> dimensions, size_t element_size)
        SOFTDPU_REQUIRES(runtime_.mutex);

    OffloadRuntime& runtime_;
    const SourceLocation* location_;
    const MapList& list_;
    std::vector<MapItem> items_;
    DeviceConnection::QueueLease queue_;
    std::unique_ptr<ConstructObserver> observer_;  ///< Null unless `is_observed()`.
    uint64_t step_ = 0;
    uint64_t entry_step_ = 0;
    bool launches_ = false;
    bool changed_older_mapping_ = false;
    std::vector<DeviceHeap::Block> private_copies_;
    std::vector<Prefetched> prefetched_;
    std::vector<uint8_t> prefetched_bytes_;
};

}  // namespace softdpu::openmp
