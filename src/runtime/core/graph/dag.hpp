// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/core/graph/order_list.hpp"

namespace softdpu {

/// A directed graph over the numbers from 0, which refuses an edge that would close a cycle.
class Dag {
public:
    /// Only adds vertices.
    void resize(size_t count) {
        vertices_.resize(count);
        order_.resize(count);
    }
    /// Returns false, and changes nothing, if `to` leads to `from`.
    bool try_add_edge(size_t from, size_t to);

    const std::vector<size_t>& successors(size_t vertex) const { return vertices_[vertex].neighbours[kForwards]; }
    const std::vector<size_t>& predecessors(size_t vertex) const { return vertices_[vertex].neighbours[kBackwards]; }

private:
    enum Direction : uint8_t { kForwards, kBackwards };
    struct Vertex {
        std::array<std::vector<size_t>, 2> neighbours;  // By direction.
        uint64_t mark = 0;                              // Of the last search that came here.
    };

    bool try_put_before(size_t first, size_t second);
    void move_visited(Direction direction, size_t past);

    std::vector<Vertex> vertices_;
    OrderList order_;  // Every edge leads to a later vertex.
    uint64_t last_mark_ = 0;
    std::array<std::vector<size_t>, 2> visited_;  // By direction. Kept between searches only for its memory.
};

}  // namespace softdpu
