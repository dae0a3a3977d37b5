// SPDX-License-Identifier: Apache-2.0
// One address of the daemon, with its two services.
#pragma once

#include "doca_grpc_orchestrator.grpc.pb.h"
#include "services/orchestrator/daemon/roster.hpp"
#include "services/orchestrator/server/server.hpp"
#include "softdpu_instances.grpc.pb.h"

namespace softdpu::orchestrator {

class Listener final : DocaOrchestrator::Service, v1::Instances::Service {
public:
    Listener(ListenerConfig config, const Options& options)
        : config_(std::move(config)), roster_(config_, options), server_(config_.admission) {}

    softdpu::Status start();
    const Address& address() const { return config_.address; }
    Roster& roster() { return roster_; }

private:
    using Context = grpc::ServerContext;

    grpc::Status GetProgramList(Context*, const ProgramListReq*, ProgramList* list) override;
    grpc::Status Create(Context* context, const Args* request, RichStatus* reply) override;
    grpc::Status Destroy(Context*, const Uid* request, ::Status* reply) override;
    grpc::Status Start(Context* context, const v1::StartRequest* request, RichStatus* reply) override;
    grpc::Status List(Context*, const v1::ListRequest*, v1::InstanceList* list) override;
    grpc::Status GetLog(Context*, const Uid* request, v1::Log* reply) override;

    grpc::Status create(Context& context, std::string_view name, std::vector<std::string> arguments, uint32_t port,
                        RichStatus& reply);

    ListenerConfig config_;
    Roster roster_;
    Server server_;
};

}  // namespace softdpu::orchestrator
