// SPDX-License-Identifier: Apache-2.0
// The configuration objects. They only store values; doca_flow_init, port start and pipe creation validate them.
#pragma once

#include "libs/flow/api/lower/actions.hpp"
#include "libs/flow/api/port.hpp"
#include "libs/flow/engine/library.hpp"

namespace softdpu::flow {
struct FlowConfig;
struct PortConfig;
struct PipeConfig;
}  // namespace softdpu::flow
struct doca_flow_cfg : softdpu::Handle<doca_flow_cfg, softdpu::flow::FlowConfig> {};
struct doca_flow_port_cfg : softdpu::Handle<doca_flow_port_cfg, softdpu::flow::PortConfig> {};
struct doca_flow_pipe_cfg : softdpu::Handle<doca_flow_pipe_cfg, softdpu::flow::PipeConfig> {};

namespace softdpu::flow {

struct FlowConfig : doca_flow_cfg {
    std::string mode;
    /// The default depth is a guess: DOCA 2.5 documents 128, but a sample of 3.3 leaves more operations unprocessed.
    LibrarySpec spec = [] {
        LibrarySpec defaults;
        defaults.queue_depth = 512;
        return defaults;
    }();
    /// The members that definitions add.
    std::vector<Member> defined;
    doca_flow_entry_process_cb on_entry = nullptr;
    doca_flow_pipe_process_cb on_pipe = nullptr;
};

struct PortConfig : doca_flow_port_cfg {
    std::optional<uint16_t> id;
    PortSpec spec;
    uint16_t private_size = 0;
    bool offloads_sequence_numbers = true;
};

struct PipeConfig : doca_flow_pipe_cfg {
    static constexpr size_t kMaxActionSets = 256;

    Status set_actions(doca_flow_actions* const* sets, doca_flow_actions* const* masks,
                       doca_flow_action_descs* const* descs, size_t count);
    Status set_lists(std::span<doca_flow_ordered_list* const> given);

    Ref<ApiPort> port;
    /// Its kind is set when the pipe is created.
    PipeSpec spec;
    doca_flow_pipe_type type = DOCA_FLOW_PIPE_BASIC;
    std::optional<Extended<doca_flow_match>> match;
    std::optional<Extended<doca_flow_match>> mask;
    std::optional<doca_flow_monitor> monitor;
    std::vector<ActionElement> actions;
    std::vector<std::vector<ActionElement>> lists;
    bool counts_misses = false;
    void* context = nullptr;
};

template <class T>
const T* pointer_to(const std::optional<T>& value) {
    return value ? &*value : nullptr;
}

template <class T>
std::optional<T> copy_of(const T* value) {
    return value != nullptr ? std::optional(*value) : std::nullopt;
}

}  // namespace softdpu::flow
