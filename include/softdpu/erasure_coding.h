/* SPDX-License-Identifier: Apache-2.0 */
/* What softdpu adds to doca_erasure_coding.h. A program that calls it does not link against NVIDIA's SDK. */
#ifndef SOFTDPU_ERASURE_CODING_H_
#define SOFTDPU_ERASURE_CODING_H_

#include <doca_erasure_coding.h>

SOFTDPU_BEGIN_DECLS

/**
 * Returns the name of the kernel that the context's matrices use, such as "avx512-gfni". The string is static. A null
 * context gives null.
 */
DOCA_EXPERIMENTAL const char* softdpu_ec_get_kernel_name(const struct doca_ec* ec);

SOFTDPU_END_DECLS

#endif
