// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_flow_dpa_provider_dev.h>

#include <atomic>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/mpmc_ring.hpp"

namespace softdpu::flow::dpa {

class DpaProcess;
struct ExportedObject;
struct DpaThread;

struct WorkRequest {
    enum class Op : uint8_t { kEntryState, kEntryValue, kSelector, kWrite, kRead };

    doca_flow_dpa_addr address;
    /// The state or value to write, or for kRead the address of the destination.
    uint64_t value;
    uint32_t index;
    uint8_t count;
    Op op;
    bool failed = false;
};

/// A ring of work requests: `post` adds them, `flush` executes them and `poll` takes their completions. All three run
/// on the DPA thread that owns the queue, which stands in for the card's steering engine.
class alignas(kCacheLine) WorkQueue {
public:
    static constexpr uint32_t kMaxSize = 1 << 16;
    static constexpr uint32_t kIndexesPerRequest = 32;
    static constexpr uint32_t kWordsPerRequest = 8;

    /// `size` is a power of two.
    WorkQueue(uint32_t size, bool reads) : size_(size), ring_(size), words_(reads ? size * kWordsPerRequest : 0) {}

    Status claim(DpaThread& thread) {
        return owner_.load(std::memory_order_relaxed) == &thread ? DOCA_SUCCESS : take_over(thread);
    }
    static void release_all(DpaThread& thread);

    Status check_room(uint32_t requests) {
        return requests <= size_ - (posted_ - polled_) ? DOCA_SUCCESS : refuse(requests);
    }
    void post(const WorkRequest& request) { ring_[slot_of(posted_++)] = request; }
    void flush(const DpaProcess& process);
    doca_flow_dpa_completion_stats poll(uint32_t most);

private:
    uint32_t slot_of(uint32_t number) const { return number & (size_ - 1); }
    Status take_over(DpaThread& thread);
    /// Fails the reads that were not polled, whose destinations may be on the stack of the ending thread.
    void cancel_reads();
    Status refuse(uint32_t requests);
    bool execute(const ExportedObject* object, const WorkRequest& request, uint32_t slot);

    std::atomic<const DpaThread*> owner_{nullptr};
    const uint32_t size_;
    // Free-running counters, which wrap around.
    uint32_t posted_ = 0;
    uint32_t flushed_ = 0;
    uint32_t polled_ = 0;
    uint32_t failures_ = 0;  ///< Failed requests that have not been polled.
    std::vector<WorkRequest> ring_;
    std::vector<uint64_t> words_;  ///< The results of reads, until they are polled.
    WorkQueue* next_owned_ = nullptr;
    FailOnce full_;
    FailOnce failed_;
};

}  // namespace softdpu::flow::dpa
