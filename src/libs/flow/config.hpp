// SPDX-License-Identifier: Apache-2.0
// The configuration objects. They only store values; doca_flow_init, port start and pipe creation validate them.
#pragma once

#include <set>

#include "libs/flow/rule/action_template.hpp"
#include "libs/flow/rule/path_selector.hpp"
#include "runtime/device/device.hpp"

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
    uint16_t queues = 0;
    /// This default is a guess: DOCA 2.5 documents 128, but a sample of 3.3 leaves more operations unprocessed.
    uint32_t queue_depth = 512;
    doca_flow_entry_process_cb on_entry = nullptr;
    doca_flow_pipe_process_cb on_pipe = nullptr;
    bool resources_by_port = false;
    ResourcePool::Counts allowed{};
    ResourcePool::Counts shared{};
    RssKey rss_key = kDefaultRssKey;
};

struct PortConfig : doca_flow_port_cfg {
    std::optional<uint16_t> id;
    Device* device = nullptr;
    ResourcePool::Counts allowed{};
    uint16_t private_size = 0;
};

struct PipeConfig : doca_flow_pipe_cfg {
    static constexpr size_t kMaxActionSets = 256;
    static constexpr size_t kMaxElements = 16;

    Status set_actions(doca_flow_actions* const* sets, doca_flow_actions* const* masks,
                       doca_flow_action_descs* const* descs, size_t count);
    Status set_lists(std::span<doca_flow_ordered_list* const> given);

    std::shared_ptr<Port> port;
    std::string name;
    std::string label;
    doca_flow_pipe_type type = DOCA_FLOW_PIPE_BASIC;
    bool egress = false;
    bool is_root = false;
    uint32_t capacity = 8192;
    std::optional<doca_flow_match> match;
    std::optional<doca_flow_match> mask;
    std::optional<doca_flow_monitor> monitor;
    std::vector<ActionElement> actions;
    std::vector<std::vector<ActionElement>> lists;
    uint32_t algorithms = DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_HASH;
    bool counts_misses = false;
    std::set<uint16_t> excluded_queues;
    void* context = nullptr;
    /// The pipe's ranges of an index selector and of external memory. Either may be null.
    SharedArray<uint8_t> states;
    SharedArray<uint64_t> values;
    uint32_t value_count = 0;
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
