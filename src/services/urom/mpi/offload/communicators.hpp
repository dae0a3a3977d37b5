// SPDX-License-Identifier: Apache-2.0
// What softdpu knows of an intracommunicator. Its ranks agree on an id when they make it, so that each can later make
// the subgroup alone, even within a nonblocking call.
#pragma once

#include "services/urom/mpi/offload/engine.hpp"

namespace softdpu::urom::mpi {

class Communicator final : public ErrorHandlerOwner, public std::enable_shared_from_this<Communicator> {
public:
    /// Adopts MPI_COMM_WORLD and MPI_COMM_SELF. Communicators that are made later are adopted as they come.
    static void begin();
    /// Null for an intercommunicator, for one with ranks from outside MPI_COMM_WORLD, and for one whose making went
    /// unseen.
    static Communicator* of(MPI_Comm handle);
    /// A collective, for a communicator that has just been made.
    static void adopt(MPI_Comm handle);

    Communicator(uint64_t id, std::vector<uint32_t> members, int rank)
        : id_(id), members_(std::move(members)), rank_(rank) {}
    Communicator(const Communicator&) = delete;
    Communicator& operator=(const Communicator&) = delete;
    ~Communicator();

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(members_.size()); }
    /// Throws if the subgroup cannot be made.
    softdpu_urom_group* group() { return Engine::instance().subgroup(group_, members_, id_); }
    int raise(const MpiFailure& failure) const override;

private:
    static void attach(MPI_Comm handle, uint64_t id, std::vector<uint32_t> members);
    static int on_duplicate(MPI_Comm parent, int key, void* state, void* value, void* copy, int* is_copied);
    static int on_free(MPI_Comm handle, int key, void* value, void* state);

    const uint64_t id_;
    const std::vector<uint32_t> members_;  ///< The ranks in MPI_COMM_WORLD.
    const int rank_;
    uint64_t duplicates_ = 0;
    std::atomic<MPI_Comm> handle_ = MPI_COMM_NULL;  ///< Null until the first lookup, and once it is freed.
    softdpu_urom_group* group_ = nullptr;
};

/// The ranks of `group` as `within` numbers them, with MPI_UNDEFINED for those that it lacks.
std::vector<int> translate_ranks(MPI_Group group, MPI_Comm within);

}  // namespace softdpu::urom::mpi
