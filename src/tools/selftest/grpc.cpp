// SPDX-License-Identifier: Apache-2.0
// The daemon starts the Flow server on loopback for the client, and stops it.
#include <netinet/in.h>

#include <fstream>

#include "runtime/base/socket_address.hpp"
#include "tools/selftest/temporary_node.hpp"

namespace softdpu::tool {
namespace {

std::string free_port() {
    const FileDescriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in any{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    expect(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any), sizeof(any)) == 0,
           "cannot bind to the loopback address");
    return std::to_string(SocketAddress::local(socket.get()).numeric().port);
}

}  // namespace

std::string selftest_grpc() {
    const std::filesystem::path program = require_installed("bin/doca_grpc", "gRPC (softdpu-grpc)");
    const TemporaryNode node("shm", "any");
    const std::string config = node.folder() + "/doca_grpc.conf";
    std::ofstream(config) << "[DOCA gRPC Programs]\ndoca_flow_grpc = doca_flow_grpc\n"
                             "[Selftest]\nserver_address = 127.0.0.1:0\nprograms = doca_flow_grpc\n";
    const TestDaemon daemon({.command = {program, "--quiet", "--config", config}});
    const std::string line = daemon.first_line();
    expect(!line.empty(), "doca_grpc did not start");
    const auto client = [&](std::vector<std::string> command) {
        command.insert(command.begin(),
                       {program.parent_path() / "doca_grpc_client.py", line.substr(line.rfind(' ') + 1)});
        const CapturedOutput outcome = capture_output({.command = command});
        expect(outcome.succeeded, "doca_grpc_client.py failed");
        return outcome.output;
    };
    const std::string port = free_port();
    const std::string uid = "127.0.0.1:" + port;
    expect(client({"list"}) == "doca_flow_grpc\n", "the list of programs is wrong");
    expect(client({"create", "-p", port, "doca_flow_grpc"}) == uid + "\n", "the UID is wrong");
    expect(client({"logs", uid}).find("serving DocaFlow on " + uid) != std::string::npos, "the server's log is wrong");
    client({"destroy", uid});
    expect(client({"ps", "--all"}).find("exited with status 0") != std::string::npos,
           "the server did not exit cleanly");
    return "the client had the daemon start and stop doca_flow_grpc";
}

}  // namespace softdpu::tool
