// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace softdpu {

/// A directed graph over the numbers from 0, which refuses an edge that would close a cycle.
class Dag {
public:
    /// Only adds vertices.
    void resize(size_t count) { vertices_.resize(count); }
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

    bool has_path(size_t from, size_t to);

    std::vector<Vertex> vertices_;
    bool has_rising_edge_ = false;
    bool has_falling_edge_ = false;
    uint64_t last_mark_ = 0;
    std::array<std::vector<size_t>, 2> visited_;  // By direction. Kept between searches only for its memory.
};

}  // namespace softdpu
