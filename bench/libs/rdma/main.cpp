// SPDX-License-Identifier: Apache-2.0
// RDMA reads, writes and sends beside bare copies and ucx_perftest. docs/performance.md has the figures.
#include <doca_rdma.h>

#include <CLI/CLI.hpp>

#include "libs/comch/process.hpp"
#include "libs/comch/ucx_perftest.hpp"
#include "libs/dma/bare_copy.hpp"
#include "libs/dma/copier.hpp"

namespace softdpu::bench {
namespace {

struct Route {
    const char* name;
    const char* transport;
    const char* ucx_transports;
    /// What ucx_perftest runs on.
    const char* layer;
};

constexpr Route kRoutes[] = {{"shm", "shm", nullptr, "sm"},
                             {"tcp", "tcp", nullptr, "tcp"},
                             {"ucx", "ucx", nullptr, "sm"},
                             {"ucx on tcp", "ucx", "tcp", "tcp"}};

struct Work {
    std::string_view task;
    Shape shape;
    Pages pages = Pages::kPrivate;
    /// The tasks are spread over the connections.
    size_t connections = 1;
    size_t receives = shape.depth;
};

void say_bytes(const Child& line, const void* bytes, size_t size) {
    line.say(static_cast<double>(size));
    for (size_t i = 0; i < size; ++i) line.say(static_cast<const uint8_t*>(bytes)[i]);
}

std::vector<uint8_t> hear_bytes(const Child& line) {
    std::vector<uint8_t> bytes(static_cast<size_t>(line.hear()));
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(line.hear());
    return bytes;
}

/// A connected context and its memory. What it makes lasts until the process ends.
struct RdmaEnd {
    RdmaEnd(const Child& line, const Work& work, Pages pages) : memory(filled_pages(pages)) {
        constexpr uint32_t kAccess =
            DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE;
        const auto depth = static_cast<uint32_t>(work.shape.depth);
        mmap = copier.map(memory, kAccess);
        ok(doca_pe_create(&engine));
        ok(doca_rdma_create(copier.device(), &rdma));
        ok(doca_rdma_set_permissions(rdma, kAccess));
        ok(doca_rdma_set_max_num_connections(rdma, static_cast<uint16_t>(work.connections)));
        ok(doca_rdma_task_read_set_conf(rdma, Window::callback, Window::callback, depth));
        ok(doca_rdma_task_write_set_conf(rdma, Window::callback, Window::callback, depth));
        ok(doca_rdma_task_send_set_conf(rdma, Window::callback, Window::callback, depth));
        ok(doca_rdma_task_receive_set_conf(rdma, Window::callback, Window::callback, depth));
        ok(doca_pe_connect_ctx(engine, doca_rdma_as_ctx(rdma)));
        ok(doca_ctx_start(doca_rdma_as_ctx(rdma)));
        while (connections.size() < work.connections) {
            const void* descriptor = nullptr;
            size_t size = 0;
            ok(doca_rdma_export(rdma, &descriptor, &size, &connections.emplace_back()));
            say_bytes(line, descriptor, size);
            const std::vector<uint8_t> other = hear_bytes(line);
            ok(doca_rdma_connect(rdma, other.data(), other.size(), connections.back()));
        }
    }

    /// Adds a task with the operands of copy `index` of the shape.
    void add(Window& window, std::string_view task, Shape shape, size_t index, doca_mmap* remote = nullptr) const {
        doca_rdma_connection* connection = connections[index % connections.size()];
        const auto [from, to] =
            copier.operands(task == "read" ? remote : mmap, task == "write" ? remote : mmap, shape, index);
        if (doca_rdma_task_read* read = nullptr; task == "read") {
            ok(doca_rdma_task_read_allocate_init(rdma, connection, from, to, {}, &read));
            window.add(doca_rdma_task_read_as_task(read), to);
        } else if (doca_rdma_task_write* write = nullptr; task == "write") {
            ok(doca_rdma_task_write_allocate_init(rdma, connection, from, to, {}, &write));
            window.add(doca_rdma_task_write_as_task(write), to);
        } else if (doca_rdma_task_send* send = nullptr; task == "send") {
            ok(doca_rdma_task_send_allocate_init(rdma, connection, from, {}, &send));
            window.add(doca_rdma_task_send_as_task(send), nullptr);
        } else {
            doca_rdma_task_receive* receive = nullptr;
            ok(doca_rdma_task_receive_allocate_init(rdma, to, {}, &receive));
            window.add(doca_rdma_task_receive_as_task(receive), to);
        }
    }

    Copier copier;
    std::span<uint8_t> memory;
    doca_mmap* mmap = nullptr;
    doca_pe* engine = nullptr;
    doca_rdma* rdma = nullptr;
    std::vector<doca_rdma_connection*> connections;
};

/// Sleeps through reads and writes, and polls for messages.
void respond(const Child& line, const Work& work) {
    pin(1);
    const RdmaEnd end(line, work, work.pages);
    const void* descriptor = nullptr;
    size_t size = 0;
    ok(doca_mmap_export_rdma(end.mmap, end.copier.device(), &descriptor, &size));
    say_bytes(line, descriptor, size);
    line.say(::getpid());
    if (work.task != "send") return void(::pause());
    Window window(end.engine);
    for (size_t i = 0; i < work.receives; ++i) end.add(window, "receive", work.shape, i);
    window.run(SIZE_MAX / work.receives);
}

/// Says the seconds that the work takes, and then those of the bare copies.
void request(const Child& report, const Work& work) {
    const Child responder([&](const Child& line) { respond(line, work); });
    pin(0);
    auto& end = *new RdmaEnd(responder, work, Pages::kPrivate);
    const std::vector<uint8_t> descriptor = hear_bytes(responder);
    const auto pid = static_cast<pid_t>(responder.hear());
    doca_mmap* remote = nullptr;
    ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), end.copier.device(), &remote));
    Window window(end.engine);
    for (size_t i = 0; i < work.shape.depth; ++i) end.add(window, work.task, work.shape, i, remote);

    const bool reads = work.task == "read";
    uint8_t* here = end.memory.data();
    Contender bare = bare_calls(reads, pid, here, Copier::start_of(remote), work.shape);
    if (work.pages == Pages::kShared) {
        uint8_t* shared = filled_pages(Pages::kShared).data();
        bare = bare_memcpy(reads ? here : shared, reads ? shared : here, work.shape);
    }
    for (const double seconds : race({[&](size_t count) { window.run(count); }, bare}, 15, 0.005)) report.say(seconds);
}

std::pair<double, double> time_work(const Route& route, const Work& work) {
    const Child requester([&](const Child& report) {
        ::setenv("SOFTDPU_TRANSPORT", route.transport, 1);
        if (route.ucx_transports != nullptr) ::setenv("UCX_TLS", route.ucx_transports, 1);
        request(report, work);
    });
    return {requester.hear(), requester.hear()};
}

void measure(const Route& route, const Work& work, bool with_ucx) {
    const auto [ours, bare] = time_work(route, work);
    const std::string what = fmt::format("{}, {}", work.pages == Pages::kShared ? "shared" : route.name, work.task);
    const bool reads = work.task == "read";
    if (work.pages == Pages::kShared) return show_row(what, work.shape, ours, "memcpy", bare);
    const bool on_tcp = route.layer == std::string_view("tcp");
    if (work.task != "send" && !on_tcp)
        return show_row(what, work.shape, ours, reads ? "process_vm_readv" : "process_vm_writev", bare);
    const char* test = work.task == "send" ? "tag_bw" : reads ? "ucp_get" : "ucp_put_bw";
    const size_t count = (on_tcp ? size_t{300} << 20 : size_t{4000} << 20) / (work.shape.size + (on_tcp ? 8192 : 4096));
    const std::string flags = fmt::format("-t {} -s {} -O {} -w 32 -n {}", test, work.shape.size,
                                          std::max<size_t>(work.shape.depth, 32), count);
    const double theirs = with_ucx ? ucx_perftest_seconds(route.layer, flags).value_or(NAN) : NAN;
    show_row(what, work.shape, ours, fmt::format("ucx_perftest {} on {}", test, route.layer),
             theirs * static_cast<double>(work.shape.depth));
}

/// Many senders, each 4 messages deep, compete for 16 receives.
void measure_fan_in() {
    const auto work = [](size_t senders) { return Work{"send", {64, 4 * senders}, Pages::kPrivate, senders, 16}; };
    constexpr size_t kFew = 10;
    constexpr size_t kMany = 300;
    const double few = time_work(kRoutes[0], work(kFew)).first;
    show_row("300 into one", work(kMany).shape, time_work(kRoutes[0], work(kMany)).first, "10 into one",
             few * kMany / kFew);
}

/// Times doca_rdma_export while `others` more processes are connected on the node.
double time_export(size_t others) {
    const Work work{"send", {64}};
    const auto pair_up = [&](const Child& report, bool measures) {
        const Child partner(
            [&](const Child& line) { std::ignore = new RdmaEnd(line, work, Pages::kPrivate), ::pause(); });
        const auto& end = *new RdmaEnd(partner, work, Pages::kPrivate);
        ok(doca_rdma_connection_disconnect(end.connections[0]));
        const Contender exports = [&](size_t count) {
            for (; count > 0; --count) {
                const void* descriptor = nullptr;
                size_t size = 0;
                doca_rdma_connection* connection = nullptr;
                ok(doca_rdma_export(end.rdma, &descriptor, &size, &connection));
                ok(doca_rdma_connection_disconnect(connection));
            }
        };
        report.say(measures ? race({exports}, 9, 0.002)[0] : 0);
        report.hear();
    };
    std::deque<Child> bystanders;
    for (size_t i = 0; i < others; i += 2)
        bystanders.emplace_back([&](const Child& report) { pair_up(report, false); }).hear();
    return Child([&](const Child& report) { pair_up(report, true); }).hear();
}

int run(int argc, char** argv) {
    std::vector<std::string> routes{"shm", "tcp", "ucx", "ucx on tcp"};
    std::vector<std::string> tasks{"read", "write", "send", "export"};
    bool with_ucx = true;
    CLI::App app("Compare RDMA tasks with bare copies and with ucx_perftest");
    app.add_option("--transport", routes, "The transports to run")->check(CLI::IsMember(std::vector(routes)));
    app.add_option("--task", tasks, "The tasks to run")->check(CLI::IsMember(std::vector(tasks)));
    app.add_flag("!--no-perftest", with_ucx, "Leave out ucx_perftest");
    CLI11_PARSE(app, argc, argv);

    show_heading();
    for (const Route& route : kRoutes) {
        if (std::ranges::count(routes, route.name) == 0) continue;
        for (const std::string& task : tasks) {
            if (task == "export") continue;
            for (const Shape shape : {Shape{64, 64}, {4 << 10, 64}, {1 << 20, task == "send" ? 4U : 1U}})
                measure(route, {task, shape}, with_ucx);
            if (&route != kRoutes) continue;
            task == "send" ? measure_fan_in() : measure(route, {task, {1 << 20}, Pages::kShared}, with_ucx);
        }
    }
    if (std::ranges::count(tasks, "export") != 0)
        fmt::print("doca_rdma_export takes {:.0f} us beside 2 other processes, and {:.0f} us beside 20\n",
                   time_export(2) * 1e6, time_export(20) * 1e6);
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try { return softdpu::bench::run(argc, argv); } catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_rdma: %s\n", error.what());
    return 1;
}
