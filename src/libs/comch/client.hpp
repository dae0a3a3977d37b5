// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/comch/control_endpoint.hpp"

namespace softdpu::comch {
class Client;
}
struct doca_comch_client : softdpu::Handle<doca_comch_client, softdpu::comch::Client> {};

namespace softdpu::comch {

/// The host's end of Comch. It has one connection, and stops when that ends.
class Client final : public ControlEndpoint, public doca_comch_client {
public:
    static constexpr bool kIsClient = true;

    static Status create(Device& device, const char* name, doca_comch_client*& client);

    Status get_connection(doca_comch_connection*& connection) const;

private:
    Client(Device& device, std::string_view name) : ControlEndpoint(device, name) {}

    Status on_start() override;
    Status check_stoppable() override { return connection_.check_no_members(); }
    void opened(ComchConnection& /*connection*/) override { become_running(); }
    void ended(ComchConnection& /*connection*/) override { stop_after_failure(); }

    ComchConnection& connection_ = add_connection(kIsClient);
    FailOnce no_server_;
};

}  // namespace softdpu::comch
