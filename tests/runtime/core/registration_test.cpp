// SPDX-License-Identifier: Apache-2.0
// Memory that a card could not pin, or that changes while it is pinned.
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "libs/dma/dma_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kSpan = 1 << 16;
constexpr int kWritable = PROT_READ | PROT_WRITE;
/// More than the uses that ask the kernel.
constexpr int kManyUses = 300;

std::span<uint8_t> new_pages(size_t size, int protection = kWritable, void* at = nullptr) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0);
    void* pages = ::mmap(at, size, protection, flags, -1, 0);
    EXPECT_NE(pages, MAP_FAILED);
    return {static_cast<uint8_t*>(pages), size};
}

doca_error_t try_start(std::span<uint8_t> memory, uint32_t permissions) {
    doca_mmap* mmap = nullptr;
    ok(doca_mmap_create(&mmap));
    ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
    ok(doca_mmap_set_permissions(mmap, permissions));
    const doca_error_t status = doca_mmap_start(mmap);
    ok(doca_mmap_destroy(mmap));
    return status;
}

std::string stderr_of(const std::function<void()>& body) {
    testing::internal::CaptureStderr();
    body();
    return testing::internal::GetCapturedStderr();
}

/// Makes this process's ioctls fail, as the query of mappings does before Linux 6.11.
void refuse_ioctls() {
    sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog program{std::size(filter), filter};
    ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

bool has_one_numa_node() {
    unsigned long nodes[16]{};
    return ::syscall(SYS_get_mempolicy, nullptr, nodes, 1024UL, 0UL, 0UL + MPOL_F_MEMS_ALLOWED) == 0 && nodes[0] == 1;
}

}  // namespace

/// Each test runs in a child, whose kernel may seem old, and which reports every place anew.
class Registration : public testing::TestWithParam<const char*> {
protected:
    static void in_child(const std::function<void()>& body) {
        Peer([&](Peer&) {
            if (GetParam() == std::string("old_kernel")) refuse_ioctls();
            const ScopedVariable threads("SOFTDPU_THREADS", GetParam() == std::string("threads") ? "2" : "0");
            body();
        }).join();
    }
};
INSTANTIATE_TEST_SUITE_P(SetUpKind, Registration, testing::Values("plain", "threads", "old_kernel"),
                         [](const auto& about) { return std::string(about.param); });

/// A copy between two maps of their own pages, which has already run `uses` times.
struct UsedCopy : DmaBench {
    explicit UsedCopy(int uses) {
        for (int i = 0; i < uses; ++i) ok(again());
        std::ranges::fill(input, 7);
    }
    doca_error_t again() {
        ok(doca_buf_reset_data_len(to));
        return copy(from, to);
    }

    std::span<uint8_t> input = new_pages(3 * kSpan);
    std::span<uint8_t> output = new_pages(3 * kSpan);
    doca_buf* from = list(map(input), input, true);
    doca_buf* to = list(map(output), output, false);
};

TEST_P(Registration, RefusesPagesThatACardCouldNotPin) {
    in_child([] {
        constexpr uint32_t kReads = DOCA_ACCESS_FLAG_LOCAL_READ_ONLY;
        for (const size_t size : {3 * kSpan, size_t{1} << 30}) {
            const auto memory = new_pages(size);
            uint8_t* inner = &memory[size - 2 * kSpan];
            ok(try_start(memory, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE));
            ::mprotect(inner, kSpan, PROT_READ);
            ok(try_start(memory, DOCA_ACCESS_FLAG_PCI_READ_ONLY));
            for (const uint32_t writes : {DOCA_ACCESS_FLAG_LOCAL_READ_WRITE, DOCA_ACCESS_FLAG_PCI_READ_WRITE})
                refused(try_start(memory, writes), DOCA_ERROR_DRIVER, {"read-only", "LOCAL_READ_ONLY"});
            ok(try_start({inner - 1, 1}, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE));
            refused(try_start({inner - 1, 2}, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE), DOCA_ERROR_DRIVER);
            ::mprotect(inner, kSpan, PROT_NONE);
            refused(try_start(memory, kReads), DOCA_ERROR_DRIVER, {"cannot be read"});
            ::munmap(inner, kSpan);
            refused(try_start(memory, kReads), DOCA_ERROR_DRIVER, {"mapped"});
        }
        const int file = ::memfd_create("short", 0);
        ASSERT_EQ(::ftruncate(file, kSpan), 0);
        auto* shared = static_cast<uint8_t*>(::mmap(nullptr, 2 * kSpan, kWritable, MAP_SHARED, file, 0));
        ok(try_start({shared, kSpan}, kReads));
        refused(try_start({shared, 2 * kSpan}, kReads), DOCA_ERROR_DRIVER, {"end of its file"});
    });
}

TEST_P(Registration, GoesOnWithProtectedPagesAsACardDoes) {
    for (const int uses : {0, kManyUses}) {
        in_child([&] {
            UsedCopy bench(uses);
            ::mprotect(&bench.input[kSpan], kSpan, PROT_NONE);
            ::mprotect(bench.output.data(), 2 * kSpan, PROT_READ);
            EXPECT_THAT(stderr_of([&] { EXPECT_EQ(bench.again(), DOCA_SUCCESS); }),
                        testing::HasSubstr("[memory-remapped]"));
            EXPECT_THAT(bench.output, testing::Each(7));
            refused(try_start(bench.output, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE), DOCA_ERROR_DRIVER, {"read-only"});
        });
    }
}

TEST_P(Registration, FailsATaskWhosePagesAreGone) {
    for (const int uses : {0, kManyUses}) {
        for (const bool written : {false, true}) {
            in_child([&] {
                UsedCopy bench(uses);
                const auto hole = (written ? bench.output : bench.input).subspan(kSpan, kSpan);
                ::munmap(hole.data(), hole.size());
                EXPECT_THAT(stderr_of([&] {
                                refused(bench.again(), DOCA_ERROR_IO_FAILED, {written ? "destination" : "source"});
                            }),
                            testing::HasSubstr("[memory-remapped]"));
            });
        }
    }
}

TEST_P(Registration, LeavesMemoryAloneThatTookThePlaceOfItsOwn) {
    in_child([] {
        DmaBench bench;
        const auto memory = new_pages(5 << 20);
        doca_mmap* mmap = bench.map(memory);
        doca_buf* to = bench.list(mmap, memory, false);
        ok(bench.copy(bench.source({1}), to));
        new_pages(memory.size(), kWritable, memory.data());
        // Other machines see it only under --check, or, without NUMA policies, not at all.
        const bool seen = has_one_numa_node();
        const std::string text = stderr_of(
            [&] { EXPECT_EQ(bench.copy(bench.source({2}), to), seen ? DOCA_ERROR_IO_FAILED : DOCA_SUCCESS); });
        EXPECT_EQ(text.find("[memory-remapped]") != std::string::npos, seen);
        EXPECT_EQ(memory[1], seen ? 0 : 2);
        ok(bench.copy(bench.source({3}), bench.list(bench.map(memory), memory, false)));
    });
}

TEST_P(Registration, FailsAnOldMapOfMemoryThatANewOneHas) {
    in_child([] {
        DmaBench bench;
        const auto memory = new_pages(5 << 20);
        doca_buf* old = bench.list(bench.map(memory), memory.first(kSpan), false);
        doca_buf* one = bench.source({1});
        for (int i = 0; i < kManyUses; ++i) ok(bench.copy(one, old));
        new_pages(memory.size(), kWritable, memory.data());
        ok(bench.copy(one, bench.list(bench.map(memory), memory, false)));
        EXPECT_EQ(bench.copy(one, old), has_one_numa_node() ? DOCA_ERROR_IO_FAILED : DOCA_SUCCESS);
    });
}

TEST_P(Registration, AcceptsAFileOfWhichAnEarlierMapHadAPart) {
    in_child([] {
        const int file = ::memfd_create("segment", 0);
        ASSERT_EQ(::ftruncate(file, 5 << 20), 0);
        const auto map_file = [&](size_t size) {
            return std::span(static_cast<uint8_t*>(::mmap(nullptr, size, kWritable, MAP_SHARED, file, 0)), size);
        };
        ok(try_start(map_file(kSpan), DOCA_ACCESS_FLAG_LOCAL_READ_WRITE));
        DmaBench bench;
        const auto whole = map_file(5 << 20);
        ok(bench.copy(bench.source({1}), bench.list(bench.map(whole), whole.last(kSpan), false)));
    });
}

TEST_P(Registration, LeavesAMappingAsItFoundIt) {
    in_child([] {
        const auto reserved = new_pages(10 << 20, PROT_NONE);
        ASSERT_EQ(::mprotect(reserved.data(), 5 << 20, kWritable), 0);
        ok(try_start(reserved.first(5 << 20), DOCA_ACCESS_FLAG_LOCAL_READ_WRITE));
        ASSERT_EQ(::mprotect(reserved.data(), reserved.size(), kWritable), 0);
        // It takes only a range that is one mapping to the kernel.
        EXPECT_NE(::mremap(reserved.data(), reserved.size(), 20 << 20, MREMAP_MAYMOVE), MAP_FAILED);
    });
}

TEST_P(Registration, AllowsChangesToPagesThatNoTaskUses) {
    in_child([] {
        EXPECT_EQ(stderr_of([] {
                      UsedCopy bench(1);
                      ok(doca_buf_set_data_len(bench.from, kSpan));
                      ::mprotect(bench.input.data(), kSpan, PROT_READ);
                      ::munmap(&bench.output[kSpan], kSpan);
                      ok(bench.again());
                      ::munmap(bench.input.data(), bench.input.size());
                  }),
                  "");
    });
}

TEST_P(Registration, AcceptsMemoryWhoseNeighboursOtherThreadsMapAndRegister) {
    in_child([] {
        std::atomic<int> failures = 0;
        const auto churn = [&](unsigned seed) {
            DmaBench bench;
            std::mt19937 random(seed);
            for (int round = 0; round < 1500 && failures == 0; ++round) {
                const auto memory = new_pages((random() % 4 + 1) * kSpan);
                doca_mmap* mmap = nullptr;
                ok(doca_mmap_create(&mmap));
                ok(doca_mmap_set_memrange(mmap, memory.data(), memory.size()));
                ok(doca_mmap_add_dev(mmap, bench.device));
                ok(doca_mmap_start(mmap));
                if (random() % 2 == 0) std::this_thread::yield();
                doca_buf* from = nullptr;
                doca_buf* to = nullptr;
                ok(doca_buf_inventory_buf_get_by_data(bench.inventory, mmap, &memory.front(), 1, &from));
                ok(doca_buf_inventory_buf_get_by_addr(bench.inventory, mmap, &memory.back(), 1, &to));
                if (bench.copy(from, to) != DOCA_SUCCESS) ++failures;
                for (doca_buf* buf : {from, to}) ok(doca_buf_dec_refcount(buf, nullptr));
                ok(doca_mmap_destroy(mmap));
                ::munmap(memory.data(), memory.size());
            }
        };
        std::vector<std::jthread> threads(6);
        for (unsigned i = 0; i < threads.size(); ++i) threads[i] = std::jthread(churn, i);
        threads.clear();
        EXPECT_EQ(failures, 0);
    });
}

TEST_P(Registration, PassesTheProgramsOwnFaultsOn) {
    in_child([] {
        static sigjmp_buf escape;
        ASSERT_NE(std::signal(SIGSEGV, [](int) { siglongjmp(escape, 1); }), SIG_ERR);
        const UsedCopy bench(1);
        ::mprotect(bench.output.data(), kSpan, PROT_READ);
        if (sigsetjmp(escape, 1) == 0) *static_cast<volatile uint8_t*>(bench.output.data()) = 9;
        EXPECT_EQ(bench.output[0], 0);
    });
}

TEST(Registrations, NeitherSplitMappingsNorTouchPages) {
    const auto mapping_count = [] {
        std::ifstream text("/proc/self/maps");
        return std::count(std::istreambuf_iterator<char>(text), {}, '\n');
    };
    const auto memory = new_pages(size_t{1} << 30);
    ok(try_start(memory, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE));
    unsigned char resident = 1;
    ASSERT_EQ(::mincore(&memory[memory.size() / 2], 1, &resident), 0);
    EXPECT_EQ(resident, 0);
    const auto before = mapping_count();
    Bench bench;
    for (size_t i = 0; i < 2000; ++i) bench.map(memory.subspan(i * 2 * kSpan, 1));
    EXPECT_LT(mapping_count(), before + 100);
}

TEST(LockedMemory, PastTheLimitIsAFindingAndNoError) {
    Peer([](Peer&) {
        const rlimit limit{4 * kSpan, 4 * kSpan};
        ASSERT_EQ(::setrlimit(RLIMIT_MEMLOCK, &limit), 0);
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
        ASSERT_EQ(::syscall(SYS_capset, &header, none), 0);
        Bench bench;
        const auto memory = new_pages(3 * kSpan);
        EXPECT_EQ(stderr_of([&] {
                      ok(doca_mmap_stop(bench.map(memory)));
                      bench.map(memory);
                      bench.map(memory.first(kSpan));
                  }),
                  "");
        EXPECT_THAT(stderr_of([&] { bench.map(memory.first(1)); }),
                    testing::AllOf(testing::HasSubstr("[locked-memory-limit]"), testing::HasSubstr("256 KiB")));
    }).join();
}

}  // namespace softdpu::test
