// SPDX-License-Identifier: Apache-2.0
#include <csignal>

#include "libs/comm_channel/end.hpp"
#include "support/named_device.hpp"

namespace softdpu::test {
namespace {

class CommChannelConnections : public Linked {};
SOFTDPU_ON_EACH_TRANSPORT(CommChannelConnections);

TEST_P(CommChannelConnections, AServiceServesTheFunctionBehindItsRepresentor) {
    const ScopedVariable side("SOFTDPU_SIDE", "any");
    const auto listen = [](End& service, size_t listed) {
        service.set_representor(listed);
        ok(doca_comm_channel_ep_listen(service.ep, kName));
    };
    const auto check = [](const char* name, End* service) {
        SCOPED_TRACE(name);
        End client(open_named_device(name));
        const doca_error_t status = doca_comm_channel_ep_connect(client.ep, kName, &client.peer);
        if (service == nullptr) return refused(status, DOCA_ERROR_CONNECTION_ABORTED);
        ok(status);
        ok(retry(DOCA_ERROR_CONNECTION_INPROGRESS, [&] { return service->try_receive(), client.state(); }));
    };
    End virtual_function("03:00.0");
    End sub_function("03:00.0");
    End host("03:00.0");
    listen(virtual_function, 1);
    listen(sub_function, 6);
    for (const char* name : {"enp177s0f0np0", "enp3s0f0s0", "enp177s0f0v1"}) check(name, nullptr);
    listen(host, 0);
    check("enp177s0f0v0", &virtual_function);
    check("enp3s0f0s1", &sub_function);
    check("enp177s0f0v1", nullptr);
    for (const char* name : {"enp177s0f0np0", "p0", "enp3s0f0s0"}) check(name, &host);
}

TEST_P(CommChannelConnections, AClientIsPendingUntilTheServiceReceives) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        Client client;
        dpu.hear();
        EXPECT_EQ(client.state(), DOCA_ERROR_CONNECTION_INPROGRESS);
        EXPECT_EQ(client.try_send({1}), DOCA_ERROR_AGAIN);
        ok(doca_comm_channel_ep_event_handle_arm_send(client.ep));
        EXPECT_FALSE(readable(client.send_channel, 0));
        dpu.say();
        EXPECT_TRUE(readable(client.send_channel, 10000));
        ok(client.state());
        refused(doca_comm_channel_ep_update_service_state_info(client.ep), DOCA_ERROR_NOT_SUPPORTED, {"client"});
        refused(doca_comm_channel_ep_connect(client.ep, kName, &client.peer), DOCA_ERROR_NOT_PERMITTED);
        EXPECT_EQ(client.receive(), Bytes{7});
    });
    Service service;
    EXPECT_FALSE(readable(service.service_channel, 0));
    host.say();
    ASSERT_TRUE(readable(service.service_channel, 10000));
    EXPECT_EQ(service.census(), std::pair(1U, 0U));
    host.say();
    host.hear();
    EXPECT_EQ(service.try_receive(), DOCA_ERROR_AGAIN);
    EXPECT_EQ(service.census(), std::pair(0U, 1U));
    EXPECT_FALSE(readable(service.service_channel, 0));

    Address** peers = nullptr;
    uint32_t count = 0;
    ok(doca_comm_channel_ep_get_peer_addr_list(service.ep, &peers, &count));
    service.peer = peers[0];
    service.send({7});
    host.join();

    // A client that leaves in order is no error of recvfrom's.
    ASSERT_TRUE(readable(service.service_channel, 2000));
    EXPECT_EQ(service.census(), std::pair(0U, 0U));
    EXPECT_EQ(service.state(), DOCA_ERROR_CONNECTION_ABORTED);
    EXPECT_EQ(service.try_receive(), DOCA_ERROR_AGAIN);
}

TEST_P(CommChannelConnections, AKilledClientIsReportedOnce) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client client;
        client.send({1});
        dpu.hear();
    });
    Service service;
    host.say();
    service.receive();
    Address* const client = std::exchange(service.peer, nullptr);
    ok(doca_comm_channel_ep_event_handle_arm_recv(service.ep));
    host.kill();
    ASSERT_TRUE(readable(service.receive_channel, 2000));
    refused(service.try_receive(), DOCA_ERROR_CONNECTION_RESET);
    EXPECT_EQ(service.peer, client);
    EXPECT_EQ(service.try_receive(), DOCA_ERROR_AGAIN);
    EXPECT_EQ(service.state(), DOCA_ERROR_CONNECTION_ABORTED);
    refused(service.try_send({1}), DOCA_ERROR_CONNECTION_RESET);
    ok(doca_comm_channel_ep_disconnect(service.ep, client));
    refused(service.try_send({1}), DOCA_ERROR_NOT_CONNECTED);
    refused(doca_comm_channel_ep_disconnect(service.ep, client), DOCA_ERROR_NOT_CONNECTED);
}

TEST_P(CommChannelConnections, AClientConnectsAgainToARestartedService) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        Client client;
        client.send({1});
        refused(client.await(), DOCA_ERROR_CONNECTION_RESET);
        ok(doca_comm_channel_ep_disconnect(client.ep, client.peer));
        dpu.hear();
        ok(doca_comm_channel_ep_connect(client.ep, kName, &client.peer));
        client.send({2});
    });
    for (const uint8_t round : Bytes{1, 2}) {
        Service service;
        host.say();
        EXPECT_EQ(service.receive(), Bytes{round});
    }
    host.join();
}

TEST_P(CommChannelConnections, AClientOverTheLimitIsRefusedAndTheOthersGoOn) {
    const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("one.json", R"({"comch": {"max_clients": 1}})"));
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client first;
        ok(first.state_after(DOCA_ERROR_CONNECTION_INPROGRESS));
        const Client second;
        EXPECT_EQ(second.state_after(DOCA_ERROR_CONNECTION_INPROGRESS), DOCA_ERROR_CONNECTION_ABORTED);
        first.send({1});
    });
    Service service;
    host.say();
    refused(service.await(), DOCA_SUCCESS, {"limit of 1 clients"});
    host.join();
}

TEST_P(CommChannelConnections, ANameHasOneServiceOnEachPort) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        End other_port("b1:00.1");
        refused(doca_comm_channel_ep_connect(other_port.ep, kName, &other_port.peer), DOCA_ERROR_CONNECTION_ABORTED,
                {"nobody listens"});
    });
    const Service service;
    host.say();
    host.join();
    refused(doca_comm_channel_ep_listen(service.ep, "other"), DOCA_ERROR_NOT_PERMITTED);
    refused(doca_comm_channel_ep_set_max_msg_size(service.ep, 100), DOCA_ERROR_BAD_STATE);
    refused(doca_dev_close(service.device), DOCA_ERROR_IN_USE);
    End rival("03:00.0");
    rival.set_representor();
    refused(doca_comm_channel_ep_listen(rival.ep, kName), DOCA_ERROR_CONNECTION_ABORTED);
    End neighbour("03:00.1");
    neighbour.set_representor();
    ok(doca_comm_channel_ep_listen(neighbour.ep, kName));
}

TEST_P(CommChannelConnections, NoThreadOfOursTakesASignalThatTheProgramBlocksLater) {
    Peer host([](Peer& dpu) {
        dpu.hear();
        const Client client;
        client.send({1});
        sigset_t signals;
        sigemptyset(&signals);
        sigaddset(&signals, SIGINT);
        ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        ::kill(::getpid(), SIGINT);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        const timespec patience{5, 0};
        EXPECT_EQ(::sigtimedwait(&signals, nullptr, &patience), SIGINT);
    });
    Service service;
    host.say();
    service.receive();
    host.join();
}

}  // namespace
}  // namespace softdpu::test
