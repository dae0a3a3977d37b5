// SPDX-License-Identifier: Apache-2.0
#include "core/sync_event/local_word.hpp"

#include <sys/eventfd.h>

#include "base/log.hpp"
#include "core/export_label.hpp"

namespace softdpu::sync_event {

class LocalWord::Sleeper final : public Watch {
public:
    Sleeper(LocalWord& word, FileDescriptor bell) : word_(word), bell_(std::move(bell)) {
        const std::lock_guard lock(word_.mutex_);
        word_.sleepers_.push_back(this);
    }
    ~Sleeper() override {
        const std::lock_guard lock(word_.mutex_);
        std::erase(word_.sleepers_, this);
    }

    Status read(uint64_t& value) override {
        value = seen_ = word_.load();
        return DOCA_SUCCESS;
    }

    /// With the word's mutex.
    void ring() {
        if (!armed_.exchange(false)) return;
        rung_ = true;
        ::eventfd_write(bell_.get(), 1);
    }

private:
    bool take_notice() override {
        if (!rung_) return word_.load() != seen_;
        const std::lock_guard lock(word_.mutex_);
        eventfd_t count = 0;
        ::eventfd_read(bell_.get(), &count);
        rung_ = false;
        return true;
    }
    bool arm_notice() override {
        armed_ = true;
        word_.any_armed_ = true;
        return word_.load() != seen_;
    }
    int fd() const override { return bell_.get(); }

    LocalWord& word_;
    FileDescriptor bell_;
    uint64_t seen_ = 0;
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
    wake_sleepers();
    if (link::Export* shared = shared_) shared->notify();
    return DOCA_SUCCESS;
}

void LocalWord::wake_sleepers() {
    if (!any_armed_ || !any_armed_.exchange(false)) return;
    const std::lock_guard lock(mutex_);
    for (Sleeper* sleeper : sleepers_) sleeper->ring();
}

Status LocalWord::watch(std::unique_ptr<Watch>& made) {
    FileDescriptor bell(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!bell) return fail_system("eventfd");
    auto sleeper = std::make_unique<Sleeper>(*this, std::move(bell));
    if (exposed_) SOFTDPU_TRY(sleeper->start_ticking());
    made = std::move(sleeper);
    return DOCA_SUCCESS;
}

Status LocalWord::share(link::Bytes& descriptor) {
    if (export_ == nullptr) {
        SOFTDPU_TRY(link::Export::create(&storage_, sizeof(storage_), link::kRead | link::kAtomic,
                                         exposed_ ? kExposedSyncEventLabel : kSyncEventLabel, export_,
                                         [this] { wake_sleepers(); }));
        shared_ = export_.get();
    }
    descriptor = export_->descriptor();
    return DOCA_SUCCESS;
}

}  // namespace softdpu::sync_event
