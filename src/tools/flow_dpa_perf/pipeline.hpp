// SPDX-License-Identifier: Apache-2.0
// The pipes of a run, and what the DPA reaches of them.
//
//   active port:  ROOT -> SPREAD -> one of the tables -> the other port's egress:  EXIT -> the wire
//                      \-- a probe, to its own table                                   \-- load, probes: the queues
#pragma once

#include <doca_flow_dpa_provider.h>
#include <softdpu/flow_dpa.h>

#include "runtime/base/cleanup_stack.hpp"
#include "tools/flow_dpa_perf/devices.hpp"
#include "tools/flow_dpa_perf/workload.hpp"

namespace softdpu::dpa_perf {

// A packet's `pkt_meta` says what it is for. Only ordinary ones reach a wire.
inline constexpr uint32_t kOrdinaryMeta = 0;
inline constexpr uint32_t kLoadMeta = 1;
constexpr uint32_t probe_meta(uint32_t table) { return 2 + table; }

/// The addresses that device code uses. Worker N uses queue N.
struct DeviceAddresses {
    doca_flow_dpa_queue_type queue_type = DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL;
    std::vector<doca_flow_dpa_addr> pipes;  ///< Under the entries policy, one for each table.
    doca_flow_dpa_addr memory = 0;          ///< Under the resources policy, a word for each entry,
    doca_flow_dpa_addr selectors = 0;       ///< and unless the algorithm is identity, a selector for each table.

    doca_flow_dpa_addr any() const { return pipes.empty() ? memory : pipes.front(); }
};

class Pipeline {
public:
    /// In the self-test, each ordinary packet is mirrored to the queues. The identity algorithm then indexes by the
    /// parser's random number and not by the UDP destination port, so that any traffic reaches every entry.
    enum class Mode : uint8_t { kMeasurement, kSelfTest };

    Pipeline(const FlowPorts& on_ports, const Workload& of_workload, Mode mode = Mode::kMeasurement);

    const FlowPorts& ports;
    const Workload workload;
    DeviceAddresses exports;

private:
    class PipeBuilder;

    void create_queues();
    void create_resources();
    doca_flow_dpa_addr export_resource(doca_flow_dpa_external_resource_type type, void* resource);
    doca_flow_pipe* create_pipe(const PipeBuilder& config, const doca_flow_fwd& forward, const doca_flow_fwd& miss);
    doca_flow_pipe* create_hash_pipe(PipeBuilder& config, uint32_t algorithm, std::span<const doca_flow_fwd> forwards);
    void create_root(PipeBuilder& config, doca_flow_match match, std::span<const doca_flow_fwd> by_meta,
                     const doca_flow_fwd& miss);
    doca_flow_pipe* create_table(uint32_t table);
    void create_exit();

    Mode mode_;
    doca_flow_dpa_ctx* context_ = nullptr;
    doca_flow_external_resource_memory* memory_ = nullptr;
    doca_flow_external_resource_index_selector* selectors_ = nullptr;
    CleanupStack cleanups_;
};

}  // namespace softdpu::dpa_perf
