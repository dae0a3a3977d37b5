// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/unmap_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::link {
namespace {

/// Each edge of a watched range splits a mapping, and a process may have only 65530 of those.
constexpr size_t kMaxEdges = 8192;
/// UFFD_FEATURE_WP_ASYNC, of Linux 6.7. Without it, only anonymous and shared memory can be watched.
constexpr uint64_t kAnyMapping = 1 << 15;

PrivateDescriptor open_events() {
    if (under_valgrind()) return {};  // It does not know the call, and would say so.
    for (const uint64_t more : {kAnyMapping, uint64_t{0}}) {
        PrivateDescriptor events(
            [] { return static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY)); });
        uffdio_api features{UFFD_API, UFFD_FEATURE_EVENT_UNMAP | more, 0};
        if (events && ::ioctl(events.get(), UFFDIO_API, &features) == 0) return events;
    }
    return {};
}

UnmapWatch::Span whole_pages(UnmapWatch::Span bytes) {
    const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
    return {bytes.begin & -page, (bytes.end + page - 1) & -page};
}

}  // namespace

UnmapWatch::UnmapWatch(std::function<void()> on_event) : events_(open_events()) {
    if (!events_) return;
    start_thread("softdpu-unmap", [fd = events_.get(), on_event = std::move(on_event)] {
        while (await(fd, POLLIN, Deadline::max())) on_event();
    }).detach();
}

bool UnmapWatch::add(Span bytes) {
    const Span pages = whole_pages(bytes);
    const MutexLock lock(mutex_);
    // No page is ever write-protected, so this mode brings no faults.
    uffdio_register request{{pages.begin, pages.end - pages.begin}, UFFDIO_REGISTER_MODE_WP, 0};
    if (!events_ || counts_.size() > kMaxEdges || ::ioctl(events_.get(), UFFDIO_REGISTER, &request) != 0) return false;
    count(pages, 1);
    return true;
}

void UnmapWatch::remove(Span bytes) {
    const MutexLock lock(mutex_);
    count(whole_pages(bytes), -1);
}

void UnmapWatch::count(Span pages, int change) {
    const auto last = counts_.try_emplace(pages.end, std::prev(counts_.upper_bound(pages.end))->second).first;
    const auto first = counts_.try_emplace(pages.begin, std::prev(counts_.upper_bound(pages.begin))->second).first;
    for (auto edge = first; edge != last; ++edge) {
        uffdio_range range{edge->first, std::next(edge)->first - edge->first};
        edge->second += change;
        if (edge->second == 0) ::ioctl(events_.get(), UFFDIO_UNREGISTER, &range);
    }
    for (const auto edge : {first, last}) {
        if (edge != counts_.begin() && std::prev(edge)->second == edge->second) counts_.erase(edge);
    }
}

std::optional<UnmapWatch::Span> UnmapWatch::next() const {
    for (uffd_msg message{}; ::read(events_.get(), &message, sizeof(message)) == sizeof(message);) {
        if (message.event == UFFD_EVENT_UNMAP) return Span{message.arg.remove.start, message.arg.remove.end};
    }
    return std::nullopt;
}

}  // namespace softdpu::link
