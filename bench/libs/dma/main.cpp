// SPDX-License-Identifier: Apache-2.0
// DMA tasks against memcpy, and against process_vm_readv and process_vm_writev, on the same memory.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "bare_copy.hpp"
#include "copier.hpp"

namespace softdpu::bench {
namespace {

constexpr Shape kSingles[] = {{64}, {4 << 10}, {64 << 10}, {1 << 20}};
constexpr Shape kStreams[] = {{64, 4}, {64, 64}, {64, 640}, {1000, 23}, {4 << 10, 64}, {64 << 10, 64}};

/// A process that exports memory and sleeps until this object is destroyed.
class Exporter {
public:
    explicit Exporter(Pages pages) {
        int ends[2];
        if (::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) throw std::runtime_error("socketpair failed");
        pid_ = ::fork();
        if (pid_ < 0) throw std::runtime_error("fork failed");
        line_ = ends[pid_ == 0 ? 1 : 0];
        ::close(ends[pid_ == 0 ? 0 : 1]);
        if (pid_ == 0) serve(pages);
    }
    Exporter(const Exporter&) = delete;
    Exporter& operator=(const Exporter&) = delete;
    ~Exporter() {
        ::shutdown(line_, SHUT_RDWR);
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
    [[noreturn]] void serve(Pages pages) const {
        const Copier copier;
        doca_mmap* mmap = copier.map(filled_pages(pages));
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

int run(int argc, char** argv) {
    int rounds = 41;
    std::string only;
    CLI::App app("Compare DMA tasks with bare copies. SOFTDPU_TRANSPORT chooses the transport");
    app.add_option("--rounds", rounds, "Rounds for each figure, of which the median counts")
        ->check(CLI::Range(1, 10000));
    app.add_option("--only", only, "Run only the tasks whose names contain this text");
    CLI11_PARSE(app, argc, argv);

    const Exporter exporter(Pages::kPrivate);
    const Exporter sharer(Pages::kShared);
    const Exporter server(Pages::kPrivate);
    const Copier copier;
    const auto from = filled_pages();
    const auto to = filled_pages();
    doca_mmap* source = copier.map(from);
    doca_mmap* destination = copier.map(to);
    doca_mmap* remote = exporter.import(copier.device());
    doca_mmap* shared = sharer.import(copier.device());
    ::setenv("SOFTDPU_TRANSPORT", "tcp", 1);
    doca_mmap* served = server.import(copier.device());
    uint8_t* there = Copier::start_of(remote);

    const auto show = [&](std::string_view what, doca_mmap* in, doca_mmap* out, Shape shape, std::string_view name,
                          const Contender& baseline) {
        if (what.find(only) == std::string::npos) return;
        const auto times = race({copier.contender(in, out, shape), baseline}, rounds, 0.002);
        show_row(what, shape, times[0], name, times[1]);
    };
    const auto show_remote = [&](bool reads, Shape shape, const std::string& suffix = "") {
        show((reads ? "read" : "write") + suffix, reads ? remote : source, reads ? destination : remote, shape,
             reads ? "process_vm_readv" : "process_vm_writev",
             bare_calls(reads, exporter.pid(), (reads ? to : from).data(), there, shape));
    };

    show_heading();
    for (const Shape shape : kSingles)
        show("local", source, destination, shape, "memcpy", bare_memcpy(to.data(), from.data(), shape));
    for (const bool reads : {true, false}) {
        for (const Shape shape : kSingles) show_remote(reads, shape);
        for (const Shape shape : kStreams) show_remote(reads, shape);
        show_remote(reads, {64, 64, 64}, ", adjacent");
        show_remote(reads, {64, 64, 256}, ", near");
        show_remote(reads, {64, 64, 4096}, ", a page each");
    }
    // Where a large block from malloc lies in its page.
    constexpr size_t kShift = 16;
    doca_mmap* shifted = copier.map(to.subspan(kShift));
    for (const Shape shape : {Shape{32 << 10}, Shape{64 << 10}, Shape{512 << 10}}) {
        show("read, shifted", remote, shifted, shape, "process_vm_readv",
             bare_calls(true, exporter.pid(), &to[kShift], there, shape));
    }
    const auto like_shared = filled_pages(Pages::kShared);
    for (const Shape shape : {Shape{64}, {64, 64}, {4 << 10}, {64 << 10}, {1 << 20}, {1 << 20, 10}}) {
        show("shared, read", shared, destination, shape, "memcpy", bare_memcpy(to.data(), like_shared.data(), shape));
        show("shared, write", source, shared, shape, "memcpy", bare_memcpy(like_shared.data(), from.data(), shape));
    }
    for (const bool reads : {true, false}) {
        doca_mmap* in = reads ? served : source;
        doca_mmap* out = reads ? destination : served;
        for (const Shape shape : {Shape{64, 64}, {4 << 10, 64}, {64 << 10, 64}}) {
            show(reads ? "tcp, read" : "tcp, write", in, out, shape, "one task at a time",
                 [shape, single = copier.contender(in, out, {shape.size})](size_t n) { single(n * shape.depth); });
        }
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
