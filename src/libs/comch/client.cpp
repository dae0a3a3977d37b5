// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/client.hpp"

#include "runtime/base/text.hpp"
#include "runtime/device/service_key.hpp"

namespace softdpu::comch {

Status Client::create(Device& device, const char* name, doca_comch_client*& client) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kComchClient));
    if (!can_be_client(device)) return fail(DOCA_ERROR_NOT_SUPPORTED, "SOFTDPU_SIDE is dpu; a client runs on the host");
    SOFTDPU_TRY(check_name(device, name));
    client = new Client(device, name);
    return DOCA_SUCCESS;
}

Status Client::get_connection(doca_comch_connection*& connection) const {
    SOFTDPU_TRY(check_own());
    if (state() == DOCA_CTX_STATE_IDLE) return fail(DOCA_ERROR_BAD_STATE, "the client is IDLE; start it first");
    connection = &connection_;
    return DOCA_SUCCESS;
}

Status Client::on_start() {
    std::unique_ptr<link::Channel> channel;
    const std::vector<std::string> keys = service_keys(device());
    Status status = DOCA_ERROR_NOT_FOUND;
    for (const std::string& key : keys) {
        if (status == DOCA_ERROR_NOT_FOUND) status = link::Channel::connect(service(key), channel);
    }
    if (status == DOCA_ERROR_NOT_FOUND) {
        return no_server_(DOCA_ERROR_CONNECTION_ABORTED,
                          "no Comch server named {} runs for PCI function {} on the node {}; start the server first",
                          quote(name()), keys[0], link::node_name());
    }
    SOFTDPU_TRY(status);
    SOFTDPU_TRY(watch(poller().fd()));
    connection_.begin(std::move(channel));
    return DOCA_ERROR_IN_PROGRESS;
}

}  // namespace softdpu::comch
