// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/descriptors.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace softdpu::openmp {

bool has_spare_descriptors(size_t count) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    // The lowest free number is always given out, so the search from the top is short.
    for (rlim_t fd = limit.rlim_cur; fd > 0 && count > 0; --fd) {
        if (::fcntl(static_cast<int>(fd - 1), F_GETFD) < 0) --count;
    }
    return count == 0;
}

bool make_spare_descriptors(size_t count) {
    if (has_spare_descriptors(count)) return true;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, limit.rlim_cur + 2 * count);
    return ::setrlimit(RLIMIT_NOFILE, &limit) == 0 && has_spare_descriptors(count);
}

}  // namespace softdpu::openmp
