// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/observer.hpp"

#include "runtime/diag/trace.hpp"

namespace softdpu::openmp {

void observe_created(const MapEntry& mapping, uintptr_t base) {
    info::print_created(mapping, base);
    timeline::begin_mapping(mapping);
}

void observe_removed(const MapEntry& mapping) {
    info::print_removed(mapping);
    timeline::end_mapping(mapping);
}

void observe_copy(const DataCopy& copy, int64_t start) {
    timeline::add_copy(copy, start);
    info::print_copy(copy);
}

ConstructObserver::ConstructObserver(OffloadRuntime& runtime, ConstructKind kind, const SourceLocation* location,
                                     std::span<const MapItem> items, std::string kernel)
    : runtime_(runtime), kind_(kind), kernel_(std::move(kernel)), place_(location, kernel_) {
    info::print_items(kind, place_, items);
    summary_.start = diag::trace_clock();
}

ConstructObserver::~ConstructObserver() {
    summary_.failed = std::uncaught_exceptions() > exceptions_before_;
    try {
        timeline::add_construct(kind_, place_, summary_);
        if (info::flags == 0) return;
        const MutexLock lock(runtime_.mutex);
        info::print_table(runtime_.mappings, place_);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softdpu openmp: cannot record a construct: %s\n", error.what());
    }
}

void ConstructObserver::copied(const DataCopy& copy, int64_t start) {
    (copy.to_device ? summary_.bytes_to_device : summary_.bytes_from_device) += copy.size;
    observe_copy(copy, start);
}

void ConstructObserver::kernel_begins() {
    info::print_launch(kernel_, place_);
    kernel_start_ = diag::trace_clock();
}

}  // namespace softdpu::openmp
