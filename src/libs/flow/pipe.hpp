// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/config.hpp"
#include "libs/flow/table/classifier.hpp"
#include "runtime/core/task/task.hpp"

struct doca_flow_pipe : softdpu::Handle<doca_flow_pipe, softdpu::flow::Pipe> {};

namespace softdpu::flow {

inline constexpr const char* kPipeTypeNames[] = {"basic", "control", "LPM", "CT", "ACL", "ordered list", "hash"};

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

/// The actions and monitors of an entry that is being added or updated.
struct EntryActions {
    const ActionList* action_list = nullptr;
    std::unique_ptr<ActionList> owned;  ///< Null if the entry uses the pipe's shared list.
    uint32_t aging_seconds = 0;
    bool counts = false;
    bool meters = false;
};

/// A table of entries. Callers hold the library's lock, except for the datapath's members. A Forward to a pipe keeps
/// the object alive after `close`.
class Pipe : public doca_flow_pipe, public std::enable_shared_from_this<Pipe> {
public:
    static constexpr uint32_t kMaxEntries = 1 << 26;
    static constexpr uint32_t kMaxFlood = 256;

    explicit Pipe(const PipeConfig& config);
    Status compile(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss);
    /// Frees the entries, and drops packets from now on.
    void close();

    Port& port() const { return *port_; }
    doca_flow_pipe_type type() const { return type_; }
    bool egress() const { return egress_; }
    uint32_t capacity() const { return capacity_; }
    uint32_t algorithms() const { return algorithms_; }
    /// For messages, as in "pipe 'ACL'".
    const std::string& title() const { return title_; }
    /// Puts the title in front of the messages that are logged while the result lives.
    SubjectScope log_scope() const { return SubjectScope(title_.c_str()); }
    /// The names of the fields that the pipe matches, or those of an entry with their values.
    std::string describe_match(const FlowEntry* entry = nullptr) const;

    Status check_queue(uint16_t queue) const;
    Status set_miss(const doca_flow_fwd* fwd);
    Status query_misses(doca_flow_resource_query& result) const;
    Status calculate_hash(const doca_flow_match& match, uint32_t& hash) const;

    Status prepare_export(uint32_t count, std::shared_ptr<PipeExport>& shared);

    // An entry's life cycle: create, insert, any number of updates, erase, release.
    Status create_entry(const EntryRequest& request, FlowEntry*& entry);
    void insert_entry(FlowEntry& entry);
    Status prepare_update(const FlowEntry& entry, const ActionList& before, const EntryRequest& request,
                          EntryActions& resolved);
    static void set_actions(FlowEntry& entry, EntryActions resolved);
    void erase_entry(FlowEntry& entry);
    /// Returns the entry's resources. The caller frees the entry after a grace period.
    void release_entry(FlowEntry& entry);

    uint32_t size() const { return size_; }
    /// The head of the list of entries, newest first.
    const FlowEntry* entries() const { return entries_; }
    /// The forward of all entries, or null if each has its own.
    const Forward* common_forward() const { return changeable_forward_ ? nullptr : &forward_; }

    // For the datapath.
    bool is_indexed() const { return type_ == DOCA_FLOW_PIPE_HASH || type_ == DOCA_FLOW_PIPE_ORDERED_LIST; }
    void search(std::span<Packet* const> packets, FlowEntry** best) const {
        classifier_.search(packets, best, type_ == DOCA_FLOW_PIPE_BASIC || type_ == DOCA_FLOW_PIPE_LPM);
    }
    /// The hash algorithm for a packet. A `wanted` of 0 selects the lowest bit among the pipe's algorithms.
    uint32_t algorithm_for(uint32_t wanted) const { return wanted != 0 ? wanted : algorithms_ & -algorithms_; }
    /// Selects the entry of an indexed pipe. `argument` comes from the Forward that led here.
    FlowEntry* pick(Packet& packet, uint32_t argument);
    FlowEntry* at(size_t index) const { return std::atomic_ref(indexed_[index]); }
    const ActionList& miss() const { return *miss_.get(); }

    const std::string label;
    void* const context;
    std::atomic<uint64_t> arrivals{0};
    Counter misses;

private:
    struct ActionSet {
        ActionTemplate actions_template;
        std::unique_ptr<ActionList> common;  ///< Shared by all entries; null if entries supply values.
    };

    /// An entry's mask, key and priority in the classifier.
    struct ClassifierRule {
        Matcher matcher;
        uint32_t key[kMaxKeyWords];
        uint32_t priority = 0;
        std::vector<Comparison> comparisons;
    };

    Status check_config(const PipeConfig& config) const;
    Status compile_match(const PipeConfig& config);
    Status add_action_set(std::span<const ActionElement> elements);

    Status fill_key(const MatchPattern& pattern, const Matcher& matcher, const doca_flow_match* match,
                    uint32_t* key) const;
    Status build_rule(const EntryRequest& request, ClassifierRule& rule) const;
    Status build_lpm_pattern(const EntryRequest& request, MatchPattern& pattern, uint32_t& priority) const;
    Status check_index(uint32_t index) const;

    Status build_actions(const EntryRequest& request, const FlowEntry* entry, const ActionList* before,
                         EntryActions& resolved);
    Status resolve_forward(const doca_flow_fwd* fwd, const ActionList* before, Forward& forward) const;
    Status take_resources(const EntryActions& resolved);

    FlowEntry* pick_round_robin(uint8_t* states);
    bool can_disable_indexes() const;
    uint32_t path_selector_bits() const;
    Status attach_resources(const PipeConfig& config);
    /// Enables a new entry's index in the DPA export, if there is one. Returns whether the entry is exported.
    bool join_export(uint32_t index);
    /// Makes the actions read their path selector from the DPA export or from external memory, if either is in use.
    void bind_path_selector(const FlowEntry& entry, uint32_t action_idx, EntryActions& resolved);
    /// Copies the path selector that the host set in the actions into the DPA export.
    static void publish_path_selector(const ActionList& action_list);
    void leave_export(const FlowEntry& entry);

    std::shared_ptr<Port> port_;
    std::string title_;
    doca_flow_pipe_type type_;
    bool egress_;
    uint32_t capacity_;
    uint32_t algorithms_;
    bool counts_misses_;
    std::set<uint16_t> excluded_queues_;

    MatchPattern pattern_;
    HeaderTypes types_{FieldView()};
    mutable bool has_warned_of_an_entry_ = false;
    Matcher matcher_;
    size_t prefix_term_ = 0;
    std::vector<ActionSet> action_sets_;
    bool changeable_forward_ = false;
    doca_flow_fwd fwd_{};
    Forward forward_;
    RcuPointer<const ActionList> miss_;

    Classifier classifier_;
    Subtable* only_subtable_ = nullptr;
    mutable std::vector<FlowEntry*> indexed_;
    std::vector<bool> claimed_;
    /// For SELECT_ENABLED: a dense array of the entries. Each entry keeps its position here in its `priority`.
    std::vector<FlowEntry*> enabled_;
    std::atomic<uint32_t> enabled_count_{0};
    std::atomic<uint32_t> round_robin_{0};
    /// A hash pipe uses external resources (`states_`, `values_`) or a DPA export, but never both.
    SharedArray<uint8_t> states_;
    SharedArray<uint64_t> values_;
    std::shared_ptr<PipeExport> export_;
    std::atomic<uint8_t*> live_states_{nullptr};  ///< `states_`, or the export's states.
    FlowEntry* entries_ = nullptr;
    uint32_t size_ = 0;
    uint32_t made_ = 0;
};

}  // namespace softdpu::flow
