// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/data_path.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/base/wire.hpp"

namespace softdpu::comch {

void RemoteConsumer::expire() {
    const MutexLock lock(mutex_);
    expired_ = true;
    spare_.clear();
}

Status RemoteConsumer::take_lane(ProducerLane& lane) {
    if (expired()) return DOCA_ERROR_NOT_FOUND;
    return take_spare(lane) ? DOCA_SUCCESS : link::Channel::connect(address_, lane.channel);
}

bool RemoteConsumer::take_spare(ProducerLane& lane) {
    const MutexLock lock(mutex_);
    if (spare_.empty()) return false;
    // Prefer a lane that has a kCancel to send, because the consumer is waiting on it for the rest of a buffer.
    std::ranges::partition(spare_, [](const ProducerLane& spare) { return !spare.cancel_due; });
    lane = std::move(spare_.back());
    spare_.pop_back();
    return true;
}

void RemoteConsumer::return_lane(ProducerLane lane) {
    lane.channel->leave();
    const MutexLock lock(mutex_);
    if (!expired_) spare_.push_back(std::move(lane));
}

void RemoteConsumer::note_posted(uint64_t total, uint32_t room) {
    uint64_t known = posted_.load(std::memory_order_relaxed);
    if (known < total) min_room_.store(room, std::memory_order_relaxed);
    while (known < total && !posted_.compare_exchange_weak(known, total, std::memory_order_release)) {
    }
}

void RemoteConsumer::offer_board(link::Channel& lane) {
    const MutexLock lock(mutex_);
    if (kept_board_ != nullptr) return;
    kept_board_ = CreditBoard::of(lane);
    if (kept_board_ == nullptr) return;
    kept_board_->producers.arm();  // For those who went to sleep while there was no board.
    board_ = kept_board_.get();
    kept_board_->chosen = 1;
}

void RemoteConsumer::read_board() {
    const CreditBoard* from = board();
    if (from == nullptr) return;
    const uint64_t total = from->posted;
    note_posted(total, from->min_room.load(std::memory_order_relaxed));
}

bool RemoteConsumer::arm_for_credit() {
    if (const MutexLock lock(mutex_); kept_board_ != nullptr) kept_board_->producers.arm();
    read_board();
    return claimed_.load(std::memory_order_relaxed) < posted_.load(std::memory_order_relaxed);
}

bool RemoteConsumer::take_credit() {
    uint64_t claimed = claimed_.load(std::memory_order_relaxed);
    while (claimed < posted_.load(std::memory_order_acquire)) {
        if (claimed_.compare_exchange_weak(claimed, claimed + 1, std::memory_order_relaxed)) return true;
    }
    return false;
}

void ConnectionsWithNotices::add(ComchConnection& connection) {
    const MutexLock lock(mutex_);
    connections_.push_back(&connection);
    any_ = true;
}

std::vector<ComchConnection*> ConnectionsWithNotices::take() {
    const MutexLock lock(mutex_);
    any_ = false;
    return std::exchange(connections_, {});
}

Status DataPath::join(MemberRole role, uint32_t& id) {
    const MutexLock lock(mutex_);
    if (ended_) return fail_ended();
    const bool produces = role == MemberRole::kProducer;
    const uint64_t limit = endpoint_.device()[produces ? Cap::kComchMaxProducers : Cap::kComchMaxConsumers];
    if ((produces ? producers_ : members_.size() - producers_) >= limit) {
        return fail(DOCA_ERROR_NO_MEMORY, "the connection is at its limit of {0} {1} (comch.max_{1})", limit,
                    produces ? "producers" : "consumers");
    }
    do {
        id = ++last_id_;
    } while (id == 0 || !members_.emplace(id, role).second);
    producers_ += produces ? 1 : 0;
    return DOCA_SUCCESS;
}

void DataPath::leave(uint32_t id) {
    const MutexLock lock(mutex_);
    producers_ -= members_.extract(id).mapped() == MemberRole::kProducer ? 1 : 0;
}

Status DataPath::attach(Context& context) {
    const MutexLock lock(mutex_);
    if (ended_) return fail_ended();
    attached_.insert(&context);
    return DOCA_SUCCESS;
}

void DataPath::detach(Context& context) {
    const MutexLock lock(mutex_);
    attached_.erase(&context);
}

void DataPath::post(ConsumerNotice notice) {
    if (ended_) return;
    notices_.push_back(std::move(notice));
    if (!has_notices_.exchange(true)) waiting_.add(connection_);
    endpoint_.wake();
}

void DataPath::announce(uint32_t consumer, uint32_t max_immediate, std::string address) {
    const MutexLock lock(mutex_);
    post({{.type = ComchFrameType::kConsumerUp, .immediate = static_cast<uint8_t>(max_immediate), .id = consumer},
          std::move(address)});
}

void DataPath::withdraw(uint32_t consumer) {
    const MutexLock lock(mutex_);
    // If the announcement is still queued, drop it: the peer could never use this consumer.
    const auto announces = [&](const ConsumerNotice& notice) {
        return notice.header.id == consumer && notice.header.type == ComchFrameType::kConsumerUp;
    };
    if (std::erase_if(notices_, announces) == 0) post({{.type = ComchFrameType::kConsumerDown, .id = consumer}, {}});
}

std::shared_ptr<RemoteConsumer> DataPath::find_remote(uint32_t id) {
    const MutexLock lock(mutex_);
    const auto found = remotes_.find(id);
    return found != remotes_.end() ? found->second : nullptr;
}

void DataPath::send_notices(link::Channel& channel) {
    const MutexLock lock(mutex_);
    for (const auto& [header, address] : std::exchange(notices_, {}))
        std::ignore = post_frame(channel, header, as_bytes(address));
    has_notices_ = false;
}

Status DataPath::handle_notice(const link::Channel& channel, const ComchFrame& frame) {
    const MutexLock lock(mutex_);
    const auto found = remotes_.find(frame.id);
    const bool known = found != remotes_.end();
    if (known != (frame.type == ComchFrameType::kConsumerDown)) return reject_frame(channel, frame);
    if (known) {
        found->second->expire();
        remotes_.erase(found);
        return DOCA_SUCCESS;
    }
    // The peer's profile may allow more than ours.
    SOFTDPU_TRY(
        require_at_most(channel, "count of consumers", remotes_.size() + 1, info(Cap::kComchMaxConsumers).maximum));
    std::string address(frame.body.begin(), frame.body.end());
    if (!address.starts_with(kConsumerPrefix)) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} announced a consumer at {}; the address must start with {}",
                    channel.peer_name(), quote(address), kConsumerPrefix);
    }
    remotes_.emplace(frame.id, std::make_shared<RemoteConsumer>(std::move(address), frame.immediate));
    return DOCA_SUCCESS;
}

Status DataPath::check_no_members() {
    const MutexLock lock(mutex_);
    if (members_.empty()) return DOCA_SUCCESS;
    std::string names;
    for (const auto& [id, role] : members_)
        append_item(names, fmt::format("{} {}", role == MemberRole::kProducer ? "producer" : "consumer", id));
    return fail(DOCA_ERROR_IN_USE, "the connection still has {}; destroy them first", names);
}

std::vector<uint32_t> DataPath::end() {
    const MutexLock lock(mutex_);
    ended_ = true;
    for (Context* context : attached_) context->wake();
    std::vector<uint32_t> expired;
    for (const auto& [id, remote] : remotes_) {
        remote->expire();
        expired.push_back(id);
    }
    remotes_.clear();
    return expired;
}

}  // namespace softdpu::comch
