// SPDX-License-Identifier: Apache-2.0
// The device's memory and images.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "openmp/device/device.hpp"

namespace softdpu::openmp {
namespace {

/// Programs map the same arrays again and again, and fresh pages cost more than the copy does. So the latest blocks to
/// be released are kept, until one of another size is asked for.
constexpr size_t kSpareBlocks = 8;
std::mutex spare_mutex;
std::deque<std::pair<uint64_t, size_t>>& spares = *new std::deque<std::pair<uint64_t, size_t>>;

void keep_spares(size_t count) {
    for (; spares.size() > count; spares.pop_front()) {
        ::munmap(reinterpret_cast<void*>(spares.front().first), spares.front().second);
    }
}

}  // namespace

uint64_t allocate_block(size_t size) {
    const std::lock_guard lock(spare_mutex);
    if (const auto spare = std::ranges::find(spares, size, &std::pair<uint64_t, size_t>::second);
        spare != spares.end()) {
        const uint64_t address = spare->first;
        spares.erase(spare);
        return address;
    }
    keep_spares(0);
    void* block = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return 0;
    if (size > 4 << 20) ::madvise(block, size, MADV_HUGEPAGE);
    return reinterpret_cast<uint64_t>(block);
}

void release_block(uint64_t address, size_t size) {
    const std::lock_guard lock(spare_mutex);
    spares.emplace_back(address, size);
    keep_spares(kSpareBlocks);
}

uint64_t load_image(std::string_view image, std::string& problem) {
    // The file stays open, so that each image has a path of its own.
    const int file = ::memfd_create("softdpu-omp-image", MFD_CLOEXEC);
    if (file < 0 || !write_all(file, image)) {
        problem = errno_text();
        return 0;
    }
    void* handle = ::dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_LAZY | RTLD_GLOBAL);
    if (handle == nullptr) problem = ::dlerror();
    return reinterpret_cast<uint64_t>(handle);
}

}  // namespace softdpu::openmp
