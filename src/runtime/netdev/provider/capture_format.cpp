// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/provider/capture_format.hpp"

#include <net/ethernet.h>
#include <netpacket/packet.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/error.hpp"

namespace softdpu::netdev {
namespace {

/// Far above any frame, even a coalesced one. A larger length is damage.
constexpr size_t kMaxCapturedSize = size_t{16} << 20;

enum LinkType : uint16_t {
    kBsdLoopback = 0,
    kEthernetLink = 1,
    kRawIp = 101,
    kOpenBsdLoopback = 108,
    kLinuxCooked = 113,
    kRawIp4 = 228,
    kRawIp6 = 229,
    kLinuxCooked2 = 276
};

enum BlockType : uint32_t {
    kInterfaceBlock = 1,
    kObsoletePacketBlock = 2,
    kSimplePacketBlock = 3,
    kEnhancedPacketBlock = 6,
    kSectionBlock = 0x0a0d0d0a
};

/// The bytes in front of the network layer, or nothing for a link that cannot become Ethernet.
std::optional<size_t> link_header_size(uint32_t link_type) {
    switch (link_type) {
        case kEthernetLink:
            return ETH_HLEN;
        case kLinuxCooked:
            return 16;
        case kLinuxCooked2:
            return 20;
        case kBsdLoopback:
        case kOpenBsdLoopback:
            return 4;
        case kRawIp:
        case kRawIp4:
        case kRawIp6:
            return 0;
        default:
            return std::nullopt;
    }
}

/// Makes up what the capture lacks. A destination is known only for a broadcast or a multicast, and is zero otherwise.
std::array<uint8_t, ETH_HLEN> ethernet_header_for(uint32_t link_type, std::span<const uint8_t> link,
                                                  std::span<const uint8_t> network) {
    std::array<uint8_t, ETH_HLEN> header{};
    const bool is_ip6 = !network.empty() && network[0] >> 4 == 6;
    header[12] = is_ip6 ? 0x86 : 0x08;
    header[13] = is_ip6 ? 0xdd : 0x00;
    if (link_type != kLinuxCooked && link_type != kLinuxCooked2) return header;

    const bool is_first_version = link_type == kLinuxCooked;
    const uint8_t direction = link[is_first_version ? 1 : 10];
    std::copy_n(&link[is_first_version ? 14 : 0], 2, &header[12]);
    if (link[is_first_version ? 5 : 11] == ETH_ALEN)
        std::copy_n(&link[is_first_version ? 6 : 12], ETH_ALEN, &header[6]);
    const unsigned type = header[12] << 8 | header[13];
    if (type == ETH_P_802_2) {  // Such a frame has its length in place of a type.
        header[12] = static_cast<uint8_t>(network.size() >> 8);
        header[13] = static_cast<uint8_t>(network.size());
    }
    if (direction == PACKET_BROADCAST) {
        std::fill_n(header.begin(), ETH_ALEN, 0xff);
    } else if (type == ETH_P_IP && network.size() >= 20 && network[16] >> 4 == 0xe) {
        std::ranges::copy(std::array<uint8_t, ETH_ALEN>{1, 0, 0x5e, static_cast<uint8_t>(network[17] & 0x7f),
                                                        network[18], network[19]},
                          header.begin());
    } else if (type == ETH_P_IPV6 && network.size() >= 40 && network[24] == 0xff) {
        std::copy_n(&network[36], 4, std::fill_n(header.begin(), 2, 0x33));
    }
    return header;
}

}  // namespace

void CaptureParser::fail_damaged(std::string_view why) const {
    throw Error(DOCA_ERROR_INVALID_VALUE, "is damaged after {} frames: {}", frames_, why);
}

bool CaptureParser::read_prefix(Prefix& prefix) {
    const size_t size = read_(prefix);
    if (size != 0 && size != prefix.size()) fail_damaged("it ends within a header");
    return size != 0;
}

void CaptureParser::read_body(size_t size) {
    if (size > kMaxCapturedSize) fail_damaged(fmt::format("a record claims to have {} bytes", size));
    body_.resize(size);
    if (read_(body_) != size) fail_damaged("it ends within a record");
}

uint32_t CaptureParser::number(const uint8_t* bytes, size_t width) const {
    uint32_t value = 0;
    for (size_t i = 0; i < width; ++i) value = value << 8 | bytes[is_big_endian_ ? i : width - 1 - i];
    return value;
}

void CaptureParser::read_header() {
    Prefix prefix{};
    if (read_(prefix) != prefix.size() || !begin_file(prefix)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "is not a capture file: it starts as neither pcap nor pcapng does{}",
                    prefix[0] == 0x1f && prefix[1] == 0x8b ? "; unpack it with gunzip" : "");
    }
    while (!has_usable_link() && read_prefix(prefix)) {
        if (!begin_file(prefix)) read_block(prefix);
    }
    if (!interfaces_.empty() && !has_usable_link()) fail_foreign();
}

// A pcap record starts with its time. pcapng's first word would be a second in 1975, and pcap's is checked with its
// version.
bool CaptureParser::begin_file(const Prefix& prefix) {
    constexpr uint32_t kMicroseconds = 0xa1b2c3d4;
    constexpr uint32_t kNanoseconds = 0xa1b23c4d;
    constexpr uint32_t kLongRecords = 0xa1b2cd34;
    constexpr uint32_t kByteOrderMark = 0x1a2b3c4d;
    const bool was_big_endian = is_big_endian_;
    if (number(prefix.data()) == kSectionBlock) {
        read_body(4);
        is_big_endian_ = body_[0] == kByteOrderMark >> 24;
        if (number(body_.data()) != kByteOrderMark) fail_damaged("a section has no byte order mark");
        is_pcapng_ = true;
        interfaces_.clear();
        read_block_body(prefix, 4);
        return true;
    }
    is_big_endian_ = prefix[0] == kMicroseconds >> 24;
    const uint32_t magic = number(prefix.data());
    if ((magic != kMicroseconds && magic != kNanoseconds && magic != kLongRecords) || number(&prefix[4], 2) != 2 ||
        number(&prefix[6], 2) > 4) {
        is_big_endian_ = was_big_endian;
        return false;
    }
    is_pcapng_ = false;
    record_padding_ = magic == kLongRecords ? 8 : 0;
    read_body(16);
    // The upper bits may say that each frame has its CRC, and of how many pairs of bytes.
    const uint32_t link = number(&body_[12]);
    interfaces_.clear();
    interfaces_.push_back({link & 0xffff, number(&body_[8]), (link >> 26 & 1) != 0 ? 2 * (link >> 28) : 0,
                           magic == kNanoseconds ? 1e-9L : 1e-6L});
    if (!has_usable_link()) fail_foreign();
    return true;
}

bool CaptureParser::has_usable_link() const {
    return std::ranges::any_of(
        interfaces_, [](const CaptureInterface& each) { return link_header_size(each.link_type).has_value(); });
}

void CaptureParser::fail_foreign() const {
    throw Error(
        DOCA_ERROR_INVALID_VALUE,
        "holds {}, and a port needs Ethernet, IP or a Linux cooked capture; convert it with tcprewrite --dlt=enet",
        pcap_datalink_val_to_description_or_dlt(static_cast<int>(interfaces_[0].link_type)));
}

std::optional<CapturedFrame> CaptureParser::next() {
    for (Prefix prefix{}; read_prefix(prefix);) {
        if (begin_file(prefix)) continue;
        const std::optional<CapturedFrame> frame = is_pcapng_ ? read_block(prefix) : read_record(prefix);
        if (!frame) continue;
        ++frames_;
        return frame;
    }
    return std::nullopt;
}

CapturedFrame CaptureParser::read_record(const Prefix& prefix) {
    read_body(8 + record_padding_);
    const size_t captured = number(body_.data());
    const size_t original = number(&body_[4]);
    read_body(captured);
    CapturedFrame frame = to_ethernet(0, 0, captured, original);
    frame.time = decltype(frame.time)(number(prefix.data()) + number(&prefix[4]) * interfaces_[0].tick);
    return frame;
}

void CaptureParser::read_interface_options(CaptureInterface& interface) const {
    enum Option : uint16_t { kEnd = 0, kTimeResolution = 9, kCrcLength = 13, kTimeOffset = 14 };
    for (size_t at = 8, length = 0; at + 8 <= body_.size(); at += 4 + (length + 3) / 4 * 4) {
        const uint32_t code = number(&body_[at], 2);
        const uint8_t* value = &body_[at + 4];
        length = number(&body_[at + 2], 2);
        if (code == kEnd || at + 4 + length > body_.size()) return;
        if (code == kTimeResolution) interface.tick = std::pow(*value >= 0x80 ? 2.0L : 10.0L, -(*value & 0x7f));
        // The format's text says bits and its example has bytes, and writers follow either.
        if (code == kCrcLength) interface.crc_length = *value >= 8 ? *value / 8 : *value;
        if (code == kTimeOffset && length == 8) {
            interface.time_offset = static_cast<int64_t>(uint64_t{number(value + (is_big_endian_ ? 0 : 4))} << 32 |
                                                         number(value + (is_big_endian_ ? 4 : 0)));
        }
    }
}

/// Leaves out the length that ends the block.
void CaptureParser::read_block_body(const Prefix& prefix, size_t already_read) {
    const size_t length = number(&prefix[4]);
    if (length % 4 != 0 || length < prefix.size() + already_read + 4)
        fail_damaged(fmt::format("a block claims to have {} bytes", length));
    read_body(length - prefix.size() - already_read);
    body_.resize(body_.size() - 4);
}

std::optional<CapturedFrame> CaptureParser::read_block(const Prefix& prefix) {
    const uint32_t type = number(prefix.data());
    read_block_body(prefix, 0);
    const auto field = [this](size_t offset, size_t width = 4) {
        if (offset + width > body_.size()) fail_damaged("a block is too short for its kind");
        return number(&body_[offset], width);
    };
    if (type == kInterfaceBlock) {
        CaptureInterface interface{field(0, 2), field(4)};
        read_interface_options(interface);
        interfaces_.push_back(interface);
    }
    const auto is_foreign = [this](uint32_t index) {
        const bool is_unusable = index < interfaces_.size() && !link_header_size(interfaces_[index].link_type);
        foreign_packets_ += is_unusable ? 1 : 0;
        return is_unusable;
    };
    if (type == kEnhancedPacketBlock || type == kObsoletePacketBlock) {
        const uint32_t index = field(0, type == kEnhancedPacketBlock ? 4 : 2);
        if (is_foreign(index)) return std::nullopt;
        CapturedFrame frame = to_ethernet(index, 20, field(12), field(16));
        const uint64_t ticks = uint64_t{field(4)} << 32 | field(8);
        frame.time = decltype(frame.time)(interfaces_[index].time_offset + ticks * interfaces_[index].tick);
        return frame;
    }
    if (type != kSimplePacketBlock || is_foreign(0)) return std::nullopt;
    const uint32_t original = field(0);
    const uint32_t snap_length = interfaces_.empty() ? 0 : interfaces_[0].snap_length;
    return to_ethernet(0, 4, snap_length != 0 ? std::min(original, snap_length) : original, original);
}

CapturedFrame CaptureParser::to_ethernet(uint32_t interface, size_t offset, size_t captured, size_t original) {
    if (interface >= interfaces_.size())
        fail_damaged(fmt::format("a packet names the unknown interface {}", interface));
    if (offset + captured > body_.size() || original > kMaxCapturedSize)
        fail_damaged("a packet's lengths are impossible");
    const CaptureInterface& link = interfaces_[interface];
    size_t length = std::max(original, captured);
    length -= std::min<size_t>(length, link.crc_length);
    frame_.assign(length, 0);
    std::copy_n(body_.begin() + static_cast<ptrdiff_t>(offset), std::min(captured, length), frame_.begin());
    // A packet that is shorter than its link's header becomes empty, and counts as too short.
    if (const size_t old = link_header_size(link.link_type).value_or(0); link.link_type != kEthernetLink) {
        if (length < old) return {{}, false};
        if (link.link_type == kLinuxCooked2) {
            const uint32_t index = number(&frame_[4]);
            mixes_interfaces_ |= std::exchange(cooked_interface_, index).value_or(index) != index;
        }
        const std::array header = ethernet_header_for(link.link_type, frame_, std::span(frame_).subspan(old));
        frame_.insert(frame_.erase(frame_.begin(), frame_.begin() + static_cast<ptrdiff_t>(old)), header.begin(),
                      header.end());
    }
    return {frame_, captured < length};
}

}  // namespace softdpu::netdev
