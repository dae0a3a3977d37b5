// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/prefix_table.hpp"

#include <fmt/format.h>

namespace softdpu::flow {

PrefixTable::PrefixTable(const MatchSpec& match) : address_(match.terms.back().slice) {
    layout_.options = match.options;
    const std::span<const MatchTerm> others(match.terms.data(), match.terms.size() - 1);
    for (const MatchTerm& term : others) {
        if (!term.by_entry) layout_.add(term.slice, term.mask);
    }
    constant_words_ = layout_.size();
    for (const MatchTerm& term : others) {
        if (term.by_entry) layout_.add(term.slice, term.mask, constant_words_);
    }
    exact_words_ = layout_.size();
    layout_.add(address_, ones(address_.width), exact_words_);
}

Status PrefixTable::prepare(Entry& entry, const EntryMatch& match) {
    Prefix& prefix = *entry.payload<Prefix>();
    // The empty prefix is the default for every packet, whatever its exactly matched fields hold.
    const size_t whole_words = match.prefix_length == 0 ? constant_words_ : exact_words_;
    prefix = {0, static_cast<uint32_t>(32 * whole_words + match.prefix_length)};
    for (uint32_t i = 0; i < layout_.size(); ++i) {
        const uint32_t bits = std::min(prefix.length - std::min(prefix.length, 32 * i), 32U);
        prefix.key()[i] = match.key[i] & htobe32(static_cast<uint32_t>(0xFFFFFFFF00000000 >> bits));
    }
    return DOCA_SUCCESS;
}

template <class Change>
NodeRef PrefixTable::update(NodeRef node, uint32_t level, Prefix& prefix, Change& change) {
    const std::span<const uint8_t> path(prefix.bytes() + level, prefix.level() - level);
    if (node == 0 && !path.empty()) return nodes_.skip(path, update(0, prefix.level(), prefix, change));
    if (node != 0 && kind_of(node) == kSkipNode) {
        auto& skip = node_at<SkipNode>(node);
        const std::span<const uint8_t> bytes(skip.bytes, skip.count);
        const auto common = static_cast<uint32_t>(std::ranges::mismatch(bytes, path).in1 - bytes.begin());
        NodeRef child = skip.child;
        if (common < bytes.size()) {
            const NodeRef rest = nodes_.skip(bytes.subspan(common + 1), child);
            child = nodes_.edit(0, bytes[common], bytes[common], [&](Cell /*none*/) { return Cell{0, rest}; });
        }
        child = update(child, level + common, prefix, change);
        if (common == bytes.size() && child != 0) return skip.child = child, node;
        nodes_.retire(node);
        return nodes_.skip(bytes.first(common), child);
    }
    const uint8_t value = prefix.bytes()[level];
    if (path.empty()) return nodes_.edit(node, value, value | 0xFFU >> (prefix.length - 8 * level), change);
    const NodeRef before = TrieNodes::cell_of(node, value).child;
    const NodeRef child = update(before, level + 1, prefix, change);
    if (child == before) return node;
    return nodes_.edit(node, value, value, [&](Cell cell) { return Cell{cell.entry, child}; });
}

const Entry* PrefixTable::insert(std::span<Entry* const> entries, size_t /*queue*/) {
    const MutexLock lock(mutex_);
    const Entry* duplicate = nullptr;
    for (Entry* entry : entries) {
        const BlockNumber number = number_of_block(entry);
        Prefix& prefix = prefix_of(number);
        auto link = [&](Cell cell) {
            BlockNumber* next = &cell.entry;
            while (*next != 0 && prefix_of(*next).length > prefix.length) next = &prefix_of(*next).shorter;
            if (*next != number) prefix.shorter = std::exchange(*next, number);
            return cell;
        };
        root_ = update(root_, 0, prefix, link);
        if (prefix.shorter != 0 && prefix_of(prefix.shorter).length == prefix.length) duplicate = entry;
    }
    nodes_.collect();
    return duplicate;
}

void PrefixTable::erase(Entry& entry, size_t /*queue*/) {
    const MutexLock lock(mutex_);
    const BlockNumber number = number_of_block(&entry);
    Prefix& prefix = prefix_of(number);
    auto unlink = [&](Cell cell) {
        BlockNumber* next = &cell.entry;
        while (*next != 0 && *next != number) next = &prefix_of(*next).shorter;
        if (*next == number) *next = prefix.shorter;
        return cell;
    };
    root_ = update(root_, 0, prefix, unlink);
    nodes_.collect();
}

/// All packets go down one level before any takes the next, so that their cache misses overlap.
void PrefixTable::lookup(std::span<Packet* const> packets, Entry** found) {
    struct Walk {
        const uint8_t* key;
        NodeRef node;
        uint32_t packet;
    } walks[kBurst];
    uint32_t keys[kBurst * kMaxKeyWords];
    BlockNumber best[kBurst] = {};
    const size_t stride = layout_.size();
    layout_.extract(packets, keys, stride);
    const NodeRef root = root_;
    size_t count = root != 0 ? packets.size() : 0;
    const auto step = [&](Walk& walk, Cell cell) {
        best[walk.packet] = cell.entry | (best[walk.packet] & -uint32_t{cell.entry == 0});
        walk.node = cell.child;
    };
    const auto keep = [&](const Walk& walk) {
        if (kind_of(walk.node) == kDenseNode) {
            __builtin_prefetch(&node_at<DenseNode>(walk.node).cells[*walk.key]);
        } else {
            __builtin_prefetch(&node_at<char>(walk.node));
            __builtin_prefetch(&node_at<char>(walk.node) + (kind_of(walk.node) == kLongSparseNode ? kCacheLine : 0));
        }
        walks[count] = walk;
        count += walk.node != 0 ? 1 : 0;
    };
    // The top two levels are small enough to stay in the cache, and in a large table they are dense.
    for (uint32_t i = 0, all = static_cast<uint32_t>(std::exchange(count, 0)); i < all; ++i) {
        Walk walk{reinterpret_cast<const uint8_t*>(&keys[i * stride]), root, i};
        if (kind_of(root) == kDenseNode) {
            step(walk, node_at<DenseNode>(root).cells[*walk.key++]);
            if (kind_of(walk.node) == kDenseNode) step(walk, node_at<DenseNode>(walk.node).cells[*walk.key++]);
        }
        keep(walk);
    }
    while (count > 0) {
        for (Walk walk : std::span(walks, std::exchange(count, 0))) {
            if (is_sparse(walk.node)) {
                auto& sparse = node_at<SparseNode>(walk.node);
                step(walk, sparse.cells()[sparse.run_of(*walk.key++)]);
            } else if (kind_of(walk.node) == kDenseNode) {
                step(walk, node_at<DenseNode>(walk.node).cells[*walk.key++]);
            } else {
                const auto& skip = node_at<SkipNode>(walk.node);
                uint32_t difference = 0;
                for (uint32_t i = 0; i < skip.count; ++i) difference |= skip.bytes[i] ^ *walk.key++;
                walk.node = difference == 0 ? skip.child.load() : 0;
            }
            keep(walk);
        }
    }
    for (size_t i = 0; i < packets.size(); ++i) {
        found[i] = best[i] != 0 ? block_at<Entry>(best[i]) : nullptr;
        if (found[i] != nullptr) prefetch(*found[i]);
    }
}

std::string PrefixTable::describe(const Entry& entry) const {
    Prefix& prefix = *entry.payload<Prefix>();
    if (prefix.length <= 32 * exact_words_) return "the empty prefix";
    KeyLayout own;
    for (const KeyLayout::Word word : layout_.words().first(exact_words_))
        own.add({word.header, 32, static_cast<uint16_t>(8 * word.offset)}, be32toh(word.mask), own.size());
    own.add(address_, ~ones(address_.width - static_cast<uint32_t>(prefix.length - 32 * exact_words_)), exact_words_);
    return own.describe(prefix.key());
}

}  // namespace softdpu::flow
