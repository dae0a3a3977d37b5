// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/admission.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <openssl/err.h>

#include <algorithm>
#include <bit>

#include "runtime/base/error.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/socket_address.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr unsigned kAddressBits = 128;
/// The length of the prefix of an IPv4-mapped address.
constexpr unsigned kMappingBits = 96;

IpEndpoint network_of(IpEndpoint endpoint, unsigned bits) {
    for (uint8_t& byte : endpoint.host.s6_addr) {
        const unsigned kept = std::min(bits, 8U);
        byte &= static_cast<uint8_t>(0xff00 >> kept);
        bits -= kept;
    }
    return endpoint;
}

bool same_host(const IpEndpoint& one, const IpEndpoint& other) { return IN6_ARE_ADDR_EQUAL(&one.host, &other.host); }

std::string network_text(const IpEndpoint& base, unsigned bits) {
    if (bits == kAddressBits) return host_text(base);
    return fmt::format("{}/{}", host_text(base), base.is_ipv4() ? bits - kMappingBits : bits);
}

/// The network that an interface with this address is on, or else the address alone.
std::string own_network(const IpEndpoint& own) {
    ifaddrs* list = nullptr;
    unsigned bits = kAddressBits;
    if (::getifaddrs(&list) != 0) return host_text(own);
    for (const ifaddrs* each = list; each != nullptr; each = each->ifa_next) {
        if (each->ifa_addr == nullptr || each->ifa_netmask == nullptr) continue;
        if (!same_host(IpEndpoint::of(each->ifa_addr), own)) continue;
        const IpEndpoint mask = IpEndpoint::of(each->ifa_netmask);
        bits = own.is_ipv4() ? kMappingBits : 0;
        for (unsigned word = bits / 32; word < 4; ++word) bits += std::popcount(mask.host.s6_addr32[word]);
    }
    ::freeifaddrs(list);
    return network_text(network_of(own, bits), bits);
}

}  // namespace

void TlsFiles::check() const {
    if (!any()) return;
    if (certificate.empty() || key.empty() || client_ca.empty())
        throw Error(DOCA_ERROR_INVALID_VALUE, "TLS needs all three of a certificate, its key and the clients' CA");
    load_into(Owned<SSL_CTX, SSL_CTX_free>(SSL_CTX_new(TLS_server_method())).get());
}

void TlsFiles::load_into(SSL_CTX* context) const {
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
    const auto expect = [](bool loaded, const char* what, const std::string& path) {
        if (loaded) return;
        const unsigned long error = ERR_peek_error();
        const char* reason = ERR_reason_error_string(error);
        const std::string why = ERR_SYSTEM_ERROR(error) ? errno_text(ERR_GET_REASON(error))
                                                        : std::string(reason != nullptr ? reason : "it is not PEM");
        ERR_clear_error();
        throw Error(DOCA_ERROR_INVALID_VALUE, "cannot use {} as the TLS {}: {}", quote(path), what, why);
    };
    expect(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) == 1, "certificate", certificate);
    expect(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
               SSL_CTX_check_private_key(context) == 1,
           "key", key);
    expect(SSL_CTX_load_verify_locations(context, client_ca.c_str(), nullptr) == 1, "client CA", client_ca);
}

PeerList::PeerList(std::string_view text) {
    for (const std::string& item : split(text, ", \t\n")) networks_.push_back(parse_network(item));
}

PeerList::Network PeerList::parse_network(const std::string& item) {
    const size_t slash = item.find('/');
    std::string host = item.substr(0, slash);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const unsigned implied = host.find(':') == std::string::npos ? kMappingBits : 0;
    const std::optional<uint64_t> bits =
        slash == std::string::npos ? kAddressBits - implied : parse_unsigned(item.substr(slash + 1));
    const std::optional<in6_addr> address = parse_ip(host);
    IpEndpoint base;
    base.host = address.value_or(in6_addr{});
    if (!address || !bits || *bits > kAddressBits - implied || (implied != 0 && !base.is_ipv4())) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the peer {} is no IP address or network, such as 192.0.2.2 or 192.0.2.0/24", quote(item));
    }
    const auto all_bits = static_cast<unsigned>(*bits + implied);
    return {network_of(base, all_bits), all_bits};
}

bool PeerList::has(const IpEndpoint& peer) const {
    return std::ranges::any_of(networks_, [&](const Network& each) {
        return each.base.is_ipv4() == peer.is_ipv4() && same_host(network_of(peer, each.bits), each.base);
    });
}

std::string PeerList::text() const {
    std::string list;
    for (const Network& each : networks_) append_item(list, network_text(each.base, each.bits));
    return list;
}

AdmissionPolicy AdmissionPolicy::from_environment() {
    const auto read = [](const Setting& setting) {
        std::string value;
        if (setting.read(value) != DOCA_SUCCESS) throw Error(DOCA_ERROR_INVALID_VALUE, "a setting is bad");
        return value;
    };
    AdmissionPolicy admission;
    admission.tls = {read(settings::kGrpcCertificate), read(settings::kGrpcKey), read(settings::kGrpcClientCa)};
    const char* source = "SOFTDPU_GRPC_CERTIFICATE, SOFTDPU_GRPC_KEY and SOFTDPU_GRPC_CLIENT_CA";
    try {
        admission.tls.check();
        source = settings::kGrpcAllowedPeers.variable;
        admission.peers = PeerList(read(settings::kGrpcAllowedPeers));
    } catch (const Error& error) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "{}: {}", source, error.what());
    }
    return admission;
}

std::string AdmissionPolicy::how_to_admit(const std::string& peer) const {
    if (!peers.empty())
        return fmt::format("add {} to {}", peer,
                           section.empty() ? settings::kGrpcAllowedPeers.variable : "allowed_peers in " + section);
    if (section.empty()) return fmt::format("set \"{}={}\"", settings::kGrpcAllowedPeers.variable, peer);
    return fmt::format("add the line \"allowed_peers = {}\" to {}", peer, section);
}

void AdmissionPolicy::check(const HostPort& address) const {
    if (tls.any() || !peers.empty()) return;
    for (const IpEndpoint& each : endpoints_of(address)) {
        if (each.is_loopback() || each.is_wildcard()) continue;
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "{} is not loopback, so it needs TLS or a list of the peers allowed; to admit its network, {}",
                    address.text(), how_to_admit(own_network(each)));
    }
}

std::string AdmissionPolicy::warning(const HostPort& address) const {
    const std::vector<IpEndpoint> endpoints = endpoints_of(address);
    const auto wildcard = std::ranges::find_if(endpoints, &IpEndpoint::is_wildcard);
    if (wildcard == endpoints.end()) return {};
    std::string text = wildcard->is_ipv4() ? "" : address.text() + " also listens on IPv4";
    if (tls.any() || !peers.empty()) return text;
    return fmt::format("{}{}{} admits no other machine without TLS or a list of the peers allowed; to admit one, {}",
                       text, text.empty() ? "" : ". ", address.text(), how_to_admit("ADDRESS"));
}

std::optional<Denial> AdmissionPolicy::check_peer(int connection) const {
    const IpEndpoint peer = IpEndpoint::remote(connection);
    if (peers.empty() ? tls.any() : peers.has(peer)) return std::nullopt;
    const std::optional<uid_t> owner = peer_user(connection);
    const int error = errno;
    if (owner == user || owner == ::geteuid()) return std::nullopt;

    const std::string host = host_text(peer);
    if (!owner && (error == EMFILE || error == ENFILE))
        return Denial{Denial::kResourceExhausted, "the server is out of file descriptors: " + errno_text(error)};
    std::string cause = fmt::format("the peer {} is not allowed; to admit it", host);
    if (owner || error == EOVERFLOW) {
        cause = fmt::format("the server admits only its own user from this machine, not {}; to admit every user",
                            owner ? fmt::format("user {}", *owner) : "one from outside its user namespace");
    } else if (error != ENOENT || peer.is_loopback()) {
        cause = fmt::format("the kernel's sock_diag does not name the user at {} ({}); to admit every user there", host,
                            errno_text(error));
    }
    return Denial{Denial::kPermissionDenied, fmt::format("{}, {}", cause, how_to_admit(host))};
}

}  // namespace softdpu::orchestrator
