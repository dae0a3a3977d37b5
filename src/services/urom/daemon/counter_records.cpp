// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/counter_records.hpp"

#include <cmath>

namespace softdpu::urom {
namespace {

double microseconds(uint64_t nanoseconds) { return std::round(static_cast<double>(nanoseconds) / 100) / 10; }

}  // namespace

void CounterRecords::show_one(const Key& key, link::Json fields) {
    Shown& shown = records_.try_emplace(key, directory_, fields).first->second;
    if (shown.fields == fields) return;
    shown.fields = std::move(fields);
    shown.record.update(shown.fields);
}

void CounterRecords::show(link::Json daemon, const ServiceCounters& counters) {
    for (const ServiceCounters::Definition& field : ServiceCounters::fields())
        daemon[field.key] = counters.*field.member;
    show_one({}, std::move(daemon));
    for (const auto& [names, totals] : counters.operations) {
        if (names.second.empty()) continue;  // That key is the daemon's own.
        show_one(names, {{"kind", "urom-operation"},
                         {"plugin", names.first},
                         {"operation", names.second},
                         {"queued", totals.queued},
                         {"completed", totals.completed},
                         {"failed", totals.failed},
                         {"bytes", totals.bytes},
                         {"mean_us", microseconds(totals.nanoseconds / std::max<uint64_t>(totals.completed, 1))},
                         {"max_us", microseconds(totals.max_nanoseconds)}});
    }
}

}  // namespace softdpu::urom
