// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "libs/comch/wire.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu::comch {

/// The producers' end of a channel to a consumer.
struct Lane {
    std::unique_ptr<link::Channel> channel;
    /// Whether a buffer was given up half-way, and the consumer has yet to be told.
    bool cancel_due = false;
    /// Counts of doubtful pieces, and of the answers to them.
    uint64_t asked = 0;
    uint64_t answered = 0;
};

/// A consumer at the other end, as all the producers of a connection see it. Thread-safe.
///
/// A lane outlives the producer that used it and goes to the next one. So the consumer knows that the connection is
/// over when its last lane closes, and the first producer finds one open with the credit already in it.
class RemoteConsumer {
public:
    RemoteConsumer(std::string address, uint32_t most_immediate)
        : address_(std::move(address)), most_immediate_(most_immediate) {}

    uint32_t most_immediate() const { return most_immediate_; }
    bool expired() const { return expired_.load(std::memory_order_relaxed); }
    void expire();

    /// NOT_FOUND, without a log line, if the consumer has stopped.
    Status take_lane(Lane& lane);
    /// Only a lane that is already there.
    bool take_spare(Lane& lane);
    void return_lane(Lane lane);

    /// The consumer has posted `total` receives so far, and those not yet filled have at least `room`.
    void note_posted(uint64_t total, uint32_t room);
    uint32_t least_room() const { return least_room_.load(std::memory_order_relaxed); }
    /// Claims one of them, if any is left.
    bool take_credit();
    void return_credit() { claimed_.fetch_sub(1, std::memory_order_relaxed); }

private:
    const std::string address_;
    const uint32_t most_immediate_;
    std::atomic<bool> expired_{false};
    std::atomic<uint64_t> posted_{0};
    std::atomic<uint64_t> claimed_{0};
    std::atomic<uint32_t> least_room_{0};
    Mutex mutex_;
    std::vector<Lane> spare_ SOFTDPU_GUARDED_BY(mutex_);
};

enum class Role : uint8_t { kProducer, kConsumer };

/// The part of a connection that its producers and consumers use, from any thread, and that lasts as long as they do.
class Session {
public:
    /// Sets `mail_flag` and wakes `station` whenever there is a notice to send, until `end`.
    Session(Context& station, std::atomic<bool>& mail_flag) : station_(station), mail_flag_(mail_flag) {}

    bool ended() const { return ended_; }

    // For producers and consumers.

    /// Gives a new one its id.
    Status join(Role role, uint32_t& id);
    void leave(uint32_t id);
    /// `context` is woken when the session ends, until `detach`. BAD_STATE if it has ended.
    Status attach(Context& context);
    void detach(Context& context);
    void announce(uint32_t consumer, uint32_t most_immediate, std::string address);
    void withdraw(uint32_t consumer);
    std::shared_ptr<RemoteConsumer> find_remote(uint32_t id);

    // For the connection.

    bool has_mail() const { return has_mail_.load(std::memory_order_relaxed); }
    /// Posts the notices that other threads have left.
    void send_mail(link::Channel& channel);
    /// Acts on a kConsumerUp or kConsumerDown frame.
    Status take_notice(const link::Channel& channel, const Frame& frame);
    /// IN_USE, naming them, while there are producers or consumers.
    Status check_no_members();
    /// Returns the ids of the remote consumers, which have now expired.
    std::vector<uint32_t> end();

private:
    struct Notice {
        FrameHeader header;
        std::string address;
    };
    void post(Notice notice) SOFTDPU_REQUIRES(mutex_);
    Status fail_ended() const { return fail(DOCA_ERROR_BAD_STATE, "the connection has ended"); }

    Context& station_;
    std::atomic<bool>& mail_flag_;
    std::atomic<bool> ended_{false};
    std::atomic<bool> has_mail_{false};

    Mutex mutex_;
    uint32_t last_id_ SOFTDPU_GUARDED_BY(mutex_) = 0;
    std::map<uint32_t, Role> members_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<Context*> attached_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<Notice> mail_ SOFTDPU_GUARDED_BY(mutex_);
    std::map<uint32_t, std::shared_ptr<RemoteConsumer>> remotes_ SOFTDPU_GUARDED_BY(mutex_);
};

/// A producer's or consumer's place in a session.
class Membership {
public:
    /// Takes over an id from `Session::join`.
    Membership(std::shared_ptr<Session> session, uint32_t id) : session_(std::move(session)), id_(id) {}
    Membership(Membership&&) = default;
    ~Membership() {
        if (session_) session_->leave(id_);
    }

    Session* operator->() const { return session_.get(); }
    uint32_t id() const { return id_; }

private:
    std::shared_ptr<Session> session_;
    uint32_t id_;
};

}  // namespace softdpu::comch
