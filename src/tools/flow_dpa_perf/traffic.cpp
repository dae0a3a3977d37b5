// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/traffic.hpp"

#include <net/ethernet.h>
#include <netinet/in.h>

#include <algorithm>
#include <ctime>

#include "runtime/base/wire.hpp"
#include "tools/flow_dpa_perf/pipeline.hpp"

namespace softdpu::dpa_perf {
namespace {

/// UDP from 192.0.2.1 to 192.0.2.2, with 18 bytes of zeros and no UDP checksum.
// clang-format off
constexpr std::array<uint8_t, 60> kFrame = {
    2, 0, 0, 0, 0, 2,  2, 0, 0, 0, 0, 1,  8, 0,
    0x45, 0, 0, 46,  0, 0, 0, 0,  64, 17, 0xf6, 0xbb,  192, 0, 2, 1,  192, 0, 2, 2,
    0, 9, 0, 0,  0, 26, 0, 0};
// clang-format on
constexpr size_t kDestinationPortAt = 36;

/// Parses the UDP ports of any frame. Returns nothing for other protocols, or for IPv6 with extension headers.
std::optional<PacketMonitor::UdpPorts> ports_of(std::span<const uint8_t> frame) {
    const auto byte = [&](size_t at) { return at < frame.size() ? frame[at] : uint8_t{0}; };
    const auto word = [&](size_t at) { return static_cast<uint16_t>(byte(at) << 8 | byte(at + 1)); };
    constexpr uint16_t kServiceVlan = 0x88a8;
    size_t type_at = 2 * ETHER_ADDR_LEN;
    while (word(type_at) == ETHERTYPE_VLAN || word(type_at) == kServiceVlan) type_at += 4;
    const size_t ip = type_at + 2;
    const bool is_ip4 = word(type_at) == ETHERTYPE_IP;
    const size_t udp = ip + (is_ip4 ? 4 * (byte(ip) & 0xf) : 40);
    if (byte(ip + (is_ip4 ? 9 : 6)) != IPPROTO_UDP || udp + 4 > frame.size()) return std::nullopt;
    return PacketMonitor::UdpPorts{word(udp), word(udp + 2)};
}

}  // namespace

PacketSender::PacketSender(const FlowPorts& ports, uint32_t meta) : port_(ports.active) {
    frames_.fill(kFrame);
    for (size_t i = 0; i < kBurst; ++i) packets_[i] = {frames_[i].data(), kFrame.size(), meta, 0, 0};
}

doca_error_t PacketSender::send(uint32_t count, uint16_t first_port) {
    doca_error_t status = DOCA_SUCCESS;
    for (uint32_t sent = 0; sent < count && status == DOCA_SUCCESS; sent += kBurst) {
        for (uint32_t i = 0; i < kBurst; ++i) {
            const uint32_t port = first_port + sent + i;
            frames_[i][kDestinationPortAt] = static_cast<uint8_t>(port >> 8);
            frames_[i][kDestinationPortAt + 1] = static_cast<uint8_t>(port);
        }
        status = softdpu_flow_port_receive(port_, packets_.data(), std::min(kBurst, count - sent));
    }
    return status;
}

TrafficGenerator::TrafficGenerator(const FlowPorts& ports)
    : thread_([this, &ports](const std::stop_token& stop) {
          constexpr uint32_t kStep = 256;
          PacketSender sender(ports, kLoadMeta);
          for (uint64_t sent = 0; !stop.stop_requested() && status_ == DOCA_SUCCESS; sent += kStep) {
              status_.store(sender.send(kStep, static_cast<uint16_t>(sent)));
              packets_ = sent + kStep;
              if (sent == 0) packets_.notify_one();
          }
      }) {
    packets_.wait(0);
}

uint64_t TrafficGenerator::packets() const {
    check(status_);
    return packets_;
}

PcapBuffer::PcapBuffer() {
    constexpr uint32_t kMagic = 0xa1b2c3d4;
    constexpr uint16_t kVersion[] = {2, 4};
    constexpr uint32_t kEthernet = 1;
    WireWriter(bytes).put(kMagic).put(kVersion).put(uint64_t{0}).put(uint32_t{SOFTDPU_FLOW_MAX_FRAME}).put(kEthernet);
}

void PcapBuffer::add(const softdpu_flow_packet& packet) {
    constexpr size_t kRecordHeader = 16;
    if (left_out > 0 || bytes.size() + kRecordHeader + packet.length > kMaxBytes) {
        ++left_out;
        return;
    }
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    const uint32_t header[] = {static_cast<uint32_t>(now.tv_sec), static_cast<uint32_t>(now.tv_nsec / 1000),
                               packet.length, packet.length};
    WireWriter(bytes).put(header).put_raw(as_text({packet.data, packet.length}));
    ++packets;
}

PacketMonitor::PacketMonitor(const FlowPorts& ports, PcapBuffer* capture, Handler handler)
    : port_(ports.out), capture_(capture), handler_(std::move(handler)) {
    check(softdpu_flow_port_set_sink(port_, SOFTDPU_FLOW_EXIT_QUEUES, sink, this));
}

PacketMonitor::~PacketMonitor() {
    std::ignore = softdpu_flow_port_set_sink(port_, SOFTDPU_FLOW_EXIT_QUEUES, nullptr, nullptr);
}

size_t PacketMonitor::sink(void* monitor, const softdpu_flow_packet* packets, size_t count) {
    PacketMonitor& own = *static_cast<PacketMonitor*>(monitor);
    const MutexLock lock(own.mutex_);
    for (const softdpu_flow_packet& packet : std::span(packets, count)) {
        if (own.capture_ != nullptr) own.capture_->add(packet);
        if (const auto seen = ports_of({packet.data, packet.length})) own.handler_(*seen);
    }
    return count;
}

}  // namespace softdpu::dpa_perf
