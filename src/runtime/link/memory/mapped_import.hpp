// SPDX-License-Identifier: Apache-2.0
// An import of memory that the exporter has as a shared mapping of a file. The importer maps that file too, and copies
// with the CPU. Each run of copies first asks the kernel whether the exporter still has the same pages there, with the
// same protection, so it succeeds only where process_vm_readv or writev would.
#pragma once

#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/direct_access.hpp"
#include "runtime/link/memory/peer_file.hpp"

namespace softdpu::link {

/// What all mapped imports from one process share.
struct ExporterWatch {
    /// Null on failure. `lifeline` is the exporter's descriptor of the Lifeline that `thread` holds.
    static std::shared_ptr<ExporterWatch> open(pid_t thread, int lifeline);

    FileDescriptor maps;
    PeerFileMapping lifeline;
};

class MappedImport {
public:
    /// For the exporter: whether its range is a shared mapping, and large enough to repay an importer's mapping it.
    static bool is_worthwhile(const ExportInfo& range);
    /// Null if the range cannot be mapped.
    static std::unique_ptr<MappedImport> open(std::shared_ptr<ExporterWatch> exporter, const ExportInfo& range);

    MappedImport(std::shared_ptr<ExporterWatch> exporter, const ExportInfo& range, const Vma& vma,
                 PeerFileMapping pages);
    MappedImport(const MappedImport&) = delete;
    MappedImport& operator=(const MappedImport&) = delete;
    ~MappedImport();

    /// Copies segments that the export allows, in order, and returns how many are complete. It stops silently at any
    /// obstacle, such as a file that has shrunk, and leaves the rest to the kernel.
    size_t copy(Direction direction, Segments segments, DirectAccessGuard& guard) const;

private:
    bool exporter_still_maps(Segments segments, int protection) const;

    const std::shared_ptr<ExporterWatch> exporter_;
    const uint64_t address_;
    const pid_t thread_;
    const Vma vma_;
    const PeerFileMapping pages_;
    /// The range's first byte, in `pages_`.
    uint8_t* const start_;
};

}  // namespace softdpu::link
