// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <span>

namespace softdpu::ec {

struct Placement {
    bool from_end = false;  // Whether `gap` is measured to the guard page after the block, or from the one before.
    size_t gap = 0;
};

// A block between two pages that fault on any access. The slack around it is filled, to catch stray writes.
class GuardedBlock {
public:
    GuardedBlock(size_t length, Placement placement) {
        const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
        const size_t size = (length + placement.gap + page - 1) / page * page;
        void* memory = mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            throw std::bad_alloc();
        }
        mapping_ = {static_cast<uint8_t*>(memory), size + 2 * page};
        usable_ = mapping_.subspan(page, size);
        mprotect(usable_.data(), size, PROT_READ | PROT_WRITE);
        std::fill_n(usable_.data(), size, kFill);
        bytes_ = usable_.subspan(placement.from_end ? size - placement.gap - length : placement.gap, length);
    }
    GuardedBlock(const GuardedBlock&) = delete;
    GuardedBlock& operator=(const GuardedBlock&) = delete;
    ~GuardedBlock() { munmap(mapping_.data(), mapping_.size()); }

    [[nodiscard]] std::span<uint8_t> bytes() const { return bytes_; }

    [[nodiscard]] bool slack_is_intact() const {
        const auto is_fill = [](uint8_t byte) { return byte == kFill; };
        return std::all_of(usable_.data(), bytes_.data(), is_fill) &&
               std::all_of(bytes_.data() + bytes_.size(), usable_.data() + usable_.size(), is_fill);
    }

private:
    static constexpr uint8_t kFill = 0xA5;

    std::span<uint8_t> mapping_;
    std::span<uint8_t> usable_;
    std::span<uint8_t> bytes_;
};

}  // namespace softdpu::ec
