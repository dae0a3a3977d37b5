// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/report.hpp"

#include <fmt/format.h>

#include <vector>

namespace softdpu::urom::mpi {
namespace {

#define SOFTDPU_FUNCTION_NAME(name, arity) "MPI_" #name,
constexpr const char* kFunctionNames[] = {SOFTDPU_MPI_FUNCTIONS(SOFTDPU_FUNCTION_NAME)};

std::string explain(Verdict verdict, uint64_t bytes, uint64_t minimum) {
    std::string offloaded = fmt::format("offloaded, {} bytes", bytes);
    switch (verdict) {
        case Verdict::kOffloaded:
            return offloaded;
        case Verdict::kPacked:
            return offloaded + "; the host packed them, since the datatype has gaps";
        case Verdict::kCombinedByHost:
            return offloaded + "; the host combined them, since the workers lack the datatype";
        case Verdict::kTooSmall:
            return minimum > 0 ? fmt::format("left to MPI: under {} bytes (--offload-minimum)", minimum)
                               : "left to MPI: no data";
        case Verdict::kOneRank:
            return "left to MPI: the communicator has one rank";
        case Verdict::kNoSuchOperation:
            return "left to MPI: the workers lack this operation";
        case Verdict::kNoSuchReduction:
            return "left to MPI: the workers lack this operator or datatype";
        case Verdict::kForeignCommunicator:
            return "left to MPI: an intercommunicator, or one that does not come from MPI_COMM_WORLD";
        case Verdict::kForeignWindow:
            return "left to MPI: the window is not offloaded";
        case Verdict::kWithheld:
            return "left to MPI: a daemon withholds it (--operations, --collectives)";
        case Verdict::kBadArgument:
            return "left to MPI: an invalid argument";
        default:
            return "left to MPI: the offload did not start";
    }
}

}  // namespace

void print_report(MPI_Comm world, const std::string& heading, uint64_t minimum) {
    std::vector<uint64_t> sums;
    for (const CallCounts& counts : call_counts) {
        for (size_t verdict = 0; verdict < counts.calls.size(); ++verdict)
            sums.insert(sums.end(),
                        {counts.calls[verdict], verdict < counts.bytes.size() ? counts.bytes[verdict].load() : 0});
    }
    own::Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM, world);
    int rank = 0;
    PMPI_Comm_rank(world, &rank);
    if (rank != 0) return;

    std::string rows;
    constexpr auto kVerdicts = static_cast<size_t>(Verdict::kCount);
    for (size_t cell = 0; cell < sums.size() / 2; ++cell) {
        if (sums[2 * cell] == 0) continue;
        rows += fmt::format("  {:<26}{:>10}  {}\n", kFunctionNames[cell / kVerdicts], sums[2 * cell],
                            explain(static_cast<Verdict>(cell % kVerdicts), sums[2 * cell + 1], minimum));
    }
    std::fputs(fmt::format("softdpu: {}. {}\n{}", heading,
                           rows.empty() ? "It had no collective and no window." : "The calls of all ranks:", rows)
                   .c_str(),
               stderr);
}

}  // namespace softdpu::urom::mpi
