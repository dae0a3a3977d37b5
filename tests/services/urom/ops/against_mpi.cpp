// SPDX-License-Identifier: Apache-2.0
// Run by mpirun. Gives each collective and MPI's the same random input, and compares all bytes of the results.
// Then it checks fetch-adds, puts and gets among the same ranks.
//   against_mpi own|allocated           prints the number of cases
//   against_mpi own|allocated FILE      then also runs allreduces until one fails, and waits for FILE
//   against_mpi shared                  as `own`, with several ranks to a worker
#include <softdpu/urom_ops.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "mpi_oob.h"

namespace {

constexpr size_t kRoom = 9 << 20;
constexpr size_t kMargin = 64;

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "failed: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

class Comparison {
public:
    Comparison(bool allocated, bool shares_workers) : own_(allocated ? 0 : 2 * kRoom) {
        softdpu_urom_buffer buffer{allocated ? nullptr : own_.data(), 2 * kRoom,
                                   DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                       DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC};
        softdpu_urom_config config{};
        config.oob = mpi_oob(&world_);
        config.buffers = &buffer;
        config.buffer_count = 1;
        config.timeout_ms = 4000;
        if (shares_workers) config.worker_id = 1 + (config.oob.oob_index + 2) / 3;
        require(softdpu_urom_group_create(&config, &group_) == DOCA_SUCCESS, "making the group");
        rank = config.oob.oob_index;
        size = config.oob.n_oob_indexes;
        input_ = static_cast<uint8_t*>(buffer.address);
        output_ = input_ + kRoom;
        values_.seed(rank + 1);
    }
    ~Comparison() { softdpu_urom_group_destroy(group_); }

    void reduce(softdpu_urom_type type, softdpu_urom_op op, size_t count, bool to_all, bool in_place) {
        const MPI_Datatype types[] = {MPI_INT8_T,   MPI_UINT8_T, MPI_INT16_T,  MPI_UINT16_T, MPI_INT32_T,
                                      MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T, MPI_FLOAT,    MPI_DOUBLE};
        const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                              MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
        int element = 0;
        MPI_Type_size(types[type], &element);
        const uint32_t root = any_rank();
        prepare(count * element, count * element);
        // Sums and products of small whole numbers are exact in any order.
        for (size_t i = 0; i < count; ++i) {
            const int small = static_cast<int>(input_[i * element] % 15) - 7;
            if (type == SOFTDPU_UROM_FLOAT) reinterpret_cast<float*>(input_)[i] = static_cast<float>(small);
            if (type == SOFTDPU_UROM_DOUBLE) reinterpret_cast<double*>(input_)[i] = small;
            if (small < -4) std::fill_n(input_ + i * element, element, 0);
        }
        const uint8_t* send = in_place && (to_all || rank == root) ? place(0, count * element) : input_;
        if (to_all) {
            MPI_Allreduce(input_, expected_.data(), static_cast<int>(count), types[type], ops[op], world_);
            check("allreduce", softdpu_urom_allreduce(group_, send, output_, count, type, op, &request_));
        } else {
            MPI_Reduce(input_, rank == root ? expected_.data() : nullptr, static_cast<int>(count), types[type], ops[op],
                       static_cast<int>(root), world_);
            check("reduce", softdpu_urom_reduce(group_, send, rank == root ? output_ : nullptr, count, type, op, root,
                                                &request_));
        }
    }

    void broadcast(size_t length) {
        const uint32_t root = any_rank();
        prepare(length, length);
        if (rank == root) std::copy_n(place(0, length), length, expected_.data());
        MPI_Bcast(expected_.data(), static_cast<int>(length), MPI_BYTE, static_cast<int>(root), world_);
        check("broadcast", softdpu_urom_broadcast(group_, output_, length, root, &request_));
    }

    void allgather(size_t length, bool in_place) {
        prepare(length, length * size);
        const int count = static_cast<int>(length);
        MPI_Allgather(input_, count, MPI_BYTE, expected_.data(), count, MPI_BYTE, world_);
        const uint8_t* send = in_place ? place(rank * length, length) : input_;
        check("allgather", softdpu_urom_allgather(group_, send, output_, length, &request_));
    }

    void alltoall(size_t length, bool in_place) {
        prepare(length * size, length * size);
        const int count = static_cast<int>(length);
        MPI_Alltoall(input_, count, MPI_BYTE, expected_.data(), count, MPI_BYTE, world_);
        const uint8_t* send = in_place ? place(0, length * size) : input_;
        check("alltoall", softdpu_urom_alltoall(group_, send, output_, length, &request_));
    }

    /// No rank may leave before the last has come. All read the same clock.
    void barrier() {
        const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
        if (rank == any_rank()) ::usleep(5000);
        int64_t came = now();
        prepare(0, 0);
        check("barrier", softdpu_urom_barrier(group_, &request_));
        const int64_t left = now();
        MPI_Allreduce(MPI_IN_PLACE, &came, 1, MPI_INT64_T, MPI_MAX, world_);
        require(left >= came, "the barrier let a rank go early");
    }

    /// All ranks draw tickets from one word at once. Each number must be drawn once.
    void fetch_adds(uint32_t owner) {
        constexpr int kEach = 64;
        std::fill_n(output_, 8, 0);
        MPI_Barrier(world_);
        uint64_t own[kEach];
        softdpu_urom_request requests[kEach];
        for (int i = 0; i < kEach; ++i) {
            require(softdpu_urom_fetch_add(group_, {owner, 0, kRoom}, 8, 1, &own[i], &requests[i]) == DOCA_SUCCESS,
                    "fetch-add");
        }
        for (const auto request : requests) require(softdpu_urom_wait(group_, request) == DOCA_SUCCESS, "fetch-add");
        std::vector<uint64_t> all(size_t{kEach} * size);
        MPI_Allgather(own, kEach, MPI_UINT64_T, all.data(), kEach, MPI_UINT64_T, world_);
        std::ranges::sort(all);
        for (size_t i = 0; i < all.size(); ++i) require(all[i] == i, "each ticket is drawn once");
        require(*reinterpret_cast<uint64_t*>(output_) == (rank == owner ? all.size() : 0), "no addition is lost");
    }

    /// Each rank puts to the one `distance` ahead, and then gets from it. MPI moves the same data.
    void put_and_get(uint32_t distance) {
        constexpr int kLength = 600001;
        const uint32_t ahead = (rank + distance) % size;
        const uint32_t behind = (rank + size - distance) % size;
        const auto expect_from = [&](uint32_t from, uint32_t to) {
            prepare(kLength, kLength);
            MPI_Sendrecv(input_, kLength, MPI_BYTE, static_cast<int>(to), 0, expected_.data(), kLength, MPI_BYTE,
                         static_cast<int>(from), 0, world_, MPI_STATUS_IGNORE);
            MPI_Barrier(world_);
        };
        const auto finish = [&](const char* what, doca_error_t status) {
            require(status == DOCA_SUCCESS && softdpu_urom_wait(group_, request_) == DOCA_SUCCESS, what);
            MPI_Barrier(world_);
            require(std::equal(expected_.begin(), expected_.end(), output_), what);
        };
        expect_from(behind, ahead);
        finish("put", softdpu_urom_put(group_, input_, {ahead, 0, kRoom}, kLength, &request_));
        expect_from(ahead, behind);
        finish("get", softdpu_urom_get(group_, {ahead, 0, 0}, output_, kLength, &request_));
    }

    doca_error_t repeat_until_failure() {
        doca_error_t status = DOCA_SUCCESS;
        while (status == DOCA_SUCCESS) {
            status = softdpu_urom_allreduce(group_, input_, output_, 1 << 18, SOFTDPU_UROM_INT32, SOFTDPU_UROM_SUM,
                                            &request_);
            if (status == DOCA_SUCCESS) status = softdpu_urom_wait(group_, request_);
        }
        return status;
    }

    uint32_t rank = 0;
    uint32_t size = 0;
    size_t cases = 0;
    std::mt19937 common{1};  ///< In step on all ranks.

private:
    uint32_t any_rank() { return static_cast<uint32_t>(common() % size); }

    void prepare(size_t sent, size_t received) {
        require(sent + 8 <= kRoom && received + kMargin <= kRoom, "the case fits");
        std::generate_n(reinterpret_cast<uint64_t*>(input_), sent / 8 + 1, std::ref(values_));
        expected_.assign(received + kMargin, 0xA5);
        std::ranges::copy(expected_, output_);
    }

    const uint8_t* place(size_t offset, size_t length) {
        std::copy_n(input_, length, output_ + offset);
        return output_ + offset;
    }

    void check(const char* what, doca_error_t status) {
        ++cases;
        require(status == DOCA_SUCCESS && softdpu_urom_wait(group_, request_) == DOCA_SUCCESS, what);
        const size_t same = std::mismatch(expected_.begin(), expected_.end(), output_).first - expected_.begin();
        if (same < expected_.size())
            std::fprintf(stderr, "case %zu differs at byte %zu on rank %u\n", cases, same, rank);
        require(same == expected_.size(), what);
    }

    MPI_Comm world_ = MPI_COMM_WORLD;
    softdpu_urom_group* group_ = nullptr;
    softdpu_urom_request request_ = 0;
    std::mt19937_64 values_;
    std::vector<uint8_t> own_;
    std::vector<uint8_t> expected_;
    uint8_t* input_ = nullptr;
    uint8_t* output_ = nullptr;
};

void compare_all(Comparison& compare) {
    compare.barrier();
    for (int type = SOFTDPU_UROM_INT8; type <= SOFTDPU_UROM_DOUBLE; ++type) {
        for (int op = SOFTDPU_UROM_SUM; op <= (type < SOFTDPU_UROM_FLOAT ? SOFTDPU_UROM_BXOR : SOFTDPU_UROM_MAX);
             ++op) {
            const auto bits = compare.common();
            compare.reduce(softdpu_urom_type(type), softdpu_urom_op(op), 40 + bits % 99, (bits & 256) != 0,
                           (bits & 512) != 0);
        }
    }
    // Around the changes of algorithm, segment and block.
    const size_t block = compare.size * size_t{131072};
    for (const bool in_place : {false, true}) {
        for (const size_t count : {size_t{0}, size_t{1}, size_t{5}, size_t{8192}, size_t{8193}, size_t{65537},
                                   block + (in_place ? 1 : 70001)}) {
            compare.reduce(SOFTDPU_UROM_INT32, SOFTDPU_UROM_SUM, count, true, in_place);
            compare.reduce(SOFTDPU_UROM_FLOAT, SOFTDPU_UROM_MAX, count, false, in_place);
            compare.broadcast(count * (in_place ? 4 : 3));
        }
        compare.reduce(SOFTDPU_UROM_DOUBLE, SOFTDPU_UROM_SUM, 4097 + compare.common() % 99999, true, in_place);
        for (const size_t length : {0, 1, 1001, 262144, 524288 + 77}) {
            compare.allgather(length, in_place);
            compare.alltoall(length, in_place);
        }
    }
    compare.barrier();
}

}  // namespace

int main(int argc, char** argv) {
    ::alarm(100);
    MPI_Init(&argc, &argv);
    require(argc > 1, "there is an argument");
    {
        Comparison compare(std::string_view(argv[1]) == "allocated", std::string_view(argv[1]) == "shared");
        compare_all(compare);
        for (uint32_t rank = 0; rank < compare.size; ++rank) {
            compare.fetch_adds(rank);
            compare.put_and_get(rank);
        }
        if (compare.rank == 0) std::printf("%zu cases on %u ranks\n", compare.cases, compare.size);
        std::fflush(stdout);
        if (argc > 2) {
            require(compare.repeat_until_failure() == DOCA_ERROR_IO_FAILED, "the error is IO_FAILED");
            std::fclose(std::fopen((std::string(argv[2]) + "-failed-" + std::to_string(compare.rank)).c_str(), "w"));
            while (::access(argv[2], F_OK) != 0) ::usleep(10000);
        }
    }
    return MPI_Finalize();
}
