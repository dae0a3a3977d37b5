// SPDX-License-Identifier: Apache-2.0
// DPDK's tables, bare: they get keys rather than packets, and count nothing.
#pragma once

#include <memory>

#include "libs/flow/workload.hpp"
#include "measure.hpp"

struct rte_hash;
struct rte_lpm;

namespace softdpu::bench {

/// Starts DPDK with no devices, and gives it a heap of transparent huge pages, so that it is not slowed by small ones.
void start_dpdk(size_t heap_bytes);
/// The socket id of that heap.
int dpdk_heap();
size_t dpdk_bytes_in_use();
/// Throws with DPDK's last error.
void require(bool holds, const char* what);

class PeerHash {
public:
    explicit PeerHash(std::span<const Tuple> tuples);
    /// Its operation is one burst. It throws unless every key was found.
    Contender lookups(const Traffic& traffic) const;

private:
    std::unique_ptr<rte_hash, void (*)(rte_hash*)> table_;
};

class PeerLpm {
public:
    explicit PeerLpm(std::span<const Prefix> prefixes);
    Contender lookups(const Traffic& traffic) const;

private:
    std::unique_ptr<rte_lpm, void (*)(rte_lpm*)> table_;
};

}  // namespace softdpu::bench
