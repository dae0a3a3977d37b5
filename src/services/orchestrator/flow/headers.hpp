// SPDX-License-Identifier: Apache-2.0
// Translates header fields from DOCA 2.5's messages to 3.3's structs. Each function fills a zeroed struct.
#pragma once

#include <doca_flow.h>

#include "doca_flow.pb.h"

namespace softdpu::flow_server {

void fill(const DocaFlowHeaderFormat& from, doca_flow_header_format& to);
void fill(const DocaFlowTun& from, doca_flow_tun& to);
void fill(const DocaFlowMeta& from, doca_flow_meta& to);
/// Leaves out the meter's colour, whose encoding depends on the pipe.
void fill(const DocaFlowMatch& from, doca_flow_match& to);

}  // namespace softdpu::flow_server
