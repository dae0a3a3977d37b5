// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/remote_word.hpp"

#include <sched.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/core/memory/export_label.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::sync_event {
namespace {

/// A value that the channel carries may be older than this process's own last update, so a read asks for a fresh one.
/// The last one counts without that: an exporter may signal and leave at once.
class ChannelWatch final : public Watch {
public:
    explicit ChannelWatch(std::unique_ptr<link::Channel> changes) : changes_(std::move(changes)) {
        poller_.add(*changes_);
    }

    /// The first value shows that the exporter knows of this watch, and will not leave without telling it.
    Status confirm() {
        SOFTDPU_TRY(await([this] { return !carried_.empty(); }));
        return !carried_.empty() ? DOCA_SUCCESS : fail_gone();
    }

    Status read(uint64_t& value) override {
        if (changes_ != nullptr) {
            ++answers_due_;
            changes_->post({});
            SOFTDPU_TRY(await([this] { return answers_due_ == 0; }));
        }
        if (carried_.empty()) return fail_gone();
        passed.clear();
        passed.swap(carried_);
        value = passed.back();
        end_is_news_ = changes_ == nullptr;
        return DOCA_SUCCESS;
    }

private:
    static Status fail_gone() {
        return fail(DOCA_ERROR_IO_FAILED, "the sync event's exporter has stopped it, or has gone");
    }

    /// Stops at the last answer, so that a stream of updates cannot keep it here.
    bool take_notice() override {
        bool news = std::exchange(end_is_news_, false);
        if (poller_.refresh() == 0 || changes_ == nullptr) return news;
        for (size_t n = 0; n < link::kMostUnreadValues; ++n) {
            const auto message = changes_->peek();
            if (!message) break;
            const size_t size = message->size();
            if (carried_.size() > 2 * link::kMostUnreadValues) carried_.pop_back();
            if (size >= sizeof(uint64_t)) std::memcpy(&carried_.emplace_back(), message->data(), sizeof(uint64_t));
            changes_->pop();
            news = true;
            if (size <= sizeof(uint64_t) || answers_due_ == 0) continue;
            if (--answers_due_ == 0) return true;
        }
        changes_->flush();
        if (!changes_->has_ended()) return news;
        changes_.reset();
        return true;
    }
    bool arm_notice() override { return poller_.arm() || end_is_news_; }
    int fd() const override { return poller_.fd(); }

    /// Also ends with the channel. Spins for about as long as an answer takes, and then sleeps.
    template <class Done>
    Status await(Done&& done) {
        const link::Deadline start = RunClock::now();
        for (take_notice(); changes_ != nullptr && !done(); take_notice()) {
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
    std::vector<uint64_t> carried_;  // Since the last read.
    uint32_t answers_due_ = 0;
    bool end_is_news_ = false;
};

}  // namespace

Status RemoteWord::open(link::Bytes descriptor, std::unique_ptr<RemoteWord>& made) {
    auto word = std::make_unique<RemoteWord>();
    SOFTDPU_TRY(link::Import::open(descriptor, word->import_));
    if (const uint32_t label = word->import_->label(); label != kSyncEventLabel && label != kExposedSyncEventLabel)
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor is of {}, not of a sync event", label_name(label));
    made = std::move(word);
    return DOCA_SUCCESS;
}

Status RemoteWord::watch(std::unique_ptr<Watch>& made) {
    std::unique_ptr<link::Channel> changes;
    SOFTDPU_TRY(import_->watch(0, changes));
    auto watch = std::make_unique<ChannelWatch>(std::move(changes));
    SOFTDPU_TRY(watch->confirm());
    if (import_->label() == kExposedSyncEventLabel) watch->start_ticking();
    made = std::move(watch);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
