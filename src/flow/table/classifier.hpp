// SPDX-License-Identifier: Apache-2.0
// Finds the best entry for each packet of a burst, by tuple space search: the entries that share a mask are one hash
// table, and the tables are tried in the order of their best priority. A basic pipe has one, and an LPM pipe one for
// each prefix length. One writer changes it while any number of packets read it.
#pragma once

#include <list>

#include "flow/table/entry.hpp"

namespace softdpu::flow {

inline constexpr size_t kBurst = 32;

class Tuple {
public:
    Tuple(Matcher mask, size_t expected);

    void insert(Entry& entry);
    void erase(const Entry& entry);
    /// For an entry that will soon be inserted.
    void prefetch(const Entry& entry) const;
    /// Puts in `best` what ranks before the entry that is there. With `first_wins`, any match will do.
    void search(std::span<Packet* const> packets, Entry** best, bool first_wins) const;

    const Matcher matcher;
    /// No entry's is lower.
    std::atomic<uint32_t> priority{UINT32_MAX};
    size_t claims = 0;  ///< Entries that are here or on their way.

private:
    /// Open addressing. A slot is 0, kErased, or an entry's address under 16 bits of its hash.
    struct Slots {
        explicit Slots(size_t count);
        Slots(const Slots&) = delete;
        Slots& operator=(const Slots&) = delete;
        ~Slots();
        std::atomic_ref<uint64_t> operator[](size_t index) const { return std::atomic_ref(words[index & mask]); }

        size_t mask;
        uint64_t* words;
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
    /// The tuple with this mask, made if need be. It lasts until each claim is released.
    Tuple& claim(const Matcher& matcher, size_t expected = 0);
    void release(Tuple& tuple);
    void insert(Entry& entry);
    /// Takes all out of packets' reach. After `await_readers`, call `forget`.
    void hide() { order_.replace(nullptr); }
    void forget() { tuples_.clear(); }

    /// At most kBurst packets. A miss is null.
    void search(std::span<Packet* const> packets, Entry** best, bool first_wins) const;

private:
    void publish();

    std::vector<std::unique_ptr<Tuple>> tuples_;
    Published<const std::vector<const Tuple*>> order_;
};

}  // namespace softdpu::flow
