// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/session.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"

namespace softdpu::comch {

void RemoteConsumer::expire() {
    const MutexLock lock(mutex_);
    expired_ = true;
    spare_.clear();
}

Status RemoteConsumer::take_lane(Lane& lane) {
    if (expired()) return DOCA_ERROR_NOT_FOUND;
    return take_spare(lane) ? DOCA_SUCCESS : link::Channel::connect(address_, lane.channel);
}

bool RemoteConsumer::take_spare(Lane& lane) {
    const MutexLock lock(mutex_);
    if (spare_.empty()) return false;
    // The consumer waits for the rest of a buffer on a lane that has yet to cancel it, so that lane goes first.
    std::ranges::partition(spare_, [](const Lane& spare) { return !spare.cancel_due; });
    lane = std::move(spare_.back());
    spare_.pop_back();
    return true;
}

void RemoteConsumer::return_lane(Lane lane) {
    lane.channel->leave();
    const MutexLock lock(mutex_);
    if (!expired_) spare_.push_back(std::move(lane));
}

void RemoteConsumer::note_posted(uint64_t total, uint32_t room) {
    uint64_t known = posted_.load(std::memory_order_relaxed);
    if (known < total) least_room_.store(room, std::memory_order_relaxed);
    while (known < total && !posted_.compare_exchange_weak(known, total, std::memory_order_release)) {
    }
}

bool RemoteConsumer::take_credit() {
    uint64_t claimed = claimed_.load(std::memory_order_relaxed);
    while (claimed < posted_.load(std::memory_order_acquire)) {
        if (claimed_.compare_exchange_weak(claimed, claimed + 1, std::memory_order_relaxed)) return true;
    }
    return false;
}

Status Session::join(Role role, uint32_t& id) {
    const MutexLock lock(mutex_);
    if (ended_) return fail_ended();
    const bool produces = role == Role::kProducer;
    const uint64_t limit = station_.device()[produces ? Cap::kComchMaxProducers : Cap::kComchMaxConsumers];
    const auto count = std::ranges::count(members_, role, &decltype(members_)::value_type::second);
    if (static_cast<uint64_t>(count) >= limit) {
        return fail(DOCA_ERROR_NO_MEMORY, "the connection is at its limit of {0} {1} (comch.max_{1})", limit,
                    produces ? "producers" : "consumers");
    }
    do {
        id = ++last_id_;
    } while (id == 0 || !members_.emplace(id, role).second);
    return DOCA_SUCCESS;
}

void Session::leave(uint32_t id) {
    const MutexLock lock(mutex_);
    members_.erase(id);
}

Status Session::attach(Context& context) {
    const MutexLock lock(mutex_);
    if (ended_) return fail_ended();
    attached_.push_back(&context);
    return DOCA_SUCCESS;
}

void Session::detach(Context& context) {
    const MutexLock lock(mutex_);
    std::erase(attached_, &context);
}

void Session::post(Notice notice) {
    if (ended_) return;
    mail_.push_back(std::move(notice));
    has_mail_ = true;
    mail_flag_ = true;
    station_.wake();
}

void Session::announce(uint32_t consumer, uint32_t most_immediate, std::string address) {
    const MutexLock lock(mutex_);
    post({{.type = FrameType::kConsumerUp, .immediate = static_cast<uint8_t>(most_immediate), .id = consumer},
          std::move(address)});
}

void Session::withdraw(uint32_t consumer) {
    const MutexLock lock(mutex_);
    // Taking back an announcement that has not gone out spares the peer a consumer that it could never use.
    const auto announces = [&](const Notice& notice) {
        return notice.header.id == consumer && notice.header.type == FrameType::kConsumerUp;
    };
    if (std::erase_if(mail_, announces) == 0) post({{.type = FrameType::kConsumerDown, .id = consumer}, {}});
}

std::shared_ptr<RemoteConsumer> Session::find_remote(uint32_t id) {
    const MutexLock lock(mutex_);
    const auto found = remotes_.find(id);
    return found != remotes_.end() ? found->second : nullptr;
}

void Session::send_mail(link::Channel& channel) {
    const MutexLock lock(mutex_);
    for (const auto& [header, address] : std::exchange(mail_, {}))
        post_frame(channel, header, {reinterpret_cast<const uint8_t*>(address.data()), address.size()});
    has_mail_ = false;
}

Status Session::take_notice(const link::Channel& channel, const Frame& frame) {
    const MutexLock lock(mutex_);
    const auto found = remotes_.find(frame.id);
    const bool known = found != remotes_.end();
    if (known != (frame.type == FrameType::kConsumerDown)) return refuse_frame(channel, frame);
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

Status Session::check_no_members() {
    const MutexLock lock(mutex_);
    if (members_.empty()) return DOCA_SUCCESS;
    std::string names;
    for (const auto& [id, role] : members_)
        append_item(names, fmt::format("{} {}", role == Role::kProducer ? "producer" : "consumer", id));
    return fail(DOCA_ERROR_IN_USE, "the connection still has {}; destroy them first", names);
}

std::vector<uint32_t> Session::end() {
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
