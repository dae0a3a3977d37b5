// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>

#include "libs/comch/control_endpoint.hpp"

namespace softdpu::comch {
class Server;
}
struct doca_comch_server : softdpu::Handle<doca_comch_server, softdpu::comch::Server> {};

namespace softdpu::comch {

/// The DPU's end of Comch. It accepts clients, and keeps closed connection objects for reuse.
class Server final : public ControlEndpoint, public doca_comch_server {
public:
    using Callback = doca_comch_event_connection_status_changed_cb_t;
    static constexpr bool kIsClient = false;

    static Status create(Device& device, Representor& representor, const char* name, doca_comch_server*& server);

    Representor& representor() const { return representor_; }
    Status set_connection_callbacks(Callback on_connect, Callback on_disconnect);
    Status disconnect(ComchConnection& connection);

private:
    Server(Device& device, Representor& representor, std::string_view name)
        : ControlEndpoint(device, name), representor_(representor), representor_use_(std::in_place, representor) {}

    Status on_start() override;
    void on_stop() override;
    void on_inherited() override { representor_use_.reset(); }
    bool accept() override;
    bool has_room() const override { return clients_ < device()[Cap::kComchMaxClients]; }
    void opened(ComchConnection& connection) override;
    void ended(ComchConnection& connection) override;
    void retire(ComchConnection& connection);
    void report(Callback callback, ComchConnection& connection);

    Representor& representor_;
    std::optional<UseGuard<Representor>> representor_use_;
    Callback on_connect_ = nullptr;
    Callback on_disconnect_ = nullptr;
    std::unique_ptr<link::Listener> listener_;
    std::deque<ComchConnection*> retired_;  // Oldest first.
    size_t clients_ = 0;
};

}  // namespace softdpu::comch
