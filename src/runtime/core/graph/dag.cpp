// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/graph/dag.hpp"

namespace softdpu {

bool Dag::try_add_edge(size_t from, size_t to) {
    // A cycle needs both an edge to a higher number and one to a lower.
    const bool rises = from < to;
    if (from == to || ((rises ? has_falling_edge_ : has_rising_edge_) && has_path(to, from))) return false;
    std::vector<size_t>& successors = vertices_[from].neighbours[kForwards];
    successors.push_back(to);
    try {
        vertices_[to].neighbours[kBackwards].push_back(from);
    } catch (...) {
        successors.pop_back();
        throw;
    }
    (rises ? has_rising_edge_ : has_falling_edge_) = true;
    return true;
}

/// Searches from both ends, an edge at a time, until the searches meet or one runs out. It therefore costs only as much
/// as the smaller side, which is next to nothing while a graph grows at either end.
bool Dag::has_path(size_t from, size_t to) {
    struct Search {
        uint64_t mark;
        size_t vertex = 0;  // The place in `visited_` of the vertex whose edges are being followed.
        size_t edge = 0;
    };
    std::array<Search, 2> searches{{{++last_mark_}, {++last_mark_}}};
    visited_[kForwards].assign(1, from);
    visited_[kBackwards].assign(1, to);
    vertices_[from].mark = searches[kForwards].mark;
    vertices_[to].mark = searches[kBackwards].mark;
    for (size_t direction = kForwards;; direction = 1 - direction) {
        Search& search = searches[direction];
        std::vector<size_t>& visited = visited_[direction];
        if (search.vertex == visited.size()) return false;
        const std::vector<size_t>& neighbours = vertices_[visited[search.vertex]].neighbours[direction];
        if (search.edge == neighbours.size()) {
            ++search.vertex;
            search.edge = 0;
            continue;
        }
        const size_t next = neighbours[search.edge++];
        uint64_t& mark = vertices_[next].mark;
        if (mark == searches[1 - direction].mark) return true;
        if (mark != search.mark) visited.push_back(next);
        mark = search.mark;
    }
}

}  // namespace softdpu
