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

}  // namespace softdpu::flow
