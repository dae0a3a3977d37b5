// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/server.hpp"

#include "runtime/device/service_key.hpp"

namespace softdpu::comch {
namespace {

/// A connection's handle is reused only after this many later connections have ended.
constexpr size_t kQuarantinedHandles = 64;
/// How many connections a full server lets wait for the handshake.
constexpr size_t kMaxHandshakes = 256;

}  // namespace

Status Server::create(Device& device, Representor& representor, const char* name, doca_comch_server*& server) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(representor.check_open());
    SOFTDPU_TRY(device.require(Cap::kComchServer));
    if (!can_serve(device)) {
        return fail(DOCA_ERROR_NOT_SUPPORTED,
                    "the device {} has no representors; a server needs a physical function of the DPU",
                    device.identity().address.text());
    }
    SOFTDPU_TRY(check_has_function(representor));
    SOFTDPU_TRY(check_name(device, name));
    server = new Server(device, representor, name);
    return DOCA_SUCCESS;
}

Status Server::set_connection_callbacks(Callback on_connect, Callback on_disconnect) {
    SOFTDPU_TRY(check_idle());
    on_connect_ = on_connect;
    on_disconnect_ = on_disconnect;
    return DOCA_SUCCESS;
}

Status Server::on_start() {
    if (on_connect_ == nullptr) {
        return fail(DOCA_ERROR_BAD_STATE,
                    "the server has no connection callbacks; call "
                    "doca_comch_server_event_connection_status_changed_register first");
    }
    std::unique_ptr<link::Listener> listener;
    SOFTDPU_TRY(link::Listener::listen(service(service_key(representor_)), listener));
    poller().add(*listener);
    SOFTDPU_TRY(watch(poller().fd()));
    listener_ = std::move(listener);
    return DOCA_SUCCESS;
}

void Server::on_stop() {
    listener_.reset();
    ControlEndpoint::on_stop();
    clients_ = 0;
    retired_.clear();
    for (const auto& connection : connections()) retired_.push_back(connection.get());
}

bool Server::accept() {
    auto channel = listener_->accept();
    if (!channel && running() && listener_->lost()) return stop_after_failure(), true;
    if (!channel) return false;
    if (const size_t limit = device()[Cap::kComchMaxClients] + kMaxHandshakes;
        connections().size() - retired_.size() >= limit) {
        log_error(DOCA_ERROR_FULL, "refused {}: {} connections are open or opening", channel->peer_name(), limit);
        return true;
    }
    if (retired_.size() <= kQuarantinedHandles) retired_.push_front(&add_connection(kIsClient));
    retired_.front()->begin(std::move(channel));
    retired_.pop_front();
    return true;
}

void Server::report(Callback callback, ComchConnection& connection) {
    doca_comch_event_connection_status_changed event;
    callback(&event, &connection, 1);
}

void Server::opened(ComchConnection& connection) {
    ++clients_;
    report(on_connect_, connection);
}

void Server::retire(ComchConnection& connection) {
    if (connection.was_open()) --clients_;
    retired_.push_back(&connection);
}

void Server::ended(ComchConnection& connection) {
    retire(connection);
    if (connection.was_open()) report(on_disconnect_, connection);
}

Status Server::disconnect(ComchConnection& connection) {
    SOFTDPU_TRY(check_owns(connection));
    if (inherited()) return DOCA_SUCCESS;
    if (!connection.is_open()) return DOCA_SUCCESS;  // The client has already disconnected.
    SOFTDPU_TRY(connection.check_no_members());
    if (!connection.flush()) return DOCA_ERROR_AGAIN;
    connection.close();
    retire(connection);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::comch
