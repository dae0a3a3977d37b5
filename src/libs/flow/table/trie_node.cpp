// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/trie_node.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/rcu.hpp"

namespace softdpu::flow {
namespace {

size_t sparse_size(size_t runs) { return sizeof(SparseNode) + runs * sizeof(Cell); }

}  // namespace

TrieNodes::TrieNodes()
    : classes_{SizeClass(32),  SizeClass(64),  SizeClass(96),  SizeClass(128),
               SizeClass(256), SizeClass(512), SizeClass(2048)} {
    static_assert(sizeof(SkipNode) == 32 && sizeof(SparseNode) + SparseNode::kMaxRuns * sizeof(Cell) == 512);
}

TrieNodes::SizeClass& TrieNodes::class_for(size_t size) {
    return *std::ranges::find_if(classes_, [&](const SizeClass& each) { return each.size >= size; });
}

NodeRef TrieNodes::allocate(size_t size, NodeKind kind) {
    SizeClass& size_class = class_for(size);
    return number_of_block(size_class.pool.allocate(size_class.cache)) | kind;
}

void TrieNodes::collect() {
    constexpr size_t kBatch = 256;
    if (retired_.size() < kBatch) return;
    rcu_synchronize();
    for (const NodeRef node : retired_) {
        const size_t size = is_sparse(node)              ? sparse_size(node_at<SparseNode>(node).run_of(255) + 1)
                            : kind_of(node) == kSkipNode ? sizeof(SkipNode)
                                                         : sizeof(DenseNode);
        SizeClass& size_class = class_for(size);
        size_class.pool.free(size_class.cache, &node_at<char>(node));
    }
    retired_.clear();
}

Cell TrieNodes::cell_of(NodeRef node, uint8_t value) {
    if (node == 0) return {};
    if (kind_of(node) == kDenseNode) return node_at<DenseNode>(node).cells[value];
    auto& sparse = node_at<SparseNode>(node);
    return sparse.cells()[sparse.run_of(value)];
}

NodeRef TrieNodes::skip(std::span<const uint8_t> bytes, NodeRef child) {
    while (!bytes.empty() && child != 0) {
        const std::span<const uint8_t> own = bytes.last(std::min(bytes.size(), SkipNode::kMaxBytes));
        const NodeRef made = allocate(sizeof(SkipNode), kSkipNode);
        auto& node = node_at<SkipNode>(made);
        node.child.store(child, std::memory_order_relaxed);
        node.count = static_cast<uint8_t>(own.size());
        std::ranges::copy(own, node.bytes);
        bytes = bytes.first(bytes.size() - own.size());
        child = made;
    }
    return child;
}

NodeRef TrieNodes::unless_empty(NodeRef dense) {
    const auto is_empty = [](const std::atomic<Cell>& cell) { return cell.load(std::memory_order_relaxed) == Cell{}; };
    if (!std::ranges::all_of(node_at<DenseNode>(dense).cells, is_empty)) return dense;
    retire(dense);
    return 0;
}

TrieNodes::Runs TrieNodes::read_runs(NodeRef node, uint32_t first, uint32_t last) {
    uint32_t starts[8] = {1};
    if (node != 0) std::ranges::copy(node_at<SparseNode>(node).starts, starts);
    for (const uint32_t value : {first, (last + 1) % 256}) starts[value / 32] |= 1U << value % 32;
    Runs runs;
    for (uint32_t word = 0; word < 8; ++word) {
        for (uint32_t bits = starts[word]; bits != 0; bits &= bits - 1) {
            const uint32_t start = word * 32 + std::countr_zero(bits);
            runs.runs[runs.count++] = {start, cell_of(node, static_cast<uint8_t>(start))};
        }
    }
    return runs;
}

NodeRef TrieNodes::write_runs(NodeRef node, Runs& runs) {
    runs.count -= std::ranges::unique(runs.all(), {}, &Run::cell).size();
    SparseNode shape{};
    for (const Run& run : runs.all()) shape.starts[run.start / 32] |= 1U << run.start % 32;
    const bool is_empty = runs.count == 1 && runs.runs[0].cell == Cell{};
    const bool stays = node != 0 && !is_empty && std::ranges::equal(shape.starts, node_at<SparseNode>(node).starts);
    if (node != 0 && !stays) retire(node);
    if (is_empty) return 0;
    if (runs.count > SparseNode::kMaxRuns) {
        const NodeRef dense = allocate(sizeof(DenseNode), kDenseNode);
        for (size_t value = 0, run = 0; value < 256; ++value) {
            if (run + 1 < runs.count && runs.runs[run + 1].start == value) ++run;
            node_at<DenseNode>(dense).cells[value].store(runs.runs[run].cell, std::memory_order_relaxed);
        }
        return dense;
    }
    if (!stays) {
        for (uint32_t word = 1; word < 8; ++word)
            shape.earlier[word] = static_cast<uint8_t>(shape.run_of(32 * word - 1) + 1);
        node = allocate(sparse_size(runs.count), sparse_size(runs.count) > kCacheLine ? kLongSparseNode : kSparseNode);
        node_at<SparseNode>(node) = shape;
    }
    std::atomic<Cell>* cell = node_at<SparseNode>(node).cells();
    for (const Run& run : runs.all()) cell++->store(run.cell, std::memory_order_release);
    return node;
}

}  // namespace softdpu::flow
