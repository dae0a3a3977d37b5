// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/command_meter.hpp"

namespace softdpu::urom {

CommandMeter::CommandMeter(CounterPage& page) : page_(page), housekeeping_(append({}, {})) {}

CounterPage::Operation& CommandMeter::append(std::string_view plugin, std::string_view name) {
    CounterPage::Operation& operation = page_.operations[page_.operation_count.get()];
    plugin.copy(operation.plugin.data(), operation.plugin.size() - 1);
    name.copy(operation.name.data(), operation.name.size() - 1);
    page_.operation_count.add();
    return operation;
}

CounterPage::Operation& CommandMeter::find(const LoadedPlugin& plugin, const char* name) {
    for (const KnownName& known : known_) {
        if (known.name == name && known.plugin == &plugin) return *known.operation;
    }
    const size_t room = page_.operations.size() - page_.operation_count.get();
    if (room <= 1) return room == 1 ? append("other", "other") : page_.operations.back();
    return *known_.emplace_back(KnownName{&plugin, name, &append(plugin.name, name)}).operation;
}

CommandMeter::Measurement CommandMeter::begin(const LoadedPlugin* plugin, const void* command, size_t length) {
    const char* name = nullptr;
    uint64_t bytes = 0;
    if (plugin != nullptr && plugin->describe != nullptr) {
        plugin->describe(command, length, &name, &bytes);
    } else if (plugin != nullptr) {
        name = plugin->name.c_str();
        bytes = length;
    }
    ++queued_;
    ++revision_;
    if (name == nullptr) {
        housekeeping_.started.add();
        return {&housekeeping_, 0, {}};
    }
    CounterPage::Operation& operation = find(*plugin, name);
    operation.started.add();
    return {&operation, bytes, Clock::now()};
}

void CommandMeter::end(const Measurement& measurement, bool succeeded) {
    CounterPage::Operation& operation = *measurement.operation;
    --queued_;
    ++revision_;
    if (succeeded && &operation != &housekeeping_) {
        const uint64_t nanoseconds = (Clock::now() - measurement.began) / std::chrono::nanoseconds(1);
        operation.bytes.add(measurement.bytes);
        operation.nanoseconds.add(nanoseconds);
        operation.max_nanoseconds.raise_to(nanoseconds);
        operation.latencies[latency_bucket(nanoseconds)].add();
    }
    (succeeded ? operation.completed : operation.failed).add();
}

void CommandMeter::count_host_queue(uint64_t refusals, uint64_t high_water) {
    page_.refused_submissions.add(refusals);
    page_.queue_high_water.raise_to(high_water);
    ++revision_;
}

void CommandMeter::count_stray_notification() {
    page_.stray_notifications.add();
    ++revision_;
}

}  // namespace softdpu::urom
