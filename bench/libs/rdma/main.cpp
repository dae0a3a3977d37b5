// SPDX-License-Identifier: Apache-2.0
// RDMA reads and writes of 1 MiB beside process_vm_readv and ucx_perftest. docs/performance.md has the figures.
#include <doca_rdma.h>
#include <sys/uio.h>

#include "libs/comch/process.hpp"
#include "libs/comch/ucx_perftest.hpp"
#include "libs/dma/copier.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kMebibyte = 1 << 20;

void say_bytes(const Child& line, const void* bytes, size_t size) {
    line.say(static_cast<double>(size));
    for (size_t i = 0; i < size; ++i) line.say(static_cast<const uint8_t*>(bytes)[i]);
}

std::vector<uint8_t> hear_bytes(const Child& line) {
    std::vector<uint8_t> bytes(static_cast<size_t>(line.hear()));
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(line.hear());
    return bytes;
}

/// A connected context and a mebibyte of the heap. What it makes lasts until the process ends.
struct RdmaEnd {
    explicit RdmaEnd(const Child& line) {
        constexpr uint32_t kAccess =
            DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE;
        mmap = copier.map(memory, kAccess);
        ok(doca_pe_create(&engine));
        ok(doca_buf_inventory_create(4, &inventory));
        ok(doca_buf_inventory_start(inventory));
        ok(doca_rdma_create(copier.device(), &rdma));
        ok(doca_rdma_set_permissions(rdma, kAccess));
        const auto ignore = [](auto*, doca_data, doca_data) {};
        ok(doca_rdma_task_read_set_conf(rdma, ignore, ignore, 1));
        ok(doca_rdma_task_write_set_conf(rdma, ignore, ignore, 1));
        ok(doca_pe_connect_ctx(engine, doca_rdma_as_ctx(rdma)));
        ok(doca_ctx_start(doca_rdma_as_ctx(rdma)));
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_rdma_export(rdma, &descriptor, &size, &connection));
        say_bytes(line, descriptor, size);
        const std::vector<uint8_t> other = hear_bytes(line);
        ok(doca_rdma_connect(rdma, other.data(), other.size(), connection));
    }

    /// One task at a time, from submit to callback.
    Contender contender(bool reads, doca_mmap* remote) const {
        doca_mmap* from = reads ? remote : mmap;
        doca_mmap* to = reads ? mmap : remote;
        doca_buf* source = nullptr;
        doca_buf* destination = nullptr;
        ok(doca_buf_inventory_buf_get_by_data(inventory, from, Copier::start_of(from), kMebibyte, &source));
        ok(doca_buf_inventory_buf_get_by_addr(inventory, to, Copier::start_of(to), kMebibyte, &destination));
        doca_rdma_task_read* read = nullptr;
        doca_rdma_task_write* write = nullptr;
        ok(reads ? doca_rdma_task_read_allocate_init(rdma, connection, source, destination, {}, &read)
                 : doca_rdma_task_write_allocate_init(rdma, connection, source, destination, {}, &write));
        doca_task* task = reads ? doca_rdma_task_read_as_task(read) : doca_rdma_task_write_as_task(write);
        return [=, this](size_t count) {
            for (; count > 0; --count) {
                ok(doca_buf_reset_data_len(destination));
                ok(doca_task_submit(task));
                for (size_t open = 1; open > 0; ok(doca_pe_get_num_inflight_tasks(engine, &open)))
                    doca_pe_progress(engine);
                ok(doca_task_get_status(task));
            }
        };
    }

    Copier copier;
    std::vector<uint8_t> memory = std::vector<uint8_t>(kMebibyte, 1);
    doca_mmap* mmap = nullptr;
    doca_pe* engine = nullptr;
    doca_buf_inventory* inventory = nullptr;
    doca_rdma* rdma = nullptr;
    doca_rdma_connection* connection = nullptr;
};

/// Says the seconds of a read and of a write, each followed by those of the bare system call.
void request(const Child& report) {
    const Child responder([](const Child& line) {
        pin(1);
        const RdmaEnd end(line);
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_mmap_export_rdma(end.mmap, end.copier.device(), &descriptor, &size));
        say_bytes(line, descriptor, size);
        line.say(::getpid());
        line.hear();
    });
    pin(0);
    auto& end = *new RdmaEnd(responder);
    const std::vector<uint8_t> descriptor = hear_bytes(responder);
    const auto pid = static_cast<pid_t>(responder.hear());
    doca_mmap* remote = nullptr;
    ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), end.copier.device(), &remote));
    const iovec here{end.memory.data(), kMebibyte};
    const iovec there{Copier::start_of(remote), kMebibyte};
    for (const bool reads : {true, false}) {
        const Contender bare = [&](size_t count) {
            for (; count > 0; --count)
                checked((reads ? ::process_vm_readv : ::process_vm_writev)(pid, &here, 1, &there, 1, 0),
                        "process_vm_readv");
        };
        for (const double seconds : race({end.contender(reads, remote), bare}, 31)) report.say(seconds);
    }
}

void measure(const char* transport, const char* ucx_transports) {
    std::array<double, 4> seconds{};
    {
        const Child requester([&](const Child& report) {
            ::setenv("SOFTDPU_TRANSPORT", transport, 1);
            if (ucx_transports != nullptr) ::setenv("UCX_TLS", ucx_transports, 1);
            request(report);
        });
        for (double& each : seconds) each = requester.hear();
    }
    const std::string name = ucx_transports != nullptr ? fmt::format("{} on {}", transport, ucx_transports) : transport;
    for (const bool reads : {true, false}) {
        const double ours = seconds[reads ? 0 : 2];
        const auto show = [&](std::string_view peer, double theirs) {
            fmt::print("{:<12}{:<7}{:>6.2f}  {:<32}{:>6.2f}{:>8.2f}\n", name, reads ? "read" : "write",
                       kMebibyte / ours / 1e9, peer, kMebibyte / theirs / 1e9, theirs / ours);
            std::fflush(stdout);
        };
        if (name == "shm") show(reads ? "process_vm_readv" : "process_vm_writev", seconds[reads ? 1 : 3]);
        if (name == "shm") continue;
        const char* layer = name == "ucx" ? "sm" : "tcp";
        for (const char* test : {reads ? "ucp_get" : "ucp_put_bw", "tag_bw"}) {
            const std::string flags =
                fmt::format("-t {} -s {} -O 32 -w 32 -n {}", test, kMebibyte, name == "ucx" ? 4000 : 300);
            show(fmt::format("ucx_perftest {} on {}", test, layer), ucx_perftest_seconds(layer, flags).value_or(NAN));
        }
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char**) try {
    using softdpu::bench::measure;
    if (argc > 1) throw std::runtime_error("it takes no arguments");
    fmt::print("RDMA of 1 MiB on {}, in GB/s, beside a peer, and their ratio\n", softdpu::bench::cpu_name());
    std::fflush(stdout);
    measure("shm", nullptr);
    measure("tcp", nullptr);
    measure("ucx", nullptr);
    measure("ucx", "tcp");
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_rdma: %s\n", error.what());
    return 1;
}
