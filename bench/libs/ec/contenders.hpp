// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf_inventory.h>
#include <doca_erasure_coding.h>
#include <doca_pe.h>

#include <cstdint>
#include <string>

#include "measure.hpp"

namespace softdpu::bench {

/// Encode makes m parities. Update changes one data block, in place. Recover rebuilds lost blocks with a matrix that is
/// made beforehand, and a degraded read makes the matrix each time.
enum class Operation : uint8_t { kEncode, kUpdate, kRecover, kDegradedRead };

struct Job {
    Operation operation;
    size_t k;
    size_t m;
    size_t block;
    /// The lists of missing blocks that recoveries take in turn, all of one length; or the block that an update
    /// changes.
    std::vector<std::vector<uint32_t>> patterns{{0}};
    /// How many of softdpu's tasks are submitted before it waits for them.
    size_t depth = 1;
    /// If not empty: where each block lies in the stripe. softdpu then gets lists, with a buffer for each block.
    std::vector<size_t> places{};

    bool lists() const { return !places.empty(); }
    size_t offset_of(size_t index) const { return (lists() ? places[index] : index) * block; }
    bool recovers() const { return operation >= Operation::kRecover; }
    /// A stripe is its inputs, then its outputs. An update's last m inputs are its outputs.
    size_t inputs() const { return operation == Operation::kUpdate ? 2 + m : k; }
    size_t outputs() const { return recovers() ? patterns[0].size() : m; }
    size_t output_offset() const { return (operation == Operation::kUpdate ? 2 : k) * block; }
    size_t stripe_size() const { return output_offset() + outputs() * block; }
};

/// The memory that all contenders share. When streaming, each operation gets the stripe after the last one. The
/// distance between them is a stripe, or if they are scattered, a large and odd number of stripes.
struct Stripes {
    std::span<uint8_t> memory;
    bool streaming = false;
    bool scattered = false;
    size_t offset = 0;

    uint8_t* next(size_t size) {
        constexpr size_t kScatter = 1009;
        offset = streaming ? offset + (scattered ? kScatter : 1) * size : 0;
        if (offset + size > memory.size()) offset = scattered ? offset % (memory.size() / size * size) : 0;
        if (offset + size > memory.size()) offset = 0;
        return &memory[offset];
    }
};

/// softdpu, through the public API. Each operation sets up its buffers, submits a task and waits for the callback.
class Ours {
public:
    static constexpr size_t kMaxDepth = 8;

    /// `imported` has the tasks reach the memory through an export, as a DPU's tasks reach a host's.
    Ours(std::span<uint8_t> memory, const std::string& kernel, int threads, bool imported = false);
    Ours(const Ours&) = delete;
    Ours& operator=(const Ours&) = delete;
    ~Ours();

    std::string kernel() const;
    Contender contender(const Job& job, Stripes& stripes);

private:
    struct Tasks;

    std::span<uint8_t> memory_;
    doca_dev* device_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_ec* ec_ = nullptr;
    doca_mmap* mmap_ = nullptr;
    doca_mmap* exported_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    size_t in_flight_ = 0;
};

/// ISA-L's own choice of kernel for "auto"; otherwise its kernel for the same instructions as ours of that name.
Contender isal(const Job& job, Stripes& stripes, const std::string& kernel);
std::string isal_version();

/// The job's loads and stores, with XOR alone; with ordinary stores or with those that bypass the cache.
Contender ceiling(const Job& job, Stripes& stripes, bool bypass_cache);

}  // namespace softdpu::bench
