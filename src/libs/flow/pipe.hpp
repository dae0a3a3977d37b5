// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

#include "libs/flow/config.hpp"
#include "libs/flow/table/classifier.hpp"

struct doca_flow_pipe : softdpu::Handle<doca_flow_pipe, softdpu::flow::Pipe> {};

namespace softdpu::flow {

inline constexpr const char* kPipeTypeNames[] = {"basic", "control", "LPM", "CT", "ACL", "ordered list", "hash"};

/// The arguments of the calls that add or update an entry. Each type of pipe reads its own.
struct Request {
    const doca_flow_match* match = nullptr;
    const doca_flow_match* mask = nullptr;
    uint32_t variant = 0;  ///< `action_idx`.
    const doca_flow_actions* actions = nullptr;
    const doca_flow_monitor* monitor = nullptr;
    const doca_flow_fwd* forward = nullptr;
    uint32_t priority = 0;
    uint32_t index = 0;
    const doca_flow_ordered_list* list = nullptr;
    const doca_flow_match_condition* condition = nullptr;
    const doca_flow_actions* actions_mask = nullptr;
    const doca_flow_action_descs* descs = nullptr;
};

/// What an entry is to do.
struct Behaviour {
    const Program* program = nullptr;
    std::unique_ptr<Program> owned;  ///< Unless it is the pipe's.
    uint32_t aging_seconds = 0;
    bool counts = false;
    bool meters = false;
};

/// All but the members for packets need the library's lock. Whatever forwards to a pipe keeps it, though closed, alive.
class Pipe : public doca_flow_pipe, public std::enable_shared_from_this<Pipe> {
public:
    static constexpr uint32_t kMaxEntries = 1 << 26;
    static constexpr uint32_t kMaxFlood = 256;

    explicit Pipe(const PipeConfig& config);
    Status compile(const PipeConfig& config, const doca_flow_fwd* forward, const doca_flow_fwd* on_miss);
    /// Frees the entries, and drops packets from now on.
    void close();

    Port& port() const { return *port_; }
    doca_flow_pipe_type type() const { return type_; }
    bool egress() const { return egress_; }
    uint32_t capacity() const { return capacity_; }
    uint32_t algorithms() const { return algorithms_; }
    /// For messages, as in "pipe 'ACL'".
    const std::string& title() const { return title_; }
    /// The names of the fields that the pipe matches, or those of an entry with their values.
    std::string describe_match(const Entry* entry = nullptr) const;

    Status check_queue(uint16_t queue) const;
    Status set_miss(const doca_flow_fwd* forward);
    Status query_misses(doca_flow_resource_query& result) const;
    Status calculate_hash(const doca_flow_match& match, uint32_t& hash) const;

    Status prepare_export(uint32_t count, std::shared_ptr<PipeExport>& shared);

    // An entry's life: `make`, `show`, any number of `change`, `hide`, `forget`.
    Status make(const Request& request, Entry*& entry);
    void show(Entry& entry);
    Status plan_change(const Entry& entry, const Program& before, const Request& request, Behaviour& behaviour);
    static void change(Entry& entry, Behaviour behaviour);
    void hide(Entry& entry);
    /// The caller then retires it.
    void forget(Entry& entry);

    uint32_t size() const { return size_; }
    /// The newest is first.
    const Entry* entries() const { return entries_; }
    /// Where all entries send, unless that is up to each.
    const Fate* common_fate() const { return open_forward_ ? nullptr : &fate_; }

    // For packets.
    bool is_indexed() const { return type_ == DOCA_FLOW_PIPE_HASH || type_ == DOCA_FLOW_PIPE_ORDERED_LIST; }
    void search(std::span<Packet* const> packets, Entry** best) const {
        classifier_.search(packets, best, type_ == DOCA_FLOW_PIPE_BASIC || type_ == DOCA_FLOW_PIPE_LPM);
    }
    /// For a hash pipe; 0 is its usual algorithm.
    uint32_t algorithm_for(uint32_t wanted) const { return wanted != 0 ? wanted : algorithms_ & -algorithms_; }
    /// For a pipe that is indexed, given a fate's argument.
    Entry* pick(Packet& packet, uint32_t argument);
    Entry* at(size_t index) const { return std::atomic_ref(indexed_[index]); }
    const Program& miss() const { return *miss_.get(); }

    const std::string label;
    void* const context;
    std::atomic<uint64_t> arrivals{0};
    Counter misses;

private:
    struct Variant {
        Recipe recipe;
        std::unique_ptr<Program> common;  ///< If entries have nothing to add.
    };

    /// An entry's place in the classifier.
    struct Placement {
        Matcher matcher;
        uint32_t key[kMaxKeyWords];
        uint32_t priority = 0;
        std::vector<Comparison> comparisons;
    };

    Status check_config(const PipeConfig& config) const;
    Status compile_match(const PipeConfig& config);
    Status add_variant(std::span<const Element> elements);

    Status fill_key(const Pattern& pattern, const Matcher& matcher, const doca_flow_match* match, uint32_t* key) const;
    Status place(const Request& request, Placement& placement) const;
    Status shape_prefix(const Request& request, Pattern& pattern, uint32_t& priority) const;
    Status check_index(uint32_t index) const;

    Status plan(const Request& request, const Entry* entry, const Program* before, Behaviour& behaviour);
    Status plan_fate(const doca_flow_fwd* forward, const Program* before, Fate& fate) const;
    Status take_resources(const Behaviour& behaviour);

    Entry* pick_in_turn(uint8_t* states);
    bool can_avoid_indexes() const;
    uint32_t path_selector_bits() const;
    Status join_resources(const PipeConfig& config);
    /// Points a new entry's action at its cell, if it has one. Gives whether the entry is exported.
    bool join_path(uint32_t index);
    /// Makes the program read its path selector from the export or the memory, if the entry has one.
    void bind_path(const Entry& entry, uint32_t variant, Behaviour& behaviour);
    /// Gives an export the value that the host put in the entry's program.
    static void publish_path(const Program& program);
    void leave_path(const Entry& entry);

    std::shared_ptr<Port> port_;
    std::string title_;
    doca_flow_pipe_type type_;
    bool egress_;
    uint32_t capacity_;
    uint32_t algorithms_;
    bool counts_misses_;
    std::set<uint16_t> excluded_queues_;

    Pattern pattern_;
    Shape shape_{View()};
    Matcher matcher_;
    size_t prefix_term_ = 0;
    std::vector<Variant> variants_;
    bool open_forward_ = false;
    doca_flow_fwd forward_{};
    Fate fate_;
    Published<const Program> miss_;

    Classifier classifier_;
    Tuple* only_tuple_ = nullptr;
    mutable std::vector<Entry*> indexed_;
    std::vector<bool> claimed_;
    /// For SELECT_ENABLED: the entries with no gaps between them. Each has its place here as its `priority`.
    std::vector<Entry*> enabled_;
    std::atomic<uint32_t> enabled_count_{0};
    std::atomic<uint32_t> turn_{0};
    /// A hash pipe has its part of external resources, or an export, or neither.
    Cells<uint8_t> states_;
    Cells<uint64_t> values_;
    std::shared_ptr<PipeExport> export_;
    std::atomic<uint8_t*> live_states_{nullptr};  ///< Of either.
    Entry* entries_ = nullptr;
    uint32_t size_ = 0;
    uint32_t made_ = 0;
};

/// Puts a pipe's title in front of the messages logged during its lifetime.
class PipeScope {
public:
    explicit PipeScope(const Pipe& pipe) : outer_(std::exchange(current_subject, pipe.title().c_str())) {}
    PipeScope(const PipeScope&) = delete;
    PipeScope& operator=(const PipeScope&) = delete;
    ~PipeScope() { current_subject = outer_; }

private:
    const char* outer_;
};

}  // namespace softdpu::flow
