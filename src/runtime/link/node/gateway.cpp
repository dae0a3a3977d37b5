// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/node/gateway.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "runtime/base/api.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/link/channel/transport_channel.hpp"

namespace softdpu::link {
namespace {

void refuse_caller(Stream& caller, Status status, std::string_view reason) {
    send_frame(caller, ControlFrame::refusal(status, reason));
}

bool admit(Stream& caller, const std::string& secret = {}) {
    return send_frame(caller, {ControlFrameType::kAdmit, {secret}});
}

/// Admits the caller, and passes its sockets to the process at the other end of `local`. Both get a new secret.
void hand_off(Stream& control, const Socket& data, Stream local) {
    const std::string secret = field_of(random_token()) + field_of(random_token());
    admit(control, secret);
    send_frame(local, {ControlFrameType::kHandoff, {secret}}, {control.fd(), data.get()});
}

/// Copies until `to` breaks or `from` ends, and passes the end on. Returns whether `from` failed, as in a partition.
bool forward_bytes(int from, int to) {
    std::vector<char> buffer(1 << 16);
    while (await(from, POLLIN, Deadline::max())) {
        const ssize_t count = ::recv(from, buffer.data(), buffer.size(), 0);
        if (count < 0 && errno == EAGAIN) continue;
        if (count < 0 && errno != ECONNRESET) return true;
        ssize_t sent = 0;
        while (sent < count && await(to, POLLOUT, Deadline::max())) {
            const ssize_t step = ::send(to, &buffer[sent], count - sent, MSG_NOSIGNAL);
            if (step < 0 && errno != EAGAIN) break;
            sent += std::max<ssize_t>(step, 0);
        }
        if (count <= 0 || sent < count) break;
    }
    ::shutdown(to, SHUT_WR);
    return false;
}

}  // namespace

Status Gateway::open(const std::string& address_to_bind) {
    SOFTDPU_TRY(load_key(key_));
    SOFTDPU_TRY(Directory::current(directory_));
    SOFTDPU_TRY(listen_tcp(address_to_bind, listener_));
    record_.emplace(*directory_, Json{{"kind", "gateway"}, {"address", address()}});
    return directory_->register_gateway();
}

void Gateway::serve() {
    while (true) {
        await(listener_.get(), POLLIN, Deadline::max());
        auto caller = std::make_shared<Stream>(accept_from(listener_));
        if (!*caller) {
            ::usleep(10000);  // Perhaps out of descriptors.
        } else if (unauthenticated_ >= kMaxUnauthenticated) {
            refuse_caller(*caller, DOCA_ERROR_AGAIN,
                          fmt::format("{} other callers have yet to prove the key", kMaxUnauthenticated));
        } else {
            ++unauthenticated_;
            const auto run = [this, caller] {
                api_void(ApiCall{"node", "", 0}, [&] { serve_caller(std::move(*caller)); });
            };
            if (api(NON_NULL(), [&] { start_thread("softdpu-node", run).detach(); }) != DOCA_SUCCESS)
                --unauthenticated_;
        }
    }
}

Status Gateway::authenticate(Stream& caller, ControlFrame& dial) const {
    const std::string from = peer_address(caller.fd());
    const Deadline deadline = deadline_after(kSetUpTimeout);
    FrameReader reader;
    Status status = negotiate_tls(caller, TlsRole::kServer, key_, reader, deadline);
    if (status == DOCA_SUCCESS) status = reader.read(caller, dial, deadline);
    if (reader.problem.empty()) return status;
    log_error(status, "refused {}: {}", from, reader.problem);
    if (!caller.encrypted()) refuse_caller(caller, status, reader.problem);
    return status;
}

void Gateway::serve_caller(Stream caller) {
    tune_tcp(caller.socket());
    ControlFrame dial;
    const Status status = api(NON_NULL(), [&] { return authenticate(caller, dial); });
    --unauthenticated_;
    if (status != DOCA_SUCCESS) return;

    Token token{};
    if (dial.type != ControlFrameType::kDial || dial.fields[0].size() != 1 || !read_token(dial.fields[1], token) ||
        check_name(dial.fields[2]) != DOCA_SUCCESS) {
        return refuse_caller(caller, DOCA_ERROR_INVALID_VALUE, "the request is malformed");
    }
    const std::string& service = dial.fields[2];
    const auto role = static_cast<DialRole>(dial.fields[0][0]);
    if (role == DialRole::kListen) return listen_for(caller, service);
    if (role == DialRole::kData) {
        allow_stalls(caller.socket());
        Socket copy([&] { return ::fcntl(caller.fd(), F_DUPFD_CLOEXEC, 0); });
        if (!copy) return refuse_caller(caller, DOCA_ERROR_AGAIN, errno_text());
        if (!park(role, token, {std::move(copy), deadline_after(2 * kSetUpTimeout), nullptr}))
            return refuse_caller(caller, DOCA_ERROR_AGAIN, "too many connections are half made");
        return void(admit(caller));
    }
    const Socket data = unpark(DialRole::kData, token);
    if (data && role == DialRole::kConnect) return connect(caller, data, service);
    Stream local(unpark(DialRole::kAnswer, token));
    if (!data || !local) return refuse_caller(caller, DOCA_ERROR_INVALID_VALUE, "the token is unknown");
    answer(caller, data, std::move(local));
}

void Gateway::connect(Stream& control, const Socket& data, const std::string& service) const {
    Socket socket;
    pid_t pid = 0;
    const Status status = directory_->connect(service, socket);
    if (status != DOCA_SUCCESS || !is_same_user(socket, pid))
        return refuse_caller(control, status, "cannot reach the service");
    hand_off(control, data, Stream(std::move(socket)));
}

void Gateway::listen_for(Stream& caller, const std::string& service) {
    Socket listener;
    if (const Status status = directory_->listen(service, listener); status != DOCA_SUCCESS) {
        const bool taken = status == DOCA_ERROR_ALREADY_EXIST;
        return refuse_caller(caller, status, taken ? "a live process already serves that name" : "cannot listen");
    }
    const StatusRecord record(*directory_,
                              {{"kind", "service"}, {"name", service}, {"for", peer_address(caller.fd())}});
    pollfd interests[] = {{caller.fd(), POLLIN, 0}, {listener.get(), POLLIN, 0}};
    for (bool alive = admit(caller); alive && ::poll(interests, 2, -1) > 0;) {
        alive = interests[0].revents == 0;
        Socket local = accept_from(listener);
        if (!local && errno == EMFILE) ::usleep(10000);
        const Token token = random_token();
        if (pid_t pid = 0; alive && local && is_same_user(local, pid) &&
                           park(DialRole::kAnswer, token, {std::move(local), Deadline::max(), &listener})) {
            alive = send_frame(caller, {ControlFrameType::kCall, {field_of(token)}});
        }
    }
    directory_->unlisten(service);
    const MutexLock lock(mutex_);
    std::erase_if(parked_, [&](const auto& entry) { return entry.second.owner == &listener; });
}

void Gateway::answer(Stream& control, const Socket& data, Stream local) {
    // A local caller may be slow to send, and must not block the listener. So only a caller that is this gateway
    // itself, which is never slow, is read from.
    FrameReader reader;
    ControlFrame first;
    if (pid_t pid = 0; !is_same_user(local.socket(), pid) || pid != ::getpid())
        return hand_off(control, data, std::move(local));
    if (reader.read(local, first, deadline_after(kSetUpTimeout)) != DOCA_SUCCESS ||
        first.type != ControlFrameType::kHandoff || reader.descriptors.size() != 2) {
        return refuse_caller(control, DOCA_ERROR_NOT_FOUND, "the caller has gone");
    }
    admit(control, first.fields[0]);
    // The caller is on a third machine, and the traffic between the two stays encrypted here.
    const int far_control = reader.descriptors[0].get();
    const int far_data = reader.descriptors[1].get();
    const auto relay = [&](int from, int to) {
        if (!forward_bytes(from, to)) return;
        for (const int fd : {control.fd(), data.get(), far_control, far_data}) ::shutdown(fd, SHUT_RDWR);
    };
    const std::jthread relays[] = {std::jthread(relay, control.fd(), far_control),
                                   std::jthread(relay, data.get(), far_data),
                                   std::jthread(relay, far_data, data.get())};
    relay(far_control, control.fd());
}

bool Gateway::park(DialRole role, const Token& token, Parked parked) {
    const MutexLock lock(mutex_);
    const Deadline now = RunClock::now();
    std::erase_if(parked_, [&](const auto& entry) { return entry.second.until < now; });
    return parked_.size() < kMaxParked && parked_.emplace(std::pair(role, token), std::move(parked)).second;
}

Socket Gateway::unpark(DialRole role, const Token& token) {
    const MutexLock lock(mutex_);
    auto entry = parked_.extract({role, token});
    return entry ? std::move(entry.mapped().socket) : Socket();
}

}  // namespace softdpu::link
