// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/api/config.hpp"
#include "libs/flow/api/lower/match.hpp"
#include "libs/flow/api/lower/tracking.hpp"

namespace softdpu::flow {
class ApiPipe;
}
struct doca_flow_pipe : softdpu::Handle<doca_flow_pipe, softdpu::flow::ApiPipe> {};

namespace softdpu::flow {

/// The arguments of the calls that add or update an entry. Each type of pipe reads its own.
struct EntryRequest {
    const doca_flow_match* match = nullptr;
    const doca_flow_match* mask = nullptr;
    uint32_t action_idx = 0;  ///< Or an ordered list's `idx`.
    const doca_flow_actions* actions = nullptr;
    const doca_flow_monitor* monitor = nullptr;
    const doca_flow_fwd* fwd = nullptr;
    uint32_t priority = 0;
    uint32_t index = 0;
    const doca_flow_ordered_list* list = nullptr;
    const doca_flow_match_condition* condition = nullptr;
    const doca_flow_actions* actions_mask = nullptr;
    const doca_flow_action_descs* descs = nullptr;
};

/// A pipe, with the templates that lower its entries from DOCA's structs.
class ApiPipe final : public doca_flow_pipe, public Pipe {
public:
    static constexpr uint32_t kLowestControlPriority = 7;

    /// Needs the rule lock exclusively.
    static Status create(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss,
                         doca_flow_pipe*& made);

    const void* handle() const override { return handle_of<doca_flow_pipe>(this); }
    Status lower_miss(const doca_flow_fwd* fwd);
    Status calculate_hash(const doca_flow_match& match, uint32_t& hash) const;

    // These need the queue's lock.
    Status lower_entry(uint16_t queue, const EntryRequest& request, Entry*& made);
    Status lower_update(EntryQueue& queue, Entry& entry, const EntryRequest& request, bool waits);
    Status lower_direction(size_t direction, const doca_flow_ct_actions* given, uint32_t forward,
                           std::optional<ActionDraft>& draft) const;

    /// Null unless the pipe tracks connections.
    std::unique_ptr<PipeTracking> tracking;
    void* const context;
    const bool counts_misses;

private:
    ApiPipe(const PipeConfig& config, PipeSpec described)
        : Pipe(*config.port, std::move(described)), context(config.context), counts_misses(config.counts_misses) {}

    Status lower(const PipeConfig& config, const doca_flow_fwd* fwd);
    Status lower_action_set(std::span<const ActionElement> elements, const Forward* forward,
                            std::vector<ActionSetSpec>& sets);
    /// Refuses the samplers of custom headers that the pipe's parser would never find.
    Status check_sampler(Slice slice) const;
    Status check_samplers(const MatchSpec& match) const;
    Status check_samplers(const ActionSetSpec& set) const;
    Status check_action_index(const EntryRequest& request) const;
    Status lower_actions(const EntryRequest& request, const ActionData* before, ActionDraft& draft) const;
    Status lower_entry_forward(const doca_flow_fwd* fwd, const ActionData* before, ActionDraft& draft) const;
    Status lower_rule(const EntryRequest& request, MatchSpec& rule);
    Status lower_control_entry(uint16_t queue, const EntryRequest& request, const EntryMatch& match, Entry*& made);
    void report_missing_type(const char* type);
    /// For a pipe's match, or an entry's that has its own mask.
    void report_doubtful(const MatchTemplate& read, const doca_flow_match* match, const doca_flow_match* mask,
                         bool has_condition = false);
    void report_ignored(const doca_flow_match* match);
    /// Whether this is the first time that `flag` is raised. A finding costs a backtrace, which not every entry can
    /// pay.
    static bool is_first(std::atomic<bool>& flag) {
        return !flag.load(std::memory_order_relaxed) && !flag.exchange(true);
    }

    MatchTemplate match_;
    std::vector<ActionTemplate> actions_;
    uint32_t forward_type_ = DOCA_FLOW_FWD_NONE;
    std::atomic<bool> has_had_entry_{false};
    std::atomic<bool> has_had_actions_{false};
    std::atomic<bool> has_missed_type_{false};
    std::atomic<bool> has_unmasked_meta_{false};
};

}  // namespace softdpu::flow
