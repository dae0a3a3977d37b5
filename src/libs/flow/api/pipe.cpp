// SPDX-License-Identifier: Apache-2.0
// The entry points for pipes and their entries.
#include <fmt/format.h>

#include "libs/flow/api/guard.hpp"
#include "libs/flow/forward.hpp"
#include "runtime/diag/finding.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

Status check_fit(const Pipe& pipe, doca_flow_pipe_type type, uint16_t queue) {
    if (pipe.type() != type) {
        return fail(DOCA_ERROR_INVALID_VALUE, "it is of another type, {}, than this call is for, {}",
                    kPipeTypeNames[pipe.type()], kPipeTypeNames[type]);
    }
    return pipe.check_queue(queue);
}

Status add_entry(ApiCall call, doca_flow_pipe_type type, uint16_t queue, doca_flow_pipe* pipe,
                 const EntryRequest& request, uint32_t flags, void* context, doca_flow_pipe_entry** entry) {
    return with_pipe(call, pipe, [&](Pipe& own) {
        SOFTDPU_TRY(check_fit(own, type, queue));
        return own.port().queue(queue).add(own, request, flags, context, entry);
    });
}

Status fail_stale_entry() {
    diag::report(diag::Rule::kStaleHandle, {}, "the Flow entry was removed, or its pipe destroyed");
    return fail(DOCA_ERROR_INVALID_VALUE, "the entry was removed, its pipe was destroyed, or it is no entry");
}

template <class Body>
Status with_entry(ApiCall call, const doca_flow_pipe_entry* handle, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        FlowEntry* entry = FlowEntry::find(handle);
        if (entry == nullptr) return fail_stale_entry();
        // The callback for an entry's removal may have destroyed the pipe.
        SOFTDPU_TRY(FlowLibrary::get().check_pipe(&entry->pipe));
        const auto scope = entry->pipe.log_scope();
        return body(*entry);
    });
}

Status update_entry(ApiCall call, doca_flow_pipe_type type, uint16_t queue, doca_flow_pipe* pipe,
                    const EntryRequest& request, uint32_t flags, doca_flow_pipe_entry* handle) {
    return with_pipe(call, pipe, [&](Pipe& own) {
        FlowEntry* entry = FlowEntry::find(handle);
        if (entry == nullptr) return fail_stale_entry();
        // Hash pipes have no update call of their own, and use the basic one.
        SOFTDPU_TRY(check_fit(
            own, type == DOCA_FLOW_PIPE_BASIC && own.type() == DOCA_FLOW_PIPE_HASH ? own.type() : type, queue));
        if (&entry->pipe != &own) return fail(DOCA_ERROR_INVALID_VALUE, "the entry belongs to another pipe");
        return own.port().queue(queue).update(*entry, request, flags);
    });
}

template <class Body>
Status with_queue(ApiCall call, doca_flow_port* port, uint16_t queue, Body&& body) {
    return locked(call, [&](Lock& lock) {
        SOFTDPU_TRY(FlowLibrary::get().check_port(port));
        SOFTDPU_TRY(self(port).check_queue(queue));
        const auto kept = self(port).shared_from_this();  // A callback may stop the port.
        body(kept->queue(queue), lock);
        return DOCA_SUCCESS;
    });
}

}  // namespace

doca_error_t doca_flow_pipe_cfg_create(doca_flow_pipe_cfg** cfg, doca_flow_port* port) {
    return with_port(NON_NULL(cfg, port), port, [&](Port& own) {
        auto* made = new PipeConfig;
        made->port = own.shared_from_this();
        *cfg = made;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_cfg_destroy(doca_flow_pipe_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

doca_error_t doca_flow_pipe_cfg_set_name(doca_flow_pipe_cfg* cfg, const char* name) {
    return api(NON_NULL(cfg, name), [&] { self(cfg).name = name; });
}

doca_error_t doca_flow_pipe_cfg_set_label(doca_flow_pipe_cfg* cfg, const char* label) {
    return api(NON_NULL(cfg, label), [&] { self(cfg).label = label; });
}

doca_error_t doca_flow_pipe_cfg_set_type(doca_flow_pipe_cfg* cfg, doca_flow_pipe_type type) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_PIPE_HASH));
        self(cfg).type = type;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_cfg_set_domain(doca_flow_pipe_cfg* cfg, doca_flow_pipe_domain domain) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the domain", domain, DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS));
        if (domain != DOCA_FLOW_PIPE_DOMAIN_DEFAULT && domain != DOCA_FLOW_PIPE_DOMAIN_EGRESS)
            return unsupported("the secure domains");
        self(cfg).egress = domain == DOCA_FLOW_PIPE_DOMAIN_EGRESS;
        return DOCA_SUCCESS;
    });
}

FLOW_SETTER_SHIM(doca_flow_pipe_cfg, is_root, bool, is_root)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, nr_entries, uint32_t, capacity)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, miss_counter, bool, counts_misses)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, user_ctx, void*, context)

doca_error_t doca_flow_pipe_cfg_set_match(doca_flow_pipe_cfg* cfg, const doca_flow_match* match,
                                          const doca_flow_match* match_mask) {
    return api(NON_NULL(cfg), [&] {
        self(cfg).match = copy_of(match);
        self(cfg).mask = copy_of(match_mask);
    });
}

doca_error_t doca_flow_pipe_cfg_set_actions(doca_flow_pipe_cfg* cfg, doca_flow_actions* const* actions,
                                            doca_flow_actions* const* actions_mask,
                                            doca_flow_action_descs* const* descs, size_t count) {
    return api(NON_NULL(cfg), [&] { return self(cfg).set_actions(actions, actions_mask, descs, count); });
}

doca_error_t doca_flow_pipe_cfg_set_monitor(doca_flow_pipe_cfg* cfg, const doca_flow_monitor* template_monitor) {
    return api(NON_NULL(cfg, template_monitor), [&] { self(cfg).monitor = *template_monitor; });
}

doca_error_t doca_flow_pipe_cfg_set_ordered_lists(doca_flow_pipe_cfg* cfg, doca_flow_ordered_list* const* lists,
                                                  size_t count) {
    return api(NON_NULL(cfg, lists), [&] { return self(cfg).set_lists({lists, count}); });
}

doca_error_t doca_flow_pipe_cfg_set_hash_map_algorithm(doca_flow_pipe_cfg* cfg, uint32_t algorithms) {
    return api(NON_NULL(cfg), [&] {
        if (algorithms == 0 || algorithms >= 2 * DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_SELECT_ENABLED) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the algorithms are {:#x}; they must be some of DOCA's", algorithms);
        }
        self(cfg).algorithms = algorithms;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_cfg_set_excluded_queue(doca_flow_pipe_cfg* cfg, uint16_t queue) {
    return api(NON_NULL(cfg), [&] { self(cfg).excluded_queues.insert(queue); });
}

doca_error_t doca_flow_pipe_cfg_set_is_resizable(doca_flow_pipe_cfg* cfg, bool resizable) {
    return api(NON_NULL(cfg), [&] { return resizable ? unsupported("resizing a pipe") : DOCA_SUCCESS; });
}

doca_error_t doca_flow_pipe_cfg_set_congestion_level_threshold(doca_flow_pipe_cfg* cfg, uint8_t /*percent*/) {
    return api(NON_NULL(cfg), [] { return unsupported("resizing a pipe"); });
}

doca_error_t doca_flow_pipe_create(const doca_flow_pipe_cfg* cfg, const doca_flow_fwd* fwd,
                                   const doca_flow_fwd* fwd_miss, doca_flow_pipe** pipe) {
    return locked(NON_NULL(cfg, pipe),
                  [&](Lock& /*lock*/) { return FlowLibrary::get().create_pipe(self(cfg), fwd, fwd_miss, *pipe); });
}

void doca_flow_pipe_destroy(doca_flow_pipe* pipe) {
    api_void(NON_NULL(pipe), [&] { return FlowLibrary::get().destroy_pipe(pipe); });
}

doca_error_t doca_flow_pipe_update_miss(doca_flow_pipe* pipe, const doca_flow_fwd* miss) {
    return with_pipe(NON_NULL(pipe, miss), pipe, [&](Pipe& own) {
        FlowLibrary::get().count_change();
        return own.set_miss(miss);
    });
}

doca_error_t doca_flow_resource_query_pipe_miss(doca_flow_pipe* pipe, doca_flow_resource_query* result) {
    return with_pipe(NON_NULL(pipe, result), pipe, [&](Pipe& own) { return own.query_misses(*result); });
}

doca_error_t doca_flow_pipe_calc_hash(doca_flow_pipe* pipe, const doca_flow_match* fields, uint32_t* hash) {
    return with_pipe(NON_NULL(pipe, fields, hash), pipe, [&](Pipe& own) { return own.calculate_hash(*fields, *hash); });
}

void doca_flow_pipe_dump(doca_flow_pipe* pipe, FILE* file) {
    std::ignore = with_pipe(NON_NULL(pipe, file), pipe, [&](Pipe& own) {
        fmt::print(file, "{} of port {}: {} of {} entries; matches {}; hit -> {}; miss -> {}\n", own.title(),
                   own.port().id, own.size(), own.capacity(), own.describe_match(),
                   own.common_forward() != nullptr ? describe_forward(*own.common_forward()) : "by entry",
                   describe_forward(own.miss().forward));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_get_target(doca_flow_target_type type, doca_flow_target** target) {
    return api(NON_NULL(target), [&] {
        static doca_flow_target kernel;
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_TARGET_KERNEL));
        *target = &kernel;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_basic_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                            uint8_t action_idx, const doca_flow_actions* actions,
                                            const doca_flow_monitor* monitor, const doca_flow_fwd* fwd, uint32_t flags,
                                            void* context, doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), DOCA_FLOW_PIPE_BASIC, queue, pipe,
                     {match, nullptr, action_idx, actions, monitor, fwd}, flags, context, entry);
}

doca_error_t doca_flow_pipe_lpm_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                          const doca_flow_match* match_mask, uint8_t action_idx,
                                          const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                          const doca_flow_fwd* fwd, uint32_t flags, void* context,
                                          doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), DOCA_FLOW_PIPE_LPM, queue, pipe,
                     {match, match_mask, action_idx, actions, monitor, fwd}, flags, context, entry);
}

doca_error_t doca_flow_pipe_acl_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                          const doca_flow_match* match_mask, uint8_t action_idx,
                                          const doca_flow_actions* actions, uint32_t priority, const doca_flow_fwd* fwd,
                                          uint32_t flags, void* context, doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), DOCA_FLOW_PIPE_ACL, queue, pipe,
                     {match, match_mask, action_idx, actions, nullptr, fwd, priority}, flags, context, entry);
}

doca_error_t doca_flow_pipe_hash_add_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t index, uint8_t action_idx,
                                           const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                           const doca_flow_fwd* fwd, uint32_t flags, void* context,
                                           doca_flow_pipe_entry** entry) {
    const EntryRequest request{
        .action_idx = action_idx, .actions = actions, .monitor = monitor, .fwd = fwd, .index = index};
    return add_entry(NON_NULL(pipe), DOCA_FLOW_PIPE_HASH, queue, pipe, request, flags, context, entry);
}

doca_error_t doca_flow_pipe_ordered_list_add_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t index,
                                                   const doca_flow_ordered_list* list, const doca_flow_fwd* fwd,
                                                   uint32_t flags, void* context, doca_flow_pipe_entry** entry) {
    const EntryRequest request{.action_idx = list != nullptr ? list->idx : 0, .fwd = fwd, .index = index, .list = list};
    return add_entry(NON_NULL(pipe, list), DOCA_FLOW_PIPE_ORDERED_LIST, queue, pipe, request, flags, context, entry);
}

doca_error_t doca_flow_pipe_control_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                              const doca_flow_match* match_mask,
                                              const doca_flow_match_condition* condition,
                                              const doca_flow_actions* actions, const doca_flow_actions* actions_mask,
                                              const doca_flow_action_descs* descs, const doca_flow_monitor* monitor,
                                              uint32_t priority, const doca_flow_fwd* fwd, void* context,
                                              doca_flow_pipe_entry** entry) {
    return locked(NON_NULL(pipe), [&](Lock& lock) {
        SOFTDPU_TRY(FlowLibrary::get().check_pipe(pipe));
        const auto kept = self(pipe).shared_from_this();  // The callback may destroy the pipe.
        if (const auto scope = kept->log_scope(); check_fit(*kept, DOCA_FLOW_PIPE_CONTROL, queue) != DOCA_SUCCESS)
            return DOCA_ERROR_INVALID_VALUE;
        const EntryRequest request{match,    match_mask, 0,       actions,   monitor,      fwd,
                                   priority, 0,          nullptr, condition, actions_mask, descs};
        return kept->port().queue(queue).add_now(lock, *kept, request, context, entry);
    });
}

doca_error_t doca_flow_pipe_basic_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                               const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                               const doca_flow_fwd* fwd, uint32_t flags,
                                               doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), DOCA_FLOW_PIPE_BASIC, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, monitor, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_lpm_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                             const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                             const doca_flow_fwd* fwd, uint32_t flags, doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), DOCA_FLOW_PIPE_LPM, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, monitor, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_acl_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                             const doca_flow_actions* actions, const doca_flow_fwd* fwd, uint32_t flags,
                                             doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), DOCA_FLOW_PIPE_ACL, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, nullptr, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_remove_entry(uint16_t queue, uint32_t flags, doca_flow_pipe_entry* existing) {
    return with_entry(NON_NULL(existing), existing, [&](FlowEntry& entry) {
        SOFTDPU_TRY(entry.pipe.check_queue(queue));
        return entry.pipe.port().queue(queue).remove(entry, flags);
    });
}

doca_error_t doca_flow_entries_process(doca_flow_port* port, uint16_t queue, uint64_t /*timeout_us*/, uint32_t most) {
    return with_queue(NON_NULL(port), port, queue, [&](EntryQueue& own, Lock& lock) { own.process(lock, most); });
}

int doca_flow_aging_handle(doca_flow_port* port, uint16_t queue, uint64_t quota_us, uint64_t most) {
    int aged = -1;
    std::ignore = with_queue(NON_NULL(port), port, queue,
                             [&](EntryQueue& own, Lock& lock) { aged = own.age(lock, quota_us, most); });
    return aged;
}

doca_flow_entry_status doca_flow_pipe_entry_get_status(doca_flow_pipe_entry* existing) {
    doca_flow_entry_status status = DOCA_FLOW_ENTRY_STATUS_ERROR;
    api_void(NON_NULL(existing), [&] {
        SOFTDPU_TRY(FlowLibrary::check_own());
        const FlowEntry* entry = FlowEntry::find(existing);
        if (entry == nullptr) return fail_stale_entry();
        status = entry->unreported > 0 ? DOCA_FLOW_ENTRY_STATUS_IN_PROCESS : DOCA_FLOW_ENTRY_STATUS_SUCCESS;
        return DOCA_SUCCESS;
    });
    return status;
}

doca_error_t doca_flow_resource_query_entry(doca_flow_pipe_entry* existing, doca_flow_resource_query* result) {
    return with_entry(NON_NULL(existing, result), existing, [&](const FlowEntry& entry) {
        const auto& actions = entry.action_list.load()->actions;
        const auto shared = std::ranges::find(actions, Action::Kind::kCount, &Action::kind);
        if (!entry.counts && shared == actions.end())
            return fail(DOCA_ERROR_INVALID_VALUE, "the entry has no counter; see monitor.counter_type");
        (entry.counts ? entry.hits : shared->resource->counter).query(*result);
        return DOCA_SUCCESS;
    });
}
