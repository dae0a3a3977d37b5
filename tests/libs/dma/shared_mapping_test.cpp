// SPDX-License-Identifier: Apache-2.0
// DMA on exported memory that is a shared mapping, which the importer maps too.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "libs/dma/dma_bench.hpp"
#include "libs/dma/mapped_file.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kMappedSize = 1 << 20;

using Change = std::function<void(Peer&, doca_mmap*)>;

/// Exports `memory`, and makes the change when it is spoken to.
std::function<void(Peer&)> sharer(std::span<uint8_t> memory, const Change& change = {}, uint32_t access = kPeerWrites) {
    return [=](Peer& line) {
        Bench bench("b1:00.0");
        doca_mmap* mmap = bench.map(memory, access);
        line.say(export_of(bench, mmap));
        line.hear();
        if (change) change(line, mmap);
        line.say();
        line.hear();
    };
}

/// The protection of each of this process's mappings of a file whose name has `word` in it.
std::vector<std::string> mappings_of(std::string_view word) {
    std::vector<std::string> found;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find(word) != std::string::npos) found.push_back(line.substr(line.find(' ') + 1, 4));
    }
    return found;
}

bool importer_maps(const Peer& exporter, const std::string& transport) {
    utsname system{};
    ::uname(&system);
    const bool under_checker =
        ::dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr || !mappings_of("vgpreload").empty();
    uint8_t byte = 0;
    const iovec one{&byte, 1};
    return transport != "tcp" && ::strverscmp(system.release, "6.11") >= 0 && !under_checker &&
           ::process_vm_readv(exporter.pid(), &one, 1, &one, 1, 0) == 1;
}

}  // namespace

class SharedMapping : public Linked {
protected:
    static doca_error_t write_ones(DmaBench& bench, doca_mmap* remote) {
        return bench.copy(bench.source(Bytes(kMappedSize, 1)), whole(bench, remote, false));
    }

    /// After the exporter's change, neither a read nor a write may succeed, or reach the file's last byte.
    void expect_refusal_after(const Change& change, bool reads_go_on = false) {
        Peer host(sharer(memory.bytes, change));
        DmaBench bench;
        doca_mmap* remote = import_map(bench, host.hear());
        ok(write_ones(bench, remote));
        std::ranges::fill(memory.bytes, 0);
        host.say();
        host.hear();
        EXPECT_EQ(write_ones(bench, remote), DOCA_ERROR_IO_FAILED);
        EXPECT_EQ(bench.copy(whole(bench, remote, true), bench.destination(kMappedSize)),
                  reads_go_on ? DOCA_SUCCESS : DOCA_ERROR_IO_FAILED);
        EXPECT_EQ(take_log().size(), reads_go_on ? 1U : 2U);
        uint8_t last = 0;
        EXPECT_GE(::pread(memory.file, &last, 1, kMappedSize - 1), 0);
        EXPECT_EQ(last, 0);
    }

    uint8_t* second_half() { return &memory.bytes[kMappedSize / 2]; }

    MappedFile memory{::memfd_create("shared-pages", MFD_CLOEXEC), kMappedSize};
};
SOFTDPU_ON_EACH_TRANSPORT(SharedMapping);

TEST_P(SharedMapping, OfAnyKindIsReadAndWrittenInPlace) {
    const std::string path = folder.path() / "named-pages";
    const MappedFile named(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), kMappedSize, MAP_SHARED, 64 << 10);
    const MappedFile anonymous(-1, kMappedSize);
    const std::span<uint8_t> ranges[] = {memory.bytes, named.bytes.subspan(4099, 700'001), anonymous.bytes.subspan(1)};
    Peer host([&](Peer& line) {
        Bench bench("b1:00.0");
        ::close(named.file);
        for (const auto range : ranges) line.say(export_of(bench, bench.map(range, kPeerWrites)));
        line.hear();
    });
    DmaBench bench;
    std::mt19937 random(3);
    for (const auto range : ranges) {
        doca_mmap* remote = import_map(bench, host.hear());
        const Bytes written = random_bytes(range.size(), static_cast<uint32_t>(random()));
        ok(bench.copy(bench.source(written, random_cuts(range.size(), random)), whole(bench, remote, false)));
        EXPECT_TRUE(std::ranges::equal(range, written));
        std::ranges::reverse(range);
        doca_buf* read = bench.destination(range.size(), random_cuts(range.size(), random));
        ok(bench.copy(whole(bench, remote, true), read));
        EXPECT_TRUE(std::ranges::equal(range, data_of(read)));
    }
    EXPECT_EQ(named.bytes[4098] | named.bytes[4099 + 700'001] | anonymous.bytes[0], 0);
    for (const char* name : {"shared-pages", "named-pages"})
        EXPECT_EQ(mappings_of(name).size(), !apart() && importer_maps(host, GetParam()) ? 2U : 1U) << name;
}

TEST_P(SharedMapping, IsMappedWithTheExportsRightsAndOnlyWhileImported) {
    Peer host(sharer(memory.bytes, {}, DOCA_ACCESS_FLAG_PCI_READ_ONLY));
    struct flock lock{};
    lock.l_type = F_WRLCK;
    ASSERT_EQ(::fcntl(memory.file, F_SETLK, &lock), 0);
    {
        DmaBench bench;
        refused(write_ones(bench, import_map(bench, host.hear())), DOCA_ERROR_IO_FAILED, {"PCI_READ_WRITE"});
        EXPECT_EQ(std::ranges::count(mappings_of("shared-pages"), "r--s"),
                  !apart() && importer_maps(host, GetParam()) ? 1 : 0);
    }
    EXPECT_THAT(mappings_of("shared-pages"), testing::ElementsAre("rw-s"));
    ASSERT_EQ(::fcntl(memory.file, F_OFD_GETLK, &lock), 0);
    EXPECT_EQ(lock.l_type, F_WRLCK) << "the import has dropped the program's lock";
}

TEST_P(SharedMapping, EndsWithAStop) {
    expect_refusal_after([](Peer&, doca_mmap* mmap) { ok(doca_mmap_stop(mmap)); });
}

TEST_P(SharedMapping, EndsWithAnUnmapping) {
    expect_refusal_after([this](Peer&, doca_mmap*) { ::munmap(second_half(), kMappedSize / 2); });
}

TEST_P(SharedMapping, FollowsTheExportersProtection) {
    expect_refusal_after([this](Peer&, doca_mmap*) { ::mprotect(second_half(), kMappedSize / 2, PROT_READ); }, true);
}

TEST_P(SharedMapping, EndsWithAnExec) {
    Peer host(sharer(memory.bytes, [](Peer&, doca_mmap*) { ::execlp("sh", "sh", "-c", "kill -STOP $$", nullptr); }));
    DmaBench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    ok(write_ones(bench, remote));
    host.say();
    ASSERT_EQ(::waitpid(host.pid(), nullptr, WUNTRACED), host.pid());
    std::ranges::fill(memory.bytes, 0);
    refused(write_ones(bench, remote), DOCA_ERROR_IO_FAILED, {"gone"});
    EXPECT_EQ(std::ranges::count(memory.bytes, 1), 0);
}

TEST_P(SharedMapping, GivesNoSignalWhenItsFileShrinks) {
    expect_refusal_after([this](Peer&, doca_mmap*) { EXPECT_EQ(::ftruncate(memory.file, kMappedSize / 2), 0); });
}

TEST_P(SharedMapping, GivesNoSignalToAThreadThatBlocksIt) {
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    ::pthread_sigmask(SIG_BLOCK, &bus, nullptr);
    expect_refusal_after([this](Peer&, doca_mmap*) { EXPECT_EQ(::ftruncate(memory.file, kMappedSize / 2), 0); });
    ::pthread_sigmask(SIG_UNBLOCK, &bus, nullptr);
}

TEST_P(SharedMapping, TakesNoByteFromAnImporterThatWasSuspendedInACopy) {
    constexpr int kRounds = 5;
    Peer dpu([&](Peer& line) {
        DmaBench bench;
        doca_buf* ones = bench.source(Bytes(kMappedSize, 1));
        for (int round = 0; round < kRounds; ++round) {
            doca_buf* to = whole(bench, import_map(bench, line.hear()), false);
            for (int count = 0; bench.copy(ones, to) == DOCA_SUCCESS; ok(doca_buf_reset_data_len(to))) {
                if (++count == 2) line.say();
            }
            line.say();
        }
    });
    Bench bench("b1:00.0");
    doca_mmap* mmap = bench.map(memory.bytes, kPeerWrites);
    for (int round = 0; round < kRounds; ++round) {
        ok(doca_mmap_start(mmap));
        dpu.say(export_of(bench, mmap));
        dpu.hear();
        ::usleep(500);
        ::kill(dpu.pid(), SIGSTOP);
        ASSERT_EQ(::waitpid(dpu.pid(), nullptr, WUNTRACED), dpu.pid());
        ok(doca_mmap_stop(mmap));
        std::ranges::fill(memory.bytes, 0);
        ::kill(dpu.pid(), SIGCONT);
        dpu.hear();
        EXPECT_EQ(std::ranges::count(memory.bytes, 1), 0);
    }
    dpu.join();
}

}  // namespace softdpu::test
