// SPDX-License-Identifier: Apache-2.0
// OpenMP's events in SOFTDPU_TRACE and its rows in SOFTDPU_STATS. Times are those of `diag::trace_clock`.
#pragma once

#include "runtime/diag/options.hpp"
#include "services/openmp/host/diag/events.hpp"
#include "services/openmp/host/diag/names.hpp"
#include "services/openmp/host/mapping.hpp"

namespace softdpu::openmp::timeline {

inline bool is_on() { return diag::options.trace || diag::options.stats; }

struct ConstructSummary {
    int64_t start = 0;
    uint64_t bytes_to_device = 0;
    uint64_t bytes_from_device = 0;
    bool failed = false;
};

// These three end now.
void add_construct(ConstructKind kind, const ConstructPlace& place, const ConstructSummary& summary);
void add_kernel(std::string_view symbol, const ConstructPlace& place, int64_t start);
void add_copy(const DataCopy& copy, int64_t start);

void begin_mapping(const MapEntry& mapping);
void end_mapping(const MapEntry& mapping);

}  // namespace softdpu::openmp::timeline
