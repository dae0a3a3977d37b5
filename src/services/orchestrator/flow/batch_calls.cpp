// SPDX-License-Identifier: Apache-2.0
// The methods for many entries at once. Each entry goes through the handler of its single call.
#include "services/orchestrator/flow/columns.hpp"
#include "services/orchestrator/flow/completions.hpp"
#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

constexpr int kMaxBatch = 65'536;
constexpr int kMaxRefusals = 100;
constexpr size_t kRememberedBatches = 16;

/// Runs one entry's operation, and notes its result.
template <class Operation>
void attempt(BatchReply& reply, Operation operation) {
    const softdpu::Status status = status_of(operation);
    if (status != DOCA_SUCCESS && reply.refusals_size() < kMaxRefusals) {
        v1::Refusal& refusal = *reply.add_refusals();
        refusal.set_index(reply.results_size());
        refusal.set_message(last_cause(status));
    }
    reply.add_results(status);
}

/// Runs an operation that takes a place in the queue, and processes it. The client gets no report of it, and still
/// gets those of its own operations.
template <class Operation>
void complete(PortRecord& port, uint16_t queue, Operation operation) {
    settle(port, queue);
    operation();
    settle(port, queue);
    port.unreported[queue].pop_back();
}

/// Calls `visit(request, handler)`.
template <class Visit>
void visit_request(const v1::Addition& addition, Visit visit) {
    switch (addition.request_case()) {
        case v1::Addition::kBasic:
            return visit(addition.basic(), &FlowTranslator::add_basic);
        case v1::Addition::kControl:
            return visit(addition.control(), &FlowTranslator::add_control);
        case v1::Addition::kLpm:
            return visit(addition.lpm(), &FlowTranslator::add_lpm);
        case v1::Addition::kHash:
            return visit(addition.hash(), &FlowTranslator::add_hash);
        case v1::Addition::kOrderedList:
            return visit(addition.ordered_list(), &FlowTranslator::add_ordered_list);
        case v1::Addition::kAcl:
            return visit(addition.acl(), &FlowTranslator::add_acl);
        case v1::Addition::kConnection:
            return visit(addition.connection(), &FlowTranslator::add_connection);
        case v1::Addition::REQUEST_NOT_SET:
            throw_invalid("an item of entries has no request");
    }
}

/// Refuses what is wrong with the request as a whole, and gives the number of its entries.
int count_entries(const v1::AddEntriesRequest& request) {
    int count = 0;
    for (const v1::Addition& addition : request.entries()) {
        count += count_rows(addition);
        visit_request(addition, [&](const auto& given, auto /*handler*/) {
            if (addition.columns().empty()) return;
            auto trial = given;
            const RowWriter writer(addition.columns(), trial);
        });
    }
    return count;
}

}  // namespace

void FlowTranslator::run_batch(const google::protobuf::Message& request, uint64_t token, int count, BatchReply& reply,
                               const std::function<void()>& run) {
    check_count(count, kMaxBatch, "the batch");
    const size_t digest = token != 0 ? std::hash<std::string>()(request.SerializeAsString()) : 0;
    if (const auto earlier = std::ranges::find(batches_, token, &Batch::token); earlier != batches_.end()) {
        if (earlier->digest != digest) throw_invalid("the token {} belongs to a different request", token);
        reply = earlier->reply;
    } else {
        // So that no entry is left without its result.
        reply.mutable_results()->Reserve(count);
        reply.mutable_entry_ids()->Reserve(count);
        run();
        if (token != 0) batches_.push_back({token, digest, reply});
        if (batches_.size() > kRememberedBatches) batches_.pop_front();
    }
    if (reply.refusals().empty()) return;
    const v1::Refusal& first = reply.refusals(0);
    forget_log();
    throw Error(static_cast<doca_error_t>(reply.results(static_cast<int>(first.index()))),
                "{} of {} entries failed, and the first is number {}: {}",
                count - std::ranges::count(reply.results(), DOCA_SUCCESS), count, first.index(), first.message());
}

void FlowTranslator::add_entries(const v1::AddEntriesRequest& request, BatchReply& reply) {
    Reply added;
    const auto add = [&](const auto& entry, auto handler) {
        added.set_entry_id(0);
        attempt(reply, [&] {
            complete(ids_.port(ids_.pipe(entry.pipe_id()).port_id), queue_of(entry),
                     [&] { (this->*handler)(entry, added); });
        });
        reply.add_entry_ids(added.entry_id());
    };
    run_batch(request, request.token(), count_entries(request), reply, [&] {
        for (const v1::Addition& addition : request.entries()) {
            visit_request(addition, [&](const auto& given, auto handler) {
                if (addition.columns().empty()) return add(given, handler);
                auto entry = given;
                const RowWriter writer(addition.columns(), entry);
                for (int row = 0, rows = count_rows(addition); row < rows; ++row) {
                    writer.write(row);
                    add(entry, handler);
                }
            });
        }
    });
}

void FlowTranslator::remove_entries(const v1::RemoveEntriesRequest& request, BatchReply& reply) {
    const uint16_t given_queue = queue_of(request);
    run_batch(request, request.token(), request.entry_ids_size(), reply, [&] {
        for (const uint64_t id : request.entry_ids()) {
            attempt(reply, [&] {
                const EntryRecord& record = ids_.entry(id);
                const uint16_t queue = record.connection_queue.value_or(given_queue);
                complete(ids_.port(ids_.pipe(record.pipe_id).port_id), queue, [&] { remove(id, queue); });
            });
        }
    });
}

}  // namespace softdpu::flow_server
