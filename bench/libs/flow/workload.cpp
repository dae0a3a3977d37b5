// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/workload.hpp"

#include <netinet/in.h>

#include <algorithm>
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

void write_frame(const Tuple& key, std::span<uint8_t, 64> frame) {
    const auto put = [&](size_t at, uint32_t value, size_t size) {
        for (size_t i = size; i-- > 0; value >>= 8) frame[at + i] = static_cast<uint8_t>(value);
    };
    frame[0] = frame[6] = 2;
    put(12, 0x08004500, 4);
    put(16, 50, 2);
    put(22, 64 << 8 | key.protocol, 2);
    put(26, key.source, 4);
    put(30, key.destination, 4);
    uint32_t sum = 0;
    for (size_t at = 14; at < 34; at += 2) sum += frame[at] << 8 | frame[at + 1];
    put(24, ~(sum % 0xFFFF), 2);
    put(34, key.source_port, 2);
    put(36, key.destination_port, 2);
    if (key.protocol == IPPROTO_UDP) {
        put(38, 30, 2);
    } else {
        put(46, 0x5010, 2);
    }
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

std::vector<AclRule> random_acl(size_t count) {
    Random random(1);
    std::vector<AclRule> rules(count);
    for (AclRule& rule : rules) {
        rule.source = any_prefix(random, 8 + 8 * (any(random) % 4));
        rule.destination = any_prefix(random, 8 + 8 * (any(random) % 4));
        const uint32_t kind = any(random) % 3;
        rule.first_port = static_cast<uint16_t>(kind == 0 ? 0 : 10000 + random() % 40000);
        rule.last_port = static_cast<uint16_t>(rule.first_port + (kind == 2 ? random() % 5000 : 0));
    }
    return rules;
}

Traffic::Traffic(std::vector<Tuple> tuples) : keys_(std::move(tuples)) {
    std::ranges::shuffle(keys_, Random(3));
    keys_.resize(keys_.size() / kBurst * kBurst);
    frames_.resize(keys_.size());
    packets_.resize(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i) {
        write_frame(keys_[i], frames_[i]);
        packets_[i] = {frames_[i].data(), sizeof(Frame), 0, 0, 0};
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
          if (rule.last_port != 0) tuple.destination_port = rule.last_port;
      })) {}

}  // namespace softdpu::bench
