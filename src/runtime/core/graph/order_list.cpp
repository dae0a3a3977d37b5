// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/order_list.hpp"

namespace softdpu {

void OrderList::resize(size_t count) {
    while (links_.size() <= count) {
        links_.emplace_back();
        insert_after(links_.size() - 1, links_[kHead].previous);
    }
}

void OrderList::move_after(size_t item, size_t other) {
    unlink(item + 1);
    insert_after(item + 1, other + 1);
}

void OrderList::move_before(size_t item, size_t other) {
    unlink(item + 1);
    insert_after(item + 1, links_[other + 1].previous);
}

void OrderList::unlink(size_t link) {
    links_[links_[link].previous].next = links_[link].next;
    links_[links_[link].next].previous = links_[link].previous;
}

void OrderList::insert_after(size_t link, size_t place) {
    const uint64_t base = links_[place].label;
    const auto distance = [&](size_t to) { return to == place ? UINT64_MAX : links_[to].label - base; };
    // Finds the shortest run of links that is sparse enough, and spreads its labels evenly.
    size_t end = links_[place].next;
    uint64_t count = 1;
    for (; distance(end) <= count * count; ++count) end = links_[end].next;
    const uint64_t gap = distance(end) / count;
    uint64_t label = base;
    for (size_t at = links_[place].next; at != end; at = links_[at].next) links_[at].label = label += gap;

    links_[link] = {place, links_[place].next, base + gap / 2};
    links_[links_[link].next].previous = link;
    links_[place].next = link;
}

}  // namespace softdpu
