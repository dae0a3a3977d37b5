// SPDX-License-Identifier: Apache-2.0
// The baselines of DMA and RDMA tasks, and the memory on which they run.
#pragma once

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

#include "window.hpp"

namespace softdpu::bench {

enum class Pages : uint8_t { kPrivate, kShared };

/// Lasts until the process ends, and is large enough for every shape.
inline std::span<uint8_t> filled_pages(Pages kind = Pages::kPrivate) {
    constexpr size_t kSize = 17 << 20;
    const int file = kind == Pages::kShared ? ::memfd_create("bench", 0) : -1;
    if (kind == Pages::kShared && ::ftruncate(file, kSize) != 0) throw std::bad_alloc();
    void* pages =
        ::mmap(nullptr, kSize, PROT_READ | PROT_WRITE, file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return {static_cast<uint8_t*>(std::memset(pages, 1, kSize)), kSize};
}

inline Contender bare_memcpy(uint8_t* to, const uint8_t* from, Shape shape) {
    return [=](size_t count) {
        for (; count > 0; --count) {
            for (size_t at = 0; at < shape.depth * shape.stride; at += shape.stride) {
                std::memcpy(to + at, from + at, shape.size);
                asm volatile("" : : : "memory");
            }
        }
    };
}

/// One `process_vm_readv` or `process_vm_writev` for each copy.
inline Contender bare_calls(bool reads, pid_t pid, uint8_t* here, uint8_t* there, Shape shape) {
    return [=](size_t count) {
        for (; count > 0; --count) {
            for (size_t at = 0; at < shape.depth * shape.stride; at += shape.stride) {
                const iovec ours{here + at, shape.size};
                const iovec theirs{there + at, shape.size};
                if ((reads ? ::process_vm_readv : ::process_vm_writev)(pid, &ours, 1, &theirs, 1, 0) < 0)
                    throw std::system_error(errno, std::generic_category(), "the baseline needs process_vm_readv");
            }
        }
    };
}

inline void show_heading() {
    fmt::print("{}\n{:<20}{:>8}{:>10}{:>10}{:>8}  {:<30}{:>8}{:>9}\n", cpu_name(), "task", "bytes", "in flight", "ns",
               "GB/s", "baseline", "GB/s", "ratio");
    std::fflush(stdout);
}

/// The times are those of all the copies of the shape.
inline void show_row(std::string_view what, Shape shape, double ours, std::string_view baseline, double theirs) {
    const auto depth = static_cast<double>(shape.depth);
    const double gigabytes = static_cast<double>(shape.size) * depth / 1e9;
    fmt::print("{:<20}{:>8}{:>10}{:>10.0f}{:>8.2f}  {:<30}{:>8.2f}{:>8.2f}x\n", what, shape.size, shape.depth,
               ours / depth * 1e9, gigabytes / ours, baseline, gigabytes / theirs, theirs / ours);
    std::fflush(stdout);
}

}  // namespace softdpu::bench
