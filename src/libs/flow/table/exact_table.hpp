// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <mutex>

#include "libs/flow/table/table.hpp"
#include "runtime/base/rcu.hpp"

namespace softdpu::flow {

/// The table of a basic pipe: a hash table whose buckets are cache lines. Queues insert and erase side by side, by
/// compare-and-swap, and stop each other only when the table grows. While one queue alone has inserted, it uses plain
/// stores.
class ExactTable final : public Table {
public:
    ExactTable(const MatchSpec& match, uint32_t capacity, size_t queues);

    size_t payload_size() const override { return stride_ * sizeof(uint32_t); }
    Status prepare(Entry& entry, const EntryMatch& match) override;
    const Entry* insert(std::span<Entry* const> entries, size_t queue) override;
    void erase(Entry& entry, size_t queue) override;
    void lookup(std::span<Packet* const> packets, Entry** found) override;
    std::string describe(const Entry& entry) const override { return layout_.describe(entry.payload<uint32_t>()); }
    /// The key is padded with zeros to `payload_size`. The caller is in an RCU read-side section.
    const Entry* find(const uint32_t* key) const;
    /// Fetches the bucket that finding or inserting such a key begins with. Likewise.
    void prefetch_bucket(const uint32_t* key) const;
    /// For keys that begin with two addresses of that many words, and then two ports. From now on, a miss fetches the
    /// bucket of the reverse key too, which is about to be inserted.
    void expect_reverse_keys(uint8_t address_words) {
        if (address_words_.load(std::memory_order_relaxed) == 0) address_words_ = address_words;
    }

private:
    static constexpr size_t kSlots = 7;
    /// The words of a key that fits in its entry's cache line, as that of an IPv4 5-tuple does.
    static constexpr size_t kShortKey = 4;

    /// A slot is 0, or holds a key's hash above its entry's block number.
    struct Bucket {
        uint32_t matches(uint32_t hash) const;

        std::atomic<uint64_t> slots[kSlots];
        /// How many entries found the bucket full, and lie in a later one. So erasing leaves no tombstones.
        std::atomic<uint64_t> overflows;
    };

    struct Buckets {
        explicit Buckets(uint32_t size);
        Bucket* home(uint32_t hash) const { return first + (uint64_t{hash} * count >> 32); }
        Bucket* after(Bucket* bucket) const { return ++bucket == first + count ? first : bucket; }

        uint32_t count;
        ZeroedMemory memory{nullptr, std::free};
        Bucket* first;
    };

    struct alignas(kCacheLine) Writer {
        SpinLock lock;
        /// Negative if the queue has erased more than it has inserted.
        std::atomic<int64_t> entries{0};
        int64_t unchecked = 0;
        bool is_admitted = false;
    };

    template <size_t kFixedStride>
    void lookup_by_stride(std::span<Packet* const> packets, Entry** found) const;
    uint32_t hash_of(const uint32_t* key, size_t stride) const;
    Entry* find(const Buckets& buckets, const uint32_t* key, uint32_t hash) const;
    static bool may_have(const Buckets& buckets, uint32_t hash);
    bool place(const Buckets& buckets, uint64_t slot) const;
    std::vector<std::unique_lock<SpinLock>> lock_writers();
    void admit(Writer& writer);
    template <size_t kAddressWords>
    void prefetch_reverse(const Buckets& buckets, const uint32_t* key) const;
    void read_long_keys(std::span<Packet* const> packets, uint32_t* keys) const;
    bool is_crowded(const Buckets& buckets, Writer& writer, size_t more) const;
    void grow(uint32_t seen_count);

    /// The words of a key, padded with zeros to a multiple of 2.
    size_t stride_;
    std::array<KeyLayout::Word, kShortKey> short_key_{};
    /// A packet with all of these is read without tests. Never so if the key has metadata, or only one of TCP and UDP,
    /// which no CPU could predict.
    uint64_t usual_headers_ = 0;
    std::atomic<uint8_t> address_words_{0};
    /// Differ from run to run, so that nobody can choose keys that collide.
    uint64_t seeds_[2];
    RcuPointer<const Buckets> buckets_;
    uint32_t most_buckets_;
    /// The queues that have inserted. It changes only under all their locks.
    size_t admitted_ = 0;
    std::vector<Writer> writers_;
};

}  // namespace softdpu::flow
