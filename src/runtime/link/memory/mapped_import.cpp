// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/mapped_import.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>

#include "runtime/base/instrumentation.hpp"
#include "runtime/diag/segfault.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/memory/restartable_copy.hpp"

namespace softdpu::link {
namespace {

constexpr size_t kMinMappedLength = 64 << 10;
/// A process may have only 65530 mappings, and most must be left to the program.
constexpr size_t kMaxMappedImports = 4096;
constinit std::atomic<size_t> mapped_imports{0};

/// For where `restartable_copy` is absent or slow. Only a read can be made so.
bool read_and_verify(void* to, const uint8_t* from, size_t size, const CopyPermit& permit) {
    if (!permit.holds()) return false;
    std::memcpy(to, from, size);
    if (permit.holds()) return true;
    // If this thread was suspended, the exporter has not waited for it, and may have put other data there.
    std::memset(to, 0, size);
    return false;
}

bool copy_mapped(bool reads, uint8_t* there, uint8_t* here, size_t size, const CopyPermit& permit) {
    // A fault for a read maps this much at once, and a fault for a write only one page.
    constexpr size_t kFaultAround = 64 << 10;
    // Bounds what lands after a kill of the exporter, which waits for nobody.
    constexpr size_t kPiece = 256 << 10;
    for (size_t done = 0; done < size; done += kPiece) {
        const size_t piece = std::min(kPiece, size - done);
        for (size_t at = 0; !reads && at < piece; at += kFaultAround)
            std::ignore = __atomic_load_n(there + done + at, __ATOMIC_RELAXED);
        if (!restartable_copy((reads ? here : there) + done, (reads ? there : here) + done, piece, permit))
            return false;
    }
    return true;
}

}  // namespace

std::shared_ptr<ExporterWatch> ExporterWatch::open(pid_t thread, int lifeline) {
    if (under_valgrind() || under_sanitizer()) return nullptr;  // No fault could be caught.
    auto watch = std::make_shared<ExporterWatch>();
    watch->maps.reset(::open(fmt::format("/proc/{}/maps", thread).c_str(), O_RDONLY | O_CLOEXEC));
    watch->lifeline = map_peer_descriptor(thread, lifeline, sizeof(uint32_t));
    return watch->maps && watch->lifeline != nullptr ? watch : nullptr;
}

bool MappedImport::is_worthwhile(const ExportInfo& range) {
    // valgrind may not pass a robust mutex on to the kernel.
    if (range.length < kMinMappedLength || under_valgrind()) return false;
    const auto vma = VmaReader(VmaReader::Method::kQueryOnly).at(range.address);
    return vma && vma->shared;
}

std::unique_ptr<MappedImport> MappedImport::open(std::shared_ptr<ExporterWatch> exporter, const ExportInfo& range) {
    if (exporter == nullptr || mapped_imports >= kMaxMappedImports) return nullptr;
    const auto vma = query_vma(exporter->maps.get(), range.address);
    if (!vma || !vma->shared || vma->begin > range.address) return nullptr;
    // The kernel refuses a device's registers and secret memory, though their files look regular.
    if (uint8_t byte = 0; kernel_copy(Direction::kRead, range.thread, range.address, &byte, 1) != 0) return nullptr;
    const uintptr_t first = page_floor(range.address);
    PeerFileMapping pages =
        map_peer_vma(range.thread, *vma, first, range.address - first + range.length, (range.rights & kWrite) != 0);
    if (pages == nullptr) return nullptr;
    return std::make_unique<MappedImport>(std::move(exporter), range, *vma, std::move(pages));
}

MappedImport::MappedImport(std::shared_ptr<ExporterWatch> exporter, const ExportInfo& range, const Vma& vma,
                           PeerFileMapping pages)
    : exporter_(std::move(exporter)),
      address_(range.address),
      thread_(range.thread),
      vma_(vma),
      pages_(std::move(pages)),
      start_(pages_.get() + (address_ - page_floor(address_))) {
    ++mapped_imports;
}

MappedImport::~MappedImport() { --mapped_imports; }

bool MappedImport::exporter_still_maps(Segments segments, int protection) const {
    uintptr_t begin = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const Segment& segment : segments) {
        begin = std::min(begin, address_ + segment.offset);
        end = std::max(end, address_ + segment.offset + segment.length);
    }
    // A range that is split into very many mappings is quicker left to the kernel.
    for (size_t queries = 8 * segments.size(); begin < end && queries > 0; --queries) {
        const auto now = query_vma(exporter_->maps.get(), begin);
        if (!now || now->begin > begin || !now->shared || now->file != vma_.file || now->device != vma_.device ||
            (now->protection & protection) == 0)
            return false;
        begin = now->end;
    }
    return begin >= end;
}

size_t MappedImport::copy(Direction direction, Segments segments, DirectAccessGuard& guard) const {
    const bool reads = direction == Direction::kRead;
    const Segment& first = segments.front();
    const bool restartable =
        has_restartable_copy() && !is_slow_string_copy(direction, address_ + first.offset, first.here, first.length);
    if ((!reads && !restartable) || !diag::can_catch_faults() || guard.prepare_copy({}) != 0 ||
        !exporter_still_maps(segments, reads ? PROT_READ : PROT_WRITE))
        return 0;
    const CopyPermit permit{&guard.remote()->iov_len, reinterpret_cast<const uint32_t*>(exporter_->lifeline.get()),
                            static_cast<uint32_t>(thread_)};
    volatile size_t done = 0;  // Read after a fault.
    diag::try_access([&] {
        for (const Segment& segment : segments) {
            uint8_t* there = start_ + segment.offset;
            auto* here = static_cast<uint8_t*>(segment.here);
            if (!(restartable ? copy_mapped(reads, there, here, segment.length, permit)
                              : read_and_verify(here, there, segment.length, permit)))
                return;
            done = done + 1;
        }
    });
    return done;
}

}  // namespace softdpu::link
