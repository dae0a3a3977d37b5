// SPDX-License-Identifier: Apache-2.0
// Servers, clients and their messages.
#include <doca_comch_msgq.h>

#include <chrono>
#include <cstring>
#include <list>

#include "libs/comch/ends.hpp"
#include "support/allocations.hpp"
#include "support/crowd.hpp"
#include "support/named_device.hpp"

namespace softdpu::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

uint64_t counter(doca_comch_connection* connection, doca_comch_counter which) {
    uint64_t value = 0;
    ok(doca_comch_connection_get_counter(connection, which, &value));
    return value;
}

/// Sends numbered messages until the receiver is too far behind, and returns how many went.
uint32_t fill(ControlEnd& end) {
    for (uint32_t count = 0; count < 100000; ++count) {
        const doca_error_t status = end.try_send(numbered(count, 4000));
        if (status == DOCA_ERROR_AGAIN) return count;
        ok(status);
        settle(end.bench);
    }
    throw std::runtime_error("400 MB went to a receiver that reads nothing");
}

TEST_P(Comch, MessagesOfEverySizeGoBothWaysAndAreCounted) {
    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    const std::string name = "../a name/is\ndata";
    const std::vector<size_t> sizes{0, 1, 64, 4096, 4097, 65536};
    Peer peer([&](Peer& line) {
        Bench bench(kHost);
        ClientEnd client(bench, name);
        ok(doca_comch_client_set_max_msg_size(client.client, 65536));
        line.hear();
        client.connect();
        EXPECT_EQ(doca_comch_server_get_server_ctx(client.connection), nullptr);
        for (size_t i = 0; i < sizes.size(); ++i) client.send(client.receive());
        line.hear();
        client.stop();
        EXPECT_THAT(client.states, ElementsAre(DOCA_CTX_STATE_STARTING, DOCA_CTX_STATE_RUNNING, DOCA_CTX_STATE_IDLE));
    });
    Bench bench;
    ServerEnd server(bench, name);
    ok(doca_comch_server_set_max_msg_size(server.server, 65536));
    server.meet(peer);
    uint64_t total = 0;
    for (const size_t size : sizes) {
        server.send(random_bytes(size, 1));
        EXPECT_EQ(server.receive(), random_bytes(size, 1));
        total += size;
    }
    EXPECT_EQ(counter(server.connection, DOCA_COMCH_COUNTER_SENT_BYTES), 0);
    ok(doca_comch_connection_update_info(server.connection));
    EXPECT_EQ(counter(server.connection, DOCA_COMCH_COUNTER_SENT_MESSAGES), sizes.size());
    EXPECT_EQ(counter(server.connection, DOCA_COMCH_COUNTER_RECV_MESSAGES), sizes.size());
    EXPECT_EQ(counter(server.connection, DOCA_COMCH_COUNTER_SENT_BYTES), total);
    EXPECT_EQ(counter(server.connection, DOCA_COMCH_COUNTER_RECV_BYTES), total);
    peer.say();
    bench.progress_until([&] { return server.disconnects == 1; });
    EXPECT_EQ(doca_comch_connection_update_info(server.connection), DOCA_ERROR_CONNECTION_ABORTED);
    peer.join();
}

TEST_P(Comch, TheLowerOfTheTwoSizeLimitsHolds) {
    Peer peer = client_peer([](Peer&, ClientEnd& client) {
        refused(client.try_send(Bytes(101)), DOCA_ERROR_INVALID_VALUE, {"101", "100", "the other"});
        client.send(Bytes(100));
    });
    Bench bench;
    ServerEnd server(bench);
    ok(doca_comch_server_set_max_msg_size(server.server, 100));
    server.meet(peer);
    refused(server.try_send(Bytes(101)), DOCA_ERROR_INVALID_VALUE, {"101", "100", "this end"});
    EXPECT_EQ(server.receive().size(), 100);
    peer.join();
}

TEST_P(Comch, ASlowReceiverGivesAgainAndLosesNothing) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        const uint32_t count = fill(client);
        line.say(numbered(count));
        client.bench.progress_until([&] { return client.outcomes.size() == count; });
        EXPECT_THAT(client.outcomes, Each(DOCA_SUCCESS));
        for (uint32_t i = count; i < count + 2000; ++i) client.send(numbered(i, 4000));
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    uint32_t count = 0;
    std::memcpy(&count, peer.hear().data(), sizeof(count));
    for (uint32_t i = 0; i < count + 2000; ++i) ASSERT_EQ(server.receive(), numbered(i, 4000));
    bench.progress_until([&] { return server.disconnects == 1; });
    EXPECT_TRUE(server.inbox.empty());
    peer.join();
}

TEST_P(Comch, ARefusedSendHidesNoMessageFromAQuietOrSleepingEnd) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        // Without progress, the client reads nothing.
        line.say();
        for (uint32_t i = 0; i < 2; ++i) {
            line.hear();
            ok(client.try_send(numbered(i)));
            line.say();
        }
        line.hear();
    });
    Bench bench;
    crowd(bench);
    ServerEnd server(bench);
    server.meet(peer);
    hear(peer, bench);
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    for (uint32_t i = 0; i < 2; ++i) {
        do {
            progress_quietly(bench);
        } while (fill(server) > 0);
        progress_quietly(bench);
        const bool sleeps = i == 1;
        if (sleeps) ok(doca_pe_request_notification(bench.engine));
        peer.say();
        peer.hear();
        const doca_error_t status = server.try_send(numbered(0, 4000));
        EXPECT_THAT(status, testing::AnyOf(DOCA_ERROR_AGAIN, DOCA_SUCCESS));  // TCP's buffers may have grown.
        EXPECT_TRUE(!sleeps || readable(handle, 15000));
        EXPECT_EQ(server.receive(), numbered(i));
    }
    peer.say();
    bench.progress_until([&] { return server.disconnects == 1; });
    peer.join();
}

TEST_P(Comch, MessagesThatAreFlushedTogetherGoOutWithoutProgress) {
    constexpr uint32_t kCount = 100;
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        client.submit_flags = DOCA_TASK_SUBMIT_FLAG_NONE;
        for (uint32_t i = 0; i < kCount; ++i) ok(client.try_send(numbered(i, 4 + i)));
        doca_ctx_flush_tasks(client.context);
        line.hear();
        client.bench.progress_until([&] { return client.outcomes.size() == kCount; });
        EXPECT_THAT(client.outcomes, Each(DOCA_SUCCESS));
        line.say();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    for (uint32_t i = 0; i < kCount; ++i) ASSERT_EQ(server.receive(), numbered(i, 4 + i));
    peer.say();
    peer.hear();
    peer.join();
}

TEST_P(Comch, AKilledClientIsReportedAfterItsLastMessage) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        client.send(numbered(1));
        line.say();
        line.hear();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    peer.hear();
    peer.kill();
    bench.progress_until([&] { return server.disconnects == 1; });
    EXPECT_THAT(server.inbox, ElementsAre(numbered(1)));
    refused(server.try_send(numbered(2)), DOCA_ERROR_NOT_CONNECTED);
}

TEST_P(Comch, ASenderThatOnlyRetriesLearnsOfADeath) {
    Peer peer = client_peer([](Peer& line, ClientEnd&) {
        line.say();
        line.hear();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    peer.hear();
    fill(server);
    peer.kill();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    // TCP's send buffer may grow after it was full, so this sends about as much as that buffer can ever hold.
    for (int i = 0; i < 1000; ++i) {
        while (server.try_send(Bytes(4000)) == DOCA_ERROR_AGAIN) ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    }
    bench.progress_until([&] { return server.disconnects == 1; });
    settle(bench);
    EXPECT_THAT(server.outcomes, Contains(DOCA_ERROR_CONNECTION_RESET));
}

TEST_P(Comch, AKilledServerStopsItsClientAndANewOneTakesItsName) {
    Peer doomed([](Peer& line) {
        Bench bench;
        ServerEnd server(bench);
        ok(doca_ctx_start(server.context));
        line.say();
        hear(line, bench);
    });
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        line.say();
        client.bench.progress_until([&] { return client.is(DOCA_CTX_STATE_IDLE); });
        EXPECT_THAT(client.states, ElementsAre(DOCA_CTX_STATE_STARTING, DOCA_CTX_STATE_RUNNING, DOCA_CTX_STATE_STOPPING,
                                               DOCA_CTX_STATE_IDLE));
        line.say();
        line.hear();
        client.connect();
        client.send(numbered(2));
    });
    doomed.hear();
    peer.say();
    peer.hear();
    Bench bench;
    ServerEnd server(bench);
    refused(doca_ctx_start(server.context), DOCA_ERROR_ALREADY_EXIST, {kService});
    doomed.kill();
    peer.hear();
    server.meet(peer);
    EXPECT_EQ(server.receive(), numbered(2));
    peer.join();
}

TEST_P(Comch, AClientNeedsAServerOfItsNameOnItsFunction) {
    Peer peer([](Peer& line) {
        Bench first(kHost);
        Bench second("b1:00.1");
        line.hear();
        refused(doca_ctx_start(ClientEnd(first, "other").context), DOCA_ERROR_CONNECTION_ABORTED, {"'other'"});
        refused(doca_ctx_start(ClientEnd(second).context), DOCA_ERROR_CONNECTION_ABORTED, {"function 1"});
        line.say();
    });
    Bench bench;
    ServerEnd server(bench);
    ok(doca_ctx_start(server.context));
    peer.say();
    hear(peer, bench);
    EXPECT_EQ(server.connects, 0);
    peer.join();
}

TEST_P(Comch, AServerServesTheFunctionBehindItsRepresentor) {
    const ScopedVariable side("SOFTDPU_SIDE", "any");
    Bench bench;
    ServerEnd sub_function(bench, kService, 5);
    ServerEnd virtual_function(bench, kService, 1);
    ServerEnd host(bench);
    const auto check = [&](const char* name, const ServerEnd* server) {
        SCOPED_TRACE(name);
        doca_dev* device = open_named_device(name);
        bench.defer([device] { return doca_dev_close(device); });
        ClientEnd client(bench, kService, device);
        if (server == nullptr) return refused(doca_ctx_start(client.context), DOCA_ERROR_CONNECTION_ABORTED);
        const size_t before = server->connects;
        client.connect();
        bench.progress_until([&] { return server->connects > before; });
    };
    ok(doca_ctx_start(sub_function.context));
    ok(doca_ctx_start(virtual_function.context));
    for (const char* name : {"enp177s0f0np0", "enp3s0f0s1", "enp177s0f0v1"}) check(name, nullptr);
    ok(doca_ctx_start(host.context));
    check("enp3s0f0s0", &sub_function);
    check("enp177s0f0v0", &virtual_function);
    check("enp177s0f0v1", nullptr);
    sub_function.stop();
    for (const char* name : {"enp177s0f0np0", "p0", "enp3s0f0s0"}) check(name, &host);
}

TEST_P(Comch, AServerDisconnectsFromItsCallbackAndTheReplyStillArrives) {
    Peer peer = client_peer([](Peer&, ClientEnd& client) {
        client.send(numbered(1));
        client.bench.progress_until([&] { return client.is(DOCA_CTX_STATE_IDLE); });
        EXPECT_THAT(client.inbox, ElementsAre(numbered(2)));
    });
    Bench bench;
    ServerEnd server(bench);
    server.on_message = [&](doca_comch_connection* from, std::span<uint8_t> message) {
        EXPECT_EQ(server.try_send(numbered(2)), DOCA_SUCCESS);
        EXPECT_EQ(doca_comch_server_disconnect(server.server, from), DOCA_SUCCESS);
        EXPECT_THAT(numbered(1), testing::ElementsAreArray(message));
    };
    server.meet(peer);
    bench.progress_until([&] { return !server.outcomes.empty(); });
    peer.join();
    settle(bench);
    EXPECT_THAT(server.outcomes, ElementsAre(DOCA_SUCCESS));
    EXPECT_EQ(server.disconnects, 0);
}

TEST_P(Comch, ManyClientsEachGetTheirOwnAnswersUpToTheLimit) {
    constexpr uint32_t kClients = 24;
    const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("few.json", R"({"comch": {"max_clients": 24}})"));
    Peer peer([](Peer& line) {
        Bench bench(kHost);
        line.hear();
        for (int wave = 0; wave < 4; ++wave) {  // Enough that the server uses handles again.
            std::list<ClientEnd> clients;
            for (uint32_t i = 0; i < kClients; ++i) clients.emplace_back(bench).connect();
            uint32_t number = 0;
            for (ClientEnd& client : clients) client.send(numbered(number++));
            number = 0;
            for (ClientEnd& client : clients) EXPECT_EQ(client.receive(), numbered(number++));

            ClientEnd extra(bench);
            EXPECT_EQ(doca_ctx_start(extra.context), DOCA_ERROR_IN_PROGRESS);
            bench.progress_until([&] { return extra.is(DOCA_CTX_STATE_IDLE); });
            EXPECT_THAT(take_log(), ElementsAre(HasSubstr("limit of 24 clients")));
            clients.clear();
            line.hear();
        }
    });
    Bench bench;
    ServerEnd server(bench);
    server.on_message = [&](doca_comch_connection* from, std::span<uint8_t> message) {
        EXPECT_EQ(doca_comch_connection_get_user_data(from).u64, 0);
        EXPECT_EQ(doca_comch_connection_set_user_data(from, {.u64 = 1}), DOCA_SUCCESS);
        EXPECT_EQ(server.try_send({message.begin(), message.end()}, from), DOCA_SUCCESS);
    };
    server.meet(peer);
    for (uint32_t wave = 1; wave <= 4; ++wave) {
        bench.progress_until([&] { return server.disconnects == wave * kClients; });
        peer.say();
    }
    EXPECT_EQ(server.connects, 4 * kClients);
    peer.join();
}

TEST_P(Comch, TheNotificationHandleSleepsUntilThereIsNews) {
    Peer peer = client_peer([](Peer& line, ClientEnd& client) {
        line.say();
        line.hear();
        client.send(numbered(1));
        line.hear();
    });
    Bench bench;
    ServerEnd server(bench);
    ok(doca_ctx_start(server.context));
    const int handle = get(doca_pe_get_notification_handle, bench.engine);
    const auto sleep = [&](int milliseconds) {
        ok(doca_pe_request_notification(bench.engine));
        const bool woken = readable(handle, milliseconds);
        ok(doca_pe_clear_notification(bench.engine, handle));
        settle(bench);
        return woken;
    };
    const auto sleep_until = [&](const std::function<bool()>& done) {
        for (int wakes = 0; !done(); ++wakes) ASSERT_TRUE(wakes < 1000 && sleep(20000));
    };
    peer.say();
    sleep_until([&] { return server.connects == 1; });
    peer.hear();
    for (int wakes = 0; sleep(50); ++wakes) ASSERT_LT(wakes, 100);
    peer.say();
    sleep_until([&] { return !server.inbox.empty(); });
    peer.kill();
    sleep_until([&] { return server.disconnects == 1; });
}

TEST_P(Comch, MessagesCostNoAllocation) {
    constexpr size_t kRounds = 200;
    Peer peer = client_peer([](Peer&, ClientEnd& client) {
        for (size_t i = 0; i <= kRounds; ++i) client.send(client.receive());
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    const Bytes message = numbered(1);
    server.send(message);
    server.receive();
    server.outcomes.reserve(2 * kRounds);
    size_t answers = 0;
    server.on_message = [&](doca_comch_connection*, std::span<uint8_t>) {
        if (++answers < kRounds) ok(server.try_send(message));
    };
    const std::function<bool()> done = [&] { return answers == kRounds; };
    const size_t before = allocation_count();
    ok(server.try_send(message));
    bench.progress_until(done);
    EXPECT_LE(allocation_count() - before, allowed_allocations());
    peer.join();
}

TEST_P(Comch, BadSettingsAreRefused) {
    Bench bench;
    Bench host(kHost);
    ServerEnd server(bench);
    doca_comch_server* other = nullptr;
    refused(doca_comch_server_create(host.device, server.representor, "a", &other), DOCA_ERROR_NOT_SUPPORTED,
            {"b1:00.0"});
    EXPECT_EQ(doca_comch_cap_server_is_supported(doca_dev_as_devinfo(host.device)), DOCA_ERROR_NOT_SUPPORTED);
    EXPECT_EQ(doca_comch_cap_client_is_supported(doca_dev_as_devinfo(host.device)), DOCA_SUCCESS);
    refused(doca_comch_server_create(bench.device, server.representor, "", &other), DOCA_ERROR_INVALID_VALUE,
            {"empty"});
    refused(doca_comch_server_create(bench.device, server.representor, std::string(120, 'a').c_str(), &other),
            DOCA_ERROR_INVALID_VALUE, {"121", "120"});
    refused(doca_comch_server_set_max_msg_size(server.server, 4081), DOCA_ERROR_INVALID_VALUE, {"4081", "4080"});
    refused(doca_comch_server_set_recv_queue_size(server.server, 0), DOCA_ERROR_INVALID_VALUE, {"8192"});
    ok(doca_comch_server_set_recv_queue_size(server.server, 10));
    EXPECT_EQ(get(doca_comch_server_get_recv_queue_size, server.server), 10);
    EXPECT_EQ(get(doca_comch_server_get_device_rep, server.server), server.representor);
    ok(doca_ctx_start(server.context));
    refused(doca_comch_server_set_max_msg_size(server.server, 64), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    refused(doca_comch_server_destroy(server.server), DOCA_ERROR_BAD_STATE, {"RUNNING"});
    doca_comch_connection* connection = nullptr;
    refused(doca_comch_client_get_connection(ClientEnd(host).client, &connection), DOCA_ERROR_BAD_STATE, {"IDLE"});
    doca_comch_msgq* queue = nullptr;
    EXPECT_EQ(doca_comch_msgq_create(bench.device, &queue), DOCA_ERROR_NOT_SUPPORTED);
}

}  // namespace
}  // namespace softdpu::test
