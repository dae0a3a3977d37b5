// SPDX-License-Identifier: Apache-2.0
// A command queue takes several file descriptors at each end, so 255 queues need more than the usual soft limit.
#pragma once

#include <cstddef>

namespace softdpu::openmp {

/// Whether `count` more descriptors can be opened.
bool has_spare_descriptors(size_t count);

/// Answers as `has_spare_descriptors`, after raising the soft limit if that is needed and allowed.
bool make_spare_descriptors(size_t count);

}  // namespace softdpu::openmp
