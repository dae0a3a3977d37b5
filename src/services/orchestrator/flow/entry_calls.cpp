// SPDX-License-Identifier: Apache-2.0
// The methods for entries.
#include <cstring>

#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

/// The most entries in one reply. It keeps the reply below a client's default size limit.
constexpr uint32_t kMaxReported = 200'000;

uint32_t flags_of(int64_t flags) {
    if (flags != NO_WAIT && flags != WAIT_FOR_BATCH) throw_invalid("flags is {}; use NO_WAIT or WAIT_FOR_BATCH", flags);
    return flags == NO_WAIT ? DOCA_FLOW_ENTRY_FLAGS_NO_WAIT : DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH;
}

uint32_t capped(uint64_t limit) {
    return limit == 0 || limit > kMaxReported ? kMaxReported : static_cast<uint32_t>(limit);
}

/// The translated arguments that most kinds of entry share.
struct EntryParts {
    template <class Request>
    EntryParts(IdTable& ids, const Request& request)
        : builder(ids),
          record(ids.pipe(request.pipe_id())),
          queue(narrow<uint16_t>(request.pipe_queue(), "pipe_queue")),
          variant(narrow<uint8_t>(request.actions().action_idx(), "action_idx")),
          actions(builder.actions(request.actions(), variant < record.shapes.size() && !record.shapes[variant].empty()
                                                         ? record.shapes[variant][0]
                                                         : ActionShape{})),
          monitor(builder.monitor(request.monitor())),
          forward(builder.forward(request.fwd())) {}

    RuleBuilder builder;
    PipeRecord& record;
    uint16_t queue;
    uint8_t variant;
    doca_flow_actions* actions;
    doca_flow_monitor* monitor;
    doca_flow_fwd* forward;
};

void set_control_color(const DocaFlowPipeControlAddEntryRequest& request, doca_flow_match* match,
                       doca_flow_match* mask) {
    const int color = request.match().parser_meta().meter_color();
    if (mask != nullptr ? request.match_mask().parser_meta().meter_color() == 0 : color == 0) return;
    if (mask == nullptr && color == METER_COLOR_RED)
        throw_unsupported("a control entry that matches red without a match_mask");
    match->parser_meta.meter_color = color_of(color);
    if (mask != nullptr) std::memset(&mask->parser_meta.meter_color, 0xff, 1);
}

}  // namespace

template <class Add>
void FlowTranslator::add_entry(uint64_t pipe_id, Reply& reply, Add add) {
    const uint64_t id = ids_.new_id();
    doca_flow_pipe_entry* entry = nullptr;
    check(add(ids_.pipe(pipe_id).pipe, reinterpret_cast<void*>(id), &entry));
    ids_.add_entry(id, {entry, pipe_id});
    reply.set_entry_id(id);
}

void FlowTranslator::add_basic(const DocaFlowPipeAddEntryRequest& request, Reply& reply) {
    EntryParts parts(ids_, request);
    add_entry(request.pipe_id(), reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
        return doca_flow_pipe_basic_add_entry(
            parts.queue, pipe, parts.builder.entry_match(request.match(), parts.record), parts.variant, parts.actions,
            parts.monitor, parts.forward, flags_of(request.flags()), context, entry);
    });
}

void FlowTranslator::add_lpm(const DocaFlowPipeLpmAddEntryRequest& request, Reply& reply) {
    EntryParts parts(ids_, request);
    add_entry(request.pipe_id(), reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
        return doca_flow_pipe_lpm_add_entry(parts.queue, pipe, parts.builder.entry_match(request.match(), parts.record),
                                            parts.builder.match(request.match_mask()), parts.variant, parts.actions,
                                            parts.monitor, parts.forward, flags_of(request.flag()), context, entry);
    });
}

void FlowTranslator::add_hash(const DocaFlowPipeHashAddEntryRequest& request, Reply& reply) {
    const EntryParts parts(ids_, request);
    add_entry(request.pipe_id(), reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
        return doca_flow_pipe_hash_add_entry(parts.queue, pipe, request.entry_idx(), parts.variant, parts.actions,
                                             parts.monitor, parts.forward, flags_of(request.flags()), context, entry);
    });
}

void FlowTranslator::add_control(const DocaFlowPipeControlAddEntryRequest& request, Reply& reply) {
    RuleBuilder builder(ids_);
    doca_flow_match* match = builder.entry_match(request.match(), {});
    doca_flow_match* mask = builder.match(request.match_mask());
    set_control_color(request, match, mask);
    const ActionShape shape = shape_of(request.actions(), {});
    add_entry(request.pipe_id(), reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
        return doca_flow_pipe_control_add_entry(narrow<uint16_t>(request.pipe_queue(), "pipe_queue"), pipe, match, mask,
                                                nullptr, builder.actions(request.actions(), shape),
                                                builder.actions(request.actions_mask(), shape), nullptr, nullptr,
                                                request.priority(), builder.forward(request.fwd()), context, entry);
    });
    auto& unreported = ids_.port(ids_.pipe(request.pipe_id()).port_id).unreported[request.pipe_queue()];
    if (unreported.size() == kMaxReported) unreported.pop_front();  // A client may never process them.
    unreported.push_back(reply.entry_id());
}

void FlowTranslator::add_ordered_list(const DocaFlowPipeOrderedListAddEntryRequest& request, Reply& reply) {
    RuleBuilder builder(ids_);
    const auto& known = ids_.pipe(request.pipe_id()).shapes;
    std::vector<ActionShape> shapes;
    if (request.ordered_list().idx() < known.size()) shapes = known[request.ordered_list().idx()];
    add_entry(request.pipe_id(), reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
        return doca_flow_pipe_ordered_list_add_entry(
            narrow<uint16_t>(request.pipe_queue(), "pipe_queue"), pipe, request.idx(),
            builder.ordered_list(request.ordered_list(), shapes), builder.forward(request.fwd()),
            flags_of(request.flags()), context, entry);
    });
}

void FlowTranslator::update(decltype(doca_flow_pipe_basic_update_entry) call,
                            const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    const EntryParts parts(ids_, request);
    const EntryRecord& record = ids_.entry(request.entry_id());
    if (record.pipe_id != request.pipe_id()) throw_invalid("the entry {} is in another pipe", request.entry_id());
    check(call(parts.queue, parts.record.pipe, parts.variant, parts.actions, parts.monitor, parts.forward,
               flags_of(request.flags()), record.entry));
    reply.set_entry_id(request.entry_id());
}

void FlowTranslator::update_basic(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    update(doca_flow_pipe_basic_update_entry, request, reply);
}

void FlowTranslator::update_lpm(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    update(doca_flow_pipe_lpm_update_entry, request, reply);
}

void FlowTranslator::remove_entry(const DocaFlowPipeRmEntryRequest& request, Reply&) {
    check(doca_flow_pipe_remove_entry(narrow<uint16_t>(request.pipe_queue(), "pipe_queue"),
                                      DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, ids_.entry(request.entry_id()).entry));
    ids_.erase_entry(request.entry_id());
}

void FlowTranslator::on_entry(doca_flow_pipe_entry*, uint16_t queue, doca_flow_entry_status status,
                              doca_flow_entry_op operation, void* context) {
    Reply* reply = instance_->current_reply_;
    if (reply == nullptr) return;
    const auto id = reinterpret_cast<uint64_t>(context);
    if (operation == DOCA_FLOW_ENTRY_OP_AGED) return reply->mutable_handle_aging_res()->add_entries(id);
    EntriesProcessRes& done = *reply->mutable_entries_process_res();
    done.add_entries_ids(id);
    done.add_status(static_cast<DocaFlowEntryStatus>(status));
    done.add_pipe_queue(queue);
}

void FlowTranslator::process_entries(const DocaFlowEntriesProcessRequest& request, Reply& reply) {
    PortRecord& record = ids_.port(request.port_id());
    const auto queue = narrow<uint16_t>(request.pipe_queue(), "pipe_queue");
    uint32_t room = capped(request.max_processed_entries());
    current_reply_ = &reply;
    for (auto& pending = record.unreported[queue]; room > 0 && !pending.empty(); pending.pop_front(), --room)
        on_entry(nullptr, queue, DOCA_FLOW_ENTRY_STATUS_SUCCESS, DOCA_FLOW_ENTRY_OP_ADD,
                 reinterpret_cast<void*>(pending.front()));
    const doca_error_t status =
        room > 0 ? doca_flow_entries_process(record.port, queue, request.timeout(), room) : DOCA_SUCCESS;
    current_reply_ = nullptr;
    check(status);
}

void FlowTranslator::age_entries(const DocaFlowAgingHandleRequest& request, Reply& reply) {
    doca_flow_port* port = ids_.port(request.port_id()).port;
    if (request.queue() >= queues_) throw_invalid("the queue is {}, and there are {}", request.queue(), queues_);
    current_reply_ = &reply;
    const int result = doca_flow_aging_handle(port, static_cast<uint16_t>(request.queue()), request.quota(),
                                              capped(request.max_entries()));
    current_reply_ = nullptr;
    reply.mutable_handle_aging_res()->set_res(result);
}

void FlowTranslator::get_status(const DocaFlowPipeEntryGetStatusRequest& request, Reply& reply) {
    const doca_flow_entry_status status = doca_flow_pipe_entry_get_status(ids_.entry(request.entry_id()).entry);
    reply.set_status(static_cast<DocaFlowEntryStatus>(status));
}

void FlowTranslator::query_entry(const DocaFlowQueryEntryRequest& request, Reply& reply) {
    doca_flow_resource_query result{};
    check(doca_flow_resource_query_entry(ids_.entry(request.entry_id()).entry, &result));
    copy_counter(result, *reply.mutable_query_stats());
}

}  // namespace softdpu::flow_server
