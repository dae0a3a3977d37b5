// SPDX-License-Identifier: Apache-2.0
// TLS 1.3 with a pre-shared key. OpenSSL is in a module, which only programs that cross machines load.
#pragma once

#include <vector>

#include "runtime/link/channel/channel.hpp"

namespace softdpu::link {

enum class TlsRole : uint8_t { kClient, kServer };

/// A session does no I/O: it takes just the ciphertext that it needs from the front of `input`, and appends to
/// `output`.
struct TlsBuffers {
    Bytes input;
    std::vector<uint8_t>* output = nullptr;
};

class TlsSession {
public:
    virtual ~TlsSession() = default;

    /// Returns AGAIN while more input is needed, and NOT_PERMITTED if the keys differ. Logs nothing.
    virtual Status handshake() = 0;
    /// Returns the number of bytes, 0 without a whole record, or -1 for a record that is not authentic.
    virtual ssize_t decrypt(std::span<uint8_t> plain) = 0;
    virtual bool has_plaintext() const = 0;
    /// Legal only after the handshake. Throws if OpenSSL fails.
    virtual void encrypt(Bytes plain) = 0;
};

/// What the module exports as `softdpu_start_tls`. `secret` is any bytes. Throws if OpenSSL fails.
using StartTls = TlsSession*(TlsRole role, std::string_view secret, TlsBuffers& buffers);

}  // namespace softdpu::link
