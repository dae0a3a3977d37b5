// SPDX-License-Identifier: Apache-2.0
// doca_flow_grpc: serves DOCA 2.5's DocaFlow service on the Flow library.
#include <doca_argp.h>
#include <softdpu/grpc.h>

#include "doca_flow.grpc.pb.h"
#include "runtime/base/log_backend.hpp"
#include "runtime/base/process.hpp"
#include "services/orchestrator/flow/options.hpp"
#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

constexpr uint16_t kDefaultPort = 53000;

/// Passes each gRPC call to the translator. A failure travels in the reply, so gRPC's status is always OK.
class FlowService final : public DocaFlow::Service {
public:
    explicit FlowService(std::vector<doca_devinfo*> devices) : translator_(std::move(devices)) {}

#define SOFTDPU_METHOD(name, Request, handler)                                                 \
    grpc::Status name(grpc::ServerContext*, const ::Request* request, Reply* reply) override { \
        translator_.serve(#name, *reply, [&] { translator_.handler(*request, *reply); });      \
        return {};                                                                             \
    }
    SOFTDPU_FLOW_METHODS(SOFTDPU_METHOD)
#undef SOFTDPU_METHOD

private:
    FlowTranslator translator_;
};

int serve(int argc, char** argv) {
    const sigset_t stop_signals = block_signals({SIGINT, SIGTERM});

    FlowServerOptions options;
    if (!options.read(argc, argv)) return 2;
    const std::vector<doca_devinfo*> devices = options.devices();
    sdk_log().add(descriptor_sink(STDERR_FILENO));
    FlowService service(devices);
    void* const services[] = {static_cast<grpc::Service*>(&service)};
    softdpu_grpc_config config{};
    check(doca_argp_get_grpc_addr(&config.address));
    config.default_port = kDefaultPort;
    config.services = services;
    config.service_count = 1;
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
