// SPDX-License-Identifier: Apache-2.0
// Between `softdpu flow` and a program. The program has a record of kRecordKind, whose "service" it listens on. The
// tool sends one word. For kGraph it gets the parts of a text and then an empty message. For kTrace it gets an empty
// message once packets are traced, and then a message for each.
#pragma once

#include <string_view>

namespace softdpu::flow {

inline constexpr std::string_view kRecordKind = "flow";
inline constexpr std::string_view kGraphRequest = "graph 1";
inline constexpr std::string_view kTraceRequest = "trace 1";

}  // namespace softdpu::flow
