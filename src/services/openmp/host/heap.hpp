// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>

#include "services/openmp/host/command_queue.hpp"

namespace softdpu::openmp {

/// The device's memory, managed from the host, so that a small allocation costs no round trip.
class DeviceHeap {
public:
    struct Block {
        /// Aligned to the size rounded up to a power of two, or to a page. 0 if there is no memory.
        uint64_t address = 0;
        size_t size = 0;
    };

    Block allocate(CommandQueue& queue, size_t size);
    /// No command on any queue may still use the block.
    void release(CommandQueue& queue, Block block);

private:
    static constexpr size_t kLargestClass = 18;
    static constexpr size_t kChunkSize = 4 << 20;

    std::array<std::vector<uint64_t>, kLargestClass + 1> free_;
    uint64_t next_ = 0;
    uint64_t end_ = 0;
};

}  // namespace softdpu::openmp
