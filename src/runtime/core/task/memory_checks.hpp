// SPDX-License-Identifier: Apache-2.0
// SOFTDPU_CHECK's rules on the memory of tasks in flight. They apply across contexts and threads.
#pragma once

#include <vector>

#include "runtime/core/task/task.hpp"

namespace softdpu {

/// Records a task's buffers and a checksum of its source at submission, and checks them at completion.
class MemoryChecks : public QueueLinks<MemoryChecks> {
public:
    MemoryChecks() = default;
    MemoryChecks(const MemoryChecks&) = delete;
    MemoryChecks& operator=(const MemoryChecks&) = delete;

    void begin(const Task& task);
    /// Call before the callback. `written` is the number of bytes that the task appended to its destination.
    void end(size_t written);

    /// Call as a buffer's last reference is dropped. Reports a finding if a task in flight uses it.
    static void check_release(const Buf& buf);
    /// The same, as a map is stopped or destroyed. Returns whether it reported a finding.
    static bool check_release(const Mmap& mmap);

    /// Fills the whole cache lines of a list's data with a pattern. A later task that reads the pattern is reported.
    static void discard(const Buf& first);

private:
    struct BufRange {
        const Buf* buf;     ///< Null once the buffer is released.
        const Mmap* space;  ///< Null for this process's own memory.
        const uint8_t* start;
        size_t length;
    };

    static void collect(const Buf* first, bool written, std::vector<BufRange>& ranges);
    uint64_t source_checksum() const;
    void check_not_discarded() const;
    void check_write(const BufRange& range, size_t length) const;
    template <class Matches>
    static const MemoryChecks* forget_ranges(Matches&& matches);

    const Task* task_ = nullptr;
    std::vector<BufRange> read_;
    std::vector<BufRange> written_;
    bool has_checksum_ = false;
    uint64_t checksum_ = 0;
    uint64_t began_ = 0;
};

}  // namespace softdpu
