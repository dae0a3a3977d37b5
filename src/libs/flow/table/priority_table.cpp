// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/table/priority_table.hpp"

#include <fmt/format.h>

namespace softdpu::flow {
namespace {

constexpr size_t kWordsInVector = kLanes / 2;
/// All of a table's rules together. There are fewer words in all headers, unless Geneve options are long.
constexpr size_t kMaxTableWords = 256;

}  // namespace

/// What a rule requires of one half of a word.
struct LaneTest {
    HeaderId header;
    uint8_t offset;  ///< In bytes.
    uint16_t lane;
    uint16_t mask, low, span;
};

/// An entry's match, from which each index makes a box.
struct PriorityTable::Rule {
    /// The priority, and below it the order of insertion.
    uint64_t rank = 0;
    std::vector<LaneTest> tests;
    std::unique_ptr<Comparison> condition;
    Box* box = nullptr;
    uint32_t place = 0;
};

/// A tree for one set of words. A rule with a word that no other has used makes a new one.
struct PriorityTable::Index {
    explicit Index(const KeyLayout& words)
        : layout(words),
          vectors(std::max<size_t>((words.size() + kWordsInVector - 1) / kWordsInVector, 1)),
          boxes(sizeof(Box) + vectors * sizeof(LaneTests)) {}

    Box* make_box(const Entry& entry) {
        Rule& rule = *rule_of(entry);
        rule.box = new (boxes.allocate(cache)) Box{rule.rank, number_of_block(&entry), rule.condition != nullptr};
        auto* tests = const_cast<LaneTests*>(rule.box->tests());
        std::fill_n(tests, vectors, LaneTests{});
        for (const LaneTest& test : rule.tests) {
            LaneTests& own = tests[test.lane / kLanes];
            own.mask[test.lane % kLanes] = test.mask;
            own.low[test.lane % kLanes] = test.low;
            own.span[test.lane % kLanes] = test.span;
        }
        return rule.box;
    }

    const KeyLayout layout;
    const size_t vectors;
    BlockPool boxes;
    BlockPool::Cache cache;
    /// Erased, and free after a grace period.
    std::vector<Box*> erased;
    std::optional<DecisionTree> tree;
};

PriorityTable::PriorityTable(const MatchSpec& match) { lay_out(match); }

PriorityTable::~PriorityTable() = default;

/// Entries number their Geneve options each from 0, and the table numbers them all together.
Status PriorityTable::find_options(const MatchSpec& match, std::vector<HeaderId>& headers) {
    for (const OptionHead head : match.options) {
        const size_t number = std::ranges::find(words_.options, head) - words_.options.begin();
        if (number == kOptions) return fail(DOCA_ERROR_TOO_BIG, "its entries match over {} Geneve options", number);
        if (number == words_.options.size()) words_.options.push_back(head);
        headers.push_back(nth(kOption0, number));
    }
    return DOCA_SUCCESS;
}

Status PriorityTable::prepare(Entry& entry, const EntryMatch& match) {
    const MatchSpec& spec = *match.spec;
    const MutexLock lock(mutex_);
    std::vector<HeaderId> options;
    SOFTDPU_TRY(find_options(spec, options));
    auto rule = std::make_unique<Rule>();
    KeyLayout words = words_;
    KeyLayout own;
    const auto require = [&](Slice slice, Bits mask, Bits value, uint16_t span) {
        if (slice.header >= kOption0 && slice.header < kSample0) slice.header = options[slice.header - kOption0];
        own.add(slice, mask);
        // The table takes whole words, so that another mask needs no other index.
        for (const Piece& piece : own.find(slice)) {
            const KeyLayout::Word word = own.words()[piece.word];
            words.add({word.header, 32, static_cast<uint16_t>(8 * word.offset)}, ones(32));
        }
        for (const Piece& piece : words.add(slice, mask)) {
            const uint32_t bits = (static_cast<uint32_t>(value >> piece.place) << piece.shift) & piece.mask;
            for (const int half : {0, 1}) {
                const auto lane = static_cast<uint16_t>(2 * piece.word + half);
                const auto tested = static_cast<uint16_t>(piece.mask >> (16 - 16 * half));
                if (tested == 0) continue;
                auto test = std::ranges::find(rule->tests, lane, &LaneTest::lane);
                if (test == rule->tests.end()) {
                    const auto offset = static_cast<uint8_t>(words.words()[piece.word].offset + 2 * half);
                    test = rule->tests.insert(test, {slice.header, offset, lane, 0, 0, span});
                }
                test->mask |= tested;
                test->low |= static_cast<uint16_t>(bits >> (16 - 16 * half));
            }
        }
    };
    for (const MatchTerm& term : spec.terms) require(term.slice, term.mask, term.value, 0);
    for (const PortRange& range : spec.ranges) {
        require(range.slice, ones(16), range.first, range.last - range.first);
        // An absent header reads as 0, which only such a range would let pass.
        if (range.first == 0) require(presence_of(range.slice.header), 1, 1, 0);
    }
    SOFTDPU_TRY(own.check_size());
    if (words.size() > kMaxTableWords)
        return fail(DOCA_ERROR_TOO_BIG, "its entries match {} words of 32 bits; the limit is {}", words.size(),
                    kMaxTableWords);
    words_ = std::move(words);
    rule->tests.shrink_to_fit();
    rule->rank = uint64_t{std::min(match.priority, UINT32_MAX - 1)} << 32;
    if (spec.condition) rule->condition = std::make_unique<Comparison>(*spec.condition);
    if (spec.condition || own.differs_by_segment()) differs_by_segment_ = true;
    rule_of(entry) = rule.release();
    return DOCA_SUCCESS;
}

void PriorityTable::discard(Entry& entry) { delete rule_of(entry); }

void PriorityTable::reindex() {
    auto index = std::make_unique<Index>(words_);
    std::vector<const Box*> boxes;
    boxes.reserve(entries_.size());
    for (const Entry* entry : entries_) boxes.push_back(index->make_box(*entry));
    index->tree.emplace(index->vectors, std::move(boxes));
    index_.replace(index.release());
}

void PriorityTable::renumber() {
    std::ranges::sort(entries_, {}, [](const Entry* entry) { return rule_of(*entry)->rank; });
    for (rules_made_ = 0; rules_made_ < entries_.size(); ++rules_made_) {
        Rule& rule = *rule_of(*entries_[rules_made_]);
        rule.place = rules_made_;
        rule.rank = (rule.rank >> 32 << 32) | rules_made_;
    }
    reindex();
}

const Entry* PriorityTable::insert(std::span<Entry* const> entries, size_t /*queue*/) {
    const MutexLock lock(mutex_);
    // This keeps the count from wrapping around, and costs little beside the rebuilds of the tree.
    if (rules_made_ > 16 * entries_.size() + 1024) renumber();
    if (const Index* index = index_.get();
        index == nullptr || index->layout.options != words_.options || index->layout.size() != words_.size()) {
        reindex();
    }
    Index& index = *index_.get();
    for (Entry* entry : entries) {
        rule_of(*entry)->rank |= rules_made_++;
        rule_of(*entry)->place = static_cast<uint32_t>(entries_.size());
        entries_.push_back(entry);
        index.tree->insert(*index.make_box(*entry), retired_);
    }
    return nullptr;
}

void PriorityTable::erase(Entry& entry, size_t /*queue*/) {
    constexpr size_t kBatch = 256;
    const MutexLock lock(mutex_);
    const Rule& rule = *rule_of(entry);
    Index& index = *index_.get();
    index.tree->erase(*rule.box, retired_);
    entries_[rule.place] = entries_.back();
    rule_of(*entries_.back())->place = rule.place;
    entries_.pop_back();
    index.erased.push_back(rule.box);
    if (index.erased.size() < kBatch) return;
    rcu_synchronize();
    for (Box* box : std::exchange(index.erased, {})) index.boxes.free(index.cache, box);
}

void PriorityTable::lookup(std::span<Packet* const> packets, Entry** found) {
    struct PacketConditions final : DecisionTree::Conditions {
        explicit PacketConditions(std::span<Packet* const> all) : packets(all) {}
        bool hold(const Box& box, size_t packet) const override {
            return rule_of(*block_at<Entry>(box.entry))->condition->holds(*packets[packet]);
        }

        std::span<Packet* const> packets;
    };

    const Index* index = index_.get();
    const Box* best[kBurst] = {};
    if (index != nullptr) {
        const size_t count = packets.size() * index->vectors;
        uint32_t words[kBurst * kMaxTableWords];
        Lanes keys[kBurst * kMaxTableWords / kWordsInVector];
        std::fill_n(words, count * kWordsInVector, 0);
        index->layout.extract(packets, words, index->vectors * kWordsInVector);
        for (size_t i = 0; i < count; ++i) {
            std::memcpy(&keys[i], &words[i * kWordsInVector], sizeof(Lanes));
            if (std::endian::native == std::endian::little) keys[i] = keys[i] << 8 | keys[i] >> 8;
        }
        index->tree->search(keys, packets.size(), PacketConditions(packets), best);
    }
    for (size_t i = 0; i < packets.size(); ++i) {
        found[i] = best[i] != nullptr ? block_at<Entry>(best[i]->entry) : nullptr;
        if (found[i] != nullptr) prefetch(*found[i]);
    }
}

std::string PriorityTable::describe(const Entry& entry) const {
    const Rule& rule = *rule_of(entry);
    KeyLayout layout;
    uint32_t key[kMaxKeyWords] = {};
    std::string ranges;
    for (const LaneTest& test : rule.tests) {
        const Slice slice{test.header, 16, static_cast<uint16_t>(8 * test.offset)};
        if (test.span == 0) {
            for (const Piece& piece : layout.add(slice, test.mask)) piece.put(key, test.low);
            continue;
        }
        const auto field = std::ranges::find(all_fields(), slice, &Field::slice);
        ranges += fmt::format(", {}={}-{}", field->name, test.low, test.low + test.span);
    }
    return layout.describe(key) + ranges + (rule.condition ? ", and a condition" : "");
}

}  // namespace softdpu::flow
