// SPDX-License-Identifier: Apache-2.0
// Which clients a gRPC server admits. The check is made once for each connection, so it covers every method.
#pragma once

#include <openssl/ssl.h>
#include <unistd.h>

#include <vector>

#include "services/orchestrator/server/sockets.hpp"

namespace softdpu::orchestrator {

/// PEM files for mutual TLS. All are empty for plaintext.
struct TlsFiles {
    std::string certificate;
    std::string key;
    std::string client_ca;

    bool any() const { return !certificate.empty() || !key.empty() || !client_ca.empty(); }
    /// Throws Error unless the files can be read, and the key is the certificate's.
    void check() const;
    /// Throws as `check` does.
    void load_into(SSL_CTX* context) const;
};

/// IP addresses and networks.
class PeerList {
public:
    PeerList() = default;
    /// Reads a comma-separated list of ADDRESS[/BITS]. Throws Error.
    explicit PeerList(std::string_view text);

    bool empty() const { return networks_.empty(); }
    bool has(const IpEndpoint& peer) const;
    std::string text() const;

private:
    struct Network {
        IpEndpoint base;
        unsigned bits;  ///< The prefix length, out of 128.
    };
    static Network parse_network(const std::string& item);

    std::vector<Network> networks_;
};

/// Why a connection is not served.
struct Denial {
    /// gRPC's status codes.
    enum Code { kPermissionDenied = 7, kResourceExhausted = 8 };
    Code code;
    std::string reason;
};

struct AdmissionPolicy {
    TlsFiles tls;
    PeerList peers;
    /// A local user who is admitted in addition to the process's own.
    uid_t user = ::geteuid();
    /// For messages: the section that should have allowed_peers. Empty if the list comes from the environment.
    std::string section;

    /// Reads the SOFTDPU_GRPC_ settings. Throws Error.
    static AdmissionPolicy from_environment();

    /// Throws Error, with the line to add, if only other machines can use the address and none is admitted.
    void check(const HostPort& address) const;
    /// A warning about the surprising effects of a wildcard address, or an empty string.
    std::string warning(const HostPort& address) const;
    /// Returns nothing if the connection is admitted. A TLS handshake may still reject it.
    std::optional<Denial> check_peer(int connection) const;

private:
    std::string how_to_admit(const std::string& peer) const;
};

}  // namespace softdpu::orchestrator
