// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

namespace softdpu::bench {

/// The seconds for one message of the test that `flags` name, with UCX_TLS as `transports` unless that is null.
std::optional<double> ucx_perftest_seconds(const char* transports, const std::string& flags);

}  // namespace softdpu::bench
