// SPDX-License-Identifier: Apache-2.0
// doca_urom_daemon: pairs with hosts, and starts and reaps their workers. No command passes through it. With --group
// it serves no node itself, and starts such a daemon for each node of that group's users.
#include <fmt/format.h>
#include <sys/resource.h>

#include "runtime/base/log.hpp"
#include "services/urom/daemon/node_daemon.hpp"
#include "services/urom/process_setup.hpp"
#include "services/urom/shared/shared_daemon.hpp"

namespace softdpu::urom {
namespace {

int run_daemon(int argc, char** argv) {
    UromDaemonOptions options;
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
    std::vector<RepresentedFunction> functions;
    if (const Status status = find_representors(options.representor, functions); status != DOCA_SUCCESS)
        return status == DOCA_ERROR_NOT_FOUND ? 2 : 1;
    return options.group ? serve_group(options, signals) : serve_node(options, functions, signals);
}

}  // namespace
}  // namespace softdpu::urom

int main(int argc, char** argv) try {
    return softdpu::urom::run_daemon(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "doca_urom_daemon: {}\n", error.what());
    return 1;
}
