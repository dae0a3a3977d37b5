// SPDX-License-Identifier: Apache-2.0
// The numbers by which one header names the next.
#pragma once

#include <cstdint>

namespace softdpu::flow {

// EtherTypes.
inline constexpr uint32_t kTypeIp4 = 0x0800;
inline constexpr uint32_t kTypeIp6 = 0x86DD;
inline constexpr uint32_t kTypeVlan = 0x8100;
inline constexpr uint32_t kTypeQinQ = 0x88A8;
inline constexpr uint32_t kTypeEthernet = 0x6558;

constexpr bool is_tag(uint32_t type) { return type == kTypeVlan || type == kTypeQinQ; }

// IP protocols.
inline constexpr uint8_t kProtocolHopByHop = 0;
inline constexpr uint8_t kProtocolIcmp = 1;
inline constexpr uint8_t kProtocolIp4 = 4;
inline constexpr uint8_t kProtocolTcp = 6;
inline constexpr uint8_t kProtocolUdp = 17;
inline constexpr uint8_t kProtocolIp6 = 41;
inline constexpr uint8_t kProtocolRouting = 43;
inline constexpr uint8_t kProtocolFragment = 44;
inline constexpr uint8_t kProtocolGre = 47;
inline constexpr uint8_t kProtocolEsp = 50;
inline constexpr uint8_t kProtocolIcmp6 = 58;
inline constexpr uint8_t kProtocolDestination = 60;

constexpr bool is_ip6_extension(uint32_t protocol) {
    return protocol == kProtocolHopByHop || protocol == kProtocolRouting || protocol == kProtocolFragment ||
           protocol == kProtocolDestination;
}

// UDP ports.
inline constexpr uint16_t kPspPort = 1000;
inline constexpr uint16_t kGtpPort = 2152;
inline constexpr uint16_t kEspPort = 4500;
inline constexpr uint16_t kVxlanPort = 4789;
inline constexpr uint16_t kVxlanGpePort = 4790;
inline constexpr uint16_t kRocePort = 4791;
inline constexpr uint16_t kGenevePort = 6081;
inline constexpr uint16_t kMplsPort = 6635;

inline constexpr uint8_t kGpeIp4 = 1;
inline constexpr uint8_t kGpeIp6 = 2;
inline constexpr uint8_t kGpeEthernet = 3;
inline constexpr uint8_t kGtpSessionContainer = 0x85;

}  // namespace softdpu::flow
