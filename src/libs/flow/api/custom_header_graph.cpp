// SPDX-License-Identifier: Apache-2.0
// The entry points for the graphs that lead the parser to custom headers.
#include "libs/flow/api/custom_header.hpp"
#include "libs/flow/api/guard.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

struct Bound {
    std::vector<const CustomGraph*> graphs;
    std::shared_ptr<const ParseGraph> compiled;
};

std::map<const Device*, Bound>& bound_graphs() {
    static auto& by_device = *new std::map<const Device*, Bound>;
    return by_device;
}

struct NodeType {
    uint32_t type;
    ParseNode node;
    /// Of the field that names what follows.
    uint8_t bits;
};

constexpr NodeType kNodeTypes[] = {{DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_MAC, kMacNode, 16},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IP, kIpNode, 8},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPV4, kIp4Node, 8},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPV6, kIp6Node, 8},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_GRE, kGreNode, 16},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_UDP, kUdpNode, 16},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_MPLS, kMplsNode, 20},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_TCP, kTcpNode, 16},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_VXLAN_GPE, kGpeNode, 8},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_GENEVE, kGeneveNode, 16},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IPSEC_ESP, kEspNode, 0},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_PSP, kPspNode, 8},
                                   {DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_FLEX, kFirstCustomNode, 0}};

Status lower_end(const doca_flow_custom_header_graph_node_type& type, doca_flow_custom_header* header,
                 CustomArc::End& end, uint32_t& bits) {
    const auto* found = std::ranges::find(kNodeTypes, number_of(type), &NodeType::type);
    if (found == std::end(kNodeTypes))
        return fail(DOCA_ERROR_INVALID_VALUE, "the node's type is {}, which DOCA does not define", number_of(type));
    const bool is_custom = found->node == kFirstCustomNode;
    if (is_custom && header == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "a FLEX node needs a custom header");
    end = {found->node, is_custom ? &self(header) : nullptr};
    bits = is_custom ? end.header->next.width : found->bits;
    return DOCA_SUCCESS;
}

Status check_unbound(const CustomGraph& graph) {
    if (graph.devices.empty()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the graph is bound to a device; call doca_flow_custom_header_graph_unbind");
}

template <class Body>
Status change_arc(ApiCall call, doca_flow_custom_header_graph_arc* arc, Body&& body) {
    return locked(call, [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_unbound(self(arc).graph));
        return body(self(arc));
    });
}

Status compile_graphs(Bound& bound) {
    auto made = std::make_shared<ParseGraph>(ParseGraph::standard());
    std::map<const CustomHeader*, ParseNode> nodes;
    const auto find_node = [&](const CustomArc::End& end, ParseNode& node) {
        if (end.node == kNoNode) return fail(DOCA_ERROR_INVALID_VALUE, "an arc lacks its source or its destination");
        if (end.header != nullptr && !nodes.contains(end.header)) {
            HeaderFormat format;
            SOFTDPU_TRY(end.header->lower(format));
            nodes[end.header] = made->add_node(std::move(format));
        }
        node = end.header != nullptr ? nodes[end.header] : end.node;
        return DOCA_SUCCESS;
    };
    std::set<std::pair<ParseNode, uint32_t>> taken;
    size_t count = 0;
    for (const CustomGraph* graph : bound.graphs) {
        for (const CustomArc& arc : graph->arcs) {
            if (++count > ParseGraph::kMaxCustomArcs)
                return fail(DOCA_ERROR_TOO_BIG, "a device may have {} arcs", ParseGraph::kMaxCustomArcs);
            ParseNode from = kNoNode;
            ParseNode to = kNoNode;
            SOFTDPU_TRY(find_node(arc.from, from));
            SOFTDPU_TRY(find_node(arc.to, to));
            for (const ParseNode each : from == kIpNode ? std::vector{kIp4Node, kIp6Node} : std::vector{from}) {
                if (!taken.emplace(each, arc.value).second)
                    return fail(DOCA_ERROR_ALREADY_EXIST, "two arcs leave one header by the value {}", arc.value);
                made->add_arc(each, arc.value, {to, arc.starts_tunnel});
            }
        }
    }
    bound.compiled = bound.graphs.empty() ? nullptr : std::move(made);
    return DOCA_SUCCESS;
}

Status check_no_port(const Device& device) {
    for (const auto& [id, port] : FlowLibrary::get().ports()) {
        if (&port->device == &device) return fail(DOCA_ERROR_IN_USE, "port {} runs on the device; stop it first", id);
    }
    return DOCA_SUCCESS;
}

}  // namespace

std::shared_ptr<const ParseGraph> flow::parse_graph_of(const Device& device) {
    const auto found = bound_graphs().find(&device);
    return found != bound_graphs().end() ? found->second.compiled : nullptr;
}

doca_error_t doca_flow_custom_header_graph_create(doca_flow_custom_header_graph** graph) {
    return api(NON_NULL(graph), [&] { *graph = new CustomGraph; });
}

doca_error_t doca_flow_custom_header_graph_destroy(doca_flow_custom_header_graph* graph) {
    return cleaning_up(NON_NULL(graph),
                       [&](Lock& /*lock*/) { return delete_if(check_unbound(self(graph)), self(graph)); });
}

doca_error_t doca_flow_custom_header_graph_bind(doca_flow_custom_header_graph* graph, doca_dev* dev) {
    return locked(NON_NULL(graph, dev), [&](Lock& /*lock*/) {
        const Device& device = self(dev);
        SOFTDPU_TRY(device.check_open());
        if (self(graph).devices.contains(&device))
            return fail(DOCA_ERROR_ALREADY_EXIST, "the graph is bound to this device already");
        Bound bound = bound_graphs()[&device];
        bound.graphs.push_back(&self(graph));
        SOFTDPU_TRY(compile_graphs(bound));
        self(graph).devices.insert(&device);
        bound_graphs()[&device] = std::move(bound);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_unbind(doca_flow_custom_header_graph* graph) {
    return cleaning_up(NON_NULL(graph), [&](Lock& /*lock*/) {
        for (const Device* device : self(graph).devices) SOFTDPU_TRY(check_no_port(*device));
        for (const Device* device : std::exchange(self(graph).devices, {})) {
            std::erase(bound_graphs()[device].graphs, &self(graph));
            SOFTDPU_TRY(compile_graphs(bound_graphs()[device]));
        }
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_arc_create(doca_flow_custom_header_graph* graph,
                                                      doca_flow_custom_header_graph_arc** arc) {
    return locked(NON_NULL(graph, arc), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_unbound(self(graph)));
        *arc = &self(graph).arcs.emplace_back(self(graph));
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_arc_destroy(doca_flow_custom_header_graph_arc* arc) {
    return cleaning_up(NON_NULL(arc), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_unbound(self(arc).graph));
        self(arc).graph.arcs.remove_if([&](const CustomArc& each) { return &each == arc; });
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_arc_set_src(doca_flow_custom_header_graph_arc* arc,
                                                       doca_flow_custom_header_graph_node_type type, uint32_t value,
                                                       doca_flow_custom_header* custom) {
    return change_arc(NON_NULL(arc), arc, [&](CustomArc& own) {
        CustomArc::End end;
        uint32_t bits = 0;
        SOFTDPU_TRY(lower_end(type, custom, end, bits));
        if (end.node == kEspNode) return unsupported("an arc from ESP");
        if (value >> bits != 0) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "the value is {}, and the field that names the next header has {} bits", value, bits);
        }
        own.value = value;
        return CustomArc::attach(own.from, end), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_arc_set_dst(doca_flow_custom_header_graph_arc* arc,
                                                       doca_flow_custom_header_graph_node_type type,
                                                       doca_flow_custom_header* custom) {
    return change_arc(NON_NULL(arc), arc, [&](CustomArc& own) {
        CustomArc::End end;
        uint32_t bits = 0;
        SOFTDPU_TRY(lower_end(type, custom, end, bits));
        return CustomArc::attach(own.to, end), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_custom_header_graph_arc_set_transition(doca_flow_custom_header_graph_arc* arc,
                                                              bool starts_tunnel) {
    return change_arc(NON_NULL(arc), arc,
                      [&](CustomArc& own) { return own.starts_tunnel = starts_tunnel, DOCA_SUCCESS; });
}
