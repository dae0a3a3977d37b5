// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/communicators.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/hash.hpp"
#include "runtime/link/node/token.hpp"
#include "services/urom/mpi/offload/job.hpp"

namespace softdpu::urom::mpi {
namespace {

/// An attribute's value points to one of these.
using CommunicatorRef = std::shared_ptr<Communicator>;

int communicator_key = MPI_KEYVAL_INVALID;

/// Empty if a rank is from another job.
std::vector<uint32_t> members_of(MPI_Comm handle) {
    MPI_Group group = MPI_GROUP_NULL;
    PMPI_Comm_group(handle, &group);
    const std::vector<int> ranks = translate_ranks(group, MPI_COMM_WORLD);
    PMPI_Group_free(&group);
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) return {};
    return {ranks.begin(), ranks.end()};
}

int construct(auto call, auto... arguments) {
    const int code = call(arguments...);
    const MPI_Comm* made = std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
    if (code == MPI_SUCCESS && job.is_running && *made != MPI_COMM_NULL) Communicator::adopt(*made);
    return code;
}

}  // namespace

std::vector<int> translate_ranks(MPI_Group group, MPI_Comm within) {
    int size = 0;
    require_success(PMPI_Group_size(group, &size));
    std::vector<int> ranks(size);
    std::vector<int> translated(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    MPI_Group outer = MPI_GROUP_NULL;
    PMPI_Comm_group(within, &outer);
    if (size > 0) PMPI_Group_translate_ranks(group, size, ranks.data(), outer, translated.data());
    PMPI_Group_free(&outer);
    return translated;
}

void Communicator::begin() {
    PMPI_Comm_create_keyval(on_duplicate, on_free, &communicator_key, nullptr);
    attach(MPI_COMM_WORLD, 1, members_of(MPI_COMM_WORLD));
    attach(MPI_COMM_SELF, 2, members_of(MPI_COMM_SELF));
}

Communicator* Communicator::of(MPI_Comm handle) {
    CommunicatorRef* value = nullptr;
    int is_known = 0;
    if (handle != MPI_COMM_NULL) PMPI_Comm_get_attr(handle, communicator_key, static_cast<void*>(&value), &is_known);
    if (is_known == 0) return nullptr;
    (*value)->handle_.store(handle, std::memory_order_relaxed);
    return value->get();
}

void Communicator::adopt(MPI_Comm handle) {
    int is_between_groups = 0;
    PMPI_Comm_test_inter(handle, &is_between_groups);
    std::vector<uint32_t> members = is_between_groups == 0 ? members_of(handle) : std::vector<uint32_t>();
    if (members.empty()) return;
    uint64_t id = link::hash_of(link::random_token());
    own::Bcast(&id, 1, MPI_UINT64_T, 0, handle);
    attach(handle, id, std::move(members));
}

void Communicator::attach(MPI_Comm handle, uint64_t id, std::vector<uint32_t> members) {
    int rank = 0;
    PMPI_Comm_rank(handle, &rank);
    PMPI_Comm_set_attr(handle, communicator_key,
                       new CommunicatorRef(std::make_shared<Communicator>(id, std::move(members), rank)));
}

// All ranks duplicate a communicator in the same order, so each derives the same id, even in MPI_Comm_idup.
int Communicator::on_duplicate(MPI_Comm /*parent*/, int /*key*/, void* /*state*/, void* value, void* copy,
                               int* is_copied) {
    Communicator& parent = **static_cast<CommunicatorRef*>(value);
    const uint64_t id = link::hash_of(link::bytes_of(std::array{parent.id_, ++parent.duplicates_}));
    *static_cast<void**>(copy) = new CommunicatorRef(std::make_shared<Communicator>(id, parent.members_, parent.rank_));
    *is_copied = 1;
    return MPI_SUCCESS;
}

int Communicator::on_free(MPI_Comm /*handle*/, int /*key*/, void* value, void* /*state*/) {
    const std::unique_ptr<CommunicatorRef> reference(static_cast<CommunicatorRef*>(value));
    (*reference)->handle_ = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

Communicator::~Communicator() {
    if (group_ != nullptr) Engine::instance().destroy_subgroup(group_);
}

int Communicator::raise(const MpiFailure& failure) const {
    const MPI_Comm handle = handle_;
    const int code = failure.code();
    PMPI_Comm_call_errhandler(handle != MPI_COMM_NULL ? handle : MPI_COMM_WORLD, code);
    return code;
}

void bind_communicators(Bindings& bindings) {
#define SOFTDPU_BIND_CONSTRUCTOR(name, arity) SOFTDPU_BIND(name, construct)
    SOFTDPU_MPI_CONSTRUCTORS(SOFTDPU_BIND_CONSTRUCTOR)
}

}  // namespace softdpu::urom::mpi
