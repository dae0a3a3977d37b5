// SPDX-License-Identifier: Apache-2.0
// No byte lands where it no longer may. On `shm` an importer writes directly; elsewhere the exporter serves it.
#include <sys/mman.h>

#include <csignal>

#include "libs/rdma/end.hpp"
#include "runtime/life/process.hpp"

namespace softdpu::test {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr size_t kSize = 1 << 16;
constexpr const char* kSuccessorVariable = "SOFTDPU_TEST_SUCCESSOR";

/// Zeros, at an address that is free in every process.
std::span<uint8_t> map_fixed_pages() {
    void* pages = ::mmap(reinterpret_cast<void*>(uintptr_t{0x2000000000}), kSize, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (pages == MAP_FAILED) throw std::runtime_error("the address is taken");
    return {static_cast<uint8_t*>(pages), kSize};
}

/// This program as an exporter's successor: it stops itself, and then exits with whether its pages were written.
[[gnu::constructor]] void succeed_exporter() {
    if (std::getenv(kSuccessorVariable) == nullptr) return;
    const auto memory = map_fixed_pages();
    ::raise(SIGSTOP);
    ::_exit(std::ranges::count(memory, 0) == kSize ? 0 : 1);
}

TEST_P(Life, NoByteLandsAfterAnExec) {
    Peer host([](Peer& line) {
        Bench bench;
        line.say(export_of(bench, bench.map(map_fixed_pages(), kAcrossPci)));
        line.hear();
        ::setenv(kSuccessorVariable, "", 1);
        ::execl("/proc/self/exe", "successor", nullptr);
    });
    DmaBench bench;
    const Imported remote(bench, host.hear());
    doca_buf* source = bench.source(Bytes(kSize, 1));
    ok(bench.copy(source, remote.empty()));
    host.say();
    bench.progress_until([&] { return bench.copy(source, remote.empty()), is_suspended(host); });
    EXPECT_EQ(bench.copy(source, remote.empty()), DOCA_ERROR_IO_FAILED);
    resume(host);
    EXPECT_EQ(end_of(host), 0);
}

TEST_P(Life, NoByteLandsInPagesThatReplaceAnExport) {
    Peer host([](Peer& line) {
        const std::string errors = errors_of([&] {
            Bench bench;
            const auto memory = map_fixed_pages();
            line.say(export_of(bench, bench.map(memory, kAcrossPci)));
            line.hear();
            ::munmap(memory.data(), kSize);
            map_fixed_pages();
            line.say();
            line.hear();
            EXPECT_EQ(std::ranges::count(memory, 0), kSize);
        });
        EXPECT_THAT(errors, HasSubstr("[memory-remapped]"));
    });
    DmaBench bench;
    const Imported remote(bench, host.hear());
    doca_buf* source = bench.source(Bytes(kSize, 1));
    ok(bench.copy(source, remote.empty()));
    host.say();
    bench.progress_until([&] { return bench.copy(source, remote.empty()), host.has_spoken(); });
    EXPECT_EQ(bench.copy(source, remote.empty()), DOCA_ERROR_IO_FAILED);
    host.say();
    host.join();
}

TEST_P(Life, ASuspendedImporterNeitherHoldsUpAStopNorWritesLater) {
    constexpr int kRounds = 10;
    Peer dpu([](Peer& line) {
        DmaBench bench;
        doca_buf* source = bench.source(Bytes(kSize, 1));
        for (int round = 0; round < kRounds; ++round) {
            const Imported remote(bench, line.hear());
            ok(bench.copy(source, remote.empty()));
            line.say();
            bench.progress_until([&] { return bench.copy(source, remote.empty()) != DOCA_SUCCESS; });
            line.say();
        }
    });
    Bench bench;
    for (int round = 0; round < kRounds; ++round) {
        const auto memory = bench.keep(Bytes(kSize));
        doca_mmap* mmap = bench.map(memory, kAcrossPci);
        dpu.say(export_of(bench, mmap));
        dpu.hear();
        ::usleep(100 * round);
        suspend(dpu);
        ok(doca_mmap_stop(mmap));
        std::ranges::fill(memory, 0);
        resume(dpu);
        dpu.hear();
        EXPECT_EQ(std::ranges::count(memory, 0), kSize);
    }
    dpu.join();
}

TEST(Suspension, OfAnExporterDoesNotHoldUpDirectAccess) {
    const ScratchFolder folder;
    const ScopedVariable node("SOFTDPU_DIR", folder.path() / "node");
    Peer host([](Peer& line) {
        Bench bench;
        const auto memory = bench.keep(Bytes(8));
        doca_mmap* other = bench.map(bench.keep(Bytes(8)), kAcrossPci);
        line.say(export_of(bench, bench.map(memory, kAcrossPci)));
        line.say(export_of(bench, other));
        line.hear();
        ok(doca_mmap_stop(other));
        line.say();
        line.hear();
        EXPECT_THAT(memory, Each(1));
    });
    DmaBench bench;
    const Imported lasting(bench, host.hear());
    const Imported stopped(bench, host.hear());
    host.say();
    host.hear();
    suspend(host);
    EXPECT_EQ(bench.copy(bench.source(Bytes(8, 1)), lasting.empty()), DOCA_SUCCESS);
    EXPECT_EQ(bench.copy(bench.source(Bytes(8, 1)), stopped.empty()), DOCA_ERROR_IO_FAILED);
    resume(host);
    host.say();
    host.join();
}

TEST_P(Life, AConnectionReachesOnlyItsPeersExports) {
    Peer third([](Peer& line) {
        rdma::End end;
        const auto memory = end.keep(Bytes(8));
        line.say(end.share(end.map(memory, rdma::kEverything)));
        line.hear();
        EXPECT_THAT(memory, Each(0));
    });
    rdma::End one;
    rdma::End other;
    one.join(other);
    POST(one, write, one.connection, one.source({1}), Imported(one, third.hear()).buf);
    refused(one.wait(), DOCA_ERROR_NOT_PERMITTED, {"another process"});
    third.say();
    third.join();
}

TEST_P(Life, AnExportOfAnImportHasOnlyItsOwnRightsAndLife) {
    Peer host([](Peer& line) {
        Bench bench;
        const auto memory = bench.keep(Bytes(8, 3));
        line.say(export_of(bench, bench.map(memory, kAcrossPci | rdma::kRead)));
        line.hear();
        EXPECT_THAT(memory, Each(3));
    });
    rdma::End dpu;
    rdma::End target;
    const Bytes descriptor = host.hear();
    doca_mmap* across_pci = nullptr;
    ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), dpu.device, &across_pci));
    doca_mmap* remote = target.import(dpu.share(across_pci));
    const auto read = [&] {
        POST(target, read, target.connection, target.part(remote, 0, 8, true), target.destination(8));
        return target.wait();
    };
    dpu.join(target);
    POST(target, write, target.connection, target.source({1}), target.part(remote, 0, 8, false));
    EXPECT_EQ(target.wait(), DOCA_ERROR_NOT_PERMITTED);
    dpu.join(target);
    EXPECT_EQ(read(), DOCA_SUCCESS);
    ok(doca_mmap_destroy(across_pci));
    EXPECT_EQ(read(), DOCA_ERROR_IO_FAILED);
    host.say();
    host.join();
}

TEST_P(Life, AWriteWithImmediateThatFindsNoReceiveChangesNoByte) {
    for (const uint8_t retries : Bytes{0, 1}) {
        rdma::End one([&](doca_rdma* rdma) { return doca_rdma_set_rnr_retry_count(rdma, retries); });
        rdma::End other;
        one.join(other);
        const auto memory = other.keep(Bytes(8, 3));
        const Imported remote(one, other.share(other.map(memory, rdma::kEverything)));
        POST(one, write_imm, one.connection, one.source(Bytes(8, 1)), remote.buf, 5);
        EXPECT_EQ(one.wait(), DOCA_ERROR_IO_FAILED);
        EXPECT_THAT(memory, Each(3));
    }
}

}  // namespace
}  // namespace softdpu::test
