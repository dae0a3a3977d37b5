// SPDX-License-Identifier: Apache-2.0
// DMA and erasure coding on memory that another process has exported.
#include <cstring>

#include "libs/dma/dma_bench.hpp"
#include "support/allocations.hpp"
#include "support/ec_bench.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr uint32_t kPeerReads = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_ONLY;
constexpr size_t kSharedSize = 1 << 20;

Bytes shared_content() { return random_bytes(kSharedSize, 7); }

using Sequel = std::function<void(Peer&, Bench&, doca_mmap*)>;

/// Exports `shared_content`, says the descriptor, sleeps until it is spoken to, and then does `sequel`.
std::function<void(Peer&)> exporter(uint32_t permissions, const Sequel& sequel = {}) {
    return [=](Peer& line) {
        Bench bench("b1:00.0");
        doca_mmap* mmap = bench.map(bench.keep(shared_content()), permissions);
        line.say(export_of(bench, mmap));
        line.hear();
        if (sequel) sequel(line, bench, mmap);
    };
}

void expect_unchanged(Peer& /*line*/, Bench& /*bench*/, doca_mmap* mmap) {
    EXPECT_TRUE(std::ranges::equal(range_of(mmap), shared_content()));
}

}  // namespace

class SharedMemory : public Linked {};
SOFTDPU_ON_EACH_TRANSPORT(SharedMemory);

TEST_P(SharedMemory, IsReadAndWrittenWhileItsOwnerSleeps) {
    const Bytes written = random_bytes(kSharedSize, 8);
    Peer host(exporter(kPeerWrites, [&](Peer&, Bench& bench, doca_mmap* mmap) {
        // Stopping orders this thread after the serving thread, in a way that ThreadSanitizer can see.
        ok(doca_mmap_stop(mmap));
        EXPECT_TRUE(std::ranges::equal(range_of(mmap), written));
        ok(doca_mmap_start(mmap));
        EXPECT_FALSE(export_of(bench, mmap).empty());
    }));
    const ScopedVariable threads("SOFTDPU_THREADS", "2");
    DmaBench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    doca_buf* fetched = bench.destination(kSharedSize);
    ok(bench.copy(whole(bench, remote, true), fetched));
    EXPECT_TRUE(data_of(fetched) == shared_content());
    ok(bench.copy(bench.source(written), whole(bench, remote, false)));
    host.say();
    host.join();
}

TEST_P(SharedMemory, AnyListsCopyAsAModelDoes) {
    Peer host(exporter(kPeerWrites));
    DmaBench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    Bytes models[] = {random_bytes(kSharedSize, 9), shared_content()};
    doca_mmap* const maps[] = {bench.map(bench.keep(models[0])), remote};

    std::mt19937 random(1);
    for (int round = 0; round < 150; ++round) {
        const size_t size = 1 + random() % (size_t{1} << (random() % 19));
        size_t offsets[] = {random() % (kSharedSize / 2 - size), kSharedSize / 2 + random() % (kSharedSize / 2 - size)};
        if (random() % 2 == 0) std::swap(offsets[0], offsets[1]);
        const size_t from = random() % 2;
        const size_t to = random() % 2;
        doca_buf* source =
            bench.list(maps[from], range_of(maps[from]).subspan(offsets[0], size), true, random_cuts(size, random));
        doca_buf* destination =
            bench.list(maps[to], range_of(maps[to]).subspan(offsets[1], size), false, random_cuts(size, random));
        ok(bench.copy(source, destination));
        std::memcpy(&models[to][offsets[1]], &models[from][offsets[0]], size);
        ASSERT_TRUE(std::ranges::equal(range_of(maps[0]), models[0])) << "round " << round;
    }
    const auto theirs = range_of(remote);
    ok(bench.copy(bench.list(remote, theirs.first(100000), true), bench.list(remote, theirs.subspan(5), false)));
    std::memmove(&models[1][5], models[1].data(), 100000);

    doca_buf* fetched = bench.destination(kSharedSize);
    ok(bench.copy(whole(bench, remote, true), fetched));
    EXPECT_TRUE(data_of(fetched) == models[1]);
}

TEST_P(SharedMemory, ReadOnlyAndOutOfRangeAreRefused) {
    Peer host(exporter(kPeerReads, expect_unchanged));
    DmaBench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    refused(bench.copy(bench.source({1}), whole(bench, remote, false)), DOCA_ERROR_IO_FAILED, {"PCI_READ_WRITE"});
    doca_buf* buf = nullptr;
    refused(doca_buf_inventory_buf_get_by_data(bench.inventory, remote, range_of(remote).data() + 1, kSharedSize, &buf),
            DOCA_ERROR_INVALID_VALUE, {"1048576"});
    ok(bench.copy(whole(bench, remote, true), bench.destination(kSharedSize)));
    host.say();
    host.join();
}

TEST_P(SharedMemory, AnImportCannotBeChangedOrExported) {
    Peer host(exporter(kPeerWrites));
    Bench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    EXPECT_EQ(get(doca_mmap_get_from_export, remote), 1);
    ok(doca_mmap_stop(remote));
    refused(doca_mmap_set_permissions(remote, kPeerWrites), DOCA_ERROR_NOT_PERMITTED, {"imported"});
    refused(doca_mmap_rm_dev(remote, bench.device), DOCA_ERROR_NOT_PERMITTED, {"imported"});
    ok(doca_mmap_start(remote));
    const void* descriptor = nullptr;
    size_t size = 0;
    refused(doca_mmap_export_pci(remote, bench.device, &descriptor, &size), DOCA_ERROR_NOT_PERMITTED, {"imported"});
}

TEST_P(SharedMemory, IsImportedOnlyByAFunctionThatReachesIt) {
    Bench host("b1:00.0");
    Bench other_host("b1:00.1");
    Bench dpu;
    Bench other_dpu("03:00.1");
    doca_mmap* both = host.map(host.keep(Bytes(64)), kPeerReads);
    ok(doca_mmap_stop(both));
    ok(doca_mmap_add_dev(both, other_host.device));
    ok(doca_mmap_start(both));
    ok(try_import(dpu, export_of(host, both)));
    ok(try_import(other_dpu, export_of(other_host, both)));
    refused(try_import(other_dpu, export_of(host, both)), DOCA_ERROR_NOT_PERMITTED,
            {"function 0 of the host", "03:00.1"});
    refused(try_import(other_host, export_of(host, both)), DOCA_ERROR_NOT_PERMITTED);

    const Bytes of_dpu = export_of(dpu, dpu.map(dpu.keep(Bytes(64)), kPeerReads));
    ok(try_import(host, of_dpu));
    refused(try_import(other_host, of_dpu), DOCA_ERROR_NOT_PERMITTED, {"function 0 of the DPU"});

    const ScopedVariable profile("SOFTDPU_PROFILE", "cx7");
    Bench card;
    EXPECT_EQ(get(doca_mmap_cap_is_create_from_export_pci_supported, doca_dev_as_devinfo(card.device)), 0);
    refused(try_import(card, export_of(host, both)), DOCA_ERROR_NOT_SUPPORTED, {"cx7"});
    ok(doca_mmap_stop(both));
    ok(doca_mmap_rm_dev(both, other_host.device));
}

TEST_P(SharedMemory, IsCodedLikeLocalMemory) {
    constexpr size_t kSize = 12 << 20;
    Peer host([](Peer& line) {
        Bench bench("b1:00.0");
        line.say(export_of(bench, bench.map(bench.keep(Bytes(kSize)), kPeerWrites)));
        line.hear();
    });
    const Bytes descriptor = host.hear();
    // The larger blocks do not fit in the stage together.
    for (const size_t block : {192, (1 << 20) - 64, 1 << 17}) {
        const ScopedVariable threads("SOFTDPU_THREADS", block == 1 << 17 ? "2" : "0");
        DmaBench mover;
        doca_mmap* moved = import_map(mover, descriptor);
        EcBench bench;
        doca_mmap* remote = import_map(bench, descriptor);
        const auto put = [&](size_t first, const Bytes& bytes) {
            for (size_t at = 0; at < bytes.size(); at += block) {
                ok(mover.copy(mover.source({&bytes[at], &bytes[at] + block}),
                              mover.list(moved, range_of(moved).subspan(first * block + at, block), false)));
            }
        };
        const auto fetch = [&](size_t first, size_t count) {
            doca_buf* fetched = mover.destination(count * block);
            for (size_t i = first; i < first + count; ++i)
                ok(mover.copy(mover.list(moved, range_of(moved).subspan(i * block, block), true), fetched));
            return data_of(fetched);
        };
        const auto theirs = [&](size_t first, size_t count, bool full, const std::vector<size_t>& cuts = {}) {
            return bench.list(remote, range_of(remote).subspan(first * block, count * block), full, cuts);
        };

        doca_ec_matrix* code = bench.code(3, 2);
        Bytes data = random_bytes(3 * block, 1);
        const Bytes parity = bench.encode(code, data, 2 * block);
        put(0, data);
        ok(bench.run(bench.create(code, theirs(0, 3, true, {77}), theirs(3, 2, false, {5, 99}))));
        EXPECT_TRUE(fetch(3, 2) == parity);

        doca_buf* lost = bench.destination(2 * block);
        ok(bench.run(
            bench.recover(bench.derive<doca_ec_matrix_create_recover>(code, {0, 1}), theirs(2, 3, true), lost)));
        EXPECT_TRUE(data_of(lost) == Bytes(data.data(), &data[2 * block]));

        ok(bench.run(bench.multiply(code, bench.source(data), theirs(6, 2, false))));
        EXPECT_TRUE(fetch(6, 2) == parity);

        // Block 2 becomes zeros. Its new bytes are local, and the parities are updated in place.
        doca_buf* input = nullptr;
        ok(doca_buf_inventory_buf_dup(bench.inventory, theirs(2, 1, true), &input));
        for (doca_buf* more : {bench.source(Bytes(block)), theirs(3, 2, true)}) {
            doca_buf* copy = nullptr;
            ok(doca_buf_inventory_buf_dup(bench.inventory, more, &copy));
            ok(doca_buf_chain_list(input, copy));
        }
        ok(bench.run(bench.update(bench.derive<doca_ec_matrix_create_update>(code, {2}), input, theirs(3, 2, false))));
        ok(doca_buf_dec_refcount(input, nullptr));
        std::fill_n(&data[2 * block], block, 0);
        EXPECT_TRUE(fetch(3, 2) == bench.encode(code, data, 2 * block));

        refused(bench.run(bench.create(code, theirs(0, 3, true), theirs(2, 2, false))), DOCA_ERROR_INVALID_VALUE,
                {"overlap"});
    }
}

TEST_P(SharedMemory, AnExportNeedsAStartedMapItsDeviceAndAPermission) {
    Bench bench;
    const Bench other("03:00.1");
    const auto memory = bench.keep(Bytes(64));
    const void* descriptor = nullptr;
    size_t size = 0;
    refused(doca_mmap_export_pci(bench.map(memory), bench.device, &descriptor, &size), DOCA_ERROR_NOT_PERMITTED,
            {"PCI_READ_ONLY"});
    doca_mmap* mmap = bench.map(memory, kPeerReads);
    refused(doca_mmap_export_pci(mmap, other.device, &descriptor, &size), DOCA_ERROR_NOT_FOUND, {"03:00.1"});
    EXPECT_EQ(get(doca_mmap_get_exported, mmap), 0);
    EXPECT_EQ(export_of(bench, mmap), export_of(bench, mmap));
    EXPECT_EQ(get(doca_mmap_get_exported, mmap), 1);
    EXPECT_EQ(range_of(import_map(bench, export_of(bench, mmap))).data(), memory.data());
    ok(doca_mmap_stop(mmap));
    refused(doca_mmap_export_pci(mmap, bench.device, &descriptor, &size), DOCA_ERROR_NOT_PERMITTED, {"not started"});
}

TEST_P(SharedMemory, AStopRevokesForGood) {
    Peer host(exporter(kPeerWrites, [](Peer& line, Bench& bench, doca_mmap* mmap) {
        ok(doca_mmap_stop(mmap));
        ok(doca_mmap_start(mmap));
        line.say(export_of(bench, mmap));
        line.hear();
        expect_unchanged(line, bench, mmap);
    }));
    DmaBench bench;
    const Bytes stale = host.hear();
    doca_mmap* remote = import_map(bench, stale);
    host.say();
    const Bytes fresh = host.hear();
    refused(bench.copy(bench.source(Bytes(64)), whole(bench, remote, false)), DOCA_ERROR_IO_FAILED);
    refused(try_import(bench, stale), DOCA_ERROR_NOT_FOUND);
    ok(bench.copy(whole(bench, import_map(bench, fresh), true), bench.destination(kSharedSize)));
    host.say();
    host.join();
}

TEST_P(SharedMemory, AKilledExporterFailsTasksAndImports) {
    Peer host(exporter(kPeerWrites));
    DmaBench bench;
    const Bytes descriptor = host.hear();
    doca_mmap* remote = import_map(bench, descriptor);
    ok(bench.copy(whole(bench, remote, true), bench.destination(kSharedSize)));
    host.kill();
    refused(bench.copy(whole(bench, remote, true), bench.destination(kSharedSize)), DOCA_ERROR_IO_FAILED);
    refused(bench.copy(bench.source({1}), whole(bench, remote, false)), DOCA_ERROR_IO_FAILED);
    refused(try_import(bench, descriptor), DOCA_ERROR_NOT_FOUND);
}

TEST_P(SharedMemory, DamagedDescriptorsAreRefused) {
    Peer host(exporter(kPeerWrites));
    Bench bench;
    const Bytes good = host.hear();
    for (size_t i = 0; i < good.size(); ++i) {
        Bytes altered = good;
        altered[i] ^= 1U << (i % 8);
        EXPECT_THAT(try_import(bench, altered),
                    testing::AnyOf(DOCA_ERROR_INVALID_VALUE, DOCA_ERROR_UNSUPPORTED_VERSION))
            << i;
        EXPECT_EQ(take_log().size(), 1U) << i;
    }
    refused(try_import(bench, {good.begin(), good.end() - 1}), DOCA_ERROR_INVALID_VALUE);
    refused(try_import(bench, {good[0]}), DOCA_ERROR_INVALID_VALUE);
    ok(try_import(bench, good));
}

TEST_P(SharedMemory, CopiesAllocateNothing) {
    Peer host(exporter(kPeerWrites));
    DmaBench bench;
    doca_mmap* remote = import_map(bench, host.hear());
    doca_buf* theirs = whole(bench, remote, false);
    doca_buf* ours = bench.destination(kSharedSize);
    doca_buf* their_data = bench.list(remote, range_of(remote).last(4096), true);
    doca_buf* our_data = bench.source(Bytes(4096));
    const auto copy_many = [&] {
        for (int i = 0; i < 50; ++i) {
            ok(bench.copy(their_data, ours));
            ok(bench.copy(our_data, theirs));
            ok(bench.copy(their_data, theirs));
        }
    };
    if (GetParam() == std::string("ucx")) copy_many();  // UCX fills its pools at first use.
    const size_t before = allocation_count();
    copy_many();
    // Between machines OpenSSL allocates for each record: a request and an answer for each of the 200 accesses.
    const bool encrypted = GetParam() == std::string("tcp") && std::getenv("SOFTDPU_TEST_NODE") != nullptr;
    EXPECT_LE(allocation_count() - before, encrypted ? 200 * 8 : 0);
}

}  // namespace softdpu::test
