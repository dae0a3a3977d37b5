// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/tracking.hpp"

#include "libs/flow/api/lower/forward.hpp"
#include "libs/flow/engine/library.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

using MetaWords = std::array<doca_be32_t, sizeof(doca_flow_meta) / sizeof(doca_be32_t)>;

Tracker::Finalizer finalizer_for(doca_flow_pipe* pipe) {
    const auto callback = TrackingSettings::current().finalize;
    if (callback == nullptr) return {};
    return [=](Connection::Handle connection, uint16_t queue, void* context) {
        callback(pipe, std::bit_cast<void*>(connection), queue, context);
    };
}

}  // namespace

TrackingSettings& TrackingSettings::current() {
    static constinit TrackingSettings settings{};
    return settings;
}

Status TrackingSettings::lower(TrackingSpec& spec) const {
    spec.queues = static_cast<uint16_t>(std::min<uint32_t>(queues, UINT16_MAX));
    spec.connections =
        all_connections != 0
            ? all_connections
            : static_cast<uint32_t>(std::min<uint64_t>(uint64_t{ip4_connections} + ip6_connections, UINT32_MAX));
    spec.has_ip6 = ip6_connections != 0;
    spec.ages = (flags & DOCA_FLOW_CT_FLAG_NO_AGING) == 0;
    for (size_t direction = 0; direction < kDirections; ++direction) {
        const auto& [is_inner, zone_mask, modify_mask] = directions[direction];
        TupleSource& source = spec.sources[direction];
        source.is_inner = is_inner;
        const auto words = std::bit_cast<MetaWords>(zone_mask);
        for (size_t word = 0; word < words.size(); ++word) {
            if (words[word] == 0) continue;
            if (source.zone_mask != 0)
                return fail(DOCA_ERROR_INVALID_VALUE, "a zone mask must lie in one word of the metadata");
            source.zone_word = static_cast<uint16_t>(word);
            source.zone_mask = be32toh(words[word]);
        }
    }
    return DOCA_SUCCESS;
}

void lower_tuple(const doca_flow_ct_match& match, bool is_ip6, bool reverses, Tuple& tuple) {
    const auto lower = [&](const auto& own, const doca_be32_t* source, const doca_be32_t* destination) {
        tuple.source = reverses ? destination : source;
        tuple.destination = reverses ? source : destination;
        tuple.zone = own.metadata;
        tuple.source_port = reverses ? own.l4_port.dst_port : own.l4_port.src_port;
        tuple.destination_port = reverses ? own.l4_port.src_port : own.l4_port.dst_port;
        tuple.protocol = own.next_proto;
        tuple.is_ip6 = is_ip6;
    };
    is_ip6 ? lower(match.ipv6, match.ipv6.src_ip, match.ipv6.dst_ip)
           : lower(match.ipv4, &match.ipv4.src_ip, &match.ipv4.dst_ip);
}

doca_flow_ct_match raise_tuple(const Tuple& tuple) {
    doca_flow_ct_match match;
    std::memset(&match, 0, sizeof(match));
    const auto raise = [&](auto& own) {
        std::memcpy(&own.src_ip, tuple.source, sizeof(own.src_ip));
        std::memcpy(&own.dst_ip, tuple.destination, sizeof(own.dst_ip));
        own.l4_port = {tuple.source_port, tuple.destination_port};
        own.metadata = tuple.zone;
        own.next_proto = tuple.protocol;
    };
    if (tuple) tuple.is_ip6 ? raise(match.ipv6) : raise(match.ipv4);
    return match;
}

PipeTracking::PipeTracking(Pipe& pipe, doca_flow_pipe* handle, std::vector<ActionElement>& sets)
    : tracker(pipe, FlowLibrary::get().spec().tracking, finalizer_for(handle)),
      flags(TrackingSettings::current().flags),
      has_ip6(TrackingSettings::current().ip6_connections != 0),
      most_shared_(TrackingSettings::current().shared_actions) {
    const auto& directions = TrackingSettings::current().directions;
    for (ActionElement& set : sets) {
        sets_ip6_.push_back(set.actions && number_of(set.actions->outer.l3_type) == DOCA_FLOW_L3_TYPE_IP6);
        set.marks = (directions[0].modify_mask.mark | directions[1].modify_mask.mark) != 0;
    }
    for (size_t direction = 0; sets_ip6_.empty() && direction < kDirections; ++direction) {
        ActionElement& set = sets.emplace_back();
        set.mask.emplace().meta = directions[direction].modify_mask.flow;
        std::memset(&set.actions.emplace().meta, 0xFF, sizeof(doca_flow_meta));
        set.marks = directions[direction].modify_mask.mark != 0;
    }
    sets.emplace_back();
}

Status PipeTracking::take_forwards(const Pipe& pipe, const Forward* own) {
    for (const auto& registered : api_port(pipe.port()).connection_forwards) {
        if (forwards_.empty()) forwards_.push_back(own != nullptr ? std::optional(HeldForward(*own)) : std::nullopt);
        Forward forward;
        Ref<RssResource> unused;
        SOFTDPU_TRY(flow::lower_forward(&registered.fwd, pipe, forward, unused));
        forwards_.emplace_back(forward);
    }
    return DOCA_SUCCESS;
}

Status PipeTracking::lower_forward(uint32_t handle, ActionDraft& draft) const {
    if (handle < forwards_.size()) {
        if (const auto& forward = forwards_[handle]) return draft.set_forward(*forward), DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "the forward {} is not from doca_flow_ct_fwd_register{}", handle,
                handle == 0 ? ", and the pipe has none of its own" : "");
}

bool PipeTracking::forwards_to(const Pipe& target) const {
    return std::ranges::any_of(forwards_, [&](const auto& forward) { return forward && forward->target == &target; });
}

void PipeTracking::report_ignored(const char* what) const {
    if (!has_reported_.exchange(true)) diag::report(diag::Rule::kFlowFieldIgnored, {}, "a connection gives {}", what);
}

void PipeTracking::check_zone(size_t direction, const Tuple& tuple) const {
    if ((be32toh(tuple.zone) & ~FlowLibrary::get().spec().tracking.sources[direction].zone_mask) != 0)
        report_ignored("a zone with bits outside the zone mask of doca_flow_ct_cfg_set_direction");
}

Status PipeTracking::check_shared(uint32_t handle) const {
    if (handle < shared_.size() && shared_[handle]) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "it has no shared actions with the handle {}", handle);
}

Status PipeTracking::lower_actions(size_t direction, const doca_flow_ct_actions* given, size_t& set,
                                   doca_flow_actions& values, uint32_t& mark) {
    set = empty_set();
    if (given == nullptr || number_of(given->resource_type) == DOCA_FLOW_RESOURCE_TYPE_NONE) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_enum("resource_type", given->resource_type, DOCA_FLOW_RESOURCE_TYPE_NON_SHARED));
    std::optional<doca_flow_ct_actions> shared;
    if (given->resource_type == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        const MutexLock lock(mutex_);
        SOFTDPU_TRY(check_shared(given->action_handle));
        shared = shared_[given->action_handle];
    }
    const doca_flow_ct_actions& own = shared ? *shared : *given;
    if (own.data.action_idx >= std::max<size_t>(sets_ip6_.size(), 1))
        return fail(DOCA_ERROR_INVALID_VALUE, "action_idx is {}, and the pipe has {}", own.data.action_idx,
                    sets_ip6_.size());
    set = sets_ip6_.empty() ? direction : own.data.action_idx;
    if (sets_ip6_.empty() &&
        (own.data.ip4.src_ip | own.data.ip4.dst_ip | own.data.l4_port.src_port | own.data.l4_port.dst_port) != 0)
        report_ignored("an address or a port, and its pipe has no sets of actions that write them");
    mark = be32toh(own.data.meta.mark);
    values.meta = own.data.meta.flow;
    values.outer.transport = own.data.l4_port;
    if (!sets_ip6_.empty() && sets_ip6_[set]) {
        std::ranges::copy(own.data.ip6.src_ip, values.outer.ip6.src_ip);
        std::ranges::copy(own.data.ip6.dst_ip, values.outer.ip6.dst_ip);
    } else {
        values.outer.ip4.src_ip = own.data.ip4.src_ip;
        values.outer.ip4.dst_ip = own.data.ip4.dst_ip;
    }
    return DOCA_SUCCESS;
}

Status PipeTracking::share(std::span<const doca_flow_ct_actions> actions, uint32_t* handles) {
    const MutexLock lock(mutex_);
    if (shared_.size() - free_shared_.size() + actions.size() > most_shared_)
        return fail(DOCA_ERROR_NO_MEMORY, "it may have {} shared actions; see doca_flow_ct_cfg_set_user_actions",
                    most_shared_);
    for (const doca_flow_ct_actions& each : actions) {
        if (free_shared_.empty()) {
            free_shared_.push_back(static_cast<uint32_t>(shared_.size()));
            shared_.emplace_back();
        }
        shared_[*handles++ = free_shared_.back()] = each;
        free_shared_.pop_back();
    }
    return DOCA_SUCCESS;
}

Status PipeTracking::unshare(std::span<const uint32_t> handles) {
    const MutexLock lock(mutex_);
    for (const uint32_t handle : handles) {
        SOFTDPU_TRY(check_shared(handle));
        shared_[handle].reset();
        free_shared_.push_back(handle);
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
