// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "runtime/base/private_descriptor.hpp"

namespace softdpu::link {

/// Reports, by userfaultfd, when watched pages are unmapped, moved or mapped over. It handles no page fault, and needs
/// no privilege from Linux 5.11 on. Where the call is forbidden, it watches nothing. Thread-safe; never destroyed.
class UnmapWatch {
public:
    struct Span {
        uintptr_t begin;
        uintptr_t end;
    };

    /// `on_event` runs on the watch's thread, and must call `next` until that gives nothing. The unmapping thread waits
    /// until then, perhaps inside `free`, so `on_event` must neither allocate nor wait for a thread that does.
    explicit UnmapWatch(std::function<void()> on_event);

    /// Returns whether the bytes are watched, until `remove`.
    bool add(Span bytes);
    void remove(Span bytes);
    std::optional<Span> next() const;

private:
    void count(Span pages, int change) SOFTDPU_REQUIRES(mutex_);

    PrivateDescriptor events_;
    Mutex mutex_;
    /// The reference count of the pages from each address up to the next.
    std::map<uintptr_t, int> counts_ SOFTDPU_GUARDED_BY(mutex_){{0, 0}};
};

}  // namespace softdpu::link
