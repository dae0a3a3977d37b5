// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/workload.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_set>

namespace softdpu::bench {
namespace {

using Random = std::mt19937;

uint32_t any(Random& random) { return static_cast<uint32_t>(random()); }

Prefix any_prefix(Random& random, uint32_t length) {
    Prefix prefix{any(random), static_cast<uint8_t>(length)};
    prefix.address &= prefix.mask();
    return prefix;
}

uint32_t inside(const Prefix& prefix, Random& random) { return prefix.address | (any(random) & ~prefix.mask()); }

template <class Rule, class Hit>
std::vector<Tuple> hitting(std::span<const Rule> rules, Hit hit) {
    Random random(2);
    std::vector<Tuple> tuples = random_tuples(1 << 20);
    for (Tuple& tuple : tuples) hit(tuple, rules[random() % rules.size()], random);
    return tuples;
}

void put(uint8_t* at, uint32_t value, size_t size) {
    for (size_t i = size; i-- > 0; value >>= 8) at[i] = static_cast<uint8_t>(value);
}

/// Returns the frame's length. Its transport header and payload have `rest` bytes.
uint32_t write_frame(const Tuple& key, Framing framing, uint8_t* frame, uint32_t rest = 30) {
    if (framing == Framing::kVxlan) {
        frame[42] = 8;
        return write_frame({1, 2, 49152, 4789, IPPROTO_UDP}, Framing::kIp4, frame,
                           16 + write_frame(key, Framing::kIp4, frame + 50));
    }
    frame[0] = frame[6] = 2;
    uint8_t* transport = frame + (framing == Framing::kIp4 ? 34 : 54);
    if (framing == Framing::kIp4) {
        put(frame + 12, 0x08004500, 4);
        put(frame + 16, 20 + rest, 2);
        put(frame + 22, 64 << 8 | key.protocol, 2);
        put(frame + 26, key.source, 4);
        put(frame + 30, key.destination, 4);
        uint32_t sum = 0;
        for (size_t at = 14; at < 34; at += 2) sum += frame[at] << 8 | frame[at + 1];
        put(frame + 24, ~(sum % 0xFFFF), 2);
    } else {
        put(frame + 12, 0x86DD6000, 4);
        put(frame + 18, rest << 16 | key.protocol << 8 | 64, 4);
        for (const int at : {22, 38}) put(frame + at, kIp6Prefix, 4);
        put(frame + 34, key.source, 4);
        put(frame + 50, key.destination, 4);
    }
    put(transport, key.source_port, 2);
    put(transport + 2, key.destination_port, 2);
    key.protocol == IPPROTO_UDP ? put(transport + 4, rest, 2) : put(transport + 12, 0x5010, 2);
    return static_cast<uint32_t>(transport - frame) + rest;
}

}  // namespace

std::vector<Tuple> random_tuples(size_t count) {
    Random random(1);
    std::vector<Tuple> tuples(count);
    uint32_t source = 0;
    for (Tuple& tuple : tuples) {
        source += 0x9E3779B1;  // It is odd, so none repeats.
        tuple = {source, any(random), static_cast<uint16_t>(32768 + random() % 28000),
                 static_cast<uint16_t>(1 + random() % 999),
                 random() % 2 == 0 ? uint32_t{IPPROTO_TCP} : uint32_t{IPPROTO_UDP}};
    }
    return tuples;
}

std::vector<Prefix> random_prefixes(size_t count) {
    Random random(1);
    std::vector<Prefix> prefixes;
    std::unordered_set<uint64_t> seen;
    while (prefixes.size() < count) {
        const uint32_t share = any(random) % 100;
        const Prefix prefix = any_prefix(random, share < 60 ? 24 : (share < 98 ? 16 : 25) + any(random) % 8);
        if (seen.insert(uint64_t{prefix.address} << 8 | prefix.length).second) prefixes.push_back(prefix);
    }
    return prefixes;
}

std::vector<AclRule> random_acl(size_t count, AclMix mix) {
    Random random(1);
    const auto some_ports = [&](auto& range) {
        const uint32_t kind = any(random) % 3;
        range.first = static_cast<uint16_t>(kind == 0 ? 0 : 10000 + random() % 40000);
        range.last = static_cast<uint16_t>(range.first + (kind == 2 ? random() % 5000 : 0));
    };
    const auto side = static_cast<size_t>(std::ceil(std::sqrt(count)));
    std::vector<Prefix> networks(2 * side);
    for (Prefix& network : networks) network = any_prefix(random, 16 + any(random) % 17);
    std::vector<AclRule> rules(count, {networks[0], networks[1], {}});
    for (size_t i = 0; i < count; ++i) {
        AclRule& rule = rules[i];
        if (mix == AclMix::kRanges) {
            const size_t width = std::max<size_t>(65535 / count, 1);
            rule.ports[1].first = static_cast<uint16_t>(1 + i * width % 65535);
            rule.ports[1].last = static_cast<uint16_t>(rule.ports[1].first + width - 1);
        } else if (mix == AclMix::kOverlaps) {
            const auto [first, last] = std::minmax({1 + any(random) % 65535, 1 + any(random) % 65535});
            rule.ports[1] = {static_cast<uint16_t>(first), static_cast<uint16_t>(last)};
        } else if (mix == AclMix::kProduct) {
            rule.source = networks[i / side];
            rule.destination = networks[side + i % side];
            some_ports(rule.ports[1]);
        } else {
            for (Prefix* prefix : {&rule.source, &rule.destination})
                *prefix = any_prefix(random, mix == AclMix::kOctets ? 8 + 8 * (any(random) % 4) : 4 + any(random) % 29);
            some_ports(rule.ports[1]);
            if (mix == AclMix::kAnyLength) some_ports(rule.ports[0]);
        }
    }
    return rules;
}

Traffic::Traffic(std::vector<Tuple> tuples, Framing framing) : keys_(std::move(tuples)) {
    std::ranges::shuffle(keys_, Random(3));
    keys_.resize(keys_.size() / kBurst * kBurst);
    const size_t lines = framing == Framing::kIp4 ? 1 : 2;
    frames_.resize(keys_.size() * lines);
    packets_.resize(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i) {
        auto* frame = reinterpret_cast<uint8_t*>(&frames_[i * lines]);
        packets_[i] = {frame, write_frame(keys_[i], framing, frame), 0, 0, 0};
    }
}

Traffic::Traffic(std::span<const Prefix> prefixes)
    : Traffic(hitting(prefixes, [](Tuple& tuple, const Prefix& prefix, Random& random) {
          tuple.destination = inside(prefix, random);
      })) {}

Traffic::Traffic(std::span<const AclRule> rules)
    : Traffic(hitting(rules, [](Tuple& tuple, const AclRule& rule, Random& random) {
          tuple.source = inside(rule.source, random);
          tuple.destination = inside(rule.destination, random);
          tuple.protocol = IPPROTO_TCP;
          uint16_t* ports[] = {&tuple.source_port, &tuple.destination_port};
          for (int end = 0; end < 2; ++end) {
              const auto [first, last] = rule.ports[end];
              if (last != 0) *ports[end] = static_cast<uint16_t>(first + random() % (last + 1 - first));
          }
      })) {}

}  // namespace softdpu::bench
