// SPDX-License-Identifier: Apache-2.0
// Entry selection in hash and ordered list pipes, and its control by external resources and the DPA.
#include "libs/flow/pipe.hpp"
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

FlowEntry* Pipe::pick(Packet& packet, uint32_t argument) {
    if (type_ == DOCA_FLOW_PIPE_ORDERED_LIST) return at(argument);
    uint32_t key[kMaxKeyWords];
    uint8_t* states = live_states_;
    switch (algorithm_for(argument)) {
        case DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM: {
            if (states == nullptr) return at(draw_random() % capacity_);
            const uint32_t index =
                draw_enabled(capacity_, [&](uint32_t position) -> uint8_t& { return states[position]; });
            return index != kNotFound ? at(index) : nullptr;
        }
        case DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN:
            return pick_round_robin(states);
        case DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY: {
            matcher_.extract(packet, key);
            return at(static_cast<uint32_t>(matcher_.get(key, pattern_.terms[0].field.slice)) % capacity_);
        }
        case DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED: {
            const uint32_t count = enabled_count_;
            if (count == 0) return nullptr;
            if (states == nullptr) return load_acquire(enabled_[draw_random() % count]);
            FlowEntry* last = nullptr;
            const auto state_at = [&](uint32_t position) -> uint8_t& {
                last = load_acquire(enabled_[position]);
                return states[last->number];
            };
            return draw_enabled(count, state_at) != kNotFound ? last : nullptr;
        }
        default:
            matcher_.extract(packet, key);
            return at(static_cast<uint32_t>(hash_key(key, matcher_.size())) % capacity_);
    }
}

FlowEntry* Pipe::pick_round_robin(uint8_t* states) {
    const uint32_t first = round_robin_.fetch_add(1, std::memory_order_relaxed) % capacity_;
    if (states == nullptr) return at(first);
    // An index is skipped at most twice, so three rounds find any that is not disabled.
    for (uint32_t passed = 0; passed < 3 * capacity_; ++passed) {
        const uint32_t index = (first + passed) % capacity_;
        if (try_index(states[index]) != kEnabled) continue;
        if (passed > 0) round_robin_.fetch_add(passed % capacity_, std::memory_order_relaxed);
        return at(index);
    }
    return nullptr;
}

bool Pipe::can_disable_indexes() const {
    return (algorithms_ &
            ~uint32_t{DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM | DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN |
                      DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED}) == 0;
}

uint32_t Pipe::path_selector_bits() const {
    uint32_t bits = 32;
    for (const ActionSet& action_set : action_sets_)
        bits = std::min(bits, action_set.actions_template.path_selector().bits);
    return bits;
}

Status Pipe::attach_resources(const PipeConfig& config) {
    if (!config.states && !config.values) return DOCA_SUCCESS;
    if (type_ != DOCA_FLOW_PIPE_HASH) return fail(DOCA_ERROR_NOT_SUPPORTED, "only a hash pipe can use resources");
    if (config.states && !can_disable_indexes()) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "an index selector needs algorithms among RANDOM, ROUND_ROBIN and SELECT_ENABLED");
    }
    if (config.states && capacity_ > IndexSelectors::kIndexes) {
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}, and a selector has {} indexes", capacity_,
                    IndexSelectors::kIndexes);
    }
    if (config.values && path_selector_bits() == 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "memory needs actions that leave exactly one field, of at most 32 bits, to the entries");
    }
    if (config.values && capacity_ > config.value_count) {
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}, and the memory has {} words from the offset on",
                    capacity_, config.value_count);
    }
    states_ = config.states;
    values_ = config.values;
    live_states_ = states_.get();
    return DOCA_SUCCESS;
}

Status Pipe::prepare_export(uint32_t count, std::shared_ptr<PipeExport>& shared) {
    if (type_ != DOCA_FLOW_PIPE_HASH) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "its type is {}, and only hash pipes can be exported",
                    kPipeTypeNames[type_]);
    }
    if (export_) return fail(DOCA_ERROR_BAD_STATE, "it was prepared already");
    if (states_ || values_) return fail(DOCA_ERROR_NOT_SUPPORTED, "it uses external resources; export those instead");
    if (count == 0 || count > capacity_)
        return fail(DOCA_ERROR_INVALID_VALUE, "nr_entries is {}; it must be from 1 to the pipe's {}", count, capacity_);
    shared = std::make_shared<PipeExport>();
    shared->title = title_;
    shared->count = count;
    shared->value_bits = path_selector_bits();
    shared->values = make_shared_array<uint64_t>(count);
    shared->present = make_shared_array<uint8_t>(count);
    if (can_disable_indexes()) shared->states = make_shared_array<uint8_t>(capacity_);
    if (size_ > 0) {
        warn("its {} entries came before this call, so the DPA cannot reach them", size_);
        diag::report(diag::Rule::kFlowNotExported, {handle_of<doca_flow_pipe>(this)},
                     "{} entries were added before the pipe was prepared, so the DPA cannot reach them", size_);
    }
    export_ = shared;
    live_states_ = shared->states.get();
    return DOCA_SUCCESS;
}

bool Pipe::join_export(uint32_t index) {
    const bool exported = export_ && !export_->sealed && index < export_->count;
    if (export_ && export_->sealed && index < export_->count) {
        warn("index {} comes after doca_flow_dpa_pipe_export, so the DPA cannot reach it", index);
        diag::report(diag::Rule::kFlowNotExported, {handle_of<doca_flow_pipe>(this)},
                     "index {} is added after the pipe's export, so the DPA cannot reach it", index);
    }
    if (export_ && export_->states) store_release(export_->states[index], kEnabled);
    return exported;
}

void Pipe::bind_path_selector(const FlowEntry& entry, uint32_t action_idx, EntryActions& resolved) {
    if (!values_ && !(entry.exported && export_->value_bits != 0)) return;
    Action& action = resolved.owned->actions[action_sets_[action_idx].actions_template.path_selector().action];
    action.cell = &(entry.exported ? export_->values : values_)[entry.number];
}

void Pipe::publish_path_selector(const ActionList& action_list) {
    for (const Action& action : action_list.actions) {
        if (action.cell != nullptr) store_release(*action.cell, static_cast<uint64_t>(action.value));
    }
}

void Pipe::leave_export(const FlowEntry& entry) {
    store_release(export_->present[entry.number], 0);
    if (export_->states) store_release(export_->states[entry.number], kEnabled);
}

}  // namespace softdpu::flow
