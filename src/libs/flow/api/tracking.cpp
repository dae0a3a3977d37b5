// SPDX-License-Identifier: Apache-2.0
// The entry points for connection tracking.
#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/resources.hpp"
#include "runtime/diag/finding.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

using ConnectionState = Connection::State;

/// The reply's flags are the next bit after the origin's.
bool has_flag(uint32_t flags, uint32_t of_origin, size_t direction) { return (flags & of_origin << direction) != 0; }

Connection::Handle connection_of(const doca_flow_pipe_entry* entry) { return std::bit_cast<Connection::Handle>(entry); }

Status check_tracks(doca_flow_pipe* pipe) {
    SOFTDPU_TRY(check_pipe(pipe));
    if (self(pipe).tracking) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} does not track connections", self(pipe).title);
}

template <class Body>
Status with_tracking(ApiCall call, doca_flow_pipe* pipe, Body&& body) {
    return shared(call, [&](QueueLock& lock) {
        SOFTDPU_TRY(check_tracks(pipe));
        const auto scope = self(pipe).log_scope();
        return body(self(pipe), *self(pipe).tracking, lock);
    });
}

/// Without a `queue`, the caller may be on any.
template <class Body>
Status with_connection(ApiCall call, doca_flow_pipe* pipe, std::optional<uint16_t> queue,
                       const doca_flow_pipe_entry* entry, Body&& body) {
    return with_tracking(call, pipe, [&](ApiPipe& own, PipeTracking& tracking, QueueLock& lock) {
        const uint16_t owner = Tracker::queue_of(connection_of(entry));
        Connection* connection = nullptr;
        if (owner >= own.port().queue_count() && owner < own.port().all_queues()) {
            lock.take(own.port().queue(owner));
            connection = tracking.tracker.find(connection_of(entry));
        }
        if (connection == nullptr || (queue && connection->state == ConnectionState::kRemoved)) {
            diag::report(diag::Rule::kStaleHandle, {}, "the connection was removed");
            return fail(DOCA_ERROR_INVALID_VALUE, "the connection was removed, or is none of this pipe's");
        }
        if (queue.value_or(owner) != owner)
            return fail(DOCA_ERROR_INVALID_VALUE, "the connection belongs to queue {}, which prepared it", owner);
        return body(own, tracking, *connection);
    });
}

Status check_added(const Connection& connection) {
    if (connection.state != ConnectionState::kPrepared) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the connection is only prepared; call doca_flow_ct_add_entry");
}

/// A null reply is the origin reversed. If that is null too, the tuple stays none.
void find_tuple(size_t direction, uint32_t flags, const doca_flow_ct_match* origin, const doca_flow_ct_match* reply,
                Tuple& tuple) {
    const size_t given = direction == 1 && reply != nullptr ? 1 : 0;
    if (const doca_flow_ct_match* match = given == 0 ? origin : reply)
        lower_tuple(*match, has_flag(flags, DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN, given), given != direction, tuple);
}

Status check_tuple(const PipeTracking& tracking, size_t direction, const Tuple& tuple) {
    const char* name = direction == 0 ? "origin" : "reply";
    if (!tuple) return fail(DOCA_ERROR_INVALID_VALUE, "the flags name the {}, and its match is null", name);
    if (tuple.protocol != IPPROTO_TCP && tuple.protocol != IPPROTO_UDP)
        return fail(DOCA_ERROR_INVALID_VALUE, "the {}'s next_proto is {}; it must be TCP or UDP", name, tuple.protocol);
    if (tuple.zone != 0) tracking.check_zone(direction, tuple);
    if (!tuple.is_ip6 || tracking.has_ip6) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} is IPv6, for which doca_flow_ct_cfg_set_connections gave no room",
                name);
}

}  // namespace

doca_error_t doca_flow_ct_cap_is_dev_supported(const doca_devinfo* devinfo) {
    return api(NON_NULL(devinfo), [&] {
        return self(devinfo).identity().type == DOCA_PCI_FUNC_TYPE_PF ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
    });
}

doca_error_t doca_flow_ct_cfg_create(doca_flow_ct_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new TrackingConfig; });
}

doca_error_t doca_flow_ct_cfg_destroy(doca_flow_ct_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

FLOW_SETTER_SHIM(doca_flow_ct_cfg, flags, uint32_t, flags)
FLOW_SETTER_SHIM(doca_flow_ct_cfg, queues, uint32_t, queues)
FLOW_SETTER_SHIM(doca_flow_ct_cfg, user_actions, uint32_t, shared_actions)
FLOW_SETTER_SHIM(doca_flow_ct_cfg, entry_finalize_cb, doca_flow_ct_entry_finalize_cb, finalize)

doca_error_t doca_flow_ct_cfg_set_ctrl_queues(doca_flow_ct_cfg* cfg, uint32_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_ct_cfg_set_aging_core(doca_flow_ct_cfg* cfg, uint32_t /*core*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_ct_cfg_set_counter_asymmetric(doca_flow_ct_cfg* cfg, uint32_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_ct_cfg_set_dup_filter_size(doca_flow_ct_cfg* cfg, uint32_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_ct_cfg_set_max_connections_per_zone(doca_flow_ct_cfg* cfg, uint32_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_ct_cfg_set_connections(doca_flow_ct_cfg* cfg, uint32_t ipv4, uint32_t ipv6, uint32_t total) {
    return api(NON_NULL(cfg), [&] {
        self(cfg).ip4_connections = ipv4;
        self(cfg).ip6_connections = ipv6;
        self(cfg).all_connections = total;
    });
}

doca_error_t doca_flow_ct_cfg_set_direction(doca_flow_ct_cfg* cfg, bool is_reply, bool match_inner,
                                            const doca_flow_meta* zone_mask, const doca_flow_ct_meta* modify_mask) {
    return api(NON_NULL(cfg), [&] {
        self(cfg).directions[is_reply ? 1 : 0] = {match_inner, copy_of(zone_mask).value_or(doca_flow_meta{}),
                                                  copy_of(modify_mask).value_or(doca_flow_ct_meta{})};
    });
}

doca_error_t doca_flow_ct_init(const doca_flow_ct_cfg* cfg) {
    return locked(NON_NULL(cfg), [&](Lock& /*lock*/) {
        TrackingSpec spec;
        SOFTDPU_TRY(self(cfg).lower(spec));
        SOFTDPU_TRY(FlowLibrary::get().start_tracking(spec));
        TrackingSettings::current() = static_cast<const TrackingSettings&>(self(cfg));
        return DOCA_SUCCESS;
    });
}

void doca_flow_ct_destroy() {
    std::ignore =
        cleaning_up(NON_NULL(), [](Lock& lock) { return FlowLibrary::get().stop_tracking(lock), DOCA_SUCCESS; });
}

doca_error_t doca_flow_ct_fwd_register(doca_flow_port* port, uint32_t count, doca_flow_fwd fwds[], uint32_t handles[]) {
    return with_port(NON_NULL(port, fwds, handles), port, [&](ApiPort& own) {
        if (const Pipe* pipe = own.tracking_pipe())
            return fail(DOCA_ERROR_BAD_STATE, "forwards must be registered before {} is created", pipe->title);
        if (constexpr size_t kMost = 256; own.connection_forwards.size() + count > kMost)
            return fail(DOCA_ERROR_TOO_BIG, "a port may have {} forwards for connections", kMost);
        for (const doca_flow_fwd& fwd : std::span(fwds, count)) {
            const uint32_t type = number_of(fwd.type);
            if (type != DOCA_FLOW_FWD_PIPE && type != DOCA_FLOW_FWD_PORT && type != DOCA_FLOW_FWD_DROP)
                return fail(DOCA_ERROR_NOT_SUPPORTED, "fwd.type is {}; it must be PIPE, PORT or DROP", type);
            if (type == DOCA_FLOW_FWD_PIPE) SOFTDPU_TRY(check_pipe(fwd.next_pipe));
        }
        for (const doca_flow_fwd& fwd : std::span(fwds, count)) {
            own.connection_forwards.push_back(
                {fwd, Ref<Pipe>(fwd.type == DOCA_FLOW_FWD_PIPE ? &self(fwd.next_pipe) : nullptr)});
            *handles++ = static_cast<uint32_t>(own.connection_forwards.size());
        }
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_ct_entry_prepare(uint16_t queue, doca_flow_pipe* pipe, uint32_t flags,
                                        const doca_flow_ct_match* origin, uint32_t origin_hash,
                                        const doca_flow_ct_match* reply, uint32_t reply_hash,
                                        doca_flow_pipe_entry** entry, bool* found) {
    return with_tracking(NON_NULL(pipe, entry), pipe, [&](ApiPipe& own, PipeTracking& tracking, QueueLock& lock) {
        Tracker& tracker = tracking.tracker;
        SOFTDPU_TRY(tracker.check_queue(queue));
        Tuple tuples[kDirections];
        for (size_t direction = 0; direction < kDirections; ++direction) {
            find_tuple(direction, flags, origin, reply, tuples[direction]);
            if (tuples[direction].is_ip6 && !tracking.has_ip6) tuples[direction] = {};
        }
        // A reply that the program has left out is looked for only if it asks.
        const bool by_reply = origin == nullptr || (flags & DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY) != 0;
        Connection::Handle handle = tracker.look_up(tuples[0], tuples[1], by_reply);
        if (found != nullptr) *found = handle != 0;
        if (handle == 0) {
            if ((flags & DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS) == 0) return DOCA_ERROR_NOT_FOUND;
            lock.take(own.port().queue(queue));
            SOFTDPU_TRY(tracker.prepare(queue, {origin_hash, reply_hash}, flags, handle));
        }
        *entry = std::bit_cast<doca_flow_pipe_entry*>(handle);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_ct_add_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t flags,
                                    const doca_flow_ct_match* origin, const doca_flow_ct_match* reply,
                                    const doca_flow_ct_actions* origin_actions,
                                    const doca_flow_ct_actions* reply_actions, uint32_t origin_fwd, uint32_t reply_fwd,
                                    uint32_t timeout_s, void* context, doca_flow_pipe_entry* entry) {
    return with_connection(
        NON_NULL(pipe, entry), pipe, queue, entry, [&](ApiPipe& own, PipeTracking& tracking, Connection& connection) {
            if (connection.state != ConnectionState::kPrepared)
                return fail(DOCA_ERROR_ALREADY_EXIST, "the connection has been added already");
            if ((flags & (DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY)) == 0)
                return fail(DOCA_ERROR_INVALID_VALUE, "the flags are {:#x}; they need DIR_ORIGIN, DIR_REPLY or both",
                            flags);
            Tracker::Directions directions;
            for (size_t direction = 0; direction < kDirections; ++direction) {
                if (!has_flag(flags, DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN, direction)) continue;
                find_tuple(direction, flags, origin, reply, directions[direction].tuple);
                SOFTDPU_TRY(check_tuple(tracking, direction, directions[direction].tuple));
                directions[direction].is_unique =
                    has_flag(flags | connection.flags, DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_ORIGIN, direction);
                const doca_flow_ct_actions* actions = direction == 0 ? origin_actions : reply_actions;
                const uint32_t fwd = direction == 0 ? origin_fwd : reply_fwd;
                if (actions == nullptr && fwd == 0 && own.common_forward != nullptr) {
                    // The empty set has no values to fill in.
                    directions[direction].actions.emplace(own.program(tracking.empty_set()));
                } else {
                    SOFTDPU_TRY(own.lower_direction(direction, actions, fwd, directions[direction].actions));
                }
            }
            SOFTDPU_TRY(tracking.tracker.add(connection_of(entry), directions, timeout_s, context));
            connection.set_flags((flags & ~uint32_t{DOCA_FLOW_CT_ENTRY_FLAGS_NO_WAIT}) |
                                 (directions[1].tuple.is_ip6 ? uint32_t{DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_REPLY} : 0));
            connection.wants_finalizing = (flags & DOCA_FLOW_CT_ENTRY_FLAGS_ENTRY_FINALIZE) != 0;
            return DOCA_SUCCESS;
        });
}

doca_error_t doca_flow_ct_update_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t /*flags*/,
                                       doca_flow_pipe_entry* entry, const doca_flow_ct_actions* origin_actions,
                                       const doca_flow_ct_actions* reply_actions, uint32_t origin_fwd,
                                       uint32_t reply_fwd, uint32_t timeout_s) {
    return with_connection(
        NON_NULL(pipe, entry), pipe, queue, entry,
        [&](ApiPipe& own, PipeTracking& tracking, const Connection& connection) {
            if ((origin_actions == nullptr && origin_fwd != 0) || (reply_actions == nullptr && reply_fwd != 0))
                return fail(DOCA_ERROR_INVALID_VALUE,
                            "a direction that gets a forward needs its actions too, or ones of the type NONE");
            SOFTDPU_TRY(check_added(connection));
            Tracker::Directions directions;
            if (origin_actions != nullptr)
                SOFTDPU_TRY(own.lower_direction(0, origin_actions, origin_fwd, directions[0].actions));
            if (reply_actions != nullptr)
                SOFTDPU_TRY(own.lower_direction(1, reply_actions, reply_fwd, directions[1].actions));
            return tracking.tracker.update(connection_of(entry), directions, timeout_s);
        });
}

doca_error_t doca_flow_ct_rm_entry(uint16_t queue, doca_flow_pipe* pipe, uint32_t /*flags*/,
                                   doca_flow_pipe_entry* entry) {
    return with_connection(NON_NULL(pipe, entry), pipe, queue, entry,
                           [&](ApiPipe& /*own*/, PipeTracking& tracking, const Connection& /*connection*/) {
                               return tracking.tracker.remove(connection_of(entry));
                           });
}

doca_error_t doca_flow_ct_get_entry(uint16_t /*queue*/, doca_flow_pipe* pipe, uint32_t /*flags*/,
                                    doca_flow_pipe_entry* entry, doca_flow_ct_match* origin, doca_flow_ct_match* reply,
                                    uint64_t* entry_flags, uint32_t* origin_hash, uint32_t* reply_hash) {
    return with_connection(NON_NULL(pipe, entry), pipe, std::nullopt, entry,
                           [&](ApiPipe& /*own*/, const PipeTracking& tracking, const Connection& connection) {
                               SOFTDPU_TRY(check_added(connection));
                               for (size_t direction = 0; direction < kDirections; ++direction) {
                                   const Entry* own = connection.entry(direction);
                                   if (auto* match = direction == 0 ? origin : reply)
                                       *match = raise_tuple(own != nullptr ? tracking.tracker.tuple_of(*own) : Tuple());
                                   if (auto* hash = direction == 0 ? origin_hash : reply_hash)
                                       *hash = connection.hashes[direction];
                               }
                               if (entry_flags != nullptr) *entry_flags = connection.flags;
                               return DOCA_SUCCESS;
                           });
}

doca_error_t doca_flow_ct_query_entry(uint16_t /*queue*/, doca_flow_pipe* pipe, uint32_t /*flags*/,
                                      doca_flow_pipe_entry* entry, doca_flow_resource_query* origin,
                                      doca_flow_resource_query* reply, uint64_t* last_hit_s) {
    return with_connection(
        NON_NULL(pipe, entry), pipe, std::nullopt, entry,
        [&](ApiPipe& /*own*/, const PipeTracking& tracking, const Connection& connection) {
            SOFTDPU_TRY(check_added(connection));
            constexpr uint32_t kCounters = DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN |
                                           DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY |
                                           DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_SHARED;
            if ((connection.flags & kCounters) == 0 || (tracking.flags & DOCA_FLOW_CT_FLAG_NO_COUNTER) != 0)
                return fail(DOCA_ERROR_INVALID_VALUE,
                            "the connection has no counter; see DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN and "
                            "DOCA_FLOW_CT_FLAG_NO_COUNTER");
            const bool is_shared = (connection.flags & DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_SHARED) != 0;
            Count counts[kDirections];
            uint64_t last_hit = 0;
            for (size_t direction = 0; direction < kDirections; ++direction) {
                const Entry* own = connection.entry(direction);
                const Count hits = own != nullptr ? own->hits.read() : Count();
                if (hits.packets == 0) continue;
                if (is_shared || has_flag(connection.flags, DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN, direction))
                    counts[direction] += hits;
                if (is_shared) counts[1 - direction] += hits;
                const uint32_t used_at = own->used_at;
                last_hit = std::max<uint64_t>(last_hit, std::time(nullptr) - (aging_clock() - used_at) / 1000);
            }
            if (origin != nullptr) fill_query(counts[0], *origin);
            if (reply != nullptr) fill_query(counts[1], *reply);
            if (last_hit_s != nullptr) *last_hit_s = last_hit;
            return DOCA_SUCCESS;
        });
}

doca_error_t doca_flow_ct_entries_process(doca_flow_port* port, uint16_t queue, uint32_t least_room, uint32_t most,
                                          uint32_t* room) {
    return shared(NON_NULL(port), [&](QueueLock& lock) {
        ApiPort* owner = nullptr;
        SOFTDPU_TRY(find_owner(port, owner));
        if (least_room > Tracker::kQueueDepth)
            return fail(DOCA_ERROR_INVALID_VALUE, "a queue cannot have room for {}; it is {} deep", least_room,
                        Tracker::kQueueDepth);
        uint32_t left = Tracker::kQueueDepth;
        SOFTDPU_TRY(with_tracker(lock, *owner, queue, [&](Tracker& tracker, QueueLock& held) {
            left = tracker.process(held, queue, least_room, most);
        }));
        if (room != nullptr) *room = left;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_ct_pipe_iterate(doca_flow_pipe* pipe, doca_flow_ct_iterate_cb callback, void* context) {
    return with_pipe(NON_NULL(pipe, callback), pipe, [&](ApiPipe& own) {
        SOFTDPU_TRY(check_tracks(pipe));
        if ((own.tracking->flags & DOCA_FLOW_CT_FLAG_ITERATOR) == 0)
            return fail(DOCA_ERROR_BAD_STATE, "a walk needs DOCA_FLOW_CT_FLAG_ITERATOR");
        own.tracking->tracker.begin_walk([=](Connection::Handle connection, uint16_t queue) {
            callback(queue, pipe, std::bit_cast<doca_flow_pipe_entry*>(connection), context);
        });
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_ct_actions_add_shared(uint16_t /*queue*/, doca_flow_pipe* pipe,
                                             const doca_flow_ct_actions* actions, uint32_t count, uint32_t* handles) {
    return with_tracking(NON_NULL(pipe, actions, handles), pipe,
                         [&](ApiPipe& /*own*/, PipeTracking& tracking, QueueLock& /*lock*/) {
                             return tracking.share({actions, count}, handles);
                         });
}

doca_error_t doca_flow_ct_actions_rm_shared(uint16_t /*queue*/, doca_flow_pipe* pipe, const uint32_t* handles,
                                            uint32_t count) {
    return with_tracking(NON_NULL(pipe, handles), pipe,
                         [&](ApiPipe& /*own*/, PipeTracking& tracking, QueueLock& /*lock*/) {
                             return tracking.unshare({handles, count});
                         });
}
