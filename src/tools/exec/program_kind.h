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
    /**
     * It needs the UCX layer: it links libdoca_urom, exports UCP memory handles as UROM's hosts do, or may load UCC and
     * is told to use UCC's UROM component.
     */
    SOFTDPU_PROGRAM_UROM,
    /** It links EAL, and needs the DPDK bridge in front of that. */
    SOFTDPU_PROGRAM_DPDK,
    /** Anything else, and any doubt. */
    SOFTDPU_PROGRAM_OTHER
};

/**
 * Reads the program's own file, none of its libraries, and `variables`, its environment. Safe in a signal handler and
 * after vfork.
 */
enum softdpu_program_kind softdpu_program_kind_of(const char* path, char* const* variables);

/** The library below lib/ that a program of this kind has at the end of LD_PRELOAD, or null. */
const char* softdpu_extra_preload(enum softdpu_program_kind kind);

#ifdef __cplusplus
}
#endif
