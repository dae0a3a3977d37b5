// SPDX-License-Identifier: Apache-2.0
#include <sched.h>

#include <random>

#include "runtime/link/transport/wake_flag.hpp"
#include "runtime/link/waiting.hpp"

namespace softdpu::test {

using Channels = Linked;
SOFTDPU_ON_EACH_TRANSPORT(Channels);

Bytes numbered_message(uint32_t number) {
    std::mt19937 random(number);
    const size_t sizes[] = {0, random() % 200, random() % 5000, random() % link::kMaxMessage, link::kMaxMessage};
    return random_bytes(sizes[random() % std::size(sizes)], number);
}

TEST_P(Channels, CarryMessagesOfAnySizeInOrderBothWaysAndEndAfterTheLast) {
    constexpr uint32_t kCount = 400;
    const std::string name("../a name/\0\xff", 12);
    Peer peer([&](Peer& line) {
        line.hear();
        End end = End::connect(name);
        for (uint32_t i = 0; i < kCount; ++i) ASSERT_TRUE(end.receive() == numbered_message(i)) << i;
        for (uint32_t i = 0; i < kCount; ++i) end.send(numbered_message(kCount + i));
    });
    const auto listener = listen_on(name);
    peer.say();
    End end = End::accept(*listener);
    EXPECT_EQ(end.channel->transport(), apart() && std::string_view(GetParam()) == "shm" ? "tcp" : GetParam());
    refused(end.channel->send(Bytes(link::kMaxMessage + 1)), DOCA_ERROR_INVALID_VALUE, {"65792"});
    for (uint32_t i = 0; i < kCount; ++i) end.send(numbered_message(i));
    for (uint32_t i = 0; i < kCount; ++i) ASSERT_TRUE(end.receive() == numbered_message(kCount + i)) << i;
    EXPECT_EQ(end.end(), DOCA_ERROR_CONNECTION_RESET);
    peer.join();
}

/// Mostly short, so that many share a batch.
Bytes streamed_message(uint32_t number) {
    const uint32_t random = number * 2654435761U >> 8;
    Bytes message(random % (random % 509 == 0 ? link::kMaxMessage : random % 61 == 0 ? 9000 : 100));
    for (size_t i = 0; i < message.size(); i += 7) message[i] = static_cast<uint8_t>(number + i);
    return message;
}

// Each round is long enough for the reader to count as polling, and for TCP to coalesce. Then the reader goes to sleep
// just as the last messages come, and the writer does nothing more until it has the reply.
TEST_P(Channels, CarryStreamsInAnyBatchesAndWakeAReaderThatHasLongPolled) {
    constexpr uint32_t kRounds = 12;
    constexpr uint32_t kRound = link::WakeFlag::kStreak + 4;
    Peer peer([](Peer& line) {
        line.hear();
        End end = End::connect("stream");
        std::mt19937 random(1);
        for (uint32_t round = 0, number = 0; round < kRounds; ++round) {
            for (uint32_t left = kRound; left > 0; --left) {
                const Bytes message = streamed_message(number++);
                const bool more = random() % (1 + round * round) != 0;
                Status status = DOCA_SUCCESS;
                sleep_until(end.poller, [&] {
                    status = more ? end.channel->send_more(message) : end.channel->send(message);
                    return status != DOCA_ERROR_AGAIN;
                });
                ok(status);
            }
            sleep_until(end.poller, [&] { return end.channel->flush(); });
            EXPECT_FALSE(end.channel->is_broken());
            line.hear();
        }
    });
    const auto listener = listen_on("stream");
    peer.say();
    End end = End::accept(*listener);
    const auto deadline = link::deadline_after(std::chrono::seconds(60));
    for (uint32_t round = 0, number = 0; round < kRounds; ++round) {
        for (uint32_t left = kRound; left > 0; --left) {
            for (; left > 4 && !end.channel->peek(); ::sched_yield()) ASSERT_LT(RunClock::now(), deadline);
            ASSERT_TRUE(end.receive() == streamed_message(number++)) << number;
        }
        peer.say();
    }
    peer.join();
}

TEST_P(Channels, DeliverTheFlushedBatchesOfAKilledSender) {
    constexpr uint32_t kCount = 120;
    Peer peer([](Peer& line) {
        line.hear();
        End end = End::connect("killed");
        for (uint32_t i = 0; i < kCount; ++i) {
            ok(end.channel->send_more(link::bytes_of(i)));
            if (i % 3 == 2) sleep_until(end.poller, [&] { return end.channel->flush(); });
        }
        line.say();
        line.hear();
    });
    const auto listener = listen_on("killed");
    peer.say();
    End end = End::accept(*listener);
    peer.hear();
    peer.kill();
    for (uint32_t i = 0; i < kCount; ++i) ASSERT_THAT(end.receive(), testing::ElementsAreArray(link::bytes_of(i)));
    EXPECT_EQ(end.end(), DOCA_ERROR_CONNECTION_RESET);
}

TEST(WakeFlag, AsksForOneWakeUpAfterEachArmWhateverIsPromised) {
    link::WakeFlag flag{};
    for (uint32_t promises = 0; promises < 4; ++promises) {
        if ((promises & 1) != 0) flag.promise();
        EXPECT_FALSE(flag.take());
        flag.arm();
        if ((promises & 2) != 0) flag.promise();  // By another reader.
        EXPECT_TRUE(flag.take());
        EXPECT_FALSE(flag.take());
    }
}

// A program may make its last call at any step of the set-up. If its send was refused there, the peer must not open.
TEST_P(Channels, TakeTheListenersMessageBeforeItsPeerCanOpen) {
    const auto listener = listen_on("steps");
    std::unique_ptr<link::Channel> caller;
    std::unique_ptr<link::Channel> accepted;
    ok(link::Channel::connect("steps", caller));
    bool sent = false;
    for (const auto deadline = link::deadline_after(std::chrono::seconds(20)); caller->status() != DOCA_SUCCESS;) {
        ASSERT_LT(RunClock::now(), deadline);
        if (accepted == nullptr) accepted = listener->accept();
        sent = sent || (accepted != nullptr && accepted->send(Bytes{1}) == DOCA_SUCCESS);
    }
    ASSERT_TRUE(sent);
    EXPECT_EQ(End(std::move(caller)).receive(), Bytes{1});
}

// Any call may be the one that opens a channel or finds its peer gone, also a call whose caller asks something else.
TEST_P(Channels, ComeUpInTheirPollerAfterAChangeThatACallFound) {
    const auto listener = listen_on("news");
    link::Poller poller;
    std::unique_ptr<link::Channel> caller;
    std::unique_ptr<link::Channel> accepted;
    ok(link::Channel::connect("news", caller));
    const auto deadline = link::deadline_after(std::chrono::seconds(20));
    while (accepted == nullptr && RunClock::now() < deadline) accepted = listener->accept();
    ASSERT_NE(accepted, nullptr);
    poller.add(*accepted);
    while (accepted->status() != DOCA_SUCCESS || caller->status() != DOCA_SUCCESS) {
        ASSERT_LT(RunClock::now(), deadline);
        caller->status();
    }
    EXPECT_TRUE(poller.arm());
    EXPECT_TRUE(poller.arm());
    ok(accepted->status());
    while (poller.arm()) ASSERT_LT(RunClock::now(), deadline);

    caller.reset();
    while (!accepted->has_ended()) ASSERT_LT(RunClock::now(), deadline);
    EXPECT_TRUE(poller.arm());
    EXPECT_TRUE(accepted->peer_gone());
    EXPECT_TRUE(accepted->has_ended());
    EXPECT_FALSE(poller.arm());
}

// The clock, which also makes a poller ask the kernel, ticks only every few milliseconds.
TEST_P(Channels, FindTheirCallersWithinAFewCallsOfAPollerThatNeverSleeps) {
    const auto listener = listen_on("polled");
    link::Poller poller;
    poller.add(*listener);
    for (int i = 0; i < 3; ++i) {
        poller.refresh();
        ASSERT_EQ(listener->accept(), nullptr);
        std::unique_ptr<link::Channel> caller;
        ok(link::Channel::connect("polled", caller));
        for (int calls = 0; poller.refresh(), listener->accept() == nullptr;) ASSERT_LT(++calls, 600);
    }
}

TEST_P(Channels, RefuseMoreWhenTheReceiverIsSlowAndNoticeItsDeath) {
    Peer peer([](Peer& line) {
        line.hear();
        End end = End::connect("slow");
        end.receive();
        line.hear();
    });
    const auto listener = listen_on("slow");
    peer.say();
    End end = End::accept(*listener);
    end.send({});
    const Bytes message(4096);
    size_t accepted = 0;
    while (end.channel->send(message) == DOCA_SUCCESS) ASSERT_LT(++accepted, 16384U);
    peer.kill();
    EXPECT_EQ(end.end(), DOCA_ERROR_CONNECTION_RESET);
    EXPECT_EQ(end.channel->send(message), DOCA_ERROR_CONNECTION_RESET);
}

TEST_P(Channels, GiveANameToOneLiveProcessAtATime) {
    Peer peer([](Peer& line) {
        const auto listener = listen_on("name");
        line.say();
        End end = End::accept(*listener);
        end.send(end.receive());
        // A child must not keep the name or the connection alive.
        if (::fork() == 0) ::_exit(::usleep(3000000));
        line.say();
        line.hear();
    });
    peer.hear();
    std::unique_ptr<link::Channel> none;
    EXPECT_EQ(link::Channel::connect("another name", none), DOCA_ERROR_NOT_FOUND);
    End end = End::connect("name");
    end.send(Bytes{1, 2});
    EXPECT_EQ(end.receive(), (Bytes{1, 2}));
    std::unique_ptr<link::Listener> second;
    refused(link::Listener::listen("name", second), DOCA_ERROR_ALREADY_EXIST, {"'name'"});

    peer.hear();
    peer.kill();
    EXPECT_EQ(end.end(), DOCA_ERROR_CONNECTION_RESET);
    for (int tries = 0; link::Listener::listen("name", second) != DOCA_SUCCESS; ::usleep(10000))
        ASSERT_LT(++tries, 200);
}

TEST_P(Channels, GiveANameWhoseHolderIsEndingToItsSuccessor) {
    Peer peer([](Peer& line) {
        const auto listener = listen_on("name");
        line.say();
        while (listener->accept() == nullptr) ::usleep(1000);  // The successor's probe.
        ::raise(SIGKILL);
    });
    peer.hear();
    std::unique_ptr<link::Listener> successor;
    ok(link::Listener::listen("name", successor));
}

TEST_P(Channels, DoNotFindAListenerThatHasJustBeenKilled) {
    Peer peer([](Peer& line) {
        const auto listener = listen_on("name");
        line.say();
        line.hear();
    });
    peer.hear();
    std::unique_ptr<link::Channel> channel;
    ok(link::Channel::connect("name", channel));
    if (apart()) return peer.kill();  // Only a process of this machine can be seen to be dying.
    ASSERT_GT(channel->peer_pid(), 0);
    ::kill(channel->peer_pid(), SIGKILL);
    EXPECT_EQ(link::Channel::connect("name", channel), DOCA_ERROR_NOT_FOUND);
}

TEST_P(Channels, SleepWhenQuietAndWakeAlone) {
    constexpr size_t kCount = 8;
    Peer peer([](Peer& line) {
        line.hear();
        std::vector<std::unique_ptr<End>> ends;
        while (ends.size() < kCount) ends.emplace_back(new End(End::connect("many")));  // NOLINT(modernize-make-unique)
        for (const auto& end : ends) end->send({});
        line.hear();
        ends[5]->send(Bytes{5});
        line.hear();
    });
    const auto listener = listen_on("many");
    peer.say();
    std::vector<std::unique_ptr<link::Channel>> channels;
    while (channels.size() < kCount) {
        channels.push_back(std::move(End::accept(*listener).channel));
    }
    link::Poller poller;
    for (const auto& channel : channels) {
        poller.add(*channel);
        sleep_until(poller, [&] { return channel->peek().has_value(); });
        channel->pop();
    }
    for (int waits = 0; poller.refresh() > 0; ::usleep(1000)) {
        ASSERT_LT(++waits, 10000);
        EXPECT_FALSE(static_cast<link::Channel*>(poller.next())->peek());
    }
    peer.say();
    sleep_until(poller, [&] { return poller.refresh() > 0; });
    EXPECT_EQ(poller.next(), channels[5].get());
    peer.say();
    peer.join();
}

}  // namespace softdpu::test
