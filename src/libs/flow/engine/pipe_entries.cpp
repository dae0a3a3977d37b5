// SPDX-License-Identifier: Apache-2.0
// The life cycle of a pipe's entries.
#include "libs/flow/engine/pipe.hpp"
#include "libs/flow/engine/port.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {

Status Pipe::charge(uint16_t queue, Entry& entry, const ActionProgram& program) {
    if (!room_.take(queue)) {
        return fail(DOCA_ERROR_FULL, "it has all of its {} entries; see doca_flow_pipe_cfg_set_nr_entries", capacity());
    }
    entry.is_charged = true;
    if (program.spec.counts) SOFTDPU_TRY(port_->pool().take(kCounterResource, queue));
    entry.counts = program.spec.counts;
    if (program.spec.meters) SOFTDPU_TRY(port_->pool().take(kMeterResource, queue));
    entry.meters = program.spec.meters;
    return charge_action_memory(queue, entry, program);
}

Status Pipe::charge_action_memory(uint16_t queue, Entry& entry, const ActionProgram& program) {
    if (!program.takes_action_memory() || !port_->action_memory || entry.has_action_memory ||
        spec.kind == PipeKind::kTracking)
        return DOCA_SUCCESS;
    entry.has_action_memory = port_->action_memory->take(queue);
    if (entry.has_action_memory) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NO_MEMORY,
                "port {} has memory for the actions of {} entries, at {} bytes each; see "
                "doca_flow_port_cfg_set_actions_mem_size",
                port_->id, port_->action_memory->limit(), Port::kActionMemoryOfEntry);
}

void Pipe::uncharge(uint16_t queue, Entry& entry) {
    if (entry.is_charged) room_.give_back(queue);
    if (entry.counts) port_->pool().give_back(kCounterResource, queue);
    if (entry.meters) port_->pool().give_back(kMeterResource, queue);
    if (entry.has_action_memory && port_->action_memory) port_->action_memory->give_back(queue);
    entry.is_charged = false;
}

void Pipe::bind_selector(const Entry& entry, ActionDraft& actions) const {
    if (const HashTable* hashed = hash_table())
        actions.program().bind_selector(actions.data(), hashed->selector_cell(entry));
}

Status Pipe::create_entry(uint16_t queue, const EntryMatch& match, ActionDraft& actions, Entry*& made) {
    Writer& writer = writers_[queue];
    const ActionProgram& program = actions.program();
    Entry& entry = *static_cast<Entry*>(entries_->allocate(writer.cache));
    entry.hits.reset();
    entry.number = writer.made;
    entry.queue.store(queue, std::memory_order_relaxed);
    entry.unreported.store(0, std::memory_order_relaxed);
    entry.is_removed = entry.is_charged = entry.counts = entry.meters = entry.has_action_memory = false;
    Status status = table()->check(match);
    if (status == DOCA_SUCCESS) status = charge(queue, entry, program);
    if (status == DOCA_SUCCESS) status = table()->prepare(entry, match);
    if (status != DOCA_SUCCESS) {
        uncharge(queue, entry);
        entries_->free(writer.cache, &entry);
        return status;
    }
    if (match.spec != nullptr && (table()->differs_by_segment() || program.needs_wire_frames())) require_wire_frames();
    const ActionData* data = program.common_data();
    if (data == nullptr) {
        bind_selector(entry, actions);
        const bool fits = actions_at_ + actions.size() <= entry_size_;
        data = actions.store(fits ? at_offset<void>(entry, actions_at_) : ::operator new(actions.size()));
        if (spec.kind == PipeKind::kHash && HashTable::is_exported(entry)) program.publish_selector(*data);
    }
    entry.actions.store(data, std::memory_order_relaxed);
    if (Timeout* timeout = timeout_of(entry)) *timeout = {actions.aging_seconds, UINT32_MAX};
    entry.begin_handle();
    ++writer.made;
    made = &entry;
    return DOCA_SUCCESS;
}

void Pipe::insert_entries(uint16_t queue, std::span<Entry* const> entries) {
    const Entry* duplicate = table()->insert(entries, queue);
    if (duplicate == nullptr || has_reported_duplicate_.exchange(true)) return;
    diag::report(diag::Rule::kFlowDuplicateEntry, {handle()},
                 "{} has two entries for {}, and only one of them gets the packets", title,
                 table()->describe(*duplicate));
}

const ActionData* Pipe::prepare_update(const Entry& entry, ActionDraft& actions) const {
    if (const ActionData* common = actions.program().common_data()) return common;
    bind_selector(entry, actions);
    return actions.store(::operator new(actions.size()));
}

void Pipe::free_actions(const ActionData* actions) {
    if (actions == nullptr || actions == actions->program->common_data()) return;
    actions->release();
    ::operator delete(const_cast<ActionData*>(actions));
}

void Pipe::set_actions(Entry& entry, const ActionData* actions, RetireList& retired) const {
    if (spec.kind == PipeKind::kHash && HashTable::is_exported(entry)) actions->program->publish_selector(*actions);
    const ActionData* old = entry.actions.exchange(actions);
    if (old == old->program->common_data()) return;
    if (is_inline(entry, old)) {
        // The entry may be freed before another queue releases this data, so a copy takes over its references.
        const size_t size = sizeof(ActionData) + old->program->words() * sizeof(uint32_t);
        old = static_cast<ActionData*>(std::memcpy(::operator new(size), old, size));
    }
    retired.retire(old, [](const void* data) { free_actions(static_cast<const ActionData*>(data)); });
}

void Pipe::erase_entry(uint16_t queue, Entry& entry) {
    table()->erase(entry, queue);
    uncharge(queue, entry);
}

void Pipe::release_contents(Table& table, Entry& entry) const {
    table.discard(entry);
    const ActionData* actions = entry.actions.load(std::memory_order_relaxed);
    is_inline(entry, actions) ? actions->release() : free_actions(actions);
}

void Pipe::free_entry(Entry& entry) {
    release_contents(*table(), entry);
    entries_->free(writers_[entry.queue].cache, &entry);
}

}  // namespace softdpu::flow
