// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/base/status.hpp"

namespace softdpu {

/// Owns a file descriptor, or nothing (-1).
class FileDescriptor {
public:
    FileDescriptor() = default;
    explicit FileDescriptor(int fd) : fd_(fd) {}
    FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        reset(std::exchange(other.fd_, -1));
        return *this;
    }
    ~FileDescriptor() { reset(); }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() noexcept { return std::exchange(fd_, -1); }
    void reset(int fd = -1) noexcept;

private:
    int fd_ = -1;
};

/// Writes all of `bytes`, resuming after signals. On failure `errno` says why.
bool write_all(int fd, std::string_view bytes) noexcept;

/// Fails, naming `what`, unless `count` more descriptors can be opened. Call it before a library that would report the
/// lack of them as some other error.
Status require_descriptors(size_t count, std::string_view what);

/// Reads a file of at most `max_size` bytes. `what` names its role in messages, as in "profile file".
Status read_file(const std::string& path, std::string_view what, size_t max_size, std::string& content);

}  // namespace softdpu
