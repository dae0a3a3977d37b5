// SPDX-License-Identifier: Apache-2.0
// Measures how fast DPA threads change the path selectors of hash pipes. docs/using/flow-dpa-perf.md is the manual.
#include <doca_version.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "runtime/base/plain_log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/port_setting.hpp"
#include "tools/flow_dpa_perf/output_file.hpp"
#include "tools/flow_dpa_perf/record.hpp"
#include "tools/flow_dpa_perf/self_test.hpp"

namespace softdpu::dpa_perf {
namespace {

constexpr size_t kMaxSweepPoints = 32;

struct PerfOptions {
    Workload workload;
    bool self_test = false;
    std::optional<std::string> active, passive, capture, json, baseline, sweep;
};

void describe_options(CLI::App& app, PerfOptions& options) {
    const auto add = [&](const std::string& flag, const std::string& type, const std::string& help,
                         const std::string& fallback, const std::function<void(const std::string&)>& take) {
        app.add_option_function<std::string>(flag, take, fmt::format("{} (default: {})", help, fallback))
            ->type_name(type);
    };
    const auto into = [](std::optional<std::string>& field) { return [&field](const std::string& v) { field = v; }; };
    app.set_version_flag("-v,--version", "DOCA " DOCA_VERSION_STRING " (softdpu " SOFTDPU_VERSION ")");
    add("--active-device", "DEVICE", "Has the tables; a PCI address or ibdev name", "the first", into(options.active));
    add("--passive-device", "DEVICE", "Where packets leave", "none, and they are dropped", into(options.passive));
    for (const Parameter& parameter : parameters()) {
        const std::string fallback = parameter.text(options.workload);
        if (parameter.is_switch()) {
            app.add_flag_function(
                fmt::format("--{0},!--no-{0}", parameter.name),
                [&](int64_t count) { parameter.set(options.workload, count > 0 ? 1 : 0); },
                fmt::format("{} (default: {})", parameter.help, fallback));
        } else {
            add("--" + parameter.name, parameter.choices.empty() ? "N" : "WORD",
                parameter.help + "; " + parameter.allowed(), fallback,
                [&](const std::string& value) { parameter.parse(value, options.workload); });
        }
    }
    app.add_flag("--self-test", options.self_test, "First show the selector 65432 appear and vanish (default: off)");
    add("--capture", "FILE", "Save the self-test's packets as pcap, or without it the table check's", "none",
        into(options.capture));
    add("--json", "FILE", "Record the command line, version, device, machine and results", "none", into(options.json));
    add("--baseline", "FILE", "Compare with such a record", "none", into(options.baseline));
    add("--sweep", "AXIS=A,B,C", "Run with each value of one parameter, and chart them", "none", into(options.sweep));
}

/// The validated workloads to run: one, or one for each value of --sweep.
struct RunPlan {
    explicit RunPlan(const PerfOptions& options) {
        if (options.sweep) {
            read_sweep(*options.sweep, options.workload);
        } else {
            options.workload.check_rules();
            points.push_back(options.workload);
        }
    }

    void read_sweep(std::string_view text, Workload workload) {
        const size_t equals = text.find('=');
        const std::string name = lowercase(trimmed(text.substr(0, equals)));
        std::string names;
        for (const Parameter& parameter : parameters()) {
            append_item(names, parameter.name);
            if (name == parameter.name || name == "--" + parameter.name) axis = &parameter;
        }
        if (axis == nullptr || equals == std::string_view::npos) {
            throw Error(kBadInput, "--sweep is {}; use AXIS=A,B,C, where AXIS is one of {}", quote(text), names);
        }
        for (size_t start = equals + 1; start <= text.size();) {
            if (points.size() == kMaxSweepPoints)
                throw Error(kBadInput, "--sweep has a limit of {} values", kMaxSweepPoints);
            const std::string_view value = text.substr(start, text.find(',', start) - start);
            try {
                axis->parse(value, workload);
                workload.check_rules();
            } catch (const Error& error) {
                throw Error(kBadInput, "--sweep at {}: {}", quote(value), error.what());
            }
            points.push_back(workload);
            start += value.size() + 1;
        }
    }

    const Parameter* axis = nullptr;
    std::vector<Workload> points;
};

/// The TAP or interface that SOFTDPU_PORTS gives a port, or an empty name.
std::string interface_of(const OpenDevice& device, uint16_t port) {
    netdev::PortSetting setting;
    if (netdev::read_port_setting(self(device.dev), port, setting) != DOCA_SUCCESS)
        throw Error(kBadInput, "SOFTDPU_PORTS cannot be used");
    return setting.wire.kind != netdev::NetdevSetting::Kind::kPeer ? setting.wire.name : "";
}

/// Returns an empty function unless a user at a terminal can send packets in and watch them come out.
TrafficPrompt make_prompt(const Devices& devices) {
    const std::string in = interface_of(devices.active, 0);
    const std::string out = devices.passive ? interface_of(*devices.passive, 1) : "";
    if (in.empty() || out.empty() || ::isatty(STDIN_FILENO) == 0) return {};
    return [in, out](bool is_set) {
        fmt::print("Self-test: {0} is {1}. Send UDP into {2}; `tcpdump -n -i {3} udp` {4} source port {0}.\n",
                   kMarkerSelector, is_set ? "set" : "withdrawn", in, out, is_set ? "shows" : "no longer shows");
        fmt::print("Press Enter after {} packets or more.\n", kEnoughPackets);
        for (int key = 0; key != '\n' && key != EOF;) key = std::getchar();
    };
}

void report_self_test(const FlowPorts& ports, const Workload& workload, const TrafficPrompt& prompt,
                      PcapBuffer* capture) {
    const auto [set, withdrawn] = run_self_test(ports, workload, prompt, capture);
    const bool restored = workload.algorithm == HashAlgorithm::kIdentity;
    fmt::print("Self-test: passed; {} was in {} of {} packets, and in {} of {} after its entry {}\n", kMarkerSelector,
               set.markers, set.packets, withdrawn.markers, withdrawn.packets,
               restored ? "was restored, since identity cannot disable" : "was disabled");
}

PerfResult measure(const FlowPorts& ports, const Workload& workload, PcapBuffer* capture) {
    const Pipeline pipeline(ports, workload);
    DpaWorkers workers(pipeline);
    PerfResult run;
    run.workload = workload;
    const auto began = std::chrono::steady_clock::now();
    std::optional<TrafficGenerator> load;
    if (workload.traffic) load.emplace(ports);
    if (workload.warmup) fmt::print("Warm-up: {:.3f} ms\n", workers.iterate().seconds * 1e3);
    for (uint32_t i = 1; i <= workload.num_iterations; ++i) {
        const Iteration iteration = workers.iterate();
        run.milliseconds.push_back(iteration.seconds * 1e3);
        run.total.operations += iteration.operations;
        run.total.flushes += iteration.flushes;
        run.total.polls += iteration.polls;
        fmt::print("Iteration {}: {:.3f} ms\n", i, run.milliseconds.back());
    }
    run.load_packets = load ? load->packets() : 0;
    run.load_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    load.reset();
    if (workload.algorithm == HashAlgorithm::kRandom && workload.table_size >= kSelectorValues) {
        fmt::print("Tables this large use every selector, so only --hash-algo identity can check each entry.\n");
    }
    run.table_check = check_tables(pipeline, workers.visits(), capture);
    return run;
}

/// One run of the tool. The constructor validates all input, so that bad input is refused before a port starts.
class PerfTool {
public:
    explicit PerfTool(const PerfOptions& options)
        : self_test_(options.self_test),
          plan_(options),
          devices_(options.active, options.passive),
          prompt_(make_prompt(devices_)) {
        if (options.baseline) baseline_.emplace(*options.baseline);
        if (options.json) json_file_.emplace("--json", *options.json);
        if (!options.capture) return;
        capture_file_.emplace("--capture", *options.capture);
        for (const auto& other : {options.json, options.baseline}) {
            if (other && capture_file_->would_replace(*other))
                throw Error(kBadInput, "--capture needs a file of its own");
        }
    }

    void run(std::span<char* const> command_line) {
        try {
            run_points();
        } catch (const std::runtime_error&) {
            if (capture_.packets > 0) save_capture();  // The capture shows what went wrong.
            throw;
        }
        if (plan_.axis != nullptr) print_sweep(*plan_.axis, runs_);
        fmt::print("{}\n", kDisclaimer);
        if (json_file_) json_file_->write(make_record(command_line, devices_, runs_));
        if (capture_file_) save_capture();
    }

private:
    void run_points() {
        const FlowPorts ports(devices_);
        PcapBuffer* capture = capture_file_ ? &capture_ : nullptr;
        for (const Workload& workload : plan_.points) {
            print_parameters(devices_, workload, self_test_);
            if (self_test_) report_self_test(ports, workload, prompt_, capture);
            runs_.push_back(measure(ports, workload, self_test_ ? nullptr : capture));
            print_summary(runs_.back());
            if (baseline_) baseline_->compare(devices_, runs_.back());
        }
    }

    void save_capture() const {
        capture_file_->write(capture_.bytes);
        if (capture_.left_out == 0) return;
        print_warning(fmt::format("--capture left out the last {} packets, for its limit of {} MiB", capture_.left_out,
                                  PcapBuffer::kMaxBytes >> 20));
    }

    bool self_test_;
    RunPlan plan_;
    Devices devices_;
    TrafficPrompt prompt_;
    std::optional<Baseline> baseline_;
    std::optional<OutputFile> json_file_;
    std::optional<OutputFile> capture_file_;
    PcapBuffer capture_;
    std::vector<PerfResult> runs_;
};

int run_tool(int argc, char** argv) {
    CLI::App app(fmt::format("Measure how fast DPA threads change the path selectors of hash pipes.\n{}", kDisclaimer),
                 kProgram);
    PerfOptions options;
    describe_options(app, options);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() != 0) fmt::print(stderr, "doca_flow_dpa_perf: ");
        return app.exit(error) == 0 ? 0 : 2;
    }
    PerfTool(options).run({argv, static_cast<size_t>(argc)});
    return 0;
}

}  // namespace
}  // namespace softdpu::dpa_perf

int main(int argc, char** argv) {
    using namespace softdpu::dpa_perf;
    try {
        std::setvbuf(stdout, nullptr, _IOLBF, 0);
        softdpu::use_plain_log(kProgram);
        return run_tool(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", kProgram, error.what());
        const auto* ours = dynamic_cast<const softdpu::Error*>(&error);
        return ours != nullptr && ours->status() == kBadInput ? 2 : 1;
    }
}
