// SPDX-License-Identifier: Apache-2.0
// Lowers the arguments of the calls that add and update entries.
#include "libs/flow/api/lower/forward.hpp"
#include "libs/flow/api/lower/pipe.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {

Status ApiPipe::check_action_index(const EntryRequest& request) const {
    if (request.action_idx < actions_.size()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}, and the pipe has {}",
                request.list != nullptr ? "the list's idx" : "action_idx", request.action_idx, actions_.size());
}

Status ApiPipe::lower_entry_forward(const doca_flow_fwd* fwd, const ActionData* before, ActionDraft& draft) const {
    if (fwd == nullptr && before != nullptr) return draft.set_forward(before->forward), DOCA_SUCCESS;
    if (fwd == nullptr || number_of(fwd->type) == DOCA_FLOW_FWD_NONE)
        return fail(DOCA_ERROR_INVALID_VALUE, "each entry must give fwd, and this one has none");
    if (forward_type_ != DOCA_FLOW_FWD_NONE && forward_type_ != DOCA_FLOW_FWD_CHANGEABLE &&
        forward_type_ != number_of(fwd->type)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry's fwd.type is {}, and the pipe's is {}", number_of(fwd->type),
                    forward_type_);
    }
    Forward forward;
    Ref<RssResource> made;
    SOFTDPU_TRY(lower_forward(fwd, *this, forward, made));
    return draft.set_forward(forward), DOCA_SUCCESS;
}

Status ApiPipe::lower_actions(const EntryRequest& request, const ActionData* before, ActionDraft& draft) const {
    if (common_forward == nullptr) SOFTDPU_TRY(lower_entry_forward(request.fwd, before, draft));
    const ActionTemplate& actions = actions_[request.action_idx];
    if (request.list != nullptr && request.list->elements != nullptr)
        return actions.fill_list(*request.list, before, draft);
    const EntryValues values{request.monitor, request.actions};
    return actions.fill({&values, 1}, before, draft);
}

/// A program fills all its entries alike, so the first speaks for the rest.
void ApiPipe::report_ignored(const doca_flow_match* match) {
    if (match == nullptr || !is_first(has_had_entry_)) return;
    if (const char* field = match_.find_overruled(*match, spec.kind == PipeKind::kAcl)) {
        diag::report(diag::Rule::kFlowFieldIgnored, {}, "an entry gives {}, for which {} has another constant", field,
                     title);
    } else if (const char* other = spec.kind != PipeKind::kAcl ? match_.find_unmatched(*match) : nullptr) {
        diag::report(diag::Rule::kFlowFieldIgnored, {}, "an entry gives {}, which {} does not match", other, title);
    }
}

/// For an ACL or control entry, which has its own mask.
Status ApiPipe::lower_rule(const EntryRequest& request, MatchSpec& rule) {
    MatchTemplate own;
    SOFTDPU_TRY(own.read(request.match, request.mask, true, api_port(port()).geneve_options));
    report_doubtful(own, request.match, request.mask, request.condition != nullptr);
    if (spec.kind == PipeKind::kAcl) report_ignored(request.match);
    if (spec.kind == PipeKind::kAcl) {
        SOFTDPU_TRY(own.fit_to_acl(match_, request.match, request.mask));
        if (request.match != nullptr) SOFTDPU_TRY(match_.check_types(*request.match));
    }
    if (request.condition != nullptr) SOFTDPU_TRY(own.take_condition(*request.condition, request.match));
    rule = own.spec();
    return check_samplers(rule);
}

Status ApiPipe::lower_control_entry(uint16_t queue, const EntryRequest& request, const EntryMatch& match,
                                    Entry*& made) {
    if (request.priority > kLowestControlPriority) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the priority is {}; a control pipe has 0 to {}, and an ACL pipe any",
                    request.priority, kLowestControlPriority);
    }
    ActionElement element;
    element.monitor = copy_of(request.monitor);
    if (request.actions != nullptr || request.actions_mask != nullptr || request.descs != nullptr)
        SOFTDPU_TRY(element.copy_actions(request.actions, request.actions_mask, request.descs));
    ActionTemplate actions;
    ActionSetSpec set;
    SOFTDPU_TRY(actions.lower({&element, 1}, true, *this, set));
    SOFTDPU_TRY(check_samplers(set));
    report_missing_type(actions.missing_type);
    ActionDraft draft(*new ActionProgram(std::move(set), false, true));
    SOFTDPU_TRY(lower_entry_forward(request.fwd, nullptr, draft));
    SOFTDPU_TRY(actions.fill({}, nullptr, draft));
    return create_entry(queue, match, draft, made);
}

Status ApiPipe::lower_entry(uint16_t queue, const EntryRequest& request, Entry*& made) {
    uint32_t key[kMaxKeyWords];
    EntryMatch match{.key = key, .index = request.index, .priority = request.priority};
    std::optional<MatchSpec> rule;
    if (spec.kind == PipeKind::kBasic || spec.kind == PipeKind::kLpm) {
        if (spec.kind == PipeKind::kLpm) SOFTDPU_TRY(match_.find_prefix_length(request.mask, match.prefix_length));
        SOFTDPU_TRY(match_.fill_key(request.match, key));
        report_ignored(request.match);
    } else if (spec.kind == PipeKind::kAcl || spec.kind == PipeKind::kControl) {
        match.spec = &rule.emplace();
        SOFTDPU_TRY(lower_rule(request, *rule));
        if (spec.kind == PipeKind::kControl) return lower_control_entry(queue, request, match, made);
    }
    SOFTDPU_TRY(check_action_index(request));
    if (request.actions != nullptr && is_first(has_had_actions_))
        actions_[request.action_idx].review(*request.actions, title);
    ActionDraft draft(program(request.action_idx));
    SOFTDPU_TRY(lower_actions(request, nullptr, draft));
    return create_entry(queue, match, draft, made);
}

Status ApiPipe::lower_direction(size_t direction, const doca_flow_ct_actions* given, uint32_t forward,
                                std::optional<ActionDraft>& draft) const {
    size_t set = 0;
    Extended<doca_flow_actions> actions;
    EntryValues values{nullptr, &actions};
    SOFTDPU_TRY(tracking->lower_actions(direction, given, set, actions, values.mark));
    draft.emplace(program(set));
    if (forward != 0 || common_forward == nullptr) SOFTDPU_TRY(tracking->lower_forward(forward, *draft));
    return actions_[set].fill({&values, 1}, nullptr, *draft);
}

Status ApiPipe::lower_update(EntryQueue& queue, Entry& entry, const EntryRequest& request, bool waits) {
    SOFTDPU_TRY(check_action_index(request));
    const auto [before, aging_seconds] = queue.latest_of(entry);
    ActionDraft draft(program(request.action_idx));
    draft.aging_seconds = aging_seconds;
    SOFTDPU_TRY(lower_actions(request, before, draft));
    SOFTDPU_TRY(charge_action_memory(queue.number(), entry, draft.program()));
    queue.update(entry, draft, waits);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
