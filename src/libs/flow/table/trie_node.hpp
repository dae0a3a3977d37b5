// SPDX-License-Identifier: Apache-2.0
// The nodes of a PrefixTable. A node maps each value of a byte to a cell. It is an array, or if few cells differ from
// their neighbours, a bitmap of runs. A skip node stands for a chain of nodes that have only one child each.
#pragma once

#include <array>
#include <span>

#include "libs/flow/table/block_pool.hpp"

namespace softdpu::flow {

/// A node's block number, with its kind in the lowest two bits. 0 is no node.
using NodeRef = uint32_t;
/// A long sparse node has more than one cache line.
enum NodeKind : uint8_t { kSparseNode, kLongSparseNode, kDenseNode, kSkipNode };

inline NodeKind kind_of(NodeRef node) { return static_cast<NodeKind>(node & 3); }
inline bool is_sparse(NodeRef node) { return kind_of(node) <= kLongSparseNode; }
template <class Node>
Node& node_at(NodeRef node) {
    return *block_at<Node>(node & ~3U);
}

struct alignas(8) Cell {
    bool operator==(const Cell&) const = default;

    /// The longest prefix that ends in this node and covers the value, or 0.
    BlockNumber entry;
    NodeRef child;
};

struct DenseNode {
    std::atomic<Cell> cells[256];
};

struct SparseNode {
    static constexpr size_t kMaxRuns = 59;

    std::atomic<Cell>* cells() { return reinterpret_cast<std::atomic<Cell>*>(this + 1); }
    /// Counts bits by hand, since the first x86-64 CPUs have no instruction for it.
    uint32_t run_of(uint32_t value) const {
        uint32_t bits = starts[value / 32] << (31 - value % 32);
        bits -= bits >> 1 & 0x55555555;
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
        return earlier[value / 32] + (((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) - 1;
    }

    /// A bit for each value at which a run begins, and the number of bits in the words before each.
    uint32_t starts[8];
    uint8_t earlier[8];
};

struct SkipNode {
    static constexpr size_t kMaxBytes = 27;

    std::atomic<NodeRef> child;
    uint8_t count;
    uint8_t bytes[kMaxBytes];
};

/// Makes and changes nodes while packets read them. It has no lock of its own.
class TrieNodes {
public:
    TrieNodes();

    static Cell cell_of(NodeRef node, uint8_t value);
    /// Passes each distinct cell from `first` to `last` to `change`. `node` may be 0, but no skip node. Returns the
    /// node that replaces it, which is 0 if no cell is left.
    template <class Change>
    NodeRef edit(NodeRef node, uint32_t first, uint32_t last, Change&& change) {
        if (node != 0 && kind_of(node) == kDenseNode) {
            bool has_emptied = false;
            for (auto& cell : std::span(node_at<DenseNode>(node).cells).subspan(first, last + 1 - first)) {
                const Cell changed = change(cell.load(std::memory_order_relaxed));
                cell.store(changed, std::memory_order_release);
                has_emptied |= changed == Cell{};
            }
            return has_emptied ? unless_empty(node) : node;
        }
        Runs runs = read_runs(node, first, last);
        for (Run& run : runs.all()) {
            if (run.start >= first && run.start <= last) run.cell = change(run.cell);
        }
        return write_runs(node, runs);
    }

    /// Returns `child` behind skip nodes for `bytes`.
    NodeRef skip(std::span<const uint8_t> bytes, NodeRef child);
    /// Frees a node once no packet can be in it. `collect` does that, and must follow the change of its parent.
    void retire(NodeRef node) { retired_.push_back(node); }
    void collect();

private:
    struct Run {
        uint32_t start;
        Cell cell;
    };
    struct Runs {
        std::span<Run> all() { return {runs, count}; }

        Run runs[SparseNode::kMaxRuns + 2];
        size_t count = 0;
    };
    struct SizeClass {
        explicit SizeClass(size_t bytes) : size(bytes), pool(bytes) {}

        size_t size;
        BlockPool pool;
        BlockPool::Cache cache;
    };

    /// Runs begin at `first` and after `last`, whether or not the cells differ there.
    static Runs read_runs(NodeRef node, uint32_t first, uint32_t last);
    NodeRef write_runs(NodeRef node, Runs& runs);
    NodeRef unless_empty(NodeRef dense);
    SizeClass& class_for(size_t size);
    NodeRef allocate(size_t size, NodeKind kind);

    std::array<SizeClass, 7> classes_;
    std::vector<NodeRef> retired_;
};

}  // namespace softdpu::flow
