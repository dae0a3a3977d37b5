// SPDX-License-Identifier: Apache-2.0
// A tuple space search classifier. Entries with the same mask form a subtable, and subtables are searched in the order
// of their best priority. A basic pipe has one subtable, and an LPM pipe one for each prefix length. In LPM and ACL
// pipes, prefix filters rule out most subtables. One writer changes it while any number of threads search it.
#pragma once

#include <deque>

#include "libs/flow/table/prefix_filter.hpp"

namespace softdpu::flow {

inline constexpr size_t kBurst = 32;

/// A hash table of the entries that have one mask.
class Subtable {
public:
    Subtable(Matcher mask, size_t expected, uint32_t filter_bit);

    void insert(FlowEntry& entry);
    void erase(const FlowEntry& entry);
    /// Prefetches the slot of an entry that is about to be inserted.
    void prefetch(const FlowEntry& entry) const;
    void add_all_to(PrefixFilter& filter) const;
    /// Finds an entry with each packet's key, or null. Ignores the entries' comparisons.
    void find(std::span<Packet* const> packets, FlowEntry** found) const;

    const Matcher matcher;
    /// The subtable's bit in the prefix filters. Subtables may share a bit.
    const uint32_t bit;
    /// A lower bound on the entries' priorities.
    std::atomic<uint32_t> priority{UINT32_MAX};
    size_t claims = 0;  ///< Entries that are inserted or about to be.

private:
    friend class SubtableLookup;

    /// Open addressing. A slot is 0, kErased, or an entry's address with 16 bits of its hash as a tag on top.
    struct Slots {
        explicit Slots(size_t count) : mask(count - 1), words(allocate_zeros(count * sizeof(uint64_t))) {}
        uint64_t* address(size_t index) const { return static_cast<uint64_t*>(words.get()) + (index & mask); }
        std::atomic_ref<uint64_t> operator[](size_t index) const { return std::atomic_ref(*address(index)); }

        size_t mask;
        ZeroedMemory words;
    };

    uint64_t hash_of(const FlowEntry& entry) const { return hash_key(entry.key(), matcher.size()); }
    /// Stores the entry in a free slot. Returns whether that slot had never been used.
    bool place(const Slots& slots, FlowEntry& entry) const;
    void rebuild();

    RcuPointer<const Slots> slots_;
    size_t live_ = 0;
    size_t used_ = 0;
};

class Classifier {
public:
    /// Adds a prefix filter for each IP address, given as its first 32 bits. Call this before inserting any entry.
    void add_prefix_filters(std::vector<Slice> words, size_t capacity);
    /// Finds or creates the subtable with this mask. It lives until every claim is released.
    Subtable& claim(const Matcher& matcher, size_t expected = 0);
    void release(Subtable& subtable);
    void insert(FlowEntry& entry);
    void erase(const FlowEntry& entry);
    /// Hides all entries from the datapath. Call `clear` after a grace period.
    void hide() { order_.replace(nullptr); }
    void clear() { subtables_.clear(); }

    /// Finds the best entry, or null, for each of at most kBurst packets.
    void search(std::span<Packet* const> packets, FlowEntry** best, bool first_wins) const;

private:
    void publish_order();
    void rebuild_filters();

    std::vector<std::unique_ptr<Subtable>> subtables_;
    RcuPointer<const std::vector<const Subtable*>> order_;
    uint32_t subtables_made_ = 0;

    std::vector<Slice> filter_words_;
    RcuPointer<std::deque<PrefixFilter>> filters_;
    size_t capacity_ = 0;
    size_t erased_ = 0;  ///< Entries erased since the filters were built, whose bits are still set.
};

}  // namespace softdpu::flow
