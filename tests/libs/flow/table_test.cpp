// SPDX-License-Identifier: Apache-2.0
// Each kind of table against a plain reference, with the shapes of rules that reach its rarer nodes.
#include <random>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

using Random = std::mt19937;

/// Adds and removes rules in waves, and after each compares the marks of some packets with those of the reference.
template <class Rule>
struct Waves {
    void run(Rig& rig, Pipe* pipe, size_t most) {
        std::vector<std::pair<Rule, Entry*>> rules;
        uint32_t last_id = 0;
        size_t hits = 0;
        for (const size_t size : {most / 50, most, most / 3, most / 2, size_t{0}, most / 10}) {
            while (rules.size() > size) {
                std::swap(rules[random() % rules.size()], rules.back());
                rig.remove(rules.back().second);
                rules.pop_back();
            }
            for (size_t tries = size - rules.size(); tries > 0; --tries) {
                Rule rule(random);
                rule.id = ++last_id;
                if (std::ranges::any_of(rules, [&](const auto& other) { return rule.repeats(other.first); })) continue;
                EntrySpec entry = rule.entry();
                entry.actions = mark(rule.id);
                rules.emplace_back(rule, rig.add(pipe, entry));
            }
            std::vector<Bytes> frames;
            std::vector<uint32_t> expected;
            for (int i = 0; i < 300; ++i) {
                const auto key = (rules.empty() || i % 4 == 0 ? Rule(random) : rules[random() % rules.size()].first)
                                     .some_key(random);
                const Rule* best = nullptr;
                for (const auto& [rule, entry] : rules) {
                    if (rule.takes(key) && (best == nullptr || rule.rank() < best->rank())) best = &rule;
                }
                frames.push_back(Rule::frame(key));
                expected.push_back(best != nullptr ? best->id : 0);
                hits += best != nullptr ? 1 : 0;
            }
            std::vector<uint32_t> marks;
            for (const Departure& departure : rig.receive(frames)) marks.push_back(departure.meta);
            ASSERT_EQ(marks, expected) << "with " << rules.size() << " rules";
        }
        EXPECT_GT(hits, 400U);
    }

    Random random{1};
};

/// Both hits and misses go to the program, so that packets stay in order.
Pipe* marking_pipe(Rig& rig, doca_flow_pipe_type type, const Match& match) {
    return rig.second_pipe(
        {.type = type, .size = 4096, .match = match, .actions = {mark(kPerEntry)}, .miss = to_program()});
}

/// An IPv6 prefix, for packets with one hop limit. Addresses share long paths, and crowd into a few bytes.
struct Route {
    struct Key {
        Address6 address;
        uint8_t hops;
    };

    explicit Route(Random& random) : key{address6("2001:db8::"), static_cast<uint8_t>(1 + random() % 2)} {
        for (const int byte : {5, 15, static_cast<int>(random() % 16)})
            key.address[byte] = random() % 2 == 0 ? 0 : static_cast<uint8_t>(random());
        length = random() % 2 == 0 ? random() % 129 : std::array{48, 128}[random() % 2] - random() % 2 * (random() % 8);
    }
    uint8_t mask(size_t byte) const {
        return static_cast<uint8_t>(0xFF00 >> std::min<size_t>(length - std::min(length, 8 * byte), 8));
    }
    bool takes(const Key& other) const {
        for (size_t i = 0; i < 16; ++i) {
            if (((other.address[i] ^ key.address[i]) & mask(i)) != 0) return false;
        }
        return length == 0 || other.hops == key.hops;
    }
    bool repeats(const Route& other) const { return length == other.length && takes(other.key); }
    size_t rank() const { return 128 - length; }
    Key some_key(Random& random) const {
        Key near = key;
        near.address[random() % 16] ^= static_cast<uint8_t>(random() % 2 << random() % 8);
        return near;
    }
    static Match match_of(const Key& key) {
        Match match = match_on(DOCA_FLOW_L3_TYPE_IP6);
        assign(match.outer.ip6.dst_ip, key.address);
        match.outer.ip6.hop_limit = key.hops;
        return match;
    }
    EntrySpec entry() const {
        Key masks{{}, 0xFF};
        for (size_t i = 0; i < 16; ++i) masks.address[i] = mask(i);
        return {.match = match_of(key), .mask = match_of(masks)};
    }
    static Bytes frame(const Key& key) { return eth({}, ip6({.destination = key.address, .hops = key.hops})); }

    Key key;
    size_t length;
    uint32_t id = 0;
};

/// The same as an entry of a basic pipe, whose key is longer than a cache line's room.
struct Host : Route {
    explicit Host(Random& random) : Route(random) { length = 128; }
};

Match by_route() {
    Route::Key ones{{}, 0xFF};
    ones.address.fill(0xFF);
    return Route::match_of(ones);
}

TEST(FlowTable, LongestPrefix) {
    Rig rig;
    Waves<Route>().run(rig, marking_pipe(rig, DOCA_FLOW_PIPE_LPM, by_route()), 2000);
}

TEST(FlowTable, Exact) {
    Rig rig;
    Waves<Host>().run(rig, marking_pipe(rig, DOCA_FLOW_PIPE_BASIC, by_route()), 2000);
}

/// Two ranges of ports that are at most `kWidest` wide, of TCP or UDP.
template <uint32_t kWidest>
struct Ranges {
    struct Key {
        uint16_t ports[2];
        bool is_tcp;
    };

    explicit Ranges(Random& random) : is_tcp(random() % 4 != 0), priority(static_cast<uint32_t>(random() % 500)) {
        for (int end = 0; end < 2; ++end) {
            first[end] = static_cast<uint16_t>(random() % 16 == 0 ? 0 : random());
            last[end] = static_cast<uint16_t>(std::min<size_t>(first[end] + 1 + random() % kWidest, 0xFFFF));
        }
    }
    bool takes(const Key& key) const {
        return key.is_tcp == is_tcp && key.ports[0] >= first[0] && key.ports[0] <= last[0] &&
               key.ports[1] >= first[1] && key.ports[1] <= last[1];
    }
    static bool repeats(const Ranges& /*other*/) { return false; }
    uint64_t rank() const { return uint64_t{priority} << 32 | id; }
    /// At an edge, or just outside it.
    Key some_key(Random& random) const {
        const auto near = [&](int end) {
            const int outside = random() % 8 == 0 ? 1 : 0;
            return static_cast<uint16_t>(random() % 2 == 0 ? first[end] - outside : last[end] + outside);
        };
        return {{near(0), near(1)}, is_tcp};
    }
    EntrySpec entry() const {
        EntrySpec spec{.match = match_on({}, is_tcp ? DOCA_FLOW_L4_TYPE_EXT_TCP : DOCA_FLOW_L4_TYPE_EXT_UDP),
                       .mask = zeroed<Match>(),
                       .priority = priority};
        spec.match.outer.transport = {htons(first[0]), htons(first[1])};
        spec.mask->outer.transport = {htons(last[0]), htons(last[1])};
        return spec;
    }
    static Bytes frame(const Key& key) {
        return eth({}, ip4({}, key.is_tcp ? tcp({key.ports[0], key.ports[1]}) : udp({key.ports[0], key.ports[1]})));
    }

    uint16_t first[2]{};
    uint16_t last[2]{};
    bool is_tcp;
    uint32_t priority;
    uint32_t id = 0;
};

TEST(FlowTable, NarrowRanges) {
    Rig rig;
    Waves<Ranges<300>>().run(rig, marking_pipe(rig, DOCA_FLOW_PIPE_ACL, zeroed<Match>()), 1000);
}

TEST(FlowTable, WideRangesThatOverlap) {
    Rig rig;
    Waves<Ranges<40000>>().run(rig, marking_pipe(rig, DOCA_FLOW_PIPE_ACL, zeroed<Match>()), 300);
}

TEST(FlowTable, TheOldestOfEqualsWinsAfterManyChanges) {
    Rig rig;
    Pipe* pipe = marking_pipe(rig, DOCA_FLOW_PIPE_ACL, zeroed<Match>());
    std::deque<Entry*> entries;
    for (uint32_t id = 0; id < 3000; ++id) {
        entries.push_back(rig.add(pipe, {.actions = mark(id)}));
        if (entries.size() < 5) continue;
        ASSERT_EQ(rig.mark_of(eth()), id - 4);
        rig.remove(entries.front());
        entries.pop_front();
    }
}

TEST(FlowTable, ByIndex) {
    constexpr uint32_t kSize = 500;
    Rig rig;
    const Match field = match_destination(kPerEntry);
    const auto identity = [](doca_flow_pipe_cfg* cfg) {
        return doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_IDENTITY);
    };
    Pipe* pipe = rig.pipe(
        {.type = DOCA_FLOW_PIPE_HASH, .size = kSize, .mask = field, .actions = {mark(kPerEntry)}, .more = identity});
    Random random(1);
    std::map<uint32_t, std::pair<Entry*, uint32_t>> reference;
    for (uint32_t id = 1; id < 3000; ++id) {
        const auto index = static_cast<uint32_t>(random() % kSize);
        if (auto old = reference.extract(index)) {
            rig.remove(old.mapped().first);
        } else {
            reference[index] = {rig.add(pipe, {.index = index, .actions = mark(id)}), id};
        }
        const auto address = static_cast<uint32_t>(random());
        const auto found = reference.find(address % kSize);
        ASSERT_EQ(rig.mark_of(packet_to(address)), found != reference.end() ? found->second.second : Rig::kMissed);
    }
}

}  // namespace
}  // namespace softdpu::test::flow
