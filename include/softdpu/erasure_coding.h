/* SPDX-License-Identifier: Apache-2.0 */
/* What softdpu adds to doca_erasure_coding.h. A program that calls it does not link against NVIDIA's SDK. */
#ifndef SOFTDPU_ERASURE_CODING_H_
#define SOFTDPU_ERASURE_CODING_H_

#include <doca_erasure_coding.h>

SOFTDPU_BEGIN_DECLS

/* The kernel that the context's matrices use, such as "avx512-gfni": a static string, or null for a null context. */
DOCA_EXPERIMENTAL const char* softdpu_ec_get_kernel_name(const struct doca_ec* ec);

SOFTDPU_END_DECLS

#endif
