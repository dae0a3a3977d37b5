// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/end.hpp"

namespace softdpu::test::rdma {
namespace {

constexpr uint16_t kPort = 13579;

void dial(const End& end, const char* text = "192.0.2.9", uint16_t port = kPort) {
    doca_rdma_addr* address = nullptr;
    ok(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv4, text, port, &address));
    ok(doca_rdma_connect_to_addr(end.rdma, address, {.u64 = 5}));
    ok(doca_rdma_addr_destroy(address));
}

TEST_P(Rdma, AServerTellsItsClientsApart) {
    Peer peer([](Peer& line) {
        End client;
        line.hear();
        for (const uint8_t number : Bytes{0, 1}) {
            dial(client);
            EXPECT_EQ(get(doca_rdma_connection_get_user_data, client.expect("established")).u64, 5);
            ok(client.wait(client.send(client.source({number}))));
        }
        dial(client);
        ok(doca_rdma_connection_disconnect(client.expect("failure")));
        line.hear();
    });
    End server;
    ok(doca_rdma_start_listen_to_port(server.rdma, kPort));
    peer.say();
    for (const uint8_t number : Bytes{0, 1}) {
        ok(doca_rdma_connection_accept(server.expect("request"), nullptr, 0));
        Connection* connection = server.expect("established");
        EXPECT_EQ(get(doca_rdma_connection_get_id, connection), number);
        auto* task = server.receive(server.destination(1));
        ok(server.wait());
        EXPECT_EQ(doca_rdma_task_receive_get_result_rdma_connection(task), connection);
        EXPECT_THAT(data_of(doca_rdma_task_receive_get_dst_buf(task)), ElementsAre(number));
    }
    ok(doca_rdma_connection_reject(server.expect("request")));
    peer.say();
    for (int i = 0; i < 2; ++i) ok(doca_rdma_connection_disconnect(server.expect("disconnection")));
    refused(doca_rdma_connection_disconnect(server.connection), DOCA_ERROR_BAD_STATE, {"already"});
    peer.join();
}

TEST_P(Rdma, AClientHearsOfAServerThatIsAbsentOrFull) {
    End server([](doca_rdma* rdma) { return doca_rdma_set_max_num_connections(rdma, 1); });
    End client;
    dial(client);
    ok(doca_rdma_connection_disconnect(client.expect("failure")));
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("nobody listens on RDMA port 13579")));
    ok(doca_rdma_start_listen_to_port(server.rdma, kPort));
    refused(doca_rdma_start_listen_to_port(client.rdma, kPort), DOCA_ERROR_CONNECTION_ABORTED, {"already serves"});
    server.export_connection();
    dial(client);
    client.expect("failure");
    EXPECT_THAT(take_log(), Contains(HasSubstr("set_max_num_connections")));
    ok(doca_rdma_stop_listen_to_port(server.rdma, kPort));
    ok(doca_rdma_start_listen_to_port(client.rdma, kPort));
}

TEST_P(Rdma, DescriptorsAreCheckedAndEitherSideMayConnectFirst) {
    End one;
    End other;
    for (int round = 0; round < 8; ++round) {
        const Bytes first = one.export_connection();
        const Bytes second = other.export_connection();
        refused(one.wait(one.send(nullptr)), DOCA_ERROR_BAD_STATE, {"not connected"});
        refused(one.connect({second.begin(), second.end() - 1}), DOCA_ERROR_CONNECTION_ABORTED, {"it was made with"});
        refused(one.connect(first), DOCA_ERROR_INVALID_VALUE, {"own"});
        ok(one.connect(second));
        refused(one.connect(second), DOCA_ERROR_BAD_STATE, {"once"});
        one.send(nullptr);
        other.receive(nullptr);
        ok(other.connect(first));
        ok(one.wait());
        for (End* end : {&one, &other}) ok(doca_rdma_connection_disconnect(end->connection));
    }
}

/// The peer has a directory of its own. Between machines, it has not joined this one's node either.
TEST_P(Rdma, TwoNodesConnect) {
    const std::string place = apart() ? std::getenv("SOFTDPU_TEST_NODE") : std::getenv("SOFTDPU_DIR");
    Peer peer([&](Peer& line) {
        const ScopedVariable node("SOFTDPU_DIR", folder.path() / "other");
        const ScopedVariable alone("SOFTDPU_NODE", "");
        const ScopedVariable nodes("SOFTDPU_RDMA_NODES", "10.0.0.1=/nowhere, 192.0.2.9 = " + place + ",");
        End end;
        end.join(line);
        doca_buf* copy = end.destination(2);
        POST(end, read, end.connection, end.part(end.import(line.hear()), 0, 2, true), copy);
        ok(end.wait());
        dial(end);
        end.expect("established");
        ok(end.wait(end.send(copy)));
    });
    End end;
    ok(doca_rdma_start_listen_to_port(end.rdma, kPort));
    end.join(peer);
    peer.say(end.share(end.map(end.keep({4, 2}), kEverything)));
    ok(doca_rdma_connection_accept(end.expect("request"), nullptr, 0));
    doca_buf* back = end.destination(2);
    end.receive(back);
    ok(end.wait());
    EXPECT_THAT(data_of(back), ElementsAre(4, 2));
    peer.join();
}

TEST(RdmaAddresses, AreChecked) {
    doca_rdma_addr* address = nullptr;
    refused(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv4, "::1", 1, &address), DOCA_ERROR_INVALID_VALUE, {"IPv4"});
    refused(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_IPv6, "1:2", 1, &address), DOCA_ERROR_INVALID_VALUE, {"IPv6"});
    ok(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_GID, "fe80:0000:0000:0000:0000:0000:0000:0001", 1, &address));
    const ScopedVariable nodes("SOFTDPU_RDMA_NODES", "dpu");
    const End end;
    refused(doca_rdma_connect_to_addr(end.rdma, address, {}), DOCA_ERROR_INVALID_VALUE, {"ADDRESS=HOST:PORT"});
    ok(doca_rdma_addr_destroy(address));
}

}  // namespace
}  // namespace softdpu::test::rdma
