// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <vector>

#include "services/urom/counter_page.hpp"
#include "services/urom/worker/loaded_plugin.hpp"

namespace softdpu::urom {

/// Counts and times a worker's commands, by the operations that their plugins name.
class CommandMeter {
public:
    using Clock = std::chrono::steady_clock;

    /// A command from `begin` to `end`.
    struct Measurement {
        CounterPage::Operation* operation = nullptr;
        uint64_t bytes = 0;
        Clock::time_point began;
    };

    explicit CommandMeter(CounterPage& page);

    /// `plugin` is null if the worker lacks it. `command` is aligned as a plugin expects.
    Measurement begin(const LoadedPlugin* plugin, const void* command, size_t length);
    void end(const Measurement& measurement, bool succeeded);
    void count_host_queue(uint64_t refusals, uint64_t high_water);
    void count_stray_notification();

    const CounterPage& page() const { return page_; }
    uint64_t queued() const { return queued_; }
    /// Changes whenever a counter does.
    uint64_t revision() const { return revision_; }

private:
    struct KnownName {
        const LoadedPlugin* plugin;
        const char* name;
        CounterPage::Operation* operation;
    };

    CounterPage::Operation& find(const LoadedPlugin& plugin, const char* name);
    CounterPage::Operation& append(std::string_view plugin, std::string_view name);

    CounterPage& page_;
    CounterPage::Operation& housekeeping_;
    /// Names are static strings, so their addresses identify them.
    std::vector<KnownName> known_;
    uint64_t queued_ = 0;
    uint64_t revision_ = 0;
};

}  // namespace softdpu::urom
