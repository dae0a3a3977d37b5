// SPDX-License-Identifier: Apache-2.0
#include "services/urom/mpi/offload/node_daemon.hpp"

#include <unistd.h>

#include "libs/urom/protocol/daemon_lookup.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/subprocess.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::urom::mpi {
namespace {

/// A launcher binds each rank to a core, but the node's workers must not all share the first rank's.
cpu_set_t cpus_of_the_job() {
    cpu_set_t own{};
    cpu_set_t launchers{};
    ::sched_getaffinity(0, sizeof(own), &own);
    ::sched_getaffinity(::getppid(), sizeof(launchers), &launchers);
    CPU_OR(&own, &own, &launchers);
    return own;
}

}  // namespace

bool node_has_daemon() {
    std::string remote;
    return settings::kNode.read(remote) != DOCA_SUCCESS || !remote.empty() || DaemonRecord::find();
}

bool machine_has_shared_daemon() {
    std::string socket;
    return settings::kUromSocket.read(socket) == DOCA_SUCCESS && ::access(socket.c_str(), W_OK) == 0;
}

PrivateDaemon::PrivateDaemon(bool spans_machines) {
    Environment environment = current_environment();
    environment.erase("LD_PRELOAD");
    if (spans_machines) environment.try_emplace("UCX_NET_DEVICES", "all");
    PipeEnds input = make_pipe();
    lifeline_ = std::move(input.write_end);
    node_ = capture_output({.command = {runtime_folder() / "softdpu-private-daemon"},
                            .environment = environment,
                            .descriptors = {{STDIN_FILENO, input.read_end.get()}},
                            .close_other_descriptors = true,
                            .signals = {},
                            .cpus = cpus_of_the_job()},
                           link::deadline_after(std::chrono::seconds(30)))
                .output;
    if (node_.empty()) throw Error(DOCA_ERROR_INITIALIZATION, "a private doca_urom_daemon did not start");
}

}  // namespace softdpu::urom::mpi
