// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/relay.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>

#include "runtime/base/error.hpp"
#include "services/orchestrator/daemon/daemon_log.hpp"
#include "services/orchestrator/server/timeout.hpp"

namespace softdpu::orchestrator {
namespace {

using namespace std::chrono_literals;
using Bio = Owned<BIO, BIO_free_all>;

constexpr size_t kMaxRelayed = 512;

SSL_CTX* make_tls_context(const TlsFiles& files) {
    Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_server_method()));
    files.load_into(context.get());
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // Without session resumption, each connection must present its certificate.
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_num_tickets(context.get(), 0);
    const auto choose_http2 = [](SSL*, const unsigned char** name, unsigned char* size, const unsigned char*, unsigned,
                                 void*) {
        *name = reinterpret_cast<const unsigned char*>("h2");
        *size = 2;
        return SSL_TLSEXT_ERR_OK;
    };
    SSL_CTX_set_alpn_select_cb(context.get(), choose_http2, nullptr);
    return context.release();
}

/// The event that a blocked stream waits for.
pollfd awaited_by(BIO* stream) {
    return {static_cast<int>(BIO_get_fd(stream, nullptr)), BIO_should_write(stream) ? short{POLLOUT} : short{POLLIN},
            0};
}

bool tls_handshake(BIO* stream, int closing) {
    for (SlicedTimeout timeout(10s); BIO_do_handshake(stream) != 1;) {
        if (!BIO_should_retry(stream) || timeout.expired()) return false;
        pollfd events[] = {awaited_by(stream), {closing, POLLIN, 0}};
        ::poll(events, 2, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout.slice()).count()));
        if (events[1].revents != 0) return false;
    }
    return true;
}

/// One direction of a connection.
struct Forwarder {
    enum Outcome { kMoved, kBlocked, kEnded };

    Outcome step() {
        const bool reads = pending.empty();
        BIO* stream = reads ? from : to;
        const int count = reads ? BIO_read(from, buffer.data(), static_cast<int>(buffer.size()))
                                : BIO_write(to, pending.data(), static_cast<int>(pending.size()));
        if (count > 0) {
            pending = reads ? std::string_view(buffer.data(), count) : pending.substr(count);
            return kMoved;
        }
        awaited = awaited_by(stream);
        return BIO_should_retry(stream) ? kBlocked : kEnded;
    }

    BIO* from;
    BIO* to;
    pollfd awaited{};
    std::array<char, 16384> buffer{};
    std::string_view pending{};
};

}  // namespace

Relay::Relay(HostPort address, const AdmissionPolicy& admission, uint16_t inner_port)
    : inner_port_(inner_port),
      tls_(admission.tls.any() ? make_tls_context(admission.tls) : nullptr),
      closing_(::eventfd(0, EFD_CLOEXEC)),
      acceptor_(admission) {
    if (const int error = closing_ ? acceptor_.listen(address) : errno)
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot listen on {}: {}", address.text(), errno_text(error));
    acceptor_.start({[this](int, FileDescriptor outer) { serve(std::move(outer)); },
                     [](const std::string& text) { daemon_log("{}", text); }});
}

Relay::~Relay() {
    acceptor_.stop();
    SlicedTimeout timeout(1s);
    for (const std::future<void>& each : connections_)
        timeout.wait([&](SlicedTimeout::Duration slice) { return each.wait_for(slice) == std::future_status::ready; });
    ::eventfd_write(closing_.get(), 1);
}

void Relay::serve(FileDescriptor outer) try {
    connections_.remove_if([](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    if (connections_.size() == kMaxRelayed)
        return daemon_log("a program's port refused a client: it has its limit of {} connections", kMaxRelayed);
    connections_.push_back(
        std::async(std::launch::async, [this](FileDescriptor socket) { forward(socket.get()); }, std::move(outer)));
} catch (const std::runtime_error& error) {
    daemon_log("a program's port refused a client: cannot start a thread: {}", error.what());
}

void Relay::forward(int outer) const {
    Bio client(BIO_new_socket(outer, BIO_NOCLOSE));
    if (client && tls_) {
        BIO* secure = BIO_new_ssl(tls_.get(), 0);
        if (secure == nullptr) return;
        client.reset(BIO_push(secure, client.release()));
        if (!tls_handshake(client.get(), closing_.get())) return;
    }
    const FileDescriptor inner(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_in address{AF_INET, htons(inner_port_), {htonl(INADDR_LOOPBACK)}, {}};
    if (!inner || (::connect(inner.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 &&
                   errno != EINPROGRESS)) {
        return daemon_log("cannot relay a client to its program: {}", errno_text());
    }
    const int on = 1;
    ::setsockopt(inner.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    const Bio program(BIO_new_socket(inner.get(), BIO_NOCLOSE));
    if (!client || !program) return;

    Forwarder requests{client.get(), program.get()};
    Forwarder replies{program.get(), client.get()};
    // The program's last replies are forwarded even after it has stopped reading.
    for (Forwarder::Outcome inward = Forwarder::kMoved;;) {
        if (inward != Forwarder::kEnded) inward = requests.step();
        if (inward == Forwarder::kEnded && requests.awaited.fd >= 0) {
            ::shutdown(inner.get(), SHUT_WR);
            requests.awaited.fd = -1;
        }
        const Forwarder::Outcome outward = replies.step();
        if (outward == Forwarder::kEnded) return;
        if (inward == Forwarder::kMoved || outward == Forwarder::kMoved) continue;
        pollfd events[] = {requests.awaited, replies.awaited, {closing_.get(), POLLIN, 0}};
        ::poll(events, 3, -1);
        if (events[2].revents != 0) return;
    }
}

}  // namespace softdpu::orchestrator
