// SPDX-License-Identifier: Apache-2.0
// doca_grpc: starts and stops programs on the DPU side for clients on the host.
#include <sys/resource.h>

#include <CLI/CLI.hpp>

#include <csignal>
#include <future>
#include <list>

#include "runtime/base/error.hpp"
#include "runtime/base/plain_log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "services/orchestrator/daemon/daemon_log.hpp"
#include "services/orchestrator/daemon/listener.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr int kBadInput = 2;

void stop_programs(std::list<DaemonListener>& listeners) {
    std::vector<std::future<std::string>> stops;
    for (DaemonListener& listener : listeners) {
        for (const auto& instance : listener.instances().close())
            stops.push_back(std::async(std::launch::async, [instance] { return instance->stop(); }));
    }
    for (auto& stop : stops) {
        try {
            if (const std::string warning = stop.get(); !warning.empty()) daemon_log("{}", warning);
        } catch (const Error& error) {
            daemon_log("{}", error.what());
        }
    }
}

int serve(std::vector<ListenerConfig> configs, const DaemonOptions& options) {
    const sigset_t stop_signals = block_signals({SIGINT, SIGTERM, SIGHUP});
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    // Each program takes three descriptors, and three more if its port is relayed.
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        const rlim_t wanted = configs.size() * InstanceTable::kMaxRunning * 6 + 256;
        files.rlim_cur = std::min(files.rlim_max, std::max(files.rlim_cur, wanted));
        ::setrlimit(RLIMIT_NOFILE, &files);
    }

    SupervisedProcess::become_subreaper();
    std::list<DaemonListener> listeners;
    for (ListenerConfig& config : configs) {
        if (listeners.emplace_back(std::move(config), options).start() != DOCA_SUCCESS) return EXIT_FAILURE;
    }
    for (const DaemonListener& listener : listeners)
        write_all(STDOUT_FILENO, fmt::format("listening on {}\n", listener.address().text()));
    int number = 0;
    ::sigwait(&stop_signals, &number);
    daemon_log("stopping");
    stop_programs(listeners);
    return EXIT_SUCCESS;
}

int run_daemon(int argc, char** argv) {
    std::string path = "/etc/doca_grpc/doca_grpc.conf";
    bool only_check = false;
    double start_seconds = 30;
    double stop_seconds = 5;
    DaemonOptions options;
    CLI::App app("Lists, starts and stops programs on the DPU side, for doca_grpc_client.py.", "doca_grpc");
    app.set_version_flag("--version", "softdpu " SOFTDPU_VERSION);
    app.add_option("-c,--config", path, "The configuration")->type_name("FILE")->capture_default_str();
    app.add_flag("--check-config", only_check, "Print what the configuration says, and exit");
    app.add_option("--start-timeout", start_seconds, "Seconds that a program has to become healthy")
        ->check(CLI::Range(0.01, 3600.0))
        ->capture_default_str();
    app.add_option("--stop-timeout", stop_seconds, "Seconds from the destroy call to SIGTERM, and from that to SIGKILL")
        ->check(CLI::Range(0.01, 3600.0))
        ->capture_default_str();
    app.add_flag("-d,--debug", options.debug, "Also log what the programs write");
    app.add_flag("-q,--quiet", daemon_log_is_quiet, "Log only the warnings and errors of its start")->excludes("-d");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? EXIT_SUCCESS : kBadInput;
    }
    options.start_timeout = std::chrono::milliseconds(std::lround(start_seconds * 1000));
    options.stop_timeout = std::chrono::milliseconds(std::lround(stop_seconds * 1000));

    use_plain_log("doca_grpc");
    std::vector<ListenerConfig> configs;
    if (settings::check_all() != DOCA_SUCCESS || load_config(path, configs) != DOCA_SUCCESS) return kBadInput;
    if (!only_check) return serve(std::move(configs), options);
    for (const ListenerConfig& config : configs) {
        const AdmissionPolicy& admission = config.admission;
        fmt::print("{}, {}{}{}\n", config.address.text(), admission.tls.any() ? "mutual TLS" : "plaintext",
                   admission.peers.empty() ? "" : ", for ", admission.peers.text());
        for (const ProgramConfig& program : config.programs)
            fmt::print("  {} = {}{}\n", program.name, program.locate(), program.unguarded ? " (unguarded)" : "");
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace softdpu::orchestrator

int main(int argc, char** argv) try {
    return softdpu::orchestrator::run_daemon(argc, argv);
} catch (const std::exception& error) {
    std::fprintf(stderr, "doca_grpc: %s\n", error.what());
    return EXIT_FAILURE;
}
