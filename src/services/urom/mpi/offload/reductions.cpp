// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/reductions.hpp"

#include <bit>
#include <limits>
#include <unordered_map>

namespace softdpu::urom::mpi {
namespace {

constexpr uint32_t kSum = 1 << SOFTDPU_UROM_SUM;
constexpr uint32_t kArithmetic = kSum | 1 << SOFTDPU_UROM_PROD | 1 << SOFTDPU_UROM_MIN | 1 << SOFTDPU_UROM_MAX;
constexpr uint32_t kLogical = 1 << SOFTDPU_UROM_LAND | 1 << SOFTDPU_UROM_LOR | 1 << SOFTDPU_UROM_LXOR;
constexpr uint32_t kBitwise = 1 << SOFTDPU_UROM_BAND | 1 << SOFTDPU_UROM_BOR | 1 << SOFTDPU_UROM_BXOR;

/// The sizes come from MPI, since those of Fortran's types depend on how it was built.
std::unordered_map<MPI_Datatype, WorkerType> all_worker_types() {
    std::unordered_map<MPI_Datatype, WorkerType> types;
    const auto size_of = [](MPI_Datatype type) {
        int size = 0;
        if (type != MPI_DATATYPE_NULL) PMPI_Type_size(type, &size);
        return static_cast<uint32_t>(size);
    };
    const auto integers = [&](bool is_signed, uint32_t operators, std::initializer_list<MPI_Datatype> list) {
        for (const MPI_Datatype type : list) {
            const uint32_t size = size_of(type);
            if (!std::has_single_bit(size) || size > 8) continue;
            types[type] = {static_cast<softdpu_urom_type>(2 * std::countr_zero(size) + (is_signed ? 0 : 1)), operators};
        }
    };
    const auto reals = [&](uint32_t elements, uint32_t operators, std::initializer_list<MPI_Datatype> list) {
        for (const MPI_Datatype type : list) {
            const uint32_t size = size_of(type) / elements;
            if (size == 4 || size == 8)
                types[type] = {size == 4 ? SOFTDPU_UROM_FLOAT : SOFTDPU_UROM_DOUBLE, operators, elements};
        }
    };
    constexpr uint32_t kAll = kArithmetic | kLogical | kBitwise;
    integers(true, kAll,
             {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
              MPI_INT64_T});
    integers(false, kAll,
             {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG,
              MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T});
    integers(std::numeric_limits<char>::is_signed, kAll, {MPI_CHAR});
    integers(true, kArithmetic | kBitwise,
             {MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8});
    integers(false, kBitwise, {MPI_BYTE});
    integers(false, kLogical, {MPI_C_BOOL, MPI_CXX_BOOL});
    reals(1, kArithmetic, {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8});
    reals(2, kSum,
          {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX,
           MPI_DOUBLE_COMPLEX});
    return types;
}

}  // namespace

std::optional<WorkerType> worker_type(MPI_Datatype type) {
    static const auto& types = *new std::unordered_map(all_worker_types());
    const auto found = types.find(type);
    return found != types.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<softdpu_urom_op> worker_operator(MPI_Op op) {
    const std::pair<MPI_Op, softdpu_urom_op> pairs[] = {
        {MPI_SUM, SOFTDPU_UROM_SUM},   {MPI_PROD, SOFTDPU_UROM_PROD},       {MPI_MIN, SOFTDPU_UROM_MIN},
        {MPI_MAX, SOFTDPU_UROM_MAX},   {MPI_LAND, SOFTDPU_UROM_LAND},       {MPI_LOR, SOFTDPU_UROM_LOR},
        {MPI_LXOR, SOFTDPU_UROM_LXOR}, {MPI_BAND, SOFTDPU_UROM_BAND},       {MPI_BOR, SOFTDPU_UROM_BOR},
        {MPI_BXOR, SOFTDPU_UROM_BXOR}, {MPI_REPLACE, SOFTDPU_UROM_REPLACE}, {MPI_NO_OP, SOFTDPU_UROM_NO_OP}};
    for (const auto& [known, workers] : pairs) {
        if (known == op) return workers;
    }
    return std::nullopt;
}

}  // namespace softdpu::urom::mpi
