// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>

#include "libs/flow/rule/encap.hpp"
#include "libs/flow/rule/meter.hpp"
#include "libs/flow/rule/rss.hpp"
#include "runtime/base/rcu.hpp"

namespace softdpu::flow {

/// Callers hold the library's lock.
inline RetireList& retired() {
    static auto& list = *new RetireList;
    return list;
}

struct Counter {
    void add(uint32_t length) {
        packets.fetch_add(1, std::memory_order_relaxed);
        bytes.fetch_add(length, std::memory_order_relaxed);
    }
    void query(doca_flow_resource_query& result) const { result.counter = {bytes, packets}; }

    std::atomic<uint64_t> packets{0};
    std::atomic<uint64_t> bytes{0};
};

/// A counter, meter, RSS configuration, encap or decap. It belongs to one entry, or is shared.
struct FlowResource {
    // Each of these builds a configuration and, if it is valid, makes it visible to the datapath.
    Status set_meter(const doca_flow_resource_meter_cfg& config);
    Status set_rss(const doca_flow_resource_rss_cfg& config, const RssKey& key);
    /// The arguments are those of `build_encap_header`.
    template <class Config>
    Status set_encap_header(const Config& pipe, std::string& changeable, const Config* entry = nullptr) {
        auto made = std::make_unique<EncapHeader>();
        SOFTDPU_TRY(build_encap_header(pipe, entry, *made, changeable));
        encap_header.replace(made.release());
        return DOCA_SUCCESS;
    }

    Counter counter;
    TokenBuckets buckets;
    RcuPointer<const Meter> meter;
    RcuPointer<const Rss> rss;
    RcuPointer<const EncapHeader> encap_header;
    bool configured = false;
};

/// The resource quotas of the library or of a port, and the shared resources by id.
class ResourcePool {
public:
    using Type = doca_flow_shared_resource_type;
    static constexpr uint32_t kTypes = DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA + 1;
    using Counts = std::array<uint32_t, kTypes>;

    /// Refuses unknown types, and the crypto types that softdpu lacks.
    static Status check_type(uint32_t type);

    /// With `ids`, the program chooses ids below those counts. Otherwise `get_id` allocates them within `allowed`.
    void reset(const Counts& allowed, const Counts* ids, const RssKey& key);
    const RssKey& rss_key() const { return key_; }

    /// Charges an entry's own counter or meter to the quota.
    Status take(Type type);
    void give_back(Type type) { --taken_[type]; }

    Status get_id(Type type, uint32_t& id);
    Status put_id(Type type, uint32_t id);
    Status configure(Type type, uint32_t id, const doca_flow_shared_resource_cfg& config);
    /// Finds a shared resource. Any but a counter must have been configured.
    Status find(Type type, uint32_t id, std::shared_ptr<FlowResource>& resource);
    Status query(Type type, std::span<const uint32_t> ids, doca_flow_resource_query* results);

private:
    Status find_slot(Type type, uint32_t id, std::shared_ptr<FlowResource>& resource);

    RssKey key_{};
    Counts allowed_{};
    Counts taken_{};
    Counts ids_{};
    Counts next_id_{};
    bool program_picks_ = false;
    std::map<uint32_t, std::shared_ptr<FlowResource>> shared_[kTypes];
};

}  // namespace softdpu::flow
