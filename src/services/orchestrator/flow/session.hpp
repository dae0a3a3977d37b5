// SPDX-License-Identifier: Apache-2.0
// What the calls of the Flow service do. One thread at a time. Each throws a Refusal, or fills in the reply.
#pragma once

#include <doca_dev.h>

#include "services/orchestrator/flow/refusal.hpp"
#include "services/orchestrator/flow/rules.hpp"

namespace softdpu::flow_server {

using Reply = DocaFlowResponse;

/// There is one, as there is one Flow library.
class Session {
public:
    /// A port's number is its place among `devices`.
    explicit Session(std::vector<doca_devinfo*> devices) : devices_(std::move(devices)) { instance_ = this; }
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { close(); }

    // library_calls.cpp
    void init(const DocaFlowCfg& request, Reply& reply);
    void destroy(const DocaFlowEmptyRequest& request, Reply& reply);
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
    static void put(const doca_flow_resource_query& from, DocaFlowQuery& to);

    void close();
    /// `add(pipe, context, &entry)` calls the library.
    template <class Add>
    void add_entry(uint64_t pipe_id, Reply& reply, Add add);
    void update(decltype(doca_flow_pipe_basic_update_entry) call, const DocaFlowPipeUpdateEntryRequest& request,
                Reply& reply);

    static inline Session* instance_ = nullptr;

    std::vector<doca_devinfo*> devices_;
    Objects objects_;
    bool initialised_ = false;
    uint32_t queues_ = 0;
    bool counts_misses_ = false;
    bool pipe_was_destroyed_ = false;
    /// Where the entry callback reports, during the calls that it reports for.
    Reply* listening_ = nullptr;
};

}  // namespace softdpu::flow_server
