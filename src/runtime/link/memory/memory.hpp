// SPDX-License-Identifier: Apache-2.0
// One-sided access to another process's memory. It works while that process does something else, or sleeps. Where the
// channel has a shared area and the kernel allows it, the importer uses process_vm_readv and process_vm_writev, or maps
// memory that is a shared mapping already. Otherwise a thread that the exporting process starts at its first export
// serves it. Everything here is thread-safe.
#pragma once

#include <functional>

#include "runtime/link/channel/channel.hpp"
#include "runtime/link/memory/segment.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

/// What importers may do. Higher bits are opaque to the link.
enum Rights : uint32_t { kRead = 1, kWrite = 2, kAtomic = 4 };

enum class Atomic : uint8_t { kLoad, kSwap, kAdd, kCompareSwap };

/// An access fails with TIME_OUT after this long without any progress, as when the exporter is stopped in a debugger.
inline constexpr std::chrono::seconds kAccessTimeout{10};

inline constexpr size_t kMaxUnreadValues = 1 << 16;

/// A range of memory that holders of its descriptor may access. None of them touches it once the destructor has
/// returned, or the process has unmapped it or called exec.
class Export {
public:
    /// `label` is opaque to the link, and importers can read it. `on_atomic` runs on the serving thread, with the new
    /// value, after each atomic operation that has written; it must not call into this header.
    static Status create(void* address, size_t length, uint32_t rights, uint32_t label, std::unique_ptr<Export>& made,
                         std::function<void(uint64_t)> on_atomic = {});
    /// Every address of the process, with all rights. An access meets whatever is mapped there at that moment.
    static Status create_for_address_space(std::unique_ptr<Export>& made);
    virtual ~Export() = default;

    /// The descriptor has a fixed size, and is impossible to guess.
    virtual Bytes descriptor() const = 0;
    /// Tells watchers that the exporter itself has given the word at `offset` this value.
    virtual void notify(size_t offset, uint64_t value) = 0;
};

/// Another process's export, or one of this process's. Every failure is logged. A forked child cannot use it.
class Import {
public:
    /// INVALID_VALUE for a truncated or altered descriptor, UNSUPPORTED_VERSION for another protocol's, and NOT_FOUND
    /// for a stale one. With a route, the exporter may be on another node.
    static Status open(Bytes descriptor, std::unique_ptr<Import>& made, const NodeRoute* route = nullptr);
    virtual ~Import() = default;

    /// The range's start in the exporter's address space.
    virtual uint64_t address() const = 0;
    virtual size_t length() const = 0;
    virtual uint32_t rights() const = 0;
    virtual uint32_t label() const = 0;
    /// The exporter's `process_token`, if the import was opened with a route.
    virtual const Token& exporter_token() const = 0;

    // These return when the access is complete, and do not allocate. INVALID_VALUE out of range or misaligned,
    // NOT_PERMITTED without the right, IO_FAILED once the export or its process is gone, or TIME_OUT.
    Status read(size_t offset, void* to, size_t length) { return transfer_one(Direction::kRead, {offset, to, length}); }
    Status write(size_t offset, const void* from, size_t length) {
        return transfer_one(Direction::kWrite, {offset, const_cast<void*>(from), length});
    }
    /// Copies 1 to kMaxSegments segments in order. Fails only if the first fails. Otherwise it sets `done` to the
    /// number that are complete, and the caller repeats the rest, of which only the first may have begun.
    virtual Status transfer(Direction direction, Segments segments, size_t& done) = 0;
    /// On a word of 4 or 8 bytes; atomic against the CPU's atomic instructions too. kLoad needs kRead or kAtomic.
    virtual Status atomic(Atomic operation, size_t offset, size_t width, uint64_t operand, uint64_t expected,
                          uint64_t& old) = 0;

    /// Opens a channel that streams the 8-byte word at `offset`: its first value, and then each update by a whole-word
    /// atomic or by `notify`. Updates are dropped while kMaxUnreadValues are queued. Any message to the exporter polls
    /// the value, and the reply has an extra marker byte. The channel ends with the export.
    virtual Status watch(size_t offset, std::unique_ptr<Channel>& changes) = 0;

    /// An export of the same memory for a third process, which can use no other `rights` and does not learn this
    /// import's descriptor. It also ends with this import's export. Its `notify` does nothing.
    virtual Status delegate(uint32_t rights, uint32_t label, std::unique_ptr<Export>& made) = 0;

private:
    Status transfer_one(Direction direction, const Segment& segment) {
        size_t done = 0;
        return transfer(direction, {&segment, 1}, done);
    }
};

/// While this object lives, the thread promises that what it exports outlasts the export. Such memory is not watched
/// for unmapping, which saves a walk over its pages at the end.
class SkipUnmapWatch {
public:
    SkipUnmapWatch();
    SkipUnmapWatch(const SkipUnmapWatch&) = delete;
    SkipUnmapWatch& operator=(const SkipUnmapWatch&) = delete;
    ~SkipUnmapWatch();
};

}  // namespace softdpu::link
