// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/entry.hpp"
#include "libs/flow/table/key.hpp"

namespace softdpu::flow {

/// Which packets a new entry is for. Each kind of table reads its own members.
struct EntryMatch {
    /// The values of the pipe's terms, in the table's layout.
    const uint32_t* key = nullptr;
    uint32_t prefix_length = 0;
    uint32_t index = 0;
    uint32_t priority = 0;
    const MatchSpec* spec = nullptr;
};

/// Finds the entry of a pipe that a packet hits. Any number of threads look packets up, each in an RCU read-side
/// section, while the threads of several queues change entries.
class Table {
public:
    Table() = default;
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;
    virtual ~Table() = default;

    /// The words that the pipe matches.
    const KeyLayout& layout() const { return layout_; }

    /// Tells how many bytes of an entry a hit reads, so that they can be prefetched.
    virtual void set_entry_size(size_t size) { touched_ = size; }

    /// How many bytes the table keeps behind each entry.
    virtual size_t payload_size() const = 0;
    /// Refuses a match for which the table has no place, whether or not the pipe is full.
    virtual Status check(const EntryMatch& /*match*/) const { return DOCA_SUCCESS; }
    /// Fills the payload of an entry that will be inserted. Unless this fails, `discard` follows in the end.
    virtual Status prepare(Entry& entry, const EntryMatch& match) = 0;
    /// Inserts at most kBurst entries. Returns one that has the very match of another, or null.
    virtual const Entry* insert(std::span<Entry* const> entries, size_t queue) = 0;
    virtual void erase(Entry& entry, size_t queue) = 0;
    /// Frees what the payload holds, once no packet can reach the entry.
    virtual void discard(Entry& /*entry*/) {}

    /// Finds the winning entry, or null, for each of at most kBurst packets.
    virtual void lookup(std::span<Packet* const> packets, Entry** found) = 0;
    /// Whether packets that are segments of one frame could hit different entries.
    virtual bool differs_by_segment() const { return layout_.differs_by_segment(); }

    virtual std::string describe(const Entry& entry) const = 0;

protected:
    /// Adds all terms to the layout.
    void lay_out(const MatchSpec& match) {
        layout_.options = match.options;
        for (const MatchTerm& term : match.terms) layout_.add(term.slice, term.mask);
    }

    /// Fetches as much of an entry as a hit reads.
    void prefetch(const Entry& entry) const {
        if (touched_ == 0) return;
        const auto* bytes = reinterpret_cast<const char*>(&entry);
        __builtin_prefetch(bytes, 1);
        if (touched_ == kCacheLine) return;
        for (size_t at = kCacheLine; at < touched_; at += kCacheLine) __builtin_prefetch(bytes + at);
        __builtin_prefetch(bytes + touched_ - 1);
    }

    KeyLayout layout_;

private:
    size_t touched_ = 0;
};

}  // namespace softdpu::flow
