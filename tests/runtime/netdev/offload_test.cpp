// SPDX-License-Identifier: Apache-2.0
// Who finishes a frame's offloads. The Python tests compare the finished bytes with scapy's and with the kernel's.
#include "runtime/netdev/offload.hpp"

#include <random>

#include "runtime/netdev/checksum.hpp"
#include "runtime/netdev/rig.hpp"

namespace softdpu::test {
namespace {

using Offloads = Ports;
using netdev::ChecksumState;

constexpr uint16_t kTcpAt = 34;
constexpr uint16_t kPayloadAt = 54;

Bytes tcp_frame(size_t payload) {
    Bytes frame = random_bytes(kPayloadAt + payload, 1);
    netdev::store32(&frame[12], 0x08004500);
    netdev::store16(&frame[16], static_cast<uint32_t>(frame.size() - 14));
    netdev::store32(&frame[20], 0x4006);
    netdev::store16(&frame[kTcpAt + 12], 0x5010);
    const netdev::Layers layers = netdev::find_layers(frame).value_or(netdev::Layers());
    netdev::set_ip_checksum(frame, layers);
    netdev::store16(&frame[kTcpAt + 16], netdev::pseudo_header_sum(frame, layers));
    return frame;
}

TEST(Checksums, TheFastSumIsThePlainOneAtEveryLengthAndAlignment) {
    for (const Bytes& bytes : {random_bytes(70000, 2), Bytes(70000, 0xff)}) {
        for (size_t length = 0; length < 69000; length += 1 + length / 40) {
            const uint8_t* start = &bytes[length % 9];
            uint64_t plain = 0;
            for (size_t i = 0; i < length; ++i) plain += start[i] << (i % 2 == 0 ? 8 : 0);
            ASSERT_EQ(netdev::internet_sum(start, length), plain == 0 ? 0 : (plain - 1) % 0xffff + 1) << length;
        }
    }
}

TEST(Checksums, AnyBytesGiveLayersWithinTheFrameAndChecksumsThatVerify) {
    constexpr uint8_t kTelling[] = {0, 4, 6, 17, 41, 43, 44, 47, 60, 132, 0x45, 0x50, 0x60};
    std::mt19937 random(3);
    size_t verified = 0;
    for (int turn = 0; turn < 50000; ++turn) {
        Bytes frame(14 + random() % 150);
        for (uint8_t& byte : frame) byte = random() % 2 == 0 ? 0 : kTelling[random() % std::size(kTelling)];
        netdev::store16(&frame[12], turn % 2 == 0 ? 0x0800 : 0x86dd);
        if (frame.size() > 14) frame[14] = turn % 2 == 0 ? 0x45 : 0x60;
        for (auto layers = netdev::find_layers(frame); layers; layers = netdev::find_inner_layers(frame, *layers)) {
            ASSERT_TRUE(layers->l3 < layers->l4 && layers->l4 <= layers->payload && layers->payload <= layers->end &&
                        layers->end <= frame.size());
            netdev::set_ip_checksum(frame, *layers);
            netdev::set_l4_checksum(frame, *layers);
            ASSERT_NE(netdev::verify_ip_checksum(frame, *layers), ChecksumState::kBad);
            if (layers->has_bad_length || netdev::verify_l4_checksum(frame, *layers) == ChecksumState::kNone) continue;
            ASSERT_EQ(netdev::verify_l4_checksum(frame, *layers), ChecksumState::kGood);
            frame[layers->l4] ^= 1;
            ASSERT_EQ(netdev::verify_l4_checksum(frame, *layers), ChecksumState::kBad);
            ++verified;
        }
    }
    EXPECT_GT(verified, 100);
}

TEST_F(Offloads, AreFinishedBeforeASteeringOrAnExitThatCannotTakeThem) {
    const Bytes large = tcp_frame(40 * 1000 + 1);
    const Bytes small = tcp_frame(5);
    const netdev::VirtioHeader cut{1, netdev::VirtioHeader::kTcp4, kPayloadAt, 1000, kTcpAt, 16};
    const netdev::VirtioHeader sum{1, 0, 0, 0, kTcpAt, 16};
    const Frame frames[] = {{.data = large.data(), .length = static_cast<uint32_t>(large.size()), .offload = &cut},
                            {.data = small.data(), .length = static_cast<uint32_t>(small.size()), .offload = &sum}};
    const std::string payload =
        std::string(large.begin() + kPayloadAt, large.end()) + std::string(small.begin() + kPayloadAt, small.end());
    for (const Exit exit : {Exit::kQueues, Exit::kWire}) {
        for (const bool wants_offloads : {false, true}) {
            set_ports(wants_offloads ? "pcap::late" : "pcap::early");
            BoundedQueue& arrived = queue();
            ok(a.attach_queue(0, arrived));
            FixedSteering& rules = steering(a, a, exit);
            rules.wants_offloads = wants_offloads;
            ok(a.start_steering(0, rules));
            a.receive(frames);
            EXPECT_EQ(rules.offloads_seen, wants_offloads ? 2 : 0);
            EXPECT_EQ(rules.sent, 42);
            std::string joined;
            for (const std::string& each :
                 exit == Exit::kQueues ? arrived.all() : frames_in(wants_offloads ? "late" : "early")) {
                const Bytes bytes(each.begin(), each.end());
                const netdev::Layers layers = netdev::find_layers(bytes).value_or(netdev::Layers());
                EXPECT_LE(bytes.size(), kPayloadAt + 1000);
                EXPECT_EQ(netdev::verify_ip_checksum(bytes, layers), ChecksumState::kGood);
                EXPECT_EQ(netdev::verify_l4_checksum(bytes, layers), ChecksumState::kGood);
                joined += each.substr(kPayloadAt);
            }
            EXPECT_TRUE(joined == payload);
            reset();
        }
    }
    a.transmit(frames);
    EXPECT_EQ(a.drops[Drop::kNoWire], 42);
}

}  // namespace
}  // namespace softdpu::test
