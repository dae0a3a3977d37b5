/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Whether the program can never load a DOCA or UCX library: it needs only the C library and a few like it, and does not
 * look for symbols or libraries at run time. False in any doubt. Safe in a signal handler and after vfork.
 */
bool softdpu_is_plain_program(const char* path);

#ifdef __cplusplus
}
#endif
