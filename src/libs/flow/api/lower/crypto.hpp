// SPDX-License-Identifier: Apache-2.0
// Lowers DOCA's descriptions of keys, security associations and crypto headers.
#pragma once

#include <doca_flow.h>

#include "libs/flow/action/resource.hpp"
#include "libs/flow/crypto/envelope.hpp"

namespace softdpu::flow {

Status lower_key_size(const doca_flow_crypto_key_type& type, CipherKey& key);
Status configure_association(AssociationResource& association, const doca_flow_resource_ipsec_sa_cfg& config);
Status configure_psp(PspResource& sender, const doca_flow_resource_psp_cfg& config);

Status lower_envelope(const doca_flow_crypto_encap_action& action, Envelope& envelope);
/// Whether a pipe with this action leaves the header's bytes to its entries.
bool is_changeable_envelope(const doca_flow_crypto_encap_action& action, const Envelope& envelope);
/// Checks the bytes that an encap, or with `adds` false a decap, puts into packets.
Status build_envelope_header(const Envelope& envelope, bool adds, const uint8_t* data, uint32_t size,
                             EncapHeader& header);

}  // namespace softdpu::flow
