// SPDX-License-Identifier: Apache-2.0
// The orchestrator beside running a program directly, remote entries beside empty calls, and batches of entries beside
// single ones. All on loopback. docs/performance.md has the method and the figures.
#include <arpa/inet.h>
#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <spawn.h>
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
#include "softdpu_flow_rules.grpc.pb.h"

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

using Stub = DocaFlow::Stub;

template <class Reply>
Reply must(Reply reply) {
    expect(reply.success(), reply.message());
    return reply;
}

uint64_t create_pipe(Stub& flow, DocaFlowPipeType type) {
    DocaFlowPipeCreateRequest pipe;
    pipe.mutable_cfg()->mutable_attr()->set_type(type);
    pipe.mutable_cfg()->mutable_attr()->set_nb_flows(1 << 22);
    set_tuple(*pipe.mutable_cfg()->mutable_match(), UINT32_MAX);
    pipe.mutable_fwd()->set_type(FWD_DROP);
    return must(call(flow, &Stub::DocaFlowPipeCreate, pipe)).pipe_id();
}

void destroy_pipe(Stub& flow, uint64_t id) {
    DocaFlowPipeDestroyRequest request;
    request.set_pipe_id(id);
    must(call(flow, &Stub::DocaFlowPipeDestroy, request));
}

/// Returns the seconds that an entry takes.
double measure_single_entries(const Server& server) {
    Stub flow(server.channel);
    DocaOrchestration::Stub health(server.channel);
    DocaFlowPipeAddEntryRequest entry;
    entry.set_pipe_id(create_pipe(flow, PIPE_BASIC));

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
    destroy_pipe(flow, entry.pipe_id());
    return seconds[0];
}

constexpr uint32_t kBatch = 10'000;

/// Spreads the rules' numbers over the addresses, so that no table gets them in order.
uint32_t scattered(uint32_t number) { return number * 2'654'435'761U; }

void fill_messages(v1::AddEntriesRequest& batch, uint64_t pipe, uint32_t first) {
    for (uint32_t number = first; number < first + kBatch; ++number) {
        DocaFlowPipeAddEntryRequest& entry = *batch.add_entries()->mutable_basic();
        entry.set_pipe_id(pipe);
        set_tuple(*entry.mutable_match(), scattered(number));
    }
}

void add_columns(v1::Addition& rows, uint32_t first, std::initializer_list<std::string_view> fields) {
    for (const std::string_view field : fields) {
        v1::Column& column = *rows.add_columns();
        column.set_field(fmt::format("match.outer.{}", field));
        const uint32_t mask = field.ends_with("port") ? UINT16_MAX : UINT32_MAX;
        for (uint32_t number = first; number < first + kBatch; ++number) column.add_values(scattered(number) & mask);
    }
}

void fill_columns(v1::AddEntriesRequest& batch, uint64_t pipe, uint32_t first) {
    v1::Addition& rows = *batch.add_entries();
    rows.mutable_basic()->set_pipe_id(pipe);
    set_tuple(*rows.mutable_basic()->mutable_match(), 0);
    add_columns(rows, first, {"ip4.src_ip", "ip4.dst_ip", "tcp.l4_port.src_port", "tcp.l4_port.dst_port"});
}

/// Each rule has a source address, a destination's /24, and the destination ports from 1024 up.
void fill_acl(v1::AddEntriesRequest& batch, uint64_t pipe, uint32_t first) {
    v1::Addition& rows = *batch.add_entries();
    v1::AclEntryRequest& rule = *rows.mutable_acl();
    rule.set_pipe_id(pipe);
    set_tuple(*rule.mutable_match(), 0);
    set_tuple(*rule.mutable_match_mask(), UINT32_MAX);
    rule.mutable_match()->mutable_outer()->mutable_tcp()->mutable_l4_port()->set_dst_port(htons(1024));
    rule.mutable_match_mask()->mutable_outer()->mutable_tcp()->mutable_l4_port()->set_src_port(0);
    rule.mutable_match_mask()->mutable_outer()->mutable_ip4()->set_dst_ip(htonl(0xffffff00));
    add_columns(rows, first, {"ip4.src_ip", "ip4.dst_ip"});
}

/// Fills a new pipe and empties it again, five times. The times include the client's work on its messages.
void measure_batches(const Server& server, std::string_view name, DocaFlowPipeType type, uint32_t count,
                     void (*fill)(v1::AddEntriesRequest&, uint64_t, uint32_t), double single_seconds) {
    Stub flow(server.channel);
    v1::FlowRules::Stub rules(server.channel);
    std::vector<double> adding;
    std::vector<double> removing;
    for (int round = 0; round < 5; ++round) {
        const uint64_t pipe = create_pipe(flow, type);
        std::vector<v1::RemoveEntriesRequest> removals;
        const double start = seconds_now();
        for (uint32_t first = 0; first < count; first += kBatch) {
            v1::AddEntriesRequest batch;
            fill(batch, pipe, first);
            const v1::BatchResponse reply = must(call(rules, &v1::FlowRules::Stub::AddEntries, batch));
            expect(reply.entry_ids_size() == kBatch, "a batch has lost entries");
            *removals.emplace_back().mutable_entry_ids() = reply.entry_ids();
        }
        const double middle = seconds_now();
        for (const auto& removal : removals) must(call(rules, &v1::FlowRules::Stub::RemoveEntries, removal));
        adding.push_back((middle - start) / count);
        removing.push_back((seconds_now() - middle) / count);
        destroy_pipe(flow, pipe);
    }
    fmt::print("{} {}: {:.0f} added a second, {:.0f} times single calls; {:.0f} removed\n", count, name,
               1 / median(adding), single_seconds / median(adding), 1 / median(removing));
}

void measure_python(const std::string& address) {
    std::fflush(stdout);
    const std::vector<std::string> command = {runtime_folder() / "../../bin/softdpu", "run", "--", PYTHON_CLIENT,
                                              address};
    const std::vector<char*> argv = as_argv(command);
    pid_t pid = 0;
    int status = 0;
    expect(::posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ) == 0 &&
               ::waitpid(pid, &status, 0) == pid && status == 0,
           "the Python client failed");
}

void measure_entries() {
    const Server server({"doca_flow_grpc", "-g", on_loopback(kFirstPort)}, kFirstPort);
    Stub flow(server.channel);
    DocaFlowCfg config;
    config.set_queues(1);
    config.set_mode_args("vnf,hws");
    must(call(flow, &Stub::DocaFlowInit, config));
    must(call(flow, &Stub::DocaFlowPortStart));
    const double single = measure_single_entries(server);
    measure_batches(server, "entries as messages", PIPE_BASIC, 1'000'000, fill_messages, single);
    measure_batches(server, "entries as columns", PIPE_BASIC, 1'000'000, fill_columns, single);
    measure_batches(server, "ACL rules as columns", PIPE_ACL, 100'000, fill_acl, single);
    measure_python(on_loopback(kFirstPort));
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try {
    const std::string_view part = argc > 1 ? argv[1] : "";
    if (argc > 2 || (argc == 2 && part != "entries" && part != "daemon"))
        throw std::runtime_error(
            "it takes 'entries', 'daemon' or nothing, and runs for two minutes on ports 23100 to 23200");
    ::unsetenv("SOFTDPU_PORTS");
    fmt::print("gRPC on {}\n", softdpu::bench::cpu_name());
    if (part != "daemon") softdpu::bench::measure_entries();
    if (part != "entries") softdpu::bench::measure_daemon();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_grpc: %s\n", error.what());
    return 1;
}
