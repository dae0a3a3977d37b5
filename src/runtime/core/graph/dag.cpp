// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/dag.hpp"

#include <algorithm>

namespace softdpu {

bool Dag::try_add_edge(size_t from, size_t to) {
    if (from == to || (order_.rank(from) > order_.rank(to) && !try_put_before(from, to))) return false;
    std::vector<size_t>& successors = vertices_[from].neighbours[kForwards];
    successors.push_back(to);
    try {
        vertices_[to].neighbours[kBackwards].push_back(from);
    } catch (...) {
        successors.pop_back();
        throw;
    }
    return true;
}

/// Searches the vertices that lie between the two in the order, forwards from `second` and backwards from `first`, an
/// edge at a time. If the searches meet, `second` leads to `first`. If one runs out, what it found can move past the
/// other's start. The cost is therefore that of the smaller side.
bool Dag::try_put_before(size_t first, size_t second) {
    struct Search {
        uint64_t mark;
        size_t vertex = 0;  // The place in `visited_` of the vertex whose edges are being followed.
        size_t edge = 0;
    };
    std::array<Search, 2> searches{{{++last_mark_}, {++last_mark_}}};
    visited_[kForwards].assign(1, second);
    visited_[kBackwards].assign(1, first);
    vertices_[second].mark = searches[kForwards].mark;
    vertices_[first].mark = searches[kBackwards].mark;
    for (Direction direction = kForwards;; direction = direction == kForwards ? kBackwards : kForwards) {
        Search& search = searches[direction];
        std::vector<size_t>& visited = visited_[direction];
        if (search.vertex == visited.size()) {
            move_visited(direction, direction == kForwards ? first : second);
            return true;
        }
        const std::vector<size_t>& neighbours = vertices_[visited[search.vertex]].neighbours[direction];
        if (search.edge == neighbours.size()) {
            ++search.vertex;
            search.edge = 0;
            continue;
        }
        const size_t next = neighbours[search.edge++];
        uint64_t& mark = vertices_[next].mark;
        if (mark == searches[1 - direction].mark) return false;
        if (order_.rank(next) < order_.rank(second) || order_.rank(next) > order_.rank(first)) continue;
        if (mark != search.mark) visited.push_back(next);
        mark = search.mark;
    }
}

/// The vertices keep their order among themselves.
void Dag::move_visited(Direction direction, size_t past) {
    std::vector<size_t>& visited = visited_[direction];
    std::ranges::sort(visited, {}, [this](size_t vertex) { return order_.rank(vertex); });
    if (direction == kForwards) std::ranges::reverse(visited);
    for (const size_t vertex : visited)
        direction == kForwards ? order_.move_after(vertex, past) : order_.move_before(vertex, past);
}

}  // namespace softdpu
