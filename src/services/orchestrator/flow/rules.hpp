// SPDX-License-Identifier: Apache-2.0
// From the messages' rules, which are DOCA 2.5's, to the structs of 3.3.
#pragma once

#include <memory>

#include "services/orchestrator/flow/headers.hpp"
#include "services/orchestrator/flow/objects.hpp"

namespace softdpu::flow_server {

doca_flow_meter_color color_of(int color);
doca_flow_resource_meter_cfg meter_of(const DocaFlowResourceMeterCfg& from);
/// `descs` may say whether a tunnel carries whole frames.
ActionShape shape_of(const DocaFlowActions& actions, const DocaFlowActionDescs& descs);

/// Owns the structs that it makes for one call. They may point into the request. An absent message gives null.
class Rules {
public:
    explicit Rules(Objects& objects) : objects_(objects) {}

    doca_flow_match* match(const DocaFlowMatch& from);
    /// Never null, and with the colour that the pipe wants.
    doca_flow_match* entry_match(const DocaFlowMatch& from, const PipeRecord& pipe);
    doca_flow_actions* actions(const DocaFlowActions& from, const ActionShape& shape);
    doca_flow_action_descs* descs(const DocaFlowActionDescs& from);
    doca_flow_monitor* monitor(const DocaFlowMonitor& from);
    doca_flow_fwd* forward(const DocaFlowFwd& from);
    doca_flow_resource_rss_cfg rss(uint32_t outer_flags, uint32_t inner_flags,
                                   const google::protobuf::RepeatedField<uint32_t>& queues, uint32_t count);
    /// A pipe's list comes with `shapes` empty, and fills it.
    doca_flow_ordered_list* ordered_list(const DocaFlowOrderedList& from, std::vector<ActionShape>& shapes);

    /// Zeroed.
    template <class T>
    T* make(size_t count = 1) {
        void* memory = std::calloc(std::max<size_t>(count, 1), sizeof(T));
        if (memory == nullptr) throw std::bad_alloc();
        return static_cast<T*>(owned_.emplace_back(memory, std::free).get());
    }

private:
    doca_flow_pipe* pipe_or_open(uint64_t id);

    Objects& objects_;
    std::vector<std::unique_ptr<void, void (*)(void*)>> owned_;
};

}  // namespace softdpu::flow_server
