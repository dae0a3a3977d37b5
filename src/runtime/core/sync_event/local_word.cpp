// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/local_word.hpp"

#include <sys/eventfd.h>

#include "runtime/base/log.hpp"
#include "runtime/core/memory/export_label.hpp"

namespace softdpu::sync_event {

class LocalWord::Sleeper final : public Watch {
public:
    explicit Sleeper(LocalWord& word) : word_(word) {
        constexpr size_t kUsualValues = 64;
        for (auto* values : {&passed, &unread_}) values->reserve(kUsualValues);
        const MutexLock lock(word_.mutex_);
        word_.sleepers_.reserve(word_.sleepers_.size() + 1);
    }
    ~Sleeper() override { set_waited_on(false); }

    Status read(uint64_t& value) override {
        passed.clear();
        if (has_unread_) {
            const MutexLock lock(word_.mutex_);
            passed.swap(unread_);
            has_unread_ = false;
        }
        value = seen_ = word_.load();
        return DOCA_SUCCESS;
    }

    void set_waited_on(bool waited_on) override {
        if (std::exchange(waited_on_, waited_on) == waited_on) return;
        const MutexLock lock(word_.mutex_);
        waited_on ? word_.sleepers_.push_back(this) : void(std::erase(word_.sleepers_, this));
        word_.any_sleeper_ = !word_.sleepers_.empty();
    }

    /// With the word's mutex.
    void take(uint64_t value) {
        if (unread_.size() < link::kMostUnreadValues) unread_.push_back(value);
        has_unread_ = true;
        if (!armed_.exchange(false)) return;
        rung_ = true;
        ::eventfd_write(bell_.get(), 1);
    }

private:
    bool take_notice() override {
        if (!rung_) return has_unread_ || word_.load() != seen_;
        const MutexLock lock(word_.mutex_);
        eventfd_t count = 0;
        ::eventfd_read(bell_.get(), &count);
        rung_ = false;
        return true;
    }
    bool arm_notice() override {
        armed_ = true;
        return has_unread_ || word_.load() != seen_;
    }
    int fd() const override { return bell_.get(); }

    LocalWord& word_;
    PrivateDescriptor bell_ = PrivateDescriptor::make_event();
    uint64_t seen_ = 0;
    bool waited_on_ = false;
    std::vector<uint64_t> unread_;  // Under the word's mutex.
    std::atomic<bool> has_unread_{false};
    std::atomic<bool> armed_{false};
    std::atomic<bool> rung_{false};
};

Status LocalWord::apply(link::Atomic operation, uint64_t operand, uint64_t& old) {
    if (operation == link::Atomic::kLoad) {
        old = load();
        return DOCA_SUCCESS;
    }
    const std::atomic_ref word(storage_);
    old = operation == link::Atomic::kAdd ? word.fetch_add(operand) : word.exchange(operand);
    const uint64_t value = operation == link::Atomic::kAdd ? old + operand : operand;
    tell_sleepers(value);
    if (link::Export* shared = shared_) shared->notify(0, value);
    return DOCA_SUCCESS;
}

void LocalWord::tell_sleepers(uint64_t value) {
    if (!any_sleeper_) return;
    const MutexLock lock(mutex_);
    for (Sleeper* sleeper : sleepers_) sleeper->take(value);
}

Status LocalWord::watch(std::unique_ptr<Watch>& made) {
    auto sleeper = std::make_unique<Sleeper>(*this);
    if (exposed_) sleeper->start_ticking();
    made = std::move(sleeper);
    return DOCA_SUCCESS;
}

Status LocalWord::share(link::Bytes& descriptor) {
    if (export_ == nullptr) {
        SOFTDPU_TRY(link::Export::create(&storage_, sizeof(storage_), link::kRead | link::kAtomic,
                                         exposed_ ? kExposedSyncEventLabel : kSyncEventLabel, export_,
                                         [this](uint64_t value) { tell_sleepers(value); }));
        shared_ = export_.get();
    }
    descriptor = export_->descriptor();
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
