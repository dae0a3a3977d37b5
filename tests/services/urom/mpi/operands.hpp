// SPDX-License-Identifier: Apache-2.0
// Random buffers and datatypes for the differential test.
#pragma once

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace softdpu::test {

struct Dice {
    std::mt19937_64 engine;

    int below(int limit) { return static_cast<int>(engine() % static_cast<uint64_t>(limit)); }
    /// Mostly small, and sometimes of several segments.
    int count() { return below(8) == 0 ? 0 : 1 + below(std::array{4, 100, 3000, 40000, 200000}[below(5)]); }
};

inline uint64_t digest_of(uint64_t digest, std::span<const uint8_t> bytes) {
    return digest * 31 + std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

/// Memory of a random kind, full of random bytes. The heap and the kernel often give the last one's addresses again.
class Memory {
public:
    /// Takes from the front of `stack`, if that has room.
    Memory(Dice& dice, size_t size, std::span<uint8_t>& stack) : size_(size + 16), kind_(dice.below(4)) {
        if (kind_ == kStack && stack.size() < size_ + 16) kind_ = kHeap;
        if (kind_ == kHeap) data_ = std::malloc(size_);
        if (kind_ == kMapped)
            data_ = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (kind_ == kFromMpi) MPI_Alloc_mem(static_cast<MPI_Aint>(size_), MPI_INFO_NULL, static_cast<void*>(&data_));
        if (kind_ == kStack) data_ = std::exchange(stack, stack.subspan((size_ + 15) / 16 * 16)).data();
        uint64_t state = dice.engine();
        for (uint8_t& byte : bytes()) byte = static_cast<uint8_t>((state = state * 6364136223846793005U + 1) >> 56);
    }
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory() {
        if (kind_ == kHeap) std::free(data_);
        if (kind_ == kMapped) ::munmap(data_, size_);
        if (kind_ == kFromMpi) MPI_Free_mem(data_);
    }

    void* data() const { return data_; }
    std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(data_), size_}; }

private:
    enum : uint8_t { kHeap, kMapped, kFromMpi, kStack };

    size_t size_;
    int kind_;
    void* data_ = nullptr;
};

/// One of the ways to describe `ints` values of MPI_INT. It spans at most kSpread times their size.
class IntsType {
public:
    static constexpr size_t kSpread = 4;

    /// With `one_each`, an item has exactly one int.
    IntsType(Dice& dice, int ints, bool one_each = false) : count(ints) {
        const int kind = dice.below(one_each ? 3 : 12);
        const int half = ints / 2;
        if (kind == 2) MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &type);
        if (kind > 2 && ints >= 2) count = 1;
        switch (count == ints ? 0 : kind) {
            case 3:
                MPI_Type_contiguous(ints, MPI_INT, &type);
                break;
            case 4:
                MPI_Type_vector(ints, 1, 2, MPI_INT, &type);
                break;
            case 5:  // No gap, but the halves are swapped.
                MPI_Type_indexed(2, std::array{half, ints - half}.data(), std::array{ints - half, 0}.data(), MPI_INT,
                                 &type);
                break;
            case 6:  // No gap, but it does not start at the pointer.
                MPI_Type_create_struct(2, std::array{half, ints - half}.data(),
                                       std::array<MPI_Aint, 2>{4, 4 + 4L * half}.data(),
                                       std::array<MPI_Datatype, 2>{MPI_INT, MPI_INT}.data(), &type);
                break;
            case 7: {
                const int columns = ints % 3 == 0 ? 3 : 1;
                MPI_Type_create_subarray(2, std::array{ints / columns + 1, columns + 1}.data(),
                                         std::array{ints / columns, columns}.data(), std::array{1, 1}.data(),
                                         dice.below(2) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_INT, &type);
                break;
            }
            case 8:
                MPI_Type_create_darray(4, dice.below(4), 2, std::array{2 * ints, 2}.data(),
                                       std::array<int, 2>{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK}.data(),
                                       std::array<int, 2>{ints % 2 == 0 ? 2 : 1, MPI_DISTRIBUTE_DFLT_DARG}.data(),
                                       std::array{2, 2}.data(), dice.below(2) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN,
                                       MPI_INT, &type);
                break;
            case 9: {
                std::vector<int> places(ints);
                std::iota(places.begin(), places.end(), 0);
                std::shuffle(places.begin(), places.begin() + std::min(ints, 50), dice.engine);
                MPI_Type_create_indexed_block(ints, 1, places.data(), MPI_INT, &type);
                break;
            }
            default:
                count = ints;
        }
        if (type != MPI_INT) MPI_Type_commit(&type);
    }
    IntsType(const IntsType&) = delete;
    IntsType& operator=(const IntsType&) = delete;
    ~IntsType() {
        if (type != MPI_INT) MPI_Type_free(&type);
    }

    static size_t room_for(size_t ints) { return ints * kSpread * sizeof(int); }

    int count;
    MPI_Datatype type = MPI_INT;
};

}  // namespace softdpu::test
