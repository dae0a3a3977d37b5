// SPDX-License-Identifier: Apache-2.0
// Lowers the structs of DOCA's connection tracking.
#pragma once

#include <doca_flow_ct.h>

#include "libs/flow/api/lower/actions.hpp"
#include "libs/flow/engine/tracker.hpp"

namespace softdpu::flow {
struct TrackingConfig;
}
struct doca_flow_ct_cfg : softdpu::Handle<doca_flow_ct_cfg, softdpu::flow::TrackingConfig> {};

namespace softdpu::flow {

struct TrackingSettings {
    struct Direction {
        bool is_inner = false;
        doca_flow_meta zone_mask{};
        doca_flow_ct_meta modify_mask{};
    };

    /// Those of the last doca_flow_ct_init. Needs the rule lock.
    static TrackingSettings& current();
    Status lower(TrackingSpec& spec) const;

    uint32_t flags = 0;
    uint32_t queues = 0;
    uint32_t shared_actions = 0;
    uint32_t ip4_connections = 0;
    uint32_t ip6_connections = 0;
    uint32_t all_connections = 0;
    doca_flow_ct_entry_finalize_cb finalize = nullptr;
    std::array<Direction, kDirections> directions;
};

struct TrackingConfig : doca_flow_ct_cfg, TrackingSettings {};

/// The tuple points into the match. It is filled in place, since copying it just after that would stall the CPU.
void lower_tuple(const doca_flow_ct_match& match, bool is_ip6, bool reverses, Tuple& tuple);
doca_flow_ct_match raise_tuple(const Tuple& tuple);

/// What a pipe needs to track connections.
class PipeTracking {
public:
    /// Adds the sets that connections need beside the program's: one for each direction if it has none, then an empty
    /// one.
    PipeTracking(Pipe& pipe, doca_flow_pipe* handle, std::vector<ActionElement>& sets);

    size_t empty_set() const { return sets_ip6_.empty() ? kDirections : sets_ip6_.size(); }
    /// Says which set a direction uses, and fills in its values, which are zeros. `given` may be null.
    Status lower_actions(size_t direction, const doca_flow_ct_actions* given, size_t& set, doca_flow_actions& values,
                         uint32_t& mark);
    /// Lowers the forwards that the port has registered. `own` is the pipe's, or null.
    Status take_forwards(const Pipe& pipe, const Forward* own);
    Status lower_forward(uint32_t handle, ActionDraft& draft) const;
    bool forwards_to(const Pipe& target) const;
    void check_zone(size_t direction, const Tuple& tuple) const;
    Status share(std::span<const doca_flow_ct_actions> actions, uint32_t* handles);
    Status unshare(std::span<const uint32_t> handles);

    Tracker tracker;
    const uint32_t flags;
    const bool has_ip6;

private:
    void report_ignored(const char* what) const;
    Status check_shared(uint32_t handle) const SOFTDPU_REQUIRES(mutex_);

    /// Whether each of the program's sets writes IPv6 addresses.
    std::vector<bool> sets_ip6_;
    /// By handle. Empty unless the port has registered some.
    std::vector<std::optional<HeldForward>> forwards_;
    const uint32_t most_shared_;
    mutable std::atomic<bool> has_reported_{false};
    Mutex mutex_;
    std::vector<std::optional<doca_flow_ct_actions>> shared_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<uint32_t> free_shared_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::flow
