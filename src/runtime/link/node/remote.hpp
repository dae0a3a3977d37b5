// SPDX-License-Identifier: Apache-2.0
// Reaching another machine's `softdpu node`. All but the version is under TLS, with the shared key.
#pragma once

#include "runtime/link/channel/frame.hpp"
#include "runtime/link/node/token.hpp"

namespace softdpu::link {

/// What a TCP connection to a node is for. A channel takes two: kData first, then one that names the same token.
enum class DialRole : char { kData = 'd', kConnect = 'c', kListen = 'l', kAnswer = 'a' };

/// Reads SOFTDPU_KEY_FILE, and trims white space from its ends.
Status load_key(std::string& key);

/// Opens TLS on a new connection between a node and a caller. `reader` has the reason for a failure.
Status negotiate_tls(Stream& stream, TlsRole role, const std::string& key, FrameReader& reader, Deadline deadline);

/// The connections of a channel to another machine, and the secret of the TLS sessions between its two ends.
struct RemotePair {
    Stream control;
    Stream data;
    std::string secret;
};

struct RemoteNode {
    /// Sets `node` to the gateway that SOFTDPU_NODE names, if any.
    static Status current(std::optional<RemoteNode>& node);

    /// Connects to the gateway and authenticates. Logs any failure but NOT_FOUND.
    Status dial(DialRole role, const Token& token, std::string_view service, Stream& stream, std::string& secret) const;
    Status dial_pair(DialRole role, const Token& token, std::string_view service, RemotePair& pair) const;

    std::string address;
    std::string key;
};

inline std::string field_of(const Token& token) { return {token.begin(), token.end()}; }
bool read_token(const std::string& field, Token& token);

}  // namespace softdpu::link
