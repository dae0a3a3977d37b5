// SPDX-License-Identifier: Apache-2.0
// Which diagnostics are on. Unlike other settings, these are read once, as the library loads.
#pragma once

#include <optional>

#include "runtime/base/api_observer.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/diag/rules.hpp"

namespace softdpu::diag {

struct DiagOptions {
    bool checks = false;
    bool aborts = false;
    uint64_t reported = 0;  ///< A bit for each rule that is on.
    uint64_t patience_seconds = 0;
    bool faults = false;
    std::optional<uint64_t> seed;
    bool trace = false;
    bool stats = false;
};

extern constinit DiagOptions options;

inline bool checking() { return api_observer() != nullptr && options.checks; }
inline bool checking(Rule rule) { return (options.reported >> static_cast<unsigned>(rule) & 1) != 0; }

/// Reads the settings again, for a command whose flags have changed them. No DOCA object may exist yet.
Status start();

/// Empties the trace file and the findings file, and makes this process's descendants append to them.
Status begin_run();

/// Guards all diagnostic state that threads share. It is safe across fork.
extern constinit ProcessMutex shared_mutex;
/// Clang's analysis understands a returned lock in the caller, but not in this function.
[[nodiscard]] inline MutexLock<ProcessMutex> lock() SOFTDPU_ACQUIRE(shared_mutex) SOFTDPU_UNCHECKED_LOCKING {
    return MutexLock(shared_mutex);
}

/// SplitMix64's mixing function. It is the same on every machine, so a seed reproduces a run anywhere.
constexpr uint64_t splitmix64(uint64_t value) {
    value += 0x9E3779B97F4A7C15;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

}  // namespace softdpu::diag
