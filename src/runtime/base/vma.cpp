// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/vma.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include "runtime/base/life_cycle.hpp"

namespace softdpu {
namespace {

/// Not /proc/self, which is empty once the main thread has ended.
constexpr const char* kMapsPath = "/proc/thread-self/maps";
constexpr Vma kNoMoreVmas{.begin = UINTPTR_MAX, .end = UINTPTR_MAX};

/// The kernel's procmap_query, which older headers lack.
struct ProcmapQuery {
    static constexpr uint64_t kReadable = 1, kWritable = 2, kExecutable = 4, kShared = 8, kCoveringOrNext = 0x10;

    uint64_t size = sizeof(ProcmapQuery);
    uint64_t query_flags = kCoveringOrNext;
    uint64_t query_address = 0;
    uint64_t begin = 0;
    uint64_t end = 0;
    uint64_t flags = 0;
    uint64_t page_size = 0;
    uint64_t offset = 0;
    uint64_t inode = 0;
    uint64_t device = 0;
    std::array<uint64_t, 3> name_and_build_id{};
};
constexpr unsigned long kMapQueryRequest = _IOWR('f', 17, ProcmapQuery);

/// Cached, because opening costs as much as ten queries. Never closed, because the program may have reused the number.
constinit std::atomic<int> maps_descriptor{-1};
constinit std::atomic<bool> kernel_lacks_queries{false};

/// In a forked child, the cached descriptor would still describe the parent.
[[gnu::constructor]] void forget_maps_at_fork() {
    keep_forever(new Hook(ProcessEvent::kForked, [] { maps_descriptor = -1; }));
}

int protection_of(bool readable, bool writable, bool executable) {
    return (readable ? PROT_READ : 0) | (writable ? PROT_WRITE : 0) | (executable ? PROT_EXEC : 0);
}

FileBacking file_backing(uint64_t inode, uintptr_t begin, uint64_t offset) {
    return inode != 0 ? FileBacking{inode, begin - offset} : FileBacking{};
}

/// The first mapping that ends above `address`.
std::optional<Vma> query_from(uintptr_t address) {
    if (kernel_lacks_queries) return std::nullopt;
    int known = maps_descriptor;
    if (const auto found = known >= 0 ? query_vma(known, address) : std::nullopt) return found;
    const int opened = ::open(kMapsPath, O_RDONLY | O_CLOEXEC);
    if (opened < 0) return std::nullopt;
    const auto found = query_vma(opened, address);
    if (!found) kernel_lacks_queries = true;
    if (!found || !maps_descriptor.compare_exchange_strong(known, opened)) ::close(opened);
    return found;
}

}  // namespace

std::optional<Vma> query_vma(int maps, uintptr_t address) {
    ProcmapQuery query{.query_address = address};
    if (::ioctl(maps, kMapQueryRequest, &query) != 0)
        return errno == ENOENT ? std::optional(kNoMoreVmas) : std::nullopt;
    const int protection =
        protection_of((query.flags & ProcmapQuery::kReadable) != 0, (query.flags & ProcmapQuery::kWritable) != 0,
                      (query.flags & ProcmapQuery::kExecutable) != 0);
    return Vma{query.begin,
               query.end,
               true,
               protection,
               file_backing(query.inode, query.begin, query.offset),
               (query.flags & ProcmapQuery::kShared) != 0,
               query.device};
}

bool VmaReader::read_line(MapsLine& line) {
    line.fill(0);
    for (size_t length = 0;; unread_.remove_prefix(1)) {
        if (unread_.empty()) {
            const ssize_t count = ::read(maps_file_.get(), buffer_.data(), buffer_.size());
            if (count <= 0) return length > 0;
            unread_ = {buffer_.data(), static_cast<size_t>(count)};
        }
        if (unread_.front() == '\n' && length > 0) return true;
        if (unread_.front() != '\n' && length + 1 < line.size()) line[length++] = unread_.front();
    }
}

std::optional<Vma> VmaReader::read_from(uintptr_t address) {
    if (!maps_file_) maps_file_.reset(::open(kMapsPath, O_RDONLY | O_CLOEXEC));
    if (!maps_file_) return std::nullopt;
    for (MapsLine line; last_read_.end <= address;) {
        if (!read_line(line)) return last_read_ = kNoMoreVmas;
        std::array<char, 5> rights{};
        uint64_t offset = 0;
        uint64_t inode = 0;
        // NOLINTNEXTLINE(cert-err34-c,bugprone-unchecked-string-to-number-conversion): the kernel's numbers fit.
        if (std::sscanf(line.data(), "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %" SCNu64, &last_read_.begin,
                        &last_read_.end, rights.data(), &offset, &inode) != 5) {
            return std::nullopt;
        }
        last_read_.mapped = true;
        last_read_.protection = protection_of(rights[0] == 'r', rights[1] == 'w', rights[2] == 'x');
        last_read_.file = file_backing(inode, last_read_.begin, offset);
    }
    return last_read_;
}

std::optional<Vma> VmaReader::at(uintptr_t address) {
    auto next = !maps_file_ ? query_from(address) : std::nullopt;
    if (!next && method_ == Method::kQueryOrParse) next = read_from(address);
    if (!next || next->begin <= address) return next;
    return Vma{.begin = page_floor(address), .end = next->begin};
}

uintptr_t page_floor(uintptr_t address) { return address & -static_cast<uintptr_t>(::getpagesize()); }

uintptr_t page_ceiling(uintptr_t address) { return page_floor(address + ::getpagesize() - 1); }

}  // namespace softdpu
