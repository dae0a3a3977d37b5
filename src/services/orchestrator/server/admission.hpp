// SPDX-License-Identifier: Apache-2.0
// Whom a gRPC server admits. It is decided once for each connection, so it holds for every method.
#pragma once

#include <openssl/ssl.h>
#include <unistd.h>

#include <vector>

#include "services/orchestrator/server/address.hpp"

namespace softdpu::orchestrator {

/// PEM files for mutual TLS. All are empty for plaintext.
struct TlsFiles {
    std::string certificate;
    std::string key;
    std::string client_ca;

    bool any() const { return !certificate.empty() || !key.empty() || !client_ca.empty(); }
    /// Throws std::invalid_argument unless they can be read, and the key is the certificate's.
    void check() const;
    /// Throws likewise.
    void load_into(SSL_CTX* context) const;
};

/// IP addresses and networks.
class PeerList {
public:
    PeerList() = default;
    /// ADDRESS[/BITS], with commas between. Throws std::invalid_argument.
    explicit PeerList(std::string_view text);

    bool empty() const { return networks_.empty(); }
    bool has(const Endpoint& peer) const;
    std::string text() const;

private:
    struct Network {
        Endpoint base;
        unsigned bits;  ///< Of the 128 in `base`.
    };
    static Network parse_network(const std::string& item);

    std::vector<Network> networks_;
};

/// Why a connection is not served.
struct Denial {
    /// gRPC's numbers.
    enum Code { kPermissionDenied = 7, kResourceExhausted = 8 };
    Code code;
    std::string reason;
};

struct Admission {
    TlsFiles tls;
    PeerList peers;
    /// Admitted from this machine, as is the process's own user.
    uid_t user = ::geteuid();
    /// For advice: where the key allowed_peers goes. Empty if the environment takes its place.
    std::string section;

    /// From the SOFTDPU_GRPC_ settings. Throws std::invalid_argument.
    static Admission from_environment();

    /// Throws std::invalid_argument, with the line to add, if the address is only for others and none is admitted.
    void check(const Address& address) const;
    /// What a user might not expect of a server at that address, or nothing.
    std::string remark(const Address& address) const;
    /// Nothing if the connection may go on, to the TLS handshake if there is one.
    std::optional<Denial> judge(int connection) const;

private:
    std::string advice(const std::string& peer) const;
};

}  // namespace softdpu::orchestrator
