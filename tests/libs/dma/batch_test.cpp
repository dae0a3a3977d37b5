// SPDX-License-Identifier: Apache-2.0
// Many copies between processes in flight, which share system calls and round trips.
#include "libs/dma/dma_bench.hpp"
#include "libs/dma/mapped_file.hpp"
#include "support/allocations.hpp"
#include "support/peer.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kBatchMemory = 512 << 10;
constexpr size_t kLargestPage = 64 << 10;

/// A peer's memory, zero at first, and as much of this process's, which is random.
class Streamer {
public:
    explicit Streamer(const Bytes& descriptor) : remote(import_map(bench, descriptor)) {
        // A map's first tasks are checked one by one.
        for (int i = 0; i < 3; ++i) {
            for (int task = 0; task < 100; ++task) submit(true, 0, 0, 1);
            finish();
        }
        std::ranges::copy(random_bytes(kBatchMemory, 1), memory.begin());
    }
    ~Streamer() { finish(); }

    doca_buf* take(doca_mmap* mmap, size_t offset, size_t size, bool full) {
        const auto get = full ? doca_buf_inventory_buf_get_by_data : doca_buf_inventory_buf_get_by_addr;
        ok(get(bench.inventory, mmap, &range_of(mmap)[offset], size, &bufs_.emplace_back()));
        return bufs_.back();
    }

    /// Returns the destination, which has `room` bytes, or else `size`.
    doca_buf* submit(bool reads, size_t here, size_t there, size_t size, size_t room = 0) {
        doca_buf* from = take(reads ? remote : local, reads ? there : here, size, true);
        doca_buf* to = take(reads ? local : remote, reads ? here : there, room > 0 ? room : size, false);
        bench.submit(from, to);
        return to;
    }

    /// Returns the statuses, and leaves the context running.
    std::vector<doca_error_t> finish() {
        bench.drain();
        bench.after_each = {};
        for (doca_buf* buf : std::exchange(bufs_, {})) ok(doca_buf_dec_refcount(buf, nullptr));
        if (get(doca_ctx_get_state, bench.context) != DOCA_CTX_STATE_RUNNING) {
            bench.progress_until([this] { return get(doca_ctx_get_state, bench.context) == DOCA_CTX_STATE_IDLE; });
            ok(doca_ctx_start(bench.context));
        }
        std::vector<doca_error_t> ends = bench.ends;
        bench.ends.clear();
        return ends;
    }

    Bytes remote_bytes(size_t size) {
        doca_buf* to = bench.destination(size);
        bench.submit(take(remote, 0, size, true), to);
        ok(finish().back());
        return data_of(to);
    }

    DmaBench bench{128};
    std::span<uint8_t> memory = bench.keep(Bytes(kBatchMemory));
    doca_mmap* local = bench.map(memory);
    doca_mmap* remote;

private:
    std::vector<doca_buf*> bufs_;
};

/// Submits 20 copies of 8 bytes, in the same place on both sides. Copy 10 is the odd one.
void submit_twenty(Streamer& streamer, bool reads, size_t odd_there, size_t odd_room) {
    for (size_t i = 0; i < 20; ++i)
        streamer.submit(reads, 8 * i, i == 10 ? odd_there : 8 * i, 8, i == 10 ? odd_room : 0);
}

/// Expects that the first `count` of those have succeeded, and that the others have failed and changed nothing.
void expect_first(Streamer& streamer, bool reads, const std::vector<doca_error_t>& ends, size_t count) {
    std::vector<doca_error_t> expected(20, DOCA_ERROR_IO_FAILED);
    std::fill_n(expected.begin(), count, DOCA_SUCCESS);
    EXPECT_EQ(ends, expected);
    Bytes model = random_bytes(kBatchMemory, 1);
    model.resize(160);
    std::ranges::fill(reads ? std::span(model).first(8 * count) : std::span(model).subspan(8 * count), 0);
    EXPECT_EQ(reads ? Bytes(&streamer.memory[0], &streamer.memory[160]) : streamer.remote_bytes(160), model);
}

}  // namespace

class Batches : public Linked {
protected:
    /// Runs `test` on private and on shared pages, which a peer has just exported.
    void on_each_memory(const std::function<void(Streamer&)>& test) {
        for (const uint8_t flags : Bytes{MAP_PRIVATE, MAP_SHARED}) {
            host.say({flags});
            Streamer streamer(host.hear());
            test(streamer);
        }
    }

    /// Makes the page at `kLargestPage` of the latest export inaccessible.
    void protect_page() {
        host.say();
        host.hear();
    }

    Peer host{[](Peer& line) {
        Bench bench("b1:00.0");
        for (std::deque<MappedFile> files;;) {
            if (const Bytes flags = line.hear(); flags.empty()) {
                ::mprotect(&files.back().bytes[kLargestPage], kLargestPage, PROT_NONE);
                line.say();
            } else {
                files.emplace_back(::memfd_create("batch", MFD_CLOEXEC), kBatchMemory, flags[0]);
                line.say(export_of(bench, bench.map(files.back().bytes, kPeerWrites)));
            }
        }
    }};
};
SOFTDPU_ON_EACH_TRANSPORT(Batches);

TEST_P(Batches, GiveTheResultsOfOneCopyAfterAnother) {
    on_each_memory([](Streamer& streamer) {
        std::mt19937 random(11);
        Bytes here(streamer.memory.begin(), streamer.memory.end());
        Bytes there(kBatchMemory);
        for (int round = 0; round < 40; ++round) {
            // A small span makes the operands overlap, and each copy depend on earlier ones.
            const size_t span = round % 2 == 0 ? 3000 : kBatchMemory / 2;
            const size_t most = round % 8 == 1 ? 100'000 : round % 4 == 3 ? 5000 : 100;
            bool reads = false;
            size_t end = 0;
            for (size_t count = random() % 64 + 1; count > 0; --count) {
                reads ^= random() % 20 == 0;
                const size_t size = random() % most + 1;
                const size_t at = random() % span;
                const size_t far = (random() % 2 == 0 ? random() : end + random() % 2 * (random() % 3000)) % span;
                const size_t turns = random() % 10 == 0 ? 2 : 1;  // Two tasks append to one destination.
                doca_buf* to = streamer.submit(reads, at, far, size, turns * size);
                if (turns == 2)
                    streamer.bench.submit(
                        streamer.take(reads ? streamer.remote : streamer.local, reads ? far : at, size, true), to);
                for (size_t i = 0; i < turns; ++i)
                    std::copy_n(reads ? &there[far] : &here[at], size, (reads ? &here[at] : &there[far]) + i * size);
                end = far + size;
            }
            ASSERT_THAT(streamer.finish(), testing::Each(DOCA_SUCCESS));
            ASSERT_TRUE(std::ranges::equal(streamer.memory, here)) << round;
        }
        EXPECT_TRUE(streamer.remote_bytes(kBatchMemory) == there);
    });
}

TEST_P(Batches, SeeTheirOwnResultsInAnImportOfLocalMemory) {
    on_each_memory([](Streamer& streamer) {
        Bench exporter("b1:00.0");
        streamer.remote = import_map(streamer.bench, export_of(exporter, exporter.map(streamer.memory, kPeerWrites)));
        for (const bool reads : {true, false}) {
            // Each copy moves the byte that the one before it has written.
            const auto bytes = streamer.memory.first(21);
            std::ranges::fill(bytes, 0);
            bytes[0] = 1;
            for (size_t i = 0; i < 20; ++i) streamer.submit(reads, reads ? i + 1 : i, reads ? i : i + 1, 1);
            EXPECT_THAT(streamer.finish(), testing::Each(DOCA_SUCCESS));
            EXPECT_EQ(streamer.remote_bytes(bytes.size()), Bytes(bytes.size(), 1));
        }
    });
}

TEST_P(Batches, EndAtAnInvalidTask) {
    on_each_memory([](Streamer& streamer) {
        submit_twenty(streamer, false, 80, 7);
        expect_first(streamer, false, streamer.finish(), 10);
        EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("room for 7 bytes")));
    });
}

TEST_P(Batches, EndAtAPageThatTheExporterHasProtected) {
    for (const bool reads : {true, false}) {
        on_each_memory([&](Streamer& streamer) {
            protect_page();
            submit_twenty(streamer, reads, kLargestPage, 0);
            expect_first(streamer, reads, streamer.finish(), 10);
            EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("unmapped or protected")));
        });
    }
}

TEST_P(Batches, ReportWhatHasMovedWhenACallbackStopsTheContext) {
    on_each_memory([](Streamer& streamer) {
        // The list ends the batch, so the stop comes in time for it.
        for (size_t i = 0; i < 20; ++i) {
            const auto own = streamer.memory.subspan(8 * i, 8);
            streamer.bench.submit(
                streamer.bench.list(streamer.local, own, true, std::vector<size_t>(i == 10 ? 1 : 0, 4)),
                streamer.take(streamer.remote, 8 * i, 8, false));
        }
        streamer.bench.after_each = [&] {
            if (streamer.bench.ends.size() == 1) doca_ctx_stop(streamer.bench.context);
        };
        expect_first(streamer, false, streamer.finish(), 10);
    });
}

TEST_P(Batches, AllocateNothing) {
    on_each_memory([](Streamer& streamer) {
        for (const bool reads : {true, false}) {
            submit_twenty(streamer, reads, 80, 0);
            const size_t before = allocation_count();
            while (streamer.bench.ends.size() < 20 && doca_pe_progress(streamer.bench.engine) != 0) {
            }
            // UCX grows its pools when it sees fit, and OpenSSL allocates for each record.
            EXPECT_TRUE(allocation_count() == before || GetParam() == std::string("ucx") || apart());
            EXPECT_EQ(streamer.finish(), std::vector(20, DOCA_SUCCESS));
        }
    });
}

}  // namespace softdpu::test
