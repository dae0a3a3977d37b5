// SPDX-License-Identifier: Apache-2.0
// Connections, by exported descriptors or by the connection manager.
#include "libs/rdma/rdma.hpp"

using namespace softdpu;
using namespace softdpu::rdma;

doca_error_t doca_rdma_export(doca_rdma* rdma, const void** descriptor, size_t* size,
                              doca_rdma_connection** connection) {
    return api(NON_NULL(rdma, descriptor, size, connection), [&] {
        return self(rdma).with_hca(
            [&](SoftHca& hca) { return hca.export_connection(*descriptor, *size, *connection); });
    });
}

doca_error_t doca_rdma_connect(doca_rdma* rdma, const void* descriptor, size_t size, doca_rdma_connection* connection) {
    return api(NON_NULL(rdma, descriptor, connection), [&] {
        if (&Rdma::of(self(connection)) != &self(rdma))
            return fail(DOCA_ERROR_INVALID_VALUE, "the connection belongs to another context");
        return self(rdma).with_hca(
            [&](SoftHca&) { return self(connection).connect({static_cast<const uint8_t*>(descriptor), size}); });
    });
}

doca_error_t doca_rdma_set_connection_state_callbacks(doca_rdma* rdma, doca_rdma_connection_request_cb_t on_request,
                                                      doca_rdma_connection_established_cb_t on_established,
                                                      doca_rdma_connection_failure_cb_t on_failure,
                                                      doca_rdma_connection_disconnection_cb_t on_disconnection) {
    return api(NON_NULL(rdma, on_established, on_failure, on_disconnection), [&] {
        SOFTDPU_TRY(self(rdma).check_idle());
        RdmaProperties& properties = self(rdma).properties;
        properties.on_request = on_request;
        properties.on_established = on_established;
        properties.on_failure = on_failure;
        properties.on_disconnection = on_disconnection;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_rdma_start_listen_to_port(doca_rdma* rdma, uint16_t port) {
    return api(NON_NULL(rdma), [&] { return self(rdma).with_hca([&](SoftHca& hca) { return hca.listen(port); }); });
}

doca_error_t doca_rdma_stop_listen_to_port(doca_rdma* rdma, uint16_t port) {
    return api(NON_NULL(rdma), [&] {
        if (self(rdma).inherited()) return DOCA_SUCCESS;  // A child may clean up; the port stays its parent's.
        return self(rdma).with_hca([&](SoftHca& hca) { return hca.stop_listening(port); });
    });
}

doca_error_t doca_rdma_connect_to_addr(doca_rdma* rdma, doca_rdma_addr* addr, doca_data user_data) {
    return api(NON_NULL(rdma, addr), [&] {
        return self(rdma).with_hca([&](SoftHca& hca) { return hca.connect_to_address(self(addr), user_data); });
    });
}

doca_error_t doca_rdma_connection_accept(doca_rdma_connection* connection, void* /*private_data*/, uint8_t /*size*/) {
    return api(NON_NULL(connection), [&] {
        return Rdma::of(self(connection)).with_hca([&](SoftHca&) { return self(connection).accept(); });
    });
}

doca_error_t doca_rdma_connection_reject(doca_rdma_connection* connection) {
    return api(NON_NULL(connection), [&] {
        return Rdma::of(self(connection)).with_hca([&](SoftHca& hca) {
            if (self(connection).state() == QueuePair::State::kOpen)
                return fail(DOCA_ERROR_BAD_STATE, "the connection is established; disconnect it instead");
            return hca.disconnect(self(connection));
        });
    });
}

doca_error_t doca_rdma_connection_disconnect(doca_rdma_connection* connection) {
    return api(NON_NULL(connection), [&] {
        Rdma& rdma = Rdma::of(self(connection));
        if (!rdma.running()) return DOCA_SUCCESS;  // Stopping the context has disconnected it.
        return rdma.with_hca([&](SoftHca& hca) { return hca.disconnect(self(connection)); });
    });
}

doca_error_t doca_rdma_connection_set_user_data(doca_rdma_connection* connection, doca_data user_data) {
    return api(NON_NULL(connection), [&] { self(connection).user_data = user_data; });
}

doca_error_t doca_rdma_connection_get_user_data(const doca_rdma_connection* connection, doca_data* user_data) {
    return api(NON_NULL(connection, user_data), [&] { *user_data = self(connection).user_data; });
}

doca_error_t doca_rdma_connection_get_id(const doca_rdma_connection* connection, uint32_t* id) {
    return api(NON_NULL(connection, id), [&] { *id = self(connection).id; });
}

doca_error_t doca_rdma_connection_get_addr(const doca_rdma_connection* connection, doca_rdma_addr** addr) {
    return api(NON_NULL(connection, addr), [&] {
        if (!self(connection).managed())
            return fail(DOCA_ERROR_BAD_STATE, "only a connection of the connection manager has an address");
        *addr = const_cast<CmAddress*>(&self(connection).address);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_rdma_addr_create(doca_rdma_addr_type type, const char* address, uint16_t port,
                                   doca_rdma_addr** addr) {
    return api(NON_NULL(address, addr), [&] { return CmAddress::create(number_of(type), address, port, *addr); });
}

doca_error_t doca_rdma_addr_get_params(doca_rdma_addr* addr, doca_rdma_addr_type* type, const char** address,
                                       uint16_t* port) {
    return api(NON_NULL(addr, type, address, port), [&] {
        *type = self(addr).type;
        *address = self(addr).text.c_str();
        *port = self(addr).port;
    });
}

doca_error_t doca_rdma_addr_destroy(doca_rdma_addr* addr) {
    return api(NON_NULL(addr), [&] { delete &self(addr); });
}
