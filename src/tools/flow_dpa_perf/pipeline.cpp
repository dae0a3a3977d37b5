// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/pipeline.hpp"

#include <arpa/inet.h>

namespace softdpu::dpa_perf {
namespace {

doca_flow_fwd forward_of(doca_flow_fwd_type type) {
    doca_flow_fwd forward{};
    forward.type = type;
    return forward;
}

doca_flow_fwd to_pipe(doca_flow_pipe* pipe) {
    doca_flow_fwd forward = forward_of(DOCA_FLOW_FWD_PIPE);
    forward.next_pipe = pipe;
    return forward;
}

doca_flow_fwd to_port(uint16_t id) {
    doca_flow_fwd forward = forward_of(DOCA_FLOW_FWD_PORT);
    forward.port_id = id;
    return forward;
}

doca_flow_fwd to_queues() {
    static uint16_t queue = 0;
    doca_flow_fwd forward = forward_of(DOCA_FLOW_FWD_RSS);
    forward.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    forward.rss.queues_array = &queue;
    forward.rss.nr_queues = 1;
    return forward;
}

void add_at(doca_flow_port* port, doca_flow_pipe* pipe, uint32_t index, const doca_flow_actions* actions,
            const doca_flow_fwd* forward) {
    check(doca_flow_pipe_hash_add_entry(0, pipe, index, 0, actions, nullptr, forward, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT,
                                        nullptr, nullptr));
    check(doca_flow_entries_process(port, 0, 0, 0));
}

}  // namespace

class Pipeline::PipeBuilder {
public:
    PipeBuilder(doca_flow_port* of_port, const std::string& name,
                doca_flow_pipe_domain domain = DOCA_FLOW_PIPE_DOMAIN_DEFAULT)
        : port(of_port) {
        check(doca_flow_pipe_cfg_create(&cfg, port));
        cleanups_.add([this] { std::ignore = doca_flow_pipe_cfg_destroy(cfg); });
        check(doca_flow_pipe_cfg_set_name(cfg, name.c_str()));
        check(doca_flow_pipe_cfg_set_domain(cfg, domain));
    }

    void make_hash(uint32_t algorithm, size_t size) const {
        check(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_HASH));
        check(doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, algorithm));
        check(doca_flow_pipe_cfg_set_nr_entries(cfg, static_cast<uint32_t>(size)));
    }

    doca_flow_port* port;
    doca_flow_pipe_cfg* cfg = nullptr;

private:
    CleanupStack cleanups_;
};

Pipeline::Pipeline(const FlowPorts& on_ports, const Workload& of_workload, Mode mode)
    : ports(on_ports), workload(of_workload), mode_(mode) {
    create_queues();
    if (workload.pipeline_policy == PipelinePolicy::kResources) create_resources();
    create_exit();
    std::vector<doca_flow_fwd> forwards;
    forwards.reserve(probe_meta(workload.all_tables()));
    for (uint32_t table = 0; table < workload.all_tables(); ++table) forwards.push_back(to_pipe(create_table(table)));

    PipeBuilder spread(ports.active, "SPREAD");
    doca_flow_pipe* any_table = create_hash_pipe(spread, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM, forwards);
    forwards.insert(forwards.begin(), probe_meta(0), to_pipe(any_table));
    PipeBuilder root(ports.active, "ROOT");
    doca_flow_match udp{};
    udp.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_UDP;
    create_root(root, udp, forwards, forward_of(DOCA_FLOW_FWD_DROP));
}

void Pipeline::create_queues() {
    check(doca_flow_dpa_init(ports.process, &context_));
    cleanups_.add([this] { std::ignore = doca_flow_dpa_destroy(context_); });
    if (workload.pipeline_policy == PipelinePolicy::kResources) {
        exports.queue_type = DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE;
    }
    const doca_flow_dpa_queue_cfg cfg{exports.queue_type, workload.queue_size,
                                      static_cast<uint16_t>(workload.num_workers)};
    check(doca_flow_dpa_queues_create(context_, ports.active, &cfg, 1));
}

doca_flow_dpa_addr Pipeline::export_resource(doca_flow_dpa_external_resource_type type, void* resource) {
    doca_flow_dpa_external_resource* exported = nullptr;
    check(doca_flow_dpa_external_resource_export(context_, type, resource, &exported));
    cleanups_.add([this, exported] { std::ignore = doca_flow_dpa_external_resource_destroy(context_, exported); });
    doca_flow_dpa_addr address = 0;
    check(doca_flow_dpa_external_resource_get_device_addr(context_, exported, &address));
    return address;
}

void Pipeline::create_resources() {
    const doca_flow_external_resource_memory_cfg words{workload.all_tables() * workload.table_size,
                                                       DOCA_FLOW_EXTERNAL_RESOURCE_GRANULARITY_64BIT};
    check(doca_flow_external_resource_memory_create(ports.active, &words, &memory_));
    cleanups_.add([this] { std::ignore = doca_flow_external_resource_memory_destroy(memory_); });
    for (uint32_t entry = 0; entry < words.num_resources; ++entry) {
        check(doca_flow_external_resource_memory_update(memory_, entry, selector_of(entry, 0), UINT64_MAX));
    }
    exports.memory = export_resource(DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY, memory_);
    if (workload.algorithm == HashAlgorithm::kIdentity) return;

    doca_flow_external_resource_index_selector_cfg cfg{};
    cfg.num_resources = workload.all_tables();
    check(doca_flow_external_resource_index_selector_create(&cfg, ports.active, &selectors_));
    cleanups_.add([this] { doca_flow_external_resource_index_selector_destroy(selectors_); });
    exports.selectors = export_resource(DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR, selectors_);
}

doca_flow_pipe* Pipeline::create_pipe(const PipeBuilder& config, const doca_flow_fwd& forward,
                                      const doca_flow_fwd& miss) {
    doca_flow_pipe* pipe = nullptr;
    check(doca_flow_pipe_create(config.cfg, &forward, &miss, &pipe));
    cleanups_.add([pipe] { doca_flow_pipe_destroy(pipe); });
    return pipe;
}

/// Creates a hash pipe with one entry for each forward.
doca_flow_pipe* Pipeline::create_hash_pipe(PipeBuilder& config, uint32_t algorithm,
                                           std::span<const doca_flow_fwd> forwards) {
    config.make_hash(algorithm, forwards.size());
    doca_flow_pipe* pipe = create_pipe(config, forward_of(DOCA_FLOW_FWD_CHANGEABLE), forward_of(DOCA_FLOW_FWD_DROP));
    for (uint32_t i = 0; i < forwards.size(); ++i) add_at(config.port, pipe, i, nullptr, &forwards[i]);
    return pipe;
}

/// Creates a root pipe that sends each packet that matches `match` to `by_meta[pkt_meta]`.
void Pipeline::create_root(PipeBuilder& config, doca_flow_match match, std::span<const doca_flow_fwd> by_meta,
                           const doca_flow_fwd& miss) {
    match.meta.pkt_meta = UINT32_MAX;
    check(doca_flow_pipe_cfg_set_is_root(config.cfg, true));
    check(doca_flow_pipe_cfg_set_nr_entries(config.cfg, static_cast<uint32_t>(by_meta.size())));
    check(doca_flow_pipe_cfg_set_match(config.cfg, &match, nullptr));
    doca_flow_pipe* pipe = create_pipe(config, forward_of(DOCA_FLOW_FWD_CHANGEABLE), miss);
    for (uint32_t meta = 0; meta < by_meta.size(); ++meta) {
        match.meta.pkt_meta = htonl(meta);
        check(doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, nullptr, nullptr, &by_meta[meta],
                                             DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, nullptr, nullptr));
        check(doca_flow_entries_process(config.port, 0, 0, 0));
    }
}

doca_flow_pipe* Pipeline::create_table(uint32_t table) {
    const uint32_t first = table * workload.table_size;
    const bool by_identity = workload.algorithm == HashAlgorithm::kIdentity;
    PipeBuilder config(ports.active, fmt::format("TABLE_{}", table));
    config.make_hash(
        by_identity ? DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY : DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM,
        workload.table_size);
    if (by_identity) {
        doca_flow_match field{};
        if (mode_ == Mode::kSelfTest) {
            field.parser_meta.random = UINT16_MAX;
        } else {
            field.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
            field.outer.udp.l4_port.dst_port = UINT16_MAX;
        }
        check(doca_flow_pipe_cfg_set_match(config.cfg, nullptr, &field));
    }
    doca_flow_actions actions{};
    actions.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
    actions.outer.udp.l4_port.src_port = UINT16_MAX;
    doca_flow_actions* const sets[] = {&actions};
    check(doca_flow_pipe_cfg_set_actions(config.cfg, sets, nullptr, nullptr, 1));
    if (memory_ != nullptr) check(softdpu_flow_pipe_cfg_set_memory(config.cfg, memory_, first));
    if (selectors_ != nullptr) check(softdpu_flow_pipe_cfg_set_index_selector(config.cfg, selectors_, table));
    doca_flow_pipe* pipe = create_pipe(config, to_port(ports.out_id()), forward_of(DOCA_FLOW_FWD_DROP));

    doca_flow_dpa_pipe* exported = nullptr;
    if (workload.pipeline_policy == PipelinePolicy::kEntries) {
        check(doca_flow_dpa_pipe_export_prepare(context_, pipe, workload.table_size, &exported));
        cleanups_.add([this, exported] { std::ignore = doca_flow_dpa_pipe_destroy(context_, exported); });
    }
    for (uint32_t index = 0; index < workload.table_size; ++index) {
        actions.outer.udp.l4_port.src_port = htons(selector_of(first + index, 0));
        add_at(ports.active, pipe, index, &actions, nullptr);
    }
    if (exported != nullptr) {
        check(doca_flow_dpa_pipe_export(context_, exported));
        check(doca_flow_dpa_pipe_get_device_addr(context_, exported, &exports.pipes.emplace_back()));
    }
    return pipe;
}

/// The tool observes packets at the queues, because a sink on the wire would replace that of SOFTDPU_PORTS.
void Pipeline::create_exit() {
    doca_flow_fwd ordinary = ports.has_passive ? to_port(ports.out_id()) : forward_of(DOCA_FLOW_FWD_DROP);
    if (mode_ == Mode::kSelfTest) {
        PipeBuilder mirror(ports.out, "MIRROR", DOCA_FLOW_PIPE_DOMAIN_EGRESS);
        const doca_flow_fwd both[] = {to_queues(), ordinary};
        ordinary = to_pipe(create_hash_pipe(mirror, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING, both));
    }
    PipeBuilder root(ports.out, "EXIT", DOCA_FLOW_PIPE_DOMAIN_EGRESS);
    create_root(root, {}, {&ordinary, 1}, to_queues());
}

}  // namespace softdpu::dpa_perf
