// SPDX-License-Identifier: Apache-2.0
// The library, its ports, its shared resources and its helpers.
#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"
#include "services/orchestrator/flow/session.hpp"

namespace softdpu::flow_server {
namespace {

doca_flow_shared_resource_type shared_type_of(int type) {
    if (type == SHARED_RESOURCE_MIRROR) lack("mirrors");
    return same_enum(type, DOCA_FLOW_SHARED_RESOURCE_RSS, "the resource's type");
}

/// The library takes lists that are neither null nor constant.
uint32_t* copy_ids(Rules& rules, const google::protobuf::RepeatedField<uint32_t>& ids) {
    check_count(ids.size(), 65536, "the list of ids");
    auto* copy = rules.make<uint32_t>(ids.size());
    std::copy(ids.begin(), ids.end(), copy);
    return copy;
}

}  // namespace

void Session::init(const DocaFlowCfg& request, Reply&) {
    if (request.ct_cfg().ByteSizeLong() != 0) lack("connection tracking");
    doca_flow_cfg* config = nullptr;
    must(doca_flow_cfg_create(&config));
    const std::shared_ptr<doca_flow_cfg> owner(config, doca_flow_cfg_destroy);
    must(doca_flow_cfg_set_mode_args(config, request.mode_args().c_str()));
    must(doca_flow_cfg_set_pipe_queues(config, narrow<uint16_t>(request.queues(), "queues")));
    if (request.queue_depth() != 0) must(doca_flow_cfg_set_queue_depth(config, request.queue_depth()));
    must(doca_flow_cfg_set_nr_counters(config, request.resource().nb_counters()));
    must(doca_flow_cfg_set_nr_meters(config, request.resource().nb_meters()));
    for (int type = 0; type < std::min(request.nr_shared_resources_size(), SHARED_RESOURCE_RSS + 1); ++type)
        must(doca_flow_cfg_set_nr_shared_resource(config, request.nr_shared_resources(type), shared_type_of(type)));
    must(doca_flow_cfg_set_cb_entry_process(config, on_entry));
    must(doca_flow_cfg_set_cb_pipe_process(config, on_pipe));
    must(doca_flow_init(config));
    initialised_ = true;
    queues_ = request.queues();
    counts_misses_ = (request.flags() & CFG_PIPE_MISS_MON) != 0;
}

void Session::close() {
    for (auto& [id, record] : objects_.ports) {
        if (record.geneve_parser != nullptr) doca_flow_parser_geneve_opt_destroy(record.geneve_parser);
    }
    if (std::exchange(initialised_, false)) doca_flow_destroy();
    while (!objects_.ports.empty()) objects_.forget_port(objects_.ports.begin()->first);
}

void Session::destroy(const DocaFlowEmptyRequest&, Reply&) { close(); }

void Session::start_port(const DocaFlowPortCfg& request, Reply& reply) {
    same_enum(request.type(), PORT_DPDK_BY_ID, "the port's type");
    const std::optional<uint64_t> index =
        request.devargs().empty() ? request.port_id() : parse_unsigned(trimmed(request.devargs()));
    if (!index) refuse("devargs is {}; it must be the number of a device", quote(request.devargs()));
    if (*index >= devices_.size()) refuse("there is no device {}; the server has 0 to {}", *index, devices_.size() - 1);
    if (request.port_id() >= UINT16_MAX) refuse("port_id is {}, and the most is {}", request.port_id(), UINT16_MAX - 1);

    PortRecord record;
    record.private_size = narrow<uint16_t>(request.priv_data_size(), "priv_data_size");
    doca_flow_port_cfg* config = nullptr;
    must(doca_flow_port_cfg_create(&config));
    const std::shared_ptr<doca_flow_port_cfg> owner(config, doca_flow_port_cfg_destroy);
    must(doca_flow_port_cfg_set_port_id(config, static_cast<uint16_t>(request.port_id())));
    must(doca_flow_port_cfg_set_priv_data_size(config, record.private_size));
    must(doca_dev_open(devices_[*index], &record.device));
    Owned<doca_dev, doca_dev_close> opened(record.device);
    must(doca_flow_port_cfg_set_dev(config, record.device));
    must(doca_flow_port_start(config, &record.port));
    record.device = opened.release();
    objects_.ports[request.port_id()] = record;
    reply.set_port_id(request.port_id());
}

void Session::stop_port(const DocaFlowPort& request, Reply&) {
    PortRecord& record = objects_.port(request.port_id());
    if (record.geneve_parser != nullptr)
        doca_flow_parser_geneve_opt_destroy(std::exchange(record.geneve_parser, nullptr));
    must(doca_flow_port_stop(record.port));
    objects_.forget_port(request.port_id());
}

/// In 2.5 a pair holds both ways.
void Session::pair_ports(const DocaFlowPortPairRequest& request, Reply&) {
    doca_flow_port* one = objects_.port(request.port_id()).port;
    doca_flow_port* other = objects_.port(request.pair_port_id()).port;
    must(doca_flow_port_pair(one, other));
    must(doca_flow_port_pair(other, one));
}

void Session::read_private_data(const DocaFlowPort& request, Reply& reply) {
    const PortRecord& record = objects_.port(request.port_id());
    if (record.private_size > 0) reply.set_priv_data(doca_flow_port_priv_data(record.port), record.private_size);
}

void Session::configure_shared(const DocaFlowSharedResourceCfgRequest& request, Reply&) {
    const doca_flow_shared_resource_type type = shared_type_of(request.type());
    Rules rules(objects_);
    auto* config = rules.make<doca_flow_shared_resource_cfg>();
    if (type == DOCA_FLOW_SHARED_RESOURCE_METER) config->meter_cfg = meter_of(request.cfg().meter_cfg());
    if (const DocaFlowResourceRSSCfg& rss = request.cfg().rss_cfg(); type == DOCA_FLOW_SHARED_RESOURCE_RSS)
        config->rss_cfg = rules.rss(rss.outer_flags(), rss.inner_flags(), rss.queues_array(), rss.nr_queues());
    must(doca_flow_shared_resource_set_cfg(type, request.id(), config));
}

void Session::bind_shared(const DocaFlowSharedResourcesBindRequest& request, Reply&) {
    void* owner = nullptr;
    if (request.has_port_id()) owner = objects_.port(request.port_id()).port;
    if (request.has_pipe_id()) owner = objects_.pipe(request.pipe_id()).pipe;
    Rules rules(objects_);
    must(doca_flow_shared_resources_bind(shared_type_of(request.type()), copy_ids(rules, request.resource_arr()),
                                         request.resource_arr_size(), owner));
}

void Session::put(const doca_flow_resource_query& from, DocaFlowQuery& to) {
    to.set_total_bytes(from.counter.total_bytes);
    to.set_total_pkts(from.counter.total_pkts);
}

void Session::query_shared(const DocaFlowSharedResourcesQueryRequest& request, Reply& reply) {
    Rules rules(objects_);
    uint32_t* ids = copy_ids(rules, request.res_array());
    auto* results = rules.make<doca_flow_resource_query>(request.res_array_size());
    must(doca_flow_shared_resources_query(shared_type_of(request.type()), ids, results, request.res_array_size()));
    for (int i = 0; i < request.res_array_size(); ++i) put(results[i], *reply.add_query_results());
}

/// A forward names its target by type, so no handle goes back.
void Session::get_target(const DocaFlowGetTargetRequest& request, Reply&) {
    doca_flow_target* target = nullptr;
    must(doca_flow_get_target(same_enum(request.type(), DOCA_FLOW_TARGET_KERNEL, "the target's type"), &target));
}

void Session::encode_mpls(const DocaFlowMplsLabelEncodeRequest& request, Reply& reply) {
    doca_flow_header_mpls header{};
    must(doca_flow_mpls_label_encode(request.label(), narrow<uint8_t>(request.traffic_class(), "traffic_class"),
                                     narrow<uint8_t>(request.ttl(), "ttl"), request.bottom_of_stack(), &header));
    reply.mutable_mpls()->set_label(header.label);
}

void Session::decode_mpls(const DocaFlowMplsLabelDecodeRequest& request, Reply& reply) {
    const doca_flow_header_mpls header{request.mpls().label()};
    uint32_t label = 0;
    uint8_t traffic_class = 0;
    uint8_t ttl = 0;
    bool bottom = false;
    must(doca_flow_mpls_label_decode(&header, &label, &traffic_class, &ttl, &bottom));
    DocaFlowMplsLabelDecodeResponse& parts = *reply.mutable_mpls_label_decode_response();
    parts.set_label(label);
    parts.set_traffic_class(traffic_class);
    parts.set_ttl(ttl);
    parts.set_bottom_of_stack(bottom);
}

void Session::create_geneve_parser(const DocaFlowParserGeneveOptCreateRequest& request, Reply&) {
    PortRecord& record = objects_.port(request.port_id());
    if (record.geneve_parser != nullptr) must(fail(DOCA_ERROR_ALREADY_EXIST, "the port has a Geneve parser already"));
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
    must(doca_flow_parser_geneve_opt_create(record.port, options, count, &record.geneve_parser));
}

void Session::destroy_geneve_parser(const DocaFlowParserGeneveOptDestroyRequest& request, Reply&) {
    PortRecord& record = objects_.port(request.port_id());
    if (record.geneve_parser == nullptr) must(fail(DOCA_ERROR_NOT_FOUND, "the port has no Geneve parser"));
    must(doca_flow_parser_geneve_opt_destroy(record.geneve_parser));
    record.geneve_parser = nullptr;
}

}  // namespace softdpu::flow_server
