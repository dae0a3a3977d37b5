// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/trace.hpp"

#include <fmt/format.h>

#include "libs/flow/packet/field.hpp"

namespace softdpu::flow {

std::atomic<Tracer*> current_tracer{nullptr};

std::string summary_of(const Packet& packet) {
    std::string text = fmt::format("{} bytes", packet.length);
    for (const Field& field : all_fields()) {
        const HeaderId header = field.slice.header;
        const bool is_shown = field.names_flow || (packet.layers[0].end == 0 && header <= kEthType);
        if (header < kMeta && packet.has(header) && is_shown)
            text += fmt::format(" {}={}", field.name, field.text(packet.read(field.slice)));
    }
    return text;
}

std::string syndromes_of(const Packet& packet) {
    std::string text;
    const auto add = [&](const char* name, ParsedByte which, const char* first, const char* second) {
        if (const uint8_t value = packet.bytes(kParsed)[which]; value != 0)
            text += fmt::format("  {}={}: {}\n", name, value, value == 1 ? first : second);
    };
    add("ipsec_syndrome", kIpsecSyndrome, "its ICV is wrong", "its trailer is bad");
    add("ipsec_ar_syndrome", kReplaySyndrome, "it is a replay, or older than the window", "it is past the lifetime");
    add("psp_syndrome", kPspSyndrome, "its ICV is wrong, or its SPI unknown", "it is too short");
    return text;
}

}  // namespace softdpu::flow
