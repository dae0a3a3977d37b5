// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/peer_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <optional>

#include "runtime/base/thread.hpp"

namespace softdpu::link {
namespace {

/// Opening a device or a pipe may have effects, so the file is first opened only as a path.
FileDescriptor open_regular(const std::string& path, std::optional<uint64_t> inode, bool writable) {
    const FileDescriptor handle(::open(path.c_str(), O_PATH | O_CLOEXEC));
    struct stat facts{};
    if (::fstat(handle.get(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_ino != inode.value_or(facts.st_ino))
        return {};
    const std::string same = fmt::format("/proc/thread-self/fd/{}", handle.get());
    return FileDescriptor(::open(same.c_str(), (writable ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC));
}

FileDescriptor open_mapped_file(pid_t peer, const Vma& vma, bool writable) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path link = fmt::format("/proc/{}/map_files/{:x}-{:x}", peer, vma.begin, vma.end);
    const fs::path name = fs::read_symlink(link, error);
    for (const fs::path& path : {name, link}) {
        if (FileDescriptor file = open_regular(path, vma.file.inode, writable)) return file;
    }
    if (name.empty()) return {};
    for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", peer), error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
        if (std::error_code ignored; fs::read_symlink(*entry, ignored) != name) continue;
        if (FileDescriptor file = open_regular(entry->path(), vma.file.inode, writable)) return file;
    }
    return {};
}

PeerFileMapping map_file(const FileDescriptor& file, uint64_t offset, size_t length, bool writable) {
    // For huge pages, `mmap` rounds the length up by itself, but `munmap` and `madvise` refuse it.
    if (struct statfs system{}; ::fstatfs(file.get(), &system) == 0 && system.f_type == HUGETLBFS_MAGIC)
        length += -length % static_cast<size_t>(system.f_bsize);
    void* start = ::mmap(nullptr, length, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file.get(),
                         static_cast<off_t>(offset));
    if (start == MAP_FAILED) return {};
    for (const int advice : {MADV_DONTFORK, MADV_DONTDUMP}) ::madvise(start, length, advice);
    return {static_cast<uint8_t*>(start), UnmapPeerFile{length, {}}};
}

}  // namespace

void UnmapPeerFile::operator()(uint8_t* start) const {
    if (!origin.inherited()) ::munmap(start, length);
}

PeerFileMapping map_peer_descriptor(pid_t peer, int descriptor, size_t length) {
    return map_file(open_regular(fmt::format("/proc/{}/fd/{}", peer, descriptor), {}, false), 0, length, false);
}

PeerFileMapping map_peer_vma(pid_t peer, const Vma& vma, uintptr_t address, size_t length, bool writable) {
    // Closing a file drops the record locks that the program has on it, except in a thread with descriptors of its own.
    const auto map_apart = [&]() -> PeerFileMapping {
        constexpr unsigned kUnshare = 2;  // CLOSE_RANGE_UNSHARE
        if (::syscall(SYS_close_range, 0U, ~0U, kUnshare) != 0) return {};
        return map_file(open_mapped_file(peer, vma, writable), address - vma.file.origin, length, writable);
    };
    PeerFileMapping mapping;
    try {
        const SignalsBlocked blocked;
        mapping = std::async(std::launch::async, map_apart).get();
    } catch (const std::system_error&) {
        return {};  // The process may start no more threads.
    }
    if (mapping == nullptr) return {};
    // Only two queries can be compared: some file systems give `stat` another device.
    const auto own = VmaReader(VmaReader::Method::kQueryOnly).at(reinterpret_cast<uintptr_t>(mapping.get()));
    if (!own || own->device != vma.device || own->file.inode != vma.file.inode) mapping.reset();
    return mapping;
}

}  // namespace softdpu::link
