// SPDX-License-Identifier: Apache-2.0
// doca_urom_daemon: pairs with hosts, and starts and reaps their workers. No command passes through it.
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"
#include "services/urom/daemon/log.hpp"
#include "services/urom/daemon/reception.hpp"
#include "services/urom/service_side.hpp"

namespace softdpu::urom {
namespace {

/// Returns whether a signal asks the daemon to end.
bool sleep_on(std::vector<pollfd> interests, link::Deadline until, Crew& crew, const FileDescriptor& signals) {
    interests.push_back({signals.get(), POLLIN, 0});
    const link::Deadline deadline_of_crew = crew.arm(interests);
    ::poll(interests.data(), interests.size(), RunClock::sleep_time(std::min(until, deadline_of_crew)));
    bool ends = false;
    while (const int number = take_signal(signals)) ends |= number != SIGCHLD;
    return ends;
}

link::Json describe(const Options& options, const Catalog& catalog, const Crew& crew, const Reception& reception) {
    std::string plugins;
    for (const Catalog::Entry& plugin : catalog.plugins()) append_item(plugins, plugin.name);
    const Crew::Counters counters = crew.counters();
    return {{"kind", "urom-daemon"},       {"representor", options.representor}, {"plugins", plugins},
            {"hosts", reception.hosts()},  {"workers", counters.workers},        {"max_workers", options.max_workers},
            {"started", counters.started}, {"crashed", counters.crashed},        {"refused", counters.refused}};
}

/// Returns the exit status.
int attend(const Options& options, Catalog& catalog, Crew& crew, const FileDescriptor& signals) {
    Reception reception(options, catalog, crew);
    link::Directory* directory = nullptr;
    if (const Status status = reception.open(); status != DOCA_SUCCESS) return status == DOCA_ERROR_NOT_FOUND ? 2 : 1;
    if (link::Directory::current(directory) != DOCA_SUCCESS) return 1;
    note(DOCA_LOG_LEVEL_INFO, "softdpu {} serves the node {} with {}", kVersion, link::node_name(), options.describe());
    for (const std::string& folder : options.plugin_folders)
        note(DOCA_LOG_LEVEL_INFO, "plugin folder {}", quote(folder));
    catalog.scan();
    link::Json shown = describe(options, catalog, crew, reception);
    const link::Record record(*directory, shown);
    bool ready = false;
    do {
        reception.step();
        crew.step();
        if (reception.lost()) return 1;
        if (link::Json now = describe(options, catalog, crew, reception); now != shown)
            record.update(shown = std::move(now));
        if (catalog.settled() && !std::exchange(ready, true)) write_all(STDOUT_FILENO, "ready\n");
    } while (!sleep_on({{reception.arm(), POLLIN, 0}}, catalog.deadline(), crew, signals));
    return 0;
}

int run_daemon(int argc, char** argv) {
    Options options;
    if (const auto status = options.parse(argc, argv)) return *status;
    start_logs(options.log_level, options.sdk_log_level);
    const CallScope scope("doca_urom_daemon");
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);
    const FileDescriptor signals = catch_signals({SIGTERM, SIGINT, SIGHUP, SIGCHLD});
    // Each host and worker takes a few descriptors.
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
        ::setrlimit(RLIMIT_NOFILE, &files);
    }

    Catalog catalog(options);
    Crew crew(options, catalog);
    if (const Status status = crew.listen(); status != DOCA_SUCCESS) {
        if (status == DOCA_ERROR_ALREADY_EXIST)
            note(DOCA_LOG_LEVEL_ERROR, "the node {} has a daemon already", link::node_name());
        return 1;
    }
    const int status = attend(options, catalog, crew, signals);
    crew.close();
    for (crew.step(); !crew.empty(); crew.step()) sleep_on({}, link::Deadline::max(), crew, signals);
    note(DOCA_LOG_LEVEL_INFO, "stopped");
    return status;
}

}  // namespace
}  // namespace softdpu::urom

int main(int argc, char** argv) {
    try {
        return softdpu::urom::run_daemon(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "doca_urom_daemon: {}\n", error.what());
        return 1;
    }
}
