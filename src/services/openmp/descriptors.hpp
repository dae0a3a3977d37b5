// SPDX-License-Identifier: Apache-2.0
// A lane takes several file descriptors at each end, and 255 lanes take more than the usual soft limit.
#pragma once

#include <cstddef>

namespace softdpu::openmp {

/// Whether this many more can be opened.
bool has_spare_descriptors(size_t count);

/// The same, after raising the soft limit if that is needed and allowed.
bool make_spare_descriptors(size_t count);

}  // namespace softdpu::openmp
