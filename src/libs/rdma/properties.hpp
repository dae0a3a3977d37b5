// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

namespace softdpu::rdma {

/// What a program sets while the context is idle.
struct RdmaProperties {
    uint32_t permissions = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
    uint32_t send_queue_size = 0;
    uint32_t recv_queue_size = 0;
    uint32_t send_list_length = 1;
    uint32_t receive_list_length = 1;
    uint16_t max_num_connections = 1;
    uint8_t rnr_retry_count = 7;
    uint16_t connection_request_timeout = 30000;  ///< How long a client waits to be accepted, in milliseconds.

    // These tune a network, and are only remembered.
    doca_mtu_size mtu = DOCA_MTU_SIZE_1K_BYTES;
    uint32_t gid_index = 0;
    uint32_t sl = 0;
    uint8_t grh_enabled = 1;

    doca_rdma_connection_request_cb_t on_request = nullptr;
    doca_rdma_connection_established_cb_t on_established = nullptr;
    doca_rdma_connection_failure_cb_t on_failure = nullptr;
    doca_rdma_connection_disconnection_cb_t on_disconnection = nullptr;
};

}  // namespace softdpu::rdma
