// SPDX-License-Identifier: Apache-2.0
#include <sched.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/core/memory/export_label.hpp"
#include "runtime/core/sync_event/value.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::sync_event {
namespace {

/// Receives the exporter's updates over a channel. A value received may be older than this process's own last update,
/// so `read` asks for a fresh one. Once the channel has ended, the last value counts: an exporter may signal and exit.
class ChannelWatch final : public ValueWatch {
public:
    explicit ChannelWatch(std::unique_ptr<link::Channel> changes) : changes_(std::move(changes)) {
        poller_.add(*changes_);
    }

    /// Waits for the first value, which shows that the exporter knows of this watch and will update it before exiting.
    Status confirm() {
        SOFTDPU_TRY(await([this] { return !received_.empty(); }));
        return !received_.empty() ? DOCA_SUCCESS : fail_gone();
    }

    Status read(uint64_t& value) override {
        if (changes_ != nullptr) {
            ++replies_due_;
            std::ignore = changes_->post({});
            SOFTDPU_TRY(await([this] { return replies_due_ == 0; }));
        }
        if (received_.empty()) return fail_gone();
        history.clear();
        history.swap(received_);
        value = history.back();
        end_unreported_ = changes_ == nullptr;
        return DOCA_SUCCESS;
    }

private:
    static Status fail_gone() {
        return fail(DOCA_ERROR_IO_FAILED, "the sync event's exporter has stopped it, or has gone");
    }

    /// Stops at the last reply, so that a stream of updates cannot keep the caller here.
    bool consume_wakeup() override {
        bool changed = std::exchange(end_unreported_, false);
        if (poller_.refresh() == 0 || changes_ == nullptr) return changed;
        for (size_t n = 0; n < link::kMaxUnreadValues; ++n) {
            const auto message = changes_->peek();
            if (!message) break;
            const size_t size = message->size();
            if (received_.size() > 2 * link::kMaxUnreadValues) received_.pop_back();
            if (size >= sizeof(uint64_t)) std::memcpy(&received_.emplace_back(), message->data(), sizeof(uint64_t));
            changes_->pop();
            changed = true;
            if (size <= sizeof(uint64_t) || replies_due_ == 0) continue;
            if (--replies_due_ == 0) return true;
        }
        changes_->flush();
        if (!changes_->has_ended()) return changed;
        changes_.reset();
        return true;
    }
    bool arm_wakeup() override { return poller_.arm() || end_unreported_; }
    int fd() const override { return poller_.fd(); }

    /// Waits until `done` or the channel ends. Spins for about one round trip, and then sleeps.
    template <class Done>
    Status await(Done&& done) {
        const link::Deadline start = RunClock::now();
        for (consume_wakeup(); changes_ != nullptr && !done(); consume_wakeup()) {
            const auto waited = RunClock::now() - start;
            if (waited > link::kAccessTimeout) {
                return fail(DOCA_ERROR_TIME_OUT, "the sync event's exporter has not answered for {} seconds",
                            link::kAccessTimeout.count());
            }
            waited < std::chrono::microseconds(200) ? void(::sched_yield()) : poller_.wait(link::kAccessTimeout);
        }
        return DOCA_SUCCESS;
    }

    link::Poller poller_;
    std::unique_ptr<link::Channel> changes_;
    std::vector<uint64_t> received_;  // Since the last read.
    uint32_t replies_due_ = 0;
    bool end_unreported_ = false;
};

/// An imported value. Each operation is a round trip to the exporter's serving thread.
class RemoteValue final : public EventValue {
public:
    explicit RemoteValue(std::unique_ptr<link::Import> word) : import_(std::move(word)) {}

    Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) override {
        return import_->atomic(operation, 0, sizeof(uint64_t), operand, 0, old);
    }

    Status watch(std::unique_ptr<ValueWatch>& made) override {
        std::unique_ptr<link::Channel> changes;
        SOFTDPU_TRY(import_->watch(0, changes));
        auto watch = std::make_unique<ChannelWatch>(std::move(changes));
        SOFTDPU_TRY(watch->confirm());
        if (import_->label() == kExposedSyncEventLabel) watch->enable_polling();
        made = std::move(watch);
        return DOCA_SUCCESS;
    }

private:
    std::unique_ptr<link::Import> import_;
};

}  // namespace

Status open_remote_value(link::Bytes descriptor, std::unique_ptr<EventValue>& made) {
    std::unique_ptr<link::Import> word;
    SOFTDPU_TRY(link::Import::open(descriptor, word));
    if (const uint32_t label = word->label(); label != kSyncEventLabel && label != kExposedSyncEventLabel)
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor is of {}, not of a sync event", label_name(label));
    made = std::make_unique<RemoteValue>(std::move(word));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
