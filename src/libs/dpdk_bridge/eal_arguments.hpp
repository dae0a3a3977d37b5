// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <vector>

namespace softdpu::dpdk {

/// Returns the options that EAL needs without a card, then the user's `words` except those that name real devices.
std::vector<std::string> adapt_eal_arguments(std::span<char* const> words);

}  // namespace softdpu::dpdk
