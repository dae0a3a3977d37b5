// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <vector>

#include "runtime/core/sync_event/value.hpp"

namespace softdpu::sync_event {

/// A value in this process's memory. An update takes a lock only if the value has waiters or is exported.
class LocalValue final : public EventValue {
public:
    /// `exposed` means that the program can also write to `storage` directly.
    LocalValue(uint64_t& storage, bool exposed) : storage_(storage), exposed_(exposed) {}

    Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) override;
    Status watch(std::unique_ptr<ValueWatch>& made) override;

    /// Exports the value for as long as it lives. Not thread-safe.
    Status export_value(link::Bytes& descriptor);

private:
    class LocalWatch;

    uint64_t load() const { return std::atomic_ref(storage_).load(); }
    void notify_watches(uint64_t value);

    uint64_t& storage_;
    bool exposed_;
    Mutex mutex_;
    std::vector<LocalWatch*> watches_ SOFTDPU_GUARDED_BY(mutex_);  // Only those with a waiter.
    std::atomic<bool> has_watches_{false};
    std::atomic<link::Export*> shared_{nullptr};
    std::unique_ptr<link::Export> export_;  // Declared last, since its thread uses the other members.
};

}  // namespace softdpu::sync_event
