// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/comch/station.hpp"

namespace softdpu::comch {
class Client;
}
struct doca_comch_client : softdpu::Handle<doca_comch_client, softdpu::comch::Client> {};

namespace softdpu::comch {

class Client final : public Station, public doca_comch_client {
public:
    static Status create(Device& device, const char* name, doca_comch_client*& client);

    Status get_connection(doca_comch_connection*& connection) const;

private:
    Client(Device& device, std::string_view name) : Station(device, device.identity().address.function, name) {}

    Status on_start() override;
    Status check_stoppable() override;
    void opened(Connection& /*connection*/) override { become_running(); }
    void ended(Connection& /*connection*/) override { stop_after_failure(); }

    Connection& connection_ = add_connection();
    FailOnce no_server_;
};

}  // namespace softdpu::comch
