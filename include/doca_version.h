/* SPDX-License-Identifier: Apache-2.0 */
/* The DOCA release that softdpu stands in for. `softdpu --version` prints softdpu's own. */
#ifndef DOCA_VERSION_H_
#define DOCA_VERSION_H_

#include <stddef.h>

#include <doca_compat.h>

#define DOCA_VERSION_MAJOR 3
#define DOCA_VERSION_MINOR 3
#define DOCA_VERSION_PATCH 0
#define DOCA_VERSION_STRING "3.3.0000"

/* A version as one number that orders releases. The last field is a build; release x.y.z starts at build z000. */
#define DOCA_VERSION_CALC_EXACT(x, y, build) (((size_t)(x) << 24) | ((size_t)(y) << 16) | (size_t)(build))
#define DOCA_VERSION_CALC(x, y, z) DOCA_VERSION_CALC_EXACT(x, y, 1000 * (z))
#define DOCA_VERSION_EXACT DOCA_VERSION_CALC_EXACT(DOCA_VERSION_MAJOR, DOCA_VERSION_MINOR, DOCA_VERSION_PATCH)
#define DOCA_VERSION_OFFICIAL DOCA_VERSION_CALC(DOCA_VERSION_MAJOR, DOCA_VERSION_MINOR, DOCA_VERSION_PATCH)
#define DOCA_VERSION_LTE_CURRENT(x, y, z) (DOCA_VERSION_OFFICIAL >= DOCA_VERSION_CALC(x, y, z))
#define DOCA_VERSION_EQ_CURRENT(x, y, z) (DOCA_VERSION_OFFICIAL == DOCA_VERSION_CALC(x, y, z))

SOFTDPU_BEGIN_DECLS

/** Gives the DOCA version of the library that is loaded, as a static string. */
DOCA_EXPERIMENTAL const char* doca_version_runtime(void);

/** Gives the DOCA version of the headers that the caller was compiled with, as a static string. */
static inline const char* doca_version(void) { return DOCA_VERSION_STRING; }

SOFTDPU_END_DECLS

#endif
