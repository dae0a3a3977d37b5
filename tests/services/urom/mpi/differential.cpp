// SPDX-License-Identifier: Apache-2.0
// A plain MPI program: differential SEED CASES collectives|windows. It runs random operations on random communicators,
// and prints a digest of every buffer, gaps included. The output must depend neither on the MPI nor on the offload.
#include <array>
#include <complex>
#include <cstdio>
#include <cstring>
#include <list>
#include <string>
#include <utility>

#include "services/urom/mpi/operands.hpp"

namespace softdpu::test {
namespace {

struct ElementKind {
    MPI_Datatype type;
    std::vector<MPI_Op> operators;
    size_t size;
    void (*fill)(Dice& dice, void* data, int count);
};

/// Floats get small whole numbers, so that the order of a sum does not show.
template <class T>
ElementKind kind_of(MPI_Datatype type, std::vector<MPI_Op> operators) {
    return {type, std::move(operators), sizeof(T), [](Dice& dice, void* data, int count) {
                for (T& value : std::span(static_cast<T*>(data), count)) {
                    if constexpr (std::is_integral_v<T>) {
                        value = dice.below(4) == 0 ? T{} : static_cast<T>(dice.engine());
                    } else {
                        value = static_cast<T>(static_cast<float>(1 + dice.below(4)));
                    }
                }
            }};
}

std::vector<ElementKind> element_kinds() {
    const std::vector<MPI_Op> real{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    // Open MPI 4.1 and MPICH 4.0 compare some unsigned types as signed.
    const std::vector<MPI_Op> unordered{MPI_SUM, MPI_PROD, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    std::vector<MPI_Op> all = unordered;
    all.insert(all.end(), {MPI_MIN, MPI_MAX});
    return {kind_of<int8_t>(MPI_INT8_T, all),
            kind_of<uint8_t>(MPI_UNSIGNED_CHAR, unordered),
            kind_of<short>(MPI_SHORT, all),
            kind_of<int>(MPI_INT, all),
            kind_of<unsigned>(MPI_UNSIGNED, unordered),
            kind_of<long>(MPI_LONG, all),
            kind_of<uint64_t>(MPI_UINT64_T, unordered),
            kind_of<float>(MPI_FLOAT, real),
            kind_of<double>(MPI_DOUBLE, real),
            kind_of<uint8_t>(MPI_BYTE, {MPI_BAND, MPI_BXOR}),
            kind_of<bool>(MPI_C_BOOL, {MPI_LAND, MPI_LXOR}),
            kind_of<std::complex<double>>(MPI_C_DOUBLE_COMPLEX, {MPI_SUM, MPI_PROD}),
            kind_of<uint64_t>(MPI_2INT, {MPI_MINLOC, MPI_MAXLOC})};
}

/// Calls the blocking function, or else the other with a new request.
#define EITHER(blocking, nonblocking, ...) \
    (shared_.below(2) == 0 ? blocking(__VA_ARGS__) : nonblocking(__VA_ARGS__, &requests_.emplace_back()))

class Case {
public:
    Case(uint64_t seed, int world_rank, std::span<uint8_t> stack)
        : shared_{std::mt19937_64(seed)}, own_{std::mt19937_64(seed * 977 + world_rank + 1)}, stack_(stack) {
        choose_communicator(world_rank);
        MPI_Comm_rank(comm_, &rank_);
        MPI_Comm_size(comm_, &size_);
    }

    uint64_t run(bool has_window) {
        if (has_window) {
            window();
        } else {
            for (int left = 1 + shared_.below(4); left > 0; --left) collective();
            exchange_messages();
        }
        types_.clear();
        finish_requests();
        if (comm_ != MPI_COMM_WORLD && comm_ != MPI_COMM_SELF) MPI_Comm_free(&comm_);
        for (const Memory& memory : memory_) digest_ = digest_of(digest_, memory.bytes());
        return digest_;
    }

    std::string name;

private:
    void choose_communicator(int world_rank) {
        int size = 0;
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        const int kind = shared_.below(12);
        name = "comm" + std::to_string(kind);
        if (kind == 0) comm_ = MPI_COMM_SELF;
        if (kind == 1) MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
        if (kind == 2) MPI_Comm_split(MPI_COMM_WORLD, own_.below(2), own_.below(100), &comm_);
        if (kind == 3) MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm_);
        if (kind == 4) MPI_Cart_create(MPI_COMM_WORLD, 1, &size, std::array{1}.data(), 0, &comm_);
        if (kind == 5) {
            MPI_Comm_idup(MPI_COMM_WORLD, &comm_, &requests_.emplace_back());
            finish_requests();
        }
    }

    void* memory(size_t size) { return memory_.emplace_back(own_, size, stack_).data(); }
    void* ints(size_t count) { return memory(IntsType::room_for(count) + IntsType::room_for(2) * size_); }
    IntsType& type(int count, bool one_each = false) { return types_.emplace_back(own_, count, one_each); }

    void collective() {
        const int kind = shared_.below(8);
        const bool in_place = shared_.below(3) == 0;
        const int root = shared_.below(size_);
        const int count = shared_.count();
        name += " " + std::to_string(kind) + (in_place ? "i:" : ":") + std::to_string(count);
        if (kind == 0) return void(EITHER(MPI_Barrier, MPI_Ibarrier, comm_));
        if (kind <= 2) return reduction(count, kind == 1 ? root : -1, in_place);
        if (kind >= 6) return varying(kind == 6, count, in_place);
        const IntsType& sent = type(count);
        const IntsType& received = type(count);
        void* send = ints(static_cast<size_t>(count) * (kind == 5 ? size_ : 1));
        if (kind == 3) return void(EITHER(MPI_Bcast, MPI_Ibcast, send, sent.count, sent.type, root, comm_));
        void* receive = ints(static_cast<size_t>(count) * size_);
        if (in_place) send = MPI_IN_PLACE;
        // Open MPI 4.1's own in-place alltoall mishandles a type that does not start at its pointer.
        if (kind == 5 && in_place)
            return void(
                EITHER(MPI_Alltoall, MPI_Ialltoall, send, 0, MPI_INT, receive, count, type(count, true).type, comm_));
        kind == 4 ? EITHER(MPI_Allgather, MPI_Iallgather, send, sent.count, sent.type, receive, received.count,
                           received.type, comm_)
                  : EITHER(MPI_Alltoall, MPI_Ialltoall, send, sent.count, sent.type, receive, received.count,
                           received.type, comm_);
    }

    void reduction(int count, int root, bool in_place) {
        static const std::vector<ElementKind> kinds = element_kinds();
        const ElementKind& kind = kinds[shared_.below(static_cast<int>(kinds.size()))];
        const MPI_Op op = kind.operators[shared_.below(static_cast<int>(kind.operators.size()))];
        void* send = memory(count * kind.size);
        void* receive = memory(count * kind.size);
        kind.fill(own_, send, count);
        kind.fill(own_, receive, count);
        // MPICH 4.0 crashes when a root other than 0 reduces in place.
        if (in_place && (root < 0 || (root == 0 && rank_ == 0))) send = MPI_IN_PLACE;
        root >= 0 ? EITHER(MPI_Reduce, MPI_Ireduce, send, receive, count, kind.type, op, root, comm_)
                  : EITHER(MPI_Allreduce, MPI_Iallreduce, send, receive, count, kind.type, op, comm_);
    }

    /// Lays the shares out in a random order, with gaps. Returns the buffer.
    void* lay_out(const std::vector<int>& counts, std::vector<int>& displacements) {
        std::vector<int> order(size_);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, own_.engine);
        int end = 0;
        for (const int rank : order) end = (displacements[rank] = end + own_.below(3)) + counts[rank];
        return ints(end);
    }

    void varying(bool gathers, int most, bool in_place) {
        const uint64_t seed = shared_.engine();
        const auto share = [&](int from, int to) {
            if (in_place && from > to) std::swap(from, to);
            Dice dice{std::mt19937_64(seed + from * 100L + to)};
            // Open MPI 4.1's own in-place alltoallv goes wrong if a share is empty.
            return std::min(dice.count(), most) + (in_place && !gathers ? 1 : 0);
        };
        auto& [sent, sent_at, received, received_at] = lists_.emplace_back();
        for (int other = 0; other < size_; ++other) {
            sent.push_back(share(rank_, other));
            received.push_back(share(other, gathers ? other : rank_));
        }
        sent_at.resize(size_);
        received_at.resize(size_);
        void* receive = lay_out(received, received_at);
        const MPI_Datatype item = type(1, true).type;
        if (gathers) {
            const IntsType& own = type(received[rank_]);
            EITHER(MPI_Allgatherv, MPI_Iallgatherv, in_place ? MPI_IN_PLACE : ints(received[rank_]), own.count,
                   own.type, receive, received.data(), received_at.data(), item, comm_);
        } else {
            EITHER(MPI_Alltoallv, MPI_Ialltoallv, in_place ? MPI_IN_PLACE : lay_out(sent, sent_at), sent.data(),
                   sent_at.data(), type(1, true).type, receive, received.data(), received_at.data(), item, comm_);
        }
    }

    void exchange_messages() {
        const int count = shared_.count();
        if (shared_.below(2) == 0) return;
        MPI_Irecv(ints(count), count, MPI_INT, (rank_ + size_ - 1) % size_, 0, comm_, &requests_.emplace_back());
        MPI_Isend(ints(count), count, MPI_INT, (rank_ + 1) % size_, 0, comm_, &requests_.emplace_back());
    }

    void finish_requests() {
        std::ranges::shuffle(requests_, own_.engine);
        const int way = own_.below(9);
        const auto count = static_cast<int>(requests_.size());
        std::vector<int> indexes(count);
        int flag = 0;
        for (auto open = requests_.begin(); (open = std::ranges::find_if(requests_, [](MPI_Request request) {
                                                 return request != MPI_REQUEST_NULL;
                                             })) != requests_.end();) {
            if (way == 0) MPI_Wait(&*open, MPI_STATUS_IGNORE);
            if (way == 1) MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE);
            if (way == 2) MPI_Waitany(count, requests_.data(), indexes.data(), MPI_STATUS_IGNORE);
            if (way == 3) MPI_Waitsome(count, requests_.data(), &flag, indexes.data(), MPI_STATUSES_IGNORE);
            if (way == 4) MPI_Test(&*open, &flag, MPI_STATUS_IGNORE);
            if (way == 5) MPI_Testall(count, requests_.data(), &flag, MPI_STATUSES_IGNORE);
            if (way == 6) MPI_Testany(count, requests_.data(), indexes.data(), &flag, MPI_STATUS_IGNORE);
            if (way == 7) MPI_Testsome(count, requests_.data(), &flag, indexes.data(), MPI_STATUSES_IGNORE);
            if (way == 8) MPI_Request_get_status(*open, &flag, MPI_STATUS_IGNORE);
            if (way == 8 && flag != 0) MPI_Wait(&*open, MPI_STATUS_IGNORE);
        }
        requests_.clear();
    }

    /// A window has two words that all ranks change, a slab that all add to, and then a slab for each origin.
    void window() {
        const int count = std::min(shared_.count(), 70000);
        const int epoch = shared_.below(4);
        name += " window" + std::to_string(epoch) + ":" + std::to_string(count);
        const auto slab = static_cast<MPI_Aint>((count + 2) * IntsType::kSpread);
        const MPI_Aint bytes = (4 + slab * (size_ + 1)) * MPI_Aint{sizeof(int)};
        void* base = memory(bytes);
        if (shared_.below(2) == 0) {
            MPI_Win_create(base, bytes, sizeof(int), MPI_INFO_NULL, comm_, &window_);
        } else {
            MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, comm_, static_cast<void*>(&base), &window_);
            std::memcpy(base, memory_.back().data(), bytes);
        }
        MPI_Barrier(comm_);
        MPI_Group all = MPI_GROUP_NULL;
        MPI_Comm_group(comm_, &all);
        if (epoch == 0) MPI_Win_fence(0, window_);
        if (epoch == 1) MPI_Win_lock_all(0, window_);
        if (epoch == 2) MPI_Win_post(all, 0, window_);
        if (epoch == 2) MPI_Win_start(all, 0, window_);
        for (int target = 0; target < size_; ++target) {
            if (epoch == 3) MPI_Win_lock(own_.below(2) == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window_);
            transfers(target, count, 4 + slab * (rank_ + 1), epoch == 1 || epoch == 3);
            if (epoch == 3) MPI_Win_unlock(target, window_);
        }
        if (epoch == 0) MPI_Win_fence(0, window_);
        if (epoch == 1) MPI_Win_unlock_all(window_);
        if (epoch == 2) MPI_Win_complete(window_);
        if (epoch == 2) MPI_Win_wait(window_);
        MPI_Group_free(&all);
        MPI_Barrier(comm_);
        MPI_Win_lock(MPI_LOCK_SHARED, rank_, 0, window_);
        digest_ = digest_of(digest_, {static_cast<uint8_t*>(base), static_cast<size_t>(bytes)});
        MPI_Win_unlock(rank_, window_);
        MPI_Win_free(&window_);
    }

    void transfers(int target, int count, MPI_Aint slab, bool is_passive) {
        const IntsType& here = type(count);
        const IntsType& there = type(count);
        const IntsType& fetched = type(count);
        void* data = ints(count);
        const int kind = own_.below(is_passive ? 8 : 6);
        if (kind == 0) MPI_Put(data, here.count, here.type, target, slab, there.count, there.type, window_);
        if (kind == 1) MPI_Get(data, here.count, here.type, target, slab, there.count, there.type, window_);
        if (kind == 2) {
            MPI_Accumulate(data, here.count, here.type, target, 4, there.count, there.type, MPI_SUM, window_);
            MPI_Accumulate(data, 1, MPI_2INT, target, 0, 1, MPI_2INT, MPI_MAXLOC, window_);
        }
        if (kind == 3) {
            for (const MPI_Op op : {MPI_BXOR, MPI_NO_OP, MPI_REPLACE}) {
                MPI_Get_accumulate(data, here.count, here.type, ints(count), fetched.count, fetched.type, target, slab,
                                   there.count, there.type, op, window_);
            }
        }
        if (kind == 4) MPI_Fetch_and_op(data, ints(1), MPI_INT, target, slab, MPI_MAX, window_);
        if (kind == 5) {
            void* first = ints(1);
            MPI_Accumulate(first, 1, MPI_INT, target, slab, 1, MPI_INT, MPI_REPLACE, window_);
            MPI_Compare_and_swap(data, own_.below(2) == 0 ? first : ints(1), ints(1), MPI_INT, target, slab, window_);
        }
        if (kind == 6) {
            MPI_Rput(data, here.count, here.type, target, slab, there.count, there.type, window_,
                     &requests_.emplace_back());
            MPI_Win_flush(target, window_);
        }
        if (kind >= 6) {
            MPI_Rget(ints(count), fetched.count, fetched.type, target, slab, there.count, there.type, window_,
                     &requests_.emplace_back());
            finish_requests();
        }
    }

    Dice shared_;  ///< Gives the same numbers on every rank.
    Dice own_;
    std::span<uint8_t> stack_;
    MPI_Comm comm_ = MPI_COMM_WORLD;
    MPI_Win window_ = MPI_WIN_NULL;
    int rank_ = 0;
    int size_ = 0;
    std::list<Memory> memory_;
    std::list<IntsType> types_;
    std::list<std::array<std::vector<int>, 4>> lists_;
    std::vector<MPI_Request> requests_;
    uint64_t digest_ = 0;
};

}  // namespace
}  // namespace softdpu::test

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const uint64_t first = std::stoull(argv[1]);
    for (uint64_t seed = first; seed < first + std::stoull(argv[2]); ++seed) {
        alignas(16) std::array<uint8_t, 1 << 20> stack{};
        softdpu::test::Case current(seed, rank, stack);
        const auto digest = static_cast<uint32_t>(current.run(argv[3] == std::string("windows")));
        std::vector<uint32_t> digests(size);
        MPI_Gather(&digest, 1, MPI_UINT32_T, digests.data(), 1, MPI_UINT32_T, 0, MPI_COMM_WORLD);
        std::string line = std::to_string(seed) + " " + current.name + ":";
        for (const uint32_t of_rank : digests) line += " " + std::to_string(of_rank);
        if (rank == 0) std::puts(line.c_str());
        std::fflush(stdout);
    }
    MPI_Finalize();
}
