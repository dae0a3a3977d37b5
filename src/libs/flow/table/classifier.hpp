// SPDX-License-Identifier: Apache-2.0
// Finds the best entry for each packet of a burst, by tuple space search: the entries that share a mask are one hash
// table, and the tables are tried in the order of their best priority. A basic pipe has one, and an LPM pipe one for
// each prefix length; there, and in an ACL, guides rule most of them out. One writer changes it while any number of
// packets read it.
#pragma once

#include <deque>

#include "libs/flow/table/guide.hpp"

namespace softdpu::flow {

inline constexpr size_t kBurst = 32;

class Tuple {
public:
    Tuple(Matcher mask, size_t expected, uint32_t guide_bit);

    void insert(Entry& entry);
    void erase(const Entry& entry);
    /// For an entry that will soon be inserted.
    void prefetch(const Entry& entry) const;
    void note_all(Guide& guide) const;
    /// Any entry with each packet's key, or null. It does not look at comparisons.
    void find(std::span<Packet* const> packets, Entry** found) const;

    const Matcher matcher;
    /// What stands for it in a guide. Tuples may share one.
    const uint32_t bit;
    /// No entry's is lower.
    std::atomic<uint32_t> priority{UINT32_MAX};
    size_t claims = 0;  ///< Entries that are here or on their way.

private:
    friend class Probe;

    /// Open addressing. A slot is 0, kErased, or an entry's address under 16 bits of its hash.
    struct Slots {
        explicit Slots(size_t count) : mask(count - 1), words(allocate_zeros(count * sizeof(uint64_t))) {}
        uint64_t* address(size_t index) const { return static_cast<uint64_t*>(words.get()) + (index & mask); }
        std::atomic_ref<uint64_t> operator[](size_t index) const { return std::atomic_ref(*address(index)); }

        size_t mask;
        Zeros words;
    };

    uint64_t hash_of(const Entry& entry) const { return hash_key(entry.key(), matcher.size()); }
    /// Returns whether it took a slot that was never used.
    bool place(const Slots& slots, Entry& entry) const;
    void rebuild();

    Published<const Slots> slots_;
    size_t live_ = 0;
    size_t used_ = 0;
};

class Classifier {
public:
    /// Before any entry: keeps a guide for each address, of which `words` are the first 32 bits.
    void guide_by(std::vector<Slice> words, size_t capacity);
    /// The tuple with this mask, made if need be. It lasts until each claim is released.
    Tuple& claim(const Matcher& matcher, size_t expected = 0);
    void release(Tuple& tuple);
    void insert(Entry& entry);
    void erase(const Entry& entry);
    /// Takes all out of packets' reach. After `await_readers`, call `forget`.
    void hide() { order_.replace(nullptr); }
    void forget() { tuples_.clear(); }

    /// At most kBurst packets. A miss is null.
    void search(std::span<Packet* const> packets, Entry** best, bool first_wins) const;

private:
    void publish();
    void renew_guides();

    std::vector<std::unique_ptr<Tuple>> tuples_;
    Published<const std::vector<const Tuple*>> order_;
    uint32_t tuples_made_ = 0;

    std::vector<Slice> guide_words_;
    Published<std::deque<Guide>> guides_;
    size_t capacity_ = 0;
    size_t erased_ = 0;  ///< Since the guides were made. They still name those entries' tuples.
};

}  // namespace softdpu::flow
