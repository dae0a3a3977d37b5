// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/large_counts.hpp"

#include <mutex>
#include <unordered_map>

namespace softdpu::urom::mpi {

int NarrowLists::narrow(MPI_Count count) {
    if (std::in_range<int>(count)) return static_cast<int>(count);
    throw MpiFailure{MPI_ERR_COUNT,
                     "this MPI has no large counts, and " + std::to_string(count) + " does not fit an int"};
}

const int* NarrowLists::narrow(const MPI_Count* list) {
    int is_between_groups = 0;
    int size = 0;
    if (list == nullptr || comm_ == MPI_COMM_NULL) return nullptr;
    PMPI_Comm_test_inter(comm_, &is_between_groups);
    (is_between_groups != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm_, &size);
    std::vector<int>& narrowed = lists_.emplace_back(size);
    for (int rank = 0; rank < size; ++rank) narrowed[rank] = narrow(list[rank]);
    return narrowed.data();
}

void NarrowLists::keep_for(MPI_Request request) {
    static std::mutex mutex;
    static auto& kept = *new std::unordered_map<MPI_Request, std::vector<std::vector<int>>>;
    const std::scoped_lock lock(mutex);
    kept[request] = std::move(lists_);
}

}  // namespace softdpu::urom::mpi
