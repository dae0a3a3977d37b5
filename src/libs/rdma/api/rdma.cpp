// SPDX-License-Identifier: Apache-2.0
// The context, its limits and its properties.
#include "libs/rdma/rdma.hpp"

#include <bit>

using namespace softdpu;
using namespace softdpu::rdma;

namespace {

/// The GID table holds the IPv4 and the IPv6 loopback address.
constexpr uint32_t kGidCount = 2;

Status check_range(const char* what, uint64_t value, uint64_t min, uint64_t max) {
    if (value >= min && value <= max) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}; it must be from {} to {}", what, value, min, max);
}

Status check_size(const Rdma& rdma, Cap cap, uint32_t value) {
    SOFTDPU_TRY(check_range("the size", value, 1, UINT32_MAX));
    return rdma.device().check_limit(cap, "the size", value) == DOCA_SUCCESS ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
}

Status check_permissions(uint32_t mask) {
    constexpr uint32_t kAllowed = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                  DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
    if ((mask & ~kAllowed) == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the access mask is {:#x}; a context takes only the LOCAL and RDMA flags",
                mask);
}

Status check_grh(uint8_t enabled) {
    return enabled != 0 ? DOCA_SUCCESS : fail(DOCA_ERROR_NOT_SUPPORTED, "the link is Ethernet, which always has a GRH");
}

/// Does not log NOT_SUPPORTED, since capability queries use it.
Status supports_transport(const Device& device, const doca_rdma_transport_type& type) {
    SOFTDPU_TRY(check_range("the transport type", number_of(type), 0, DOCA_RDMA_TRANSPORT_TYPE_DC));
    return type == DOCA_RDMA_TRANSPORT_TYPE_RC ? device.supports(Cap::kRdma) : DOCA_ERROR_NOT_SUPPORTED;
}

}  // namespace

doca_error_t doca_rdma_create(doca_dev* dev, doca_rdma** rdma) {
    return api(NON_NULL(dev, rdma), [&] { return Rdma::create(self(dev), *rdma); });
}

doca_ctx* doca_rdma_as_ctx(doca_rdma* rdma) {
    return api_value(NON_NULL(rdma), [&] { return &self(rdma); });
}

doca_error_t doca_rdma_destroy(doca_rdma* rdma) {
    return api(NON_NULL(rdma), [&] { return self(rdma).destroy(); });
}

#define SOFTDPU_RDMA_LIMIT(name, limit)                                                       \
    doca_error_t doca_rdma_cap_get_##name(const doca_devinfo* devinfo, uint32_t* value) {     \
        return api(NON_NULL(devinfo, value), [&] { *value = static_cast<uint32_t>(limit); }); \
    }
SOFTDPU_RDMA_LIMIT(max_send_queue_size, self(devinfo)[Cap::kRdmaMaxQueueSize])
SOFTDPU_RDMA_LIMIT(max_recv_queue_size, self(devinfo)[Cap::kRdmaMaxQueueSize])
SOFTDPU_RDMA_LIMIT(max_send_buf_list_len, self(devinfo)[Cap::kRdmaMaxListLen])
SOFTDPU_RDMA_LIMIT(max_message_size, self(devinfo)[Cap::kRdmaMaxMessageSize])
SOFTDPU_RDMA_LIMIT(gid_table_size, kGidCount)

doca_error_t doca_rdma_cap_get_gid(const doca_devinfo* devinfo, uint32_t first, uint32_t count, doca_rdma_gid* gids) {
    return api(NON_NULL(devinfo, gids), [&] {
        constexpr doca_rdma_gid kGids[kGidCount] = {{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}},
                                                    {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}};
        SOFTDPU_TRY(check_range("the end of the range", uint64_t{first} + count, 1, kGidCount));
        std::copy_n(kGids + first, count, gids);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_rdma_cap_transport_type_is_supported(const doca_devinfo* devinfo, doca_rdma_transport_type type) {
    return api(NON_NULL(devinfo), [&] { return supports_transport(self(devinfo), type); });
}

doca_error_t doca_rdma_cap_task_receive_get_max_dst_buf_list_len(const doca_devinfo* devinfo,
                                                                 doca_rdma_transport_type type, uint32_t* value) {
    return api(NON_NULL(devinfo, value), [&] {
        SOFTDPU_TRY(supports_transport(self(devinfo), type));
        *value = static_cast<uint32_t>(self(devinfo)[Cap::kRdmaMaxListLen]);
        return DOCA_SUCCESS;
    });
}

#define SOFTDPU_RDMA_PROPERTY(setter, getter, Type, field, check, kept)                   \
    doca_error_t doca_rdma_##setter(doca_rdma* rdma, Type value) {                        \
        return api(NON_NULL(rdma), [&] {                                                  \
            SOFTDPU_TRY(self(rdma).check_idle());                                         \
            SOFTDPU_TRY(check);                                                           \
            self(rdma).properties.field = kept;                                           \
            return DOCA_SUCCESS;                                                          \
        });                                                                               \
    }                                                                                     \
    doca_error_t doca_rdma_##getter(const doca_rdma* rdma, Type* value) {                 \
        return api(NON_NULL(rdma, value), [&] { *value = self(rdma).properties.field; }); \
    }
#define SOFTDPU_RDMA_NUMBER(name, Type, min, max) \
    SOFTDPU_RDMA_PROPERTY(set_##name, get_##name, Type, name, check_range("the value", value, min, max), value)
#define SOFTDPU_RDMA_LIST(setter, getter, field) \
    SOFTDPU_RDMA_PROPERTY(setter, getter, uint32_t, field, check_size(self(rdma), Cap::kRdmaMaxListLen, value), value)

SOFTDPU_RDMA_PROPERTY(set_permissions, get_permissions, uint32_t, permissions, check_permissions(value), value)
SOFTDPU_RDMA_NUMBER(max_num_connections, uint16_t, 1, UINT16_MAX)
SOFTDPU_RDMA_NUMBER(rnr_retry_count, uint8_t, 0, 7)
SOFTDPU_RDMA_NUMBER(gid_index, uint32_t, 0, kGidCount - 1)
SOFTDPU_RDMA_NUMBER(sl, uint32_t, 0, 15)
SOFTDPU_RDMA_NUMBER(connection_request_timeout, uint16_t, 0, UINT16_MAX)
SOFTDPU_RDMA_PROPERTY(set_grh_enabled, get_grh_enabled, uint8_t, grh_enabled, check_grh(value), value)
SOFTDPU_RDMA_PROPERTY(set_mtu, get_mtu, doca_mtu_size, mtu,
                      check_range("the MTU", number_of(value), 0, DOCA_MTU_SIZE_4K_BYTES), value)
SOFTDPU_RDMA_PROPERTY(set_send_queue_size, get_send_queue_size, uint32_t, send_queue_size,
                      check_size(self(rdma), Cap::kRdmaMaxQueueSize, value), std::bit_ceil(value))
SOFTDPU_RDMA_PROPERTY(set_recv_queue_size, get_recv_queue_size, uint32_t, recv_queue_size,
                      fail(DOCA_ERROR_NOT_SUPPORTED,
                           "only a data path on a GPU or the DPA takes a size for the receive queue"),
                      value)
SOFTDPU_RDMA_LIST(set_max_send_buf_list_len, get_max_send_buf_list_len, send_list_length)
SOFTDPU_RDMA_LIST(task_receive_set_dst_buf_list_len, task_receive_get_dst_buf_list_len, receive_list_length)

doca_error_t doca_rdma_set_transport_type(doca_rdma* rdma, doca_rdma_transport_type type) {
    return api(NON_NULL(rdma), [&] {
        SOFTDPU_TRY(self(rdma).check_idle());
        const Status status = supports_transport(self(rdma).device(), type);
        return status == DOCA_ERROR_NOT_SUPPORTED ? fail(status, "softdpu has only the transport type RC") : status;
    });
}

doca_error_t doca_rdma_get_transport_type(const doca_rdma* rdma, doca_rdma_transport_type* type) {
    return api(NON_NULL(rdma, type), [&] { *type = DOCA_RDMA_TRANSPORT_TYPE_RC; });
}

doca_error_t doca_rdma_get_dpa_handle(doca_rdma* rdma, doca_dpa_dev_rdma_t* handle) {
    return api(NON_NULL(rdma, handle), [] { return unsupported("RDMA from the DPA"); });
}

doca_error_t doca_rdma_get_gpu_handle(doca_rdma* rdma, doca_gpu_dev_rdma** handle) {
    return api(NON_NULL(rdma, handle), [] { return unsupported("RDMA from a GPU"); });
}
