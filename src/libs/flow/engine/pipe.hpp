// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <set>

#include "libs/flow/action/program.hpp"
#include "libs/flow/engine/hit_counter.hpp"
#include "libs/flow/engine/wire_frames.hpp"
#include "libs/flow/packet/parse_graph.hpp"
#include "libs/flow/table/connection_table.hpp"
#include "libs/flow/table/hash_table.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu::flow {

class Port;
class QueueLock;

enum class PipeKind : uint8_t { kBasic, kControl, kLpm, kAcl, kOrderedList, kHash, kTracking };
enum class PipeEvent : uint8_t { kCongested, kResized, kDestroyed };
enum class Domain : uint8_t { kIngress, kEgress };
inline constexpr size_t kDomains = 2;

const char* name_of(PipeKind kind);
/// As in "port 0", or for a representor "port 1 (pf0vf0)".
std::string describe(const Port& port);
std::string describe(const Forward& forward);

/// How all connection tracking pipes work.
struct TrackingSpec {
    uint16_t queues = 0;
    uint32_t connections = 0;
    bool has_ip6 = false;
    bool ages = true;
    std::array<TupleSource, kDirections> sources{};
};

/// What a pipe is, apart from its rules.
struct PipeSpec {
    std::string name;
    std::string label;
    PipeKind kind = PipeKind::kBasic;
    Domain domain = Domain::kIngress;
    /// Whether it may encrypt, or on ingress decrypt.
    bool is_secure = false;
    bool is_root = false;
    uint32_t capacity = 0;
    bool is_resizable = false;
    /// The percentage of its room at which the pipe tells the program, or 0.
    uint8_t congestion_level = 0;
    std::set<uint16_t> excluded_queues;
    /// Null unless its device has custom headers.
    std::shared_ptr<const ParseGraph> parse_graph;
    /// For a hash pipe.
    uint32_t selections = kByHash;
    HashControls controls;
};

/// A table, and the actions of its entries. Members that take a queue need that queue's lock; those for the datapath
/// need an RCU read-side section; the rest need the rule lock. A forward to a pipe keeps the object alive after
/// `close`.
class Pipe : public RefCounted {
public:
    static constexpr uint32_t kMaxEntries = 1 << 26;
    static constexpr uint32_t kMaxFlood = 256;

    Pipe(Port& port, PipeSpec described);
    ~Pipe() override;
    Status check_spec() const;
    /// An LPM pipe's last term is its address. A control pipe has no sets of actions.
    Status compile(const MatchSpec& match, std::vector<ActionSetSpec> action_sets);
    /// Frees the entries. No queue may have an operation on one.
    void close();

    /// The address by which the program knows the pipe.
    virtual const void* handle() const = 0;
    Port& port() const { return *port_; }
    /// Puts the title in front of the messages that are logged while the result lives.
    SubjectScope log_scope() const { return SubjectScope(title.c_str()); }
    Status check_queue(uint16_t queue) const;
    /// Fails unless this pipe may forward there.
    Status check_forward(const Forward& forward) const;
    void set_miss(const Forward& forward) { miss_.replace(new HeldForward(forward)); }
    size_t program_count() const { return programs_.size(); }
    const ActionProgram& program(size_t index) const { return *programs_[index]; }
    /// The names of the fields that the pipe matches.
    std::string describe_match() const;
    uint32_t size() const { return room_.used(); }
    uint32_t capacity() const { return room_.limit(); }
    /// Whether the pipe has reached its congestion level, and nobody has been told since it was last resized.
    bool turns_congested() { return spec.congestion_level != 0 && reaches_congestion(); }
    /// Calls the program, and releases the lock meanwhile.
    void report(QueueLock& lock, PipeEvent event);
    /// Returns an entry's new context. Runs without any of Flow's locks.
    using Relocation = std::function<void*(uint16_t queue, void* context)>;
    /// The capacity that leaves the pipe at most `percent` full.
    Status plan_resize(uint8_t percent, uint32_t& planned) const;
    /// The room is there at once. Each queue then passes its entries to `relocate`, if that is not empty, when it is
    /// next processed, and the last reports the end.
    void resize(uint32_t planned, const Relocation& relocate);
    /// Visits the entries that are inserted, or wait to be.
    template <class Visit>
    void for_each_entry(Visit&& visit) const {
        entries_->for_each([&](void* block) {
            if (auto& entry = *static_cast<Entry*>(block); entry.is_charged) visit(entry);
        });
    }

    // An entry's life cycle: create, insert, any number of updates, erase, and after a grace period, free.
    Status create_entry(uint16_t queue, const EntryMatch& match, ActionDraft& actions, Entry*& made);
    void insert_entries(uint16_t queue, std::span<Entry* const> entries);
    /// Must precede an update. The entry keeps that memory until it is erased.
    Status charge_action_memory(uint16_t queue, Entry& entry, const ActionProgram& program);
    /// Makes the data that `set_actions` takes. Free it with `free_actions` if it is not used.
    const ActionData* prepare_update(const Entry& entry, ActionDraft& actions) const;
    void set_actions(Entry& entry, const ActionData* actions, RetireList& retired) const;
    static void free_actions(const ActionData* actions);
    void erase_entry(uint16_t queue, Entry& entry);
    void free_entry(Entry& entry);

    /// What a pipe with aging keeps behind each entry.
    struct Timeout {
        uint32_t seconds;
        uint32_t slot;  ///< In its queue's list, or UINT32_MAX.
    };
    /// Null in a pipe without aging.
    Timeout* timeout_of(const Entry& entry) const { return ages ? at_offset<Timeout>(entry, timeout_at_) : nullptr; }

    // For the datapath.
    /// Null once the pipe is closed.
    Table* table() const { return table_; }
    HashTable* hash_table() const { return spec.kind == PipeKind::kHash ? static_cast<HashTable*>(table()) : nullptr; }
    const Forward& miss() const { return *miss_.get(); }

    const PipeSpec spec;
    /// For messages, as in "pipe 'ACL'".
    const std::string title;
    /// Null unless all entries have the same actions and forward, so that a hit need not read them.
    const ActionData* common_actions = nullptr;
    /// Null unless all entries have the same forward.
    const Forward* common_forward = nullptr;
    /// Whether entries count their hits, for the program or for the graph's arrows.
    bool counts = false;
    bool ages = false;
    /// Whether a hit sets the entry's `used_at`.
    bool notes_use = false;
    bool has_own_resources = false;
    alignas(kCacheLine) HitCounter hit_counter;
    std::atomic<uint64_t> arrivals{0};
    Counter misses;

private:
    /// What one queue keeps for itself.
    struct alignas(kCacheLine) Writer {
        BlockPool::Cache cache;
        uint32_t made = 0;
    };

    template <class T>
    static T* at_offset(const Entry& entry, size_t offset) {
        return reinterpret_cast<T*>(reinterpret_cast<char*>(const_cast<Entry*>(&entry)) + offset);
    }
    bool is_inline(const Entry& entry, const ActionData* actions) const {
        return actions_at_ < entry_size_ && actions == at_offset<ActionData>(entry, actions_at_);
    }
    std::unique_ptr<Table> make_table(const MatchSpec& match) const;
    void lay_out_entries(const Table& table);
    Status charge(uint16_t queue, Entry& entry, const ActionProgram& program);
    void uncharge(uint16_t queue, Entry& entry);
    void bind_selector(const Entry& entry, ActionDraft& actions) const;
    void release_contents(Table& table, Entry& entry) const;
    void require_wire_frames();
    bool reaches_congestion();

    alignas(kCacheLine) Ref<Port> port_;
    std::atomic<Table*> table_{nullptr};
    RcuPointer<const HeldForward> miss_;
    std::vector<std::unique_ptr<ActionProgram>> programs_;
    /// The offsets in an entry of its timeout and its first action data, and its size.
    size_t timeout_at_ = 0;
    size_t actions_at_ = 0;
    size_t entry_size_ = 0;
    std::vector<Writer> writers_;
    std::unique_ptr<BlockPool> entries_;
    Quota room_;
    std::atomic<bool> has_reported_duplicate_{false};
    std::atomic<bool> is_congested_{false};
    /// Those that have yet to relocate their entries.
    std::atomic<size_t> resizing_queues_{0};
    std::once_flag wire_frames_once_;
    std::optional<WireFrames> wire_frames_;
};

}  // namespace softdpu::flow
