// SPDX-License-Identifier: Apache-2.0
// MPI 4's functions with large counts, for an MPI that lacks them. libsoftdpu_mpi has their names whatever the MPI, and
// a program such as mpi4py calls each name that it finds. They take what fits in an int.
#pragma once

#include <mpi.h>

#include <tuple>
#include <utility>
#include <vector>

#include "services/urom/mpi/offload/errors.hpp"

namespace softdpu::urom::mpi {

/// The lists of one call, narrowed.
class NarrowLists {
public:
    explicit NarrowLists(MPI_Comm comm) : comm_(comm) {}

    /// These two throw an MpiFailure if a number does not fit.
    static int narrow(MPI_Count count);
    const int* narrow(const MPI_Count* list);
    /// MPI may read the lists until the request ends, so they are kept until its handle is used again.
    void keep_for(MPI_Request request);

private:
    MPI_Comm comm_;
    std::vector<std::vector<int>> lists_;
};

/// An int is a count if a datatype follows it, and a displacement unit if an info does. MPI_Aint is as wide as
/// MPI_Count.
template <class Parameter, class Next>
using Widened =
    std::conditional_t<std::is_same_v<Parameter, const int*>, const MPI_Count*,
                       std::conditional_t<std::is_same_v<Parameter, int> &&
                                              (std::is_same_v<Next, MPI_Datatype> || std::is_same_v<Next, MPI_Info>),
                                          MPI_Count, Parameter>>;

/// `Narrow` is a closure without captures, which can be called as a `Pointer` can.
template <class Narrow, class Pointer, class Indexes = void>
struct WithLargeCounts;

template <class Narrow, class... Parameters>
struct WithLargeCounts<Narrow, int (*)(Parameters...), void>
    : WithLargeCounts<Narrow, int (*)(Parameters...), std::index_sequence_for<Parameters...>> {};

template <class Narrow, class... Parameters, size_t... kIndexes>
struct WithLargeCounts<Narrow, int (*)(Parameters...), std::index_sequence<kIndexes...>> {
    static int call(
        Widened<Parameters, std::tuple_element_t<kIndexes + 1, std::tuple<Parameters..., void*>>>... arguments) {
        const std::tuple all(arguments...);
        constexpr bool kHasLists = (std::is_same_v<Parameters, const int*> || ...);
        MPI_Comm comm = MPI_COMM_WORLD;
        if constexpr ((std::is_same_v<Parameters, MPI_Comm> || ...)) comm = std::get<MPI_Comm>(all);
        try {
            NarrowLists lists(comm);
            const int code = Narrow()(pass<Parameters>(lists, arguments)...);
            if constexpr (kHasLists && (std::is_same_v<Parameters, MPI_Request*> || ...)) {
                if (code == MPI_SUCCESS) lists.keep_for(*std::get<MPI_Request*>(all));
            }
            return code;
        } catch (const MpiFailure& failure) {
            if constexpr ((std::is_same_v<Parameters, MPI_Win> || ...)) {
                PMPI_Win_call_errhandler(std::get<MPI_Win>(all), failure.code());
            } else {
                PMPI_Comm_call_errhandler(comm, failure.code());
            }
            return failure.code();
        }
    }

private:
    template <class Parameter, class Argument>
    static Parameter pass(NarrowLists& lists, Argument argument) {
        if constexpr (std::is_same_v<Parameter, Argument>) {
            return argument;
        } else {
            return lists.narrow(argument);
        }
    }
};

}  // namespace softdpu::urom::mpi
