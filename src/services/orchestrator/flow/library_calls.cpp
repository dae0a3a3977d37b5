// SPDX-License-Identifier: Apache-2.0
// The methods for the library, its ports, its shared resources and its helpers.
#include <doca_flow_ct.h>
#include <unistd.h>

#include <csignal>

#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"
#include "services/orchestrator/flow/completions.hpp"
#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

doca_flow_shared_resource_type shared_type_of(int type) {
    constexpr int kCrypto = 3;
    if (type == kCrypto) throw_unsupported("crypto resources over gRPC, since the contract has no fields for them");
    if (type == SHARED_RESOURCE_MIRROR) throw_unsupported("queries of mirrors");
    return same_enum(type, DOCA_FLOW_SHARED_RESOURCE_RSS, "the resource's type");
}

/// The library takes lists that are neither null nor constant.
uint32_t* copy_ids(RuleBuilder& builder, const google::protobuf::RepeatedField<uint32_t>& ids) {
    check_count(ids.size(), 65536, "the list of ids");
    auto* copy = builder.make<uint32_t>(ids.size());
    std::copy(ids.begin(), ids.end(), copy);
    return copy;
}

}  // namespace

void FlowTranslator::init(const DocaFlowCfg& request, Reply&) {
    doca_flow_cfg* config = nullptr;
    check(doca_flow_cfg_create(&config));
    const Owned<doca_flow_cfg, doca_flow_cfg_destroy> owner(config);
    check(doca_flow_cfg_set_mode_args(config, request.mode_args().c_str()));
    check(doca_flow_cfg_set_pipe_queues(config, narrow<uint16_t>(request.queues(), "queues")));
    if (request.queue_depth() != 0) check(doca_flow_cfg_set_queue_depth(config, request.queue_depth()));
    check(doca_flow_cfg_set_nr_counters(config, request.resource().nb_counters()));
    check(doca_flow_cfg_set_nr_meters(config, request.resource().nb_meters()));
    for (int type = 0; type < std::min(request.nr_shared_resources_size(), SHARED_RESOURCE_RSS + 1); ++type)
        check(doca_flow_cfg_set_nr_shared_resource(config, request.nr_shared_resources(type), shared_type_of(type)));
    check(doca_flow_cfg_set_cb_entry_process(config, on_entry));
    check(doca_flow_cfg_set_cb_pipe_process(config, on_pipe));
    check(doca_flow_init(config));
    initialised_ = true;
    queues_ = request.queues();
    counts_misses_ = (request.flags() & CFG_PIPE_MISS_MON) != 0;
    const bool has_mirrors = request.nr_shared_resources_size() > SHARED_RESOURCE_MIRROR;
    mirrors_.reset(has_mirrors ? request.nr_shared_resources(SHARED_RESOURCE_MIRROR) : 0);
    try {
        if (request.ct_cfg().ByteSizeLong() != 0) start_tracking(request.ct_cfg());
    } catch (...) {
        close();
        throw;
    }
}

void FlowTranslator::close() {
    for (auto& [id, record] : ids_.ports) {
        if (record.geneve_parser != nullptr) std::ignore = doca_flow_parser_geneve_opt_destroy(record.geneve_parser);
    }
    if (std::exchange(initialised_, false)) {
        doca_flow_ct_destroy();
        doca_flow_destroy();
    }
    while (!ids_.ports.empty()) ids_.erase_port(ids_.ports.begin()->first);
    mirrors_.reset(0);
    batches_.clear();
}

void FlowTranslator::destroy(const DocaFlowEmptyRequest&, Reply&) { close(); }

void FlowTranslator::shut_down(const DocaFlowEmptyRequest&, Reply&) { ::kill(::getpid(), SIGTERM); }

void FlowTranslator::get_switch(const DocaFlowEmptyRequest&, Reply& reply) {
    reply.set_switch_port_id(ids_.id_of(doca_flow_port_switch_get(nullptr)));
}

void FlowTranslator::start_port(const DocaFlowPortCfg& request, Reply& reply) {
    same_enum(request.type(), PORT_DPDK_BY_ID, "the port's type");
    const std::optional<uint64_t> index =
        request.devargs().empty() ? request.port_id() : parse_unsigned(trimmed(request.devargs()));
    if (!index) throw_invalid("devargs is {}; it must be the number of a device", quote(request.devargs()));
    if (*index >= devices_.size())
        throw_invalid("there is no device {}; the server has 0 to {}", *index, devices_.size() - 1);
    if (request.port_id() >= UINT16_MAX)
        throw_invalid("port_id is {}, and the most is {}", request.port_id(), UINT16_MAX - 1);

    PortRecord record;
    record.private_size = narrow<uint16_t>(request.priv_data_size(), "priv_data_size");
    doca_flow_port_cfg* config = nullptr;
    check(doca_flow_port_cfg_create(&config));
    const Owned<doca_flow_port_cfg, doca_flow_port_cfg_destroy> owner(config);
    check(doca_flow_port_cfg_set_port_id(config, static_cast<uint16_t>(request.port_id())));
    check(doca_flow_port_cfg_set_priv_data_size(config, record.private_size));
    const auto [device, representor] = devices_[*index];
    check(doca_dev_open(device, &record.device));
    Owned<doca_dev, doca_dev_close> opened(record.device);
    if (representor != nullptr) check(doca_dev_rep_open(representor, &record.representor));
    Owned<doca_dev_rep, doca_dev_rep_close> opened_representor(record.representor);
    check(representor != nullptr ? doca_flow_port_cfg_set_dev_rep(config, record.representor)
                                 : doca_flow_port_cfg_set_dev(config, record.device));
    check(doca_flow_port_cfg_set_actions_mem_size(config, UINT32_MAX));  // The contract has no such limit.
    check(doca_flow_port_start(config, &record.port));
    record.device = opened.release();
    record.representor = opened_representor.release();
    ids_.ports[request.port_id()] = record;
    reply.set_port_id(request.port_id());
}

void FlowTranslator::stop_port(const DocaFlowPort& request, Reply&) {
    PortRecord& record = ids_.port(request.port_id());
    if (record.geneve_parser != nullptr)
        std::ignore = doca_flow_parser_geneve_opt_destroy(std::exchange(record.geneve_parser, nullptr));
    check(doca_flow_port_stop(record.port));
    ids_.erase_port(request.port_id());
}

/// DOCA 2.5 pairs ports in both directions, and 3.3 in one.
void FlowTranslator::pair_ports(const DocaFlowPortPairRequest& request, Reply&) {
    doca_flow_port* one = ids_.port(request.port_id()).port;
    doca_flow_port* other = ids_.port(request.pair_port_id()).port;
    check(doca_flow_port_pair(one, other));
    check(doca_flow_port_pair(other, one));
}

void FlowTranslator::read_private_data(const DocaFlowPort& request, Reply& reply) {
    const PortRecord& record = ids_.port(request.port_id());
    if (record.private_size > 0) reply.set_priv_data(doca_flow_port_priv_data(record.port), record.private_size);
}

void FlowTranslator::configure_shared(const DocaFlowSharedResourceCfgRequest& request, Reply&) {
    if (request.type() == SHARED_RESOURCE_MIRROR) return mirrors_.configure(request.id(), request.cfg().mirror_cfg());
    const doca_flow_shared_resource_type type = shared_type_of(request.type());
    RuleBuilder builder(ids_);
    auto* config = builder.make<doca_flow_shared_resource_cfg>();
    if (type == DOCA_FLOW_SHARED_RESOURCE_METER) config->meter_cfg = meter_of(request.cfg().meter_cfg());
    if (const DocaFlowResourceRSSCfg& rss = request.cfg().rss_cfg(); type == DOCA_FLOW_SHARED_RESOURCE_RSS)
        config->rss_cfg = builder.rss(rss.outer_flags(), rss.inner_flags(), rss.queues_array(), rss.nr_queues());
    check(doca_flow_shared_resource_set_cfg(type, request.id(), config));
}

void FlowTranslator::bind_shared(const DocaFlowSharedResourcesBindRequest& request, Reply&) {
    void* owner = nullptr;
    if (request.has_port_id()) owner = ids_.port(request.port_id()).port;
    if (request.has_pipe_id()) owner = ids_.pipe(request.pipe_id()).pipe;
    if (request.type() == SHARED_RESOURCE_MIRROR) {
        for (const uint32_t id : request.resource_arr()) mirrors_.find(id);
        return;
    }
    RuleBuilder builder(ids_);
    check(doca_flow_shared_resources_bind(shared_type_of(request.type()), copy_ids(builder, request.resource_arr()),
                                          request.resource_arr_size(), owner));
}

void FlowTranslator::copy_counter(const doca_flow_resource_query& from, DocaFlowQuery& to) {
    to.set_total_bytes(from.counter.total_bytes);
    to.set_total_pkts(from.counter.total_pkts);
}

void FlowTranslator::query_shared(const DocaFlowSharedResourcesQueryRequest& request, Reply& reply) {
    RuleBuilder builder(ids_);
    uint32_t* ids = copy_ids(builder, request.res_array());
    auto* results = builder.make<doca_flow_resource_query>(request.res_array_size());
    check(doca_flow_shared_resources_query(shared_type_of(request.type()), ids, results, request.res_array_size()));
    for (int i = 0; i < request.res_array_size(); ++i) copy_counter(results[i], *reply.add_query_results());
}

/// A forward names its target by type, so the reply needs no handle.
void FlowTranslator::get_target(const DocaFlowGetTargetRequest& request, Reply&) {
    doca_flow_target* target = nullptr;
    check(doca_flow_get_target(same_enum(request.type(), DOCA_FLOW_TARGET_KERNEL, "the target's type"), &target));
}

void FlowTranslator::encode_mpls(const DocaFlowMplsLabelEncodeRequest& request, Reply& reply) {
    doca_flow_header_mpls header{};
    check(doca_flow_mpls_label_encode(request.label(), narrow<uint8_t>(request.traffic_class(), "traffic_class"),
                                      narrow<uint8_t>(request.ttl(), "ttl"), request.bottom_of_stack(), &header));
    reply.mutable_mpls()->set_label(header.label);
}

void FlowTranslator::decode_mpls(const DocaFlowMplsLabelDecodeRequest& request, Reply& reply) {
    const doca_flow_header_mpls header{request.mpls().label()};
    uint32_t label = 0;
    uint8_t traffic_class = 0;
    uint8_t ttl = 0;
    bool bottom = false;
    check(doca_flow_mpls_label_decode(&header, &label, &traffic_class, &ttl, &bottom));
    DocaFlowMplsLabelDecodeResponse& parts = *reply.mutable_mpls_label_decode_response();
    parts.set_label(label);
    parts.set_traffic_class(traffic_class);
    parts.set_ttl(ttl);
    parts.set_bottom_of_stack(bottom);
}

void FlowTranslator::create_geneve_parser(const DocaFlowParserGeneveOptCreateRequest& request, Reply&) {
    PortRecord& record = ids_.port(request.port_id());
    if (record.geneve_parser != nullptr) throw Error(DOCA_ERROR_ALREADY_EXIST, "the port has a Geneve parser already");
    check_count(request.tlv_list_size(), DOCA_FLOW_GENEVE_NUM_OF_OPTIONS_MAX, "tlv_list");
    doca_flow_parser_geneve_opt_cfg options[DOCA_FLOW_GENEVE_NUM_OF_OPTIONS_MAX] = {};
    uint8_t count = 0;
    for (const DocaFlowParserGeneveOptCfg& from : request.tlv_list()) {
        doca_flow_parser_geneve_opt_cfg& to = options[count++];
        to.match_on_class_mode =
            same_enum(from.match_on_class_mode(), DOCA_FLOW_PARSER_GENEVE_OPT_MODE_MATCHABLE, "match_on_class_mode");
        to.option_class = narrow<uint16_t>(from.option_class(), "option_class");
        to.option_type = narrow<uint8_t>(from.option_type(), "option_type");
        to.option_len = narrow<uint8_t>(from.option_len(), "option_len");
        check_count(from.data_mask_size(), std::size(to.data_mask), "data_mask");
        std::ranges::copy(from.data_mask(), to.data_mask);
    }
    check(doca_flow_parser_geneve_opt_create(record.port, options, count, &record.geneve_parser));
}

void FlowTranslator::destroy_geneve_parser(const DocaFlowParserGeneveOptDestroyRequest& request, Reply&) {
    PortRecord& record = ids_.port(request.port_id());
    if (record.geneve_parser == nullptr) throw Error(DOCA_ERROR_NOT_FOUND, "the port has no Geneve parser");
    check(doca_flow_parser_geneve_opt_destroy(record.geneve_parser));
    record.geneve_parser = nullptr;
}

}  // namespace softdpu::flow_server
