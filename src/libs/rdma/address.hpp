// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

#include "runtime/base/api.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::rdma {
struct CmAddress;
}
struct doca_rdma_addr : softdpu::Handle<doca_rdma_addr, softdpu::rdma::CmAddress> {};

namespace softdpu::rdma {

/// Where a server of the connection manager listens.
struct CmAddress : doca_rdma_addr {
    static Status create(uint32_t type, const char* text, uint16_t port, doca_rdma_addr*& made);
    /// Finds the node that SOFTDPU_RDMA_NODES gives for this address. Leaves `route` empty for this process's own node.
    Status find_route(std::optional<link::NodeRoute>& route) const;

    doca_rdma_addr_type type = DOCA_RDMA_ADDR_TYPE_IPv4;
    std::string text = "127.0.0.1";
    uint16_t port = 0;
};

/// The link service that listens for an RDMA port.
std::string service_at(uint16_t port);

}  // namespace softdpu::rdma
