// SPDX-License-Identifier: Apache-2.0
// The collectives. Every rank must reach the same verdict without a message, so a verdict rests only on what MPI makes
// the same on all of them: the communicator, the number of bytes, and a reduction's datatype and operator. A handler
// serves the blocking call, and with a `request` the nonblocking one.
#include <algorithm>

#include "services/urom/mpi/offload/communicators.hpp"
#include "services/urom/mpi/offload/data.hpp"
#include "services/urom/mpi/offload/job.hpp"
#include "services/urom/mpi/offload/reductions.hpp"
#include "services/urom/mpi/offload/requests.hpp"

namespace softdpu::urom::mpi {
namespace {

/// Negative for arguments that MPI is to refuse.
int64_t bytes_in(int64_t count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (!job.is_running || count == 0) return 0;
    if (count < 0 || type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) return -1;
    return PMPI_Type_size_x(type, &size) == MPI_SUCCESS ? count * size : -1;
}

bool pays(int64_t bytes) { return bytes > 0 && static_cast<uint64_t>(bytes) >= job.minimum; }

struct Decision {
    Verdict verdict = Verdict::kOffloaded;
    Communicator* comm = nullptr;

    explicit operator bool() const { return verdict == Verdict::kOffloaded; }
};

Decision decide_by_communicator(Function function, MPI_Comm handle) {
    if (!job.is_running) return {Verdict::kNotRunning};
    if (job.withheld[static_cast<size_t>(function)]) return {Verdict::kWithheld};
    Communicator* comm = Communicator::of(handle);
    if (comm == nullptr) return {Verdict::kForeignCommunicator};
    return {comm->size() == 1 && job.minimum > 0 ? Verdict::kOneRank : Verdict::kOffloaded, comm};
}

Decision decide(Function function, MPI_Comm handle, int64_t bytes) {
    if (job.is_running && !pays(bytes)) return {bytes < 0 ? Verdict::kBadArgument : Verdict::kTooSmall};
    return decide_by_communicator(function, handle);
}

/// An intercommunicator has negative roots, and the other arguments may then be anything.
Decision decide_with_root(Function function, MPI_Comm handle, int64_t count, MPI_Datatype type, int root) {
    if (root < 0) return {Verdict::kForeignCommunicator};
    const Decision decision = decide(function, handle, bytes_in(count, type));
    return decision && root >= decision.comm->size() ? Decision{Verdict::kBadArgument} : decision;
}

/// What a collective sends and receives.
struct Operands {
    Data sent{};
    Data received{};
    bool is_in_place = false;  ///< `received` holds what is sent.

    const Data& source() const { return is_in_place ? received : sent; }
};

using Submit = std::function<doca_error_t(softdpu_urom_group*, const Operands&, softdpu_urom_request*)>;

/// A collective that the workers refuse, which keeps the rank's place in the order.
doca_error_t refuse(softdpu_urom_group* group, softdpu_urom_request* request) {
    return softdpu_urom_broadcast(group, nullptr, 0, UINT32_MAX, request);
}

/// What MPI does of a collective, and the lists that it reads meanwhile.
struct MpisPart {
    MPI_Request request = MPI_REQUEST_NULL;
    std::shared_ptr<void> lists{};
};

/// A nonblocking call gives a request even if it has failed already, and the wait reports that.
int offload_beside(const MpisPart& part, Function function, Communicator& comm,
                   const std::function<Operands()>& describe, Submit submit, auto... request) {
    return comm.guard([&] {
        const auto operands = std::make_shared<Operands>();
        const auto task = std::make_shared<Task>(comm.shared_from_this());
        task->beside = part.request;
        task->on_end = [operands, lists = part.lists](const Task& ended) {
            if (!ended.failure) operands->received.unpack();
        };
        std::vector<Step> steps;
        try {
            softdpu_urom_group* group = comm.group();
            steps = {std::bind_front(refuse, group)};
            *operands = describe();
            steps = {std::bind_front(std::move(submit), group, std::cref(*operands))};
        } catch (const MpiFailure& failure) {
            task->failure = failure;
        }
        operands->source().pack();
        task->bytes = std::max(operands->sent.bytes(), operands->received.bytes());
        const bool is_packed = operands->sent.is_copy() || operands->received.is_copy();
        count_offloaded(function, is_packed ? Verdict::kPacked : Verdict::kOffloaded, task->bytes);
        launch(task, std::move(steps), request...);
    });
}

int offload(Function function, Communicator& comm, const std::function<Operands()>& describe, Submit submit,
            auto... request) {
    return offload_beside({}, function, comm, describe, std::move(submit), request...);
}

/// For a collective that takes MPI_IN_PLACE as `send`. `describe_sent` is called only otherwise.
Operands operands_of(const void* send, auto describe_sent, Data received) {
    if (send == MPI_IN_PLACE) return {.received = std::move(received), .is_in_place = true};
    return {describe_sent(), std::move(received)};
}

void require_equal(uint64_t sent, uint64_t received) {
    if (sent == received) return;
    throw MpiFailure{MPI_ERR_TRUNCATE, "a rank sends " + std::to_string(sent) + " bytes where " +
                                           std::to_string(received) + " are to be received"};
}

int barrier(auto call, MPI_Comm comm, auto... request) {
    const Decision decision =
        job.is_running && job.minimum > 0 ? Decision{Verdict::kTooSmall} : decide_by_communicator(call.function, comm);
    if (!decision) return leave_to_mpi(decision.verdict, call, comm, request...);
    return offload(
        call.function, *decision.comm, [] { return Operands(); },
        [](softdpu_urom_group* group, const Operands& /*none*/, softdpu_urom_request* started) {
            return softdpu_urom_barrier(group, started);
        },
        request...);
}

int broadcast(auto call, void* buffer, auto count, MPI_Datatype type, int root, MPI_Comm comm, auto... request) {
    const Decision decision = decide_with_root(call.function, comm, count, type, root);
    if (!decision) return leave_to_mpi(decision.verdict, call, buffer, count, type, root, comm, request...);
    const bool is_root = decision.comm->rank() == root;
    return offload(
        call.function, *decision.comm,
        [&] { return is_root ? Operands{.sent = {buffer, count, type}} : Operands{.received = {buffer, count, type}}; },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            const Data& data = is_root ? operands.sent : operands.received;
            return softdpu_urom_broadcast(group, data.start(), data.bytes(), root, started);
        },
        request...);
}

struct WorkerReduction {
    WorkerType type{};
    softdpu_urom_op op{};
};

WorkerReduction decide_reduction(Decision& decision, MPI_Datatype type, MPI_Op op) {
    if (!decision) return {};
    const std::optional<WorkerType> workers_type = worker_type(type);
    const std::optional<softdpu_urom_op> workers_op = worker_operator(op);
    if (workers_type && workers_op && (workers_type->operators >> *workers_op & 1) != 0)
        return {*workers_type, *workers_op};
    decision.verdict = Verdict::kNoSuchReduction;
    return {};
}

int reduce(auto call, const void* send, void* receive, auto count, MPI_Datatype type, MPI_Op op, int root,
           MPI_Comm comm, auto... request) {
    Decision decision = decide_with_root(call.function, comm, count, type, root);
    const WorkerReduction how = decide_reduction(decision, type, op);
    if (decision && send == MPI_IN_PLACE && decision.comm->rank() != root) decision.verdict = Verdict::kBadArgument;
    if (!decision) return leave_to_mpi(decision.verdict, call, send, receive, count, type, op, root, comm, request...);
    return offload(
        call.function, *decision.comm,
        [&] {
            return operands_of(
                send, [&] { return Data(send, count, type); },
                decision.comm->rank() == root ? Data(receive, count, type) : Data());
        },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            return softdpu_urom_reduce(group, operands.source().start(), operands.received.start(),
                                       static_cast<size_t>(count) * how.type.elements, how.type.type, how.op, root,
                                       started);
        },
        request...);
}

int allreduce(auto call, const void* send, void* receive, auto count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
              auto... request) {
    Decision decision = decide(call.function, comm, bytes_in(count, type));
    const WorkerReduction how = decide_reduction(decision, type, op);
    if (!decision) return leave_to_mpi(decision.verdict, call, send, receive, count, type, op, comm, request...);
    return offload(
        call.function, *decision.comm,
        [&] { return operands_of(send, [&] { return Data(send, count, type); }, {receive, count, type}); },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            return softdpu_urom_allreduce(group, operands.source().start(), operands.received.start(),
                                          static_cast<size_t>(count) * how.type.elements, how.type.type, how.op,
                                          started);
        },
        request...);
}

int allgather(auto call, const void* send, auto send_count, MPI_Datatype send_type, void* receive, auto count,
              MPI_Datatype type, MPI_Comm comm, auto... request) {
    const int64_t share = bytes_in(count, type);
    const Decision decision = decide(call.function, comm, share);
    if (!decision)
        return leave_to_mpi(decision.verdict, call, send, send_count, send_type, receive, count, type, comm,
                            request...);
    const int64_t own_offset = send == MPI_IN_PLACE ? decision.comm->rank() * share : 0;
    return offload(
        call.function, *decision.comm,
        [&] {
            if (send != MPI_IN_PLACE) require_equal(bytes_in(send_count, send_type), share);
            return operands_of(send, [&] { return Data(send, send_count, send_type); },
                               {receive, int64_t{count} * decision.comm->size(), type});
        },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            return softdpu_urom_allgather(group, operands.source().start() + own_offset, operands.received.start(),
                                          share, started);
        },
        request...);
}

int alltoall(auto call, const void* send, auto send_count, MPI_Datatype send_type, void* receive, auto count,
             MPI_Datatype type, MPI_Comm comm, auto... request) {
    const int64_t share = bytes_in(count, type);
    const Decision decision = decide(call.function, comm, share);
    if (!decision)
        return leave_to_mpi(decision.verdict, call, send, send_count, send_type, receive, count, type, comm,
                            request...);
    const int64_t size = decision.comm->size();
    return offload(
        call.function, *decision.comm,
        [&] {
            if (send != MPI_IN_PLACE) require_equal(bytes_in(send_count, send_type), share);
            return operands_of(send, [&] { return Data(send, send_count * size, send_type); },
                               {receive, count * size, type});
        },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            return softdpu_urom_alltoall(group, operands.source().start(), operands.received.start(), share, started);
        },
        request...);
}

/// The counts and displacements of a v collective.
template <class Count, class Displacement>
struct Shares {
    const void* buffer;
    const Count* counts;
    const Displacement* displacements;
    MPI_Datatype type;
    int size;

    /// The bytes of the largest share, or a negative number for arguments that MPI is to refuse.
    int64_t largest() const {
        if (counts == nullptr || displacements == nullptr) return -1;
        const auto [least, most] = std::minmax_element(counts, counts + size);
        return bytes_in(*least < 0 ? *least : *most, type);
    }

    Data data(bool only_those_that_pay) const {
        if (largest() == 0) return {buffer, std::vector<Data::Piece>(size), MPI_BYTE};
        const int64_t item = bytes_in(1, type);
        std::vector<Data::Piece> pieces(size);
        for (int rank = 0; rank < size; ++rank)
            pieces[rank] = {displacements[rank], only_those_that_pay && !pays(counts[rank] * item) ? 0 : counts[rank]};
        return {buffer, std::move(pieces), type};
    }

    std::vector<Count> counts_that_do_not_pay() const {
        std::vector<Count> rest(counts, counts + size);
        std::ranges::replace_if(rest, [item = bytes_in(1, type)](Count count) { return pays(count * item); }, 0);
        return rest;
    }
};

template <class Count, class Displacement>
int allgatherv(auto call, const void* send, Count send_count, MPI_Datatype send_type, void* receive,
               const Count* counts, const Displacement* displacements, MPI_Datatype type, MPI_Comm comm,
               auto... request) {
    Decision decision = decide_by_communicator(call.function, comm);
    const Shares<Count, Displacement> shares{receive, counts, displacements, type,
                                             decision ? decision.comm->size() : 0};
    if (const int64_t largest = decision ? shares.largest() : 0; decision && !pays(largest))
        decision.verdict = largest < 0 ? Verdict::kBadArgument : Verdict::kTooSmall;
    if (!decision) {
        return leave_to_mpi(decision.verdict, call, send, send_count, send_type, receive, counts, displacements, type,
                            comm, request...);
    }
    const int rank = decision.comm->rank();
    return offload(
        call.function, *decision.comm,
        [&] {
            if (send != MPI_IN_PLACE) require_equal(bytes_in(send_count, send_type), bytes_in(counts[rank], type));
            return operands_of(
                send, [&] { return send_count != 0 ? Data(send, send_count, send_type) : Data(); }, shares.data(false));
        },
        [=](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            const Data& all = operands.received;
            const auto own_part = reinterpret_cast<uintptr_t>(all.start()) + all.parts()[rank].offset;
            return softdpu_urom_allgatherv(
                group, operands.is_in_place ? reinterpret_cast<void*>(own_part) : operands.sent.start(), all.start(),
                all.parts().data(), started);
        },
        request...);
}

// No rank knows every size, but both ranks of a pair know theirs. So the pairs that pay go to the workers, and all
// ranks call MPI's own function for the rest. That must be the one that the program called, as others may have only
// that. In place, everything goes to the workers: Open MPI 4.1 would hang or give wrong data if some counts became 0.
template <class Count, class Displacement>
int alltoallv(auto call, const void* send, const Count* send_counts, const Displacement* send_displacements,
              MPI_Datatype send_type, void* receive, const Count* counts, const Displacement* displacements,
              MPI_Datatype type, MPI_Comm comm, auto... request) {
    Decision decision = decide_by_communicator(call.function, comm);
    using RankShares = Shares<Count, Displacement>;
    const bool splits = send != MPI_IN_PLACE;
    const RankShares in{receive, counts, displacements, type, decision ? decision.comm->size() : 0};
    const RankShares out = splits ? RankShares{send, send_counts, send_displacements, send_type, in.size} : in;
    if (decision) {
        const auto [least, most] = std::minmax({in.largest(), out.largest()});
        if (splits && !pays(most)) decision.verdict = Verdict::kTooSmall;
        if (least < 0) decision.verdict = Verdict::kBadArgument;
    }
    if (!decision) {
        return leave_to_mpi(decision.verdict, call, send, send_counts, send_displacements, send_type, receive, counts,
                            displacements, type, comm, request...);
    }

    // MPI may read the counts until its part has ended.
    const auto rest = std::make_shared<std::array<std::vector<Count>, 2>>();
    MPI_Request beside = MPI_REQUEST_NULL;
    if (splits) {
        *rest = {out.counts_that_do_not_pay(), in.counts_that_do_not_pay()};
        const int code = call(send, (*rest)[0].data(), send_displacements, send_type, receive, (*rest)[1].data(),
                              displacements, type, comm, (static_cast<void>(request), &beside)...);
        if (code != MPI_SUCCESS) return code;
    }
    return offload_beside(
        {beside, rest}, call.function, *decision.comm,
        [&] { return operands_of(send, [&] { return out.data(splits); }, in.data(splits)); },
        [](softdpu_urom_group* group, const Operands& operands, softdpu_urom_request* started) {
            return softdpu_urom_alltoallv(group, operands.source().start(), operands.source().parts().data(),
                                          operands.received.start(), operands.received.parts().data(), started);
        },
        request...);
}

}  // namespace

void bind_collectives(Bindings& bindings) {
    SOFTDPU_BIND(Barrier, barrier)
    SOFTDPU_BIND(Ibarrier, barrier)
    SOFTDPU_BIND_COUNTED(Bcast, broadcast)
    SOFTDPU_BIND_COUNTED(Ibcast, broadcast)
    SOFTDPU_BIND_COUNTED(Reduce, reduce)
    SOFTDPU_BIND_COUNTED(Ireduce, reduce)
    SOFTDPU_BIND_COUNTED(Allreduce, allreduce)
    SOFTDPU_BIND_COUNTED(Iallreduce, allreduce)
    SOFTDPU_BIND_COUNTED(Allgather, allgather)
    SOFTDPU_BIND_COUNTED(Iallgather, allgather)
    SOFTDPU_BIND_COUNTED(Allgatherv, allgatherv)
    SOFTDPU_BIND_COUNTED(Iallgatherv, allgatherv)
    SOFTDPU_BIND_COUNTED(Alltoall, alltoall)
    SOFTDPU_BIND_COUNTED(Ialltoall, alltoall)
    SOFTDPU_BIND_COUNTED(Alltoallv, alltoallv)
    SOFTDPU_BIND_COUNTED(Ialltoallv, alltoallv)
}

}  // namespace softdpu::urom::mpi
