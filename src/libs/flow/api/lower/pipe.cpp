// SPDX-License-Identifier: Apache-2.0
// Lowers a pipe's configuration. entry.cpp lowers its entries.
#include "libs/flow/api/lower/pipe.hpp"

#include "libs/flow/api/custom_header.hpp"
#include "libs/flow/api/lower/forward.hpp"
#include "libs/flow/table/card_hash.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

static_assert(+kByHash == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_HASH &&
              +kAtRandom == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM &&
              +kByIdentity == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY &&
              +kInTurn == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN &&
              +kByFlooding == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING &&
              +kAmongEnabled == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED);

/// Refuses what NVIDIA's documentation says that a card cannot do.
Status check_card_limits(PipeKind kind, const ActionSetSpec& set) {
    using enum ActionSpec::Kind;
    for (const ActionSpec& action : set.actions) {
        if ((kind == PipeKind::kLpm || kind == PipeKind::kAcl) && (action.kind == kCount || action.kind == kMeter)) {
            return fail(DOCA_ERROR_INVALID_VALUE, "an {} pipe cannot have a {}; put that in the next pipe",
                        name_of(kind), action.kind == kCount ? "shared counter" : "meter");
        }
        if ((action.kind == kEncap || action.kind == kDecap) && action.by_entry && !action.has_own_header &&
            !set.forward) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "entries cannot choose both their fwd and their shared {}; use two pipes",
                        action.kind == kEncap ? "encap" : "decap");
        }
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status ApiPipe::create(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss,
                       doca_flow_pipe*& made) {
    using enum PipeKind;
    PipeSpec described = config.spec;
    described.kind = std::array{kBasic, kControl, kLpm, kTracking, kAcl, kOrderedList, kHash}[config.type];
    described.parse_graph = parse_graph_of(config.port->device);
    if (described.kind == kTracking) {
        const TrackingSpec& tracking = FlowLibrary::get().spec().tracking;
        if (tracking.queues == 0 || config.port->all_queues() != config.port->queue_count() + tracking.queues)
            return fail(DOCA_ERROR_BAD_STATE,
                        "connection tracking is off; call doca_flow_ct_init before the ports start");
        if ((is_changeable_forward(fwd) && config.port->connection_forwards.empty()) || config.monitor)
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "a connection tracking pipe has no monitor, and needs a fwd or doca_flow_ct_fwd_register");
        described.capacity = tracking.connections * kDirections;
    }
    const Ref pipe(new ApiPipe(config, std::move(described)));
    const auto scope = pipe->log_scope();
    SOFTDPU_TRY(pipe->check_spec());
    if ((pipe->spec.kind == kOrderedList) == config.lists.empty())
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "doca_flow_pipe_cfg_set_ordered_lists is for ordered list pipes, which need it");
    SOFTDPU_TRY(pipe->lower_miss(fwd_miss));
    if (pipe->spec.kind == kControl || pipe->spec.kind == kOrderedList) {
        if (const char* field = config.match ? MatchTemplate().find_unmatched(*config.match) : nullptr)
            diag::report(diag::Rule::kFlowFieldIgnored, {}, "{} is given {}, but has no match", pipe->title, field);
    }
    SOFTDPU_TRY(pipe->spec.kind == kControl ? pipe->compile({}, {}) : pipe->lower(config, fwd));
    FlowLibrary::get().add_pipe(*pipe);
    made = pipe.get();
    return DOCA_SUCCESS;
}

Status ApiPipe::check_sampler(Slice slice) const {
    for (size_t number = 0; number < kSamples; ++number) {
        const HeaderId header = nth(kSample0, number);
        if (slice.header != header && slice != presence_of(header)) continue;
        const Field& field = sample_field(number);
        if (spec.parse_graph == nullptr || (spec.parse_graph->sampled() & bit_of(header)) == 0) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "it names {}, whose custom header is in no graph that is bound to its device", field.name);
        }
        const auto is_too_small = [&](const Member& member) {
            return member.field == &field && member.size != 0 && 8U * member.size < field.slice.width;
        };
        const bool is_within =
            slice.header != header ||
            (slice.first >= field.slice.first && slice.first + slice.width <= field.slice.first + field.slice.width);
        if (!is_within || std::ranges::any_of(all_members(), is_too_small))
            return fail(DOCA_ERROR_INVALID_VALUE, "{} has changed since it was defined or described", field.name);
    }
    return DOCA_SUCCESS;
}

Status ApiPipe::check_samplers(const MatchSpec& match) const {
    for (const MatchTerm& term : match.terms) SOFTDPU_TRY(check_sampler(term.slice));
    if (!match.condition) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_sampler(match.condition->left));
    return check_sampler(match.condition->right);
}

Status ApiPipe::check_samplers(const ActionSetSpec& set) const {
    for (const ActionSpec& action : set.actions) {
        SOFTDPU_TRY(check_sampler(action.to));
        SOFTDPU_TRY(check_sampler(action.from));
    }
    return DOCA_SUCCESS;
}

Status ApiPipe::lower_miss(const doca_flow_fwd* fwd) {
    Forward forward;
    Ref<RssResource> made;
    SOFTDPU_TRY(lower_forward(fwd, *this, forward, made));
    set_miss(forward);
    return DOCA_SUCCESS;
}

Status ApiPipe::lower_action_set(std::span<const ActionElement> elements, const Forward* forward,
                                 std::vector<ActionSetSpec>& sets) {
    ActionSetSpec& set = sets.emplace_back();
    SOFTDPU_TRY(actions_.emplace_back().lower(elements, false, *this, set));
    SOFTDPU_TRY(check_samplers(set));
    if (forward != nullptr) set.forward.emplace(*forward);
    report_missing_type(actions_.back().missing_type);
    return check_card_limits(spec.kind, set);
}

Status ApiPipe::lower(const PipeConfig& config, const doca_flow_fwd* fwd) {
    Forward forward;
    Ref<RssResource> made;
    const Forward* common = is_changeable_forward(fwd) ? nullptr : &forward;
    if (common != nullptr) SOFTDPU_TRY(lower_forward(fwd, *this, forward, made));
    if (fwd != nullptr) forward_type_ = number_of(fwd->type);

    const doca_flow_match* match = pointer_to(config.match);
    SOFTDPU_TRY(match_.read(match, pointer_to(config.mask), false, api_port(port()).geneve_options));
    report_doubtful(match_, match, pointer_to(config.mask));
    if (spec.kind == PipeKind::kLpm) SOFTDPU_TRY(match_.take_prefix(match));
    const MatchSpec terms = match_.spec();
    SOFTDPU_TRY(check_samplers(terms));
    if (spec.kind == PipeKind::kHash && (spec.selections & kByIdentity) != 0 && terms.terms.size() != 1) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the identity algorithm needs a mask with one field, and not {}",
                    terms.terms.size());
    }

    std::vector<ActionSetSpec> sets;
    for (const auto& list : config.lists) SOFTDPU_TRY(lower_action_set(list, common, sets));
    std::vector<ActionElement> elements = config.actions;
    if (spec.kind == PipeKind::kTracking) {
        tracking = std::make_unique<PipeTracking>(*this, this, elements);
        SOFTDPU_TRY(tracking->take_forwards(*this, common));
        if (!api_port(port()).connection_forwards.empty()) common = nullptr;
    }
    if (elements.empty()) elements.emplace_back();
    for (size_t i = 0; config.lists.empty() && i < elements.size(); ++i) {
        ActionElement& element = elements[i];
        element.monitor = config.monitor;
        SOFTDPU_TRY(lower_action_set({&element, 1}, common, sets));
    }
    SOFTDPU_TRY(compile(terms, std::move(sets)));
    if (!tracking) match_.bind_to(table()->layout());
    for (size_t i = 0; i < actions_.size(); ++i) {
        actions_[i].bind_to(program(i));
        if (program(i).takes_action_memory() && !port().action_memory && !tracking) {
            diag::report(diag::Rule::kFlowUnportable, {},
                         "the entries of {} need memory for their actions, of which a card has none without "
                         "doca_flow_port_cfg_set_actions_mem_size",
                         title);
        }
    }
    return DOCA_SUCCESS;
}

void ApiPipe::report_missing_type(const char* type) {
    if (type == nullptr || !is_first(has_missed_type_)) return;
    diag::report(diag::Rule::kFlowFieldIgnored, {}, "{} ignores fields that are set, because their {} is not", title,
                 type);
}

void ApiPipe::report_doubtful(const MatchTemplate& read, const doca_flow_match* match, const doca_flow_match* mask,
                              bool has_condition) {
    report_missing_type(read.types.find_missing(StructView(match)));
    report_missing_type(read.types.find_missing(StructView(mask)));
    if (spec.kind != PipeKind::kAcl && spec.kind != PipeKind::kHash && !has_condition && read.has_only_types() &&
        is_first(has_missed_type_)) {
        diag::report(diag::Rule::kFlowFieldIgnored, {},
                     "a match of {} names a type and no field, so it takes every packet; match parser_meta to test for "
                     "a protocol",
                     title);
    }
    // NVIDIA's own applications leave the mask out where entries give the value, so that is taken to work.
    if (mask == nullptr && read.has_constant_meta() && is_first(has_unmasked_meta_)) {
        diag::report(diag::Rule::kFlowUnportable, {},
                     "{} matches a constant in meta without a match_mask, which a card may ignore", title);
    }
}

Status ApiPipe::calculate_hash(const doca_flow_match& match, uint32_t& hash) const {
    if (spec.kind != PipeKind::kHash) return fail(DOCA_ERROR_INVALID_VALUE, "it is not a hash pipe");
    uint32_t key[kMaxKeyWords];
    match_.fill_whole_key(match, table()->layout(), key);
    hash = pipe_hash({key, table()->layout().size()});
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
