// SPDX-License-Identifier: Apache-2.0
// DMA tasks against memcpy, and against process_vm_readv and process_vm_writev, on the same memory.
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>

#include "copier.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kSizes[] = {64, 4 << 10, 64 << 10, 1 << 20};
constexpr size_t kLargest = 1 << 20;

std::span<uint8_t> filled_pages(uint8_t byte) {
    void* pages = ::mmap(nullptr, kLargest, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return {static_cast<uint8_t*>(std::memset(pages, byte, kLargest)), kLargest};
}

/// A process that exports memory and sleeps until this object is destroyed.
class Exporter {
public:
    Exporter() {
        int ends[2];
        if (::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) throw std::runtime_error("socketpair failed");
        pid_ = ::fork();
        if (pid_ < 0) throw std::runtime_error("fork failed");
        line_ = ends[pid_ == 0 ? 1 : 0];
        ::close(ends[pid_ == 0 ? 0 : 1]);
        if (pid_ == 0) serve();
    }
    Exporter(const Exporter&) = delete;
    Exporter& operator=(const Exporter&) = delete;
    ~Exporter() {
        ::close(line_);
        ::waitpid(pid_, nullptr, 0);
    }

    pid_t pid() const { return pid_; }

    doca_mmap* import(doca_dev* device) const {
        char descriptor[4096];
        const ssize_t size = ::recv(line_, descriptor, sizeof(descriptor), 0);
        if (size <= 0) throw std::runtime_error("the exporter failed");
        doca_mmap* mmap = nullptr;
        ok(doca_mmap_create_from_export(nullptr, descriptor, static_cast<size_t>(size), device, &mmap));
        return mmap;
    }

private:
    [[noreturn]] void serve() const {
        const Copier copier;
        doca_mmap* mmap = copier.map(filled_pages(3));
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_mmap_export_pci(mmap, copier.device(), &descriptor, &size));
        ::send(line_, descriptor, size, MSG_NOSIGNAL);
        char nothing = 0;
        ::recv(line_, &nothing, 1, 0);
        ok(doca_mmap_destroy(mmap));
        ::_exit(0);
    }

    pid_t pid_;
    int line_;
};

void show(std::string_view what, size_t size, const Contender& ours, const Contender& baseline, int rounds) {
    const auto times = race({ours, baseline}, rounds, 0.002);
    const auto rate = [size](double seconds) { return static_cast<double>(size) / seconds / 1e9; };
    fmt::print("{:<28}{:>8} {:10.0f} {:8.2f} {:14.2f} {:7.3f}x\n", what, size, times[0] * 1e9, rate(times[0]),
               rate(times[1]), times[1] / times[0]);
}

Contender bare_memcpy(void* to, const void* from, size_t size) {
    return [=](size_t count) {
        for (; count > 0; --count) {
            std::memcpy(to, from, size);
            asm volatile("" : : : "memory");
        }
    };
}

Contender bare_call(decltype(&::process_vm_readv) call, pid_t pid, iovec ours, iovec theirs) {
    return [=](size_t count) {
        for (; count > 0; --count) {
            if (call(pid, &ours, 1, &theirs, 1, 0) != static_cast<ssize_t>(ours.iov_len))
                throw std::system_error(errno, std::generic_category(), "the baseline needs process_vm_readv");
        }
    };
}

int run(int argc, char** argv) {
    int rounds = 101;
    CLI::App app("Compare DMA tasks with bare copies. SOFTDPU_TRANSPORT chooses the transport");
    app.add_option("--rounds", rounds, "Rounds for each figure, of which the median counts")
        ->check(CLI::Range(1, 10000));
    CLI11_PARSE(app, argc, argv);

    const Exporter exporter;
    const Copier copier;
    const auto from = filled_pages(1);
    const auto to = filled_pages(2);
    doca_mmap* source = copier.map(from);
    doca_mmap* destination = copier.map(to);
    doca_mmap* remote = exporter.import(copier.device());

    fmt::print("{}\n{:<28}{:>8} {:>10} {:>8} {:>14} {:>8}\n", cpu_name(), "task, and its baseline", "bytes", "ns",
               "GB/s", "baseline GB/s", "ratio");
    for (const size_t size : kSizes) {
        show("local, memcpy", size, copier.contender(source, destination, size),
             bare_memcpy(to.data(), from.data(), size), rounds);
    }
    for (const size_t size : kSizes) {
        show("read, process_vm_readv", size, copier.contender(remote, destination, size),
             bare_call(::process_vm_readv, exporter.pid(), {to.data(), size}, {Copier::start_of(remote), size}),
             rounds);
    }
    for (const size_t size : kSizes) {
        show("write, process_vm_writev", size, copier.contender(source, remote, size),
             bare_call(::process_vm_writev, exporter.pid(), {from.data(), size}, {Copier::start_of(remote), size}),
             rounds);
    }
    // Where a large block from malloc lies in its page.
    constexpr size_t kShift = 16;
    doca_mmap* shifted = copier.map(to.subspan(kShift));
    for (const size_t size : {size_t{32} << 10, size_t{64} << 10, kLargest / 2}) {
        show("the read, shifted 16 bytes", size, copier.contender(remote, shifted, size),
             bare_call(::process_vm_readv, exporter.pid(), {&to[kShift], size}, {Copier::start_of(remote), size}),
             rounds);
    }
    return 0;
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) {
    try {
        return softdpu::bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu_bench_dma: {}\n", error.what());
        return 1;
    }
}
