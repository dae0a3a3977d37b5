// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>

#include "libs/flow/packet/edit.hpp"
#include "libs/flow/rule/meter.hpp"
#include "libs/flow/rule/reclaim.hpp"
#include "libs/flow/rule/rss.hpp"

namespace softdpu::flow {

struct Counter {
    void add(uint32_t length) {
        packets.fetch_add(1, std::memory_order_relaxed);
        bytes.fetch_add(length, std::memory_order_relaxed);
    }
    void query(doca_flow_resource_query& result) const { result.counter = {bytes, packets}; }

    std::atomic<uint64_t> packets{0};
    std::atomic<uint64_t> bytes{0};
};

/// A counter, a meter, a spread over queues, an encap or a decap: one entry's, or shared.
struct Resource {
    Counter counter;
    Buckets buckets;
    Published<const Meter> meter;
    Published<const Rss> rss;
    Published<const Prefix> prefix;
    bool configured = false;
};

/// The library's or a port's allowance of resources, and the shared ones by id.
class ResourcePool {
public:
    using Type = doca_flow_shared_resource_type;
    static constexpr uint32_t kTypes = DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA + 1;
    using Counts = std::array<uint32_t, kTypes>;

    /// Refuses what is no type, and those of crypto.
    static Status check_type(uint32_t type);

    /// With `ids`, the program picks ids below those counts. Without, it gets them out of `allowed`.
    void reset(const Counts& allowed, const Counts* ids, const RssKey& key);
    const RssKey& rss_key() const { return key_; }

    /// For an entry's own counter or meter.
    Status take(Type type);
    void give_back(Type type) { --taken_[type]; }

    Status get_id(Type type, uint32_t& id);
    Status put_id(Type type, uint32_t id);
    Status configure(Type type, uint32_t id, const doca_flow_shared_resource_cfg& config);
    /// One that is configured, or a counter.
    Status find(Type type, uint32_t id, std::shared_ptr<Resource>& resource);
    Status query(Type type, std::span<const uint32_t> ids, doca_flow_resource_query* results);

private:
    Status find_slot(Type type, uint32_t id, std::shared_ptr<Resource>& resource);

    RssKey key_{};
    Counts allowed_{};
    Counts taken_{};
    Counts ids_{};
    Counts next_id_{};
    bool program_picks_ = false;
    std::map<uint32_t, std::shared_ptr<Resource>> shared_[kTypes];
};

}  // namespace softdpu::flow
