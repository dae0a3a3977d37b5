// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/decision_tree.hpp"
#include "libs/flow/table/table.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

/// The table of an ACL or control pipe. Each entry has its own masks, ranges and condition, and the match with the
/// lowest priority wins; among equals, the oldest.
class PriorityTable final : public Table {
public:
    /// `match` only serves to describe the pipe.
    explicit PriorityTable(const MatchSpec& match);
    ~PriorityTable() override;

    size_t payload_size() const override { return sizeof(Rule*); }
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override;
    void discard(Entry& entry) override;
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    bool differs_by_segment() const override { return differs_by_segment_; }
    std::string describe(const Entry& entry) const override;

private:
    struct Rule;
    struct Index;

    static Rule*& rule_of(const Entry& entry) { return *entry.payload<Rule*>(); }
    Status find_options(const MatchSpec& match, std::vector<HeaderId>& headers) SOFTDPU_REQUIRES(mutex_);
    /// Builds an index for the words that the rules use now.
    void renumber() SOFTDPU_REQUIRES(mutex_);
    void reindex() SOFTDPU_REQUIRES(mutex_);

    RcuPointer<Index> index_;
    std::atomic<bool> differs_by_segment_{false};
    Mutex mutex_;
    /// Every word that a rule has used. It only grows.
    KeyLayout words_ SOFTDPU_GUARDED_BY(mutex_);
    /// The entries that are inserted. Each knows its place here.
    std::vector<Entry*> entries_ SOFTDPU_GUARDED_BY(mutex_);
    uint32_t rules_made_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    RetireList retired_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::flow
