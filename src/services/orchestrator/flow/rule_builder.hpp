// SPDX-License-Identifier: Apache-2.0
// Translates rules from DOCA 2.5's messages to 3.3's structs.
#pragma once

#include <cstdlib>

#include "doca_flow.pb.h"
#include "runtime/base/owned.hpp"
#include "services/orchestrator/flow/id_table.hpp"

namespace softdpu::flow_server {

/// The getter of a field that is not set gives the type's default instance.
template <class Message>
bool is_absent(const Message& message) {
    return &message == &Message::default_instance();
}

// These six, in headers.cpp, fill a zeroed struct with header fields.
void fill_ip6(const google::protobuf::RepeatedField<uint32_t>& from, doca_be32_t (&to)[4], const char* name);
void fill(const DocaFlowHeaderL4Port& from, doca_flow_header_l4_port& to);
void fill(const DocaFlowHeaderFormat& from, doca_flow_header_format& to);
void fill(const DocaFlowTun& from, doca_flow_tun& to);
void fill(const DocaFlowMeta& from, doca_flow_meta& to);
/// Leaves out the meter's colour, whose encoding depends on the pipe.
void fill(const DocaFlowMatch& from, doca_flow_match& to);

doca_flow_meter_color color_of(int color);
doca_flow_resource_meter_cfg meter_of(const DocaFlowResourceMeterCfg& from);
/// `descs` may say whether a tunnel carries whole frames.
ActionShape shape_of(const DocaFlowActions& actions, const DocaFlowActionDescs& descs);

/// Owns the structs that it makes for one call. They may point into the request. An absent message gives null.
class RuleBuilder {
public:
    explicit RuleBuilder(IdTable& ids) : ids_(ids) {}

    doca_flow_match* match(const DocaFlowMatch& from);
    /// Never returns null. Sets the meter's colour if the pipe matches on it.
    doca_flow_match* entry_match(const DocaFlowMatch& from, const PipeRecord& pipe);
    doca_flow_actions* actions(const DocaFlowActions& from, const ActionShape& shape);
    doca_flow_action_descs* descs(const DocaFlowActionDescs& from);
    /// Leaves out the mirror.
    doca_flow_monitor* monitor(const DocaFlowMonitor& from);
    doca_flow_fwd* forward(const DocaFlowFwd& from);
    doca_flow_resource_rss_cfg rss(uint32_t outer_flags, uint32_t inner_flags,
                                   const google::protobuf::RepeatedField<uint32_t>& queues, uint32_t count);
    /// For a pipe's list, `shapes` is empty and gets filled. For an entry's list, it holds the pipe's shapes.
    doca_flow_ordered_list* ordered_list(const DocaFlowOrderedList& from, std::vector<ActionShape>& shapes);

    /// Allocates zeroed structs that live as long as the builder.
    template <class T>
    T* make(size_t count = 1) {
        void* memory = std::calloc(std::max<size_t>(count, 1), sizeof(T));
        if (memory == nullptr) throw std::bad_alloc();
        return static_cast<T*>(owned_.emplace_back(memory).get());
    }

private:
    doca_flow_pipe* pipe_or_null(uint64_t id);

    IdTable& ids_;
    std::vector<Owned<void, std::free>> owned_;
};

}  // namespace softdpu::flow_server
