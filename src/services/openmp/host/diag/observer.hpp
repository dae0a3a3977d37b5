// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <exception>

#include "services/openmp/host/diag/info.hpp"
#include "services/openmp/host/diag/timeline.hpp"
#include "services/openmp/host/runtime.hpp"

namespace softdpu::openmp {

/// Whether LIBOMPTARGET_INFO, a trace or statistics are on. Callers ask first, so that a plain run formats nothing.
inline bool is_observed() { return info::flags.load(std::memory_order_relaxed) != 0 || timeline::is_on(); }

// Constructs and the `omp_target_*` routines both cause these.
void observe_created(const MapEntry& mapping, uintptr_t base);
void observe_removed(const MapEntry& mapping);
void observe_copy(const DataCopy& copy, int64_t start);

/// Follows one construct, which lasts as long as this object. The runtime's mutex must be free when that ends.
class ConstructObserver {
public:
    /// `kernel` is the symbol of a target region.
    ConstructObserver(OffloadRuntime& runtime, ConstructKind kind, const SourceLocation* location,
                      std::span<const MapItem> items, std::string kernel);
    ConstructObserver(const ConstructObserver&) = delete;
    ConstructObserver& operator=(const ConstructObserver&) = delete;
    ~ConstructObserver();

    void copied(const DataCopy& copy, int64_t start);
    void kernel_begins();
    void kernel_ended() const { timeline::add_kernel(kernel_, place_, kernel_start_); }

private:
    OffloadRuntime& runtime_;
    ConstructKind kind_;
    std::string kernel_;
    ConstructPlace place_;
    timeline::ConstructSummary summary_;
    int64_t kernel_start_ = 0;
    int exceptions_before_ = std::uncaught_exceptions();
};

}  // namespace softdpu::openmp
