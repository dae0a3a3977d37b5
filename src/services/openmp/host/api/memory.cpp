// SPDX-License-Identifier: Apache-2.0
// OpenMP's device memory routines.
#include <fmt/format.h>

#include <climits>
#include <cstring>

#include "services/openmp/host/api/guard.hpp"

using namespace softdpu::openmp;

// NOLINTBEGIN(bugprone-reserved-identifier): libomp's names.
extern "C" {
[[gnu::weak]] int32_t __kmpc_global_thread_num(void* place);
[[gnu::weak]] void __kmpc_omp_wait_deps(void* place, int32_t thread, int32_t count, void* list, int32_t, void*);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

enum class Place : uint8_t { kHost, kDevice, kNowhere };

Place place_of(Runtime& runtime, int device, const char* routine) {
    if (device == -1 || device == runtime.device_count()) return Place::kHost;
    if (device == 0 && runtime.offloads(0)) return Place::kDevice;
    fmt::print(stderr, "softdpu openmp: {}: there is no device {}\n", routine, device);
    return Place::kNowhere;
}

int refuse_call(const char* routine, const char* reason) {
    fmt::print(stderr, "softdpu openmp: {}: {}\n", routine, reason);
    return -1;
}

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// Copies of any shape between two places, in one batch.
class Transfer {
public:
    Transfer(Runtime& runtime, int to, int from, const char* routine)
        : to_(place_of(runtime, to, routine)), from_(place_of(runtime, from, routine)) {
        if (to_ == Place::kDevice || from_ == Place::kDevice) lane_.emplace(runtime.session());
    }
    bool valid() const { return to_ != Place::kNowhere && from_ != Place::kNowhere; }

    void copy(char* to, const char* from, size_t size) {
        if (!lane_) return void(std::memmove(to, from, size));
        if (from_ == Place::kHost) return (*lane_)->write(number(to), from, size);
        if (to_ == Place::kHost) return (*lane_)->read(to, number(from), size);
        (*lane_)->send({Command::kMove, number(to), size, number(from)});
    }
    int finish() {
        if (lane_) (*lane_)->finish();
        return 0;
    }

private:
    Place to_;
    Place from_;
    std::optional<Session::Lease> lane_;
};

struct Side {
    char* bytes;
    const size_t* offsets;
    const size_t* dimensions;

    Side inner(size_t index, size_t element_size, int rank) const {
        for (int d = 1; d < rank; ++d) element_size *= dimensions[d];
        return {bytes + (offsets[0] + index) * element_size, offsets + 1, dimensions + 1};
    }
};

void copy_box(Transfer& transfer, Side to, Side from, size_t element_size, int rank, const size_t* volume) {
    if (rank == 1) {
        return transfer.copy(to.inner(0, element_size, 1).bytes, from.inner(0, element_size, 1).bytes,
                             volume[0] * element_size);
    }
    for (size_t i = 0; i < volume[0]; ++i) {
        copy_box(transfer, to.inner(i, element_size, rank), from.inner(i, element_size, rank), element_size, rank - 1,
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
        std::vector<Dependence> copy(list, list + list[-1].address);  // The record in front holds their number.
        __kmpc_omp_wait_deps(nullptr, __kmpc_global_thread_num(nullptr), static_cast<int32_t>(copy.size()), copy.data(),
                             0, nullptr);
    }
}

}  // namespace

extern "C" {

int omp_get_num_devices() { return Runtime::instance().device_count(); }
int omp_get_initial_device() { return omp_get_num_devices(); }
int omp_get_device_num() { return omp_get_num_devices(); }

void* omp_target_alloc(size_t size, int device) {
    return guarded(nullptr, [&](Runtime& runtime) -> void* {
        const Place place = place_of(runtime, device, "omp_target_alloc");
        if (size == 0 || place != Place::kDevice)
            return size > 0 && place == Place::kHost ? std::malloc(size) : nullptr;
        const Session::Lease lane(runtime.session());
        const softdpu::MutexLock lock(runtime.mutex);
        const DeviceHeap::Block block = runtime.heap.allocate(*lane, size);
        if (block.address != 0) runtime.allocations[block.address] = block;
        return reinterpret_cast<void*>(block.address);
    });
}

void omp_target_free(void* pointer, int device) {
    guarded(nullptr, [&](Runtime& runtime) {
        if (device == 0 && runtime.is_forked()) return;  // The memory is the parent's.
        const Place place = place_of(runtime, device, "omp_target_free");
        if (place == Place::kHost) std::free(pointer);
        if (place != Place::kDevice || pointer == nullptr) return;
        const Session::Lease lane(runtime.session());
        const softdpu::MutexLock lock(runtime.mutex);
        const auto entry = runtime.allocations.extract(number(pointer));
        if (!entry)
            throw Failure("omp_target_free got a pointer that omp_target_alloc did not give, or that was freed");
        runtime.heap.release(*lane, entry.mapped());
        lane->finish();
    });
}

void* omp_get_mapped_ptr(const void* pointer, int device) {
    return guarded(nullptr, [&](Runtime& runtime) -> void* {
        const Place place = place_of(runtime, device, "omp_get_mapped_ptr");
        if (place != Place::kDevice) return place == Place::kHost ? const_cast<void*>(pointer) : nullptr;
        const softdpu::MutexLock lock(runtime.mutex);
        const Mapping* mapping = runtime.mappings.find(number(pointer), 0);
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
    return guarded(nullptr, [&](Runtime& runtime) {
        Transfer transfer(runtime, to_device, from_device, "omp_target_memcpy");
        if (!transfer.valid()) return -1;
        if (size == 0) return 0;
        if (to == nullptr || from == nullptr) return refuse_call("omp_target_memcpy", "a pointer is null");
        transfer.copy(static_cast<char*>(to) + to_offset, static_cast<const char*>(from) + from_offset, size);
        return transfer.finish();
    });
}

int omp_target_memcpy_rect(void* to, const void* from, size_t element_size, int rank, const size_t* volume,
                           const size_t* to_offsets, const size_t* from_offsets, const size_t* to_dimensions,
                           const size_t* from_dimensions, int to_device, int from_device) {
    constexpr int kMaxRank = 64;
    if (to == nullptr && from == nullptr) return kMaxRank;
    if (to == nullptr || from == nullptr || rank < 1 || rank > kMaxRank || volume == nullptr || to_offsets == nullptr ||
        from_offsets == nullptr || to_dimensions == nullptr || from_dimensions == nullptr) {
        return refuse_call("omp_target_memcpy_rect", "a pointer is null, or the dimensions are not from 1 to 64");
    }
    return guarded(nullptr, [&](Runtime& runtime) {
        Transfer transfer(runtime, to_device, from_device, "omp_target_memcpy_rect");
        if (!transfer.valid()) return -1;
        copy_box(transfer, {static_cast<char*>(to), to_offsets, to_dimensions},
                 {static_cast<char*>(const_cast<void*>(from)), from_offsets, from_dimensions}, element_size, rank,
                 volume);
        return transfer.finish();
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
    return guarded(nullptr, [&](Runtime& runtime) {
        constexpr const char* kRoutine = "omp_target_associate_ptr";
        if (host == nullptr || storage == nullptr || size == 0 ||
            place_of(runtime, device, kRoutine) != Place::kDevice) {
            return refuse_call(kRoutine, "it needs two pointers, a size, and the DPU's device number");
        }
        const softdpu::MutexLock lock(runtime.mutex);
        const Mapping wanted{number(host), number(host) + size, number(storage) + offset, true, true};
        const Mapping* found = runtime.mappings.find(wanted.begin, size);
        if (found == nullptr) found = &runtime.mappings.add(wanted);
        const bool same = found->begin == wanted.begin && found->end == wanted.end && found->device == wanted.device;
        return same ? 0 : refuse_call(kRoutine, "the host range already has other storage");
    });
}

int omp_target_disassociate_ptr(const void* host, int device) {
    return guarded(nullptr, [&](Runtime& runtime) {
        constexpr const char* kRoutine = "omp_target_disassociate_ptr";
        if (place_of(runtime, device, kRoutine) != Place::kDevice) return -1;
        const softdpu::MutexLock lock(runtime.mutex);
        const Mapping* found = runtime.mappings.find(number(host), 0);
        if (found == nullptr || !found->associated || found->begin != number(host)) {
            return refuse_call(kRoutine, "the pointer was not associated");
        }
        runtime.mappings.remove(*found);
        return 0;
    });
}

}  // extern "C"
