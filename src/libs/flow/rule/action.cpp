// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rule/action.hpp"

#include <fmt/format.h>

#include "libs/flow/rule/matcher.hpp"

namespace softdpu::flow {

EditResult Action::apply(Packet& packet) const {
    if (from.header >= kChecksums) LazyFields{bit_of(from.header), {}}.compute(packet);
    switch (kind) {
        case Kind::kSet:
            write(packet, to, value_to_set(), mask);
            break;
        case Kind::kCopy:
            write(packet, to, packet.read(from), ~Bits{0});
            break;
        case Kind::kAdd:
            write(packet, to, packet.read(to) + ((from.width != 0 ? packet.read(from) : value) << shift), ~Bits{0});
            break;
        case Kind::kPop:
            pop_vlan(packet);
            break;
        case Kind::kPush:
            return push_vlan(packet, static_cast<uint32_t>(value));
        case Kind::kDecap:
            return decap(packet, *resource->encap_header.get());
        case Kind::kEncap:
            return encap(packet, *resource->encap_header.get());
        case Kind::kNat64:
            return translate_nat64(packet, value == DOCA_FLOW_L3_TYPE_IP4);
        case Kind::kCount:
            resource->counter.add(packet.length);
            break;
        case Kind::kRecount:
            break;
        case Kind::kMeter:
            packet.metadata_bytes(kParsed)[kColor] = resource->meter.get()->mark(
                resource->buckets, packet.length, static_cast<doca_flow_meter_color>(value));
            break;
    }
    return EditResult::kDone;
}

std::string Action::describe() const {
    switch (kind) {
        case Kind::kSet:
            return fmt::format("set {}={}{}", field->name, field->text(value_to_set() & mask),
                               mask == ones(to.width) ? "" : "/" + field->text(mask));
        case Kind::kCopy:
            return fmt::format("copy {} bits to {}", to.width, field->name);
        case Kind::kAdd:
            return fmt::format("add {} to {}", from.width != 0 ? "a field" : field->text(value), field->name);
        case Kind::kPush:
            return fmt::format("push VLAN {}", static_cast<uint32_t>(value) & 0xFFF);
        case Kind::kPop:
            return "pop VLAN";
        case Kind::kDecap:
            return "decap";
        case Kind::kEncap:
            return "encap";
        case Kind::kNat64:
            return "NAT64";
        case Kind::kCount:
        case Kind::kRecount:
            return "count";
        default:
            return "meter";
    }
}

}  // namespace softdpu::flow
