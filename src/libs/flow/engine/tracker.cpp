// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/tracker.hpp"

#include "libs/flow/engine/library.hpp"

namespace softdpu::flow {
namespace {

using State = Connection::State;

/// An entry's serial number is its connection's generation, with this bit that no entry's handle has.
constexpr uint32_t kGenerationMark = 1U << 31;

/// Moves `timed_from` up to a recent packet, so that it never gets so old that the clock wraps around.
bool has_run_out(Connection& connection, uint32_t now) {
    if (connection.state != State::kAdded || connection.timeout == 0) return false;
    if (!has_lasted(connection.timeout, connection.timed_from, now)) return false;
    for (const Entry* entry : connection.entries()) {
        if (entry == nullptr) continue;
        if (const uint32_t used_at = entry->used_at; !has_lasted(connection.timeout, used_at, now)) {
            connection.timed_from = used_at;
            return false;
        }
    }
    return true;
}

}  // namespace

Tracker::Tracker(Pipe& pipe, const TrackingSpec& spec, Finalizer finalizer)
    : pipe_(pipe),
      first_queue_(static_cast<uint16_t>(pipe.port().queue_count())),
      ages_(spec.ages),
      finalizer_(std::move(finalizer)),
      queues_(spec.queues) {
    room_.reset(spec.connections, spec.queues);
}

Status Tracker::check_queue(uint16_t queue) const {
    if (queue >= first_queue_ && queue < first_queue_ + queues_.size()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the queue is {}; those of connections follow the pipes', and are {} to {}",
                queue, first_queue_, first_queue_ + queues_.size() - 1);
}

Connection::Handle Tracker::handle_of(uint16_t queue, size_t index, uint64_t generation) {
    return Connection::kMark | (generation * kQueueNumbers + queue) << 32 | index;
}

Connection* Tracker::find(Connection::Handle handle) {
    const uint16_t queue = queue_of(handle);
    const auto index = static_cast<uint32_t>(handle);
    if (index >= queue_at(queue).connections.size() || handle_of(queue, index) != handle) return nullptr;
    return at(handle).state != State::kFree ? &at(handle) : nullptr;
}

Connection::Handle Tracker::look_up(const Tuple& origin, const Tuple& reply, bool by_reply) const {
    const RcuReadGuard guard;
    // The origin's packet has just missed, but the reply's bucket, which `add` needs, may not be in the cache.
    if (reply) table().prefetch_reply(origin, reply);
    const Entry* entry = origin ? table().find(0, origin) : nullptr;
    if (entry == nullptr && by_reply && reply) entry = table().find(1, reply);
    // Another queue may have ended the connection since.
    const uint32_t serial = entry != nullptr ? entry->serial.load(std::memory_order_relaxed) : 0;
    return serial != 0 ? handle_of(entry->queue, ConnectionTable::connection_of(*entry), serial ^ kGenerationMark) : 0;
}

Status Tracker::prepare(uint16_t queue, std::array<uint32_t, kDirections> hashes, uint32_t flags,
                        Connection::Handle& made) {
    Queue& own = queue_at(queue);
    if (own.free.empty()) {
        // Pipes start from different generations, so that one seldom takes another's handle.
        own.connections.append().generation = Entry::draw_serial() % kGenerations;
        own.free.push_back(static_cast<uint32_t>(own.connections.size() - 1));
    }
    if (!room_.take(queue - first_queue_))
        return full_(DOCA_ERROR_FULL, "it has all of its {} connections; see doca_flow_ct_cfg_set_connections",
                     room_.limit());
    made = handle_of(queue, own.free.back());
    own.free.pop_back();
    at(made).state = State::kPrepared;
    at(made).set_flags(flags);
    std::ranges::copy(hashes, at(made).hashes);
    return DOCA_SUCCESS;
}

void Tracker::free(Connection::Handle handle) {
    const uint16_t queue = queue_of(handle);
    Connection& connection = at(handle);
    for (Entry* entry : connection.entries()) {
        if (entry != nullptr) pipe_.port().queue(queue).retire(*entry);
    }
    connection = {.generation = (connection.generation + 1U) % kGenerations};
    queue_at(queue).free.push_back(static_cast<uint32_t>(handle));
    room_.give_back(queue - first_queue_);
}

Status Tracker::check_room(uint16_t queue) {
    if (queue_at(queue).has_room()) return DOCA_SUCCESS;
    return fail_quietly(DOCA_ERROR_AGAIN, "queue {} is full; call doca_flow_ct_entries_process", queue);
}

Status Tracker::check_unique(const Directions& directions) const {
    const RcuReadGuard guard;
    for (size_t direction = 0; direction < kDirections; ++direction) {
        if (directions[direction].is_unique && table().find(direction, directions[direction].tuple) != nullptr) {
            return fail(DOCA_ERROR_ALREADY_EXIST, "another connection has the {}; remove the one that was prepared",
                        direction == 0 ? "origin" : "reply");
        }
    }
    return DOCA_SUCCESS;
}

void Tracker::complete(Connection::Handle handle, EntryEvent event) {
    const auto places = static_cast<uint8_t>(kDirections - std::ranges::count(at(handle).blocks, 0));
    Queue& own = queue_at(queue_of(handle));
    own.completions.push_back({static_cast<uint32_t>(handle), event, places});
    own.places += places;
}

Status Tracker::add(Connection::Handle handle, Directions& directions, uint32_t timeout, void* context) {
    const uint16_t queue = queue_of(handle);
    Connection& connection = at(handle);
    SOFTDPU_TRY(check_room(queue));
    std::unique_lock unique(unique_lock_, std::defer_lock);
    if (directions[0].is_unique || directions[1].is_unique) {
        if (queues_.size() > 1) unique.lock();
        SOFTDPU_TRY(check_unique(directions));
    }
    Entry* made[kDirections] = {};
    size_t count = 0;
    connection.set_timeout(timeout);
    for (size_t direction = 0; direction < kDirections; ++direction) {
        auto& [tuple, actions, is_unique] = directions[direction];
        if (!tuple || !actions) continue;
        ConnectionTable::Key key;
        const EntryMatch match = table().match_for(direction, tuple, static_cast<uint32_t>(handle), key);
        // The pipe has room for both directions of every connection.
        SOFTDPU_TRY(pipe_.create_entry(queue, match, *actions, made[count]));
        Entry& entry = *made[count++];
        entry.context = context;
        entry.serial.store(connection.generation | kGenerationMark, std::memory_order_relaxed);
        entry.used_at.store(connection.timed_from, std::memory_order_relaxed);
        connection.blocks[direction] = number_of_block(&entry);
    }
    connection.state = State::kAdded;
    pipe_.insert_entries(queue, {made, count});
    complete(handle, EntryEvent::kAdded);
    return DOCA_SUCCESS;
}

Status Tracker::update(Connection::Handle handle, Directions& directions, uint32_t timeout) {
    Connection& connection = at(handle);
    SOFTDPU_TRY(check_room(queue_of(handle)));
    for (size_t direction = 0; direction < kDirections; ++direction) {
        Entry* entry = connection.entry(direction);
        if (auto& actions = directions[direction].actions; entry != nullptr && actions)
            pipe_.set_actions(*entry, pipe_.prepare_update(*entry, *actions),
                              pipe_.port().queue(queue_of(handle)).retired());
    }
    connection.set_timeout(timeout);
    complete(handle, EntryEvent::kUpdated);
    return DOCA_SUCCESS;
}

Status Tracker::remove(Connection::Handle handle) {
    Connection& connection = at(handle);
    if (connection.state == State::kPrepared) return free(handle), DOCA_SUCCESS;
    SOFTDPU_TRY(check_room(queue_of(handle)));
    for (Entry* entry : connection.entries()) {
        if (entry != nullptr) pipe_.erase_entry(queue_of(handle), *entry);
    }
    connection.state = State::kRemoved;
    complete(handle, EntryEvent::kRemoved);
    return DOCA_SUCCESS;
}

template <class Call>
bool Tracker::call_back(QueueLock& lock, Call&& call) {
    lock.release_for(call);
    return pipe_.table() != nullptr;
}

bool Tracker::report(QueueLock& lock, Connection::Handle handle, EntryEvent event) {
    const EntryCallback& callback = pipe_.port().queue(queue_of(handle)).callback();
    return !callback ||
           call_back(lock, [&, context = at(handle).context()] { callback(handle, queue_of(handle), event, context); });
}

void Tracker::begin_walk(const Visitor& visit) {
    for (Queue& queue : queues_) {
        queue.visit = visit;
        queue.walk_next = 0;
    }
}

uint32_t Tracker::process(QueueLock& lock, uint16_t queue, uint32_t least_room, uint32_t most) {
    Queue& own = queue_at(queue);
    int64_t left = most != 0 ? most : static_cast<int64_t>(own.completions.size() + own.connections.size());
    for (; !own.completions.empty() && (left > 0 || kQueueDepth - own.places < least_room); --left) {
        const auto [index, event, places] = own.completions.front();
        own.completions.pop_front();
        own.places -= places;
        const Connection::Handle handle = handle_of(queue, index);
        if (!report(lock, handle, event)) return 0;
        if (event != EntryEvent::kRemoved) continue;
        if (const Connection& ended = at(handle); ended.wants_finalizing && finalizer_) {
            if (!call_back(lock, [&, context = ended.context()] { finalizer_(handle, queue, context); })) return 0;
        }
        free(handle);
    }
    while (own.visit && left > 0) {
        const size_t index = own.walk_next++;
        if (index >= own.connections.size()) {
            own.visit = nullptr;
        } else if (own.connections[index].state == State::kAdded) {
            --left;
            if (!call_back(lock,
                           [queue, visit = own.visit, handle = handle_of(queue, index)] { visit(handle, queue); }))
                return 0;
        }
    }
    return kQueueDepth - own.places;
}

int Tracker::age(QueueLock& lock, uint16_t queue, uint64_t quota_us, uint64_t most) {
    if (!ages_) return -1;
    Queue& own = queue_at(queue);
    bool lacks_room = false;
    const int aged = scan_for_aged(lock, quota_us, most, [&](uint32_t now) {
        if (pipe_.table() == nullptr || own.aging_next >= own.connections.size()) return AgingStep::kAtEnd;
        const size_t index = own.aging_next;
        const bool is_due = has_run_out(own.connections[index], now);
        // The callback removes the connection, which needs room.
        lacks_room = is_due && !own.has_room();
        if (lacks_room) return AgingStep::kAtEnd;
        ++own.aging_next;
        if (!is_due) return AgingStep::kKept;
        own.connections[index].timed_from = now;
        return report(lock, handle_of(queue, index), EntryEvent::kAged) ? AgingStep::kAged : AgingStep::kAgedLast;
    });
    if (aged < 0 && !lacks_room) own.aging_next = 0;
    return aged;
}

}  // namespace softdpu::flow
