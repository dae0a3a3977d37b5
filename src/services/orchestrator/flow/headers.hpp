// SPDX-License-Identifier: Apache-2.0
// From the messages' header fields, which are DOCA 2.5's, to the structs of 3.3. Each fills a struct that was zeroed.
#pragma once

#include <doca_flow.h>

#include "doca_flow.pb.h"

namespace softdpu::flow_server {

void fill(const DocaFlowHeaderFormat& from, doca_flow_header_format& to);
void fill(const DocaFlowTun& from, doca_flow_tun& to);
void fill(const DocaFlowMeta& from, doca_flow_meta& to);
/// All but the meter's colour, whose number depends on the rule around it.
void fill(const DocaFlowMatch& from, doca_flow_match& to);

}  // namespace softdpu::flow_server
