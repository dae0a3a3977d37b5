// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/file_descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {

void FileDescriptor::reset(int fd) noexcept {
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
}

bool write_all(int fd, std::string_view bytes) noexcept {
    while (!bytes.empty()) {
        const ssize_t written = ::write(fd, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) bytes.remove_prefix(written);
    }
    return true;
}

Status require_descriptors(size_t count, std::string_view what) {
    std::vector<FileDescriptor> opened;
    opened.reserve(count);
    while (opened.size() < count) {
        if (!opened.emplace_back(::open("/", O_PATH | O_CLOEXEC))) return fail_system(what);
    }
    return DOCA_SUCCESS;
}

Status read_file(const std::string& path, std::string_view what, size_t max_size, std::string& content) {
    const auto unreadable = [&] {
        const std::string reason = errno_text();
        return fail(DOCA_ERROR_IO_FAILED, "cannot read the {} {}: {}", what, quote(path), reason);
    };
    const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return unreadable();
    content.clear();
    std::array<char, 16384> chunk;
    while (content.size() <= max_size) {
        const ssize_t count = ::read(file.get(), chunk.data(), chunk.size());
        if (count == 0) return DOCA_SUCCESS;
        if (count < 0 && errno != EINTR) return unreadable();
        if (count > 0) content.append(chunk.data(), count);
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} {} is over the limit of {} bytes", what, quote(path), max_size);
}

}  // namespace softdpu
