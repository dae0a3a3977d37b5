// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/backlog.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace softdpu::netdev {

__thread Backlog* Backlog::current = nullptr;

void Backlog::Store::clear() {
    entries.clear();
    bytes.clear();
}

bool Backlog::holds(const Destination& destination) const {
    return std::ranges::find(held_.entries, destination, &Entry::destination) != held_.entries.end();
}

void Backlog::add(const Destination& destination, std::span<const Frame> frames) {
    for (const Frame& frame : frames) {
        held_.entries.push_back({destination, frame, held_.bytes.size()});
        held_.bytes.insert(held_.bytes.end(), frame.data, frame.data + frame.length);
    }
}

bool Backlog::retry() {
    std::swap(held_, retried_);
    for (std::span<const Entry> rest = retried_.entries; !rest.empty();) {
        const Destination& destination = rest[0].destination;
        Frame burst[kBurst];
        size_t size = 0;
        for (; size < std::min(rest.size(), kBurst) && rest[size].destination == destination; ++size) {
            burst[size] = rest[size].frame;
            burst[size].data = retried_.bytes.data() + rest[size].offset;
            burst[size].headroom = 0;
        }
        const RcuReadGuard guard;
        destination.nic->offer(destination, {burst, size});
        rest = rest.subspan(size);
    }
    const bool has_shrunk = held_.entries.size() < retried_.entries.size();
    retried_.clear();
    return has_shrunk;
}

void Backlog::abandon() {
    for (const Entry& entry : held_.entries) entry.destination.nic->drops.count(Drop::kPortStopped, 1);
    held_.clear();
}

std::string Backlog::obstacle() const {
    const auto& [nic, exit, queue] = held_.entries.front().destination;
    const std::string what = exit == Exit::kWire                   ? "on the wire"
                             : exit == Exit::kKernel               ? "on the kernel interface"
                             : queue == Destination::kDefaultQueue ? "in the receive queues"
                                                                   : fmt::format("in receive queue {}", queue);
    return fmt::format("room {} of port {}", what, nic->drops.port_id.load());
}

}  // namespace softdpu::netdev
