// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/classifier.hpp"

#include <bit>
#include <utility>

namespace softdpu::flow {
namespace {

constexpr uint64_t kErased = 1;
constexpr uint64_t kTagBits = 0xFFFF'0000'0000'0000;

FlowEntry* entry_in(uint64_t slot) { return std::bit_cast<FlowEntry*>(slot & ~kTagBits); }
bool tag_matches(uint64_t slot, uint64_t hash) { return ((slot ^ hash) & kTagBits) == 0 && slot > kErased; }

/// Probes from slot `at` for the next entry whose tag matches the hash. Returns null at an empty slot.
FlowEntry* next_candidate(uint64_t* words, size_t mask, uint64_t hash, size_t& at) {
    for (;;) {
        const uint64_t slot = std::atomic_ref(words[at++ & mask]);
        if (slot == 0 || tag_matches(slot, hash)) return entry_in(slot);
    }
}

bool passes(const FlowEntry& entry, Packet& packet) {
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

/// The lookup of one packet in one subtable. A burst does each step for all lookups, so that cache misses overlap.
class SubtableLookup {
public:
    /// Extracts the packet's key into `key`, and returns the end of the key.
    uint32_t* begin(const Subtable& subtable, Packet& packet, uint32_t* key) {
        slots_ = subtable.slots_.get();
        key_ = key;
        size_ = subtable.matcher.size();
        subtable.matcher.extract(packet, key);
        hash_ = hash_key(key, size_);
        wanted_ = slots_->address(hash_);
        return key + size_;
    }

    /// Advances each lookup to its first candidate entry. A prefetch that misses the TLB stalls the code after it, so
    /// the prefetches have loops of their own, short enough to keep many in flight.
    static void fetch(std::span<SubtableLookup> lookups) {
        for (const SubtableLookup& lookup : lookups) __builtin_prefetch(lookup.wanted_);
        size_t longest = 0;
        for (SubtableLookup& lookup : lookups) {
            lookup.at_ = lookup.hash_;
            lookup.advance();
            if (lookup.entry_ != nullptr) lookup.wanted_ = &lookup.entry_->priority;
            longest = std::max(longest, lookup.size_);
        }
        for (const SubtableLookup& lookup : lookups) __builtin_prefetch(lookup.wanted_);
        if (longest <= FlowEntry::kNearKeyWords) return;
        for (const SubtableLookup& lookup : lookups) {
            if (lookup.entry_ != nullptr) __builtin_prefetch(lookup.entry_->key() + FlowEntry::kNearKeyWords);
        }
    }

    /// Replaces `best` with any matching entry that ranks before it. With `first_wins`, stops at the first equal key.
    void compare(Packet& packet, FlowEntry*& best, bool first_wins) {
        for (; entry_ != nullptr; advance()) {
            if (!same_key(entry_->key(), key_, size_)) continue;
            if ((best == nullptr || entry_->rank() < best->rank()) && passes(*entry_, packet)) best = entry_;
            if (first_wins) return;
        }
    }

private:
    void advance() { entry_ = next_candidate(slots_->address(0), slots_->mask, hash_, at_); }

    const Subtable::Slots* slots_;
    const uint32_t* key_;
    size_t size_;
    uint64_t hash_;
    size_t at_;
    FlowEntry* entry_;
    const void* wanted_;
};

Subtable::Subtable(Matcher mask, size_t expected, uint32_t filter_bit) : matcher(std::move(mask)), bit(filter_bit) {
    slots_.replace(new Slots(std::bit_ceil(std::max<size_t>(8, expected + expected / 2))));
}

bool Subtable::place(const Slots& slots, FlowEntry& entry) const {
    const uint64_t hash = hash_of(entry);
    size_t at = hash;
    while (slots[at].load(std::memory_order_relaxed) > kErased) ++at;
    const bool fresh = slots[at].load(std::memory_order_relaxed) == 0;
    slots[at].store((hash & kTagBits) | std::bit_cast<uint64_t>(&entry), std::memory_order_release);
    return fresh;
}

void Subtable::rebuild() {
    const Slots& old = *slots_.get();
    auto fresh = std::make_unique<Slots>((old.mask + 1) * (live_ > old.mask / 2 ? 2 : 1));
    for (size_t i = 0; i <= old.mask; ++i) {
        if (const uint64_t slot = old[i].load(std::memory_order_relaxed); slot > kErased)
            place(*fresh, *entry_in(slot));
    }
    used_ = live_;
    slots_.replace(fresh.release());
    if (live_ > 4096) retired().drain();
}

void Subtable::prefetch(const FlowEntry& entry) const {
    const Slots& slots = *slots_.get();
    __builtin_prefetch(slots.address(hash_of(entry)), 1);
}

void Subtable::insert(FlowEntry& entry) {
    if (used_ >= (slots_.get()->mask + 1) / 4 * 3) rebuild();
    used_ += place(*slots_.get(), entry) ? 1 : 0;
    ++live_;
}

void Subtable::erase(const FlowEntry& entry) {
    const Slots& slots = *slots_.get();
    size_t at = hash_of(entry);
    while (entry_in(slots[at].load(std::memory_order_relaxed)) != &entry) ++at;
    slots[at] = kErased;
    --live_;
}

void Subtable::find(std::span<Packet* const> packets, FlowEntry** found) const {
    const size_t size = matcher.size();
    const size_t count = packets.size();
    uint32_t keys[kBurst * kMaxKeyWords];
    uint64_t hashes[kBurst];
    matcher.extract(packets, keys, hashes);
    const Slots& slots = *slots_.get();

    // Nine in ten keys are in their first three slots. A branch-free choice among those keeps the loads overlapped.
    const size_t mask = slots.mask;
    uint64_t* const words = slots.address(0);
    for (size_t i = 0; i < count; ++i) {
        __builtin_prefetch(&words[hashes[i] & mask]);
        __builtin_prefetch(&words[(hashes[i] + 2) & mask]);
    }
    for (size_t i = 0; i < count; ++i) {
        const uint64_t hash = hashes[i];
        uint64_t candidate = 0;
        for (size_t step = 3; step-- > 0;) {
            const uint64_t slot = std::atomic_ref(words[(hash + step) & mask]);
            candidate ^= (candidate ^ slot) & -uint64_t{((slot ^ hash) & kTagBits) == 0};
        }
        found[i] = entry_in(candidate & ~kErased);
    }
    for (size_t i = 0; i < count; ++i) {
        if (found[i] == nullptr) {
            size_t at = hashes[i];
            found[i] = next_candidate(words, mask, hashes[i], at);
        }
        if (found[i] != nullptr) __builtin_prefetch(&found[i]->priority);
    }
    for (size_t i = 0; i < count && size > FlowEntry::kNearKeyWords; ++i) {
        if (found[i] != nullptr) __builtin_prefetch(found[i]->key() + size - 1);
    }
    for (size_t i = 0; i < count; ++i) {
        for (size_t at = hashes[i]; found[i] != nullptr && !same_key(found[i]->key(), &keys[i * size], size);) {
            found[i] = next_candidate(words, mask, hashes[i], at);
        }
    }
}

void Subtable::add_all_to(PrefixFilter& filter) const {
    const Slots& slots = *slots_.get();
    for (size_t i = 0; i <= slots.mask; ++i) {
        const uint64_t slot = slots[i].load(std::memory_order_relaxed);
        if (slot > kErased) filter.add(matcher, entry_in(slot)->key(), bit);
    }
}

void Classifier::add_prefix_filters(std::vector<Slice> words, size_t capacity) {
    filter_words_ = std::move(words);
    capacity_ = capacity;
    rebuild_filters();
}

void Classifier::rebuild_filters() {
    auto filters = std::make_unique<std::deque<PrefixFilter>>();
    for (const Slice word : filter_words_) {
        PrefixFilter& filter = filters->emplace_back(word, capacity_);
        for (const auto& subtable : subtables_) subtable->add_all_to(filter);
    }
    erased_ = 0;
    filters_.replace(filters.release(), retired());
}

Subtable& Classifier::claim(const Matcher& matcher, size_t expected) {
    const auto found =
        std::ranges::find_if(subtables_, [&](const auto& subtable) { return subtable->matcher == matcher; });
    Subtable& subtable =
        found != subtables_.end()
            ? **found
            : *subtables_.emplace_back(std::make_unique<Subtable>(matcher, expected, 1U << subtables_made_++ % 32));
    ++subtable.claims;
    return subtable;
}

void Classifier::release(Subtable& subtable) {
    if (--subtable.claims > 0) return;
    const auto found = std::ranges::find(subtables_, &subtable, &std::unique_ptr<Subtable>::get);
    const Subtable* gone = found->release();
    subtables_.erase(found);
    publish_order();
    retired().retire(gone);
}

void Classifier::insert(FlowEntry& entry) {
    Subtable& subtable = *entry.subtable;
    const bool leads = entry.priority < subtable.priority;
    if (leads) subtable.priority = entry.priority;
    if (!filter_words_.empty()) {
        if (erased_ > capacity_ / 2) rebuild_filters();
        for (PrefixFilter& filter : *filters_.get()) filter.add(subtable.matcher, entry.key(), subtable.bit);
    }
    subtable.insert(entry);
    if (leads) publish_order();
}

void Classifier::erase(const FlowEntry& entry) {
    entry.subtable->erase(entry);
    ++erased_;
}

void Classifier::publish_order() {
    auto order = std::make_unique<std::vector<const Subtable*>>();
    for (const auto& subtable : subtables_) order->push_back(subtable.get());
    std::ranges::sort(*order, {}, [](const Subtable* subtable) { return subtable->priority.load(); });
    order_.replace(order.release(), retired());
}

void Classifier::search(std::span<Packet* const> packets, FlowEntry** best, bool first_wins) const {
    std::fill_n(best, packets.size(), nullptr);
    const auto* order = order_.get();
    if (order == nullptr) return;
    if (first_wins && order->size() == 1) return order->front()->find(packets, best);

    SubtableLookup lookups[kBurst];
    uint32_t keys[kBurst * kMaxKeyWords];

    struct SearchCursor {
        uint32_t packet;
        uint32_t wanted;
        size_t next;
    } cursors[kBurst];
    size_t count = packets.size();
    for (uint32_t i = 0; i < count; ++i) cursors[i] = {i, UINT32_MAX, 0};
    if (const auto* filters = filters_.get()) {
        for (const PrefixFilter& filter : *filters) {
            for (size_t i = 0; i < count; ++i) cursors[i].wanted &= filter.subtables_for(*packets[i]);
        }
    }
    // In each round, every packet that could still find a better entry tries its next subtable.
    for (const std::span<const Subtable* const> subtables = *order; count > 0;) {
        uint32_t* key = keys;
        for (SearchCursor cursor : std::span(cursors, std::exchange(count, 0))) {
            while (cursor.next < subtables.size() && (subtables[cursor.next]->bit & cursor.wanted) == 0) ++cursor.next;
            if (cursor.next == subtables.size()) continue;
            const Subtable& subtable = *subtables[cursor.next++];
            const FlowEntry* found = best[cursor.packet];
            if (found != nullptr && found->priority < subtable.priority.load(std::memory_order_relaxed)) continue;
            key = lookups[count].begin(subtable, *packets[cursor.packet], key);
            cursors[count++] = cursor;
        }
        SubtableLookup::fetch({lookups, count});
        for (size_t n = 0; n < count; ++n)
            lookups[n].compare(*packets[cursors[n].packet], best[cursors[n].packet], first_wins);
    }
}

}  // namespace softdpu::flow
