// SPDX-License-Identifier: Apache-2.0
// Guards exported memory: no access, direct or served, succeeds once the export has ended or its pages were unmapped.
// Everything here is thread-safe.
#pragma once

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/direct_access.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/memory/unmap_watch.hpp"

namespace softdpu::link {

class ExportTable;

class ExportedRange : public QueueLinks<ExportedRange> {
public:
    ExportedRange(uint64_t address, size_t length, const Token& key);
    ExportedRange(const ExportedRange&) = delete;
    ExportedRange& operator=(const ExportedRange&) = delete;
    ~ExportedRange();

    // As in DirectAccessTarget.
    uint32_t number() const { return number_; }
    uint64_t key_address() const { return reinterpret_cast<uintptr_t>(&key_); }

    /// For a second export of the same bytes: copies the first one's record of unmapped pages.
    void inherit_unmapped(const ExportedRange& first);

    // For accesses that `check_access` allows. These silently give IO_FAILED for unmapped or protected memory.
    Status read(uint64_t offset, std::span<uint8_t> to, const FallibleCopier& copier) const;
    Status write(uint64_t offset, Bytes from, const FallibleCopier& copier) const;
    /// Performs a kAtomicWord request. For any other request, loads the word.
    Status apply(const MemoryRequest& request, uint64_t& old) const;

private:
    friend class ExportTable;
    bool is_intact(uint64_t offset, size_t length) const;

    ExportTable& table_;
    const UnmapWatch::Span bytes_;
    const bool watched_;
    uint32_t number_ = 0;
    // Under the table's lock.
    Token key_;
    UnmapWatch::Span unmapped_{UINTPTR_MAX, 0};  // Spans every part that was unmapped.
};

/// Registers an importer's state, so that a revocation, an unmapping or an exit stops its copies. The destructor closes
/// direct access for good.
class RegisteredImporter : public QueueLinks<RegisteredImporter> {
public:
    explicit RegisteredImporter(DirectAccessState& state);
    RegisteredImporter(const RegisteredImporter&) = delete;
    RegisteredImporter& operator=(const RegisteredImporter&) = delete;
    ~RegisteredImporter();

    /// The start of an exit closes all direct access. The serving thread calls this in case the process has gone on.
    void reopen_after_exit() const;

private:
    friend class ExportTable;
    ExportTable& table_;
    DirectAccessState& state_;
};

}  // namespace softdpu::link
