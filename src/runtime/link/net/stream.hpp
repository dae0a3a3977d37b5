// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/link/net/socket.hpp"
#include "runtime/link/net/tls.hpp"

namespace softdpu::link {

inline constexpr const char* kAlteredTraffic = "its traffic was altered on the way";

/// The bytes of a stream socket, plain or under TLS. Nothing here waits or logs.
class Stream {
public:
    Stream() = default;
    explicit Stream(Socket socket) : socket_(std::move(socket)) {}

    const Socket& socket() const { return socket_; }
    int fd() const { return socket_.get(); }
    explicit operator bool() const { return static_cast<bool>(socket_); }
    bool encrypted() const { return tls_ != nullptr; }

    /// Loads the TLS module, and logs if that fails.
    static Status require_tls();
    /// Puts all that follows under a new session. The peer must do so at the same place in the stream.
    void start_tls(TlsRole role, std::string_view secret);
    /// Advances the TLS handshake, if any. Returns AGAIN while it waits for the peer, NOT_PERMITTED if the keys differ,
    /// and CONNECTION_RESET if the peer has gone.
    Status handshake();

    /// Makes room for a `write` of this size, so that it does not allocate.
    void reserve(size_t size);
    /// Sends the parts, and buffers what the socket does not take.
    void write(std::span<const Bytes> parts);
    /// Sends what is buffered. Returns whether the socket has taken it all, or has failed.
    bool flush();
    /// As `recv`. The error for a record that was altered is EBADMSG.
    ssize_t receive(std::span<uint8_t> room);

    /// The errno of the first send that failed, or 0.
    int send_error() const { return send_error_; }

private:
    struct Tls {
        static constexpr size_t kInputSize = 1 << 17;
        std::unique_ptr<uint8_t[]> ciphertext = std::make_unique_for_overwrite<uint8_t[]>(kInputSize);
        TlsBuffers buffers;
        std::unique_ptr<TlsSession> session;
        bool established = false;
    };

    TlsSession& session();
    ssize_t receive_ciphertext();
    size_t count_sent(ssize_t result);
    void encrypt(std::span<const Bytes> parts);

    Socket socket_;
    std::unique_ptr<Tls> tls_;
    std::vector<uint8_t> output_;
    size_t sent_ = 0;  // How much of `output_` the socket has taken.
    int send_error_ = 0;
};

}  // namespace softdpu::link
