/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum softdpu_program_kind {
    /**
     * It can never load a DOCA or UCX library: it needs only the C library and a few like it, and does not look for
     * symbols or libraries at run time.
     */
    SOFTDPU_PROGRAM_PLAIN,
    /** It links libdoca_urom, or exports UCP memory handles as UROM's hosts do. So it needs the UCX layer. */
    SOFTDPU_PROGRAM_UROM,
    /** Anything else, and any doubt. */
    SOFTDPU_PROGRAM_OTHER
};

/** Reads the program's own file, and none of its libraries. Safe in a signal handler and after vfork. */
enum softdpu_program_kind softdpu_program_kind_of(const char* path);

#ifdef __cplusplus
}
#endif
