// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rte_mempool.h>

namespace softdpu::dpdk {

/// Whether the pool has yet to be freed. Programs free theirs while a port still holds mbufs, and then end EAL.
inline bool is_live_pool(const rte_mempool* pool) {
    const auto look = [](rte_mempool* each, void* sought) {
        if (each == *static_cast<const rte_mempool**>(sought)) *static_cast<const rte_mempool**>(sought) = nullptr;
    };
    if (pool == nullptr) return false;
    rte_mempool_walk(look, static_cast<void*>(&pool));
    return pool == nullptr;
}

}  // namespace softdpu::dpdk
