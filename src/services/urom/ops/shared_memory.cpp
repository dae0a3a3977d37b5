// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::urom::ops {
namespace {

std::string label_of(const SharedMemory::Name& name) { return "softdpu-urom-" + link::hex(name.token); }

}  // namespace

SharedMemory::~SharedMemory() {
    after_fork_.reset();
    if (data_ != nullptr) ::munmap(data_, length_);
}

Status SharedMemory::allocate(size_t length) {
    name_.token = link::random_token();
    file_.reset(::memfd_create(label_of(name_).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file_) return fail_system("memfd_create");
    // A file that shrank would kill the workers that have mapped it.
    if (::ftruncate(file_.get(), static_cast<off_t>(length)) != 0 ||
        ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0 || !map_file(file_.get(), length)) {
        return fail(DOCA_ERROR_NO_MEMORY, "cannot allocate a buffer of {} bytes: {}", length, errno_text());
    }
    name_.process = ::getpid();
    name_.descriptor = file_.get();
    // A forked child's writes must not reach the parent.
    after_fork_.emplace(ProcessEvent::kForked, [this] {
        copy_on_write();
        name_.process = 0;
    });
    return DOCA_SUCCESS;
}

void SharedMemory::copy_on_write() {
    constexpr int kCopyOnWrite = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
    if (!is_private_)
        is_private_ = ::mmap(data_, length_, PROT_READ | PROT_WRITE, kCopyOnWrite, file_.get(), 0) == data_;
}

// A page shows the file's changes until it is written to. Adding 0 to a byte copies it, and loses no thread's store. A
// large stretch that nobody has touched gets fresh memory instead, so that it does not become resident.
void SharedMemory::make_private() {
    constexpr size_t kLargeHole = 2 << 20;
    copy_on_write();
    name_.process = 0;
    const auto page = static_cast<size_t>(::getpagesize());
    const auto next = [&](size_t offset, int what) {
        const off_t found = ::lseek(file_.get(), static_cast<off_t>(offset), what);
        return found >= 0 ? static_cast<size_t>(found) : errno == ENXIO ? length_ : offset;
    };
    for (size_t offset = 0; offset < length_;) {
        const size_t data = next(offset, SEEK_DATA);
        constexpr int kFresh = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
        if (data - offset >= kLargeHole &&
            ::mmap(data_ + offset, data - offset, PROT_READ | PROT_WRITE, kFresh, -1, 0) != MAP_FAILED)
            offset = data;
        for (const size_t end = std::min(length_, std::max(next(data, SEEK_HOLE), data + 1)); offset < end;
             offset += page)
            __atomic_fetch_add(static_cast<volatile uint8_t*>(data_ + offset), 0, __ATOMIC_RELAXED);
    }
}

void SharedMemory::discard_pages() {
    if (!is_private_) ::madvise(data_, length_, MADV_REMOVE);
}

std::span<uint8_t> SharedMemory::leave_inaccessible() {
    after_fork_.reset();
    // If this fails, the old mapping keeps the addresses.
    std::ignore = ::mmap(data_, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    return {std::exchange(data_, nullptr), length_};
}

void SharedMemory::map(const Name& name, size_t length) {
    if (name.process == 0) return;
    // Opening with O_PATH has no side effects, whatever file the descriptor refers to.
    const FileDescriptor found(
        ::open(fmt::format("/proc/{}/fd/{}", name.process, name.descriptor).c_str(), O_PATH | O_CLOEXEC));
    const std::string path = fmt::format("/proc/thread-self/fd/{}", found.get());
    std::error_code ignored;
    if (std::filesystem::read_symlink(path, ignored) != fmt::format("/memfd:{} (deleted)", label_of(name))) return;

    const FileDescriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    const int seals = ::fcntl(file.get(), F_GET_SEALS);
    struct stat info{};
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &info) != 0) return;
    if (static_cast<size_t>(info.st_size) >= length) map_file(file.get(), length);
}

bool SharedMemory::map_file(int file, size_t length) {
    void* pages = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (pages == MAP_FAILED) return false;
    data_ = static_cast<uint8_t*>(pages);
    length_ = length;
    return true;
}

}  // namespace softdpu::urom::ops
