// SPDX-License-Identifier: Apache-2.0
// Random pipes, entries and packets, against a matcher that tries every rule in turn.
#include <bit>
#include <random>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

enum Column { kSource, kDestination, kSourcePort, kDestinationPort, kTtl, kService, kTag, kColumns };
constexpr std::array<uint32_t, kColumns> kFull = {UINT32_MAX, UINT32_MAX, 0xFFFF, 0xFFFF, 0xFF, 0xFF, 0xFFFF};
using Row = std::array<uint32_t, kColumns>;

struct Probe {
    Row row;
    bool is_ip4;
    bool has_ports;
    bool has_tag;

    bool has(int column) const { return column == kTag ? has_tag : is_port(column) ? has_ports : is_ip4; }
    static bool is_port(int column) { return column == kSourcePort || column == kDestinationPort; }

    Bytes frame() const {
        const Segment segment =
            has_ports ? udp({static_cast<uint16_t>(row[kSourcePort]), static_cast<uint16_t>(row[kDestinationPort])})
                      : Segment{253, payload()};
        Eth link;
        if (has_tag) link.tags.push_back({static_cast<uint16_t>(row[kTag])});
        const Ip4 header{.source = row[kSource],
                         .destination = row[kDestination],
                         .service = static_cast<uint8_t>(row[kService]),
                         .ttl = static_cast<uint8_t>(row[kTtl])};
        return eth(link, is_ip4 ? ip4(header, segment) : ip6({}, segment));
    }
};

struct ModelRule {
    Row value{};
    Row mask{};
    Row last{};  // Of a range, where it is not 0.
    uint32_t rank = 0;
    uint32_t id = 0;
    Entry* entry = nullptr;
    uint64_t hits = 0;
    bool requires_udp4 = false;

    bool takes(const Probe& probe) const {
        if (requires_udp4 && !(probe.is_ip4 && probe.has_ports)) return false;
        for (int c = 0; c < kColumns; ++c) {
            const uint32_t seen = probe.has(c) ? probe.row[c] : 0;  // An absent header reads as zeros.
            if (((seen ^ value[c]) & mask[c]) != 0) return false;
            if (last[c] != 0 && (!probe.has(c) || seen < value[c] || seen > last[c])) return false;
        }
        return true;
    }

    bool repeats(const ModelRule& other) const { return mask == other.mask && last == other.last && takes_same(other); }

private:
    bool takes_same(const ModelRule& other) const {
        for (int c = 0; c < kColumns; ++c) {
            if (((value[c] ^ other.value[c]) & (last[c] != 0 ? kFull[c] : mask[c])) != 0) return false;
        }
        return true;
    }
};

Match match_of(const Row& row, bool tagged) {
    Match match = match_destination(row[kDestination]);
    match.outer.ip4.src_ip = htonl(row[kSource]);
    match.outer.ip4.ttl = static_cast<uint8_t>(row[kTtl]);
    match.outer.ip4.dscp_ecn = static_cast<uint8_t>(row[kService]);
    match.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
    match.outer.udp.l4_port = {htons(static_cast<uint16_t>(row[kSourcePort])),
                               htons(static_cast<uint16_t>(row[kDestinationPort]))};
    match.outer.l2_valid_headers = tagged ? DOCA_FLOW_L2_VALID_HEADER_VLAN_0 : 0;
    match.outer.eth_vlan[0].tci = htons(static_cast<uint16_t>(row[kTag]));
    return match;
}

// Pipes in a row, each of which passes its misses to the next.
class Trial {
public:
    Trial(Rig& rig, uint32_t seed, uint32_t capacity)
        : rig_(rig), random_(seed), capacity_(capacity), stages_(1 + below(3)) {
        for (Row& row : favourites_) {
            for (int c = 0; c < kColumns; ++c) row[c] = 1 + below(kFull[c] - 1);
        }
        std::optional<doca_flow_fwd> next;
        for (size_t i = stages_.size(); i-- > 0;) next = to_pipe(create(stages_[i], next));
        rig_.rule({.name = "front", .fwd = next});
    }

    void change_rules() {
        for (uint32_t steps = below(2 * capacity_); steps > 0; --steps) {
            Stage& stage = stages_[below(stages_.size())];
            if (stage.rules.empty() || (stage.rules.size() < capacity_ && below(3) != 0)) {
                add(stage);
                continue;
            }
            const auto victim = stage.rules.begin() + below(stage.rules.size());
            if (stage.type != DOCA_FLOW_PIPE_ACL) {
                EXPECT_EQ(count_of(victim->entry).first, victim->hits);
            }
            rig_.remove(victim->entry);
            stage.rules.erase(victim);
        }
    }

    // Gives the number of hits.
    size_t check_burst() {
        std::vector<Bytes> frames;
        std::vector<std::pair<Bytes, uint32_t>> expected;
        for (uint32_t left = 1 + below(100); left > 0; --left) {
            const Probe probe{some_row(), below(8) != 0, below(8) != 0, below(3) != 0};
            frames.push_back(join({probe.frame(), big(left, 1)}));
            expected.emplace_back(frames.back(), predict(probe));
        }
        std::vector<std::pair<Bytes, uint32_t>> seen;
        for (const Departure& departure : rig_.receive(frames)) seen.emplace_back(departure.frame, departure.meta);
        std::ranges::sort(seen);
        std::ranges::sort(expected);
        EXPECT_EQ(seen, expected);
        return std::ranges::count_if(seen, [](const auto& result) { return result.second != 0; });
    }

private:
    struct Stage {
        doca_flow_pipe_type type = DOCA_FLOW_PIPE_BASIC;
        Pipe* pipe = nullptr;
        Row shape{};  // 0, all ones or a constant.
        Row mask{};
        std::vector<ModelRule> rules;
    };

    uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
    uint32_t some_prefix() { return static_cast<uint32_t>(0xFFFFFFFF00000000 >> (1 + below(32))); }
    uint32_t some_mask(int column) { return below(2) == 0 ? kFull[column] : 1 + below(kFull[column]); }

    // Near one of a few values, so that rules overlap and packets hit.
    Row some_row() {
        Row row = favourites_[below(favourites_.size())];
        for (int c = 0; c < kColumns; ++c) {
            while (below(capacity_ > 100 ? 2 : 4) == 0) row[c] ^= 1U << below(std::bit_width(kFull[c]));
            if (below(40) == 0) row[c] = below(2) == 0 ? 0 : kFull[c];
        }
        return row;
    }

    Pipe* create(Stage& stage, std::optional<doca_flow_fwd> miss) {
        stage.type =
            std::array{DOCA_FLOW_PIPE_BASIC, DOCA_FLOW_PIPE_CONTROL, DOCA_FLOW_PIPE_LPM, DOCA_FLOW_PIPE_ACL}[below(4)];
        PipeSpec spec{.type = stage.type, .root = false, .size = capacity_, .miss = miss};
        if (stage.type == DOCA_FLOW_PIPE_BASIC) {
            const bool with_mask = below(2) == 0;
            for (int c = 0; c < kColumns; ++c) {
                stage.shape[c] = std::array{0U, 0U, 0U, kFull[c], kFull[c], favourites_[0][c]}[below(6)];
                if (stage.shape[c] != 0) stage.mask[c] = with_mask ? some_mask(c) : kFull[c];
            }
            if (with_mask) spec.mask = match_of(stage.mask, stage.mask[kTag] != 0);
        } else if (stage.type == DOCA_FLOW_PIPE_LPM) {
            stage.shape[below(2)] = UINT32_MAX;
        } else if (stage.type == DOCA_FLOW_PIPE_ACL) {
            std::copy_n(kFull.begin(), 4, stage.shape.begin());
        }
        spec.match = match_of(stage.shape, stage.mask[kTag] != 0);
        if (stage.type != DOCA_FLOW_PIPE_CONTROL) spec.actions = {mark(kPerEntry)};
        if (stage.type == DOCA_FLOW_PIPE_BASIC || stage.type == DOCA_FLOW_PIPE_LPM) spec.monitor = counting();
        return stage.pipe = rig_.pipe(spec);
    }

    void add(Stage& stage) {
        const Row given = some_row();
        ModelRule rule{
            .value = given, .rank = below(stage.type == DOCA_FLOW_PIPE_CONTROL ? 8 : 1000), .id = ++last_id_};
        for (int c = 0; c < kColumns; ++c) {
            if (stage.type == DOCA_FLOW_PIPE_BASIC) {
                rule.mask[c] = stage.mask[c];
                if (stage.shape[c] != kFull[c]) rule.value[c] = stage.shape[c];
            } else if (stage.type == DOCA_FLOW_PIPE_CONTROL) {
                if (below(3) == 0) rule.mask[c] = some_mask(c);
            } else if (stage.shape[c] != 0 && !Probe::is_port(c)) {
                rule.mask[c] = some_prefix();
                if (stage.type == DOCA_FLOW_PIPE_LPM) rule.rank = std::countr_zero(rule.mask[c]);
            } else if (stage.shape[c] != 0 && below(2) == 0) {
                rule.last[c] = std::min(kFull[c], given[c] + below(2) * below(below(4) == 0 ? 60000 : 5000));
            }
        }
        const bool has_priority = stage.type == DOCA_FLOW_PIPE_CONTROL || stage.type == DOCA_FLOW_PIPE_ACL;
        for (const ModelRule& other : stage.rules) {
            if (!has_priority && other.repeats(rule)) return;
        }
        Row mask = rule.mask;
        for (int c = 0; c < kColumns; ++c) mask[c] |= rule.last[c];
        const bool tagged = mask[kTag] != 0;
        Row matched = given;
        for (int c = 0; c < kColumns; ++c) matched[c] = mask[c] != 0 ? given[c] : 0;
        Match masks = match_of(mask, tagged);
        rule.requires_udp4 = stage.type == DOCA_FLOW_PIPE_ACL && below(2) == 0;
        if (stage.type == DOCA_FLOW_PIPE_ACL && !rule.requires_udp4) {
            masks.outer.l3_type = DOCA_FLOW_L3_TYPE_NONE;
            masks.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_NONE;
        }
        rule.entry = rig_.add(stage.pipe, {.match = match_of(matched, tagged),
                                           .mask = masks,
                                           .priority = rule.rank,
                                           .actions = mark(rule.id),
                                           .monitor = counting(),
                                           .fwd = to_program()});
        stage.rules.push_back(rule);
    }

    uint32_t predict(const Probe& probe) {
        for (Stage& stage : stages_) {
            ModelRule* best = nullptr;
            for (ModelRule& rule : stage.rules) {
                if (rule.takes(probe) && (best == nullptr || rule.rank < best->rank)) best = &rule;
            }
            if (best == nullptr) continue;
            ++best->hits;
            return best->id;
        }
        return 0;
    }

    Rig& rig_;
    std::mt19937_64 random_;
    uint32_t capacity_;
    std::vector<Stage> stages_;
    std::array<Row, 3> favourites_{};
    uint32_t last_id_ = 0;
};

TEST(FlowProperty, AgreesWithTheReferenceMatcher) {
    Rig rig;
    size_t hits = 0;
    for (uint32_t seed = 1; seed <= 150 && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        // Most pipes are small enough to fill. In the others, tables grow and trees are rebuilt.
        Trial trial(rig, seed, seed % 10 == 0 ? 1000 : 32);
        for (int round = 0; round < 6 && !HasFailure(); ++round) {
            trial.change_rules();
            hits += trial.check_burst();
        }
        doca_flow_port_pipes_flush(rig.ports[0]);
    }
    EXPECT_EQ(rig.unaccounted(), 0);
    EXPECT_GT(hits, rig.counters().received / 4);
    EXPECT_LT(hits, rig.counters().received * 19 / 20);
}

}  // namespace
}  // namespace softdpu::test::flow
