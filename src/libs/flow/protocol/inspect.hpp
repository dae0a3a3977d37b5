// SPDX-License-Identifier: Apache-2.0
// The protocol between `softdpu flow` and a program. The program publishes a record of kRecordKind, and listens on its
// "service". The tool sends one request. A graph comes back in parts, ended by an empty message. A trace begins with an
// empty message once tracing is on, and then has one message for each packet.
#pragma once

#include <string_view>

namespace softdpu::flow {

inline constexpr std::string_view kRecordKind = "flow";
inline constexpr std::string_view kGraphRequest = "graph 1";
inline constexpr std::string_view kTraceRequest = "trace 1";

}  // namespace softdpu::flow
