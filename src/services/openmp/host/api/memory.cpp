// SPDX-License-Identifier: Apache-2.0
// OpenMP's device memory routines.
#include <fmt/format.h>

#include <cstring>

#include "runtime/diag/trace.hpp"
#include "services/openmp/host/diag/device_pointers.hpp"
#include "services/openmp/host/diag/observer.hpp"
#include "services/openmp/host/runtime.hpp"

using namespace softdpu::openmp;

// NOLINTBEGIN(bugprone-reserved-identifier): libomp's names.
extern "C" {
[[gnu::weak]] int32_t __kmpc_global_thread_num(void* location);
[[gnu::weak]] void __kmpc_omp_wait_deps(void* location, int32_t thread, int32_t count, void* list, int32_t, void*);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

enum class MemorySpace : uint8_t { kHost, kDevice, kInvalid };

MemorySpace memory_space_of(OffloadRuntime& runtime, int device, const char* routine) {
    if (device == -1 || device == runtime.device_count()) return MemorySpace::kHost;
    if (device == 0 && runtime.offloads(0)) return MemorySpace::kDevice;
    fmt::print(stderr, "softdpu openmp: {}: there is no device {}\n", routine, device);
    return MemorySpace::kInvalid;
}

int report_bad_call(const char* routine, const char* reason) {
    fmt::print(stderr, "softdpu openmp: {}: {}\n", routine, reason);
    return -1;
}

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// Queues copies between two memory spaces, and completes them in one batch.
class CopyBatch {
public:
    CopyBatch(OffloadRuntime& runtime, int to, int from, const char* routine)
        : to_(memory_space_of(runtime, to, routine)), from_(memory_space_of(runtime, from, routine)) {
        if (to_ == MemorySpace::kDevice || from_ == MemorySpace::kDevice) queue_.emplace(runtime.connection());
    }
    bool valid() const { return to_ != MemorySpace::kInvalid && from_ != MemorySpace::kInvalid; }

    void copy(char* to, const char* from, size_t size) {
        if (to_ == MemorySpace::kHost) require_host_pointer(number(to), "a copy to the host's device number");
        if (from_ == MemorySpace::kHost) require_host_pointer(number(from), "a copy from the host's device number");
        if (!queue_) return void(std::memmove(to, from, size));
        if (to_ == from_) return (*queue_)->send({DeviceCommand::kMove, number(to), size, number(from)});
        const bool to_device = to_ == MemorySpace::kDevice;
        const DataCopy copy{to_device, number(to_device ? from : to), number(to_device ? to : from), size,
                            ";omp_target_memcpy;;"};
        const bool observed = is_observed();
        const int64_t start = observed ? softdpu::diag::trace_clock() : 0;
        to_device ? (*queue_)->write(copy.device, from, size) : (*queue_)->read(to, copy.device, size);
        if (observed) observe_copy(copy, start);
    }
    int finish() {
        if (queue_) (*queue_)->finish();
        return 0;
    }

private:
    MemorySpace to_;
    MemorySpace from_;
    std::optional<DeviceConnection::QueueLease> queue_;
};

/// One side of a rectangular copy.
struct ArrayView {
    char* bytes;
    const size_t* offsets;
    const size_t* dimensions;

    ArrayView inner(size_t index, size_t element_size, int rank) const {
        for (int d = 1; d < rank; ++d) element_size *= dimensions[d];
        return {bytes + (offsets[0] + index) * element_size, offsets + 1, dimensions + 1};
    }
};

void copy_box(CopyBatch& batch, ArrayView to, ArrayView from, size_t element_size, int rank, const size_t* volume) {
    if (rank == 1) {
        return batch.copy(to.inner(0, element_size, 1).bytes, from.inner(0, element_size, 1).bytes,
                          volume[0] * element_size);
    }
    for (size_t i = 0; i < volume[0]; ++i) {
        copy_box(batch, to.inner(i, element_size, rank), from.inner(i, element_size, rank), element_size, rank - 1,
                 volume + 1);
    }
}

/// An asynchronous copy may be carried out at once, as long as what it depends on has ended.
void await_dependences(int count, void** objects) {
    struct Dependence {
        intptr_t address;
        size_t length;
        uint8_t flags;
    };
    for (int i = 0; i < count && __kmpc_omp_wait_deps != nullptr; ++i) {
        auto* list = static_cast<Dependence*>(objects[i]);
        std::vector<Dependence> copy(list, list + list[-1].address);  // The record before the list holds its length.
        __kmpc_omp_wait_deps(nullptr, __kmpc_global_thread_num(nullptr), static_cast<int32_t>(copy.size()), copy.data(),
                             0, nullptr);
    }
}

}  // namespace

extern "C" {

int omp_get_num_devices() { return OffloadRuntime::instance().device_count(); }
int omp_get_initial_device() { return omp_get_num_devices(); }
int omp_get_device_num() { return omp_get_num_devices(); }

void* omp_target_alloc(size_t size, int device) {
    return guarded(nullptr, [&](OffloadRuntime& runtime) -> void* {
        const MemorySpace space = memory_space_of(runtime, device, "omp_target_alloc");
        if (size == 0 || space != MemorySpace::kDevice)
            return size > 0 && space == MemorySpace::kHost ? std::malloc(size) : nullptr;
        const DeviceConnection::QueueLease queue(runtime.connection());
        const softdpu::MutexLock lock(runtime.mutex);
        const DeviceHeap::Block block = runtime.heap.allocate(*queue, size);
        if (block.address != 0) runtime.allocations[block.address] = block;
        note_pointer_given();
        return reinterpret_cast<void*>(block.address);
    });
}

void omp_target_free(void* pointer, int device) {
    guarded(nullptr, [&](OffloadRuntime& runtime) {
        if (device == 0 && runtime.is_forked()) return;  // The memory is the parent's.
        const MemorySpace space = memory_space_of(runtime, device, "omp_target_free");
        if (space == MemorySpace::kHost) std::free(pointer);
        if (space != MemorySpace::kDevice || pointer == nullptr) return;
        const DeviceConnection::QueueLease queue(runtime.connection());
        const softdpu::MutexLock lock(runtime.mutex);
        const auto entry = runtime.allocations.extract(number(pointer));
        if (!entry)
            throw softdpu::Error(DOCA_ERROR_INVALID_VALUE,
                                 "omp_target_free got a pointer that omp_target_alloc did not give, or that was freed");
        runtime.heap.release(*queue, entry.mapped());
        queue->finish();
    });
}

void* omp_get_mapped_ptr(const void* pointer, int device) {
    return guarded(nullptr, [&](OffloadRuntime& runtime) -> void* {
        const MemorySpace space = memory_space_of(runtime, device, "omp_get_mapped_ptr");
        if (space != MemorySpace::kDevice) return space == MemorySpace::kHost ? const_cast<void*>(pointer) : nullptr;
        const softdpu::MutexLock lock(runtime.mutex);
        const MapEntry* mapping = runtime.mappings.find(number(pointer), 0);
        note_pointer_given();
        return mapping != nullptr ? reinterpret_cast<void*>(mapping->translate(number(pointer))) : nullptr;
    });
}

int omp_target_is_present(const void* pointer, int device) {
    return omp_get_mapped_ptr(pointer, device) != nullptr ? 1 : 0;
}

int omp_target_is_accessible(const void* /*pointer*/, size_t /*size*/, int device) {
    return device == -1 || device == omp_get_num_devices() ? 1 : 0;
}

int omp_target_memcpy(void* to, const void* from, size_t size, size_t to_offset, size_t from_offset, int to_device,
                      int from_device) {
    return guarded(nullptr, [&](OffloadRuntime& runtime) {
        CopyBatch batch(runtime, to_device, from_device, "omp_target_memcpy");
        if (!batch.valid()) return -1;
        if (size == 0) return 0;
        if (to == nullptr || from == nullptr) return report_bad_call("omp_target_memcpy", "a pointer is null");
        batch.copy(static_cast<char*>(to) + to_offset, static_cast<const char*>(from) + from_offset, size);
        return batch.finish();
    });
}

int omp_target_memcpy_rect(void* to, const void* from, size_t element_size, int rank, const size_t* volume,
                           const size_t* to_offsets, const size_t* from_offsets, const size_t* to_dimensions,
                           const size_t* from_dimensions, int to_device, int from_device) {
    constexpr int kMaxRank = 64;
    if (to == nullptr && from == nullptr) return kMaxRank;
    if (to == nullptr || from == nullptr || rank < 1 || rank > kMaxRank || volume == nullptr || to_offsets == nullptr ||
        from_offsets == nullptr || to_dimensions == nullptr || from_dimensions == nullptr) {
        return report_bad_call("omp_target_memcpy_rect", "a pointer is null, or the dimensions are not from 1 to 64");
    }
    return guarded(nullptr, [&](OffloadRuntime& runtime) {
        CopyBatch batch(runtime, to_device, from_device, "omp_target_memcpy_rect");
        if (!batch.valid()) return -1;
        copy_box(batch, {static_cast<char*>(to), to_offsets, to_dimensions},
                 {static_cast<char*>(const_cast<void*>(from)), from_offsets, from_dimensions}, element_size, rank,
                 volume);
        return batch.finish();
    });
}

int omp_target_memcpy_async(void* to, const void* from, size_t size, size_t to_offset, size_t from_offset,
                            int to_device, int from_device, int count, void** objects) {
    await_dependences(count, objects);
    return omp_target_memcpy(to, from, size, to_offset, from_offset, to_device, from_device);
}

int omp_target_memcpy_rect_async(void* to, const void* from, size_t element_size, int rank, const size_t* volume,
                                 const size_t* to_offsets, const size_t* from_offsets, const size_t* to_dimensions,
                                 const size_t* from_dimensions, int to_device, int from_device, int count,
                                 void** objects) {
    await_dependences(count, objects);
    return omp_target_memcpy_rect(to, from, element_size, rank, volume, to_offsets, from_offsets, to_dimensions,
                                  from_dimensions, to_device, from_device);
}

void* omp_target_memset(void* pointer, int value, size_t size, int device) {
    const std::vector<char> pattern(std::min<size_t>(size, 1 << 20), static_cast<char>(value));
    for (size_t done = 0; done < size; done += pattern.size()) {
        const size_t piece = std::min(pattern.size(), size - done);
        if (omp_target_memcpy(pointer, pattern.data(), piece, done, 0, device, omp_get_initial_device()) != 0)
            return nullptr;
    }
    return pointer;
}

void* omp_target_memset_async(void* pointer, int value, size_t size, int device, int count, void** objects) {
    await_dependences(count, objects);
    return omp_target_memset(pointer, value, size, device);
}

int omp_target_associate_ptr(const void* host, const void* storage, size_t size, size_t offset, int device) {
    return guarded(nullptr, [&](OffloadRuntime& runtime) {
        constexpr const char* kRoutine = "omp_target_associate_ptr";
        if (host == nullptr || storage == nullptr || size == 0 ||
            memory_space_of(runtime, device, kRoutine) != MemorySpace::kDevice) {
            return report_bad_call(kRoutine, "it needs two pointers, a size, and the DPU's device number");
        }
        const softdpu::MutexLock lock(runtime.mutex);
        MapEntry wanted{number(host), number(host) + size, number(storage) + offset, true, true};
        wanted.name = ";omp_target_associate_ptr;;";
        const MapEntry* found = runtime.mappings.find(wanted.begin, size);
        if (found == nullptr) {
            found = &runtime.mappings.add(wanted);
            if (is_observed()) observe_created(wanted, wanted.begin);
        }
        const bool same = found->begin == wanted.begin && found->end == wanted.end && found->device == wanted.device;
        return same ? 0 : report_bad_call(kRoutine, "the host range already has other storage");
    });
}

int omp_target_disassociate_ptr(const void* host, int device) {
    return guarded(nullptr, [&](OffloadRuntime& runtime) {
        constexpr const char* kRoutine = "omp_target_disassociate_ptr";
        if (memory_space_of(runtime, device, kRoutine) != MemorySpace::kDevice) return -1;
        const softdpu::MutexLock lock(runtime.mutex);
        const MapEntry* found = runtime.mappings.find(number(host), 0);
        if (found == nullptr || !found->associated || found->begin != number(host)) {
            return report_bad_call(kRoutine, "the pointer was not associated");
        }
        if (is_observed()) observe_removed(*found);
        runtime.mappings.remove(*found);
        return 0;
    });
}

}  // extern "C"
