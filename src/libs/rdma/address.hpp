// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

#include "runtime/base/api.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::rdma {
struct Address;
}
struct doca_rdma_addr : softdpu::Handle<doca_rdma_addr, softdpu::rdma::Address> {};

namespace softdpu::rdma {

/// Where a server of the connection manager listens.
struct Address : doca_rdma_addr {
    static Status create(uint32_t type, const char* text, uint16_t port, doca_rdma_addr*& made);
    /// The node that SOFTDPU_RDMA_NODES gives for it. Any other address is this process's own node.
    Status find_route(std::optional<link::Route>& route) const;

    doca_rdma_addr_type type = DOCA_RDMA_ADDR_TYPE_IPv4;
    std::string text = "127.0.0.1";
    uint16_t port = 0;
};

std::string service_at(uint16_t port);

}  // namespace softdpu::rdma
