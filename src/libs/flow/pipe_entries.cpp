// SPDX-License-Identifier: Apache-2.0
// Building the entries of each type of pipe, and inserting, updating and removing them.
#include <bit>

#include "libs/flow/forward.hpp"
#include "libs/flow/pipe.hpp"
#include "libs/flow/port.hpp"

namespace softdpu::flow {
namespace {

/// Turns a condition into a comparison. Its field leaves the match, which only supplies the value to compare with.
Status take_condition(const EntryRequest& request, MatchPattern& pattern, std::vector<Comparison>& comparisons) {
    const auto& [a, b, width] = request.condition->field_op;
    SOFTDPU_TRY(check_enum("condition.operation", request.condition->operation, DOCA_FLOW_COMPARE_GE));
    NamedBits left;
    NamedBits right;
    SOFTDPU_TRY(find_bits(a, width, left));
    if (b.field_string != nullptr) {
        SOFTDPU_TRY(find_bits(b, width, right));
    } else {
        std::erase_if(pattern.terms, [&](const MatchTerm& term) { return term.field.slice == left.field->slice; });
    }
    comparisons.push_back({left.slice, request.condition->operation, right.slice,
                           (left.field->value(FieldView(request.match)) >> left.shift) & ones(width)});
    return DOCA_SUCCESS;
}

/// Turns an ACL entry's port ranges into comparisons. The match holds the first port, and the mask the last.
Status take_ranges(const EntryRequest& request, MatchPattern& pattern, std::vector<Comparison>& comparisons) {
    for (MatchTerm& term : pattern.terms) {
        if (request.mask == nullptr || !term.field.name.ends_with("_port")) continue;
        const Bits first = term.field.value(FieldView(request.match));
        const Bits last = term.mask;
        if (first > last) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the range of {} is {} to {}", term.field.name,
                        term.field.text(first), term.field.text(last));
        }
        term.mask = first == last ? ones(16) : 0;
        term.value = first;
        if (first == last) continue;
        comparisons.push_back({term.field.slice, DOCA_FLOW_COMPARE_GE, {}, first, true});
        comparisons.push_back({term.field.slice, DOCA_FLOW_COMPARE_LE, {}, last, true});
    }
    return DOCA_SUCCESS;
}

/// Adds the pipe's constants to an ACL entry. The entry may match only the pipe's fields, ports and parser metadata.
Status fit_to_pipe(const MatchPattern& pipe, MatchPattern& entry) {
    for (const MatchTerm& term : entry.terms) {
        const bool is_free = term.field.part == FieldView::kParserPart || term.field.name.ends_with("_port");
        if (is_free ||
            std::ranges::any_of(pipe.terms, [&](const MatchTerm& own) { return own.field.slice == term.field.slice; }))
            continue;
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry matches {}, and the pipe does not", term.field.name);
    }
    for (const MatchTerm& constant : pipe.terms) {
        if (constant.source != MatchTerm::Source::kPipe) continue;
        std::erase_if(entry.terms, [&](const MatchTerm& term) { return term.field.slice == constant.field.slice; });
        entry.terms.push_back(constant);
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status Pipe::fill_key(const MatchPattern& pattern, const Matcher& matcher, const doca_flow_match* match,
                      uint32_t* key) const {
    if (match != nullptr) {
        for (int layer = 0; layer < 2; ++layer) {
            const uint32_t own = number_of((layer == 0 ? match->outer : match->inner).l3_type);
            if (own == 0 || types_.l3[layer] == 0 || own == types_.l3[layer]) continue;
            return fail(DOCA_ERROR_INVALID_VALUE, "the entry's {}.l3_type is {}, and the pipe's is {}",
                        layer == 0 ? "outer" : "inner", own, types_.l3[layer]);
        }
    }
    const FieldView view(match);
    std::fill_n(key, matcher.size(), 0);
    for (const MatchTerm& term : pattern.terms) {
        if (term.source == MatchTerm::Source::kEntry && match == nullptr) {
            return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give {}, and this one has no match",
                        term.field.name);
        }
        matcher.put(key, term.field.slice,
                    term.source == MatchTerm::Source::kPipe ? term.value : term.field.value(view));
    }
    return DOCA_SUCCESS;
}

Status Pipe::build_lpm_pattern(const EntryRequest& request, MatchPattern& pattern, uint32_t& priority) const {
    pattern = pattern_;
    MatchTerm& term = pattern.terms[prefix_term_];
    if (request.mask != nullptr) term.mask = term.field.value(FieldView(request.mask));
    const Bits rest = ~term.mask & ones(term.field.slice.width);
    if ((rest & (rest + 1)) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the mask of {} is {}, which is no prefix", term.field.name,
                    term.field.text(term.mask));
    }
    priority = std::popcount(static_cast<uint64_t>(rest)) + std::popcount(static_cast<uint64_t>(rest >> 64));
    // The empty prefix is the default for every packet, whatever its exactly matched fields hold.
    if (term.mask == 0)
        std::erase_if(pattern.terms, [](const MatchTerm& other) { return other.source != MatchTerm::Source::kPipe; });
    return DOCA_SUCCESS;
}

Status Pipe::build_rule(const EntryRequest& request, ClassifierRule& rule) const {
    if (type_ == DOCA_FLOW_PIPE_BASIC) return fill_key(pattern_, matcher_, request.match, rule.key);
    MatchPattern pattern;
    rule.priority = std::min(request.priority, UINT32_MAX - 1);
    if (type_ == DOCA_FLOW_PIPE_LPM) {
        SOFTDPU_TRY(build_lpm_pattern(request, pattern, rule.priority));
    } else {
        SOFTDPU_TRY(pattern.read(request.match, request.mask, true, port_->geneve_options));
        const FieldView match(request.match);
        if (!has_warned_of_an_entry_)
            has_warned_of_an_entry_ = HeaderTypes(match, FieldView(request.mask)).warn_of_ignored_fields(match);
    }
    if (type_ == DOCA_FLOW_PIPE_ACL) {
        SOFTDPU_TRY(take_ranges(request, pattern, rule.comparisons));
        SOFTDPU_TRY(fit_to_pipe(pattern_, pattern));
    }
    if (request.condition != nullptr) SOFTDPU_TRY(take_condition(request, pattern, rule.comparisons));
    SOFTDPU_TRY(rule.matcher.compile(pattern));
    return fill_key(pattern, rule.matcher, request.match, rule.key);
}

Status Pipe::check_index(uint32_t index) const {
    if (index >= capacity_)
        return fail(DOCA_ERROR_INVALID_VALUE, "the index is {}, and nr_entries is {}", index, capacity_);
    return claimed_[index] ? fail(DOCA_ERROR_ALREADY_EXIST, "index {} has an entry already", index) : DOCA_SUCCESS;
}

Status Pipe::resolve_forward(const doca_flow_fwd* fwd, const ActionList* before, Forward& forward) const {
    if (!changeable_forward_ || (fwd == nullptr && before != nullptr)) {
        forward = changeable_forward_ ? before->forward : forward_;
        return DOCA_SUCCESS;
    }
    if (fwd == nullptr || number_of(fwd->type) == DOCA_FLOW_FWD_NONE) {
        return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give fwd, and this one has none");
    }
    const uint32_t fixed = number_of(fwd_.type);
    if (fixed != DOCA_FLOW_FWD_NONE && fixed != DOCA_FLOW_FWD_CHANGEABLE && fixed != number_of(fwd->type)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry's fwd.type is {}, and the pipe's is {}", number_of(fwd->type),
                    fixed);
    }
    return make_forward(fwd, *this, forward);
}

Status Pipe::build_actions(const EntryRequest& request, const FlowEntry* entry, const ActionList* before,
                           EntryActions& resolved) {
    if (request.list == nullptr && request.action_idx < action_sets_.size() &&
        action_sets_[request.action_idx].common) {
        const ActionSet& action_set = action_sets_[request.action_idx];
        const EntryValues values{request.monitor, request.actions};
        resolved = {
            action_set.common.get(), nullptr,
            action_set.actions_template.aging_seconds({&values, 1}, entry != nullptr ? entry->aging_seconds.load() : 0),
            action_set.actions_template.counts, action_set.actions_template.meters};
        return DOCA_SUCCESS;
    }
    EntryValues all_values[PipeConfig::kMaxElements];
    std::span<EntryValues> given(all_values, 1);
    all_values[0] = {request.monitor, request.actions};
    ActionSet own;
    const ActionSet* action_set = &own;
    if (type_ == DOCA_FLOW_PIPE_CONTROL) {
        ActionElement element;
        element.monitor = copy_of(request.monitor);
        SOFTDPU_TRY(element.copy_actions(request.actions, request.actions_mask, request.descs));
        SOFTDPU_TRY(own.actions_template.compile({&element, 1}, true, port_->pool()));
    } else if (request.action_idx < action_sets_.size()) {
        action_set = &action_sets_[request.action_idx];
    } else {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, and the pipe has {}",
                    request.list != nullptr ? "the list's idx" : "action_idx", request.action_idx, action_sets_.size());
    }
    if (request.list != nullptr && request.list->elements != nullptr) {
        given = {all_values, std::min<size_t>(request.list->size, std::size(all_values))};
        for (size_t i = 0; i < given.size(); ++i) {
            const doca_flow_ordered_list_element& element = request.list->elements[i];
            if (number_of(element.type) == DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR) given[i].monitor = element.monitor;
            if (number_of(element.type) == DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS) given[i].actions = element.actions;
        }
    }
    resolved.counts = action_set->actions_template.counts;
    resolved.meters = action_set->actions_template.meters;
    resolved.aging_seconds =
        action_set->actions_template.aging_seconds(given, entry != nullptr ? entry->aging_seconds.load() : 0);
    resolved.action_list = action_set->common.get();
    if (resolved.action_list != nullptr) return DOCA_SUCCESS;
    resolved.owned = std::make_unique<ActionList>();
    resolved.action_list = resolved.owned.get();
    SOFTDPU_TRY(resolve_forward(request.fwd, before, resolved.owned->forward));
    return action_set->actions_template.instantiate(given, before, resolved.owned->actions);
}

Status Pipe::take_resources(const EntryActions& resolved) {
    ResourcePool& pool = port_->pool();
    if (resolved.counts) SOFTDPU_TRY(pool.take(DOCA_FLOW_SHARED_RESOURCE_COUNTER));
    const Status status = resolved.meters ? pool.take(DOCA_FLOW_SHARED_RESOURCE_METER) : DOCA_SUCCESS;
    if (status != DOCA_SUCCESS && resolved.counts) pool.give_back(DOCA_FLOW_SHARED_RESOURCE_COUNTER);
    return status;
}

Status Pipe::create_entry(const EntryRequest& request, FlowEntry*& entry) {
    ClassifierRule rule;  // The key is left uninitialised; only the words in use get filled.
    SOFTDPU_TRY(is_indexed() ? check_index(request.index) : build_rule(request, rule));
    if (size_ == capacity_)
        return fail(DOCA_ERROR_FULL, "it has all of its {} entries; see doca_flow_pipe_cfg_set_nr_entries", capacity_);
    EntryActions resolved;
    SOFTDPU_TRY(build_actions(request, nullptr, nullptr, resolved));
    const size_t words = (only_subtable_ != nullptr ? matcher_ : rule.matcher).size();
    std::unique_ptr<FlowEntry> made(new (FlowEntry::KeyLength{words}) FlowEntry(*this));
    SOFTDPU_TRY(take_resources(resolved));
    made->counts = resolved.counts;
    made->meters = resolved.meters;
    if (is_indexed()) {
        made->number = request.index;
        claimed_[request.index] = true;
        made->exported = join_export(request.index);
        bind_path_selector(*made, request.action_idx, resolved);
    }
    set_actions(*made, std::move(resolved));
    if (!is_indexed()) {
        made->number = made_++;
        made->priority = rule.priority;
        if (!rule.comparisons.empty())
            made->comparisons = std::make_unique<std::vector<Comparison>>(std::move(rule.comparisons));
        std::copy_n(rule.key, words, made->key());
        made->subtable = only_subtable_ != nullptr ? only_subtable_ : &classifier_.claim(rule.matcher);
    }
    entry = made.release();
    entry->next = std::exchange(entries_, entry);
    if (entry->next != nullptr) entry->next->previous = entry;
    ++size_;
    return DOCA_SUCCESS;
}

void Pipe::insert_entry(FlowEntry& entry) {
    if (is_indexed()) {
        std::atomic_ref<FlowEntry*>(indexed_[entry.number]).store(&entry);
        if (entry.exported) store_release(export_->present[entry.number], 1);
        if (enabled_.empty()) return;
        entry.priority = enabled_count_;
        std::atomic_ref(enabled_[entry.priority]).store(&entry);
        ++enabled_count_;
    } else {
        classifier_.insert(entry);
    }
}

Status Pipe::prepare_update(const FlowEntry& entry, const ActionList& before, const EntryRequest& request,
                            EntryActions& resolved) {
    SOFTDPU_TRY(build_actions(request, &entry, &before, resolved));
    bind_path_selector(entry, request.action_idx, resolved);
    return DOCA_SUCCESS;
}

void Pipe::set_actions(FlowEntry& entry, EntryActions resolved) {
    const ActionList* old = entry.action_list.load(std::memory_order_relaxed);
    if (entry.exported) publish_path_selector(*resolved.action_list);
    entry.aging_seconds.store(resolved.aging_seconds, std::memory_order_relaxed);
    entry.action_list.store(resolved.action_list,
                            old != nullptr ? std::memory_order_seq_cst : std::memory_order_relaxed);
    if (entry.owns_action_list) retired().retire(old);
    entry.owns_action_list = resolved.owned.release() != nullptr;
}

void Pipe::erase_entry(FlowEntry& entry) {
    if (is_indexed()) {
        std::atomic_ref<FlowEntry*>(indexed_[entry.number]).store(nullptr);
        if (enabled_.empty()) return;
        FlowEntry* last = enabled_[enabled_count_ - 1];
        last->priority = entry.priority;
        std::atomic_ref(enabled_[entry.priority]).store(last);
        --enabled_count_;
    } else {
        classifier_.erase(entry);
    }
}

void Pipe::release_entry(FlowEntry& entry) {
    if (is_indexed()) claimed_[entry.number] = false;
    if (entry.exported) leave_export(entry);
    if (entry.subtable != nullptr && entry.subtable != only_subtable_) classifier_.release(*entry.subtable);
    if (entry.counts) port_->pool().give_back(DOCA_FLOW_SHARED_RESOURCE_COUNTER);
    if (entry.meters) port_->pool().give_back(DOCA_FLOW_SHARED_RESOURCE_METER);
    (entry.previous != nullptr ? entry.previous->next : entries_) = entry.next;
    if (entry.next != nullptr) entry.next->previous = entry.previous;
    --size_;
}

}  // namespace softdpu::flow
