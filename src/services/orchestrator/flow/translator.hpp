// SPDX-License-Identifier: Apache-2.0
// Carries out the requests of DOCA 2.5's DocaFlow service on the Flow library. It needs protobuf, but not gRPC.
#pragma once

#include <doca_dev.h>

#include <functional>

#include "runtime/base/mutex.hpp"
#include "services/orchestrator/flow/checks.hpp"
#include "services/orchestrator/flow/methods.hpp"
#include "services/orchestrator/flow/rule_builder.hpp"

namespace softdpu::flow_server {

using Reply = DocaFlowResponse;

/// A process has only one, since the Flow library is global.
class FlowTranslator {
public:
    /// A port's number is its index in `devices`.
    explicit FlowTranslator(std::vector<doca_devinfo*> devices);
    FlowTranslator(const FlowTranslator&) = delete;
    FlowTranslator& operator=(const FlowTranslator&) = delete;
    ~FlowTranslator() { close(); }

    /// Runs `handler`, which calls one of the handlers below, and puts its status and all that it logs in `reply`.
    /// Thread-safe: calls take turns.
    void serve(const char* method, Reply& reply, const std::function<void()>& handler);

    /// Each handler fills in the reply, or throws Error. They are in library_calls.cpp, pipe_calls.cpp and
    /// entry_calls.cpp.
#define SOFTDPU_HANDLER(name, Request, handler) void handler(const ::Request& request, Reply& reply);
    SOFTDPU_FLOW_METHODS(SOFTDPU_HANDLER)
#undef SOFTDPU_HANDLER

private:
    static void on_entry(doca_flow_pipe_entry* entry, uint16_t queue, doca_flow_entry_status status,
                         doca_flow_entry_op operation, void* context);
    static void on_pipe(doca_flow_pipe* pipe, doca_flow_pipe_status status, doca_flow_pipe_op operation, void* context);
    static void copy_counter(const doca_flow_resource_query& from, DocaFlowQuery& to);

    void close();
    /// `add(pipe, context, &entry)` calls the library.
    template <class Add>
    void add_entry(uint64_t pipe_id, Reply& reply, Add add);
    void update(decltype(doca_flow_pipe_basic_update_entry) call, const DocaFlowPipeUpdateEntryRequest& request,
                Reply& reply);

    static inline FlowTranslator* instance_ = nullptr;

    /// Guards all the other members.
    Mutex mutex_;
    std::vector<doca_devinfo*> devices_;
    IdTable ids_;
    bool initialised_ = false;
    uint32_t queues_ = 0;
    bool counts_misses_ = false;
    bool pipe_was_destroyed_ = false;
    /// The reply to which `on_entry` adds, during EntriesProcess and AgingHandle.
    Reply* current_reply_ = nullptr;
};

}  // namespace softdpu::flow_server
