// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/decision_tree.hpp"

#include <algorithm>
#include <bit>

#include "libs/flow/table/cut.hpp"

namespace softdpu::flow {
namespace {

using Link = DecisionTree::Link;
using Boxes = std::vector<const Box*>;

constexpr uint32_t kMaxDepth = 24;
/// How many times the tree may hold a rule, on average.
constexpr float kCopyBudget = 256;

enum LinkKind : uint8_t { kBoxLink, kLeafLink, kNodeLink };

/// Several boxes, in the order of their ranks, which follow in memory.
struct Leaf {
    std::span<const Box*> boxes() { return {reinterpret_cast<const Box**>(this + 1), count}; }

    uint32_t count;
    /// The count at which no cut was found.
    uint32_t tried_at;
};

/// Its children follow in memory.
struct Node {
    std::atomic<Link>* children() { return reinterpret_cast<std::atomic<Link>*>(this + 1); }

    Cut cut;
    std::atomic<Link> rest;
    /// No box below has a lower rank.
    std::atomic<uint64_t> least_rank;
    /// The insertions and erasures after which the node is built anew, which keeps the tree balanced.
    uint32_t changes_left;
    float copies;
};

LinkKind link_kind(Link link) { return static_cast<LinkKind>(link & 3); }
template <class T>
T& target_of(Link link) {
    return *std::bit_cast<T*>(link & ~Link{3});
}

void destroy_subtree(Link link) {
    if (link_kind(link) == kNodeLink) {
        auto& node = target_of<Node>(link);
        for (const auto& child : std::span(node.children(), node.cut.size())) destroy_subtree(child);
        destroy_subtree(node.rest);
    }
    if (link_kind(link) != kBoxLink) ::operator delete(&target_of<char>(link));
}

void collect_boxes(Link link, Boxes& boxes) {
    if (link_kind(link) == kNodeLink) {
        auto& node = target_of<Node>(link);
        for (const auto& child : std::span(node.children(), node.cut.size())) collect_boxes(child, boxes);
        collect_boxes(node.rest, boxes);
    } else if (link_kind(link) == kLeafLink) {
        const std::span own = target_of<Leaf>(link).boxes();
        boxes.insert(boxes.end(), own.begin(), own.end());
    } else if (link != 0) {
        boxes.push_back(&target_of<const Box>(link));
    }
}

/// Goes down the tree for one change, and knows what the nodes above have fixed.
class TreeEditor {
public:
    explicit TreeEditor(size_t vectors) : fixed_(vectors * kLanes) {}

    /// `boxes` are in the order of their ranks.
    Link build(const Boxes& boxes, uint32_t depth, float copies) {
        const auto cut = boxes.size() > 1 && depth < kMaxDepth ? choose_cut(boxes, fixed_, copies) : std::nullopt;
        if (!cut) return make_leaf(boxes, boxes.size());
        std::vector<Boxes> cells(cut->size());
        Boxes rest;
        for (const Box* box : boxes) {
            const Cells own = cut->cells_of(*box, fixed_[cut->lane]);
            own.for_each([&](uint32_t cell) { cells[cell].push_back(box); });
            if (own.count == 0) rest.push_back(box);
        }
        auto* node = new (::operator new(sizeof(Node) + cells.size() * sizeof(Link)))
            Node{*cut, 0, boxes[0]->rank, static_cast<uint32_t>(boxes.size()), copies};
        node->rest.store(build(rest, depth + 1, copies), std::memory_order_relaxed);
        for (uint32_t cell = 0; cell < cells.size(); ++cell) {
            in_cell(*cut, cell,
                    [&] { new (node->children() + cell) std::atomic<Link>(build(cells[cell], depth + 1, copies)); });
        }
        return std::bit_cast<Link>(node) | kNodeLink;
    }

    void change(std::atomic<Link>& place, const Box& box, bool inserts, uint32_t depth, float copies,
                RetireList& retired) {
        const Link link = place;
        if (link_kind(link) == kNodeLink && --target_of<Node>(link).changes_left > 0) {
            auto& node = target_of<Node>(link);
            if (box.rank < node.least_rank) node.least_rank = box.rank;
            const Cells own = node.cut.cells_of(box, fixed_[node.cut.lane]);
            own.for_each([&](uint32_t cell) {
                in_cell(node.cut, cell,
                        [&] { change(node.children()[cell], box, inserts, depth + 1, node.copies, retired); });
            });
            if (own.count == 0) change(node.rest, box, inserts, depth + 1, node.copies, retired);
            return;
        }
        Boxes boxes;
        collect_boxes(link, boxes);
        if (link_kind(link) == kNodeLink) {
            std::ranges::sort(boxes, {}, &Box::rank);
            boxes.erase(std::unique(boxes.begin(), boxes.end()), boxes.end());
        }
        const auto at = std::ranges::lower_bound(boxes, box.rank, {}, &Box::rank);
        inserts ? boxes.insert(at, &box) : boxes.erase(at);
        const size_t tried_at = link_kind(link) == kLeafLink ? target_of<Leaf>(link).tried_at : 0;
        place = boxes.size() < tried_at + tried_at / 2 ? make_leaf(boxes, std::min(tried_at, boxes.size()))
                                                       : build(boxes, depth, copies);
        if (link_kind(link) == kBoxLink) return;
        retired.retire(std::bit_cast<const void*>(link),
                       [](const void* old) { destroy_subtree(std::bit_cast<Link>(old)); });
        if (boxes.size() > kLargeSubtree) retired.drain();
    }

private:
    /// Its memory is given back at once.
    static constexpr size_t kLargeSubtree = 256;

    static Link make_leaf(const Boxes& boxes, size_t tried_at) {
        if (boxes.size() <= 1) return boxes.empty() ? 0 : std::bit_cast<Link>(boxes[0]);
        auto* leaf = new (::operator new(sizeof(Leaf) + boxes.size() * sizeof(Link)))
            Leaf{static_cast<uint32_t>(boxes.size()), static_cast<uint32_t>(tried_at)};
        std::ranges::copy(boxes, leaf->boxes().begin());
        return std::bit_cast<Link>(leaf) | kLeafLink;
    }

    template <class Work>
    void in_cell(Cut cut, uint32_t cell, Work&& work) {
        const FixedBits before = std::exchange(fixed_[cut.lane], cut.fix(fixed_[cut.lane], cell));
        work();
        fixed_[cut.lane] = before;
    }

    std::vector<FixedBits> fixed_;
};

/// Takes a burst through the tree, a level at a time. Most steps decide nothing by a branch: a link is written to the
/// lists of all kinds, and only its own list grows.
template <size_t kFixedVectors>
class TreeSearch {
public:
    TreeSearch(size_t vectors, const Lanes* keys, const DecisionTree::Conditions& conditions, const Box** best)
        : vectors_(vectors), keys_(keys), conditions_(conditions), best_(best) {}

    void run(Link root, size_t count) {
        // The deepest nodes are taken first, so each level leaves at most two rounds' worth on the stack.
        Visits<2 * kRound*(kMaxDepth + 1)> nodes;
        Visits<2 * kRound + 1> ends;
        Visits<kRound> round;
        size_t waiting = 0;
        size_t ended = 0;
        const auto push = [&](Link link, uint32_t packet) {
            nodes.links[waiting] = ends.links[ended] = link;
            nodes.packets[waiting] = ends.packets[ended] = packet;
            __builtin_prefetch(std::bit_cast<const void*>(link));
            const size_t is_node = link >> 1 & 1;
            waiting += is_node;
            ended += size_t{link != 0} - is_node;
        };
        std::fill_n(best_, count, nullptr);
        std::fill_n(ranks_, count, UINT64_MAX);
        for (uint32_t packet = 0; packet < count; ++packet) push(root, packet);
        for (;;) {
            for (size_t i = 0; i < ended; ++i) check(ends.links[i], ends.packets[i]);
            ended = 0;
            if (waiting == 0) return;
            const size_t top = std::exchange(waiting, waiting - std::min(waiting, kRound));
            const std::atomic<Link>* children[kRound];
            size_t size = 0;
            for (size_t i = waiting; i < top; ++i) {
                auto& node = target_of<Node>(nodes.links[i]);
                const uint32_t packet = round.packets[size] = nodes.packets[i];
                const uint32_t lane = reinterpret_cast<const uint16_t*>(key_of(packet))[node.cut.lane];
                round.links[size] = node.rest;
                children[size] = node.children() + (lane >> node.cut.shift & node.cut.mask);
                __builtin_prefetch(children[size]);
                size += node.least_rank.load(std::memory_order_relaxed) < ranks_[packet] ? 1 : 0;
            }
            for (size_t i = 0; i < size; ++i) {
                push(*children[i], round.packets[i]);
                push(round.links[i], round.packets[i]);
            }
        }
    }

private:
    static constexpr size_t kRound = 2 * netdev::kBurst;

    /// Two arrays, because the CPU stalls when it copies a pair that it has just written by halves.
    template <size_t kSize>
    struct Visits {
        Link links[kSize];
        uint32_t packets[kSize];
    };

    size_t vectors() const { return kFixedVectors != 0 ? kFixedVectors : vectors_; }
    const Lanes* key_of(uint32_t packet) const { return keys_ + packet * vectors(); }

    bool passes(const Box& box, uint32_t packet) const {
        Lanes fails{};
        for (size_t i = 0; i < vectors(); ++i) {
            const LaneTests& tests = box.tests()[i];
            fails |= std::bit_cast<Lanes>((key_of(packet)[i] & tests.mask) - tests.low > tests.span);
        }
        const auto halves = std::bit_cast<std::array<uint64_t, 2>>(fails);
        const bool passed = (halves[0] | halves[1]) == 0;
        if (box.has_condition) [[unlikely]]
            return passed && conditions_.hold(box, packet);
        return passed;
    }

    void check(Link link, uint32_t packet) {
        if (link_kind(link) == kBoxLink) {
            const uint64_t rank =
                target_of<const Box>(link).rank | -uint64_t{!passes(target_of<const Box>(link), packet)};
            const Link wins = -Link{rank < ranks_[packet]};
            best_[packet] = std::bit_cast<const Box*>((link & wins) | (std::bit_cast<Link>(best_[packet]) & ~wins));
            ranks_[packet] = std::min(rank, ranks_[packet]);
            return;
        }
        for (const Box* box : target_of<Leaf>(link).boxes()) {
            if (box->rank >= ranks_[packet]) return;
            if (!passes(*box, packet)) continue;
            best_[packet] = box;
            ranks_[packet] = box->rank;
            return;
        }
    }

    size_t vectors_;
    const Lanes* keys_;
    const DecisionTree::Conditions& conditions_;
    const Box** best_;
    uint64_t ranks_[netdev::kBurst];
};

}  // namespace

DecisionTree::DecisionTree(size_t vectors, std::vector<const Box*> boxes) : vectors_(vectors) {
    std::ranges::sort(boxes, {}, &Box::rank);
    root_ = TreeEditor(vectors).build(boxes, 0, kCopyBudget);
}

DecisionTree::~DecisionTree() { destroy_subtree(root_); }

void DecisionTree::insert(const Box& box, RetireList& retired) {
    TreeEditor(vectors_).change(root_, box, true, 0, kCopyBudget, retired);
}

void DecisionTree::erase(const Box& box, RetireList& retired) {
    TreeEditor(vectors_).change(root_, box, false, 0, kCopyBudget, retired);
}

void DecisionTree::search(const Lanes* keys, size_t count, const Conditions& conditions, const Box** best) const {
    if (vectors_ == 1) return TreeSearch<1>(1, keys, conditions, best).run(root_, count);
    TreeSearch<0>(vectors_, keys, conditions, best).run(root_, count);
}

}  // namespace softdpu::flow
