// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/mirrors.hpp"

#include <fmt/format.h>

#include "services/orchestrator/flow/checks.hpp"
#include "services/orchestrator/flow/completions.hpp"
#include "services/orchestrator/flow/rule_builder.hpp"

namespace softdpu::flow_server {
namespace {

/// A flooding pipe has 256 entries, and the packet itself takes one.
constexpr size_t kMaxTargets = 255;

bool is_left_to_entries(const DocaFlowFwd& forward) {
    switch (forward.type()) {
        case FWD_NONE:
            return true;
        case FWD_PORT:
            return static_cast<uint16_t>(forward.port_id()) == UINT16_MAX;
        case FWD_PIPE:
            return forward.next_pipe_id() == 0;
        case FWD_RSS:
            return forward.num_of_queues() == UINT32_MAX || forward.shared_rss_id() == UINT32_MAX;
        case FWD_ORDERED_LIST_PIPE:
            return forward.ordered_list_pipe() == 0 || forward.idx() == UINT32_MAX;
        default:
            return false;
    }
}

doca_flow_actions* actions_of(RuleBuilder& builder, const DocaFlowMirrorTarget& target) {
    DocaFlowActions actions;
    actions.set_encap_exist(target.encap_exist());
    *actions.mutable_encap() = target.encap();
    return builder.actions(actions, shape_of(actions, {}));
}

}  // namespace

MirrorRoute::~MirrorRoute() {
    if (flood != nullptr) doca_flow_pipe_destroy(flood);
}

void Mirrors::reset(uint32_t count) {
    count_ = count;
    configs_.clear();
}

void Mirrors::configure(uint32_t id, const DocaFlowResourceMirrorCfg& config) {
    if (id == 0 || id >= count_)
        throw_invalid("the mirror's id is {}; it must be above 0, and below nr_shared_resources[4], {}", id, count_);
    if (config.target().empty()) throw_invalid("the mirror has no target");
    check_count(config.target_size(), kMaxTargets, "target");
    RuleBuilder builder(ids_);
    for (const DocaFlowMirrorTarget& target : config.target()) {
        if (is_left_to_entries(target.fwd())) throw_invalid("a target of the mirror has no fwd of its own");
        builder.forward(target.fwd());
        actions_of(builder, target);
    }
    builder.forward(config.fwd());
    if (const auto next = routes_.lower_bound({id, 0, {}, "", 0});
        next != routes_.end() && std::get<0>(next->first) == id)
        throw Error(DOCA_ERROR_IN_USE, "entries have the mirror {}, so it cannot change", id);
    configs_[id] = config;
}

const DocaFlowResourceMirrorCfg& Mirrors::find(uint32_t id) const {
    const auto found = configs_.find(id);
    if (found == configs_.end()) throw_invalid("the mirror {} is not configured", id);
    return found->second;
}

std::shared_ptr<MirrorRoute> Mirrors::route(const PipeRecord& pipe, uint16_t queue, const DocaFlowMonitor& monitor,
                                            const DocaFlowFwd& forward, const MirrorRoute* before) {
    uint32_t id = pipe.mirror_id;
    if (id == UINT32_MAX) id = before != nullptr && is_absent(monitor) ? before->mirror_id : monitor.shared_mirror_id();
    const DocaFlowFwd& of_entry = before != nullptr && is_absent(forward) ? before->forward : forward;
    const DocaFlowFwd& own = is_left_to_entries(pipe.forward) ? of_entry : pipe.forward;

    const Key key{id, pipe.port_id, pipe.domain, own.SerializeAsString(), ids_.erased_ports};
    if (const auto found = routes_.find(key); found != routes_.end()) return found->second.lock();
    const std::shared_ptr<MirrorRoute> made(new MirrorRoute, [this, key](const MirrorRoute* ended) {
        routes_.erase(key);
        delete ended;
    });
    made->mirror_id = id;
    made->forward = own;
    if (id != 0) build_flood(pipe, queue, *made);
    routes_.emplace(key, made);
    return made;
}

void Mirrors::build_flood(const PipeRecord& pipe, uint16_t queue, MirrorRoute& route) {
    const DocaFlowResourceMirrorCfg& mirror = find(route.mirror_id);
    const DocaFlowFwd& onward = mirror.fwd().type() != FWD_NONE ? mirror.fwd() : route.forward;
    if (onward.type() == FWD_NONE)
        throw_invalid("neither the entry, its pipe nor the mirror {} has a fwd for the packet", route.mirror_id);
    RuleBuilder builder(ids_);
    std::vector<doca_flow_actions*> actions;
    std::vector<doca_flow_fwd*> forwards;
    for (const DocaFlowMirrorTarget& target : mirror.target()) {
        actions.push_back(actions_of(builder, target));
        forwards.push_back(builder.forward(target.fwd()));
    }
    actions.push_back(builder.make<doca_flow_actions>());
    forwards.push_back(builder.forward(onward));

    PortRecord& port = ids_.port(pipe.port_id);
    doca_flow_pipe_cfg* config = nullptr;
    check(doca_flow_pipe_cfg_create(&config, port.port));
    const Owned<doca_flow_pipe_cfg, doca_flow_pipe_cfg_destroy> owner(config);
    check(doca_flow_pipe_cfg_set_name(config, fmt::format("mirror {}", route.mirror_id).c_str()));
    check(doca_flow_pipe_cfg_set_type(config, DOCA_FLOW_PIPE_HASH));
    check(doca_flow_pipe_cfg_set_hash_map_algorithm(config, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING));
    check(doca_flow_pipe_cfg_set_domain(config, pipe.domain));
    check(doca_flow_pipe_cfg_set_nr_entries(config, static_cast<uint32_t>(actions.size())));
    check(doca_flow_pipe_cfg_set_actions(config, actions.data(), nullptr, nullptr, actions.size()));
    check(doca_flow_pipe_cfg_set_user_ctx(config, static_cast<void*>(&route.flood)));
    settle(port, queue);
    check(doca_flow_pipe_create(config, nullptr, nullptr, &route.flood));
    for (uint32_t i = 0; i < actions.size(); ++i) {
        // The entry repeats its actions, since the pipe leaves their fields of all ones to it.
        check(doca_flow_pipe_hash_add_entry(queue, route.flood, i, static_cast<uint8_t>(i), actions[i], nullptr,
                                            forwards[i], DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, nullptr, nullptr));
        settle(port, queue);
    }
}

}  // namespace softdpu::flow_server
