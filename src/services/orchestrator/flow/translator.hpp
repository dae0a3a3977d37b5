// SPDX-License-Identifier: Apache-2.0
// Carries out the requests of DOCA 2.5's DocaFlow service, and of our FlowRules, on the Flow library. It needs
// protobuf, but not gRPC.
#pragma once

#include <doca_dev.h>

#include <functional>

#include "runtime/base/mutex.hpp"
#include "services/orchestrator/flow/checks.hpp"
#include "services/orchestrator/flow/methods.hpp"
#include "services/orchestrator/flow/mirrors.hpp"
#include "services/orchestrator/flow/port_device.hpp"
#include "services/orchestrator/flow/rule_builder.hpp"
#include "softdpu_flow_rules.pb.h"

namespace softdpu::flow_server {

using Reply = DocaFlowResponse;
using BatchReply = v1::BatchResponse;

template <class Request>
uint16_t queue_of(const Request& request) {
    if constexpr (requires { request.pipe_queue_id(); }) {
        return narrow<uint16_t>(request.pipe_queue_id(), "pipe_queue_id");
    } else {
        return narrow<uint16_t>(request.pipe_queue(), "pipe_queue");
    }
}

/// Why this thread's last call failed with `status`, fit for a reply.
std::string last_cause(softdpu::Status status);
/// Keeps what this thread's request has logged so far out of its reply.
void forget_log();

/// A process has only one, since the Flow library is global.
class FlowTranslator {
public:
    /// A port's number is its index in `devices`.
    explicit FlowTranslator(std::vector<PortDevice> devices);
    FlowTranslator(const FlowTranslator&) = delete;
    FlowTranslator& operator=(const FlowTranslator&) = delete;
    ~FlowTranslator() { close(); }

    /// Runs `handler`, which calls one of the handlers below, and puts its status and all that it logs in `reply`.
    /// Thread-safe: calls take turns.
    template <class AnyReply>
    void serve(const char* method, AnyReply& reply, const std::function<void()>& handler) {
        std::string message;
        const softdpu::Status status = run(method, handler, message);
        reply.set_message(std::move(message));
        reply.set_success(status == DOCA_SUCCESS);
        reply.set_result(status);
    }

    /// Each handler fills in the reply, or throws Error. They are in the files *_calls.cpp.
#define SOFTDPU_HANDLER(name, Request, handler, Response) void handler(const Request& request, Response& reply);
    SOFTDPU_FLOW_METHODS(SOFTDPU_HANDLER)
    SOFTDPU_RULES_METHODS(SOFTDPU_HANDLER)
#undef SOFTDPU_HANDLER

private:
    struct EntryParts;
    /// A recent batch that had a token.
    struct Batch {
        uint64_t token;
        size_t digest;
        BatchReply reply;
    };

    static void on_pipe(doca_flow_pipe* pipe, doca_flow_pipe_status status, doca_flow_pipe_op operation, void* context);
    static void copy_counter(const doca_flow_resource_query& from, DocaFlowQuery& to);

    softdpu::Status run(const char* method, const std::function<void()>& handler, std::string& message);
    void close();
    void start_tracking(const DocaFlowCtCfg& from);
    /// `add(pipe, context, &entry)` calls the library.
    template <class Add>
    void add_entry(uint64_t pipe_id, std::shared_ptr<MirrorRoute> route, Reply& reply, Add add);
    void update(decltype(doca_flow_pipe_basic_update_entry) call, const DocaFlowPipeUpdateEntryRequest& request,
                Reply& reply);
    /// For an entry or a connection.
    void remove(uint64_t id, uint16_t queue);
    void query_connection(const EntryRecord& record, Reply& reply);
    /// Calls `run`, which fills the reply's lists, unless the token is known. Throws Error if any entry failed.
    void run_batch(const google::protobuf::Message& request, uint64_t token, int count, BatchReply& reply,
                   const std::function<void()>& run);

    static inline FlowTranslator* instance_ = nullptr;

    /// Guards all the other members.
    Mutex mutex_;
    std::vector<PortDevice> devices_;
    IdTable ids_;
    Mirrors mirrors_{ids_};
    std::deque<Batch> batches_;
    bool initialised_ = false;
    /// Those of pipes, and then those of connections.
    uint32_t queues_ = 0;
    bool counts_misses_ = false;
    bool pipe_was_destroyed_ = false;
};

}  // namespace softdpu::flow_server
