/* SPDX-License-Identifier: Apache-2.0 */
/* Facts about the platform that DOCA programs test. */
#ifndef DOCA_CONFIG_H_
#define DOCA_CONFIG_H_

#include <features.h>

#include <doca_build_config.h>

#define DOCA_COMPAT_HELPERS

/* Programs define their own strlcpy and strlcat unless told that the C library has them. */
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 38)
#define DOCA_USE_LIBC_STRING_L_FUNC
#endif

#endif
