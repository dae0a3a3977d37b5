// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <vector>

#include "runtime/core/sync_event/word.hpp"

namespace softdpu::sync_event {

/// A word in this process. A change locks only if somebody waits for it, or it is exported.
class LocalWord final : public Word {
public:
    /// `exposed` says that the program can write to `storage` itself.
    LocalWord(uint64_t& storage, bool exposed) : storage_(storage), exposed_(exposed) {}

    Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) override;
    Status watch(std::unique_ptr<Watch>& made) override;

    /// The export lasts as long as the word. For one thread at a time.
    Status share(link::Bytes& descriptor);

private:
    class Sleeper;

    uint64_t load() const { return std::atomic_ref(storage_).load(); }
    void tell_sleepers(uint64_t value);

    uint64_t& storage_;
    bool exposed_;
    Mutex mutex_;
    std::vector<Sleeper*> sleepers_ SOFTDPU_GUARDED_BY(mutex_);  // Those that are waited on.
    std::atomic<bool> any_sleeper_{false};
    std::atomic<link::Export*> shared_{nullptr};
    std::unique_ptr<link::Export> export_;  // Last, since its thread uses the others.
};

}  // namespace softdpu::sync_event
