// SPDX-License-Identifier: Apache-2.0
// Rules and packets, the same for every contender. Numbers are in the CPU's byte order.
#pragma once

#include <softdpu/flow.h>

#include <array>
#include <span>
#include <vector>

namespace softdpu::bench {

constexpr size_t kBurst = 32;

struct Tuple {
    uint32_t source;
    uint32_t destination;
    uint16_t source_port;
    uint16_t destination_port;
    uint32_t protocol;
};

struct Prefix {
    uint32_t address;
    uint8_t length;
    uint32_t mask() const { return static_cast<uint32_t>(0xFFFFFFFF00000000 >> length); }
};

struct AclRule {
    Prefix source;
    Prefix destination;
    /// Of the source and the destination. A range that ends at 0 is any port.
    struct {
        uint16_t first, last;
    } ports[2];
};

enum class AclMix : uint8_t {
    kOctets,     ///< Each address is /8, /16, /24 or /32, and the destination port is one, a range, or any.
    kAnyLength,  ///< Prefixes have any length from 4 up, and both ports are one, a range, or any.
    kRanges,     ///< All rules have the same addresses, and destination ranges that lie side by side.
    kOverlaps,   ///< Likewise, with wide ranges that overlap at random.
    kProduct,    ///< Each of some source networks has a rule with each of as many destinations.
};

enum class Framing : uint8_t { kIp4, kIp6, kVxlan };
/// An IPv6 frame's addresses begin with this, and end with those of its key.
constexpr uint32_t kIp6Prefix = 0x20010DB8;

/// All differ.
std::vector<Tuple> random_tuples(size_t count);
/// 60% are /24, 38% /16 to /23, and 2% longer. All differ.
std::vector<Prefix> random_prefixes(size_t count);
std::vector<AclRule> random_acl(size_t count, AclMix mix);

/// A frame for each of its keys, which are in random order, and a whole number of bursts. Plain IPv4 has 64 bytes.
class Traffic {
public:
    explicit Traffic(std::vector<Tuple> tuples, Framing framing = Framing::kIp4);
    /// Each packet matches a random one of the rules.
    explicit Traffic(std::span<const Prefix> prefixes);
    explicit Traffic(std::span<const AclRule> rules);

    std::span<const Tuple> keys() const { return keys_; }
    std::span<const softdpu_flow_packet> packets() const { return packets_; }

private:
    struct alignas(64) Line : std::array<uint8_t, 64> {};
    std::vector<Tuple> keys_;
    std::vector<Line> frames_;
    std::vector<softdpu_flow_packet> packets_;
};

/// Goes round and round `items`, a burst at a time.
template <class T>
class Cursor {
public:
    explicit Cursor(std::span<const T> items) : items_(items) {}
    const T* next() {
        if (at_ == items_.size()) at_ = 0;
        at_ += kBurst;
        return &items_[at_ - kBurst];
    }

private:
    std::span<const T> items_;
    size_t at_ = 0;
};

}  // namespace softdpu::bench
