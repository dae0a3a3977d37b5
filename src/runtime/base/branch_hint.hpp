// SPDX-License-Identifier: Apache-2.0
// [[likely]] for one term of a condition. A small task's time goes mostly to the branches that it takes, and the
// compiler guesses that a pointer is not null and that numbers differ.
#pragma once

namespace softdpu {

[[gnu::always_inline]] inline bool usually(bool condition) {
    return __builtin_expect(static_cast<long>(condition), 1) != 0;
}
[[gnu::always_inline]] inline bool seldom(bool condition) {
    return __builtin_expect(static_cast<long>(condition), 0) != 0;
}

}  // namespace softdpu
