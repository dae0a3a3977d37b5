// SPDX-License-Identifier: Apache-2.0
// doca_flow_grpc: serves DOCA 2.5's DocaFlow service on the Flow library.
#include <doca_argp.h>
#include <softdpu/grpc.h>

#include "doca_flow.grpc.pb.h"
#include "runtime/base/log_backend.hpp"
#include "runtime/base/process.hpp"
#include "services/orchestrator/flow/options.hpp"
#include "services/orchestrator/flow/translator.hpp"
#include "softdpu_flow_rules.grpc.pb.h"

namespace softdpu::flow_server {
namespace {

constexpr uint16_t kDefaultPort = 53000;

/// Passes a gRPC call to the translator. A failure travels in the reply, so gRPC's status is always OK.
#define SOFTDPU_METHOD(name, Request, handler, Response)                                        \
    grpc::Status name(grpc::ServerContext*, const Request* request, Response* reply) override { \
        translator.serve(#name, *reply, [&] { translator.handler(*request, *reply); });         \
        return {};                                                                              \
    }

struct FlowService final : DocaFlow::Service {
    explicit FlowService(FlowTranslator& own) : translator(own) {}
    SOFTDPU_FLOW_METHODS(SOFTDPU_METHOD)
    FlowTranslator& translator;
};

struct RulesService final : v1::FlowRules::Service {
    explicit RulesService(FlowTranslator& own) : translator(own) {}
    SOFTDPU_RULES_METHODS(SOFTDPU_METHOD)
    FlowTranslator& translator;
};

#undef SOFTDPU_METHOD

int serve(int argc, char** argv) {
    const sigset_t stop_signals = block_signals({SIGINT, SIGTERM});

    FlowServerOptions options;
    if (!options.read(argc, argv)) return 2;
    const std::vector<PortDevice> devices = options.devices();
    sdk_log().add(descriptor_sink(STDERR_FILENO));
    FlowTranslator translator(devices);
    FlowService flow(translator);
    RulesService rules(translator);
    void* const services[] = {static_cast<grpc::Service*>(&flow), static_cast<grpc::Service*>(&rules)};
    softdpu_grpc_config config{};
    check(doca_argp_get_grpc_addr(&config.address));
    config.default_port = kDefaultPort;
    config.services = services;
    config.service_count = std::size(services);
    softdpu_grpc_server* server = nullptr;
    check(softdpu_grpc_start(&config, &server));
    std::printf("serving DocaFlow on %s, with %zu devices\n", config.address, devices.size());
    std::fflush(stdout);
    int number = 0;
    ::sigwait(&stop_signals, &number);
    while (softdpu_grpc_stop(server) == DOCA_ERROR_TIME_OUT) {
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace softdpu::flow_server

int main(int argc, char** argv) try {
    return softdpu::flow_server::serve(argc, argv);
} catch (const softdpu::Error& error) {
    std::ignore = softdpu::flow_server::report(error);
    return EXIT_FAILURE;
}
