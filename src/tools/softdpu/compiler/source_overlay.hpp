// SPDX-License-Identifier: Apache-2.0
// Shows clang edited copies of the files that have a `target update` which it would get wrong. Names and line numbers
// stay, and nothing is written to disk.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace softdpu::tool {

/// A path at which this process and its children find `content`, until they end.
std::string inherited_file(std::string_view content);

/// The flags to add to a compilation. `preprocess` is a command that prints its sources preprocessed, and
/// `preprocessed` are those of them that already are. For a directive that it cannot mend, throws an Error with
/// DOCA_ERROR_NOT_SUPPORTED, whose text starts with the file and the line.
std::vector<std::string> overlay_flags(std::vector<std::string> preprocess,
                                       const std::vector<std::string>& preprocessed);

}  // namespace softdpu::tool
