// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/index_table.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

/// The ways in which a hash pipe picks an index. A pipe has a set of them, and a forward to it may name one.
enum Selection : uint8_t {
    kByHash = 1,
    kAtRandom = 2,
    kByIdentity = 4,
    kInTurn = 8,
    kByFlooding = 16,
    kAmongEnabled = 32,
};

/// What changes a hash pipe without a call on its entries.
struct HashControls {
    /// The pipe's ranges of an index selector and of external memory. Either may be null.
    SharedArray<uint8_t> states;
    SharedArray<uint64_t> values;
    uint32_t value_count = 0;
};

/// The table of a hash pipe: an array, whose index an algorithm picks. External resources or the DPA may disable
/// indexes, and change the path selector that an entry writes.
class HashTable final : public IndexTable {
public:
    /// `selector_bits` is the width of the path selector in all of the pipe's actions, or 0.
    HashTable(const MatchSpec& match, uint32_t size, uint32_t all_selections, uint32_t selector_bits);
    /// Tells the DPA that the entries are gone.
    ~HashTable() override;
    Status attach(const HashControls& controls);
    /// Nobody may be changing entries. `title` and `pipe` name the pipe in messages.
    Status prepare_export(const std::string& title, const void* pipe, uint32_t count,
                          std::shared_ptr<PipeExport>& shared);

    size_t payload_size() const override { return sizeof(Member); }
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override;
    /// Finds nothing for a packet that is to be flooded.
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    bool differs_by_segment() const override {
        return (selections & ~(kByHash | kByIdentity)) != 0 || Table::differs_by_segment();
    }

    /// An `argument` of 0 selects the lowest bit among the pipe's algorithms.
    uint32_t selection_for(uint32_t argument) const { return argument != 0 ? argument : selections & -selections; }
    /// Where an entry's actions read their path selector, or null if they hold it themselves.
    uint64_t* selector_cell(const Entry& entry) const;
    /// Whether setting an entry's actions sets that cell too.
    static bool is_exported(const Entry& entry) { return entry.payload<Member>()->is_exported; }

    const uint32_t selections;

private:
    struct Member {
        uint32_t position;  ///< In `present_`.
        bool is_exported;
    };

    Entry* pick(uint32_t selection, std::span<const uint32_t> key);
    Entry* pick_in_turn(uint8_t* states);
    bool can_disable() const { return (selections & ~(kAtRandom | kInTurn | kAmongEnabled)) == 0; }

    uint32_t selector_bits_;
    std::vector<Piece> identity_;
    Mutex mutex_;
    /// For kAmongEnabled: a dense array of the entries.
    SharedArray<Entry*> present_;
    std::atomic<uint32_t> present_count_{0};
    std::atomic<uint32_t> turn_{0};
    /// A pipe has controls or a DPA export, but never both.
    HashControls controls_;
    std::shared_ptr<PipeExport> export_;
    const void* exported_pipe_ = nullptr;
    std::atomic<uint8_t*> live_states_{nullptr};
};

}  // namespace softdpu::flow
