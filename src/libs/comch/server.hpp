// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>

#include "libs/comch/station.hpp"

namespace softdpu::comch {
class Server;
}
struct doca_comch_server : softdpu::Handle<doca_comch_server, softdpu::comch::Server> {};

namespace softdpu::comch {

class Server final : public Station, public doca_comch_server {
public:
    using Callback = doca_comch_event_connection_status_changed_cb_t;

    static Status create(Device& device, Representor& representor, const char* name, doca_comch_server*& server);

    Representor& representor() const { return representor_; }
    Status set_connection_callbacks(Callback on_connect, Callback on_disconnect);
    Status disconnect(Connection& connection);

private:
    Server(Device& device, Representor& representor, std::string_view name)
        : Station(device, representor.identity().address.function, name),
          representor_(representor),
          representor_use_(std::in_place, representor) {}

    Status on_start() override;
    void on_stop() override;
    void on_inherited() override { representor_use_.reset(); }
    bool accept() override;
    bool has_room() const override { return clients_ < device()[Cap::kComchMaxClients]; }
    void opened(Connection& connection) override;
    void ended(Connection& connection) override;
    void retire(Connection& connection);
    void report(Callback callback, Connection& connection);

    Representor& representor_;
    std::optional<Use<Representor>> representor_use_;
    Callback on_connect_ = nullptr;
    Callback on_disconnect_ = nullptr;
    std::unique_ptr<link::Listener> listener_;
    std::deque<Connection*> retired_;  // Oldest first.
    size_t clients_ = 0;
};

}  // namespace softdpu::comch
