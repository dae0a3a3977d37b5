// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/binding.hpp"

#include "services/urom/mpi/offload/report.hpp"

namespace softdpu::urom::mpi {
namespace {

int unsupported_call(auto call, auto... arguments) {
    return leave_to_mpi(Verdict::kNoSuchOperation, call, arguments...);
}

Bindings all_bindings() {
    Bindings bindings;
    for (const auto add :
         {bind_job, bind_communicators, bind_collectives, bind_requests, bind_memory, bind_windows, bind_transfers})
        add(bindings);
#define SOFTDPU_BIND_UNSUPPORTED(name, arity) SOFTDPU_BIND(name, unsupported_call)
    SOFTDPU_MPI_UNSUPPORTED_FUNCTIONS(SOFTDPU_BIND_UNSUPPORTED)
    return bindings;
}

}  // namespace

void* Bindings::bind(std::string_view name, void* own) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) return own;
    if (found->second.own == nullptr) return own != nullptr ? own : found->second.replacement;
    if (own == nullptr) return nullptr;
    *found->second.own = own;
    return found->second.replacement;
}

}  // namespace softdpu::urom::mpi

extern "C" void* softdpu_mpi_bind(const char* name, void* own) {
    static const softdpu::urom::mpi::Bindings bindings = softdpu::urom::mpi::all_bindings();
    return bindings.bind(name, own);
}
