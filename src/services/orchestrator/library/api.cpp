// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <softdpu/grpc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "common.grpc.pb.h"
#include "runtime/base/api.hpp"
#include "runtime/base/text.hpp"
#include "services/orchestrator/guard/guard_settings.hpp"
#include "services/orchestrator/server/grpc_server.hpp"

using namespace softdpu;
using namespace softdpu::orchestrator;

struct softdpu_grpc_server final : DocaOrchestration::Service {
    explicit softdpu_grpc_server(const AdmissionPolicy& admission) : server(admission) {}

    grpc::Status HealthCheck(grpc::ServerContext* context, const HealthCheckReq*, HealthCheckResp*) override {
        context->AddTrailingMetadata(kGuardedTrailer, "1");
        return {};
    }
    grpc::Status Destroy(grpc::ServerContext*, const DestroyReq*, DestroyResp*) override {
        on_destroy != nullptr ? on_destroy(cookie) : static_cast<void>(::kill(::getpid(), SIGTERM));
        return {};
    }

    void (*on_destroy)(void*) = nullptr;
    void* cookie = nullptr;
    const pid_t owner = ::getpid();
    FailOnce stop_timed_out;
    GrpcServer server;
};

namespace {

/// gRPC's threads do not survive a fork, and its descriptors would be shared with the parent's servers.
std::atomic<int> running_servers = 0;
std::atomic<pid_t> serving_process = 0;

void serve_daemon_socket(GrpcServer& server) {
    const char* inode = std::getenv(kDaemonSocketVariable);
    struct stat file{};
    if (inode == nullptr || ::fstat(kDaemonSocketFd, &file) != 0 || !S_ISSOCK(file.st_mode) ||
        parse_unsigned(inode) != file.st_ino) {
        return;
    }
    if (static std::atomic_flag taken; taken.test_and_set()) return;
    ::fcntl(kDaemonSocketFd, F_SETFD, FD_CLOEXEC);
    server.adopt(kDaemonSocketFd);
}

AdmissionPolicy inherited_policy() {
    AdmissionPolicy admission = AdmissionPolicy::from_environment();
    if (const std::optional<GuardSettings> guard = GuardSettings::inherited()) {
        admission.user = guard->user;
        admission.section = "its listener's section of doca_grpc's configuration";
    }
    return admission;
}

}  // namespace

doca_error_t softdpu_grpc_start(const softdpu_grpc_config* config, softdpu_grpc_server** server) {
    return api(NON_NULL(config, server), [&] {
        if (config->address == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the address is null");
        if (running_servers > 0 && serving_process != ::getpid())
            return fail(DOCA_ERROR_BAD_STATE, "this process was forked while a server ran; fork before starting one");
        HostPort address = parse_server_address(
            config->address, config->default_port != 0 ? std::optional(config->default_port) : std::nullopt);
        if (address.port == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the port is 0, so no client could know it");
        const AdmissionPolicy admission = inherited_policy();
        admission.check(address);
        auto made = std::make_unique<softdpu_grpc_server>(admission);
        made->on_destroy = config->on_destroy;
        made->cookie = config->cookie;
        std::vector<grpc::Service*> services{made.get()};
        for (size_t i = 0; i < config->service_count; ++i) {
            if (config->services == nullptr || config->services[i] == nullptr)
                return fail(DOCA_ERROR_INVALID_VALUE, "service {} is null", i);
            services.push_back(static_cast<grpc::Service*>(config->services[i]));
        }
        SOFTDPU_TRY(made->server.start(address, services, [](const std::string& text) {
            const CallScope scope("softdpu_grpc");
            warn("{}", text);
        }));
        if (const std::string warning = admission.warning(address); !warning.empty()) warn("{}", warning);
        serve_daemon_socket(made->server);
        serving_process = made->owner;
        ++running_servers;
        *server = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t softdpu_grpc_stop(softdpu_grpc_server* server) {
    return api(NON_NULL(server), [&] {
        if (server->owner != ::getpid()) {
            server->server.close_inherited();
            return DOCA_SUCCESS;
        }
        if (!server->server.stop()) {
            return server->stop_timed_out(DOCA_ERROR_TIME_OUT,
                                          "the port is closed, but a handler has not returned; keep its "
                                          "service and cookie until this call succeeds, or exit");
        }
        delete server;
        --running_servers;
        return DOCA_SUCCESS;
    });
}
