// SPDX-License-Identifier: Apache-2.0
#include "diag/options.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "base/log_backend.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "diag/duty.hpp"
#include "diag/faults.hpp"
#include "diag/handles.hpp"
#include "diag/run_file.hpp"
#include "diag/stats.hpp"

namespace softdpu::diag {

constinit Options options;

namespace {

std::recursive_mutex& shared_mutex() {
    static auto& mutex = *new std::recursive_mutex;
    return mutex;
}

class BoundaryWatcher final : public Watcher {
    Status called(const char* call, const char* names, std::span<const Argument> arguments) noexcept override {
        const CallScope scope(call);
        if (options.checks) SOFTDPU_TRY(check_arguments(names, arguments));
        return options.faults ? fault_of_call(call) : DOCA_SUCCESS;
    }
    void made(const void* handle, const std::type_info& type) noexcept override {
        if (options.checks) note_made(handle, type);
    }
    void destroyed(const void* handle, const std::type_info& type) noexcept override {
        if (options.checks) note_destroyed(handle, type);
    }
    bool keeps(void* memory, size_t alignment) noexcept override {
        if (options.checks) quarantine(memory, alignment);
        return options.checks;
    }
};

bool is_given(const Setting& setting) {
    const char* text = std::getenv(setting.variable);
    return text != nullptr && !trimmed(text).empty();
}

Status read_ignored(uint64_t& ignored) {
    std::string list;
    SOFTDPU_TRY(settings::kCheckIgnore.read(list));
    std::vector<std::string_view> names;
    for (const RuleText& rule : rules()) names.push_back(rule.name);
    for (const std::string& name : split(lowercase(list), ",\n")) {
        const auto found = std::ranges::find(names, name);
        if (found == names.end()) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "SOFTDPU_CHECK_IGNORE names no rule {}; the nearest are {}. See softdpu run --list-rules",
                        quote(name), nearest(name, names));
        }
        ignored |= uint64_t{1} << (found - names.begin());
    }
    return DOCA_SUCCESS;
}

void install() {
    static BoundaryWatcher boundary;
    installed_watcher = &boundary;
    ::pthread_atfork([] { shared_mutex().lock(); }, [] { shared_mutex().unlock(); },
                     [] {
                         new (&shared_mutex()) std::recursive_mutex;
                         // What the parent has made, owes and has counted stays the parent's.
                         disown_all();
                         Duty::forgive_all();
                         reset_stats();
                     });
}

[[gnu::constructor]] void start_or_exit() {
    const CallScope scope("start");
    if (start() != DOCA_SUCCESS) ::_exit(2);
}

/// This library ends after those that use it, and after the program's own handlers.
[[gnu::destructor]] void finish() {
    if (options.stats) print_stats();
    if (options.faults) report_idle_faults();
    if (!options.checks) return;
    Duty::report_all();
    report_living();
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(shared_mutex()); }

Status start() {
    Options read;
    std::string text;
    SOFTDPU_TRY(settings::kCheck.read(text));
    // A file of findings that stayed empty for want of checks would pass for a clean run.
    read.checks = text != "off" || (!is_given(settings::kCheck) && is_given(settings::kCheckJson));
    read.aborts = text == "abort";
    uint64_t ignored = 0;
    SOFTDPU_TRY(read_ignored(ignored));
    for (size_t index = 0; index < rules().size(); ++index) {
        if (read.checks || (rules()[index].by_default && !is_given(settings::kCheck)))
            read.reported |= uint64_t{1} << index & ~ignored;
    }
    SOFTDPU_TRY(settings::kCheckPatience.read(read.patience_seconds));
    SOFTDPU_TRY(settings::kSeed.read(text));
    read.seed = parse_unsigned(text);
    SOFTDPU_TRY(settings::kStats.read(text));
    read.stats = text == "on";
    SOFTDPU_TRY(settings::kFault.read(text));
    SOFTDPU_TRY(set_faults(text, read.faults));
    SOFTDPU_TRY(findings_file().open());
    SOFTDPU_TRY(trace_file().open());
    if (trace_file().is_same(findings_file()))
        return fail(DOCA_ERROR_INVALID_VALUE, "SOFTDPU_TRACE and SOFTDPU_CHECK_JSON name one file; each needs its own");
    read.trace = trace_file().is_open();
    options = read;
    if (installed_watcher == nullptr && (read.checks || read.faults || read.seed || read.trace || read.stats))
        install();
    return DOCA_SUCCESS;
}

Status begin_run() {
    SOFTDPU_TRY(findings_file().begin_run());
    return trace_file().begin_run();
}

}  // namespace softdpu::diag
