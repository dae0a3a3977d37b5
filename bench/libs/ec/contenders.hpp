// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf_inventory.h>
#include <doca_erasure_coding.h>
#include <doca_pe.h>

#include <cstdint>
#include <string>

#include "measure.hpp"

namespace softdpu::bench {

enum class Operation : uint8_t { kEncode, kRecover, kUpdate };

/// Encode makes m parities. Recover rebuilds the first m data blocks. Update changes data block 1, in place.
struct Job {
    Operation operation;
    size_t k;
    size_t m;
    size_t block;

    /// A stripe is its inputs, then its outputs. An update's last m inputs are its outputs.
    size_t inputs() const { return operation == Operation::kUpdate ? 2 + m : k; }
    size_t output_offset() const { return (operation == Operation::kUpdate ? 2 : k) * block; }
    size_t stripe_size() const { return output_offset() + m * block; }
};

/// The memory that all contenders share. When streaming, each operation gets the stripe after the last one.
struct Stripes {
    std::span<uint8_t> memory;
    bool streaming = false;
    size_t offset = 0;

    uint8_t* next(size_t size) {
        offset = streaming && offset + 2 * size <= memory.size() ? offset + size : 0;
        return &memory[offset];
    }
};

/// softdpu, through the public API. Each operation sets up its buffers, submits a task and waits for the callback.
class Ours {
public:
    Ours(std::span<uint8_t> memory, const std::string& kernel, int threads);
    Ours(const Ours&) = delete;
    Ours& operator=(const Ours&) = delete;
    ~Ours();

    std::string kernel() const;
    Contender contender(const Job& job, Stripes& stripes);

private:
    doca_dev* device_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_ec* ec_ = nullptr;
    doca_mmap* mmap_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    doca_buf* source_ = nullptr;
    doca_buf* destination_ = nullptr;
    bool done_ = false;
};

/// ISA-L's own choice of kernel for "auto"; otherwise its kernel for the same instructions as ours of that name.
Contender isal(const Job& job, Stripes& stripes, const std::string& kernel);
std::string isal_version();

/// The loads and stores of an encode, with XOR alone; with ordinary stores or with those that bypass the cache.
Contender ceiling(const Job& job, Stripes& stripes, bool bypass_cache);

}  // namespace softdpu::bench
