// SPDX-License-Identifier: Apache-2.0
// The part of ActionTemplate that lowers crypto actions.
#include "libs/flow/api/lower/actions.hpp"
#include "libs/flow/api/lower/crypto.hpp"
#include "libs/flow/api/lower/encap.hpp"

namespace softdpu::flow {

Status ActionTemplate::add_cipher(const doca_flow_crypto_action& crypto) {
    SOFTDPU_TRY(check_enum("crypto.resource_type", crypto.resource_type, DOCA_FLOW_CRYPTO_RESOURCE_PSP));
    if (crypto.resource_type == DOCA_FLOW_CRYPTO_RESOURCE_NONE)
        return fail(DOCA_ERROR_INVALID_VALUE, "a crypto action needs a resource_type");
    const bool encrypts = crypto.action_type == DOCA_FLOW_CRYPTO_ACTION_ENCRYPT;
    if (!pipe_->spec.is_secure || encrypts != (pipe_->spec.domain == Domain::kEgress)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "it {}, and so needs the domain {}", encrypts ? "encrypts" : "decrypts",
                    encrypts ? "SECURE_EGRESS" : "SECURE_INGRESS");
    }
    const ApiPort& port = api_port(pipe_->port());
    const auto id_of = [](const EntryValues& values) { return values.cipher().crypto_id; };
    using enum ActionSpec::Kind;
    if (crypto.resource_type == DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA) {
        if (crypto.ipsec_sa.sn_en && !port.offloads_sequence_numbers) {
            return fail(
                DOCA_ERROR_INVALID_VALUE,
                "crypto.ipsec_sa.sn_en is set, and its port has doca_flow_port_cfg_set_ipsec_sn_offload_disable");
        }
        return add_shared({.kind = encrypts ? kEncryptEsp : kDecryptEsp, .value = crypto.ipsec_sa.sn_en ? 1U : 0U},
                          kAssociationResource, crypto.crypto_id, "crypto_id", id_of);
    }
    if (encrypts) return add_shared({kEncryptPsp}, kPspResource, crypto.crypto_id, "crypto_id", id_of);
    if (crypto.crypto_id != DOCA_FLOW_PSP_DECRYPTION_ID) {
        return fail(DOCA_ERROR_INVALID_VALUE, "crypto_id is {}; PSP decrypts with DOCA_FLOW_PSP_DECRYPTION_ID",
                    crypto.crypto_id);
    }
    return add({.kind = kDecryptPsp, .resource = Ref<RefCounted>(port.psp_receiver.get())}), DOCA_SUCCESS;
}

Status ActionTemplate::add_envelope(const doca_flow_crypto_encap_action& given) {
    const bool adds = given.action_type == DOCA_FLOW_CRYPTO_REFORMAT_ENCAP;
    ActionSpec action{adds ? ActionSpec::Kind::kWrap : ActionSpec::Kind::kUnwrap};
    SOFTDPU_TRY(lower_envelope(given, action.envelope));
    if (literal_ || !is_changeable_envelope(given, action.envelope)) {
        EncapHeader header;
        SOFTDPU_TRY(build_envelope_header(action.envelope, adds, given.encap_data, given.data_size, header));
        return add_constant_header(std::move(action), header);
    }
    const auto bind = [adds, envelope = action.envelope, size = given.data_size,
                       has_reported = std::make_shared<std::atomic<bool>>()](const EntryValues& values, size_t index,
                                                                             ActionDraft& draft) {
        const doca_flow_crypto_encap_action& own = values.envelope();
        EncapHeader header;
        SOFTDPU_TRY(
            build_envelope_header(envelope, adds, own.encap_data, own.data_size != 0 ? own.data_size : size, header));
        if (!*has_reported && check_ttl(header)) *has_reported = true;
        return draft.set_header(index, header), DOCA_SUCCESS;
    };
    action.has_own_header = true;
    action.value = offsetof(EncapHeader, bytes) + std::min<size_t>(given.data_size, sizeof(given.encap_data));
    return add(std::move(action), bind, "crypto_encap.encap_data"), DOCA_SUCCESS;
}

Status ActionTemplate::add_crypto(const doca_flow_actions& actions, bool is_outbound) {
    SOFTDPU_TRY(check_enum("crypto.action_type", actions.crypto.action_type, DOCA_FLOW_CRYPTO_ACTION_DECRYPT));
    if (actions.has_crypto_encap) {
        SOFTDPU_TRY(
            check_enum("crypto_encap.action_type", actions.crypto_encap.action_type, DOCA_FLOW_CRYPTO_REFORMAT_DECAP));
    }
    const auto reformat = actions.has_crypto_encap ? actions.crypto_encap.action_type : DOCA_FLOW_CRYPTO_REFORMAT_NONE;
    const doca_flow_crypto_action_type cipher = actions.crypto.action_type;
    if (!is_outbound && cipher == DOCA_FLOW_CRYPTO_ACTION_DECRYPT) SOFTDPU_TRY(add_cipher(actions.crypto));
    if (reformat == (is_outbound ? DOCA_FLOW_CRYPTO_REFORMAT_ENCAP : DOCA_FLOW_CRYPTO_REFORMAT_DECAP))
        SOFTDPU_TRY(add_envelope(actions.crypto_encap));
    return is_outbound && cipher == DOCA_FLOW_CRYPTO_ACTION_ENCRYPT ? add_cipher(actions.crypto) : DOCA_SUCCESS;
}

}  // namespace softdpu::flow
