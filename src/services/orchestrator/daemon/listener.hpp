// SPDX-License-Identifier: Apache-2.0
// One address of the daemon, with its two services.
#pragma once

#include "doca_grpc_orchestrator.grpc.pb.h"
#include "services/orchestrator/daemon/instance_table.hpp"
#include "services/orchestrator/server/grpc_server.hpp"
#include "softdpu_instances.grpc.pb.h"

namespace softdpu::orchestrator {

class DaemonListener final : DocaOrchestrator::Service, v1::Instances::Service {
public:
    DaemonListener(ListenerConfig config, const DaemonOptions& options)
        : config_(std::move(config)), instances_(config_, options), server_(config_.admission) {}

    softdpu::Status start();
    const HostPort& address() const { return config_.address; }
    InstanceTable& instances() { return instances_; }

private:
    grpc::Status GetProgramList(grpc::ServerContext*, const ProgramListReq*, ProgramList* list) override;
    grpc::Status Create(grpc::ServerContext* context, const Args* request, RichStatus* reply) override;
    grpc::Status Destroy(grpc::ServerContext*, const Uid* request, ::Status* reply) override;
    grpc::Status Start(grpc::ServerContext* context, const v1::StartRequest* request, RichStatus* reply) override;
    grpc::Status List(grpc::ServerContext*, const v1::ListRequest*, v1::InstanceList* list) override;
    grpc::Status GetLog(grpc::ServerContext*, const Uid* request, v1::Log* reply) override;

    grpc::Status create(grpc::ServerContext& context, std::string_view name, std::vector<std::string> arguments,
                        uint32_t port, RichStatus& reply);

    ListenerConfig config_;
    InstanceTable instances_;
    GrpcServer server_;
};

}  // namespace softdpu::orchestrator
