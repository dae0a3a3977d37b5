// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <stdexcept>

namespace softdpu::test {

/// Zeroed pages, which a forked peer inherits.
class MappedFile {
public:
    /// Takes over `descriptor`. For -1 the pages are anonymous.
    MappedFile(int descriptor, size_t size, int flags = MAP_SHARED, size_t offset = 0) : file(descriptor) {
        if (file >= 0 && ::ftruncate(file, static_cast<off_t>(offset + size)) != 0)
            throw std::runtime_error("ftruncate");
        void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, file >= 0 ? flags : flags | MAP_ANONYMOUS, file,
                             static_cast<off_t>(offset));
        if (start == MAP_FAILED) throw std::runtime_error("mmap");
        bytes = {static_cast<uint8_t*>(start), size};
    }
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile() {
        ::munmap(bytes.data(), bytes.size());
        if (file >= 0) ::close(file);
    }

    const int file;
    std::span<uint8_t> bytes;
};

}  // namespace softdpu::test
