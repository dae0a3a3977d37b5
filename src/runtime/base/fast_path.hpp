// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/api.hpp"
#include "runtime/base/branch_hint.hpp"

namespace softdpu {

/// Whether an entry point may skip `api` for work that can neither fail, log nor throw. For a call that only moves a
/// few words, `api`'s stack frame costs more than the work. The entry point therefore leaves `api` to another function,
/// which is not inlined.
template <class... Pointers>
[[gnu::always_inline]] inline bool may_skip_guard(const Pointers*... required) {
    return (usually(required != nullptr) && ...) && usually(api_observer() == nullptr);
}

/// NON_NULL in that other function.
#define NON_NULL_IN(call, ...) (::softdpu::ApiCall::of(call, #__VA_ARGS__, __VA_ARGS__))

}  // namespace softdpu
