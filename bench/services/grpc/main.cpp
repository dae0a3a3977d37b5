// SPDX-License-Identifier: Apache-2.0
// The orchestrator beside running a program directly, and remote entries beside empty calls. All on loopback.
// docs/performance.md has the method and the figures.
#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "common.grpc.pb.h"
#include "doca_flow.grpc.pb.h"
#include "doca_grpc_orchestrator.grpc.pb.h"
#include "measure.hpp"
#include "runtime/base/process.hpp"
#include "services/orchestrator/server/sockets.hpp"

namespace softdpu::bench {
namespace {

/// Below the ports that Linux gives to connections.
constexpr uint16_t kFirstPort = 23100;

void expect(bool holds, const std::string& otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
}

template <class Stub, class Request, class Reply>
Reply call(Stub& stub, grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
           const std::type_identity_t<Request>& request = {}) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
    Reply reply;
    const grpc::Status status = (stub.*method)(&context, request, &reply);
    expect(status.ok(), status.error_message());
    return reply;
}

/// A program of this installation that listens at `port`.
class Server {
public:
    Server(std::vector<std::string> command, uint16_t port) {
        const HostPort address{"127.0.0.1", port};
        expect(orchestrator::try_bind(address) == 0, address.text() + " is taken");
        command[0] = runtime_folder() / "../../bin" / command[0];
        const std::vector<char*> argv = as_argv(command);
        const int sink = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
        pid = ::fork();
        if (pid == 0) {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            ::dup2(sink, STDOUT_FILENO);
            ::execv(argv[0], argv.data());
            ::_exit(127);
        }
        ::close(sink);
        expect(pid > 0, "cannot fork");
        for (const double deadline = seconds_now() + 10; !orchestrator::find_listener(address); ::usleep(200))
            expect(seconds_now() < deadline, command[0] + " did not start");
        grpc::ChannelArguments settings;
        settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
        settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
        channel = grpc::CreateCustomChannel("ipv4:" + address.text(), grpc::InsecureChannelCredentials(), settings);
    }
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server() {
        channel.reset();
        ::kill(pid, SIGTERM);
        ::waitpid(pid, nullptr, 0);
    }

    std::string resources() const {
        const std::filesystem::path folder = fmt::format("/proc/{}", pid);
        size_t children = 0;
        for (const auto& thread : std::filesystem::directory_iterator(folder / "task")) {
            std::ifstream list(thread.path() / "children");
            children += std::distance(std::istream_iterator<int>(list), {});
        }
        size_t pages = 0;
        std::ifstream(folder / "statm") >> pages >> pages;
        return fmt::format("{} descriptors, {} child processes, {} KiB resident",
                           std::distance(std::filesystem::directory_iterator(folder / "fd"), {}), children,
                           pages * ::getpagesize() / 1024);
    }

    pid_t pid = 0;
    std::shared_ptr<grpc::Channel> channel;
};

std::string on_loopback(int port) { return fmt::format("127.0.0.1:{}", port); }

void create(DocaOrchestrator::Stub& daemon, int port) {
    Args request;
    request.set_program_name("example");
    request.set_port(port);
    const RichStatus reply = call(daemon, &DocaOrchestrator::Stub::Create, request);
    expect(!reply.err_status().is_error(), reply.err_status().error_msg());
}

void destroy(DocaOrchestrator::Stub& daemon, int port) {
    Uid request;
    request.set_uid(on_loopback(port));
    const ::Status reply = call(daemon, &DocaOrchestrator::Stub::Destroy, request);
    expect(reply.error_msg().empty(), reply.error_msg());
}

double seconds_to_first_health() {
    const double start = seconds_now();
    const Server program({"softdpu_grpc_example", "-g", on_loopback(kFirstPort + 1)}, kFirstPort + 1);
    DocaOrchestration::Stub stub(program.channel);
    call(stub, &DocaOrchestration::Stub::HealthCheck);
    return seconds_now() - start;
}

void measure_daemon() {
    const std::filesystem::path config =
        std::filesystem::temp_directory_path() / fmt::format("bench-{}.conf", ::getpid());
    std::ofstream(config) << "[DOCA gRPC Programs]\nexample = softdpu_grpc_example\n[Bench]\nprograms = example\n"
                          << "server_address = " << on_loopback(kFirstPort) << "\n";
    const Server server({"doca_grpc", "--quiet", "--config", config}, kFirstPort);
    std::filesystem::remove(config);
    DocaOrchestrator::Stub daemon(server.channel);

    std::vector<double> direct;
    std::vector<double> managed;
    for (int round = 1; round <= 1000; ++round) {
        const double start = seconds_now();
        create(daemon, kFirstPort + 1);
        destroy(daemon, kFirstPort + 1);
        if (round <= 100) {
            managed.push_back(seconds_now() - start);
            direct.push_back(seconds_to_first_health());
        }
        if (round == 100 || round % 500 == 0) fmt::print("After {} rounds: {}\n", round, server.resources());
    }
    fmt::print("Create and destroy: {:.1f} ms; directly, to the first health reply: {:.1f} ms; ratio {:.2f}\n",
               median(managed) * 1e3, median(direct) * 1e3, median(managed) / median(direct));

    for (const auto action : {create, destroy}) {
        const double start = seconds_now();
        std::vector<std::future<void>> calls(100);
        for (int i = 0; i < 100; ++i)
            calls[i] = std::async(std::launch::async, action, std::ref(daemon), kFirstPort + 1 + i);
        for (auto& each : calls) each.get();
        fmt::print("{} 100 at once: {:.2f} s; then {}\n", action == create ? "Create" : "Destroy",
                   seconds_now() - start, server.resources());
    }
}

void set_tuple(DocaFlowMatch& match, uint32_t number) {
    DocaFlowHeaderFormat& outer = *match.mutable_outer();
    outer.set_l3_type(1);
    outer.set_l4_type_ext(L4_TYPE_EXT_TCP);
    outer.mutable_ip4()->set_src_ip(number);
    outer.mutable_ip4()->set_dst_ip(number);
    outer.mutable_tcp()->mutable_l4_port()->set_src_port(number & 0xffff);
    outer.mutable_tcp()->mutable_l4_port()->set_dst_port(number & 0xffff);
}

void measure_entries() {
    using Stub = DocaFlow::Stub;
    const Server server({"doca_flow_grpc", "-g", on_loopback(kFirstPort)}, kFirstPort);
    Stub flow(server.channel);
    DocaOrchestration::Stub health(server.channel);
    const auto must = [](const DocaFlowResponse& reply) {
        expect(reply.success(), reply.message());
        return reply.pipe_id();
    };
    DocaFlowCfg config;
    config.set_queues(1);
    config.set_mode_args("vnf,hws");
    must(call(flow, &Stub::DocaFlowInit, config));
    must(call(flow, &Stub::DocaFlowPortStart));
    DocaFlowPipeCreateRequest pipe;
    pipe.mutable_cfg()->mutable_attr()->set_nb_flows(1 << 22);
    set_tuple(*pipe.mutable_cfg()->mutable_match(), UINT32_MAX);
    pipe.mutable_fwd()->set_type(FWD_DROP);
    DocaFlowPipeAddEntryRequest entry;
    entry.set_pipe_id(must(call(flow, &Stub::DocaFlowPipeCreate, pipe)));

    uint32_t added = 0;
    const auto add = [&](size_t count) {
        for (size_t i = 0; i < count; ++i) {
            set_tuple(*entry.mutable_match(), ++added);
            must(call(flow, &Stub::DocaFlowPipeAddEntry, entry));
            if (added % 128 == 0) must(call(flow, &Stub::DocaFlowEntriesProcess));
        }
    };
    const auto empty = [&](size_t count) {
        for (size_t i = 0; i < count; ++i) call(health, &DocaOrchestration::Stub::HealthCheck);
    };
    const std::vector<double> seconds = race({add, empty}, 31, 0.05);
    must(call(flow, &Stub::DocaFlowEntriesProcess));
    fmt::print("Entries: {:.0f} a second; empty calls: {:.0f} a second; ratio {:.2f}\n", 1 / seconds[0], 1 / seconds[1],
               seconds[1] / seconds[0]);
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char**) try {
    if (argc > 1)
        throw std::runtime_error("it takes no arguments, and runs for about a minute on ports 23100 to 23200");
    ::unsetenv("SOFTDPU_PORTS");
    fmt::print("gRPC on {}\n", softdpu::bench::cpu_name());
    softdpu::bench::measure_entries();
    softdpu::bench::measure_daemon();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_grpc: %s\n", error.what());
    return 1;
}
