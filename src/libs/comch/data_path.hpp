// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "libs/comch/credit_board.hpp"
#include "libs/comch/wire.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu::comch {

/// The producer's end of a lane.
struct ProducerLane {
    std::unique_ptr<link::Channel> channel;
    bool open = false;
    bool needs_flush = true;
    /// A buffer was cancelled half-way, and kCancel has yet to be sent.
    bool cancel_due = false;
    /// The numbers of room queries sent, and of kRoom replies received.
    uint64_t room_queries = 0;
    uint64_t room_replies = 0;
};

/// A consumer at the other end, shared by all the producers of a connection. Thread-safe.
///
/// A lane outlives the producer that used it, and passes to the next. Thus the consumer can take the closing of its
/// last lane as the end of the connection, and the first producer finds an open lane that already holds credit.
class RemoteConsumer {
public:
    RemoteConsumer(std::string address, uint32_t max_immediate)
        : address_(std::move(address)), max_immediate_(max_immediate) {}

    uint32_t max_immediate() const { return max_immediate_; }
    bool expired() const { return expired_.load(std::memory_order_relaxed); }
    void expire();

    /// Takes a spare lane, or connects a new one. NOT_FOUND, without a log line, if the consumer has stopped.
    Status take_lane(ProducerLane& lane);
    /// Takes a spare lane, if there is one.
    bool take_spare(ProducerLane& lane);
    void return_lane(ProducerLane lane);

    /// Records a credit: `total` receives posted so far, of which the unfilled have at least `room` bytes.
    void note_posted(uint64_t total, uint32_t room);
    uint32_t min_room() const { return min_room_.load(std::memory_order_relaxed); }
    /// Takes the shared area of an open lane as the board, unless there is one already.
    void offer_board(link::Channel& lane);
    /// Null until a lane has offered one.
    CreditBoard* board() const { return board_; }
    void read_board();
    /// Has the next credit come as a frame on every lane. Returns whether there is credit already.
    bool arm_for_credit();
    /// Claims a posted receive, if any is left.
    bool take_credit();
    void return_credit() { claimed_.fetch_sub(1, std::memory_order_relaxed); }

private:
    const std::string address_;
    const uint32_t max_immediate_;
    std::atomic<bool> expired_{false};
    std::atomic<uint64_t> posted_{0};
    std::atomic<uint64_t> claimed_{0};
    std::atomic<uint32_t> min_room_{0};
    std::atomic<CreditBoard*> board_{nullptr};
    Mutex mutex_;
    std::shared_ptr<CreditBoard> kept_board_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<ProducerLane> spare_ SOFTDPU_GUARDED_BY(mutex_);
};

enum class MemberRole : uint8_t { kProducer, kConsumer };

class ComchConnection;

/// The connections of one endpoint that have notices to send. Thread-safe.
class ConnectionsWithNotices {
public:
    bool empty() const { return !any_; }
    void add(ComchConnection& connection);
    std::vector<ComchConnection*> take();

private:
    std::atomic<bool> any_{false};
    Mutex mutex_;
    std::vector<ComchConnection*> connections_ SOFTDPU_GUARDED_BY(mutex_);
};

/// The state that a connection shares with its producers and consumers. Thread-safe, and lives as long as any of them.
class DataPath {
public:
    /// Until `end`, adds `connection` to `waiting` and wakes `endpoint` whenever a notice is queued.
    DataPath(Context& endpoint, ComchConnection& connection, ConnectionsWithNotices& waiting)
        : endpoint_(endpoint), connection_(connection), waiting_(waiting) {}

    bool ended() const { return ended_; }

    // For producers and consumers.

    /// Adds a member, and assigns its id.
    Status join(MemberRole role, uint32_t& id);
    void leave(uint32_t id);
    /// Until `detach`, `context` is woken when the connection ends. BAD_STATE if it has already ended.
    Status attach(Context& context);
    void detach(Context& context);
    void announce(uint32_t consumer, uint32_t max_immediate, std::string address);
    void withdraw(uint32_t consumer);
    std::shared_ptr<RemoteConsumer> find_remote(uint32_t id);

    // For the connection.

    bool has_notices() const { return has_notices_.load(std::memory_order_relaxed); }
    /// Posts the consumer up and down notices that other threads have queued.
    void send_notices(link::Channel& channel);
    /// Acts on a kConsumerUp or kConsumerDown frame.
    Status handle_notice(const link::Channel& channel, const ComchFrame& frame);
    /// IN_USE, with a list of the members in the message, while there are producers or consumers.
    Status check_no_members();
    /// Marks the connection as ended. Returns the ids of the remote consumers, which have now expired.
    std::vector<uint32_t> end();

private:
    struct ConsumerNotice {
        FrameHeader header;
        std::string address;
    };
    void post(ConsumerNotice notice) SOFTDPU_REQUIRES(mutex_);
    Status fail_ended() const { return fail(DOCA_ERROR_BAD_STATE, "the connection has ended"); }

    Context& endpoint_;
    ComchConnection& connection_;
    ConnectionsWithNotices& waiting_;
    std::atomic<bool> ended_{false};
    std::atomic<bool> has_notices_{false};

    Mutex mutex_;
    uint32_t last_id_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    std::map<uint32_t, MemberRole> members_ SOFTDPU_GUARDED_BY(mutex_);
    size_t producers_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    std::set<Context*> attached_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<ConsumerNotice> notices_ SOFTDPU_GUARDED_BY(mutex_);
    std::map<uint32_t, std::shared_ptr<RemoteConsumer>> remotes_ SOFTDPU_GUARDED_BY(mutex_);
};

/// A producer's or consumer's reference to its data path. It releases the member's id when destroyed.
class DataPathMember {
public:
    /// Takes ownership of an id from `DataPath::join`.
    DataPathMember(std::shared_ptr<DataPath> data_path, uint32_t id) : data_path_(std::move(data_path)), id_(id) {}
    DataPathMember(DataPathMember&&) = default;
    ~DataPathMember() {
        if (data_path_) data_path_->leave(id_);
    }

    DataPath* operator->() const { return data_path_.get(); }
    uint32_t id() const { return id_; }

private:
    std::shared_ptr<DataPath> data_path_;
    uint32_t id_;
};

}  // namespace softdpu::comch
