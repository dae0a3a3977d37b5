// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/options.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/log_backend.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/faults.hpp"
#include "runtime/diag/handles.hpp"
#include "runtime/diag/run_file.hpp"
#include "runtime/diag/run_findings.hpp"
#include "runtime/diag/stats.hpp"
#include "runtime/diag/watchdog.hpp"

namespace softdpu::diag {

constinit DiagOptions options;
constinit ProcessMutex shared_mutex;

namespace {

/// Whether a setting was invalid when the library loaded. That must not end the process, which may be Python in an
/// import.
constinit std::atomic<bool> start_failed{false};
constinit std::atomic<bool> files_claimed{false};

/// Whether the call may run before main, in a signal handler, or to print another call's error. Such a call creates no
/// handle, and must work even if the settings are invalid.
bool only_prints(std::string_view call) {
    return (call.starts_with("doca_log") && !call.starts_with("doca_log_backend")) || call.starts_with("doca_error") ||
           call.starts_with("doca_version");
}

/// Fails, and logs the cause, for as long as the settings are bad.
Status retry_start() {
    const auto held = lock();
    return start_failed ? start() : DOCA_SUCCESS;
}

Status prepare_call(const char* call) {
    if (only_prints(call)) return DOCA_SUCCESS;
    SOFTDPU_TRY(retry_start());
    findings_file().claim();
    trace_file().claim();
    files_claimed = true;
    return DOCA_SUCCESS;
}

class DiagObserver final : public ApiObserver {
    Status called(const char* call, const char* names, std::span<const ApiArgument> arguments) noexcept override {
        const CallScope scope(call);
        if (!files_claimed) SOFTDPU_TRY(prepare_call(call));
        if (options.checks) SOFTDPU_TRY(check_arguments(names, arguments));
        return options.faults ? fault_of_call(call) : DOCA_SUCCESS;
    }
    void created(const void* handle, const std::type_info& type) noexcept override {
        if (options.checks) note_created(handle, type);
    }
    void destroyed(const void* handle, const std::type_info& type) noexcept override {
        if (options.checks) note_destroyed(handle, type);
    }
    bool quarantines(void* memory, size_t alignment) noexcept override {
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
    static DiagObserver observer;
    installed_api_observer = &observer;
    // A forked child does not report its parent's objects, watchdogs or statistics.
    keep_forever(new Hook(ProcessEvent::kForked, [] {
        disown_all();
        Watchdog::disarm_all();
        reset_stats();
    }));
}

/// The settings that `start` reads, and the text that each had then.
auto& texts_read() {
    using namespace settings;
    static auto& texts = *new std::vector<std::pair<const Setting*, std::string>>{
        {&kCheck, ""}, {&kCheckIgnore, ""}, {&kCheckJson, ""}, {&kCheckPatience, ""},
        {&kFault, ""}, {&kSeed, ""},        {&kTrace, ""},     {&kStats, ""}};
    return texts;
}

/// Applies a changed SOFTDPU_FAULT, since a test may choose its faults after the library has loaded. The other
/// diagnostics must see a process from its first call, so a change to their settings only draws a warning.
Status apply_changed_settings() {
    SOFTDPU_TRY(retry_start());
    const auto held = lock();
    for (auto& [setting, earlier] : texts_read()) {
        std::string text;
        SOFTDPU_TRY(setting->read(text));
        if (text == earlier) continue;
        if (setting == &settings::kFault) {
            SOFTDPU_TRY(set_faults(text, options.faults));
            if (installed_api_observer == nullptr) install();
        } else {
            warn("{} has changed since the library loaded; that only affects programs that start later",
                 setting->variable);
        }
        earlier = text;
    }
    return DOCA_SUCCESS;
}

[[gnu::constructor]] void start_on_load() {
    const CallScope scope("start");
    settings::check_more = apply_changed_settings;
    start_failed = start() != DOCA_SUCCESS;
    if (start_failed) install();
}

/// Runs after the program's exit handlers, and after the destructors of the libraries that use this one.
[[gnu::destructor]] void finish() {
    if (options.stats) print_stats();
    if (options.faults) report_unfired_faults();
    if (!options.checks) return;
    Watchdog::report_all();
    report_leaks();
    end_checks();
}

}  // namespace

Status start() {
    DiagOptions read;
    std::string text;
    std::string mode;
    SOFTDPU_TRY(settings::kCheck.read(mode));
    // With the checks off, the findings file would stay empty and look like that of a clean run.
    if (!is_given(settings::kCheck) && is_given(settings::kCheckJson)) mode = "warn";
    read.checks = mode != "off" && mode != "basic";
    read.aborts = mode == "abort";
    uint64_t ignored = 0;
    SOFTDPU_TRY(read_ignored(ignored));
    for (size_t index = 0; index < rules().size(); ++index) {
        if (read.checks || (rules()[index].by_default && mode == "basic"))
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
    for (auto& [setting, earlier] : texts_read()) SOFTDPU_TRY(setting->read(earlier));
    options = read;
    start_failed = false;
    set_fail_on_findings(mode == "fail");
    if (installed_api_observer == nullptr &&
        (read.checks || read.faults || read.seed || read.trace || read.stats || findings_file().is_open()))
        install();
    return DOCA_SUCCESS;
}

Status begin_run() {
    SOFTDPU_TRY(findings_file().begin_run());
    return trace_file().begin_run();
}

}  // namespace softdpu::diag
