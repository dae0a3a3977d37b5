// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/hash_table.hpp"

#include "libs/flow/table/card_hash.hpp"

#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

constexpr uint32_t kNotFound = UINT32_MAX;

/// Returns the state of an index. If that is a count of skips, decrements it.
uint8_t try_index(uint8_t& state) {
    uint8_t found = load_acquire(state);
    while (found != kEnabled && found != kDisabled &&
           !std::atomic_ref(state).compare_exchange_weak(found, static_cast<uint8_t>(found - 1))) {
    }
    return found;
}

template <class StateAt>
uint32_t draw_undisabled(uint32_t count, StateAt state_at) {
    uint32_t left = 0;
    for (uint32_t position = 0; position < count; ++position)
        left += load_acquire(state_at(position)) != kDisabled ? 1 : 0;
    if (left == 0) return kNotFound;
    left = draw_random() % left;
    uint32_t chosen = kNotFound;
    for (uint32_t position = 0; position < count; ++position) {
        if (load_acquire(state_at(position)) == kDisabled) continue;
        chosen = position;
        if (left-- == 0) break;
    }
    return chosen;
}

/// Picks an enabled position uniformly by rejection sampling. After many disabled ones, it scans for the others.
template <class StateAt>
uint32_t draw_enabled(uint32_t count, StateAt state_at) {
    constexpr uint32_t kBlindDraws = 32;
    uint32_t disabled = 0;
    for (uint32_t tries = 0; tries <= 2 * count + 2 * kBlindDraws; ++tries) {
        const uint32_t position = disabled < kBlindDraws ? draw_random() % count : draw_undisabled(count, state_at);
        if (position == kNotFound) break;
        const uint8_t found = try_index(state_at(position));
        if (found == kEnabled) return position;
        disabled += found == kDisabled ? 1 : 0;
    }
    return kNotFound;
}

}  // namespace

HashTable::HashTable(const MatchSpec& match, uint32_t size, uint32_t all_selections, uint32_t selector_bits)
    : IndexTable(size), selections(all_selections), selector_bits_(selector_bits) {
    lay_out(match);
    if (!match.terms.empty()) identity_ = layout_.find(match.terms[0].slice);
    if ((selections & kAmongEnabled) != 0) present_ = make_shared_array<Entry*>(capacity);
}

HashTable::~HashTable() {
    for (uint32_t i = 0; export_ && i < export_->count; ++i) store_release(export_->present[i], 0);
}

Status HashTable::attach(const HashControls& controls) {
    if (controls.states && !can_disable()) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "an index selector needs algorithms among RANDOM, ROUND_ROBIN and SELECT_ENABLED");
    }
    if (controls.states && capacity > kSelectorIndexes) {
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}, and a selector has {} indexes", capacity,
                    kSelectorIndexes);
    }
    if (controls.values && selector_bits_ == 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "memory needs actions that leave exactly one field, of at most 32 bits, to the entries");
    }
    if (controls.values && capacity > controls.value_count) {
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}, and the memory has {} words from the offset on",
                    capacity, controls.value_count);
    }
    controls_ = controls;
    live_states_ = controls.states.get();
    return DOCA_SUCCESS;
}

Status HashTable::prepare_export(const std::string& title, const void* pipe, uint32_t count,
                                 std::shared_ptr<PipeExport>& shared) {
    if (export_) return fail(DOCA_ERROR_BAD_STATE, "it was prepared already");
    if (controls_.states || controls_.values)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "it uses external resources; export those instead");
    if (count == 0 || count > capacity)
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}; it must be from 1 to the pipe's {}", count, capacity);
    shared = std::make_shared<PipeExport>();
    shared->title = title;
    shared->count = count;
    shared->value_bits = selector_bits_;
    shared->values = make_shared_array<uint64_t>(count);
    shared->present = make_shared_array<uint8_t>(count);
    if (can_disable()) shared->states = make_shared_array<uint8_t>(capacity);
    export_ = shared;
    exported_pipe_ = pipe;
    live_states_ = shared->states.get();
    return DOCA_SUCCESS;
}

Status HashTable::prepare(Entry& entry, const EntryMatch& match) {
    SOFTDPU_TRY(IndexTable::prepare(entry, match));
    const bool is_in_export = export_ && match.index < export_->count;
    *entry.payload<Member>() = {0, is_in_export && !export_->sealed};
    if (is_in_export && !is_exported(entry)) {
        warn("index {} comes after doca_flow_dpa_pipe_export, so the DPA cannot reach it", match.index);
        diag::report(diag::Rule::kFlowNotExported, {exported_pipe_},
                     "index {} is added after the pipe's export, so the DPA cannot reach it", match.index);
    }
    if (export_ && export_->states) store_release(export_->states[match.index], kEnabled);
    return DOCA_SUCCESS;
}

uint64_t* HashTable::selector_cell(const Entry& entry) const {
    if (is_exported(entry)) return selector_bits_ != 0 ? &export_->values[entry.number] : nullptr;
    return controls_.values ? &controls_.values[entry.number] : nullptr;
}

const Entry* HashTable::insert(std::span<Entry* const> entries, size_t queue) {
    IndexTable::insert(entries, queue);
    for (const Entry* entry : entries) {
        if (is_exported(*entry)) store_release(export_->present[entry->number], 1);
    }
    if (!present_) return nullptr;
    const MutexLock lock(mutex_);
    for (Entry* entry : entries) {
        entry->payload<Member>()->position = present_count_;
        std::atomic_ref(present_[present_count_]).store(entry);
        ++present_count_;
    }
    return nullptr;
}

void HashTable::erase(Entry& entry, size_t queue) {
    if (is_exported(entry)) {
        store_release(export_->present[entry.number], 0);
        if (export_->states) store_release(export_->states[entry.number], kEnabled);
    }
    if (present_) {
        const MutexLock lock(mutex_);
        Entry* last = load_acquire(present_[present_count_ - 1]);
        const uint32_t position = last->payload<Member>()->position = entry.payload<Member>()->position;
        std::atomic_ref(present_[position]).store(last);
        --present_count_;
    }
    IndexTable::erase(entry, queue);
}

void HashTable::lookup(std::span<Packet* const> packets, Entry** found) {
    uint32_t keys[kBurst * kMaxKeyWords];
    const size_t size = layout_.size();
    if ((selections & (kByHash | kByIdentity)) != 0) layout_.extract(packets, keys, size);
    for (size_t i = 0; i < packets.size(); ++i) {
        found[i] = pick(selection_for(packets[i]->argument), {&keys[i * size], size});
        if (found[i] != nullptr) prefetch(*found[i]);
    }
}

Entry* HashTable::pick(uint32_t selection, std::span<const uint32_t> key) {
    uint8_t* states = live_states_;
    switch (selection) {
        case kByHash:
            return at(pipe_hash(key) % capacity);
        case kAtRandom: {
            if (states == nullptr) return at(draw_random() % capacity);
            const uint32_t index =
                draw_enabled(capacity, [&](uint32_t position) -> uint8_t& { return states[position]; });
            return index != kNotFound ? at(index) : nullptr;
        }
        case kInTurn:
            return pick_in_turn(states);
        case kByIdentity: {
            Bits value = 0;
            for (const Piece& piece : identity_) value |= piece.get(key.data());
            return at(static_cast<uint32_t>(value) % capacity);
        }
        case kAmongEnabled: {
            const uint32_t count = present_count_;
            if (count == 0) return nullptr;
            if (states == nullptr) return load_acquire(present_[draw_random() % count]);
            Entry* last = nullptr;
            const auto state_at = [&](uint32_t position) -> uint8_t& {
                last = load_acquire(present_[position]);
                return states[last->number];
            };
            return draw_enabled(count, state_at) != kNotFound ? last : nullptr;
        }
        default:
            return nullptr;
    }
}

Entry* HashTable::pick_in_turn(uint8_t* states) {
    const uint32_t first = turn_.fetch_add(1, std::memory_order_relaxed) % capacity;
    if (states == nullptr) return at(first);
    // An index is skipped at most twice, so three rounds find any that is not disabled.
    for (uint32_t passed = 0; passed < 3 * capacity; ++passed) {
        const uint32_t index = (first + passed) % capacity;
        if (try_index(states[index]) != kEnabled) continue;
        if (passed > 0) turn_.fetch_add(passed % capacity, std::memory_order_relaxed);
        return at(index);
    }
    return nullptr;
}

}  // namespace softdpu::flow
