// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <string>
#include <vector>

namespace softdpu::dpdk {

/// What EAL needs on a machine with no card, followed by the user's `words` less those that name real devices.
std::vector<std::string> adapt_eal_arguments(std::span<char* const> words);

}  // namespace softdpu::dpdk
