/* SPDX-License-Identifier: Apache-2.0 */
/* What softdpu adds to doca_error.h. A program that calls it does not link against NVIDIA's SDK. */
#ifndef SOFTDPU_ERROR_H_
#define SOFTDPU_ERROR_H_

#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

/**
 * Gives the reason for the calling thread's most recent failure, in the words of the log, whatever the log level.
 * Inside a task's error callback, it is the reason for that task's failure. A call that succeeds does not clear it.
 *
 * Returns an empty string if the thread has had no failure, and never null. The string belongs to the library, and is
 * valid until the thread's next DOCA call. Its wording may change between releases. Legal at any time; does not
 * allocate.
 */
DOCA_EXPERIMENTAL const char* softdpu_last_error(void);

SOFTDPU_END_DECLS

#endif
