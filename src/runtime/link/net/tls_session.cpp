// SPDX-License-Identifier: Apache-2.0
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/link/net/tls.hpp"

namespace softdpu::link {
namespace {

constexpr std::string_view kIdentity = "softdpu";
constexpr const char* kSuiteName = "TLS_AES_128_GCM_SHA256";
constexpr uint8_t kSuiteId[] = {0x13, 0x01};
/// RFC 8446 allows an AES-GCM key 2^24.5 records, and a call of `encrypt` makes at most five.
constexpr uint32_t kCallsPerKey = 1 << 22;

void require_openssl(bool succeeded) {
    if (succeeded) return;
    const char* reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    throw Error(DOCA_ERROR_UNEXPECTED, "OpenSSL cannot do TLS 1.3: {}", reason != nullptr ? reason : "no reason");
}

int read_ciphertext(BIO* bio, char* to, size_t most, size_t* count) {
    Bytes& input = static_cast<TlsBuffers*>(BIO_get_data(bio))->input;
    *count = std::min(most, input.size());
    std::copy_n(input.data(), *count, reinterpret_cast<uint8_t*>(to));
    input = input.subspan(*count);
    *count > 0 ? BIO_clear_retry_flags(bio) : BIO_set_retry_read(bio);
    return *count > 0;
}

int write_ciphertext(BIO* bio, const char* from, size_t size, size_t* count) {
    std::vector<uint8_t>& output = *static_cast<TlsBuffers*>(BIO_get_data(bio))->output;
    const auto* bytes = reinterpret_cast<const uint8_t*>(from);
    output.insert(output.end(), bytes, bytes + size);
    *count = size;
    return 1;
}

class OpenSslSession final : public TlsSession {
public:
    OpenSslSession(TlsRole role, std::string_view secret, TlsBuffers& buffers) {
        const std::string material = std::string(kIdentity) + '\0' + std::string(secret);
        const Shared& all = shared();
        ssl_.reset(SSL_new(all.context));
        require_openssl(ssl_ != nullptr &&
                        EVP_Digest(material.data(), material.size(), key_.data(), nullptr, EVP_sha256(), nullptr) == 1);
        BIO* bio = BIO_new(all.buffer_method);
        require_openssl(bio != nullptr);
        BIO_set_data(bio, &buffers);
        BIO_set_init(bio, 1);
        SSL_set_bio(ssl_.get(), bio, bio);
        SSL_set_app_data(ssl_.get(), this);
        // The client trusts no certificate and the server has none, so nothing can stand in for the key.
        if (role == TlsRole::kClient) SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
        role == TlsRole::kClient ? SSL_set_connect_state(ssl_.get()) : SSL_set_accept_state(ssl_.get());
    }
    ~OpenSslSession() override { OPENSSL_cleanse(key_.data(), key_.size()); }

    Status handshake() override {
        const MutexLock lock(handshake_mutex);
        if (SSL_do_handshake(ssl_.get()) == 1) {
            // A session that was not "reused" was made without the key.
            return SSL_session_reused(ssl_.get()) == 1 ? DOCA_SUCCESS : DOCA_ERROR_NOT_PERMITTED;
        }
        return wants_input() ? DOCA_ERROR_AGAIN : DOCA_ERROR_NOT_PERMITTED;
    }

    ssize_t decrypt(std::span<uint8_t> plain) override {
        size_t count = 0;
        if (SSL_read_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1) return static_cast<ssize_t>(count);
        return wants_input() ? 0 : -1;
    }

    bool has_plaintext() const override { return SSL_pending(ssl_.get()) > 0; }

    void encrypt(Bytes plain) override {
        if (++calls_ % kCallsPerKey == 0) SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED);
        size_t count = 0;
        require_openssl(plain.empty() || SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1);
    }

private:
    struct Shared {
        SSL_CTX* context = nullptr;
        BIO_METHOD* buffer_method = nullptr;
    };

    /// A handshake takes OpenSSL's global locks, which a forked child must not find held.
    static constinit inline ProcessMutex handshake_mutex;

    static const Shared& shared() {
        const MutexLock lock(handshake_mutex);
        static const Shared kShared = [] {
            // Connections last until after the handlers of `exit`.
            OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
            const Shared made{SSL_CTX_new(TLS_method()), BIO_meth_new(BIO_TYPE_SOURCE_SINK, "softdpu")};
            require_openssl(made.context != nullptr && made.buffer_method != nullptr &&
                            SSL_CTX_set_min_proto_version(made.context, TLS1_3_VERSION) == 1 &&
                            SSL_CTX_set_ciphersuites(made.context, kSuiteName) == 1);
            SSL_CTX_set_num_tickets(made.context, 0);
            SSL_CTX_set_session_cache_mode(made.context, SSL_SESS_CACHE_OFF);
            SSL_CTX_clear_options(made.context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
            SSL_CTX_set_psk_use_session_callback(made.context, offer_key);
            SSL_CTX_set_psk_find_session_callback(made.context, find_key);
            BIO_meth_set_read_ex(made.buffer_method, read_ciphertext);
            BIO_meth_set_write_ex(made.buffer_method, write_ciphertext);
            BIO_meth_set_ctrl(made.buffer_method,
                              [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
            return made;
        }();
        return kShared;
    }

    static int find_key(SSL* ssl, const uint8_t* /*identity*/, size_t /*size*/, SSL_SESSION** session) {
        const auto& key = static_cast<OpenSslSession*>(SSL_get_app_data(ssl))->key_;
        Owned<SSL_SESSION, SSL_SESSION_free> made(SSL_SESSION_new());
        if (made == nullptr || SSL_SESSION_set1_master_key(made.get(), key.data(), key.size()) != 1 ||
            SSL_SESSION_set_cipher(made.get(), SSL_CIPHER_find(ssl, kSuiteId)) != 1 ||
            SSL_SESSION_set_protocol_version(made.get(), TLS1_3_VERSION) != 1) {
            return 0;
        }
        *session = made.release();
        return 1;
    }

    static int offer_key(SSL* ssl, const EVP_MD* /*digest*/, const uint8_t** identity, size_t* size,
                         SSL_SESSION** session) {
        *identity = reinterpret_cast<const uint8_t*>(kIdentity.data());
        *size = kIdentity.size();
        return find_key(ssl, *identity, *size, session);
    }

    /// Whether the call that just failed only lacked input. Unlike SSL_get_error, this is not misled by the program's
    /// own errors in the thread's queue, and it leaves none of ours there.
    bool wants_input() const {
        if (SSL_want_read(ssl_.get()) && BIO_should_read(SSL_get_rbio(ssl_.get()))) return true;
        ERR_clear_error();
        return false;
    }

    std::array<uint8_t, 32> key_{};
    Owned<SSL, SSL_free> ssl_;
    uint32_t calls_ = 0;
};

}  // namespace

extern "C" TlsSession* softdpu_start_tls(TlsRole role, std::string_view secret, TlsBuffers& buffers) {
    return new OpenSslSession(role, secret, buffers);
}

}  // namespace softdpu::link
