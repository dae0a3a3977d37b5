// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/channel/send_queue.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/base/error.hpp"
#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::link {
namespace {

struct QueuedHeader {
    uint64_t number;
    uint64_t size;
};

bool read_exactly(int file, off_t offset, void* to, size_t size) {
    return ::pread(file, to, size, offset) == static_cast<ssize_t>(size);
}

/// Returns false at the end of the file, or for a record that is incomplete because its writer died.
bool read_queued(int file, off_t offset, QueuedHeader& header, std::vector<uint8_t>& message) {
    if (!read_exactly(file, offset, &header, sizeof(header)) || header.size > kMaxMessage) return false;
    message.resize(header.size);
    return read_exactly(file, offset + static_cast<off_t>(sizeof(header)), message.data(), message.size());
}

}  // namespace

Status SendQueue::push(uint64_t number, Bytes head, Bytes body) {
    if (!file_) file_ = PrivateDescriptor([] { return ::memfd_create("softdpu-queue", MFD_CLOEXEC); });
    if (!file_) return fail_system("queueing a message");
    const auto part = [](Bytes bytes) { return iovec{const_cast<uint8_t*>(bytes.data()), bytes.size()}; };
    const QueuedHeader header{number, head.size() + body.size()};
    const iovec parts[] = {part(bytes_of(header)), part(head), part(body)};
    const auto size = static_cast<ssize_t>(sizeof(header) + header.size);
    const UndefinedBytesAllowed allowed;
    errno = ENOSPC;  // A short write does not set errno.
    if (::pwritev(fd(), parts, std::size(parts), end_) != size) return fail_system("queueing a message");
    newest_ = std::exchange(end_, end_ + size);
    ++size_;
    return DOCA_SUCCESS;
}

bool SendQueue::replace_newest(Bytes message) {
    const auto size = static_cast<ssize_t>(message.size());
    const off_t at = newest_ + static_cast<off_t>(sizeof(QueuedHeader));
    if (empty() || end_ - at != size) return false;
    front_message_.reset();
    return ::pwrite(fd(), message.data(), message.size(), at) == size;
}

Bytes SendQueue::front() {
    if (QueuedHeader header{}; !front_message_ && !read_queued(fd(), front_, header, front_message_.emplace())) {
        front_message_.reset();
        throw system_failure("reading a queued message", EIO);
    }
    return *front_message_;
}

void SendQueue::pop() {
    constexpr off_t kWorthFreeing = 1 << 20;
    if (front_ - oldest_ > kWorthFreeing && ::pwrite(fd(), &front_, sizeof(front_), 0) > 0) {
        ::fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kFirstRecord, front_ - kFirstRecord);
        oldest_ = front_;
    }
    front_ += static_cast<off_t>(sizeof(QueuedHeader) + front().size());
    front_message_.reset();
    --size_;
}

void SendQueue::clear(bool keep_file) {
    PrivateDescriptor file = std::move(file_);
    *this = {};
    if (keep_file && ::ftruncate(file.get(), 0) == 0) file_ = std::move(file);
}

void SendQueue::recover(int file, uint64_t first, Messages& messages) {
    off_t offset = 0;
    read_exactly(file, 0, &offset, sizeof(offset));
    QueuedHeader header{};
    std::vector<uint8_t> message;
    for (offset = std::max(offset, kFirstRecord); read_queued(file, offset, header, message) && header.number <= first;
         offset += static_cast<off_t>(sizeof(header) + header.size)) {
        if (header.number < first) continue;
        messages.push_back(message);
        ++first;
    }
}

}  // namespace softdpu::link
