// SPDX-License-Identifier: Apache-2.0
// Runs compiled actions on a packet.
#include "libs/flow/action/program.hpp"
#include "libs/flow/table/key.hpp"

namespace softdpu::flow {
namespace {

/// `Value` must hold the field's width.
template <class Value>
void copy_or_add(Packet& packet, const ActionSpec& action, Value operand) {
    if (action.from.header >= kChecksums) compute_lazy_fields(packet, bit_of(action.from.header));
    if (action.from.width != 0) operand = packet.read<Value>(action.from);
    Rewrite rewrite(packet);
    rewrite.set(action.to, action.kind == ActionSpec::Kind::kCopy
                               ? operand
                               : packet.read<Value>(action.to) + (operand << action.shift));
    rewrite.finish();
}

}  // namespace

EditResult ActionProgram::run(Packet& packet, const ActionData& data, Counter& hits, ActionBatch& batch) const {
    const uint32_t counted = packet.length;
    const uint32_t* words = data.words();
    Rewrite rewrite(packet);
    for (const Step& step : steps_) {
        uint32_t value = step.value | (step.word != kNoWord ? words[step.word] : 0);
        uint32_t mask = step.mask;
        if (step.op == Step::Op::kOther) {
            rewrite.finish();
            if (spec.actions[step.action].kind == ActionSpec::Kind::kRecount)
                hits.add({0, uint64_t{packet.length} - counted});
            const EditResult result = run_other(step.action, packet, data, batch);
            if (result != EditResult::kDone && (result != EditResult::kSyndrome || batch.stops_at_syndrome))
                return batch.stopped_at = spec.actions[step.action].kind, result;
            if (&step != &steps_.back()) packet.refresh();
            continue;
        }
        if (step.op != Step::Op::kSetWord) {
            const uint32_t operand =
                step.op == Step::Op::kSetSelector ? static_cast<uint32_t>(value_of(step.action, data)) : value;
            const uint32_t field =
                step.op == Step::Op::kAddWord ? load32(packet.bytes(step.header) + step.offset) & mask : 0;
            value = htobe32((field + (operand << step.shift)) & mask);
            mask = htobe32(mask);
        }
        rewrite.set_word(step.header, step.offset, value, mask);
    }
    rewrite.finish();
    return EditResult::kDone;
}

EditResult ActionProgram::run_other(size_t action, Packet& packet, const ActionData& data, ActionBatch& batch) const {
    using enum ActionSpec::Kind;
    const ActionSpec& own = spec.actions[action];
    switch (own.kind) {
        case kCopy:
        case kAdd:
            if (own.to.width <= 32) {
                copy_or_add(packet, own, static_cast<uint32_t>(own.value));
            } else {
                copy_or_add(packet, own, value_of(action, data));
            }
            break;
        case kPop:
            pop_vlan(packet);
            break;
        case kPush:
            return push_vlan(packet, static_cast<uint32_t>(value_of(action, data)));
        case kDecap:
            return decap(packet, header_of(action, data));
        case kEncap:
            return encap(packet, header_of(action, data));
        case kNat64:
            return translate_nat64(packet, own.value != 0);
        case kWrap:
            return wrap(packet, own.envelope, header_of(action, data));
        case kUnwrap:
            return unwrap(packet, own.envelope, header_of(action, data));
        case kEncryptEsp:
            return static_cast<AssociationResource&>(resource_of(action, data)).get().encrypt(packet, own.value != 0);
        case kDecryptEsp:
            return static_cast<AssociationResource&>(resource_of(action, data)).get().decrypt(packet, own.value != 0);
        case kEncryptPsp:
            return static_cast<PspResource&>(resource_of(action, data)).get().encrypt(packet);
        case kDecryptPsp:
            return static_cast<PspReceiver&>(resource_of(action, data)).decrypt(packet);
        case kCount:
            batch.counters.add(static_cast<CounterResource&>(resource_of(action, data)).counter, count_of(packet));
            break;
        case kMeter:
            if (batch.now == 0) batch.now = meter_clock();
            packet.metadata_bytes(kParsed)[kColor] = static_cast<MeterResource&>(resource_of(action, data))
                                                         .get()
                                                         .mark(batch.now, packet.length, static_cast<Color>(own.value));
            break;
        default:
            break;
    }
    return EditResult::kDone;
}

}  // namespace softdpu::flow
