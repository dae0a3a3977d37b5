// SPDX-License-Identifier: Apache-2.0
// The methods for entries.
#include <doca_flow_ct.h>

#include <cstring>

#include "services/orchestrator/flow/completions.hpp"
#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

uint32_t flags_of(int64_t flags) {
    if (flags != NO_WAIT && flags != WAIT_FOR_BATCH) throw_invalid("flags is {}; use NO_WAIT or WAIT_FOR_BATCH", flags);
    return flags == NO_WAIT ? DOCA_FLOW_ENTRY_FLAGS_NO_WAIT : DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH;
}

void check_queue(uint32_t queue, uint32_t count) {
    if (queue >= count) throw_invalid("the queue is {}, and there are {}", queue, count);
}

uint32_t capped(uint64_t limit) {
    return limit == 0 || limit > kMaxReported ? kMaxReported : static_cast<uint32_t>(limit);
}

template <class Request>
const DocaFlowMonitor& monitor_of(const Request& request) {
    if constexpr (requires { request.monitor(); }) return request.monitor();
    return DocaFlowMonitor::default_instance();
}

doca_error_t update_acl_entry(uint16_t queue, doca_flow_pipe* pipe, uint8_t variant, const doca_flow_actions* actions,
                              const doca_flow_monitor* /*monitor*/, const doca_flow_fwd* forward, uint32_t flags,
                              doca_flow_pipe_entry* entry) {
    return doca_flow_pipe_acl_update_entry(queue, pipe, variant, actions, forward, flags, entry);
}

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

/// The translated arguments that most kinds of entry share.
struct FlowTranslator::EntryParts {
    /// An update passes the entry's route as `before`.
    template <class Request>
    EntryParts(FlowTranslator& server, const Request& request, const MirrorRoute* before = nullptr)
        : builder(server.ids_),
          record(server.ids_.pipe(request.pipe_id())),
          queue(queue_of(request)),
          variant(narrow<uint8_t>(request.actions().action_idx(), "action_idx")),
          actions(builder.actions(request.actions(), variant < record.shapes.size() && !record.shapes[variant].empty()
                                                         ? record.shapes[variant][0]
                                                         : ActionShape{})),
          monitor(builder.monitor(monitor_of(request))),
          forward(builder.forward(request.fwd())) {
        if (record.mirror_id == 0) {
            if (monitor_of(request).shared_mirror_id() == 0) return;
            throw_invalid("the entry has a mirror, and its pipe none; give the pipe a shared_mirror_id of 0xffffffff");
        }
        route = server.mirrors_.route(record, queue, monitor_of(request), request.fwd(), before);
        forward = route->flood != nullptr ? builder.make<doca_flow_fwd>() : builder.forward(route->forward);
        if (route->flood == nullptr) return;
        forward->type = DOCA_FLOW_FWD_PIPE;
        forward->next_pipe = route->flood;
    }

    RuleBuilder builder;
    PipeRecord& record;
    uint16_t queue;
    uint8_t variant;
    doca_flow_actions* actions;
    doca_flow_monitor* monitor;
    doca_flow_fwd* forward;
    std::shared_ptr<MirrorRoute> route;
};

template <class Add>
void FlowTranslator::add_entry(uint64_t pipe_id, std::shared_ptr<MirrorRoute> route, Reply& reply, Add add) {
    const uint64_t id = ids_.new_id();
    doca_flow_pipe_entry* entry = nullptr;
    check(add(ids_.pipe(pipe_id).pipe, reinterpret_cast<void*>(id), &entry));
    ids_.add_entry(id, {entry, pipe_id, std::move(route)});
    reply.set_entry_id(id);
}

void FlowTranslator::add_basic(const DocaFlowPipeAddEntryRequest& request, Reply& reply) {
    EntryParts parts(*this, request);
    add_entry(request.pipe_id(), parts.route, reply,
              [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
                  return doca_flow_pipe_basic_add_entry(
                      parts.queue, pipe, parts.builder.entry_match(request.match(), parts.record), parts.variant,
                      parts.actions, parts.monitor, parts.forward, flags_of(request.flags()), context, entry);
              });
}

void FlowTranslator::add_lpm(const DocaFlowPipeLpmAddEntryRequest& request, Reply& reply) {
    EntryParts parts(*this, request);
    add_entry(
        request.pipe_id(), parts.route, reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
            return doca_flow_pipe_lpm_add_entry(parts.queue, pipe,
                                                parts.builder.entry_match(request.match(), parts.record),
                                                parts.builder.match(request.match_mask()), parts.variant, parts.actions,
                                                parts.monitor, parts.forward, flags_of(request.flag()), context, entry);
        });
}

void FlowTranslator::add_acl(const v1::AclEntryRequest& request, Reply& reply) {
    EntryParts parts(*this, request);
    add_entry(request.pipe_id(), parts.route, reply,
              [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
                  return doca_flow_pipe_acl_add_entry(
                      parts.queue, pipe, parts.builder.entry_match(request.match(), parts.record),
                      parts.builder.match(request.match_mask()), parts.variant, parts.actions, request.priority(),
                      parts.forward, flags_of(request.flags()), context, entry);
              });
}

void FlowTranslator::add_hash(const DocaFlowPipeHashAddEntryRequest& request, Reply& reply) {
    const EntryParts parts(*this, request);
    add_entry(request.pipe_id(), parts.route, reply,
              [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
                  return doca_flow_pipe_hash_add_entry(parts.queue, pipe, request.entry_idx(), parts.variant,
                                                       parts.actions, parts.monitor, parts.forward,
                                                       flags_of(request.flags()), context, entry);
              });
}

void FlowTranslator::add_control(const DocaFlowPipeControlAddEntryRequest& request, Reply& reply) {
    RuleBuilder builder(ids_);
    doca_flow_match* match = builder.entry_match(request.match(), {});
    doca_flow_match* mask = builder.match(request.match_mask());
    set_control_color(request, match, mask);
    const ActionShape shape = shape_of(request.actions(), {});
    // The library completes a control entry as it is added.
    const CallbackScope scope(ids_.port(ids_.pipe(request.pipe_id()).port_id).unreported[queue_of(request)]);
    add_entry(
        request.pipe_id(), nullptr, reply, [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
            return doca_flow_pipe_control_add_entry(queue_of(request), pipe, match, mask, nullptr,
                                                    builder.actions(request.actions(), shape),
                                                    builder.actions(request.actions_mask(), shape), nullptr, nullptr,
                                                    request.priority(), builder.forward(request.fwd()), context, entry);
        });
}

void FlowTranslator::add_ordered_list(const DocaFlowPipeOrderedListAddEntryRequest& request, Reply& reply) {
    RuleBuilder builder(ids_);
    const auto& known = ids_.pipe(request.pipe_id()).shapes;
    std::vector<ActionShape> shapes;
    if (request.ordered_list().idx() < known.size()) shapes = known[request.ordered_list().idx()];
    add_entry(request.pipe_id(), nullptr, reply,
              [&](doca_flow_pipe* pipe, void* context, doca_flow_pipe_entry** entry) {
                  return doca_flow_pipe_ordered_list_add_entry(
                      queue_of(request), pipe, request.idx(), builder.ordered_list(request.ordered_list(), shapes),
                      builder.forward(request.fwd()), flags_of(request.flags()), context, entry);
              });
}

void FlowTranslator::update(decltype(doca_flow_pipe_basic_update_entry) call,
                            const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    EntryRecord& record = ids_.entry_in(request.pipe_id(), request.entry_id());
    if (record.connection_queue) throw_invalid("the entry {} is a connection; call CtUpdateEntry", request.entry_id());
    const EntryParts parts(*this, request, record.route.get());
    const uint32_t flags = flags_of(request.flags());
    // The old route may end here, so the entry must have left it.
    check(call(parts.queue, parts.record.pipe, parts.variant, parts.actions, parts.monitor, parts.forward,
               parts.route != record.route ? uint32_t{DOCA_FLOW_ENTRY_FLAGS_NO_WAIT} : flags, record.entry));
    record.route = parts.route;
    reply.set_entry_id(request.entry_id());
}

void FlowTranslator::update_basic(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    const bool is_acl = ids_.pipe(request.pipe_id()).type == DOCA_FLOW_PIPE_ACL;
    update(is_acl ? update_acl_entry : doca_flow_pipe_basic_update_entry, request, reply);
}

void FlowTranslator::update_lpm(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply) {
    update(doca_flow_pipe_lpm_update_entry, request, reply);
}

void FlowTranslator::remove(uint64_t id, uint16_t queue) {
    const EntryRecord& record = ids_.entry(id);
    check(record.connection_queue ? doca_flow_ct_rm_entry(queue, ids_.pipe(record.pipe_id).pipe, 0, record.entry)
                                  : doca_flow_pipe_remove_entry(queue, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, record.entry));
    ids_.erase_entry(id);
}

void FlowTranslator::remove_entry(const DocaFlowPipeRmEntryRequest& request, Reply&) {
    remove(request.entry_id(), queue_of(request));
}

void FlowTranslator::process_entries(const DocaFlowEntriesProcessRequest& request, Reply& reply) {
    PortRecord& record = ids_.port(ids_.owner_of(request.port_id()));
    const uint16_t queue = queue_of(request);
    check_queue(queue, queues_);
    std::deque<uint64_t>& completed = record.unreported[queue];
    const uint32_t most = capped(request.max_processed_entries());
    if (completed.size() < most) {
        const CallbackScope scope(completed);
        check(doca_flow_entries_process(record.port, queue, request.timeout(),
                                        most - static_cast<uint32_t>(completed.size())));
    }
    for (uint32_t count = 0; count < most && !completed.empty(); ++count, completed.pop_front()) {
        EntriesProcessRes& done = *reply.mutable_entries_process_res();
        done.add_entries_ids(completed.front());
        done.add_status(ENTRY_STATUS_SUCCESS);  // The library refuses a bad operation at once.
        done.add_pipe_queue(queue);
    }
}

void FlowTranslator::age_entries(const DocaFlowAgingHandleRequest& request, Reply& reply) {
    doca_flow_port* port = ids_.port(ids_.owner_of(request.port_id())).port;
    check_queue(request.queue(), queues_);
    std::deque<uint64_t> aged;
    const CallbackScope scope(aged);
    DocaFlowAgingHandleRes& result = *reply.mutable_handle_aging_res();
    result.set_res(doca_flow_aging_handle(port, static_cast<uint16_t>(request.queue()), request.quota(),
                                          capped(request.max_entries())));
    result.mutable_entries()->Add(aged.begin(), aged.end());
}

void FlowTranslator::get_status(const DocaFlowPipeEntryGetStatusRequest& request, Reply& reply) {
    const EntryRecord& record = ids_.entry(request.entry_id());
    // An operation on a connection takes effect at once.
    reply.set_status(record.connection_queue
                         ? ENTRY_STATUS_SUCCESS
                         : static_cast<DocaFlowEntryStatus>(doca_flow_pipe_entry_get_status(record.entry)));
}

void FlowTranslator::query_entry(const DocaFlowQueryEntryRequest& request, Reply& reply) {
    const EntryRecord& record = ids_.entry(request.entry_id());
    if (record.connection_queue) return query_connection(record, reply);
    doca_flow_resource_query result{};
    check(doca_flow_resource_query_entry(record.entry, &result));
    copy_counter(result, *reply.mutable_query_stats());
}

}  // namespace softdpu::flow_server
