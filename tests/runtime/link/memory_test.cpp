// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/memory.hpp"

#include <random>
#include <thread>

#include "runtime/link/waiting.hpp"

namespace softdpu::test {

using OneSided = Linked;
SOFTDPU_ON_EACH_TRANSPORT(OneSided);

namespace {

constexpr uint32_t kAllRights = link::kRead | link::kWrite | link::kAtomic;

std::unique_ptr<link::Export> offer(Peer& line, Bytes& memory, uint32_t rights) {
    std::unique_ptr<link::Export> made;
    ok(link::Export::create(memory.data(), memory.size(), rights, 7, made));
    line.say({made->descriptor().begin(), made->descriptor().end()});
    return made;
}

std::unique_ptr<link::Import> take(const Bytes& descriptor) {
    std::unique_ptr<link::Import> made;
    ok(link::Import::open(descriptor, made));
    return made;
}

}  // namespace

TEST_P(OneSided, ActsLikeLocalMemoryWhileTheOwnerSleeps) {
    Bytes model = random_bytes(3 << 20, 1);
    Peer peer([&](Peer& line) {
        const auto exported = offer(line, model, kAllRights);
        line.hear();
    });
    const auto import = take(peer.hear());
    EXPECT_EQ(import->label(), 7U);
    std::mt19937 random(2);
    for (uint32_t round = 0; round < 60; ++round) {
        const size_t size = round < 2 ? model.size() : random() % (round % 3 == 0 ? 300000 : 100);
        const size_t offset = random() % (model.size() - size + 1);
        Bytes bytes = random_bytes(size, round);
        ok(round % 2 == 0 ? import->write(offset, bytes.data(), size) : import->read(offset, bytes.data(), size));
        if (round % 2 == 0) std::ranges::copy(bytes, model.data() + offset);
        ASSERT_TRUE(std::ranges::equal(bytes, std::span(model).subspan(offset, size))) << round;
    }
    peer.say();
    peer.join();
}

// Some CPUs need another way of copying for these.
TEST_P(OneSided, CopiesBetweenRangesThatLieAlmostAlikeInTheirPages) {
    Bytes model = random_bytes(600000, 1);
    Peer peer([&](Peer& line) {
        const auto exported = offer(line, model, kAllRights);
        line.hear();
    });
    const auto import = take(peer.hear());
    for (const int lead : {-31, -1, 1, 16, 32}) {
        Bytes room = random_bytes(model.size() + 4096, lead + 100);
        uint8_t* here = &room[(import->address() + lead - reinterpret_cast<uintptr_t>(room.data())) % 4096];
        const Bytes written = room;
        ok(import->write(0, here, model.size()));
        ok(import->read(0, model.data(), model.size()));
        ASSERT_TRUE(std::equal(model.begin(), model.end(), here)) << lead;
        std::fill_n(here, model.size(), 0);
        ok(import->read(0, here, model.size()));
        ASSERT_TRUE(room == written) << lead;
    }
    peer.say();
    peer.join();
}

TEST_P(OneSided, LosesNoAtomicAndTellsWatchers) {
    Peer peer([](Peer& line) {
        Bytes memory(16);
        const auto exported = offer(line, memory, link::kAtomic);
        line.hear();
    });
    const auto import = take(peer.hear());
    std::unique_ptr<link::Channel> changes;
    ok(import->watch(8, changes));
    End watcher(std::move(changes));
    EXPECT_EQ(watcher.receive(), Bytes(8));
    const auto add = [&] {
        uint64_t old = 0;
        for (int i = 0; i < 100; ++i) ok(import->atomic(link::Atomic::kAdd, 8, 8, 1, 0, old));
    };
    std::thread other(add);
    add();
    other.join();
    while (watcher.receive()[0] != 200) {
    }

    uint64_t old = 0;
    ok(import->atomic(link::Atomic::kCompareSwap, 8, 4, 9, 199, old));
    ok(import->atomic(link::Atomic::kCompareSwap, 8, 4, 5, 200, old));
    ok(import->atomic(link::Atomic::kSwap, 8, 8, 0, 0, old));
    EXPECT_EQ(old, 5U);
    refused(import->atomic(link::Atomic::kAdd, 4, 8, 1, 0, old), DOCA_ERROR_INVALID_VALUE, {"misaligned"});
    peer.say();
    peer.join();
}

TEST_P(OneSided, KeepsToTheRangeAndTheRightsAndEndsWithTheExport) {
    Peer peer([](Peer& line) {
        Bytes memory(64, 3);
        auto first = offer(line, memory, link::kRead);
        const auto second = offer(line, memory, link::kRead);
        line.hear();
        first.reset();
        line.say();
        line.hear();
    });
    const Bytes descriptor = peer.hear();
    const auto first = take(descriptor);
    const auto second = take(peer.hear());
    uint8_t byte = 0;
    refused(first->write(0, &byte, 1), DOCA_ERROR_NOT_PERMITTED, {"permission"});
    refused(first->read(64, &byte, 1), DOCA_ERROR_INVALID_VALUE, {"offset 64", "64 bytes"});
    refused(first->read(2, &byte, SIZE_MAX), DOCA_ERROR_INVALID_VALUE);
    std::unique_ptr<link::Import> none;
    for (size_t i = 0; i < descriptor.size(); ++i) {
        Bytes altered = descriptor;
        altered[i] ^= 4;
        refused(link::Import::open(altered, none),
                i / 4 == 1 ? DOCA_ERROR_UNSUPPORTED_VERSION : DOCA_ERROR_INVALID_VALUE);
        refused(link::Import::open(std::span(descriptor).first(i), none), DOCA_ERROR_INVALID_VALUE);
    }

    peer.say();
    peer.hear();
    refused(first->read(0, &byte, 1), DOCA_ERROR_IO_FAILED, {"gone"});
    refused(link::Import::open(descriptor, none), DOCA_ERROR_NOT_FOUND, {"stale"});
    ok(second->read(0, &byte, 1));
    EXPECT_EQ(byte, 3);
    peer.kill();
    refused(second->read(0, &byte, 1), DOCA_ERROR_IO_FAILED, {"gone"});
}

TEST_P(OneSided, NeverWritesAfterTheExportHasEnded) {
    Peer peer([](Peer& line) {
        const auto import = take(line.hear());
        const Bytes ones(import->length(), 1);
        ok(import->write(0, ones.data(), ones.size()));
        line.say();
        while (import->write(0, ones.data(), ones.size()) == DOCA_SUCCESS) {
        }
    });
    Bytes memory(1 << 20);
    auto exported = offer(peer, memory, link::kWrite);
    peer.hear();
    exported.reset();
    std::ranges::fill(memory, 0);
    peer.join();
    EXPECT_EQ(std::ranges::count(memory, 1), 0);
}

}  // namespace softdpu::test
