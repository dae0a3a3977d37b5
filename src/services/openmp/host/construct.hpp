// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>

#include "services/openmp/host/items.hpp"
#include "services/openmp/host/runtime.hpp"
#include "services/openmp/host/structs.hpp"

namespace softdpu::openmp {

/// Applies OpenMP's mapping rules to one construct's list. Throws a Failure where the program breaks one.
class Construct {
public:
    Construct(Runtime& runtime, const SourceLocation* place, const MapList& list, std::vector<Item> items);

    void enter_data();
    void exit_data();
    void update();
    /// Maps, runs and unmaps. With small data that is one round trip, during which other threads may do the same.
    void run(uintptr_t host_kernel, bool has_leading_argument);

private:
    /// Bytes that are read along with the kernel, in the hope that the end of the region wants them.
    struct Prefetched {
        uintptr_t host;
        size_t size;
        size_t offset;
        uint64_t device;
    };

    /// An empty range is a pointer to be matched.
    Mapping* find(uintptr_t begin, size_t size) SOFTDPU_REQUIRES(runtime_.mutex);
    Mapping* find_for(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    DeviceHeap::Block allocate(const Item& item, uint64_t& address, size_t red_zone = 0)
        SOFTDPU_REQUIRES(runtime_.mutex);
    Mapping& create(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    void reserve(const Span& span) SOFTDPU_REQUIRES(runtime_.mutex);
    void map_all() SOFTDPU_REQUIRES(runtime_.mutex);
    void map(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    void attach(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    uint64_t device_base(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    std::vector<uint64_t> make_arguments(bool has_leading_argument) SOFTDPU_REQUIRES(runtime_.mutex);
    void prefetch() SOFTDPU_REQUIRES(runtime_.mutex);
    void check_overruns() SOFTDPU_REQUIRES(runtime_.mutex);
    void unmap_all() SOFTDPU_REQUIRES(runtime_.mutex);
    void copy_to_device(const Mapping& mapping, uintptr_t begin, size_t size);
    void copy_to_host(const Mapping& mapping, uintptr_t begin, size_t size);
    void update_range(const Item& item) SOFTDPU_REQUIRES(runtime_.mutex);
    void update_strided(Item item, std::span<const Dimension> dimensions, size_t element_size)
        SOFTDPU_REQUIRES(runtime_.mutex);

    Runtime& runtime_;
    const SourceLocation* place_;
    const MapList& list_;
    std::vector<Item> items_;
    Session::Lease lane_;
    uint64_t step_ = 0;
    uint64_t entry_step_ = 0;
    bool launches_ = false;
    bool changed_older_mapping_ = false;
    std::vector<DeviceHeap::Block> private_copies_;
    std::vector<Prefetched> prefetched_;
    std::vector<uint8_t> prefetched_bytes_;
};

}  // namespace softdpu::openmp
