// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/peer.hpp"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_lpm.h>
#include <rte_malloc.h>
#include <sched.h>
#include <sys/mman.h>

namespace softdpu::bench {
namespace {

constexpr const char* kHeap = "bench";

}  // namespace

void require(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(fmt::format("{} failed: {}", what, rte_strerror(rte_errno)));
}

int dpdk_heap() { return rte_malloc_heap_get_socket(kHeap); }

void start_dpdk(size_t heap_bytes) {
    std::vector<std::string> words = {"bench",
                                      "--no-huge",
                                      "--no-pci",
                                      "--no-shconf",
                                      "--no-telemetry",
                                      "--log-level=4",
                                      "--force-max-simd-bitwidth=512"};
    std::vector<char*> arguments(words.size());
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    require(rte_eal_init(static_cast<int>(arguments.size()), arguments.data()) >= 0, "rte_eal_init");
    sched_setaffinity(0, sizeof cpus, &cpus);  // DPDK pins its caller, and so the threads that a port starts.

    constexpr size_t kPage = size_t{2} << 20;
    const size_t size = (heap_bytes / kPage + 1) * kPage;
    void* memory = std::aligned_alloc(kPage, size);
    require(memory != nullptr, "aligned_alloc");
    madvise(memory, size, MADV_HUGEPAGE);
    std::memset(memory, 0, size);
    require(rte_malloc_heap_create(kHeap) == 0, "rte_malloc_heap_create");
    require(rte_malloc_heap_memory_add(kHeap, memory, size, nullptr, 0, kPage) == 0, "rte_malloc_heap_memory_add");
}

size_t dpdk_bytes_in_use() {
    rte_malloc_socket_stats stats{};
    require(rte_malloc_get_socket_stats(dpdk_heap(), &stats) == 0, "rte_malloc_get_socket_stats");
    return stats.heap_allocsz_bytes;
}

PeerHash::PeerHash(std::span<const Tuple> tuples) : table_(nullptr, rte_hash_free) {
    rte_hash_parameters parameters{};
    parameters.name = "tuples";
    parameters.entries = static_cast<uint32_t>(tuples.size() * 5 / 4);  // A cuckoo table cannot be filled.
    parameters.key_len = sizeof(Tuple);
    parameters.hash_func = rte_hash_crc;
    parameters.socket_id = dpdk_heap();
    table_.reset(rte_hash_create(&parameters));
    require(table_ != nullptr, "rte_hash_create");
    for (const Tuple& tuple : tuples) require(rte_hash_add_key(table_.get(), &tuple) >= 0, "rte_hash_add_key");
}

Contender PeerHash::lookups(const Traffic& traffic) const {
    return [this, cursor = Cursor(traffic.keys())](size_t bursts) mutable {
        int32_t worst = 0;
        for (; bursts > 0; --bursts) {
            const Tuple* burst = cursor.next();
            const void* keys[kBurst];
            int32_t positions[kBurst];
            for (size_t i = 0; i < kBurst; ++i) keys[i] = &burst[i];
            rte_hash_lookup_bulk(table_.get(), keys, kBurst, positions);
            for (const int32_t position : positions) worst |= position;
        }
        require(worst >= 0, "rte_hash_lookup_bulk");
    };
}

PeerLpm::PeerLpm(std::span<const Prefix> prefixes) : table_(nullptr, rte_lpm_free) {
    const auto count = static_cast<uint32_t>(prefixes.size());
    const rte_lpm_config config{count, count / 32 + 16, 0};
    table_.reset(rte_lpm_create("prefixes", dpdk_heap(), &config));
    require(table_ != nullptr, "rte_lpm_create");
    for (const Prefix& prefix : prefixes) {
        require(rte_lpm_add(table_.get(), prefix.address, prefix.length, 1) == 0, "rte_lpm_add");
    }
}

Contender PeerLpm::lookups(const Traffic& traffic) const {
    return [this, cursor = Cursor(traffic.keys())](size_t bursts) mutable {
        uint32_t all = RTE_LPM_LOOKUP_SUCCESS;
        for (; bursts > 0; --bursts) {
            const Tuple* burst = cursor.next();
            uint32_t addresses[kBurst];
            uint32_t hops[kBurst];
            for (size_t i = 0; i < kBurst; ++i) addresses[i] = burst[i].destination;
            rte_lpm_lookup_bulk(table_.get(), addresses, hops, kBurst);
            for (const uint32_t hop : hops) all &= hop;
        }
        require(all != 0, "rte_lpm_lookup_bulk");
    };
}

}  // namespace softdpu::bench
