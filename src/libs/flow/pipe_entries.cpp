// SPDX-License-Identifier: Apache-2.0
// From a request to an entry of each type of pipe, and the steps of its life.
#include <bit>

#include "libs/flow/forward.hpp"
#include "libs/flow/pipe.hpp"
#include "libs/flow/port.hpp"

namespace softdpu::flow {
namespace {

/// A condition takes its field out of the match, which only holds the value to compare with.
Status take_condition(const Request& request, Pattern& pattern, std::vector<Comparison>& comparisons) {
    const auto& [a, b, width] = request.condition->field_op;
    SOFTDPU_TRY(check_enum("condition.operation", request.condition->operation, DOCA_FLOW_COMPARE_GE));
    NamedBits left;
    NamedBits right;
    SOFTDPU_TRY(find_bits(a, width, left));
    if (b.field_string != nullptr) {
        SOFTDPU_TRY(find_bits(b, width, right));
    } else {
        std::erase_if(pattern.terms, [&](const Term& term) { return term.field.slice == left.field->slice; });
    }
    comparisons.push_back({left.slice, request.condition->operation, right.slice,
                           (left.field->value(View(request.match)) >> left.shift) & ones(width)});
    return DOCA_SUCCESS;
}

/// In an ACL entry, a port's mask is the end of its range.
Status take_ranges(const Request& request, Pattern& pattern, std::vector<Comparison>& comparisons) {
    for (Term& term : pattern.terms) {
        if (request.mask == nullptr || !term.field.name.ends_with("_port")) continue;
        const Bits first = term.field.value(View(request.match));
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

/// An ACL entry is held to its pipe's constants, and to its pipe's fields beside the ports and what the parser knows.
Status fit_to_pipe(const Pattern& pipe, Pattern& entry) {
    for (const Term& term : entry.terms) {
        const bool is_free = term.field.part == View::kParserPart || term.field.name.ends_with("_port");
        if (is_free ||
            std::ranges::any_of(pipe.terms, [&](const Term& own) { return own.field.slice == term.field.slice; }))
            continue;
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry matches {}, and the pipe does not", term.field.name);
    }
    for (const Term& constant : pipe.terms) {
        if (constant.source != Term::Source::kPipe) continue;
        std::erase_if(entry.terms, [&](const Term& term) { return term.field.slice == constant.field.slice; });
        entry.terms.push_back(constant);
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status Pipe::fill_key(const Pattern& pattern, const Matcher& matcher, const doca_flow_match* match,
                      uint32_t* key) const {
    if (match != nullptr) {
        for (int layer = 0; layer < 2; ++layer) {
            const uint32_t own = number_of((layer == 0 ? match->outer : match->inner).l3_type);
            if (own == 0 || shape_.l3[layer] == 0 || own == shape_.l3[layer]) continue;
            return fail(DOCA_ERROR_INVALID_VALUE, "the entry's {}.l3_type is {}, and the pipe's is {}",
                        layer == 0 ? "outer" : "inner", own, shape_.l3[layer]);
        }
    }
    const View view(match);
    std::fill_n(key, matcher.size(), 0);
    for (const Term& term : pattern.terms) {
        if (term.source == Term::Source::kEntry && match == nullptr) {
            return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give {}, and this one has no match",
                        term.field.name);
        }
        matcher.put(key, term.field.slice, term.source == Term::Source::kPipe ? term.value : term.field.value(view));
    }
    return DOCA_SUCCESS;
}

Status Pipe::shape_prefix(const Request& request, Pattern& pattern, uint32_t& priority) const {
    pattern = pattern_;
    Term& term = pattern.terms[prefix_term_];
    if (request.mask != nullptr) term.mask = term.field.value(View(request.mask));
    const Bits rest = ~term.mask & ones(term.field.slice.width);
    if ((rest & (rest + 1)) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the mask of {} is {}, which is no prefix", term.field.name,
                    term.field.text(term.mask));
    }
    priority = std::popcount(static_cast<uint64_t>(rest)) + std::popcount(static_cast<uint64_t>(rest >> 64));
    // The empty prefix is the default for every packet, whatever its exactly matched fields hold.
    if (term.mask == 0)
        std::erase_if(pattern.terms, [](const Term& other) { return other.source != Term::Source::kPipe; });
    return DOCA_SUCCESS;
}

Status Pipe::place(const Request& request, Placement& placement) const {
    if (type_ == DOCA_FLOW_PIPE_BASIC) return fill_key(pattern_, matcher_, request.match, placement.key);
    Pattern pattern;
    placement.priority = std::min(request.priority, UINT32_MAX - 1);
    if (type_ == DOCA_FLOW_PIPE_LPM) {
        SOFTDPU_TRY(shape_prefix(request, pattern, placement.priority));
    } else {
        SOFTDPU_TRY(pattern.read(request.match, request.mask, true, port_->geneve_options));
    }
    if (type_ == DOCA_FLOW_PIPE_ACL) {
        SOFTDPU_TRY(take_ranges(request, pattern, placement.comparisons));
        SOFTDPU_TRY(fit_to_pipe(pattern_, pattern));
    }
    if (request.condition != nullptr) SOFTDPU_TRY(take_condition(request, pattern, placement.comparisons));
    SOFTDPU_TRY(placement.matcher.compile(pattern));
    return fill_key(pattern, placement.matcher, request.match, placement.key);
}

Status Pipe::check_index(uint32_t index) const {
    if (index >= capacity_)
        return fail(DOCA_ERROR_INVALID_VALUE, "the index is {}, and nr_entries is {}", index, capacity_);
    return claimed_[index] ? fail(DOCA_ERROR_ALREADY_EXIST, "index {} has an entry already", index) : DOCA_SUCCESS;
}

Status Pipe::plan_fate(const doca_flow_fwd* forward, const Program* before, Fate& fate) const {
    if (!open_forward_ || (forward == nullptr && before != nullptr)) {
        fate = open_forward_ ? before->fate : fate_;
        return DOCA_SUCCESS;
    }
    if (forward == nullptr || number_of(forward->type) == DOCA_FLOW_FWD_NONE) {
        return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give fwd, and this one has none");
    }
    const uint32_t fixed = number_of(forward_.type);
    if (fixed != DOCA_FLOW_FWD_NONE && fixed != DOCA_FLOW_FWD_CHANGEABLE && fixed != number_of(forward->type)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry's fwd.type is {}, and the pipe's is {}",
                    number_of(forward->type), fixed);
    }
    return make_fate(forward, *this, fate);
}

Status Pipe::plan(const Request& request, const Entry* entry, const Program* before, Behaviour& behaviour) {
    if (request.list == nullptr && request.variant < variants_.size() && variants_[request.variant].common) {
        const Variant& variant = variants_[request.variant];
        const Filling filling{request.monitor, request.actions};
        behaviour = {variant.common.get(), nullptr,
                     variant.recipe.aging_seconds({&filling, 1}, entry != nullptr ? entry->aging_seconds.load() : 0),
                     variant.recipe.counts, variant.recipe.meters};
        return DOCA_SUCCESS;
    }
    Filling fillings[PipeConfig::kMaxElements];
    std::span<Filling> given(fillings, 1);
    fillings[0] = {request.monitor, request.actions};
    Variant own;
    const Variant* variant = &own;
    if (type_ == DOCA_FLOW_PIPE_CONTROL) {
        Element element;
        element.monitor = copy_of(request.monitor);
        SOFTDPU_TRY(element.copy_actions(request.actions, request.actions_mask, request.descs));
        SOFTDPU_TRY(own.recipe.compile({&element, 1}, true, port_->pool()));
    } else if (request.variant < variants_.size()) {
        variant = &variants_[request.variant];
    } else {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, and the pipe has {}",
                    request.list != nullptr ? "the list's idx" : "action_idx", request.variant, variants_.size());
    }
    if (request.list != nullptr && request.list->elements != nullptr) {
        given = {fillings, std::min<size_t>(request.list->size, std::size(fillings))};
        for (size_t i = 0; i < given.size(); ++i) {
            const doca_flow_ordered_list_element& element = request.list->elements[i];
            if (number_of(element.type) == DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR) given[i].monitor = element.monitor;
            if (number_of(element.type) == DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS) given[i].actions = element.actions;
        }
    }
    behaviour.counts = variant->recipe.counts;
    behaviour.meters = variant->recipe.meters;
    behaviour.aging_seconds = variant->recipe.aging_seconds(given, entry != nullptr ? entry->aging_seconds.load() : 0);
    behaviour.program = variant->common.get();
    if (behaviour.program != nullptr) return DOCA_SUCCESS;
    behaviour.owned = std::make_unique<Program>();
    behaviour.program = behaviour.owned.get();
    SOFTDPU_TRY(plan_fate(request.forward, before, behaviour.owned->fate));
    return variant->recipe.cook(given, before, behaviour.owned->actions);
}

Status Pipe::take_resources(const Behaviour& behaviour) {
    ResourcePool& pool = port_->pool();
    if (behaviour.counts) SOFTDPU_TRY(pool.take(DOCA_FLOW_SHARED_RESOURCE_COUNTER));
    const Status status = behaviour.meters ? pool.take(DOCA_FLOW_SHARED_RESOURCE_METER) : DOCA_SUCCESS;
    if (status != DOCA_SUCCESS && behaviour.counts) pool.give_back(DOCA_FLOW_SHARED_RESOURCE_COUNTER);
    return status;
}

Status Pipe::make(const Request& request, Entry*& entry) {
    Placement
        placement;  // NOLINT(cppcoreguidelines-pro-type-member-init): `place` fills as much of the key as is used.
    SOFTDPU_TRY(is_indexed() ? check_index(request.index) : place(request, placement));
    if (size_ == capacity_)
        return fail(DOCA_ERROR_FULL, "it has all of its {} entries; see doca_flow_pipe_cfg_set_nr_entries", capacity_);
    Behaviour behaviour;
    SOFTDPU_TRY(plan(request, nullptr, nullptr, behaviour));
    const size_t words = (only_tuple_ != nullptr ? matcher_ : placement.matcher).size();
    std::unique_ptr<Entry> made(new (Entry::KeyWords{words}) Entry(*this));
    SOFTDPU_TRY(take_resources(behaviour));
    made->counts = behaviour.counts;
    made->meters = behaviour.meters;
    if (is_indexed()) {
        made->number = request.index;
        claimed_[request.index] = true;
        made->exported = join_path(request.index);
        bind_path(*made, request.variant, behaviour);
    }
    change(*made, std::move(behaviour));
    if (!is_indexed()) {
        made->number = made_++;
        made->priority = placement.priority;
        if (!placement.comparisons.empty())
            made->comparisons = std::make_unique<std::vector<Comparison>>(std::move(placement.comparisons));
        std::copy_n(placement.key, words, made->key());
        made->tuple = only_tuple_ != nullptr ? only_tuple_ : &classifier_.claim(placement.matcher);
    }
    entry = made.release();
    entry->next = std::exchange(entries_, entry);
    if (entry->next != nullptr) entry->next->previous = entry;
    ++size_;
    return DOCA_SUCCESS;
}

void Pipe::show(Entry& entry) {
    if (is_indexed()) {
        std::atomic_ref<Entry*>(indexed_[entry.number]).store(&entry);
        if (entry.exported) poke(export_->present[entry.number], 1);
        if (enabled_.empty()) return;
        entry.priority = enabled_count_;
        std::atomic_ref(enabled_[entry.priority]).store(&entry);
        ++enabled_count_;
    } else {
        classifier_.insert(entry);
    }
}

Status Pipe::plan_change(const Entry& entry, const Program& before, const Request& request, Behaviour& behaviour) {
    SOFTDPU_TRY(plan(request, &entry, &before, behaviour));
    bind_path(entry, request.variant, behaviour);
    return DOCA_SUCCESS;
}

void Pipe::change(Entry& entry, Behaviour behaviour) {
    const Program* old = entry.program.load(std::memory_order_relaxed);
    if (entry.exported) publish_path(*behaviour.program);
    entry.aging_seconds.store(behaviour.aging_seconds, std::memory_order_relaxed);
    entry.program.store(behaviour.program, old != nullptr ? std::memory_order_seq_cst : std::memory_order_relaxed);
    if (entry.owns_program) retire(old);
    entry.owns_program = behaviour.owned.release() != nullptr;
}

void Pipe::hide(Entry& entry) {
    if (is_indexed()) {
        std::atomic_ref<Entry*>(indexed_[entry.number]).store(nullptr);
        if (enabled_.empty()) return;
        Entry* last = enabled_[enabled_count_ - 1];
        last->priority = entry.priority;
        std::atomic_ref(enabled_[entry.priority]).store(last);
        --enabled_count_;
    } else {
        classifier_.erase(entry);
    }
}

void Pipe::forget(Entry& entry) {
    if (is_indexed()) claimed_[entry.number] = false;
    if (entry.exported) leave_path(entry);
    if (entry.tuple != nullptr && entry.tuple != only_tuple_) classifier_.release(*entry.tuple);
    if (entry.counts) port_->pool().give_back(DOCA_FLOW_SHARED_RESOURCE_COUNTER);
    if (entry.meters) port_->pool().give_back(DOCA_FLOW_SHARED_RESOURCE_METER);
    (entry.previous != nullptr ? entry.previous->next : entries_) = entry.next;
    if (entry.next != nullptr) entry.next->previous = entry.previous;
    --size_;
}

}  // namespace softdpu::flow
