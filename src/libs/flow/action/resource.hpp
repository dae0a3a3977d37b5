// SPDX-License-Identifier: Apache-2.0
// Counters, meters, RSS, tunnel headers and keys that rules refer to, and the quotas on them.
#pragma once

#include <array>
#include <shared_mutex>
#include <unordered_map>

#include "libs/flow/action/counter.hpp"
#include "libs/flow/action/meter.hpp"
#include "libs/flow/action/rss.hpp"
#include "libs/flow/crypto/esp.hpp"
#include "libs/flow/crypto/psp.hpp"
#include "libs/flow/packet/edit.hpp"
#include "libs/flow/sync/quota.hpp"
#include "libs/flow/sync/ref.hpp"
#include "runtime/base/rcu.hpp"

namespace softdpu::flow {

enum ResourceKind : uint8_t {
    kMeterResource,
    kCounterResource,
    kRssResource,
    kPspResource,
    kEncapResource,
    kDecapResource,
    kAssociationResource,
    kResourceKinds
};

struct CounterResource final : RefCounted {
    Counter counter;
};

/// A resource whose configuration may be replaced while packets use it. The first lies in the resource itself, which
/// saves a cache miss for each entry with a meter of its own.
template <class Config>
class Configured final : public RefCounted {
public:
    ~Configured() override { drop(current_); }

    bool is_configured() const { return current_ != nullptr; }
    const Config& get() const { return *current_; }

    /// `fill` returns a Status. One thread at a time may call this.
    template <class Fill>
    Status configure(Fill&& fill) {
        std::unique_ptr<Config> later = is_configured() ? std::make_unique<Config>() : nullptr;
        SOFTDPU_TRY(fill(later ? *later : first_));
        const Config* old = current_.exchange(later ? later.release() : &first_);
        if (old != nullptr) rcu_synchronize();
        drop(old);
        return DOCA_SUCCESS;
    }

private:
    void drop(const Config* config) {
        if (config != &first_) return delete config;
        // A key that was replaced must not linger.
        std::destroy_at(&first_);
        std::construct_at(&first_);
    }

    std::atomic<const Config*> current_{nullptr};
    Config first_;
};

using MeterResource = Configured<Meter>;
using RssResource = Configured<Rss>;
using EncapResource = Configured<EncapHeader>;
using AssociationResource = Configured<SecurityAssociation>;
using PspResource = Configured<PspSender>;

/// The resource quotas of the library or of a port, and the shared resources by id. `take`, `give_back` and `find` need
/// the rule lock shared, and the rest need it exclusively.
class ResourcePool {
public:
    using Counts = std::array<uint32_t, kResourceKinds>;

    /// With `ids`, the program chooses ids below those counts. Otherwise `get_id` allocates them within `allowed`.
    ResourcePool(const Counts& allowed, const Counts* ids, const netdev::RssKey& key, size_t queues);

    /// Charges an entry's own counter or meter to the quota.
    Status take(ResourceKind kind, size_t queue) {
        return quotas_[kind].take(queue) ? DOCA_SUCCESS : fail_used_up(kind);
    }
    void give_back(ResourceKind kind, size_t queue) { quotas_[kind].give_back(queue); }

    Status get_id(ResourceKind kind, uint32_t& id);
    Status put_id(ResourceKind kind, uint32_t id);
    /// Finds a shared resource, which may have yet to be configured.
    Status find_slot(ResourceKind kind, uint32_t id, RefCounted*& resource);
    /// Finds a shared resource for a rule. Any but a counter must have been configured.
    Status find(ResourceKind kind, uint32_t id, RefCounted*& resource);

    const std::shared_ptr<const netdev::Toeplitz> toeplitz;

private:
    Status fail_used_up(ResourceKind kind) const;

    std::array<Quota, kResourceKinds> quotas_;
    Counts ids_{};
    Counts next_id_{};
    bool program_picks_;
    /// An id that the program picks gets its resource on first use, which may be an entry's.
    std::shared_mutex mutex_;
    std::array<std::unordered_map<uint32_t, Ref<RefCounted>>, kResourceKinds> shared_;
};

const char* name_of(ResourceKind kind);

}  // namespace softdpu::flow
