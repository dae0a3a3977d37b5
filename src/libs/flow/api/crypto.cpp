// SPDX-License-Identifier: Apache-2.0
// The entry points for PSP's keys and IPsec's sequence numbers.
#include "libs/flow/api/lower/crypto.hpp"

#include "libs/flow/api/guard.hpp"

namespace softdpu::flow {
struct PspKeyBulk;
}
struct doca_flow_crypto_psp_spi_key_bulk
    : softdpu::Handle<doca_flow_crypto_psp_spi_key_bulk, softdpu::flow::PspKeyBulk> {};

namespace softdpu::flow {

struct PspKeyBulk : doca_flow_crypto_psp_spi_key_bulk {
    Status check_index(uint32_t index) const {
        if (index < pairs.size()) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the index is {}, and the bulk has {} keys", index, pairs.size());
    }

    Ref<ApiPort> port;
    /// What a pair is while it has no key.
    PspReceiver::Pair blank;
    std::vector<PspReceiver::Pair> pairs;
};

}  // namespace softdpu::flow

using namespace softdpu;
using namespace softdpu::flow;

namespace {

Status follow_number(ResourcePool& pool, uint32_t id, uint64_t number) {
    RefCounted* association = nullptr;
    SOFTDPU_TRY(pool.find(kAssociationResource, id, association));
    return static_cast<AssociationResource*>(association)->get().follow(number), DOCA_SUCCESS;
}

}  // namespace

doca_error_t doca_flow_port_cfg_set_ipsec_sn_offload_disable(doca_flow_port_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { self(cfg).offloads_sequence_numbers = false; });
}

doca_error_t doca_flow_port_crypto_ipsec_update_sn(doca_flow_port* port, uint32_t id, uint64_t number) {
    return shared(NON_NULL(port), [&](QueueLock& /*lock*/) {
        SOFTDPU_TRY(check_port(port));
        return follow_number(self(port).pool(), id, number);
    });
}

doca_error_t doca_flow_crypto_ipsec_update_sn(uint32_t id, uint64_t number) {
    return shared(NON_NULL(), [&](QueueLock& /*lock*/) {
        SOFTDPU_TRY(FlowLibrary::get().check_ready());
        if (const auto& pool = FlowLibrary::get().pool()) return follow_number(*pool, id, number);
        return fail(DOCA_ERROR_BAD_STATE, "in the resource mode PORT, call doca_flow_port_crypto_ipsec_update_sn");
    });
}

doca_error_t doca_flow_crypto_ipsec_resource_handle(doca_flow_port* port, uint64_t /*quota_us*/, uint32_t /*most*/) {
    return shared(NON_NULL(port), [&](QueueLock& /*lock*/) { return check_port(port); });
}

doca_error_t doca_flow_crypto_psp_master_key_rotate(doca_flow_port* port) {
    return with_port(NON_NULL(port), port, [](ApiPort& own) { return own.psp_receiver->rotate(), DOCA_SUCCESS; });
}

doca_error_t doca_flow_crypto_psp_spi_key_bulk_alloc(doca_flow_port* port, doca_flow_crypto_key_type type,
                                                     uint32_t count, doca_flow_crypto_psp_spi_key_bulk** bulk) {
    return with_port(NON_NULL(port, bulk), port, [&](ApiPort& own) {
        if (count == 0 || count > PspReceiver::kMaxKeys)
            return fail(DOCA_ERROR_INVALID_VALUE, "the count is {}; it must be from 1 to {}", count,
                        PspReceiver::kMaxKeys);
        auto made = std::make_unique<PspKeyBulk>();
        SOFTDPU_TRY(lower_key_size(type, made->blank.key));
        // A build without OpenSSL says so now, and not at the first packet.
        std::unique_ptr<GcmCipher> trial;
        SOFTDPU_TRY(make_cipher(made->blank.key, trial));
        made->port = Ref(&own);
        made->pairs.assign(count, made->blank);
        *bulk = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_crypto_psp_spi_key_bulk_generate(doca_flow_crypto_psp_spi_key_bulk* bulk) {
    return locked(NON_NULL(bulk), [&](Lock& /*lock*/) {
        SOFTDPU_TRY(check_port(self(bulk).port.get()));
        return self(bulk).port->psp_receiver->generate(self(bulk).pairs);
    });
}

doca_error_t doca_flow_crypto_psp_spi_key_bulk_get(doca_flow_crypto_psp_spi_key_bulk* bulk, uint32_t index,
                                                   uint32_t* spi, uint32_t* key) {
    return api(NON_NULL(bulk, spi, key), [&] {
        SOFTDPU_TRY(self(bulk).check_index(index));
        const PspReceiver::Pair& pair = self(bulk).pairs[index];
        if (pair.spi == 0) return fail(DOCA_ERROR_INVALID_VALUE, "key {} was wiped, or never generated", index);
        *spi = pair.spi;
        std::memcpy(key, pair.key.bytes, pair.key.size);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_crypto_psp_spi_key_wipe(doca_flow_crypto_psp_spi_key_bulk* bulk, uint32_t index) {
    return api(NON_NULL(bulk), [&] {
        SOFTDPU_TRY(self(bulk).check_index(index));
        self(bulk).pairs[index] = self(bulk).blank;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_crypto_psp_spi_key_bulk_clear(doca_flow_crypto_psp_spi_key_bulk* bulk) {
    return api(NON_NULL(bulk), [&] { std::ranges::fill(self(bulk).pairs, self(bulk).blank); });
}

doca_error_t doca_flow_crypto_psp_spi_key_bulk_free(doca_flow_crypto_psp_spi_key_bulk* bulk) {
    return cleaning_up(NON_NULL(bulk), [&](Lock& /*lock*/) { return delete &self(bulk), DOCA_SUCCESS; });
}
