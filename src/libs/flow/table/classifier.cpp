// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/classifier.hpp"

#include <bit>
#include <utility>

namespace softdpu::flow {
namespace {

constexpr uint64_t kErased = 1;
constexpr uint64_t kTagBits = 0xFFFF'0000'0000'0000;

Entry* entry_in(uint64_t slot) { return std::bit_cast<Entry*>(slot & ~kTagBits); }
bool may_be(uint64_t slot, uint64_t hash) { return ((slot ^ hash) & kTagBits) == 0 && slot > kErased; }

/// Goes on from the slot `at`. Null at the end.
Entry* next_likely(uint64_t* words, size_t mask, uint64_t hash, size_t& at) {
    for (;;) {
        const uint64_t slot = std::atomic_ref(words[at++ & mask]);
        if (slot == 0 || may_be(slot, hash)) return entry_in(slot);
    }
}

bool passes(const Entry& entry, Packet& packet) {
    return !entry.comparisons ||
           std::ranges::all_of(*entry.comparisons, [&](const Comparison& one) { return one.holds(packet); });
}

bool same_key(const uint32_t* a, const uint32_t* b, size_t size) {
    for (size_t i = 0; i < size; ++i) {
        if (a[i] != b[i]) return false;
    }
    return true;
}

}  // namespace

/// One packet's look into one tuple. A burst takes each step together, so that its cache misses overlap.
class Probe {
public:
    /// Gives the end of the key, which it puts at `key`.
    uint32_t* begin(const Tuple& tuple, Packet& packet, uint32_t* key) {
        slots_ = tuple.slots_.get();
        key_ = key;
        size_ = tuple.matcher.size();
        tuple.matcher.extract(packet, key);
        hash_ = hash_key(key, size_);
        wanted_ = slots_->address(hash_);
        return key + size_;
    }

    /// Brings each probe to its first likely entry. A prefetch that misses the TLB holds up what follows, so these have
    /// loops of their own, short enough for many to be under way.
    static void fetch(std::span<Probe> probes) {
        for (const Probe& probe : probes) __builtin_prefetch(probe.wanted_);
        size_t longest = 0;
        for (Probe& probe : probes) {
            probe.at_ = probe.hash_;
            probe.advance();
            if (probe.entry_ != nullptr) probe.wanted_ = &probe.entry_->priority;
            longest = std::max(longest, probe.size_);
        }
        for (const Probe& probe : probes) __builtin_prefetch(probe.wanted_);
        if (longest <= Entry::kNearKeyWords) return;
        for (const Probe& probe : probes) {
            if (probe.entry_ != nullptr) __builtin_prefetch(probe.entry_->key() + Entry::kNearKeyWords);
        }
    }

    /// Puts in `best` what ranks before the entry that is there. With `first_wins`, any match will do.
    void compare(Packet& packet, Entry*& best, bool first_wins) {
        for (; entry_ != nullptr; advance()) {
            if (!same_key(entry_->key(), key_, size_)) continue;
            if ((best == nullptr || entry_->rank() < best->rank()) && passes(*entry_, packet)) best = entry_;
            if (first_wins) return;
        }
    }

private:
    void advance() { entry_ = next_likely(slots_->address(0), slots_->mask, hash_, at_); }

    const Tuple::Slots* slots_;
    const uint32_t* key_;
    size_t size_;
    uint64_t hash_;
    size_t at_;
    Entry* entry_;
    const void* wanted_;
};

Tuple::Tuple(Matcher mask, size_t expected, uint32_t guide_bit) : matcher(std::move(mask)), bit(guide_bit) {
    slots_.replace(new Slots(std::bit_ceil(std::max<size_t>(8, expected + expected / 2))));
}

bool Tuple::place(const Slots& slots, Entry& entry) const {
    const uint64_t hash = hash_of(entry);
    size_t at = hash;
    while (slots[at].load(std::memory_order_relaxed) > kErased) ++at;
    const bool fresh = slots[at].load(std::memory_order_relaxed) == 0;
    slots[at].store((hash & kTagBits) | std::bit_cast<uint64_t>(&entry), std::memory_order_release);
    return fresh;
}

void Tuple::rebuild() {
    const Slots& old = *slots_.get();
    auto fresh = std::make_unique<Slots>((old.mask + 1) * (live_ > old.mask / 2 ? 2 : 1));
    for (size_t i = 0; i <= old.mask; ++i) {
        if (const uint64_t slot = old[i].load(std::memory_order_relaxed); slot > kErased)
            place(*fresh, *entry_in(slot));
    }
    used_ = live_;
    slots_.replace(fresh.release());
    if (live_ > 4096) free_retired();
}

void Tuple::prefetch(const Entry& entry) const {
    const Slots& slots = *slots_.get();
    __builtin_prefetch(slots.address(hash_of(entry)), 1);
}

void Tuple::insert(Entry& entry) {
    if (used_ >= (slots_.get()->mask + 1) / 4 * 3) rebuild();
    used_ += place(*slots_.get(), entry) ? 1 : 0;
    ++live_;
}

void Tuple::erase(const Entry& entry) {
    const Slots& slots = *slots_.get();
    size_t at = hash_of(entry);
    while (entry_in(slots[at].load(std::memory_order_relaxed)) != &entry) ++at;
    slots[at] = kErased;
    --live_;
}

void Tuple::find(std::span<Packet* const> packets, Entry** found) const {
    const size_t size = matcher.size();
    const size_t count = packets.size();
    uint32_t keys[kBurst * kMaxKeyWords];
    uint64_t hashes[kBurst];
    matcher.extract(packets, keys, hashes);
    const Slots& slots = *slots_.get();

    // Nine in ten are in the first three slots. Choosing among those without a branch keeps the loads overlapped.
    const size_t mask = slots.mask;
    uint64_t* const words = slots.address(0);
    for (size_t i = 0; i < count; ++i) {
        __builtin_prefetch(&words[hashes[i] & mask]);
        __builtin_prefetch(&words[(hashes[i] + 2) & mask]);
    }
    for (size_t i = 0; i < count; ++i) {
        const uint64_t hash = hashes[i];
        uint64_t likely = 0;
        for (size_t step = 3; step-- > 0;) {
            const uint64_t slot = std::atomic_ref(words[(hash + step) & mask]);
            likely ^= (likely ^ slot) & -uint64_t{((slot ^ hash) & kTagBits) == 0};
        }
        found[i] = entry_in(likely & ~kErased);
    }
    for (size_t i = 0; i < count; ++i) {
        if (found[i] == nullptr) {
            size_t at = hashes[i];
            found[i] = next_likely(words, mask, hashes[i], at);
        }
        if (found[i] != nullptr) __builtin_prefetch(&found[i]->priority);
    }
    for (size_t i = 0; i < count && size > Entry::kNearKeyWords; ++i) {
        if (found[i] != nullptr) __builtin_prefetch(found[i]->key() + size - 1);
    }
    for (size_t i = 0; i < count; ++i) {
        for (size_t at = hashes[i]; found[i] != nullptr && !same_key(found[i]->key(), &keys[i * size], size);) {
            found[i] = next_likely(words, mask, hashes[i], at);
        }
    }
}

void Tuple::note_all(Guide& guide) const {
    const Slots& slots = *slots_.get();
    for (size_t i = 0; i <= slots.mask; ++i) {
        const uint64_t slot = slots[i].load(std::memory_order_relaxed);
        if (slot > kErased) guide.note(matcher, entry_in(slot)->key(), bit);
    }
}

void Classifier::guide_by(std::vector<Slice> words, size_t capacity) {
    guide_words_ = std::move(words);
    capacity_ = capacity;
    renew_guides();
}

void Classifier::renew_guides() {
    auto guides = std::make_unique<std::deque<Guide>>();
    for (const Slice word : guide_words_) {
        Guide& guide = guides->emplace_back(word, capacity_);
        for (const auto& tuple : tuples_) tuple->note_all(guide);
    }
    erased_ = 0;
    guides_.replace(guides.release());
}

Tuple& Classifier::claim(const Matcher& matcher, size_t expected) {
    const auto found = std::ranges::find_if(tuples_, [&](const auto& tuple) { return tuple->matcher == matcher; });
    Tuple& tuple = found != tuples_.end()
                       ? **found
                       : *tuples_.emplace_back(std::make_unique<Tuple>(matcher, expected, 1U << tuples_made_++ % 32));
    ++tuple.claims;
    return tuple;
}

void Classifier::release(Tuple& tuple) {
    if (--tuple.claims > 0) return;
    const auto found = std::ranges::find(tuples_, &tuple, &std::unique_ptr<Tuple>::get);
    const Tuple* gone = found->release();
    tuples_.erase(found);
    publish();
    retire(gone);
}

void Classifier::insert(Entry& entry) {
    Tuple& tuple = *entry.tuple;
    const bool leads = entry.priority < tuple.priority;
    if (leads) tuple.priority = entry.priority;
    if (!guide_words_.empty()) {
        if (erased_ > capacity_ / 2) renew_guides();
        for (Guide& guide : *guides_.get()) guide.note(tuple.matcher, entry.key(), tuple.bit);
    }
    tuple.insert(entry);
    if (leads) publish();
}

void Classifier::erase(const Entry& entry) {
    entry.tuple->erase(entry);
    ++erased_;
}

void Classifier::publish() {
    auto order = std::make_unique<std::vector<const Tuple*>>();
    for (const auto& tuple : tuples_) order->push_back(tuple.get());
    std::ranges::sort(*order, {}, [](const Tuple* tuple) { return tuple->priority.load(); });
    order_.replace(order.release());
}

void Classifier::search(std::span<Packet* const> packets, Entry** best, bool first_wins) const {
    std::fill_n(best, packets.size(), nullptr);
    const auto* order = order_.get();
    if (order == nullptr) return;
    if (first_wins && order->size() == 1) return order->front()->find(packets, best);

    Probe probes[kBurst];
    uint32_t keys[kBurst * kMaxKeyWords];

    struct Walk {
        uint32_t packet;
        uint32_t wanted;
        size_t next;
    } walks[kBurst];
    size_t count = packets.size();
    for (uint32_t i = 0; i < count; ++i) walks[i] = {i, UINT32_MAX, 0};
    if (const auto* guides = guides_.get()) {
        for (const Guide& guide : *guides) {
            for (size_t i = 0; i < count; ++i) walks[i].wanted &= guide.tuples_for(*packets[i]);
        }
    }
    // In each round, every packet that could still do better tries its next tuple.
    for (const std::span<const Tuple* const> tuples = *order; count > 0;) {
        uint32_t* key = keys;
        for (Walk walk : std::span(walks, std::exchange(count, 0))) {
            while (walk.next < tuples.size() && (tuples[walk.next]->bit & walk.wanted) == 0) ++walk.next;
            if (walk.next == tuples.size()) continue;
            const Tuple& tuple = *tuples[walk.next++];
            const Entry* found = best[walk.packet];
            if (found != nullptr && found->priority < tuple.priority.load(std::memory_order_relaxed)) continue;
            key = probes[count].begin(tuple, *packets[walk.packet], key);
            walks[count++] = walk;
        }
        Probe::fetch({probes, count});
        for (size_t n = 0; n < count; ++n)
            probes[n].compare(*packets[walks[n].packet], best[walks[n].packet], first_wins);
    }
}

}  // namespace softdpu::flow
