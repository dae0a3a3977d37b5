// SPDX-License-Identifier: Apache-2.0
// softdpu-private-daemon: runs doca_urom_daemon on a new node for one MPI job. It prints the node's directory once the
// daemon is ready. When its standard input ends, however the job has ended, it stops the daemon and removes the node.
#include <unistd.h>

#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/subprocess.hpp"

namespace softdpu::urom::mpi {
namespace {

void serve(const std::string& node) {
    Environment environment = current_environment();
    environment[settings::kDir.variable] = node;
    // The user's flags come last, and so prevail.
    environment["SERVICE_ARGS"].insert(0, "--log-level 40 --queue-depth 8192 --max-workers 500 ");
    PipeEnds output = make_pipe();
    Subprocess daemon({.command = {runtime_folder() / "../../bin/doca_urom_daemon"},
                       .environment = environment,
                       .descriptors = {{STDIN_FILENO, SpawnOptions::kDevNull}, {STDOUT_FILENO, output.write_end.get()}},
                       .parent_death_signal = SIGTERM});
    output.write_end.reset();
    std::array<char, 64> text{};
    if (::read(output.read_end.get(), text.data(), text.size()) > 0) {
        write_all(STDOUT_FILENO, node);
        ::close(STDOUT_FILENO);
        std::ignore = ::read(STDIN_FILENO, text.data(), text.size());
    }
    daemon.signal(SIGTERM);
    daemon.wait_for(std::chrono::seconds(10));
}

int run() {
    // The program may wait for any child of its own, and must not find this one.
    if (const pid_t child = ::fork(); child != 0) return child > 0 ? 0 : 1;
    ::setsid();  // The launcher signals whole process groups, and this one has to clean up.
    std::signal(SIGPIPE, SIG_IGN);
    std::string node = std::filesystem::temp_directory_path() / "softdpu-mpi-XXXXXX";
    if (::mkdtemp(node.data()) == nullptr) throw system_failure("cannot make " + quote(node));
    try {
        serve(node);
    } catch (const Error& error) {
        fmt::print(stderr, "softdpu: {}\n", error.what());
    }
    std::filesystem::remove_all(node);
    return 0;
}

}  // namespace
}  // namespace softdpu::urom::mpi

int main() try { return softdpu::urom::mpi::run(); } catch (const std::exception& error) {
    fmt::print(stderr, "softdpu-private-daemon: {}\n", error.what());
    return 1;
}
