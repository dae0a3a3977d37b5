// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/heap.hpp"

#include <bit>

#include "services/openmp/host/diag/device_pointers.hpp"

namespace softdpu::openmp {
namespace {

uint64_t allocate_on_device(CommandQueue& queue, size_t size) {
    const uint64_t address = queue.allocate(size);
    if (address != 0) note_device_range(address, size);
    return address;
}

}  // namespace

DeviceHeap::Block DeviceHeap::allocate(CommandQueue& queue, size_t size) {
    if (size > size_t{1} << kLargestClass) return {allocate_on_device(queue, size), size};
    size = std::bit_ceil(std::max<size_t>(size, 64));
    std::vector<uint64_t>& spare = free_[std::countr_zero(size)];
    if (!spare.empty()) {
        const uint64_t address = spare.back();
        spare.pop_back();
        return {address, size};
    }
    next_ += -next_ % std::min<size_t>(size, 4096);
    if (next_ + size > end_) {
        const uint64_t chunk = allocate_on_device(queue, kChunkSize);
        if (chunk == 0) return {};
        next_ = chunk;
        end_ = chunk + kChunkSize;
    }
    next_ += size;
    return {next_ - size, size};
}

void DeviceHeap::release(CommandQueue& queue, Block block) {
    if (block.size > size_t{1} << kLargestClass)
        return queue.send({DeviceCommand::kRelease, block.address, block.size});
    if (block.address != 0) free_[std::countr_zero(block.size)].push_back(block.address);
}

}  // namespace softdpu::openmp
