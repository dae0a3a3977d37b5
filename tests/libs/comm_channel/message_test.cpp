// SPDX-License-Identifier: Apache-2.0
#include <sys/resource.h>

#include "libs/comm_channel/end.hpp"

namespace softdpu::test {
namespace {

class CommChannelMessages : public Linked {};
SOFTDPU_ON_EACH_TRANSPORT(CommChannelMessages);

Bytes numbered(uint32_t number) { return random_bytes(number * 1021 % 4081, number); }
Bytes largest(uint32_t number) { return Bytes(4080, static_cast<uint8_t>(number)); }

/// Sends until the queue has stayed full for a while, and returns the number of messages accepted.
uint32_t fill_queue(const End& sender) {
    uint32_t count = 0;
    // TCP takes more after a pause, without having called itself writable.
    for (uint32_t before = 1; before != count;) {
        before = count;
        ok(doca_comm_channel_ep_event_handle_arm_send(sender.ep));
        readable(sender.send_channel, 300);
        while (count < 100000 && sender.try_send(largest(count)) == DOCA_SUCCESS) ++count;
    }
    EXPECT_LT(count, 100000U);
    return count;
}

TEST_P(CommChannelMessages, EachSizeIsEchoedAndCounted) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        Client client;
        uint64_t bytes = 0;
        for (const size_t size : {0, 1, 63, 4079, 4080}) {
            client.send(random_bytes(size, 1));
            EXPECT_EQ(client.receive(), random_bytes(size, 1));
            bytes += size;
        }
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_send_messages, client.peer), 0U);
        ok(client.state());
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_send_messages, client.peer), 5U);
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_recv_messages, client.peer), 5U);
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_send_bytes, client.peer), bytes);
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_recv_bytes, client.peer), bytes);
    });
    Service service;
    host.say();
    for (int i = 0; i < 5; ++i) service.send(service.receive());
    host.join();
}

TEST_P(CommChannelMessages, ClientsKeepTheirOrderAndTheirUserData) {
    constexpr uint32_t kCount = 500;
    Peer host([](Peer& dpu) {
        dpu.hear();
        const std::array<Client, 4> clients;
        for (uint32_t i = 0; i < kCount; ++i) {
            for (const Client& client : clients) client.send(numbered(i));
        }
        dpu.hear();
    });
    Service service;
    host.say();
    for (uint32_t i = 0; i < 4 * kCount; ++i) {
        const Bytes message = service.receive();
        const uint64_t seen = get(doca_comm_channel_peer_addr_get_user_data, service.peer);
        ASSERT_EQ(message, numbered(static_cast<uint32_t>(seen)));
        ok(doca_comm_channel_peer_addr_set_user_data(service.peer, seen + 1));
    }
    EXPECT_EQ(service.try_receive(), DOCA_ERROR_AGAIN);
    host.say();
    host.join();
}

TEST_P(CommChannelMessages, AFullQueueEmptiesWhileItsSenderSleeps) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client client;
        client.send({});
        dpu.hear();
        const uint32_t count = fill_queue(client);
        ok(client.state());
        EXPECT_TRUE(apart() || get(doca_comm_channel_peer_addr_get_send_in_flight_messages, client.peer) > 0);
        ok(doca_comm_channel_ep_event_handle_arm_send(client.ep));
        dpu.say({static_cast<uint8_t>(count >> 8), static_cast<uint8_t>(count)});
        dpu.hear();
        EXPECT_TRUE(readable(client.send_channel, 5000));
        ok(client.state());
        EXPECT_EQ(get(doca_comm_channel_peer_addr_get_send_in_flight_messages, client.peer), 0U);
    });
    Service service;
    host.say();
    service.receive();
    host.say();
    const Bytes count = host.hear();
    for (int i = 0; i < count[0] * 256 + count[1]; ++i) ASSERT_EQ(service.receive(), largest(i));
    EXPECT_EQ(service.try_receive(), DOCA_ERROR_AGAIN);
    host.say();
    host.join();
}

TEST_P(CommChannelMessages, WhatWasSentBeforeLeavingArrives) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client client;
        for (uint32_t i = 0; i < 300; ++i) client.send(largest(i));
    });
    Service service;
    host.say();
    for (uint32_t i = 0; i < 300; ++i) ASSERT_EQ(service.receive(), largest(i));
    host.join();
}

/// The sender fills every queue, and has ended in the given way before the receiver reads anything.
void expect_all_to_arrive_after(const std::function<void(const Client&)>& end) {
    Peer host([&](Peer& dpu) {
        dpu.hear();
        const Client client;
        client.send({});
        dpu.hear();
        const uint32_t count = fill_queue(client);
        dpu.say({static_cast<uint8_t>(count >> 8), static_cast<uint8_t>(count)});
        end(client);
    });
    Service service;
    host.say();
    service.receive();
    service.send({1});  // Input that is never read must not cost the sender its output.
    host.say();
    const Bytes count = host.hear();
    host.join();
    for (int i = 0; i < count[0] * 256 + count[1]; ++i) ASSERT_EQ(service.receive(), largest(i));
}

TEST_P(CommChannelMessages, AFullQueueArrivesAfterADisconnect) {
    expect_all_to_arrive_after(
        [](const Client& client) { ok(doca_comm_channel_ep_disconnect(client.ep, client.peer)); });
}

TEST_P(CommChannelMessages, AFullQueueArrivesAfterAnExit) {
    expect_all_to_arrive_after([](const Client&) { std::exit(0); });
}

TEST_P(CommChannelMessages, AFullQueueArrivesAfterASuddenEnd) {
    expect_all_to_arrive_after([](const Client&) { ::_exit(0); });
}

TEST_P(CommChannelMessages, WrongSizesAreRefusedAndNothingIsLost) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client client;
        refused(client.try_send(Bytes(4081)), DOCA_ERROR_INVALID_VALUE, {"4081", "4080"});
        refused(doca_comm_channel_ep_sendto(client.ep, "x", 1, 7, client.peer), DOCA_ERROR_INVALID_VALUE, {"7"});
        client.send(Bytes(100, 1));
    });
    Service service;
    host.say();
    refused(service.await(99), DOCA_ERROR_INVALID_VALUE, {"100", "99"});
    EXPECT_EQ(service.last.size(), 100U);
    EXPECT_EQ(service.receive(), Bytes(100, 1));
    host.join();
}

Bytes sleep_and_receive(End& end) {
    while (end.try_receive() == DOCA_ERROR_AGAIN) {
        ok(doca_comm_channel_ep_event_handle_arm_recv(end.ep));
        if (!readable(end.receive_channel, 10000)) throw std::runtime_error("no event");
    }
    return end.last;
}

long context_switches() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST_P(CommChannelMessages, NoWakeUpIsMissedAndAnIdleEndpointSleeps) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        Client client;
        for (uint32_t i = 0; i < 300; ++i) {
            client.send(numbered(i));
            ASSERT_EQ(sleep_and_receive(client), numbered(i));
        }
        dpu.hear();
    });
    Service service;
    host.say();
    for (uint32_t i = 0; i < 300; ++i) service.send(sleep_and_receive(service));
    ok(doca_comm_channel_ep_event_handle_arm_recv(service.ep));
    const long switches = context_switches();
    const std::clock_t time = std::clock();
    EXPECT_FALSE(readable(service.receive_channel, 300));
    EXPECT_LT(context_switches() - switches, 50);
    EXPECT_LT(std::clock() - time, CLOCKS_PER_SEC / 20);
    host.say();
    host.join();
}

TEST_P(CommChannelMessages, OneThreadSendsWhileAnotherReceives) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        Client client;
        client.send({});
        for (uint32_t i = 0; i < 500; ++i) client.send(client.receive());
        dpu.hear();
    });
    Service service;
    host.say();
    service.receive();
    const std::jthread sender([ep = service.ep, peer = service.peer] {
        for (uint32_t i = 0; i < 500; ++i) {
            const auto send = [&] { return doca_comm_channel_ep_sendto(ep, largest(i).data(), 4080, 0, peer); };
            ASSERT_EQ(retry(DOCA_ERROR_AGAIN, send), DOCA_SUCCESS);
        }
    });
    for (uint32_t i = 0; i < 500; ++i) ASSERT_EQ(sleep_and_receive(service), largest(i));
    host.say();
    host.join();
}

}  // namespace
}  // namespace softdpu::test
