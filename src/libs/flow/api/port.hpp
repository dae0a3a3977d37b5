// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow.h>

#include "libs/flow/engine/port.hpp"

namespace softdpu::flow {
class ApiPort;
struct DpaOps;
}  // namespace softdpu::flow
struct doca_flow_port : softdpu::Handle<doca_flow_port, softdpu::flow::ApiPort> {};

namespace softdpu::flow {

/// A port, with what only DOCA's calls know of it.
class ApiPort final : public doca_flow_port, public Port {
public:
    struct ConnectionForward {
        doca_flow_fwd fwd;
        /// Null unless it leads to a pipe.
        Ref<Pipe> target;
    };

    ApiPort(const PortSpec& spec, const LibrarySpec& library, std::shared_ptr<ResourcePool> common, const DpaOps& ops)
        : Port(spec, library, std::move(common), handle_of<doca_flow_port>(this)), dpa_ops(ops) {}

    bool offers_connections(const Pipe& target) const override;
    void forget_connection_forwards() override { connection_forwards.clear(); }

    std::vector<doca_flow_parser_geneve_opt_cfg> geneve_options;
    std::vector<uint8_t> private_data;
    bool counts_default_misses = false;
    bool offloads_sequence_numbers = true;
    const Ref<PspReceiver> psp_receiver{new PspReceiver};
    /// Those that connections may have. A handle is an index, plus 1.
    std::vector<ConnectionForward> connection_forwards;

    // For the DPA provider.
    const DpaOps& dpa_ops;
    std::atomic<bool> has_dpa_queues{false};
};

inline ApiPort& api_port(Port& port) { return static_cast<ApiPort&>(port); }

}  // namespace softdpu::flow
