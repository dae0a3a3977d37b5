// SPDX-License-Identifier: Apache-2.0
// DocaFlow's methods, each of which takes the lock, runs a call of the session, and turns its outcome into a reply.
#pragma once

#include <unistd.h>

#include <csignal>

#include "doca_flow.grpc.pb.h"
#include "runtime/base/log_backend.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"
#include "services/orchestrator/flow/session.hpp"

namespace softdpu::flow_server {

class FlowService final : public DocaFlow::Service {
public:
    explicit FlowService(std::vector<doca_devinfo*> devices) : session_(std::move(devices)) {
        sdk_log().add(descriptor_sink(STDERR_FILENO));
        sdk_log().add(
            [](uint32_t /*level*/, std::string_view line) {
                if (logged_ != nullptr && logged_->size() < kMaxMessageSize)
                    *logged_ += line.substr(line.find("] ") + 2);
            },
            {DOCA_LOG_LEVEL_CRIT, DOCA_LOG_LEVEL_WARNING});
    }

#define METHOD(name, Request, body)                                                          \
    grpc::Status name(grpc::ServerContext*, const Request* request, Reply* reply) override { \
        static_cast<void>(request);                                                          \
        return answer(#name, *reply, [&] { body; });                                         \
    }
#define SERVE(name, Request, call) METHOD(DocaFlow##name, ::DocaFlow##Request, session_.call(*request, *reply))

    SERVE(Init, Cfg, init)
    SERVE(Destroy, EmptyRequest, destroy)
    METHOD(ShutdownServer, DocaFlowEmptyRequest, ::kill(::getpid(), SIGTERM))
    SERVE(PortStart, PortCfg, start_port)
    SERVE(PortStop, Port, stop_port)
    SERVE(PortPair, PortPairRequest, pair_ports)
    SERVE(PortPrivData, Port, read_private_data)
    SERVE(PortPipesFlush, Port, flush_pipes)
    SERVE(PortPipesDump, Port, dump_pipes)
    SERVE(SharedResourceCfg, SharedResourceCfgRequest, configure_shared)
    SERVE(SharedResourcesBind, SharedResourcesBindRequest, bind_shared)
    SERVE(SharedResourcesQuery, SharedResourcesQueryRequest, query_shared)
    SERVE(PipeCreate, PipeCreateRequest, create_pipe)
    SERVE(PipeDestroy, PipeDestroyRequest, destroy_pipe)
    SERVE(PipeDump, Pipe, dump_pipe)
    SERVE(QueryPipeMiss, Pipe, query_miss)
    SERVE(PipeAddEntry, PipeAddEntryRequest, add_basic)
    SERVE(PipeControlAddEntry, PipeControlAddEntryRequest, add_control)
    SERVE(PipeLpmAddEntry, PipeLpmAddEntryRequest, add_lpm)
    SERVE(PipeHashAddEntry, PipeHashAddEntryRequest, add_hash)
    SERVE(PipeOrderedListAddEntry, PipeOrderedListAddEntryRequest, add_ordered_list)
    SERVE(PipeUpdateEntry, PipeUpdateEntryRequest, update_basic)
    SERVE(PipeLpmUpdateEntry, PipeUpdateEntryRequest, update_lpm)
    SERVE(PipeRmEntry, PipeRmEntryRequest, remove_entry)
    SERVE(EntriesProcess, EntriesProcessRequest, process_entries)
    SERVE(AgingHandle, AgingHandleRequest, age_entries)
    SERVE(PipeEntryGetStatus, PipeEntryGetStatusRequest, get_status)
    SERVE(QueryEntry, QueryEntryRequest, query_entry)
    SERVE(GetTarget, GetTargetRequest, get_target)
    SERVE(MplsLabelEncode, MplsLabelEncodeRequest, encode_mpls)
    SERVE(MplsLabelDecode, MplsLabelDecodeRequest, decode_mpls)
    SERVE(ParserGeneveOptCreate, ParserGeneveOptCreateRequest, create_geneve_parser)
    SERVE(ParserGeneveOptDestroy, ParserGeneveOptDestroyRequest, destroy_geneve_parser)
    METHOD(DocaFlowPortSwitchGet, DocaFlowEmptyRequest, lack("Flow's switch mode"))
    METHOD(DocaFlowCtAddEntry, DocaFlowCtAddEntryRequest, lack("connection tracking"))
    METHOD(DocaFlowCtUpdateEntry, DocaFlowCtUpdateEntryRequest, lack("connection tracking"))
    METHOD(DocaFlowCtRmEntry, DocaFlowCtRmEntryRequest, lack("connection tracking"))
    METHOD(DocaFlowCtGetEntry, DocaFlowCtGetEntryRequest, lack("connection tracking"))

#undef SERVE
#undef METHOD

private:
    static constexpr size_t kMaxMessageSize = 4096;

    template <class Body>
    grpc::Status answer(const char* name, Reply& reply, Body body) {
        const CallScope scope(name);
        std::string message;
        logged_ = &message;
        doca_error_t status = DOCA_SUCCESS;
        try {
            const MutexLock lock(mutex_);
            body();
        } catch (const Refusal& refusal) {
            status = refusal.status;
        } catch (const std::bad_alloc&) {
            status = DOCA_ERROR_NO_MEMORY;
        }
        logged_ = nullptr;
        reply.set_success(status == DOCA_SUCCESS);
        reply.set_result(status);
        // The library logs some refusals only the first time.
        if (message.empty() && status != DOCA_SUCCESS) message = status_name(status);
        if (!message.empty()) reply.set_message(valid_utf8(trimmed(message)));
        return {};
    }

    /// Takes what the library logs during this thread's call.
    static inline thread_local std::string* logged_ = nullptr;

    /// Held while a body uses `session_`, which the analysis cannot see.
    Mutex mutex_;
    Session session_;
};

}  // namespace softdpu::flow_server
