// SPDX-License-Identifier: Apache-2.0
// Memory that the workers of a node can map: buffers that a group allocates, and a worker's staging memory.
#pragma once

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/link/node/token.hpp"

#include <optional>
#include <span>

namespace softdpu::urom::ops {

class SharedMemory {
public:
    /// Identifies a memfd in another process. The token proves that it is the right file. `process` is 0 for none.
    struct Name {
        int32_t process = 0;
        int32_t descriptor = 0;
        link::Token token{};
    };

    SharedMemory() = default;
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    Status allocate(size_t length);
    /// Leaves `data` null if the memory is out of this process's reach, which is no error.
    void map(const Name& name, size_t length);

    // These three are for the process that allocated the memory.

    /// Keeps the content, but no other process's writes reach it any more. The name's `process` becomes 0.
    void make_private();
    /// Frees the pages, even if another process still maps them.
    void discard_pages();
    /// Gives up the memory but not its addresses, which the caller must unmap.
    std::span<uint8_t> leave_inaccessible();

    uint8_t* data() const { return data_; }
    size_t length() const { return length_; }
    const Name& name() const { return name_; }

private:
    bool map_file(int file, size_t length);
    void copy_on_write();

    FileDescriptor file_;
    Name name_;
    uint8_t* data_ = nullptr;
    size_t length_ = 0;
    bool is_private_ = false;
    std::optional<Hook> after_fork_;
};

}  // namespace softdpu::urom::ops
