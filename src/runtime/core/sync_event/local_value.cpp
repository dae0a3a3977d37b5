// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/sync_event/local_value.hpp"

#include <sys/eventfd.h>

#include "runtime/core/memory/export_label.hpp"

namespace softdpu::sync_event {

class LocalValue::LocalWatch final : public ValueWatch {
public:
    explicit LocalWatch(LocalValue& owner) : owner_(owner) {
        constexpr size_t kUsualValues = 64;
        for (auto* values : {&history, &unread_}) values->reserve(kUsualValues);
        const MutexLock lock(owner_.mutex_);
        owner_.watches_.reserve(owner_.watches_.size() + 1);
    }
    ~LocalWatch() override { set_has_waiter(false); }

    Status read(uint64_t& value) override {
        history.clear();
        if (has_unread_) {
            const MutexLock lock(owner_.mutex_);
            history.swap(unread_);
            has_unread_ = false;
        }
        value = seen_ = owner_.load();
        return DOCA_SUCCESS;
    }

    void set_has_waiter(bool has_waiter) override {
        if (std::exchange(has_waiter_, has_waiter) == has_waiter) return;
        const MutexLock lock(owner_.mutex_);
        has_waiter ? owner_.watches_.push_back(this) : void(std::erase(owner_.watches_, this));
        owner_.has_watches_ = !owner_.watches_.empty();
    }

    /// Records an update, and wakes the waiter. The caller holds the owner's mutex.
    void push_update(uint64_t value) {
        if (unread_.size() < link::kMaxUnreadValues) unread_.push_back(value);
        has_unread_ = true;
        if (!armed_.exchange(false)) return;
        signalled_ = true;
        if (on_wakeup) on_wakeup();
        ::eventfd_write(eventfd_.get(), 1);
    }

private:
    bool consume_wakeup() override {
        if (!signalled_) return has_unread_ || owner_.load() != seen_;
        const MutexLock lock(owner_.mutex_);
        eventfd_t count = 0;
        ::eventfd_read(eventfd_.get(), &count);
        signalled_ = false;
        return true;
    }
    bool arm_wakeup() override {
        armed_ = true;
        return has_unread_ || owner_.load() != seen_;
    }
    int fd() const override { return eventfd_.get(); }

    LocalValue& owner_;
    PrivateDescriptor eventfd_ = PrivateDescriptor::make_event();
    uint64_t seen_ = 0;
    bool has_waiter_ = false;
    std::vector<uint64_t> unread_;  // Guarded by the owner's mutex.
    std::atomic<bool> has_unread_{false};
    std::atomic<bool> armed_{false};
    std::atomic<bool> signalled_{false};
};

Status LocalValue::apply(link::Atomic operation, uint64_t operand, uint64_t& old) {
    if (operation == link::Atomic::kLoad) {
        old = load();
        return DOCA_SUCCESS;
    }
    const std::atomic_ref atomic(storage_);
    old = operation == link::Atomic::kAdd ? atomic.fetch_add(operand) : atomic.exchange(operand);
    const uint64_t value = operation == link::Atomic::kAdd ? old + operand : operand;
    notify_watches(value);
    if (link::Export* shared = shared_) shared->notify(0, value);
    return DOCA_SUCCESS;
}

void LocalValue::notify_watches(uint64_t value) {
    if (!has_watches_) return;
    const MutexLock lock(mutex_);
    for (LocalWatch* local_watch : watches_) local_watch->push_update(value);
}

Status LocalValue::watch(std::unique_ptr<ValueWatch>& made) {
    auto local_watch = std::make_unique<LocalWatch>(*this);
    if (exposed_) local_watch->enable_polling();
    made = std::move(local_watch);
    return DOCA_SUCCESS;
}

Status LocalValue::export_value(link::Bytes& descriptor) {
    if (export_ == nullptr) {
        SOFTDPU_TRY(link::Export::create(&storage_, sizeof(storage_), link::kRead | link::kAtomic,
                                         exposed_ ? kExposedSyncEventLabel : kSyncEventLabel, export_,
                                         [this](uint64_t value) { notify_watches(value); }));
        shared_ = export_.get();
    }
    descriptor = export_->descriptor();
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
