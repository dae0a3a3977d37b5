// SPDX-License-Identifier: Apache-2.0
// The last guard of exported memory: whichever way an importer comes, no byte lands once the export has ended or its
// pages were unmapped. Everything here is thread-safe.
#pragma once

#include "runtime/base/intrusive_queue.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/gate.hpp"
#include "runtime/link/memory/unmap_watch.hpp"

namespace softdpu::link {

class ExportTable;

class ExportedRange : public QueueLinks<ExportedRange> {
public:
    ExportedRange(uint64_t address, size_t length, const Token& key);
    ExportedRange(const ExportedRange&) = delete;
    ExportedRange& operator=(const ExportedRange&) = delete;
    ~ExportedRange();

    // As in DirectRoute.
    uint32_t number() const { return number_; }
    uint64_t key_address() const { return reinterpret_cast<uintptr_t>(&key_); }

    /// For a second export of the same bytes: what the first has lost to an unmapping is lost to this one too.
    void inherit_losses(const ExportedRange& first);

    // For accesses that `check_access` allows. These give IO_FAILED, and log nothing, if the memory was unmapped or
    // protected.
    Status read(uint64_t offset, std::span<uint8_t> to) const;
    Status write(uint64_t offset, Bytes from) const;
    /// A load for any request but kAtomicWord.
    Status apply(const Request& request, uint64_t& old) const;

private:
    friend class ExportTable;
    bool is_intact(uint64_t offset, size_t length) const;

    ExportTable& table_;
    const UnmapWatch::Span bytes_;
    const bool watched_;
    uint32_t number_ = 0;
    // Under the table's lock.
    Token key_;
    UnmapWatch::Span unmapped_{UINTPTR_MAX, 0};  // Covers all that was.
};

/// While this lives, the gate is closed or revoked whenever a range needs it. Then it is closed for good.
class GuardedGate : public QueueLinks<GuardedGate> {
public:
    explicit GuardedGate(Gate& gate);
    GuardedGate(const GuardedGate&) = delete;
    GuardedGate& operator=(const GuardedGate&) = delete;
    ~GuardedGate();

    /// The start of an exit closes every gate. For the serving thread, when it finds that the process goes on.
    void reopen_after_exit() const;

private:
    friend class ExportTable;
    ExportTable& table_;
    Gate& gate_;
};

}  // namespace softdpu::link
