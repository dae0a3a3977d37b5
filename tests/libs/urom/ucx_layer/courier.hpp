// SPDX-License-Identifier: Apache-2.0
// The command of the test's plugin, which carries a message from one part of its host's memory to another.
#pragma once

#include <cstdint>

namespace softdpu::test {

struct CourierCommand {
    uint64_t from;
    uint64_t to;
    uint64_t length;
    uint64_t counter;  ///< The address of a word to which the length is added afterwards.
    uint8_t handle[256];
    uint8_t key[256];
    uint8_t host_address[2048];
};

}  // namespace softdpu::test
