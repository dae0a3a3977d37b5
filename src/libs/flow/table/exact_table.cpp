// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/exact_table.hpp"

// ThreadSanitizer knows no vector load of atomic words.
#if defined(__SSE2__) && !defined(SOFTDPU_SANITIZE_THREAD)
#define SOFTDPU_FLOW_SSE2
#include <emmintrin.h>
#endif

#include <bit>
#include <optional>
#include <random>

namespace softdpu::flow {
namespace {

/// With this many entries in a bucket on average, one in two hundred lies outside its own.
constexpr uint32_t kUsualLoad = 3;
constexpr uint32_t kGrowth = 3;

uint64_t load_pair(const uint32_t* words) {
    uint64_t pair = 0;
    std::memcpy(&pair, words, sizeof(pair));
    return pair;
}

void store_pair(uint32_t* words, uint64_t pair) { std::memcpy(words, &pair, sizeof(pair)); }

uint64_t fold(uint64_t a, uint64_t b) {
    const Bits product = Bits{a} * b;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

bool same_key(const uint32_t* a, const uint32_t* b, size_t stride) {
    uint64_t difference = 0;
    for (size_t i = 0; i < stride; i += 2) difference |= load_pair(a + i) ^ load_pair(b + i);
    return difference == 0;
}

uint64_t draw_seed() {
    static std::mt19937_64 seeds(std::random_device{}());
    return seeds();
}

}  // namespace

/// Returns a bit for each slot that has the hash. It is only a hint, as the slots are not read atomically.
[[gnu::always_inline]] inline uint32_t ExactTable::Bucket::matches(uint32_t hash) const {
    uint32_t bits = 0;
#ifdef SOFTDPU_FLOW_SSE2
    const auto* pairs = reinterpret_cast<const __m128*>(this);
    const auto compare = [&](int first) {
        const __m128 hashes = _mm_shuffle_ps(pairs[first], pairs[first + 1], _MM_SHUFFLE(3, 1, 3, 1));
        return _mm_movemask_ps(
            _mm_castsi128_ps(_mm_cmpeq_epi32(_mm_castps_si128(hashes), _mm_set1_epi32(static_cast<int>(hash)))));
    };
    bits = (compare(0) | compare(2) << 4) & 0x7F;
#else
    for (size_t i = 0; i < kSlots; ++i) bits |= uint32_t{slots[i].load(std::memory_order_relaxed) >> 32 == hash} << i;
#endif
    return bits;
}

ExactTable::Buckets::Buckets(uint32_t size)
    : count(size), first(static_cast<Bucket*>(allocate_table(size * sizeof(Bucket), memory))) {}

ExactTable::ExactTable(const MatchSpec& match, uint32_t capacity, size_t queues)
    : seeds_{draw_seed(), draw_seed()}, most_buckets_((capacity + kUsualLoad - 1) / kUsualLoad), writers_(queues) {
    lay_out(match);
    stride_ = std::max((layout_.size() + 1) / 2 * 2, kShortKey);
    std::copy_n(layout_.words().begin(), std::min(layout_.size(), kShortKey), short_key_.begin());
    for (const KeyLayout::Word word : stride_ == kShortKey ? short_key_ : layout_.words())
        usual_headers_ |=
            word.header >= kMeta || word.header == kTcp || word.header == kUdp ? UINT64_MAX : bit_of(word.header);
    // The sizes are counted down from the last, so that a full table has the usual load.
    uint32_t count = most_buckets_;
    while (count > 16) count = (count + kGrowth - 1) / kGrowth;
    buckets_.replace(new Buckets(count));
}

/// Never 0, which is the hash in an empty slot.
[[gnu::always_inline]] inline uint32_t ExactTable::hash_of(const uint32_t* key, size_t stride) const {
    uint64_t hash = fold(load_pair(key) ^ seeds_[0], load_pair(key + 2) ^ seeds_[1]);
    for (size_t i = 4; i < stride; i += 2) hash = fold(hash ^ seeds_[0], load_pair(key + i) ^ seeds_[1]);
    return static_cast<uint32_t>(fold(hash, 0x9E3779B97F4A7C15) >> 16) | 1;
}

Status ExactTable::prepare(Entry& entry, const EntryMatch& match) {
    auto* key = entry.payload<uint32_t>();
    const size_t size = layout_.size();
    // In pairs, as `hash_of` is about to load them.
    for (size_t i = 0; i < stride_; i += 2)
        store_pair(key + i, i + 1 < size ? load_pair(match.key + i) : i < size ? match.key[i] : 0);
    return DOCA_SUCCESS;
}

Entry* ExactTable::find(const Buckets& buckets, const uint32_t* key, uint32_t hash) const {
    Bucket* bucket = buckets.home(hash);
    for (uint32_t left = buckets.count; left > 0; --left, bucket = buckets.after(bucket)) {
        for (uint32_t bits = bucket->matches(hash); bits != 0; bits &= bits - 1) {
            const uint64_t slot = bucket->slots[std::countr_zero(bits)];
            auto* entry = block_at<Entry>(static_cast<BlockNumber>(slot));
            if (slot != 0 && same_key(entry->payload<uint32_t>(), key, stride_)) return entry;
        }
        if (bucket->overflows == 0) break;
    }
    return nullptr;
}

const Entry* ExactTable::find(const uint32_t* key) const { return find(*buckets_.get(), key, hash_of(key, stride_)); }

void ExactTable::prefetch_bucket(const uint32_t* key) const {
    __builtin_prefetch(buckets_.get()->home(hash_of(key, stride_)), 1);
}

/// Reads no entry, and so needs no RCU.
bool ExactTable::may_have(const Buckets& buckets, uint32_t hash) {
    const Bucket& home = *buckets.home(hash);
    return home.matches(hash) != 0 || home.overflows.load(std::memory_order_relaxed) != 0;
}

/// Fails if every bucket is full.
bool ExactTable::place(const Buckets& buckets, uint64_t slot) const {
    Bucket* bucket = buckets.home(static_cast<uint32_t>(slot >> 32));
    for (uint32_t left = buckets.count; left > 0; --left, bucket = buckets.after(bucket)) {
        for (uint32_t bits = bucket->matches(0); bits != 0; bits &= bits - 1) {
            auto& cell = bucket->slots[std::countr_zero(bits)];
            if (admitted_ == 1) return cell.store(slot, std::memory_order_release), true;
            if (uint64_t empty = 0; cell.compare_exchange_strong(empty, slot)) return true;
        }
        ++bucket->overflows;
    }
    return false;
}

/// The other queues' counts lie in their own cache lines, so they are summed up only now and then.
bool ExactTable::is_crowded(const Buckets& buckets, Writer& writer, size_t more) const {
    writer.unchecked -= static_cast<int64_t>(more);
    if (writer.unchecked > 0 || buckets.count == most_buckets_) return false;
    writer.unchecked = static_cast<int64_t>(buckets.count / 8 / writers_.size());
    auto entries = static_cast<int64_t>(more);
    for (const Writer& each : writers_) entries += each.entries.load(std::memory_order_relaxed);
    return entries > int64_t{buckets.count} * kUsualLoad + buckets.count / 4;
}

std::vector<std::unique_lock<SpinLock>> ExactTable::lock_writers() {
    std::vector<std::unique_lock<SpinLock>> locks;
    locks.reserve(writers_.size());
    for (Writer& writer : writers_) locks.emplace_back(writer.lock);
    return locks;
}

void ExactTable::admit(Writer& writer) {
    const auto locks = lock_writers();
    writer.is_admitted = true;
    ++admitted_;
}

void ExactTable::grow(uint32_t seen_count) {
    RetireList retired;
    const auto locks = lock_writers();
    const Buckets& old = *buckets_.get();
    if (old.count != seen_count || old.count == most_buckets_) return;
    uint32_t count = most_buckets_;
    while ((count + kGrowth - 1) / kGrowth > old.count) count = (count + kGrowth - 1) / kGrowth;
    auto fresh = std::make_unique<Buckets>(count);
    // Buckets are in the order of their hashes, so both tables are walked from start to end. Nobody sees the new one
    // yet, and its last word serves to count each bucket's entries meanwhile.
    constexpr uint64_t kOneUsed = uint64_t{1} << 61;
    for (const Bucket& from : std::span(old.first, old.count)) {
        for (const auto& cell : from.slots) {
            const uint64_t slot = cell.load(std::memory_order_relaxed);
            for (Bucket* to = fresh->home(static_cast<uint32_t>(slot >> 32)); slot != 0; to = fresh->after(to)) {
                const uint64_t state = to->overflows.load(std::memory_order_relaxed);
                const bool is_full = state / kOneUsed == kSlots;
                to->overflows.store(state + (is_full ? 1 : kOneUsed), std::memory_order_relaxed);
                if (is_full) continue;
                to->slots[state / kOneUsed].store(slot, std::memory_order_relaxed);
                break;
            }
        }
    }
    for (Bucket& bucket : std::span(fresh->first, count))
        bucket.overflows.store(bucket.overflows.load(std::memory_order_relaxed) % kOneUsed, std::memory_order_relaxed);
    buckets_.replace(fresh.release(), retired);
}

const Entry* ExactTable::insert(std::span<Entry* const> entries, size_t queue) {
    uint32_t hashes[kBurst];
    for (size_t i = 0; i < entries.size(); ++i) hashes[i] = hash_of(entries[i]->payload<uint32_t>(), stride_);
    Writer& writer = writers_[queue];
    if (!writer.is_admitted) [[unlikely]]
        admit(writer);
    const Entry* duplicate = nullptr;
    for (size_t done = 0;;) {
        std::unique_lock lock(writer.lock);
        const Buckets& buckets = *buckets_.get();
        const uint32_t count = buckets.count;
        if (!is_crowded(buckets, writer, entries.size() - done)) {
            for (size_t i = done; i < entries.size(); ++i) __builtin_prefetch(buckets.home(hashes[i]), 1);
            // Another queue may remove the entry that a key is compared with.
            std::optional<RcuReadGuard> guard;
            for (; done < entries.size(); ++done) {
                Entry& entry = *entries[done];
                if (may_have(buckets, hashes[done])) {
                    if (!guard) guard.emplace();
                    if (find(buckets, entry.payload<uint32_t>(), hashes[done]) != nullptr) duplicate = &entry;
                }
                if (!place(buckets, uint64_t{hashes[done]} << 32 | number_of_block(&entry))) break;
                writer.entries.store(writer.entries.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
            }
            if (done == entries.size()) return duplicate;
        }
        lock.unlock();
        grow(count);
    }
}

void ExactTable::erase(Entry& entry, size_t queue) {
    const uint32_t hash = hash_of(entry.payload<uint32_t>(), stride_);
    const uint64_t slot = uint64_t{hash} << 32 | number_of_block(&entry);
    Writer& writer = writers_[queue];
    const std::lock_guard lock(writer.lock);
    const Buckets& buckets = *buckets_.get();
    writer.entries.store(writer.entries.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    for (Bucket* bucket = buckets.home(hash);; bucket = buckets.after(bucket)) {
        for (uint32_t bits = bucket->matches(hash); bits != 0; bits &= bits - 1) {
            auto& cell = bucket->slots[std::countr_zero(bits)];
            if (cell.load(std::memory_order_relaxed) == slot) return cell.store(0);
        }
        --bucket->overflows;
    }
}

/// GCC drops the call of a function that only prefetches, unless it is inlined.
template <size_t kAddressWords>
[[gnu::always_inline]] inline void ExactTable::prefetch_reverse(const Buckets& buckets, const uint32_t* key) const {
    constexpr size_t kPortsAt = 2 * kAddressWords;
    uint32_t reverse[kPortsAt + 4];
    if constexpr (kAddressWords == 1) {
        store_pair(reverse, std::rotl(load_pair(key), 32));
    } else {
        std::memcpy(reverse, key + kAddressWords, kAddressWords * sizeof(uint32_t));
        std::memcpy(reverse + kAddressWords, key, kAddressWords * sizeof(uint32_t));
    }
    store_pair(reverse + kPortsAt, std::rotl(key[kPortsAt], 16) | uint64_t{key[kPortsAt + 1]} << 32);
    store_pair(reverse + kPortsAt + 2, stride_ > kPortsAt + 2 ? load_pair(key + kPortsAt + 2) : 0);
    __builtin_prefetch(buckets.home(hash_of(reverse, std::min(stride_, std::size(reverse)))), 1);
}

void ExactTable::read_long_keys(std::span<Packet* const> packets, uint32_t* keys) const {
    const std::span words = layout_.words();
    const size_t stride = stride_;
    if (words.size() < stride) std::fill_n(keys, packets.size() * stride, 0);
    uint64_t present = usual_headers_;
    for (const Packet* packet : packets) present &= packet->present;
    if (present != usual_headers_) return layout_.extract(packets, keys, stride);
    layout_.prepare(packets);
    const auto copy = [&](size_t at, auto mask) {
        const KeyLayout::Word word = words[at];
        for (const Packet* packet : packets) {
            decltype(mask) value = 0;
            std::memcpy(&value, packet->data + packet->at[word.header] + word.offset, sizeof(value));
            value &= mask;
            std::memcpy(keys + std::exchange(at, at + stride), &value, sizeof(value));
        }
    };
    for (size_t i = 0; i < words.size();) {
        const bool is_pair = i + 1 < words.size() && words[i + 1].header == words[i].header &&
                             words[i + 1].offset == words[i].offset + 4;
        is_pair ? copy(i, words[i].mask | uint64_t{words[i + 1].mask} << 32) : copy(i, words[i].mask);
        i += is_pair ? 2 : 1;
    }
}

/// Each step runs for all packets before the next, so that their cache misses overlap.
template <size_t kFixedStride>
void ExactTable::lookup_by_stride(std::span<Packet* const> packets, Entry** found) const {
    const size_t stride = kFixedStride != 0 ? kFixedStride : stride_;
    const size_t count = packets.size();
    alignas(16) uint32_t keys[kBurst * (kFixedStride != 0 ? kFixedStride : kMaxKeyWords)];
    uint32_t hashes[kBurst];
    Bucket* homes[kBurst];
    const Buckets& buckets = *buckets_.get();
    const std::array<KeyLayout::Word, kShortKey> words = short_key_;
    const uint64_t usual = usual_headers_;
    if (kFixedStride != 0) {
        layout_.prepare(packets);
    } else {
        read_long_keys(packets, keys);
    }
    // A short key is read here, so that the work hides the time that the prefetches take.
    for (size_t i = 0; i < count; ++i) {
        uint32_t* key = &keys[i * stride];
        if (kFixedStride != 0) {
            const Packet& packet = *packets[i];
            const auto read_pairs = [&](auto read) {
                return std::array{read(words[0]) | uint64_t{read(words[1])} << 32,
                                  read(words[2]) | uint64_t{read(words[3])} << 32};
            };
            const auto pairs =
                (packet.present & usual) == usual ? read_pairs([&](KeyLayout::Word word) {
                    return load_word(packet.data + packet.at[word.header] + word.offset) & word.mask;
                })
                                                  : read_pairs([&](KeyLayout::Word word) { return word.read(packet); });
            static_assert(std::endian::native == std::endian::little);
            std::memcpy(key, &pairs[0], sizeof(pairs[0]));
            std::memcpy(key + 2, &pairs[1], sizeof(pairs[1]));
        }
        hashes[i] = hash_of(key, stride);
        homes[i] = buckets.home(hashes[i]);
        __builtin_prefetch(homes[i]);
    }
    const auto take_candidate = [&](size_t i, const Bucket& bucket) {
        uint64_t slot = 0;
        for (uint32_t bits = bucket.matches(hashes[i]); bits != 0 && slot == 0; bits &= bits - 1)
            slot = bucket.slots[std::countr_zero(bits)];
        found[i] = slot != 0 ? block_at<Entry>(static_cast<BlockNumber>(slot)) : nullptr;
        if (slot != 0) prefetch(*found[i]);
        return slot != 0;
    };
    uint32_t overflowed = 0;
    for (size_t i = 0; i < count; ++i) {
        if (take_candidate(i, *homes[i]) || homes[i]->overflows == 0) continue;
        overflowed |= 1U << i;
        __builtin_prefetch(buckets.after(homes[i]));
    }
    for (uint32_t bits = overflowed; bits != 0; bits &= bits - 1)
        take_candidate(std::countr_zero(bits), *buckets.after(homes[std::countr_zero(bits)]));
    for (size_t i = 0; i < count; ++i) {
        const uint32_t* key = &keys[i * stride];
        if (found[i] != nullptr ? !same_key(found[i]->payload<uint32_t>(), key, stride) : (overflowed >> i & 1) != 0)
            found[i] = find(buckets, key, hashes[i]);
    }
    const uint8_t address_words = address_words_.load(std::memory_order_relaxed);
    for (size_t i = 0; address_words != 0 && i < count; ++i) {
        if (found[i] != nullptr) continue;
        address_words == 1 ? prefetch_reverse<1>(buckets, &keys[i * stride])
                           : prefetch_reverse<4>(buckets, &keys[i * stride]);
    }
}

void ExactTable::lookup(std::span<Packet* const> packets, Entry** found) {
    if (layout_.size() == 0) {
        constexpr uint32_t kNoKey[kShortKey] = {};
        std::fill_n(found, packets.size(), find(*buckets_.get(), kNoKey, hash_of(kNoKey, kShortKey)));
    } else if (stride_ == kShortKey) {
        lookup_by_stride<kShortKey>(packets, found);
    } else {
        lookup_by_stride<0>(packets, found);
    }
}

}  // namespace softdpu::flow
