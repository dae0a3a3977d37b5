// SPDX-License-Identifier: Apache-2.0
// The count of what was offloaded, what was not and why, and the report at the job's end.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "services/urom/mpi/offload/binding.hpp"

namespace softdpu::urom::mpi {

enum class Verdict : uint8_t {
    kOffloaded,
    kPacked,          ///< Offloaded, by way of a contiguous copy.
    kCombinedByHost,  ///< An accumulate that the origin computes between an offloaded get and put.
    kTooSmall,
    kOneRank,
    kNoSuchOperation,
    kNoSuchReduction,
    kForeignCommunicator,
    kForeignWindow,
    kWithheld,
    kBadArgument,
    kNotRunning,
    kCount
};

struct CallCounts {
    std::array<std::atomic<uint64_t>, static_cast<size_t>(Verdict::kCount)> calls;
    std::array<std::atomic<uint64_t>, static_cast<size_t>(Verdict::kTooSmall)> bytes;
};
inline std::array<CallCounts, static_cast<size_t>(Function::kCount)> call_counts;

inline void count_call(Function function, Verdict verdict) {
    call_counts[static_cast<size_t>(function)].calls[static_cast<size_t>(verdict)].fetch_add(1,
                                                                                             std::memory_order_relaxed);
}

inline void count_offloaded(Function function, Verdict verdict, uint64_t bytes) {
    count_call(function, verdict);
    call_counts[static_cast<size_t>(function)].bytes[static_cast<size_t>(verdict)] += bytes;
}

int leave_to_mpi(Verdict why, auto call, auto... arguments) {
    count_call(call.function, why);
    return call(arguments...);
}

/// A collective. Rank 0 prints `heading` and the sums of all ranks.
void print_report(MPI_Comm world, const std::string& heading, uint64_t minimum);

}  // namespace softdpu::urom::mpi
