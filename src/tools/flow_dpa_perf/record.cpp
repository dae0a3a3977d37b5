// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/record.hpp"

#include <doca_version.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <fstream>

#include "runtime/base/json_file.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::dpa_perf {
namespace {

constexpr int kRecordFormat = 1;

std::string json_text(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json machine_json() {
    std::string cpu = "unknown";
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; cpu == "unknown" && std::getline(file, line);) {
        if (line.starts_with("model name")) cpu = trimmed(std::string_view(line).substr(line.find(':') + 1));
    }
    utsname system{};
    ::uname(&system);
    return {{"cpu", cpu},
            {"cpus", std::thread::hardware_concurrency()},
            {"architecture", +system.machine},
            {"kernel", +system.release}};
}

Json device_json(const Devices& devices) {
    return {{"profile", devices.profile},
            {"active", devices.active.address},
            {"passive", devices.passive ? Json(devices.passive->address) : Json()}};
}

Json parameters_json(const Workload& workload) {
    Json values;
    for (const Parameter& parameter : parameters()) {
        values[parameter.name] =
            parameter.choices.empty() ? Json(parameter.get(workload)) : Json(parameter.text(workload));
    }
    return values;
}

Json run_json(const PerfResult& run) {
    const Statistics times(run.milliseconds);
    return {{"parameters", parameters_json(run.workload)},
            {"kops_per_sec", run.kops()},
            {"average_ms", times.average},
            {"median_ms", times.median},
            {"maximum_ms", times.maximum},
            {"standard_deviation_ms", times.deviation},
            {"too_noisy", times.too_noisy()},
            {"iterations_ms", run.milliseconds},
            {"operations", run.total.operations},
            {"flushes", run.total.flushes},
            {"polls", run.total.polls},
            {"traffic_packets", run.load_packets},
            {"enabled_entries", run.table_check.enabled},
            {"disabled_entries", run.table_check.disabled},
            {"probes", run.table_check.probes}};
}

/// Returns JSON null if the object lacks the key.
const Json& member(const Json& object, const char* key) {
    static const Json kNone;
    return object.contains(key) ? object[key] : kNone;
}

std::map<std::string, std::string> values_of(const Json& object) {
    std::map<std::string, std::string> values;
    for (const auto& [name, value] : object.items()) {
        values[lowercase(name)] = value.is_string() ? value.get<std::string>() : json_text(value);
    }
    return values;
}

std::vector<std::string> differences(const std::map<std::string, std::string>& then, const Json& now) {
    std::vector<std::string> found;
    for (const auto& [name, value] : values_of(now)) {
        const std::string old = then.contains(name) ? then.at(name) : "absent";
        if (lowercase(old) == lowercase(value)) continue;
        found.push_back(fmt::format("{} was {} and is {}", name, quote(old), quote(value)));
    }
    return found;
}

}  // namespace

std::string make_record(std::span<char* const> command_line, const Devices& devices, std::span<const PerfResult> runs) {
    Json record = {{"tool", kProgram},
                   {"format", kRecordFormat},
                   {"note", kDisclaimer},
                   {"command_line", std::vector<std::string>(command_line.begin(), command_line.end())},
                   {"version", {{"softdpu", SOFTDPU_VERSION}, {"doca", DOCA_VERSION_STRING}}},
                   {"device", device_json(devices)},
                   {"machine", machine_json()}};
    for (const PerfResult& run : runs) record["runs"].push_back(run_json(run));
    return json_text(record, 1) + "\n";
}

Baseline::Baseline(const std::string& path) {
    Json record;
    if (read_json_file(path, "baseline file", record) != DOCA_SUCCESS) {
        throw Error(kBadInput, "--baseline needs a file that --json wrote");
    }
    const auto require = [&](bool holds, const char* what) {
        if (!holds)
            throw Error(kBadInput, "the baseline file {} is no record of --json: it lacks {}", quote(path), what);
    };
    const auto values = [&](const Json& parent, const char* key) {
        require(member(parent, key).is_object(), fmt::format("the object \"{}\"", key).c_str());
        return values_of(parent[key]);
    };
    require(member(record, "tool") == kProgram, R"("tool": "doca_flow_dpa_perf")");
    require(member(record, "format") == kRecordFormat, R"("format": 1)");
    machine_ = values(record, "machine");
    device_ = values(record, "device");
    const Json& runs = member(record, "runs");
    require(runs.is_array() && !runs.empty(), R"(a list of "runs")");
    for (const Json& run : runs) {
        const Json& kops = member(run, "kops_per_sec");
        require(kops.is_number() && kops > 0, R"(a positive "kops_per_sec" in each run)");
        points_.push_back({values(run, "parameters"), kops.get<double>()});
    }
}

void Baseline::compare(const Devices& devices, const PerfResult& run) const {
    const Json now = parameters_json(run.workload);
    const Point& nearest = *std::ranges::min_element(
        points_, {}, [&](const Point& point) { return differences(point.parameters, now).size(); });
    fmt::print("Baseline: {:.0f} Kops/sec; this run differs by {:+.1f}%\n", nearest.kops,
               100 * (run.kops() / nearest.kops - 1));
    const auto warn_of = [](const char* what, const std::vector<std::string>& found) {
        if (!found.empty()) print_warning(fmt::format("the baseline has {}: {}", what, fmt::join(found, ", ")));
    };
    warn_of("other parameters", differences(nearest.parameters, now));
    warn_of("another device", differences(device_, device_json(devices)));
    warn_of("another machine", differences(machine_, machine_json()));
}

}  // namespace softdpu::dpa_perf
