// SPDX-License-Identifier: Apache-2.0
#include <random>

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
