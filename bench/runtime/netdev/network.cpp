// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/network.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <fstream>

#include "runtime/base/error.hpp"

namespace softdpu::bench {

bool gain_network_rights() {
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    if (::unshare(CLONE_NEWNET) != 0) {
        if (::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
        std::ofstream("/proc/self/setgroups") << "deny";
        std::ofstream("/proc/self/uid_map") << fmt::format("0 {} 1", user);
        std::ofstream("/proc/self/gid_map") << fmt::format("0 {} 1", group);
    }
    return ::access("/dev/net/tun", R_OK | W_OK) == 0;
}

std::string run_command(const std::string& command) {
    const CapturedOutput result =
        capture_output({.command = split(command, " ")}, RunClock::now() + std::chrono::minutes(2));
    if (!result.succeeded) throw std::runtime_error(fmt::format("`{}` failed: {}", command, result.output));
    return result.output;
}

NetworkNamespace::NetworkNamespace() {
    if (::unshare(CLONE_NEWNET) != 0) throw system_failure("unshare");
    handle_.reset(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
    // No frames but ours, and a bridge that runs at its best.
    std::ofstream("/proc/sys/net/ipv6/conf/default/disable_ipv6") << 1;
    std::ofstream("/proc/sys/net/bridge/bridge-nf-call-iptables") << 0;
}

void NetworkNamespace::enter() const {
    if (::setns(handle_.get(), CLONE_NEWNET) != 0) throw system_failure("setns");
}

std::string NetworkNamespace::path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), handle_.get()); }

Server::Server(SpawnOptions options, std::string_view greeting) {
    options.descriptors = {{STDIN_FILENO, input_.read_end.get()}, {STDOUT_FILENO, output_.write_end.get()}};
    options.parent_death_signal = SIGKILL;
    process_.emplace(options);
    output_.write_end.reset();
    pollfd wait{output_.read_end.get(), POLLIN, 0};
    for (std::string said; !said.ends_with(greeting);) {
        if (::poll(&wait, 1, 20'000) != 1 || ::read(wait.fd, &said.append(1, ' ').back(), 1) != 1)
            throw std::runtime_error(fmt::format("{} did not start: {}", options.command[0], said));
    }
}

double Server::cpu_seconds() const {
    clockid_t clock{};
    timespec used{};
    if (!process_ || ::clock_getcpuclockid(process_->pid(), &clock) != 0 || ::clock_gettime(clock, &used) != 0)
        throw std::runtime_error("a server has ended");
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) * 1e-9;
}

Network::Network(Kind kind) {
    if (kind == Kind::kBridge) run_command("ip link add name joint up type bridge");
    for (int i = 0; i < 2 && kind != Kind::kTaps; ++i) {
        run_command(fmt::format("ip link add name side{} up {} type veth peer name wire netns {}", i,
                                kind == Kind::kBridge ? "master joint" : "", ends[i].path()));
    }
    if (kind != Kind::kBridge) {
        SpawnOptions options{.command = {SOFTDPU_FIREWALL, "drop tcp 23"}};
        options.environment["SOFTDPU_PORTS"] = kind == Kind::kTaps ? "tap:side0,tap:side1" : "if:side0,if:side1";
        firewall_.emplace(options, "ready");
    }
    for (int i = 0; i < 2; ++i) {
        middle_.enter();
        if (kind == Kind::kTaps) run_command(fmt::format("ip link set side{} netns {} name wire", i, ends[i].path()));
        ends[i].enter();
        run_command(fmt::format("ip address add 192.0.2.{}/24 dev wire", i + 1));
        run_command(fmt::format("ip link set wire address 02:00:00:00:00:0{} up", i + 1));
    }
}

}  // namespace softdpu::bench
