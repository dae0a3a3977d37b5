// SPDX-License-Identifier: Apache-2.0
// The entry points for entries. They hold the rule lock shared, so the threads of different queues run side by side.
#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/resources.hpp"
#include "runtime/diag/finding.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

Entry::Handle bits_of(const doca_flow_pipe_entry* handle) { return std::bit_cast<Entry::Handle>(handle); }
bool waits_for_batch(uint32_t flags) { return flags == DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH; }

Status check_fit(const Pipe& pipe, PipeKind kind, uint16_t queue) {
    if (pipe.spec.kind == kind) return pipe.check_queue(queue);
    return fail(DOCA_ERROR_INVALID_VALUE, "it is of another type, {}, than this call is for, {}",
                name_of(pipe.spec.kind), name_of(kind));
}

Status check_room(EntryQueue& queue, uint32_t flags) {
    if (flags <= DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH) return queue.check_room();
    return fail(DOCA_ERROR_INVALID_VALUE, "the flags are {:#x}; they must be 0, NO_WAIT or WAIT_FOR_BATCH", flags);
}

Status add_entry(ApiCall call, PipeKind kind, uint16_t number, doca_flow_pipe* handle, const EntryRequest& request,
                 uint32_t flags, void* context, doca_flow_pipe_entry** made) {
    return shared(call, [&](QueueLock& lock) {
        SOFTDPU_TRY(check_pipe(handle));
        ApiPipe& pipe = self(handle);
        Entry* entry = nullptr;
        {
            const auto scope = pipe.log_scope();
            SOFTDPU_TRY(check_fit(pipe, kind, number));
            lock.take(pipe.port().queue(number));
            if (kind != PipeKind::kControl) SOFTDPU_TRY(check_room(pipe.port().queue(number), flags));
            SOFTDPU_TRY(pipe.lower_entry(number, request, entry));
        }
        entry->context = context;
        if (made != nullptr) *made = std::bit_cast<doca_flow_pipe_entry*>(entry->handle());
        EntryQueue& queue = pipe.port().queue(number);
        const bool is_congested = pipe.turns_congested();
        if (kind != PipeKind::kControl) {
            queue.add(pipe, *entry, waits_for_batch(flags));
            if (!is_congested) [[likely]]
                return DOCA_SUCCESS;
        }
        // A callback may destroy the pipe, or stop its port.
        const Ref kept(&pipe);
        if (kind == PipeKind::kControl) queue.add_now(lock, *entry);
        if (is_congested && pipe.table() != nullptr) pipe.report(lock, PipeEvent::kCongested);
        lock.unlock();
        return DOCA_SUCCESS;
    });
}

Status fail_stale_entry(const doca_flow_pipe_entry* handle) {
    if (Connection::is_handle(bits_of(handle)))
        return fail(DOCA_ERROR_INVALID_VALUE, "the entry is a connection; use a call such as doca_flow_ct_rm_entry");
    diag::report(diag::Rule::kStaleHandle, {}, "the Flow entry was removed, or its pipe destroyed");
    return fail(DOCA_ERROR_INVALID_VALUE, "the entry was removed, its pipe was destroyed, or it is no entry");
}

/// Runs `change` once the queue can take an operation on the entry, which must be of `pipe`.
template <class Change>
Status change_entry(QueueLock& lock, Pipe& pipe, uint16_t number, uint32_t flags, const doca_flow_pipe_entry* handle,
                    Change&& change) {
    EntryQueue& queue = pipe.port().queue(number);
    Entry* entry = lock.take_with_entry(queue, bits_of(handle));
    if (entry == nullptr) return fail_stale_entry(handle);
    SOFTDPU_TRY(check_room(queue, flags));
    SOFTDPU_TRY(queue.check_usable(*entry));
    return change(queue, *entry);
}

Status update_entry(ApiCall call, PipeKind kind, uint16_t number, doca_flow_pipe* pipe, const EntryRequest& request,
                    uint32_t flags, doca_flow_pipe_entry* handle) {
    return shared(call, [&](QueueLock& lock) {
        SOFTDPU_TRY(check_pipe(pipe));
        ApiPipe& own = self(pipe);
        const auto scope = own.log_scope();
        const Entry* found = Entry::find(bits_of(handle));
        if (found == nullptr) return fail_stale_entry(handle);
        // Hash pipes have no update call of their own, and use the basic one.
        SOFTDPU_TRY(check_fit(own, kind == PipeKind::kBasic && own.spec.kind == PipeKind::kHash ? own.spec.kind : kind,
                              number));
        if (&found->pipe() != &own) return fail(DOCA_ERROR_INVALID_VALUE, "the entry belongs to another pipe");
        return change_entry(lock, own, number, flags, handle, [&](EntryQueue& queue, Entry& entry) {
            return own.lower_update(queue, entry, request, waits_for_batch(flags));
        });
    });
}

/// `of_connections` runs in place of `body` for a queue of connection tracking.
template <class Body, class Other>
Status with_queue(ApiCall call, doca_flow_port* port, uint16_t number, Body&& body, Other&& of_connections) {
    Ref<EntryQueue> kept;  // A callback may stop the port.
    return shared(call, [&](QueueLock& lock) {
        ApiPort* owner = nullptr;
        SOFTDPU_TRY(find_owner(port, owner));
        if (number >= owner->queue_count() && number < owner->all_queues())
            return with_tracker(lock, *owner, number, of_connections);
        SOFTDPU_TRY(owner->check_queue(number));
        kept = Ref(&owner->queue(number));
        lock.take(*kept);
        body(*kept, lock);
        return DOCA_SUCCESS;
    });
}

}  // namespace

doca_error_t doca_flow_pipe_basic_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                            uint8_t action_idx, const doca_flow_actions* actions,
                                            const doca_flow_monitor* monitor, const doca_flow_fwd* fwd, uint32_t flags,
                                            void* context, doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), PipeKind::kBasic, queue, pipe, {match, nullptr, action_idx, actions, monitor, fwd},
                     flags, context, entry);
}

doca_error_t doca_flow_pipe_lpm_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                          const doca_flow_match* match_mask, uint8_t action_idx,
                                          const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                          const doca_flow_fwd* fwd, uint32_t flags, void* context,
                                          doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), PipeKind::kLpm, queue, pipe,
                     {match, match_mask, action_idx, actions, monitor, fwd}, flags, context, entry);
}

doca_error_t doca_flow_pipe_acl_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                          const doca_flow_match* match_mask, uint8_t action_idx,
                                          const doca_flow_actions* actions, uint32_t priority, const doca_flow_fwd* fwd,
                                          uint32_t flags, void* context, doca_flow_pipe_entry** entry) {
    return add_entry(NON_NULL(pipe), PipeKind::kAcl, queue, pipe,
                     {match, match_mask, action_idx, actions, nullptr, fwd, priority}, flags, context, entry);
}

doca_error_t doca_flow_pipe_hash_add_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t index, uint8_t action_idx,
                                           const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                           const doca_flow_fwd* fwd, uint32_t flags, void* context,
                                           doca_flow_pipe_entry** entry) {
    const EntryRequest request{
        .action_idx = action_idx, .actions = actions, .monitor = monitor, .fwd = fwd, .index = index};
    return add_entry(NON_NULL(pipe), PipeKind::kHash, queue, pipe, request, flags, context, entry);
}

doca_error_t doca_flow_pipe_ordered_list_add_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t index,
                                                   const doca_flow_ordered_list* list, const doca_flow_fwd* fwd,
                                                   uint32_t flags, void* context, doca_flow_pipe_entry** entry) {
    const EntryRequest request{.action_idx = list != nullptr ? list->idx : 0, .fwd = fwd, .index = index, .list = list};
    return add_entry(NON_NULL(pipe, list), PipeKind::kOrderedList, queue, pipe, request, flags, context, entry);
}

doca_error_t doca_flow_pipe_control_add_entry(uint16_t queue, doca_flow_pipe* pipe, const doca_flow_match* match,
                                              const doca_flow_match* match_mask,
                                              const doca_flow_match_condition* condition,
                                              const doca_flow_actions* actions, const doca_flow_actions* actions_mask,
                                              const doca_flow_action_descs* descs, const doca_flow_monitor* monitor,
                                              uint32_t priority, const doca_flow_fwd* fwd, void* context,
                                              doca_flow_pipe_entry** entry) {
    const EntryRequest request{match,    match_mask, 0,       actions,   monitor,      fwd,
                               priority, 0,          nullptr, condition, actions_mask, descs};
    return add_entry(NON_NULL(pipe), PipeKind::kControl, queue, pipe, request, 0, context, entry);
}

doca_error_t doca_flow_pipe_basic_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                               const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                               const doca_flow_fwd* fwd, uint32_t flags,
                                               doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), PipeKind::kBasic, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, monitor, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_lpm_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                             const doca_flow_actions* actions, const doca_flow_monitor* monitor,
                                             const doca_flow_fwd* fwd, uint32_t flags, doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), PipeKind::kLpm, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, monitor, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_acl_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t action_idx,
                                             const doca_flow_actions* actions, const doca_flow_fwd* fwd, uint32_t flags,
                                             doca_flow_pipe_entry* existing) {
    return update_entry(NON_NULL(pipe, existing), PipeKind::kAcl, queue, pipe,
                        {nullptr, nullptr, action_idx, actions, nullptr, fwd}, flags, existing);
}

doca_error_t doca_flow_pipe_remove_entry(uint16_t queue, uint32_t flags, doca_flow_pipe_entry* existing) {
    return shared(NON_NULL(existing), [&](QueueLock& lock) {
        const Entry* found = Entry::find(bits_of(existing));
        if (found == nullptr) return fail_stale_entry(existing);
        const auto scope = found->pipe().log_scope();
        SOFTDPU_TRY(found->pipe().check_queue(queue));
        return change_entry(lock, found->pipe(), queue, flags, existing, [&](EntryQueue& own, Entry& entry) {
            return own.remove(entry, waits_for_batch(flags)), DOCA_SUCCESS;
        });
    });
}

doca_error_t doca_flow_entries_process(doca_flow_port* port, uint16_t queue, uint64_t /*timeout_us*/, uint32_t most) {
    return with_queue(
        NON_NULL(port), port, queue, [&](EntryQueue& own, QueueLock& lock) { own.process(lock, most); },
        [&](Tracker& tracker, QueueLock& lock) { tracker.process(lock, queue, 0, most); });
}

int doca_flow_aging_handle(doca_flow_port* port, uint16_t queue, uint64_t quota_us, uint64_t most) {
    int aged = -1;
    std::ignore = with_queue(
        NON_NULL(port), port, queue, [&](EntryQueue& own, QueueLock& lock) { aged = own.age(lock, quota_us, most); },
        [&](Tracker& tracker, QueueLock& lock) { aged = tracker.age(lock, queue, quota_us, most); });
    return aged;
}

doca_flow_entry_status doca_flow_pipe_entry_get_status(doca_flow_pipe_entry* existing) {
    doca_flow_entry_status status = DOCA_FLOW_ENTRY_STATUS_ERROR;
    api_void(NON_NULL(existing), [&] {
        SOFTDPU_TRY(FlowLibrary::check_own());
        const Entry* entry = Entry::find(bits_of(existing));
        if (entry == nullptr) return fail_stale_entry(existing);
        status = entry->unreported > 0 ? DOCA_FLOW_ENTRY_STATUS_IN_PROCESS : DOCA_FLOW_ENTRY_STATUS_SUCCESS;
        return DOCA_SUCCESS;
    });
    return status;
}

doca_error_t doca_flow_resource_query_entry(doca_flow_pipe_entry* existing, doca_flow_resource_query* result) {
    return shared(NON_NULL(existing, result), [&](QueueLock& lock) {
        const Entry* entry = Entry::find(bits_of(existing));
        if (entry != nullptr) entry = lock.take_with_entry(entry->pipe().port().queue(entry->queue), bits_of(existing));
        if (entry == nullptr) return fail_stale_entry(existing);
        const auto scope = entry->pipe().log_scope();
        const ActionData& actions = *entry->actions;
        const Counter* counter = entry->counts ? &entry->hits : actions.program->shared_counter(actions);
        if (counter == nullptr)
            return fail(DOCA_ERROR_INVALID_VALUE, "the entry has no counter; see monitor.counter_type");
        return fill_query(counter->read(), *result), DOCA_SUCCESS;
    });
}
