// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/end.hpp"

namespace softdpu::test {
namespace {

TEST(CommChannelRules, LimitsComeFromTheProfile) {
    const End dpu("03:00.0");
    const End host("b1:00.0");
    doca_devinfo* info = doca_dev_as_devinfo(dpu.device);
    uint32_t limit = 0;
    ok(doca_comm_channel_get_max_service_name_len(&limit));
    EXPECT_EQ(limit, 120U);
    EXPECT_EQ(get(doca_comm_channel_get_max_message_size, info), 4080U);
    EXPECT_EQ(get(doca_comm_channel_get_max_send_queue_size, info), 8192U);
    EXPECT_EQ(get(doca_comm_channel_get_max_recv_queue_size, info), 8192U);
    EXPECT_EQ(get(doca_comm_channel_get_service_max_num_connections, info), 512U);
    EXPECT_EQ(doca_comm_channel_get_service_max_num_connections(doca_dev_as_devinfo(host.device), &limit),
              DOCA_ERROR_NOT_SUPPORTED);

    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    const End large("03:00.0");
    EXPECT_EQ(get(doca_comm_channel_get_max_message_size, doca_dev_as_devinfo(large.device)), 65535U);
    refused(doca_comm_channel_ep_set_send_queue_size(large.ep, 32769), DOCA_ERROR_INVALID_VALUE, {"32768"});
}

TEST(CommChannelRules, SizesAreRaisedOrRefused) {
    End end("03:00.0");
    end.set_representor();
    EXPECT_EQ(get(doca_comm_channel_ep_get_device, end.ep), end.device);
    EXPECT_EQ(get(doca_comm_channel_ep_get_device_rep, end.ep), end.representor);
    ok(doca_comm_channel_ep_set_max_msg_size(end.ep, 1));
    ok(doca_comm_channel_ep_set_send_queue_size(end.ep, 8190));
    ok(doca_comm_channel_ep_set_recv_queue_size(end.ep, 10));
    refused(doca_comm_channel_ep_set_max_msg_size(end.ep, 4081), DOCA_ERROR_INVALID_VALUE, {"4081", "4080"});
    refused(doca_comm_channel_ep_set_recv_queue_size(end.ep, 8193), DOCA_ERROR_INVALID_VALUE, {"8193", "8192"});
    EXPECT_EQ(get(doca_comm_channel_ep_get_max_msg_size, end.ep), 64);
    EXPECT_EQ(get(doca_comm_channel_ep_get_send_queue_size, end.ep), 8192);
    EXPECT_EQ(get(doca_comm_channel_ep_get_recv_queue_size, end.ep), 16);
}

TEST(CommChannelRules, CallsOutOfOrderAreRefused) {
    End end("03:00.0");
    int channel = -1;
    refused(doca_comm_channel_ep_listen(end.ep, "a"), DOCA_ERROR_BAD_STATE, {"representor"});
    refused(end.try_receive(), DOCA_ERROR_NOT_CONNECTED);
    refused(end.try_send({1}), DOCA_ERROR_NOT_CONNECTED);
    refused(doca_comm_channel_ep_disconnect(end.ep, nullptr), DOCA_ERROR_NOT_CONNECTED);
    refused(doca_comm_channel_ep_get_event_channel(end.ep, &channel, nullptr), DOCA_ERROR_BAD_STATE);
    refused(doca_comm_channel_ep_get_event_channel(end.ep, nullptr, nullptr), DOCA_ERROR_INVALID_VALUE);
    refused(doca_comm_channel_ep_get_service_event_channel(end.ep, &channel), DOCA_ERROR_BAD_STATE);
    refused(doca_comm_channel_ep_event_handle_arm_recv(end.ep), DOCA_ERROR_BAD_STATE);
    refused(doca_comm_channel_ep_destroy(nullptr), DOCA_ERROR_NOT_CONNECTED);

    doca_comm_channel_ep_t* bare = nullptr;
    ok(doca_comm_channel_ep_create(&bare));
    refused(doca_comm_channel_ep_connect(bare, "a", &end.peer), DOCA_ERROR_BAD_STATE, {"device"});
    ok(doca_comm_channel_ep_destroy(bare));
}

TEST(CommChannelRules, WrongDevicesAndNamesAreRefused) {
    End host("b1:00.0");
    refused(doca_comm_channel_ep_listen(host.ep, "a"), DOCA_ERROR_NOT_SUPPORTED, {"b1:00.0"});
    refused(doca_comm_channel_ep_connect(host.ep, "", &host.peer), DOCA_ERROR_INVALID_VALUE, {"empty"});
    refused(doca_comm_channel_ep_connect(host.ep, std::string(120, 'x').c_str(), &host.peer), DOCA_ERROR_INVALID_VALUE,
            {"121", "120"});
    End first("03:00.0");
    first.set_representor();
    const End second("03:00.1");
    ok(doca_comm_channel_ep_set_device_rep(second.ep, first.representor));
    refused(doca_comm_channel_ep_listen(second.ep, "a"), DOCA_ERROR_INVALID_VALUE, {"does not belong"});
}

}  // namespace
}  // namespace softdpu::test
