// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/action/program.hpp"
#include "libs/flow/table/entry.hpp"

namespace softdpu::flow {

/// Counts the hits of one pipe's entries. While threads take turns, each adds with plain loads and stores. Once two
/// have met, all add atomically from then on, once for each entry in a batch.
class HitCounter {
public:
    void count(std::span<Packet* const> packets, Entry* const* entries) {
        if (!is_shared_.load(std::memory_order_relaxed) && busy_.try_lock()) {
            const bool is_alone = !is_shared_;
            for (size_t i = 0; is_alone && i < packets.size(); ++i) entries[i]->hits.add_alone(count_of(*packets[i]));
            busy_.unlock();
            if (is_alone) return;
        }
        share();
        CounterBatch batch;
        for (size_t i = 0; i < packets.size(); ++i) batch.add(entries[i]->hits, count_of(*packets[i]));
    }

    /// When this returns, no thread adds without atomics.
    void share() {
        if (!is_shared_) is_shared_ = true;
        busy_.await_earlier();
    }

private:
    std::atomic<bool> is_shared_{false};
    SpinLock busy_;
};

}  // namespace softdpu::flow
