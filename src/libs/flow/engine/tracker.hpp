// SPDX-License-Identifier: Apache-2.0
// The life cycle of connections. Their directions are entries of a pipe, whose ConnectionTable packets search.
#pragma once

#include <deque>

#include "libs/flow/engine/queue.hpp"
#include "libs/flow/table/connection_table.hpp"

namespace softdpu::flow {

/// Its entries have the rest: the program's context, the tuples, the counters and the times of the last packets.
struct Connection {
    /// Never one that `Entry::find` accepts.
    using Handle = uint64_t;
    static constexpr Handle kMark = Handle{1} << 62;
    static bool is_handle(uint64_t bits) { return bits / kMark == 1; }
    enum class State : uint8_t { kFree, kPrepared, kAdded, kRemoved };
    static constexpr int kTimeoutBits = 22;
    static constexpr int kGenerationBits = 18;
    static constexpr int kFlagBits = 14;

    /// Null for a direction that it lacks.
    Entry* entry(size_t direction) const {
        return blocks[direction] != 0 ? block_at<Entry>(blocks[direction]) : nullptr;
    }
    std::array<Entry*, kDirections> entries() const { return {entry(0), entry(1)}; }
    void* context() const { return entry(blocks[0] != 0 ? 0 : 1)->context; }
    void set_timeout(uint32_t seconds) {
        constexpr uint32_t kLongest = (1 << kTimeoutBits) - 1;
        timeout = std::min(seconds, kLongest) & kLongest;
        timed_from = aging_clock();
    }
    void set_flags(uint32_t bits) { flags = bits & ((1 << kFlagBits) - 1); }

    BlockNumber blocks[kDirections] = {};
    /// The tracker only keeps these and `flags` for the program. Until the addition, the flags are those of `prepare`.
    uint32_t hashes[kDirections] = {};
    /// When the timeout was last set or last ran out, or of a later packet, by `aging_clock`.
    uint32_t timed_from = 0;
    /// In seconds, or 0.
    uint32_t timeout : kTimeoutBits = 0;
    bool wants_finalizing : 1 = false;
    State state = State::kFree;
    uint32_t generation : kGenerationBits = 0;
    uint32_t flags : kFlagBits = 0;
};

static_assert(sizeof(Connection) == 28);

/// Keeps the connections of one pipe. Each stays with the queue that made it. Callers hold that queue's lock, which a
/// member that takes it releases around the program's callbacks; they keep the pipe alive meanwhile.
class Tracker {
public:
    /// Each direction of an operation takes one place.
    static constexpr uint32_t kQueueDepth = 512;

    using Visitor = std::function<void(Connection::Handle connection, uint16_t queue)>;
    using Finalizer = std::function<void(Connection::Handle connection, uint16_t queue, void* context)>;
    /// A direction without a tuple is left out, or in an update, one without actions.
    struct Direction {
        Direction() {}  // NOLINT(modernize-use-equals-default): with that, GCC would clear the draft's 4 KiB.

        Tuple tuple;
        std::optional<ActionDraft> actions;
        /// Whether an addition fails if another connection has the tuple.
        bool is_unique = false;
    };
    using Directions = std::array<Direction, kDirections>;

    Tracker(Pipe& pipe, const TrackingSpec& spec, Finalizer finalizer);

    static uint16_t queue_of(Connection::Handle handle) { return handle >> 32 & (kQueueNumbers - 1); }
    Status check_queue(uint16_t queue) const;
    /// Returns null for a stale or invalid handle.
    Connection* find(Connection::Handle handle);
    /// The connection, of any queue, that has the origin, or else with `by_reply` the reply; or 0. Either may be none.
    Connection::Handle look_up(const Tuple& origin, const Tuple& reply, bool by_reply) const;
    Tuple tuple_of(const Entry& entry) const { return table().tuple_of(entry); }

    Status prepare(uint16_t queue, std::array<uint32_t, kDirections> hashes, uint32_t flags, Connection::Handle& made);
    /// These take effect at once, and leave their callbacks to `process`.
    Status add(Connection::Handle handle, Directions& directions, uint32_t timeout, void* context);
    Status update(Connection::Handle handle, Directions& directions, uint32_t timeout);
    Status remove(Connection::Handle handle);

    /// Has `process` pass each queue's connections to `visit`, in place of any earlier walk. Needs the rule lock
    /// exclusively.
    void begin_walk(const Visitor& visit);
    /// Makes at most `most` callbacks, or with 0 all, and more if that leaves less than `least_room`. Returns the room.
    uint32_t process(QueueLock& lock, uint16_t queue, uint32_t least_room, uint32_t most);
    /// As `EntryQueue::age`. A pass also ends where the queue has no room for a removal, and the next begins there.
    int age(QueueLock& lock, uint16_t queue, uint64_t quota_us, uint64_t most);

private:
    static constexpr uint32_t kQueueNumbers = 1 << 12;
    static constexpr uint32_t kGenerations = 1 << Connection::kGenerationBits;

    /// Grows without moving its elements, in larger steps than a deque.
    class Connections {
    public:
        Connection& operator[](size_t index) const { return (*chunks_[index / kChunk])[index % kChunk]; }
        size_t size() const { return size_; }
        Connection& append() {
            if (size_ % kChunk == 0) chunks_.push_back(std::make_unique<std::array<Connection, kChunk>>());
            return (*this)[size_++];
        }

    private:
        static constexpr size_t kChunk = 1024;

        std::vector<std::unique_ptr<std::array<Connection, kChunk>>> chunks_;
        size_t size_ = 0;
    };

    struct Completion {
        uint32_t index;
        EntryEvent event;
        uint8_t places;
    };
    struct alignas(kCacheLine) Queue {
        bool has_room() const { return places + kDirections <= kQueueDepth; }

        Connections connections;
        std::vector<uint32_t> free;
        std::deque<Completion> completions;
        uint32_t places = 0;
        size_t aging_next = 0;
        size_t walk_next = 0;
        Visitor visit;
    };

    ConnectionTable& table() const { return static_cast<ConnectionTable&>(*pipe_.table()); }
    Queue& queue_at(uint16_t number) { return queues_[number - first_queue_]; }
    /// The handle is valid.
    Connection& at(Connection::Handle handle) {
        return queue_at(queue_of(handle)).connections[static_cast<uint32_t>(handle)];
    }
    static Connection::Handle handle_of(uint16_t queue, size_t index, uint64_t generation);
    Connection::Handle handle_of(uint16_t queue, size_t index) {
        return handle_of(queue, index, queue_at(queue).connections[index].generation);
    }
    Status check_room(uint16_t queue);
    Status check_unique(const Directions& directions) const;
    void complete(Connection::Handle handle, EntryEvent event);
    void free(Connection::Handle handle);
    /// Returns whether the pipe is still open.
    template <class Call>
    bool call_back(QueueLock& lock, Call&& call);
    bool report(QueueLock& lock, Connection::Handle handle, EntryEvent event);

    Pipe& pipe_;
    const uint16_t first_queue_;
    const bool ages_;
    const Finalizer finalizer_;
    std::vector<Queue> queues_;
    Quota room_;
    FailOnce full_;
    /// Held from `check_unique` until the connection is in the table.
    alignas(kCacheLine) SpinLock unique_lock_;
};

}  // namespace softdpu::flow
