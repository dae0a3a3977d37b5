// SPDX-License-Identifier: Apache-2.0
// Zeroed memory that the two ends of a connection on one machine share.
#pragma once

#include <sys/mman.h>

#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {

struct Unmapper {
    size_t size;
    void operator()(void* pages) const { ::munmap(pages, size); }
};
using SharedPages = std::unique_ptr<void, Unmapper>;

/// The side that offers leaves the file in `bootstrap.passed_fds`, and the side that answers finds it there.
Status offer_pages(Bootstrap& bootstrap, size_t size, SharedPages& pages);
Status accept_pages(const Bootstrap& bootstrap, size_t size, SharedPages& pages);

}  // namespace softdpu::link
