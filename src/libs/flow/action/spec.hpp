// SPDX-License-Identifier: Apache-2.0
// Describes what happens to a packet that hits an entry.
#pragma once

#include <optional>
#include <vector>

#include "libs/flow/action/forward.hpp"
#include "libs/flow/crypto/envelope.hpp"
#include "libs/flow/packet/field.hpp"

namespace softdpu::flow {

struct ActionSpec {
    /// kRecount marks the entry's own counter in an ordered list, which counts the packet's length at that step.
    enum class Kind : uint8_t {
        kSet,
        kCopy,
        kAdd,
        kPop,
        kPush,
        kDecap,
        kEncap,
        kNat64,
        kCount,
        kRecount,
        kMeter,
        kWrap,
        kUnwrap,
        kEncryptEsp,
        kDecryptEsp,
        kEncryptPsp,
        kDecryptPsp
    };

    Kind kind = Kind::kSet;
    /// Whether each entry gives the value, the resource or the header.
    bool by_entry = false;
    /// kAdd operates on the whole field, so that carries propagate. The addend is shifted left by this much.
    uint8_t shift = 0;
    Slice to{};
    Slice from{};  ///< If its width is 0, `value` is the operand.
    const Field* field = nullptr;
    /// For kPush, the TPID above the TCI. For kNat64, whether the packet has IPv4. For kMeter, the colour so far. For a
    /// header that each entry builds, its expected size. For ESP, whether the association keeps the sequence.
    Bits value = 0;
    Bits mask = 0;
    /// The counter, meter, header or keys.
    Ref<RefCounted> resource{};
    /// Whether each entry builds an EncapHeader, and does not name a resource.
    bool has_own_header = false;
    /// For kWrap and kUnwrap.
    Envelope envelope{};
};

/// One of a pipe's sets of actions, or all that a control pipe's entry does.
struct ActionSetSpec {
    std::vector<ActionSpec> actions;
    /// Empty if each entry has its own.
    std::optional<HeldForward> forward;
    /// Whether each entry is charged for a counter, and for a meter, of its own.
    bool counts = false;
    bool meters = false;
    bool ages = false;
};

}  // namespace softdpu::flow
