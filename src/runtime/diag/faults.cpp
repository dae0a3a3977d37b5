// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/faults.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <deque>
#include <map>
#include <memory>
#include <thread>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/fault_points.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu::diag {
namespace {

constexpr size_t kMaxFaults = 64;
constexpr uint64_t kMaxLogged = 10;
constexpr double kMaxDelaySeconds = 3600;

struct Fault {
    std::string text;
    std::vector<std::string> actions;
    FaultEffect effect;
    uint64_t first_pass = 1;
    uint64_t max_firings = UINT64_MAX;
    double probability = 1;
    uint64_t salt = 0;
    std::atomic<uint64_t> passes{0};
    std::atomic<uint64_t> firings{0};
};

struct FaultTable {
    std::deque<Fault> faults;
    std::multimap<std::string_view, Fault*> by_point;
    const FaultTable* replaced = nullptr;
};

/// A replaced table is never freed, since other threads may still be reading it.
constinit std::atomic<FaultTable*> current_faults{nullptr};

constinit std::atomic<bool> lost_device{false};
constinit std::atomic<bool> any_point_passed{false};

Status fail_fault(const Fault& fault, std::string_view problem) {
    return fail(DOCA_ERROR_INVALID_VALUE, "SOFTDPU_FAULT has {}: {}", quote(fault.text), problem);
}

Status read_error(Fault& fault, std::string_view value) {
    constexpr std::string_view kPrefix = "DOCA_ERROR_";
    if (value.starts_with(lowercase(kPrefix))) value.remove_prefix(kPrefix.size());
    std::vector<std::string_view> names;
    for (int number = DOCA_SUCCESS + 1; number <= DOCA_ERROR_DEVICE_FATAL_ERROR; ++number) {
        const auto error = static_cast<Status>(number);
        // IN_PROGRESS is not a failure: it is the status of an unfinished task or start.
        if (error == DOCA_ERROR_IN_PROGRESS) continue;
        names.push_back(std::string_view(status_name(error)).substr(kPrefix.size()));
        if (lowercase(names.back()) != value) continue;
        fault.effect.error = error;
        return DOCA_SUCCESS;
    }
    return fail_fault(
        fault, fmt::format("no error {} can be injected; the nearest are {}", quote(value), nearest(value, names)));
}

/// Removes the number at the front of `text` and returns it. Returns -1 if there is none.
double take_number(std::string_view& text) {
    double number = -1;
    text.remove_prefix(std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr - text.begin());
    return number;
}

Status read_delay(Fault& fault, std::string_view value) {
    const double number = take_number(value);
    for (const auto& [unit, seconds] : {std::pair("ns", 1e-9), {"us", 1e-6}, {"ms", 1e-3}, {"s", 1.0}}) {
        if (trimmed(value) != unit || !(number >= 0 && number * seconds <= kMaxDelaySeconds)) continue;
        fault.effect.delay = std::chrono::nanoseconds(static_cast<int64_t>(number * seconds * 1e9));
        return DOCA_SUCCESS;
    }
    return fail_fault(fault, "a delay is a number with ns, us, ms or s, and at most 3600s");
}

Status read_part(Fault& fault, std::string_view key, std::string_view value) {
    if (key == "error" || key == "delay" || key == "drop" || key == "lost" || key == "mismatch") {
        fault.actions.emplace_back(key);
        if (key == "error") return read_error(fault, value);
        if (key == "delay") return read_delay(fault, value);
        fault.effect.error = DOCA_ERROR_DEVICE_FATAL_ERROR;
        return value.empty() ? DOCA_SUCCESS : fail_fault(fault, fmt::format("{} takes no value", key));
    }
    if (key == "p") {
        fault.probability = take_number(value);
        const bool good = value.empty() && fault.probability >= 0 && fault.probability <= 1;
        return good ? DOCA_SUCCESS : fail_fault(fault, "p is a number from 0 to 1");
    }
    if (key != "nth" && key != "from" && key != "times") {
        constexpr std::string_view kKeys[] = {"error", "delay", "drop",  "lost", "mismatch",
                                              "nth",   "from",  "times", "p"};
        return fail_fault(fault, fmt::format("there is no {}; the nearest are {}", quote(key), nearest(key, kKeys)));
    }
    const uint64_t count = parse_unsigned(value).value_or(0);
    if (count == 0) return fail_fault(fault, fmt::format("{} is a whole number from 1 on", key));
    (key == "times" ? fault.max_firings : fault.first_pass) = count;
    if (key == "nth") fault.max_firings = 1;
    return DOCA_SUCCESS;
}

Status attach_fault(FaultTable& table, Fault& fault, const std::string& pattern) {
    std::vector<std::string_view> names{"task", "alloc", "start"};
    const FaultPoint* named = nullptr;
    bool attached = false;
    for (const FaultPoint& point : fault_points()) {
        names.push_back(point.name);
        if (pattern != point.group() && ::fnmatch(pattern.c_str(), std::string(point.name).c_str(), 0) != 0) continue;
        named = &point;
        const auto takes = [&](const std::string& action) { return point.actions().find(action) != std::string::npos; };
        if (fault.actions.empty() || !std::ranges::all_of(fault.actions, takes)) continue;
        table.by_point.emplace(point.name, &fault);
        attached = true;
    }
    if (attached) return DOCA_SUCCESS;
    if (named != nullptr)
        return fail_fault(fault, fmt::format("the actions of {} are {}", named->name, named->actions()));
    return fail_fault(fault, fmt::format("there is no point {}; the nearest are {}. See softdpu run --list-faults",
                                         quote(pattern), nearest(pattern, names)));
}

Status read_fault(FaultTable& table, Fault& fault) {
    const std::vector<std::string> parts = split(lowercase(fault.text), ":");
    if (parts.empty() || parts[0].find('=') != std::string::npos)
        return fail_fault(fault, "a fault is POINT:ACTION and perhaps :WHEN, with colons between all its parts");
    std::vector<std::string_view> keys;
    for (const std::string_view part : std::span(parts).subspan(1)) {
        const size_t equals = std::min(part.find('='), part.size());
        const std::string_view key = trimmed(part.substr(0, equals));
        if (std::ranges::count(keys, key) > 0) return fail_fault(fault, fmt::format("{} comes twice", key));
        keys.push_back(key);
        SOFTDPU_TRY(read_part(fault, key, trimmed(part.substr(std::min(equals + 1, part.size())))));
    }
    if (std::ranges::count(keys, "nth") > 0 && keys.size() > fault.actions.size() + 1)
        return fail_fault(fault, "nth names one pass, and so goes with none of from, times and p");
    return attach_fault(table, fault, parts[0]);
}

bool should_fire(Fault& fault) {
    const uint64_t number = ++fault.passes;
    if (number < fault.first_pass) return false;
    const uint64_t draw = splitmix64(splitmix64(splitmix64(options.seed.value_or(0)) + fault.salt) + number);
    if (static_cast<double>(draw >> 11) * 0x1p-53 >= fault.probability) return false;
    const uint64_t count = ++fault.firings;
    if (count > fault.max_firings) return false;
    if (count <= kMaxLogged) {
        warn("injected {} at pass {}{}", quote(fault.text), number, count == kMaxLogged ? "; more are not logged" : "");
    }
    return true;
}

bool starts_device(std::string_view call) {
    const auto point = std::ranges::find(fault_points(), call, &FaultPoint::name);
    return point != fault_points().end() && point->kind == FaultPoint::Kind::kStart;
}

}  // namespace

std::string_view FaultPoint::group() const {
    constexpr std::string_view kGroups[] = {"task", "alloc", "start", "", "", "", ""};
    return kGroups[static_cast<size_t>(kind)];
}

std::string_view FaultPoint::actions() const {
    if (kind == Kind::kLibrary) return library_action;
    if (kind == Kind::kLink) return "drop, delay";
    return kind == Kind::kDevice ? "lost" : "error, delay";
}

std::span<const FaultPoint> fault_points() {
    using enum FaultPoint::Kind;
    static constexpr auto kPoints = [] {
        auto points = std::to_array<FaultPoint>({
#define SOFTDPU_TASK(name) {name, kTask},
#include "manifests.inc"
            {"link", kLink},
            {"device", kDevice},
#define SOFTDPU_FAULT_POINT(name, action) {name, kLibrary, action},
#include "fault_calls.inc"  // Made from the public headers.
#include "manifests.inc"    // NOLINT(readability-duplicate-include)
        });
        std::ranges::sort(points.begin(), std::ranges::find(points, kLink, &FaultPoint::kind), {}, &FaultPoint::name);
        return points;
    }();
    return kPoints;
}

Status set_faults(std::string_view list, bool& any) {
    auto table = std::make_unique<FaultTable>();
    const std::vector<std::string> items = split(list, ",\n");
    if (items.size() > kMaxFaults)
        return fail(DOCA_ERROR_INVALID_VALUE, "SOFTDPU_FAULT has {} faults; the limit is {}", items.size(), kMaxFaults);
    for (const std::string& item : items) {
        Fault& fault = table->faults.emplace_back();
        fault.text = item;
        fault.salt = table->faults.size();
        SOFTDPU_TRY(read_fault(*table, fault));
    }
    report_unfired_faults();
    table->replaced = current_faults;
    current_faults = table.release();
    lost_device = any_point_passed = false;
    any = !items.empty();
    return DOCA_SUCCESS;
}

FaultEffect pass_fault_point(std::string_view point) {
    FaultEffect total;
    any_point_passed.store(true, std::memory_order_relaxed);
    for (auto [entry, end] = current_faults.load()->by_point.equal_range(point); entry != end; ++entry) {
        Fault& fault = *entry->second;
        if (!should_fire(fault)) continue;
        if (options.trace) trace_instant("fault", point, fmt::format(R"("fault":{})", json_string(fault.text)));
        if (total.error == DOCA_SUCCESS) total.error = fault.effect.error;
        total.delay += fault.effect.delay;
        if (point == "device") lost_device = true;
    }
    return total;
}

Status fault_of_call(const char* call) {
    if (lost_device && starts_device(call))
        return fail(DOCA_ERROR_DEVICE_FATAL_ERROR, "the device is lost, by SOFTDPU_FAULT");
    const FaultEffect effect = pass_fault_point(call);
    std::this_thread::sleep_for(effect.delay);
    return effect.error == DOCA_SUCCESS ? DOCA_SUCCESS
                                        : fail_quietly(effect.error, "SOFTDPU_FAULT injected this error");
}

void report_unfired_faults() {
    if (!any_point_passed) return;
    for (const Fault& fault : current_faults.load()->faults) {
        if (fault.firings > 0) continue;
        write_all(STDERR_FILENO,
                  fmt::format("softdpu: the fault {} never struck in process {} ({}), which made {} passes\n",
                              quote(fault.text), ::getpid(), program_invocation_short_name, fault.passes.load()));
    }
}

bool device_lost() { return lost_device; }

}  // namespace softdpu::diag
