// SPDX-License-Identifier: Apache-2.0
// Fences and closes, where the layer's operations meet those that UCX carries.
#include "libs/urom/ucx_layer/rig.hpp"

namespace softdpu::test {
namespace {

/// A put through UCX to a peer that has yet to make progress, and a key that the layer serves.
struct PutInFlight {
    explicit PutInFlight(UcpSide::Features features = UcpSide::kForCard)
        : ucp(features), to_peer(ucp.connect(peer.address.data())), to_host(ucp.connect(host.address.data())) {
        require(ucp.unpack(to_peer, peer.key.data(), peer_key));
        ucp_put_nbi(to_peer, data.data(), data.size(), peer.base, peer_key);
        require(ucp.unpack(to_host, host.key.data(), host_key));
    }

    void* put_to_host(const Call& call = {}) const {
        return ucp_put_nbx(to_host, data.data(), data.size(), host.base, host_key, call);
    }
    void idle() const {
        for (int i = 0; i < 100; ++i) ucp_worker_progress(ucp.worker);
    }
    Bytes written() const { return patched(Host::initial(), 0, data); }

    const ScopedVariable tcp{"UCX_TLS", "tcp"};  // In shared memory a put may need no progress at its target.
    const Bytes data = random_bytes(64, 6);
    Host peer{{.features = UcpSide::kPlain}};
    const Host host;
    UcpSide ucp;
    ucp_ep_h to_peer;
    ucp_ep_h to_host;
    ucp_rkey_h peer_key = nullptr;
    ucp_rkey_h host_key = nullptr;
};

void check_fence(UcpSide::Features features) {
    const PutInFlight rig(features);
    require(ucp_worker_fence(rig.ucp.worker));
    EXPECT_EQ(UCS_PTR_STATUS(rig.put_to_host(Call().flags(UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL))), UCS_ERR_NO_RESOURCE);
    Call call;
    void* put = rig.put_to_host(call.on_sent());
    rig.idle();
    EXPECT_TRUE(rig.host.memory() == Host::initial());
    rig.peer.progress();
    if (features == UcpSide::kPlain) rig.host.progress();
    EXPECT_EQ(rig.ucp.wait(put), UCS_OK);
    EXPECT_EQ(call.callbacks, 1);
    EXPECT_TRUE(rig.peer.memory() == rig.written());
    EXPECT_TRUE(rig.host.memory() == rig.written());

    require(ucp_worker_fence(rig.ucp.worker));
    EXPECT_EQ(rig.put_to_host(), nullptr) << "nothing is left to wait for";
}

TEST_P(UcxLayer, AFenceHoldsTheLayersPutBehindUcxs) { check_fence(UcpSide::kForCard); }

TEST_P(UcxLayer, AFenceCoversAPutFromBeforeTheFirstKeyOfTheLayers) { check_fence(UcpSide::kPlain); }

TEST_P(UcxLayer, APutThatMustNotWaitPassesAFenceInTheEnd) {
    const PutInFlight rig;
    require(ucp_worker_fence(rig.ucp.worker));
    rig.peer.progress();
    rig.ucp.progress_until([&] { return rig.put_to_host(Call().flags(UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)) == nullptr; });
    EXPECT_TRUE(rig.peer.memory() == rig.written());
}

TEST_P(UcxLayer, WithoutAFenceNothingWaits) {
    const PutInFlight rig;
    EXPECT_EQ(rig.put_to_host(), nullptr);
    rig.peer.progress();
    EXPECT_EQ(ucp_ep_flush(rig.to_peer), UCS_OK);
}

TEST_P(UcxLayer, OlderAndNewerCallsKeepTheirOrderBehindAHeldOne) {
    const PutInFlight rig;
    ucp_worker_h worker = rig.ucp.worker;
    uint64_t relayed = 0;
    uint64_t read_back = 0;
    require(ucp_worker_fence(worker));
    EXPECT_EQ(ucp_put_nbi(rig.to_host, rig.data.data(), 8, rig.host.base + 8, rig.host_key), UCS_INPROGRESS);
    EXPECT_EQ(ucp_atomic_post(rig.to_host, UCP_ATOMIC_POST_OP_AND, 0xFF, 8, rig.host.base + 8, rig.host_key), UCS_OK);
    EXPECT_EQ(ucp_get_nbi(rig.to_host, &relayed, 8, rig.host.base + 8, rig.host_key), UCS_INPROGRESS);
    require(ucp_worker_fence(worker));
    EXPECT_EQ(ucp_put_nbi(rig.to_peer, &relayed, 8, rig.peer.base + 64, rig.peer_key), UCS_INPROGRESS);
    require(ucp_worker_fence(worker));
    EXPECT_EQ(ucp_atomic_post(rig.to_peer, UCP_ATOMIC_POST_OP_ADD, 1000, 8, rig.peer.base + 64, rig.peer_key), UCS_OK);
    require(ucp_worker_fence(worker));
    EXPECT_EQ(ucp_get_nbi(rig.to_peer, &read_back, 8, rig.peer.base + 64, rig.peer_key), UCS_INPROGRESS);
    require(ucp_worker_fence(worker));
    EXPECT_EQ(ucp_put_nbi(rig.to_host, &read_back, 8, rig.host.base, rig.host_key), UCS_INPROGRESS);
    void* closing = ucp_ep_close_nb(rig.to_peer, UCP_EP_CLOSE_MODE_FLUSH);
    rig.peer.progress();

    uint64_t result = 0;
    EXPECT_EQ(ucp_get(rig.to_host, &result, 8, rig.host.base, rig.host_key), UCS_OK);
    EXPECT_EQ(result, rig.data[0] + 1000);
    EXPECT_EQ(rig.ucp.wait(closing), UCS_OK);
}

TEST_P(UcxLayer, AMessageDoesNotOvertakeAHeldPut) {
    const PutInFlight rig;
    const UcpSide listener;
    std::string heard;
    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.arg = &heard;
    handler.cb = [](void* to, const void* header, size_t length, void*, size_t, const ucp_am_recv_param_t*) {
        static_cast<std::string*>(to)->assign(static_cast<const char*>(header), length);
        return UCS_OK;
    };
    require(ucp_worker_set_am_recv_handler(listener.worker, &handler));
    ucp_ep_h endpoint = rig.ucp.connect(listener.address().data());

    require(ucp_worker_fence(rig.ucp.worker));
    ucp_request_free(rig.put_to_host());
    require(ucp_worker_fence(rig.ucp.worker));
    std::string header = "written";
    void* send = ucp_am_send_nbx(endpoint, 0, header.data(), header.size(), nullptr, 0, Call());
    header = "garbage";
    for (int i = 0; i < 10; ++i) rig.idle(), ucp_worker_progress(listener.worker);
    EXPECT_EQ(heard, "");
    rig.peer.progress();
    listener.progress_until([&] { return ucp_worker_progress(rig.ucp.worker), !heard.empty(); });
    EXPECT_EQ(heard, "written");
    EXPECT_TRUE(rig.host.memory() == rig.written());
    EXPECT_EQ(rig.ucp.wait(send), UCS_OK);
}

TEST_P(UcxLayer, AForcedCloseCancelsWhatAFenceHolds) {
    const PutInFlight rig;
    require(ucp_worker_fence(rig.ucp.worker));
    void* put = rig.put_to_host();
    void* flush = ucp_ep_flush_nbx(rig.to_peer, Call());
    rig.ucp.wait(ucp_ep_close_nb(rig.to_host, UCP_EP_CLOSE_MODE_FORCE));
    EXPECT_EQ(rig.ucp.wait(put), UCS_ERR_CANCELED);
    rig.peer.progress();
    EXPECT_EQ(rig.ucp.wait(flush), UCS_OK);
    EXPECT_TRUE(rig.host.memory() == Host::initial());
}

TEST_P(UcxLayer, AWorkerMayEndWhileAFenceHolds) {
    const PutInFlight rig;
    require(ucp_worker_fence(rig.ucp.worker));
    EXPECT_TRUE(UCS_PTR_IS_PTR(rig.put_to_host()));
    EXPECT_TRUE(UCS_PTR_IS_PTR(ucp_tag_send_nbx(rig.to_peer, rig.data.data(), 8, 1, Call())));
}

TEST_P(UcxLayer, ACloseDoesNotWaitForASleepingHost) {
    const Host host;
    const Plugin plugin(host);
    const uint64_t word = 0;
    require(ucp_put(plugin.endpoint, &word, 8, host.base, plugin.key));
    EXPECT_EQ(plugin.wait(ucp_ep_close_nb(plugin.endpoint, UCP_EP_CLOSE_MODE_FLUSH)), UCS_OK);
}

TEST_P(UcxLayer, ACloseReportsALostPut) {
    const Host host;
    const Plugin plugin(host);
    host.unmap();
    const uint64_t word = 0;
    EXPECT_EQ(ucp_put_nbi(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_INPROGRESS);
    Call call;
    EXPECT_EQ(plugin.wait(ucp_ep_close_nbx(plugin.endpoint, call.on_sent())), UCS_ERR_IO_ERROR);
    EXPECT_EQ(call.status, UCS_ERR_IO_ERROR);
}

ucs_status_t close_after_peer_left(bool flushes) {
    PutInFlight rig;
    rig.peer.progress();
    require(ucp_ep_flush(rig.to_peer));
    require(ucp_put(rig.to_peer, rig.data.data(), 8, rig.peer.base, rig.peer_key));
    if (flushes) require(ucp_ep_flush(rig.to_peer));
    rig.peer.kill();
    rig.idle();
    return rig.ucp.wait(ucp_ep_close_nb(rig.to_peer, UCP_EP_CLOSE_MODE_FLUSH));
}

TEST_P(UcxLayer, ACloseSucceedsAfterAnIdlePeerHasLeft) { EXPECT_EQ(close_after_peer_left(true), UCS_OK); }

TEST_P(UcxLayer, ACloseFailsIfThePeerLeftWithAPutInDoubt) { EXPECT_NE(close_after_peer_left(false), UCS_OK); }

}  // namespace
}  // namespace softdpu::test
