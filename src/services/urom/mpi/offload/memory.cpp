// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/memory.hpp"

#include <softdpu/urom_ops.h>
#include <unistd.h>

#include "services/urom/mpi/offload/job.hpp"

namespace softdpu::urom::mpi {
namespace {

/// Each takes a file descriptor, of which a process often has only 1024.
constexpr int kMaxAllocations = 256;
/// Each also takes whole pages and several system calls.
constexpr MPI_Aint kLeastSize = 4096;

std::atomic<int> shared_allocations = 0;

int allocate_memory(auto call, MPI_Aint size, MPI_Info info, void* address) {
    void* shared = job.is_running && size >= kLeastSize && address != nullptr ? allocate_shared(size, info) : nullptr;
    if (shared == nullptr) return call(size, info, address);
    *static_cast<void**>(address) = shared;
    return MPI_SUCCESS;
}

int free_memory(auto call, void* address) { return free_shared(address) ? MPI_SUCCESS : call(address); }

}  // namespace

void* allocate_shared(MPI_Aint size, MPI_Info info) {
    std::array<char, 32> alignment{};
    int is_set = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, "mpi_minimum_memory_alignment", alignment.size() - 1, alignment.data(), &is_set);
    if (std::strtol(alignment.data(), nullptr, 0) > ::getpagesize()) return nullptr;
    void* address = nullptr;
    if (++shared_allocations <= kMaxAllocations && size > 0 &&
        softdpu_urom_memory_alloc(size, &address) == DOCA_SUCCESS)
        return address;
    --shared_allocations;
    return nullptr;
}

bool free_shared(void* address) {
    if (shared_allocations == 0 || softdpu_urom_memory_free(address) != DOCA_SUCCESS) return false;
    --shared_allocations;
    return true;
}

void bind_memory(Bindings& bindings) {
    SOFTDPU_BIND(Alloc_mem, allocate_memory)
    SOFTDPU_BIND(Free_mem, free_memory)
}

}  // namespace softdpu::urom::mpi
