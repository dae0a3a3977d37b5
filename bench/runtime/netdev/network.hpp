// SPDX-License-Identifier: Apache-2.0
// Two network namespaces, and between them a Linux bridge or the firewall example.
#pragma once

#include <optional>
#include <string>

#include "runtime/base/subprocess.hpp"

namespace softdpu::bench {

/// Gets the right to make namespaces and TAPs, in a user namespace if need be. Returns false if there is no way.
bool gain_network_rights();

/// Runs a command to its end in the namespace that this thread is in. Throws if it fails.
std::string run_command(const std::string& command);

class NetworkNamespace {
public:
    /// Also enters it.
    NetworkNamespace();
    /// This thread's later sockets and children are in it.
    void enter() const;
    std::string path() const;

private:
    FileDescriptor handle_;
};

/// A program that runs in the background, until this is destroyed.
class Server {
public:
    /// Returns once its output has `greeting`.
    Server(SpawnOptions options, std::string_view greeting);
    double cpu_seconds() const;

private:
    PipeEnds input_ = make_pipe();
    PipeEnds output_ = make_pipe();
    std::optional<Subprocess> process_;
};

/// Each end has an interface named `wire`, with the address 192.0.2.1 or 192.0.2.2.
class Network {
public:
    enum class Kind { kBridge, kTaps, kInterfaces };

    explicit Network(Kind kind);
    /// What the firewall has used so far.
    double cpu_seconds() const { return firewall_ ? firewall_->cpu_seconds() : 0; }

    NetworkNamespace ends[2];

private:
    NetworkNamespace middle_;
    std::optional<Server> firewall_;
};

}  // namespace softdpu::bench
