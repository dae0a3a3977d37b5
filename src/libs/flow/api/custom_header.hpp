// SPDX-License-Identifier: Apache-2.0
// The objects by which a program describes its own headers. All need the rule lock exclusively.
#pragma once

#include <doca_flow_custom_header.h>
#include <doca_flow_custom_header_graph.h>

#include <list>
#include <memory>
#include <set>

#include "libs/flow/packet/field.hpp"
#include "libs/flow/packet/parse_graph.hpp"
#include "runtime/base/api.hpp"
#include "runtime/device/device.hpp"

namespace softdpu::flow {
class CustomSampler;
struct CustomHeader;
class CustomArc;
struct CustomGraph;
}  // namespace softdpu::flow
struct doca_flow_custom_header_sampler
    : softdpu::Handle<doca_flow_custom_header_sampler, softdpu::flow::CustomSampler> {};
struct doca_flow_custom_header : softdpu::Handle<doca_flow_custom_header, softdpu::flow::CustomHeader> {};
struct doca_flow_custom_header_graph_arc
    : softdpu::Handle<doca_flow_custom_header_graph_arc, softdpu::flow::CustomArc> {};
struct doca_flow_custom_header_graph : softdpu::Handle<doca_flow_custom_header_graph, softdpu::flow::CustomGraph> {};

namespace softdpu::flow {

/// The prefixes of a field's name in definitions.
inline constexpr std::string_view kMatchPrefix = "match.packet.";
inline constexpr std::string_view kActionsPrefix = "actions.packet.";

/// Holds one of the process's kSamples headers, and its field.
class CustomSampler : public doca_flow_custom_header_sampler {
public:
    CustomSampler(CustomHeader& owner, size_t free_number);
    CustomSampler(const CustomSampler&) = delete;
    CustomSampler& operator=(const CustomSampler&) = delete;
    ~CustomSampler();

    /// FULL if all are taken.
    static Status find_free_number(size_t& number);
    /// In bits.
    void place(uint32_t new_offset, uint32_t new_width);

    CustomHeader& header;
    const size_t number;
    const std::string match_name;
    const std::string valid_name;
    const std::string action_name;
    uint32_t offset = 0;
    uint32_t width = 0;
    Sample sample;
};

struct CustomHeader : doca_flow_custom_header {
    /// BAD_STATE while an arc has it.
    Status check_changeable() const;
    /// Checks that the settings make a header.
    Status lower(HeaderFormat& made) const;

    Length length;
    BitField next;
    HeaderFormat::Options options;
    std::list<CustomSampler> samplers;
    uint32_t arcs = 0;
};

class CustomArc : public doca_flow_custom_header_graph_arc {
public:
    /// For a custom header, `node` is kFirstCustomNode.
    struct End {
        ParseNode node = kNoNode;
        CustomHeader* header = nullptr;
    };

    explicit CustomArc(CustomGraph& owner) : graph(owner) {}
    CustomArc(const CustomArc&) = delete;
    CustomArc& operator=(const CustomArc&) = delete;
    ~CustomArc() {
        attach(from, {});
        attach(to, {});
    }

    static void attach(End& end, End given) {
        if (given.header != nullptr) ++given.header->arcs;
        if (end.header != nullptr) --end.header->arcs;
        end = given;
    }

    CustomGraph& graph;
    End from;
    End to;
    uint32_t value = 0;
    bool starts_tunnel = false;
};

struct CustomGraph : doca_flow_custom_header_graph {
    std::list<CustomArc> arcs;
    std::set<const Device*> devices;
};

/// The standard graph with all that are bound to the device, or null if none is.
std::shared_ptr<const ParseGraph> parse_graph_of(const Device& device);

}  // namespace softdpu::flow
