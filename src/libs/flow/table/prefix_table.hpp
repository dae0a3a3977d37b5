// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/table/table.hpp"
#include "libs/flow/table/trie_node.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow {

/// The table of an LPM pipe: a trie that takes one byte of the key at each level. The key is the pipe's constants, the
/// fields that entries match exactly, and then the address, so that all of it is one long prefix.
class PrefixTable final : public Table {
public:
    /// The last term of `match` is the address.
    explicit PrefixTable(const MatchSpec& match);

    size_t payload_size() const override { return sizeof(Prefix) + layout_.size() * sizeof(uint32_t); }
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override;
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    std::string describe(const Entry& entry) const override;

private:
    /// An entry's payload, which its key follows.
    struct Prefix {
        uint32_t* key() { return reinterpret_cast<uint32_t*>(this + 1); }
        const uint8_t* bytes() { return reinterpret_cast<const uint8_t*>(this + 1); }
        /// The level of the node that holds the entry.
        uint32_t level() const { return length == 0 ? 0 : (length - 1) / 8; }

        /// The next shorter prefix of the same node that covers this one, which takes over when this one is erased.
        BlockNumber shorter;
        uint32_t length;
    };

    static Prefix& prefix_of(BlockNumber entry) { return *block_at<Entry>(entry)->payload<Prefix>(); }
    /// Passes the cells that a prefix covers to `change`. Returns the node that replaces `node`, which is at `level`.
    template <class Change>
    NodeRef update(NodeRef node, uint32_t level, Prefix& prefix, Change& change) SOFTDPU_REQUIRES(mutex_);

    size_t constant_words_ = 0;
    size_t exact_words_ = 0;
    Slice address_;
    std::atomic<NodeRef> root_{0};
    Mutex mutex_;
    TrieNodes nodes_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace softdpu::flow
