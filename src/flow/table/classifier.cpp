// SPDX-License-Identifier: Apache-2.0
#include "flow/table/classifier.hpp"

#include <sys/mman.h>

#include <bit>

namespace softdpu::flow {
namespace {

constexpr uint64_t kErased = 1;
constexpr uint64_t kTagBits = 0xFFFF'0000'0000'0000;
constexpr size_t kHugePage = size_t{2} << 20;

Entry* entry_in(uint64_t slot) { return std::bit_cast<Entry*>(slot & ~kTagBits); }
bool may_be(uint64_t slot, uint64_t hash) { return ((slot ^ hash) & kTagBits) == 0 && slot > kErased; }

bool passes(const Entry& entry, Packet& packet) {
    return !entry.comparisons ||
           std::ranges::all_of(*entry.comparisons, [&](const Comparison& one) { return one.holds(packet); });
}

bool same_key(const uint32_t* a, const uint32_t* b, size_t size) {
    uint32_t difference = 0;
    for (size_t i = 0; i < size; ++i) difference |= a[i] ^ b[i];
    return difference == 0;
}

}  // namespace

// Pages that no entry has reached cost nothing.
Tuple::Slots::Slots(size_t count)
    : mask(count - 1), words(static_cast<uint64_t*>(std::calloc(count, sizeof(uint64_t)))) {
    if (words == nullptr) throw std::bad_alloc();
    void* start = words;
    size_t size = count * sizeof(uint64_t);
    if (std::align(kHugePage, kHugePage, start, size) != nullptr)
        ::madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Tuple::Slots::~Slots() { std::free(words); }

Tuple::Tuple(Matcher mask, size_t expected) : matcher(std::move(mask)) {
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
    __builtin_prefetch(&slots.words[hash_of(entry) & slots.mask], 1);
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

void Tuple::search(std::span<Packet* const> packets, Entry** best, bool first_wins) const {
    // Three passes, so that the burst's cache misses overlap: for the slots, for the entries, and then to compare.
    const Slots& slots = *slots_.get();
    const size_t size = matcher.size();
    const uint32_t least = priority.load(std::memory_order_relaxed);
    uint32_t keys[kBurst * kMaxKeyWords];
    uint64_t hashes[kBurst];
    uint8_t open[kBurst];
    size_t count = 0;
    for (size_t i = 0; i < packets.size(); ++i) {
        if (best[i] != nullptr && best[i]->priority < least) continue;
        matcher.extract(*packets[i], &keys[count * size]);
        hashes[count] = hash_key(&keys[count * size], size);
        __builtin_prefetch(&slots.words[hashes[count] & slots.mask]);
        open[count++] = static_cast<uint8_t>(i);
    }
    size_t starts[kBurst];
    for (size_t n = 0; n < count; ++n) {
        uint64_t slot = 0;
        for (starts[n] = hashes[n]; (slot = slots[starts[n]]) != 0 && !may_be(slot, hashes[n]);) ++starts[n];
        if (slot == 0) continue;
        __builtin_prefetch(&entry_in(slot)->priority, 1);
        __builtin_prefetch(entry_in(slot)->key() + size - 1, 1);
    }
    for (size_t n = 0; n < count; ++n) {
        Entry*& found = best[open[n]];
        uint64_t slot = 0;
        for (size_t at = starts[n]; (slot = slots[at]) != 0; ++at) {
            if (!may_be(slot, hashes[n])) continue;
            Entry& entry = *entry_in(slot);
            if (!same_key(entry.key(), &keys[n * size], size)) continue;
            if ((found == nullptr || entry.rank() < found->rank()) && passes(entry, *packets[open[n]])) found = &entry;
            if (first_wins) break;
        }
    }
}

Tuple& Classifier::claim(const Matcher& matcher, size_t expected) {
    const auto found = std::ranges::find_if(tuples_, [&](const auto& tuple) { return tuple->matcher == matcher; });
    Tuple& tuple = found != tuples_.end() ? **found : *tuples_.emplace_back(std::make_unique<Tuple>(matcher, expected));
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
    tuple.insert(entry);
    if (leads) publish();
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
    for (const Tuple* tuple : *order) tuple->search(packets, best, first_wins);
}

}  // namespace softdpu::flow
