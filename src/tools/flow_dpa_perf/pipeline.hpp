// SPDX-License-Identifier: Apache-2.0
// The pipes of a run, and what the DPA reaches of them.
//
//   active port:  ROOT -> SPREAD -> one of the tables -> the other port's egress:  EXIT -> the wire
//                      \-- a probe, to its own table                                   \-- load and probes, to the
//                      queues
#pragma once

#include <doca_flow_dpa_provider.h>
#include <softdpu/flow_dpa.h>

#include "runtime/base/clean_ups.hpp"
#include "tools/flow_dpa_perf/devices.hpp"
#include "tools/flow_dpa_perf/workload.hpp"

namespace softdpu::dpa_perf {

// A packet's `pkt_meta` says what it is for. Only ordinary ones reach a wire.
inline constexpr uint32_t kOrdinaryMeta = 0;
inline constexpr uint32_t kLoadMeta = 1;
constexpr uint32_t probe_meta(uint32_t table) { return 2 + table; }

/// What device code needs. Each worker has the queue of its number.
struct Exports {
    doca_flow_dpa_queue_type queue_type = DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL;
    std::vector<doca_flow_dpa_addr> pipes;  ///< Under the entries policy, one for each table.
    doca_flow_dpa_addr memory = 0;          ///< Under the resources policy, a word for each entry,
    doca_flow_dpa_addr selectors = 0;       ///< and unless the algorithm is identity, a selector for each table.

    doca_flow_dpa_addr any() const { return pipes.empty() ? memory : pipes.front(); }
};

class Pipeline {
public:
    /// For the self-test, the queues get a copy of each ordinary packet that leaves, and identity takes the parser's
    /// random number rather than the UDP destination port, so that any stream of packets meets every entry.
    enum class Purpose : uint8_t { kMeasurement, kSelfTest };

    Pipeline(const Ports& on_ports, const Workload& of_workload, Purpose purpose = Purpose::kMeasurement);

    const Ports& ports;
    const Workload workload;
    Exports exports;

private:
    class PipeConfig;

    void create_queues();
    void create_resources();
    doca_flow_dpa_addr export_resource(doca_flow_dpa_external_resource_type type, void* resource);
    doca_flow_pipe* create_pipe(const PipeConfig& config, const doca_flow_fwd& forward, const doca_flow_fwd& miss);
    doca_flow_pipe* create_fan(PipeConfig& config, uint32_t algorithm, std::span<const doca_flow_fwd> forwards);
    void create_root(PipeConfig& config, doca_flow_match match, std::span<const doca_flow_fwd> by_meta,
                     const doca_flow_fwd& miss);
    doca_flow_pipe* create_table(uint32_t table);
    void create_exit();

    Purpose purpose_;
    doca_flow_dpa_ctx* context_ = nullptr;
    doca_flow_external_resource_memory* memory_ = nullptr;
    doca_flow_external_resource_index_selector* selectors_ = nullptr;
    CleanUps clean_ups_;
};

}  // namespace softdpu::dpa_perf
