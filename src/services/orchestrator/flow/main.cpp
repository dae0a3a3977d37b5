// SPDX-License-Identifier: Apache-2.0
// doca_flow_grpc: serves DOCA 2.5's DocaFlow service on the Flow library.
#include <doca_argp.h>
#include <softdpu/grpc.h>

#include "runtime/base/process.hpp"
#include "services/orchestrator/flow/arguments.hpp"
#include "services/orchestrator/flow/service.hpp"

namespace softdpu::flow_server {
namespace {

constexpr uint16_t kDefaultPort = 53000;

int serve(int argc, char** argv) {
    const sigset_t endings = block_signals({SIGINT, SIGTERM});

    Arguments arguments;
    if (!arguments.read(argc, argv)) return 2;
    const std::vector<doca_devinfo*> devices = arguments.devices();
    FlowService service(devices);
    void* const services[] = {static_cast<grpc::Service*>(&service)};
    softdpu_grpc_config config{};
    must(doca_argp_get_grpc_addr(&config.address));
    config.default_port = kDefaultPort;
    config.services = services;
    config.service_count = 1;
    softdpu_grpc_server* server = nullptr;
    must(softdpu_grpc_start(&config, &server));
    std::printf("serving DocaFlow on %s, with %zu devices\n", config.address, devices.size());
    std::fflush(stdout);
    int number = 0;
    ::sigwait(&endings, &number);
    while (softdpu_grpc_stop(server) == DOCA_ERROR_TIME_OUT) {
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace softdpu::flow_server

int main(int argc, char** argv) try {
    return softdpu::flow_server::serve(argc, argv);
} catch (const softdpu::flow_server::Refusal&) {
    return EXIT_FAILURE;
}
