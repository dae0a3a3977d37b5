// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/rule_builder.hpp"

#include <arpa/inet.h>

#include "services/orchestrator/flow/checks.hpp"

namespace softdpu::flow_server {
namespace {

doca_flow_desc_field field_of(const DocaFlowActionDescField& from) {
    return {from.field_string().empty() ? nullptr : from.field_string().c_str(), from.bit_offset()};
}

}  // namespace

doca_flow_meter_color color_of(int color) {
    constexpr doca_flow_meter_color kColors[] = {DOCA_FLOW_METER_COLOR_GREEN, DOCA_FLOW_METER_COLOR_YELLOW,
                                                 DOCA_FLOW_METER_COLOR_RED};
    return kColors[same_enum(color, METER_COLOR_RED, "the meter's colour")];
}

doca_flow_resource_meter_cfg meter_of(const DocaFlowResourceMeterCfg& from) {
    doca_flow_resource_meter_cfg to{};
    to.limit_type = same_enum(from.limit_type(), DOCA_FLOW_METER_LIMIT_TYPE_PACKETS, "limit_type");
    to.color_mode = same_enum(from.color_mode(), DOCA_FLOW_METER_COLOR_MODE_AWARE, "color_mode");
    to.alg = same_enum(from.alg(), DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115, "alg");
    to.cir = from.cir();
    to.cbs = from.cbs();
    if (to.alg == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2697) to.rfc2697 = {from.rfc2697().ebs()};
    if (to.alg == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2698) to.rfc2698 = {from.rfc2698().pir(), from.rfc2698().pbs()};
    if (to.alg == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115) to.rfc4115 = {from.rfc4115().eir(), from.rfc4115().ebs()};
    return to;
}

ActionShape shape_of(const DocaFlowActions& actions, const DocaFlowActionDescs& descs) {
    // Without a descriptor, a decap is L2 unless it gives a new Ethernet header, and an encap is L2 if it is VXLAN.
    ActionShape shape{actions.decap(), actions.outer().eth().ByteSizeLong() == 0, actions.encap_exist(),
                      actions.encap().tun().type() == TUN_VXLAN};
    for (const DocaFlowActionDesc& desc : descs.desc_array()) {
        if (desc.type() == ACTION_DECAP_ENCAP) shape.decap_is_l2 = shape.encap_is_l2 = desc.decap_encap().is_l2();
    }
    return shape;
}

doca_flow_match* RuleBuilder::match(const DocaFlowMatch& from) {
    if (is_absent(from)) return nullptr;
    auto* to = make<doca_flow_match>();
    fill(from, *to);
    return to;
}

doca_flow_match* RuleBuilder::entry_match(const DocaFlowMatch& from, const PipeRecord& pipe) {
    auto* to = make<doca_flow_match>();
    fill(from, *to);
    if (pipe.matches_color)
        to->parser_meta.meter_color = pipe.fixed_color ? *pipe.fixed_color : color_of(from.parser_meta().meter_color());
    return to;
}

doca_flow_actions* RuleBuilder::actions(const DocaFlowActions& from, const ActionShape& shape) {
    if (is_absent(from)) return nullptr;
    doca_flow_actions& to = *make<doca_flow_actions>();
    fill(from.meta(), to.meta);
    fill(from.outer(), to.outer);
    fill(from.tun(), to.tun);
    to.pop_vlan = from.pop();
    if (shape.decap) {
        to.decap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        to.decap_cfg.is_l2 = shape.decap_is_l2;
    }
    if (shape.decap && !shape.decap_is_l2) {
        to.decap_cfg.eth = std::exchange(to.outer.eth, {});
        to.decap_cfg.l2_valid_headers = std::exchange(to.outer.l2_valid_headers, 0);
        std::ranges::swap(to.decap_cfg.eth_vlan, to.outer.eth_vlan);
        if (to.decap_cfg.eth.type == 0 && to.outer.l3_type != DOCA_FLOW_L3_TYPE_NONE) {
            const bool is_ip4 = to.outer.l3_type == DOCA_FLOW_L3_TYPE_IP4;
            to.decap_cfg.eth.type = htons(is_ip4 ? DOCA_FLOW_ETHER_TYPE_IPV4 : DOCA_FLOW_ETHER_TYPE_IPV6);
        }
    }
    if (shape.encap) {
        to.encap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        to.encap_cfg.is_l2 = shape.encap_is_l2;
        fill(from.encap().outer(), to.encap_cfg.encap.outer);
        fill(from.encap().tun(), to.encap_cfg.encap.tun);
    }
    to.has_push = from.push_exist();
    if (from.push_exist() || from.has_push()) {
        to.push.type = same_enum(from.push().type(), DOCA_FLOW_PUSH_ACTION_VLAN, "push.type");
        to.push.vlan = {htons(DOCA_FLOW_ETHER_TYPE_VLAN),
                        {narrow<uint16_t>(from.push().vlan().tci(), "push.vlan.tci")}};
    }
    return &to;
}

doca_flow_action_descs* RuleBuilder::descs(const DocaFlowActionDescs& from) {
    check_count(from.desc_array_size(), UINT8_MAX, "desc_array");
    auto* to = make<doca_flow_action_descs>();
    to->desc_array = make<doca_flow_action_desc>(from.desc_array_size());
    for (const DocaFlowActionDesc& desc : from.desc_array()) {
        if (desc.type() == ACTION_DECAP_ENCAP) continue;
        const DocaFlowActionFieldOp& operation = desc.field_op();
        to->desc_array[to->nb_action_desc++] = {
            same_enum(desc.type(), DOCA_FLOW_ACTION_COPY, "the descriptor's type"),
            {field_of(operation.src()), field_of(operation.dst()), operation.width()}};
    }
    return to->nb_action_desc > 0 ? to : nullptr;
}

doca_flow_monitor* RuleBuilder::monitor(const DocaFlowMonitor& from) {
    if (is_absent(from)) return nullptr;
    doca_flow_monitor& to = *make<doca_flow_monitor>();
    to.meter_type = same_enum(from.meter_type(), DOCA_FLOW_RESOURCE_TYPE_NON_SHARED, "meter_type");
    if (from.has_non_shared_params()) {
        const NonSharedMeterParams& meter = from.non_shared_params();
        to.non_shared_meter = {same_enum(meter.limit_type(), DOCA_FLOW_METER_LIMIT_TYPE_PACKETS, "limit_type"),
                               meter.cir(), meter.cbs()};
    } else if (from.has_shared_params() || to.meter_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        to.shared_meter = {from.shared_params().shared_meter_id(), color_of(from.shared_params().meter_init_color())};
    }
    to.counter_type = same_enum(from.counter_type(), DOCA_FLOW_RESOURCE_TYPE_NON_SHARED, "counter_type");
    to.shared_counter.shared_counter_id = from.shared_counter().shared_counter_id();
    to.aging_sec = from.aging_enabled() && from.aging() == 0 ? UINT32_MAX : from.aging();
    return &to;
}

doca_flow_resource_rss_cfg RuleBuilder::rss(uint32_t outer_flags, uint32_t inner_flags,
                                            const google::protobuf::RepeatedField<uint32_t>& queues, uint32_t count) {
    doca_flow_resource_rss_cfg to{outer_flags, inner_flags, make<uint16_t>(queues.size()), queues.size(), {}};
    for (int i = 0; i < queues.size(); ++i) to.queues_array[i] = narrow<uint16_t>(queues[i], "an RSS queue");
    if (count == UINT32_MAX) {
        to.nr_queues = -1;
    } else if (count != 0 && count != static_cast<uint32_t>(queues.size())) {
        throw_invalid("the number of RSS queues is {}, and {} are given", count, queues.size());
    }
    return to;
}

doca_flow_pipe* RuleBuilder::pipe_or_null(uint64_t id) { return id != 0 ? ids_.pipe(id).pipe : nullptr; }

doca_flow_fwd* RuleBuilder::forward(const DocaFlowFwd& from) {
    if (is_absent(from)) return nullptr;
    doca_flow_fwd& to = *make<doca_flow_fwd>();
    to.type = same_enum(from.type(), DOCA_FLOW_FWD_ORDERED_LIST_PIPE, "fwd.type");
    if (to.type == DOCA_FLOW_FWD_PORT) to.port_id = narrow<uint16_t>(from.port_id(), "fwd.port_id");
    if (to.type == DOCA_FLOW_FWD_PIPE) to.next_pipe = pipe_or_null(from.next_pipe_id());
    if (to.type == DOCA_FLOW_FWD_ORDERED_LIST_PIPE)
        to.ordered_list_pipe = {pipe_or_null(from.ordered_list_pipe()), from.idx()};
    if (to.type == DOCA_FLOW_FWD_TARGET)
        check(doca_flow_get_target(same_enum(from.target_type(), DOCA_FLOW_TARGET_KERNEL, "target_type"), &to.target));
    if (to.type == DOCA_FLOW_FWD_RSS && from.rss_queues().empty() && from.num_of_queues() == 0) {
        to.rss_type = DOCA_FLOW_RESOURCE_TYPE_SHARED;
        to.shared_rss_id = from.shared_rss_id();
    } else if (to.type == DOCA_FLOW_FWD_RSS) {
        to.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        to.rss = rss(from.rss_outer_flags(), from.rss_inner_flags(), from.rss_queues(), from.num_of_queues());
    }
    return &to;
}

doca_flow_ordered_list* RuleBuilder::ordered_list(const DocaFlowOrderedList& from, std::vector<ActionShape>& shapes) {
    const int count = from.elements_size();
    check_count(count, 32, "the ordered list");
    if (from.types_size() != count)
        throw_invalid("the ordered list has {} elements and {} types", count, from.types_size());
    auto* to = make<doca_flow_ordered_list>();
    *to = {from.idx(), 0, make<doca_flow_ordered_list_element>(count)};
    size_t actions_seen = 0;
    for (int i = 0; i < count; ++i) {
        doca_flow_ordered_list_element& element = to->elements[to->size++];
        const auto type = same_enum(from.types(i), ORDERED_LIST_ELEMENT_MONITOR, "the element's type");
        if (type == ORDERED_LIST_ELEMENT_MONITOR) {
            if (from.elements(i).monitor().shared_mirror_id() != 0) throw_unsupported("mirrors in ordered lists");
            element.type = DOCA_FLOW_ORDERED_LIST_ELEMENT_MONITOR;
            element.monitor = monitor(from.elements(i).monitor());
            continue;
        }
        // In 3.3, actions and the descriptors that follow them are one element.
        const bool has_actions = type == ORDERED_LIST_ELEMENT_ACTIONS;
        const DocaFlowActions& given = has_actions ? from.elements(i).actions() : DocaFlowActions::default_instance();
        if (has_actions && i + 1 < count && from.types(i + 1) == ORDERED_LIST_ELEMENT_ACTION_DESCS) ++i;
        const DocaFlowActionDescs& described = from.types(i) == ORDERED_LIST_ELEMENT_ACTION_DESCS
                                                   ? from.elements(i).action_descs()
                                                   : DocaFlowActionDescs::default_instance();
        if (actions_seen == shapes.size()) shapes.push_back(shape_of(given, described));
        element.type = DOCA_FLOW_ORDERED_LIST_ELEMENT_ACTIONS;
        element.actions = is_absent(given) ? make<doca_flow_actions>() : actions(given, shapes[actions_seen]);
        element.action_descs = descs(described);
        ++actions_seen;
    }
    return to;
}

}  // namespace softdpu::flow_server
