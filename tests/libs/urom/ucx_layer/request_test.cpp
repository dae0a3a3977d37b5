// SPDX-License-Identifier: Apache-2.0
// The layer's requests behave as UCP's do on a card.
#include <poll.h>

#include "libs/urom/ucx_layer/rig.hpp"

namespace softdpu::test {
namespace {

TEST_P(UcxLayer, AGetCompletesInProgressAndKeepsTheWorkerAwake) {
    const Host host;
    const Plugin plugin(host);
    uint64_t word = 0;
    Call get;
    Call flush;
    void* request = ucp_get_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, get.on_sent());
    void* flushing = ucp_ep_flush_nbx(plugin.endpoint, flush.on_sent());
    ASSERT_TRUE(UCS_PTR_IS_PTR(request));
    ASSERT_TRUE(UCS_PTR_IS_PTR(flushing)) << "it may not overtake the get";
    EXPECT_EQ(*static_cast<uint64_t*>(request), UcpSide::kRequestMark);
    EXPECT_EQ(ucp_request_check_status(request), UCS_INPROGRESS);
    EXPECT_FALSE(ucp_request_is_completed(request));
    EXPECT_EQ(get.callbacks, 0);
    EXPECT_EQ(ucp_worker_arm(plugin.worker), UCS_ERR_BUSY);
    ASSERT_EQ(ucp_worker_wait(plugin.worker), UCS_OK);

    EXPECT_GE(ucp_worker_progress(plugin.worker), 2);
    EXPECT_EQ(std::pair(get.callbacks, get.status), std::pair(1, UCS_OK));
    EXPECT_EQ(std::pair(flush.callbacks, flush.status), std::pair(1, UCS_OK));
    ucp_request_attr_t facts{};
    facts.field_mask = UCP_REQUEST_ATTR_FIELD_STATUS;
    facts.status = UCS_INPROGRESS;
    require(ucp_request_query(request, &facts));
    EXPECT_EQ(facts.status, UCS_OK);
    ucp_request_free(request);
    ucp_request_free(flushing);
}

TEST_P(UcxLayer, AGetWakesAWorkerThatWasArmedBeforeIt) {
    const Host host;
    host.progress();  // UCX 1.13 does not sleep while a TCP connection is being made.
    const Plugin plugin(host);
    pollfd events{.fd = -1, .events = POLLIN, .revents = 0};
    require(ucp_worker_get_efd(plugin.worker, &events.fd));
    plugin.progress_until([&] { return ucp_worker_arm(plugin.worker) == UCS_OK && ::poll(&events, 1, 20) == 0; });
    uint64_t word = 0;
    void* request = ucp_get_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, Call());
    EXPECT_EQ(::poll(&events, 1, 0), 1);
    EXPECT_EQ(plugin.wait(request), UCS_OK);
}

TEST_P(UcxLayer, TheProgramChoosesHowARequestEnds) {
    const Host host;
    const Plugin plugin(host);
    uint64_t word = 0;
    const auto get = [&](const Call& call) {
        return ucp_get_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, call);
    };
    EXPECT_EQ(get(Call().flags(UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)), nullptr);
    void* put =
        ucp_put_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, Call().flags(UCP_OP_ATTR_FLAG_NO_IMM_CMPL));
    EXPECT_TRUE(UCS_PTR_IS_PTR(put));
    EXPECT_EQ(plugin.wait(put), UCS_OK);

    Call freed;
    Call released;
    Call frees_itself;
    ucp_request_free(get(freed.on_sent()));
    ucp_request_release(get(released.on_sent()));
    ucp_request_release(nullptr);
    frees_itself.on_sent().param.cb.send = [](void* request, ucs_status_t, void* call) {
        ucp_request_free(request);
        ++static_cast<Call*>(call)->callbacks;
    };
    get(frees_itself);
    ucp_worker_progress(plugin.worker);
    EXPECT_EQ(freed.callbacks, 0);
    EXPECT_EQ(released.callbacks, 1);
    EXPECT_EQ(frees_itself.callbacks, 1);
}

TEST_P(UcxLayer, TheProgramsOwnRequestServesTheLayerAndThenUcx) {
    const Host host;
    const Plugin plugin(host);
    ucp_context_attr_t facts{};
    facts.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
    require(ucp_context_query(plugin.context, &facts));
    Bytes space(facts.request_size + 8);
    Call call;
    void* request = call.flags(UCP_OP_ATTR_FIELD_REQUEST).param.request = space.data() + facts.request_size;

    uint64_t word = 0;
    EXPECT_EQ(ucp_get_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, call), request);
    plugin.progress_until([&] { return ucp_request_check_status(request) == UCS_OK; });
    EXPECT_EQ(ucp_tag_recv_nbx(plugin.worker, &word, 8, 0, 0, call), request);
    EXPECT_EQ(ucp_request_check_status(request), UCS_INPROGRESS);
    ucp_request_cancel(plugin.worker, request);
    EXPECT_EQ(ucp_request_check_status(request), UCS_ERR_CANCELED);
}

}  // namespace
}  // namespace softdpu::test
