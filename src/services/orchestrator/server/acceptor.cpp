// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/server/acceptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu::orchestrator {
namespace {

/// These bound the descriptors and the log lines that denied clients can use up.
constexpr size_t kMaxDenied = 32;
constexpr size_t kMaxLogged = 256;

FileDescriptor accept_connection(int listener) {
    return FileDescriptor(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

}  // namespace

int Acceptor::listen(HostPort& address) {
    if (const int error = bind_all(address, listeners_)) return error;
    for (const FileDescriptor& listener : listeners_) {
        const int on = 1;
        ::setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));  // Connections inherit it.
        ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);
        if (::listen(listener.get(), SOMAXCONN) != 0) return errno;
    }
    name_ = address.text();
    spare_.reset(::open("/", O_PATH | O_CLOEXEC));
    return 0;
}

void Acceptor::start(Handlers handlers) {
    handlers_ = std::move(handlers);
    thread_ = start_thread("grpc-accept", [this] { run(); });
}

void Acceptor::stop() {
    stopping_ = true;
    for (const FileDescriptor& listener : listeners_) ::shutdown(listener.get(), SHUT_RDWR);  // Also wakes the thread.
    if (thread_.joinable()) thread_.join();
    listeners_.clear();
    denied_.clear();
}

void Acceptor::run() {
    for (std::vector<pollfd> events; !stopping_; events.clear()) {
        for (const FileDescriptor& listener : listeners_) events.push_back({listener.get(), POLLIN, 0});
        for (const DeniedConnection& each : denied_) events.push_back({each.fd(), POLLIN, 0});
        ::poll(events.data(), events.size(), -1);
        for (auto each = denied_.begin(); each != denied_.end();) {
            const bool open = each->read();
            // A client that makes no call has only probed the port, which is not worth a line.
            if (each->was_answered()) log(each->reason());
            each = open ? each + 1 : denied_.erase(each);
        }
        if (!spare_) spare_.reset(::open("/", O_PATH | O_CLOEXEC));
        for (size_t i = 0; i < listeners_.size() && !stopping_; ++i) {
            if (events[i].revents != 0) accept_from(events[i].fd);
        }
    }
}

void Acceptor::accept_from(int listener) {
    FileDescriptor connection = accept_connection(listener);
    if (!connection) {
        if (errno != EAGAIN && errno != ECONNABORTED) handle_accept_error(listener, errno);
    } else if (std::optional<Denial> denial = admission_.check_peer(connection.get())) {
        deny(std::move(connection), std::move(*denial));
    } else {
        handlers_.serve(listener, std::move(connection));
    }
}

void Acceptor::handle_accept_error(int listener, int error) {
    if (stopping_) return;
    const char* state = error == EMFILE || error == ENFILE ? "is out of file descriptors" : "cannot accept";
    const std::string reason = fmt::format("the server {}: {}", state, errno_text(error));
    log(reason);
    spare_.reset();
    if (FileDescriptor connection = accept_connection(listener))
        return deny(std::move(connection), {Denial::kResourceExhausted, reason});
    ::poll(nullptr, 0, 50);
    if (!denied_.empty()) denied_.front().read();
    if (!denied_.empty()) denied_.pop_front();
}

void Acceptor::deny(FileDescriptor connection, Denial denial) {
    if (admission_.tls.any()) return log(denial.reason);
    if (denied_.size() == kMaxDenied) denied_.pop_front();
    denied_.emplace_back(std::move(connection), std::move(denial));
}

void Acceptor::log(const std::string& reason) {
    if (logged_.size() < kMaxLogged && logged_.insert(reason).second)
        handlers_.log(fmt::format("{} refused a client: {}", name_, reason));
}

}  // namespace softdpu::orchestrator
