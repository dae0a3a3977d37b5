// SPDX-License-Identifier: Apache-2.0
// The methods for connection tracking.
#include <arpa/inet.h>
#include <doca_flow_ct.h>

#include <cstring>

#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

/// DOCA 2.5's bit, and 3.3's. IPv6 is apart, since 3.3 has a bit for each direction.
constexpr std::pair<uint32_t, uint32_t> kConnectionFlags[] = {
    {v1::CT_ENTRY_NO_WAIT, DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT},
    {v1::CT_ENTRY_DIR_ORIGIN, DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN},
    {v1::CT_ENTRY_DIR_REPLY, DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY},
    {v1::CT_ENTRY_COUNTER_ORIGIN, DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN},
    {v1::CT_ENTRY_COUNTER_REPLY, DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY},
    {v1::CT_ENTRY_COUNTER_SHARED, DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_SHARED},
    {v1::CT_ENTRY_FLOW_LOG, DOCA_FLOW_CT_ENTRY_FLAGS_ENTRY_FINALIZE}};

void check_bits(uint32_t flags, uint32_t last, std::string_view name) {
    if (flags >= last * 2) throw_invalid("{} is {:#x}, and DOCA 2.5 has no bit above {:#x}", name, flags, last);
}

uint32_t connection_flags_of(uint32_t given) {
    check_bits(given, v1::CT_ENTRY_FLOW_LOG, "flags");
    uint32_t flags = 0;
    for (const auto& [old, now] : kConnectionFlags) flags |= (given & old) != 0 ? now : 0;
    return flags;
}

template <class From, class To>
void fill_tuple(const From& from, To& to) {
    fill(from.l4_port(), to.l4_port);
    to.metadata = htonl(from.zone());
    to.next_proto = narrow<uint8_t>(from.next_proto(), "next_proto");
}

/// Null if it has neither IP version.
doca_flow_ct_match* match_of(RuleBuilder& builder, const DocaFlowCtMatch& from) {
    if (!from.has_ip4() && !from.has_ip6()) return nullptr;
    auto* to = builder.make<doca_flow_ct_match>();
    if (from.has_ip4()) {
        fill_tuple(from.ip4(), to->ipv4);
        to->ipv4.src_ip = from.ip4().src_ip();
        to->ipv4.dst_ip = from.ip4().dst_ip();
    } else {
        fill_tuple(from.ip6(), to->ipv6);
        fill_ip6(from.ip6().src_ip(), to->ipv6.src_ip, "ip6.src_ip");
        fill_ip6(from.ip6().dst_ip(), to->ipv6.dst_ip, "ip6.dst_ip");
    }
    return to;
}

template <class From, class To>
void copy_tuple(const From& from, To& to) {
    to.mutable_l4_port()->set_src_port(from.l4_port.src_port);
    to.mutable_l4_port()->set_dst_port(from.l4_port.dst_port);
    to.set_zone(ntohl(from.metadata));
    to.set_next_proto(from.next_proto);
}

void copy_match(const doca_flow_ct_match& from, bool is_ip6, DocaFlowCtMatch& to) {
    if (is_ip6) {
        copy_tuple(from.ipv6, *to.mutable_ip6());
        to.mutable_ip6()->mutable_src_ip()->Add(std::begin(from.ipv6.src_ip), std::end(from.ipv6.src_ip));
        to.mutable_ip6()->mutable_dst_ip()->Add(std::begin(from.ipv6.dst_ip), std::end(from.ipv6.dst_ip));
    } else {
        copy_tuple(from.ipv4, *to.mutable_ip4());
        to.mutable_ip4()->set_src_ip(from.ipv4.src_ip);
        to.mutable_ip4()->set_dst_ip(from.ipv4.dst_ip);
    }
}

/// Offers the value in every word of the metadata. The direction's `meta_modify_mask` picks the bits.
doca_flow_ct_actions setting_meta(uint32_t value) {
    doca_flow_ct_actions actions;
    std::memset(&actions, 0, sizeof(actions));
    actions.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.data.meta.flow.pkt_meta = htonl(value);
    std::ranges::fill(actions.data.meta.flow.u32, htonl(value));
    return actions;
}

template <class Request>
EntryRecord& connection_of(IdTable& ids, const Request& request) {
    EntryRecord& record = ids.entry_in(request.pipe_id(), request.entry_id());
    if (!record.connection_queue) throw_invalid("the entry {} is not a connection", request.entry_id());
    return record;
}

}  // namespace

void FlowTranslator::start_tracking(const DocaFlowCtCfg& from) {
    check_bits(from.flags(), v1::CT_FLAG_DEFAULT_MISS, "ct_cfg.flags");
    if ((from.flags() & v1::CT_FLAG_MANAGED) == 0 || (from.flags() & v1::CT_FLAG_DEFAULT_MISS) != 0)
        throw_unsupported("connection tracking that learns by itself; set the flag MANAGED (16), without DEFAULT_MISS");
    check_count(from.nb_arm_sessions_size(), 3, "nb_arm_sessions");
    check_count(from.direction_size(), 2, "direction");
    doca_flow_ct_cfg* config = nullptr;
    check(doca_flow_ct_cfg_create(&config));
    const Owned<doca_flow_ct_cfg, doca_flow_ct_cfg_destroy> owner(config);
    check(doca_flow_ct_cfg_set_flags(
        config, ((from.flags() & v1::CT_FLAG_NO_AGING) != 0 ? DOCA_FLOW_CT_FLAG_NO_AGING : 0) |
                    ((from.flags() & v1::CT_FLAG_NO_COUNTER) != 0 ? DOCA_FLOW_CT_FLAG_NO_COUNTER : 0)));
    check(doca_flow_ct_cfg_set_queues(config, from.nb_arm_queues()));
    uint32_t sessions[3] = {};
    std::ranges::copy(from.nb_arm_sessions(), sessions);
    check(doca_flow_ct_cfg_set_connections(config, sessions[0], sessions[1], sessions[2]));
    for (int side = 0; side < 2 && !from.direction().empty(); ++side) {
        const DocaFlowCtDirection& direction = from.direction(std::min(side, from.direction_size() - 1));
        doca_flow_meta zone_mask{};
        doca_flow_ct_meta modify_mask{};
        fill(direction.zone_match_mask(), zone_mask);
        fill(direction.meta_modify_mask(), modify_mask.flow);
        check(doca_flow_ct_cfg_set_direction(config, side == 1, direction.match_inner(), &zone_mask, &modify_mask));
    }
    check(doca_flow_ct_init(config));
    queues_ += from.nb_arm_queues();
}

void FlowTranslator::add_connection(const DocaFlowCtAddEntryRequest& request, Reply& reply) {
    doca_flow_pipe* pipe = ids_.pipe(request.pipe_id()).pipe;
    const uint16_t queue = queue_of(request);
    if ((request.flags() & v1::CT_ENTRY_IPV6) != 0 && request.match_origin().has_ip4())
        throw_invalid("the flags say IPv6, and match_origin is IPv4");
    const uint32_t flags = connection_flags_of(request.flags()) |
                           (request.match_origin().has_ip6() ? DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN : 0) |
                           (request.match_reply().has_ip6() ? DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_REPLY : 0);
    RuleBuilder builder(ids_);
    const doca_flow_ct_match* origin = match_of(builder, request.match_origin());
    const doca_flow_ct_match* back = match_of(builder, request.match_reply());
    const doca_flow_ct_actions actions[] = {setting_meta(request.meta_origin()), setting_meta(request.meta_reply())};

    // Only a direction that is being added can be a duplicate. The origin also stands for a reply that is left out.
    const bool has_origin = (flags & DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN) != 0;
    const bool has_reply = (flags & DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY) != 0;
    const uint32_t search =
        flags | DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS | (has_reply ? DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY : 0);
    doca_flow_pipe_entry* entry = nullptr;
    bool found = false;
    check(doca_flow_ct_entry_prepare(queue, pipe, search, has_origin || back == nullptr ? origin : nullptr, 0, back, 0,
                                     &entry, &found));
    if (found) throw Error(DOCA_ERROR_ALREADY_EXIST, "the pipe has that connection already");
    const uint64_t id = ids_.new_id();
    const doca_error_t status = doca_flow_ct_add_entry(queue, pipe, flags, origin, back, &actions[0], &actions[1], 0, 0,
                                                       request.timeout_s(), reinterpret_cast<void*>(id), entry);
    if (status != DOCA_SUCCESS) std::ignore = doca_flow_ct_rm_entry(queue, pipe, 0, entry);
    check(status);
    ids_.add_entry(id, {.entry = entry, .pipe_id = request.pipe_id(), .connection_queue = queue});
    reply.set_entry_id(id);
    reply.mutable_ct_add_entry_response()->set_entry_id(id);
}

void FlowTranslator::update_connection(const DocaFlowCtUpdateEntryRequest& request, Reply&) {
    const EntryRecord& record = connection_of(ids_, request);
    const doca_flow_ct_actions actions[] = {setting_meta(request.meta_origin()), setting_meta(request.meta_reply())};
    // Flags that name no direction mean both.
    const uint32_t named = request.flags() & (v1::CT_ENTRY_DIR_ORIGIN | v1::CT_ENTRY_DIR_REPLY);
    check(doca_flow_ct_update_entry(
        queue_of(request), ids_.pipe(record.pipe_id).pipe, connection_flags_of(request.flags()), record.entry,
        named != v1::CT_ENTRY_DIR_REPLY ? &actions[0] : nullptr,
        named != v1::CT_ENTRY_DIR_ORIGIN ? &actions[1] : nullptr, 0, 0, request.timeout_s()));
}

void FlowTranslator::remove_connection(const DocaFlowCtRmEntryRequest& request, Reply&) {
    connection_of(ids_, request);
    remove(request.entry_id(), queue_of(request));
}

void FlowTranslator::get_connection(const DocaFlowCtGetEntryRequest& request, Reply& reply) {
    const EntryRecord& record = connection_of(ids_, request);
    doca_flow_ct_match matches[2];
    uint64_t flags = 0;
    check(doca_flow_ct_get_entry(queue_of(request), ids_.pipe(record.pipe_id).pipe, 0, record.entry, &matches[0],
                                 &matches[1], &flags, nullptr, nullptr));
    const bool is_ip6[] = {(flags & DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN) != 0,
                           (flags & DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_REPLY) != 0};
    DocaFlowCtGetEntryResponse& to = *reply.mutable_ct_get_entry_response();
    if ((flags & DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN) != 0)
        copy_match(matches[0], is_ip6[0], *to.mutable_match_origin());
    if ((flags & DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY) != 0) copy_match(matches[1], is_ip6[1], *to.mutable_match_reply());
    uint64_t known = is_ip6[0] || is_ip6[1] ? v1::CT_ENTRY_IPV6 : 0;
    for (const auto& [old, now] : kConnectionFlags) known |= (flags & now) != 0 ? old : 0;
    to.set_entry_flags(known);
}

void FlowTranslator::query_connection(const EntryRecord& record, Reply& reply) {
    doca_flow_resource_query counts[2] = {};
    check(
        doca_flow_ct_query_entry(0, ids_.pipe(record.pipe_id).pipe, 0, record.entry, &counts[0], &counts[1], nullptr));
    copy_counter(counts[0], *reply.mutable_query_stats());
    for (const doca_flow_resource_query& each : counts) copy_counter(each, *reply.add_query_results());
}

}  // namespace softdpu::flow_server
