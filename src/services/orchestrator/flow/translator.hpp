// SPDX-License-Identifier: Apache-2.0
// Carries out the requests of DOCA 2.5's DocaFlow service on the Flow library. It needs protobuf, but not gRPC.
#pragma once

#include <doca_dev.h>

#include <functional>

#include "runtime/base/mutex.hpp"
#include "services/orchestrator/flow/checks.hpp"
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

    // Each handler fills in the reply, or throws Error. These are in library_calls.cpp.
    void init(const DocaFlowCfg& request, Reply& reply);
    void destroy(const DocaFlowEmptyRequest& request, Reply& reply);
    void shut_down(const DocaFlowEmptyRequest& request, Reply& reply);
    void reject_switch(const google::protobuf::Message& request, Reply& reply);
    void reject_ct(const google::protobuf::Message& request, Reply& reply);
    void start_port(const DocaFlowPortCfg& request, Reply& reply);
    void stop_port(const DocaFlowPort& request, Reply& reply);
    void pair_ports(const DocaFlowPortPairRequest& request, Reply& reply);
    void read_private_data(const DocaFlowPort& request, Reply& reply);
    void configure_shared(const DocaFlowSharedResourceCfgRequest& request, Reply& reply);
    void bind_shared(const DocaFlowSharedResourcesBindRequest& request, Reply& reply);
    void query_shared(const DocaFlowSharedResourcesQueryRequest& request, Reply& reply);
    void get_target(const DocaFlowGetTargetRequest& request, Reply& reply);
    void encode_mpls(const DocaFlowMplsLabelEncodeRequest& request, Reply& reply);
    void decode_mpls(const DocaFlowMplsLabelDecodeRequest& request, Reply& reply);
    void create_geneve_parser(const DocaFlowParserGeneveOptCreateRequest& request, Reply& reply);
    void destroy_geneve_parser(const DocaFlowParserGeneveOptDestroyRequest& request, Reply& reply);

    // pipe_calls.cpp
    void create_pipe(const DocaFlowPipeCreateRequest& request, Reply& reply);
    void destroy_pipe(const DocaFlowPipeDestroyRequest& request, Reply& reply);
    void flush_pipes(const DocaFlowPort& request, Reply& reply);
    void dump_pipe(const DocaFlowPipe& request, Reply& reply);
    void dump_pipes(const DocaFlowPort& request, Reply& reply);
    void query_miss(const DocaFlowPipe& request, Reply& reply);

    // entry_calls.cpp
    void add_basic(const DocaFlowPipeAddEntryRequest& request, Reply& reply);
    void add_control(const DocaFlowPipeControlAddEntryRequest& request, Reply& reply);
    void add_lpm(const DocaFlowPipeLpmAddEntryRequest& request, Reply& reply);
    void add_hash(const DocaFlowPipeHashAddEntryRequest& request, Reply& reply);
    void add_ordered_list(const DocaFlowPipeOrderedListAddEntryRequest& request, Reply& reply);
    void update_basic(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply);
    void update_lpm(const DocaFlowPipeUpdateEntryRequest& request, Reply& reply);
    void remove_entry(const DocaFlowPipeRmEntryRequest& request, Reply& reply);
    void process_entries(const DocaFlowEntriesProcessRequest& request, Reply& reply);
    void age_entries(const DocaFlowAgingHandleRequest& request, Reply& reply);
    void get_status(const DocaFlowPipeEntryGetStatusRequest& request, Reply& reply);
    void query_entry(const DocaFlowQueryEntryRequest& request, Reply& reply);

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
