// SPDX-License-Identifier: Apache-2.0
// The entry points for pipes.
#include <fmt/format.h>

#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/forward.hpp"
#include "libs/flow/api/lower/resources.hpp"

using namespace softdpu;
using namespace softdpu::flow;

doca_error_t doca_flow_pipe_cfg_create(doca_flow_pipe_cfg** cfg, doca_flow_port* port) {
    return with_port(NON_NULL(cfg, port), port, [&](ApiPort& own) {
        auto* made = new PipeConfig;
        made->port = Ref(&own);
        made->spec.capacity = 8192;
        *cfg = made;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_cfg_destroy(doca_flow_pipe_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

doca_error_t doca_flow_pipe_cfg_set_name(doca_flow_pipe_cfg* cfg, const char* name) {
    return api(NON_NULL(cfg, name), [&] { self(cfg).spec.name = name; });
}

doca_error_t doca_flow_pipe_cfg_set_label(doca_flow_pipe_cfg* cfg, const char* label) {
    return api(NON_NULL(cfg, label), [&] { self(cfg).spec.label = label; });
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
        self(cfg).spec.domain = domain >= DOCA_FLOW_PIPE_DOMAIN_EGRESS ? Domain::kEgress : Domain::kIngress;
        self(cfg).spec.is_secure =
            domain == DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS || domain == DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS;
        return DOCA_SUCCESS;
    });
}

FLOW_SETTER_SHIM(doca_flow_pipe_cfg, is_root, bool, spec.is_root)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, nr_entries, uint32_t, spec.capacity)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, miss_counter, bool, counts_misses)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, user_ctx, void*, context)

doca_error_t doca_flow_pipe_cfg_set_match(doca_flow_pipe_cfg* cfg, const doca_flow_match* match,
                                          const doca_flow_match* match_mask) {
    return api(NON_NULL(cfg), [&] {
        using Copy = std::optional<Extended<doca_flow_match>>;
        self(cfg).match = match != nullptr ? Copy(std::in_place, match) : std::nullopt;
        self(cfg).mask = match_mask != nullptr ? Copy(std::in_place, match_mask) : std::nullopt;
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
        self(cfg).spec.selections = algorithms;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_cfg_set_excluded_queue(doca_flow_pipe_cfg* cfg, uint16_t queue) {
    return api(NON_NULL(cfg), [&] { self(cfg).spec.excluded_queues.insert(queue); });
}

FLOW_SETTER_SHIM(doca_flow_pipe_cfg, is_resizable, bool, spec.is_resizable)
FLOW_SETTER_SHIM(doca_flow_pipe_cfg, congestion_level_threshold, uint8_t, spec.congestion_level)

doca_error_t doca_flow_pipe_create(const doca_flow_pipe_cfg* cfg, const doca_flow_fwd* fwd,
                                   const doca_flow_fwd* fwd_miss, doca_flow_pipe** pipe) {
    return locked(NON_NULL(cfg, pipe), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_port(self(cfg).port.get()));
        return ApiPipe::create(self(cfg), fwd, fwd_miss, *pipe);
    });
}

void doca_flow_pipe_destroy(doca_flow_pipe* pipe) {
    std::ignore = cleaning_up(NON_NULL(pipe), [&](Lock& lock) {
        SOFTDPU_TRY(check_pipe(pipe));
        return FlowLibrary::get().destroy_pipe(lock, self(pipe));
    });
}

doca_error_t doca_flow_pipe_resize(doca_flow_pipe* pipe, uint8_t percent,
                                   doca_flow_pipe_resize_nr_entries_changed_cb on_size,
                                   doca_flow_pipe_resize_entry_relocate_cb on_entry) {
    return locked(NON_NULL(pipe), [&](Lock& lock) {
        SOFTDPU_TRY(check_pipe(pipe));
        const Ref own(&self(pipe));
        const auto scope = own->log_scope();
        uint32_t planned = 0;
        SOFTDPU_TRY(own->plan_resize(percent, planned));
        if (on_size != nullptr && planned != own->capacity()) {
            lock.unlock();
            const Status answer = on_size(own->context, planned);
            lock.lock();
            if (answer != DOCA_SUCCESS) return fail(answer, "the program's callback has refused the new size");
            SOFTDPU_TRY(check_pipe(pipe));
        }
        const auto relocate = [on_entry, of_pipe = own->context](uint16_t queue, void* context) {
            void* changed = context;
            return on_entry(of_pipe, queue, context, &changed) == DOCA_SUCCESS ? changed : context;
        };
        own->resize(std::max(planned, own->capacity()), on_entry != nullptr ? relocate : Pipe::Relocation());
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_update_miss(doca_flow_pipe* pipe, const doca_flow_fwd* miss) {
    return with_pipe(NON_NULL(pipe, miss), pipe, [&](ApiPipe& own) {
        FlowLibrary::note_change();
        return own.lower_miss(miss);
    });
}

doca_error_t doca_flow_resource_query_pipe_miss(doca_flow_pipe* pipe, doca_flow_resource_query* result) {
    return shared(NON_NULL(pipe, result), [&](QueueLock& /*lock*/) {
        SOFTDPU_TRY(check_pipe(pipe));
        const auto scope = self(pipe).log_scope();
        if (!self(pipe).counts_misses)
            return fail(DOCA_ERROR_INVALID_VALUE, "it has no miss counter; see doca_flow_pipe_cfg_set_miss_counter");
        return fill_query(self(pipe).misses.read(), *result), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_pipe_calc_hash(doca_flow_pipe* pipe, const doca_flow_match* fields, uint32_t* hash) {
    return shared(NON_NULL(pipe, fields, hash), [&](QueueLock& /*lock*/) {
        SOFTDPU_TRY(check_pipe(pipe));
        const auto scope = self(pipe).log_scope();
        return self(pipe).calculate_hash(*fields, *hash);
    });
}

void doca_flow_pipe_dump(doca_flow_pipe* pipe, FILE* file) {
    std::ignore = with_pipe(NON_NULL(pipe, file), pipe, [&](const Pipe& own) {
        fmt::print(file, "{} of port {}: {} of {} entries; matches {}; hit -> {}; miss -> {}\n", own.title,
                   own.port().id, own.size(), own.capacity(), own.describe_match(),
                   own.common_forward != nullptr ? describe(*own.common_forward) : "by entry", describe(own.miss()));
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
