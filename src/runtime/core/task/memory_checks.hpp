// SPDX-License-Identifier: Apache-2.0
// The rules on the memory of tasks in flight. They hold across contexts and threads.
#pragma once

#include <vector>

#include "runtime/core/task/task.hpp"

namespace softdpu {

/// A task's buffers and bytes, as they were when it was submitted.
class Footprint : public QueueLinks<Footprint> {
public:
    Footprint() = default;
    Footprint(const Footprint&) = delete;
    Footprint& operator=(const Footprint&) = delete;

    void begin(const Task& task);
    /// Before the callback. `written` is what the task added to its destination.
    void end(size_t written);

    /// The buffer's last reference is being dropped.
    static void check_release(const Buf& buf);
    /// The map is about to be stopped or destroyed. Returns whether a task uses it.
    static bool check_release(const Mmap& mmap);

    /// Fills the whole cache lines of a list's data with a pattern, which is a finding in a later task's source.
    static void discard(const Buf& first);

private:
    struct Run {
        const Buf* buf;     ///< Null once it is released.
        const Mmap* space;  ///< Null for this process's own memory.
        const uint8_t* start;
        size_t length;
    };

    static void collect(const Buf* first, bool written, std::vector<Run>& runs);
    uint64_t source_sum() const;
    void check_not_discarded() const;
    void check_write(const Run& run, size_t length) const;
    template <class Matches>
    static const Footprint* forget_runs(Matches&& matches);

    const Task* task_ = nullptr;
    std::vector<Run> read_;
    std::vector<Run> written_;
    bool summed_ = false;
    uint64_t sum_ = 0;
    uint64_t began_ = 0;
};

}  // namespace softdpu
