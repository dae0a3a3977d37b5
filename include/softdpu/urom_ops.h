/* SPDX-License-Identifier: Apache-2.0 */
/* Puts, gets, atomics and collectives that UROM workers carry out while the host does something else. The pkg-config
 * module is softdpu-urom-ops, and docs/reference/urom-ops.md is the manual. A group belongs to one thread at a time. */
#ifndef SOFTDPU_UROM_OPS_H_
#define SOFTDPU_UROM_OPS_H_

#include <doca_urom.h>

SOFTDPU_BEGIN_DECLS

/* ---- A group: processes, called ranks, each with a worker and the buffers that operations may touch. */

struct softdpu_urom_group;

#define SOFTDPU_UROM_MAX_RANKS 4096
#define SOFTDPU_UROM_MAX_BUFFERS 256

struct softdpu_urom_buffer {
    /* If null, the group allocates zeroed memory, stores its address here, and frees it at its end. Workers on the same
     * node reach such memory faster. Set it to null again before making another group with it. */
    void* address;
    size_t length;
    /* DOCA_ACCESS_FLAG_LOCAL_READ_WRITE lets this rank's gets and collectives write here. RDMA_READ, RDMA_WRITE and
     * RDMA_ATOMIC let every rank get, put and use atomics. */
    uint32_t access;
};

/* Only `oob` is required. Zero picks each default. */
struct softdpu_urom_config {
    struct doca_urom_domain_oob_coll oob; /* Its index is the rank. It is used only within softdpu_urom_group_create. */
    struct softdpu_urom_buffer* buffers;  /* They must not overlap. */
    size_t buffer_count;
    struct doca_dev* dev;         /* By default the first of the host's functions. */
    uint64_t worker_id;           /* Ranks of a node that give the same id share a worker. By default none do. */
    const doca_cpu_set_t* cpuset; /* Where the worker runs. */
    uint32_t max_requests;        /* A power of two up to 16384; 64 by default. */
    uint32_t timeout_ms;          /* How long a worker may be silent; 10000 by default. */
};

/* All ranks call this together. If it fails on one, it fails on all. */
doca_error_t softdpu_urom_group_create(const struct softdpu_urom_config* config, struct softdpu_urom_group** group);
/* Does not wait for the other ranks, whose operations fail from now on if they need this one. Requests that are still
 * in flight fail the whole group. */
doca_error_t softdpu_urom_group_destroy(struct softdpu_urom_group* group);

/* ---- Each operation returns at once with a request, with AGAIN if there are too many, or with IO_FAILED if the
 * rank's worker has gone. Its own errors come from test and wait. Local memory must lie within one of the rank's
 * buffers, and be left alone until then. */

typedef uint64_t softdpu_urom_request;

/* IN_PROGRESS, or the operation's result, which also ends the request. */
doca_error_t softdpu_urom_test(struct softdpu_urom_group* group, softdpu_urom_request request);
/* Sleeps until there is a result. */
doca_error_t softdpu_urom_wait(struct softdpu_urom_group* group, softdpu_urom_request request);

/* ---- One-sided operations. They are complete when they have taken effect at the target, in any order. Within
 * one rank, a source and a target that overlap are refused, unless they are the same. */

struct softdpu_urom_remote {
    uint32_t rank;
    uint32_t buffer; /* An index into that rank's `buffers`. */
    uint64_t offset;
};

doca_error_t softdpu_urom_put(struct softdpu_urom_group* group, const void* from, struct softdpu_urom_remote to,
                              size_t length, softdpu_urom_request* request);
doca_error_t softdpu_urom_get(struct softdpu_urom_group* group, struct softdpu_urom_remote from, void* to,
                              size_t length, softdpu_urom_request* request);
/* All of this rank's earlier operations end before it, and all later ones begin after it. */
doca_error_t softdpu_urom_fence(struct softdpu_urom_group* group, softdpu_urom_request* request);

/* On an aligned word of `width` bytes, 4 or 8. The word's former value is in *old when the request has ended; `old` may
 * be anywhere, or null. They are atomic against each other and against the atomic instructions of the target's CPU.
 * With a width of 4, values may be signed or unsigned, and *old is zero-extended. */
doca_error_t softdpu_urom_fetch_add(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                                    uint64_t value, uint64_t* old, softdpu_urom_request* request);
doca_error_t softdpu_urom_swap(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                               uint64_t value, uint64_t* old, softdpu_urom_request* request);
doca_error_t softdpu_urom_compare_swap(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                                       uint64_t expected, uint64_t value, uint64_t* old, softdpu_urom_request* request);

/* ---- Collectives, with MPI's meanings. All ranks issue the same ones in the same order. For one in place, let `send`
 * point to where the rank's own data lies in `receive`; any other overlap is refused. */

enum softdpu_urom_type {
    SOFTDPU_UROM_INT8,
    SOFTDPU_UROM_UINT8,
    SOFTDPU_UROM_INT16,
    SOFTDPU_UROM_UINT16,
    SOFTDPU_UROM_INT32,
    SOFTDPU_UROM_UINT32,
    SOFTDPU_UROM_INT64,
    SOFTDPU_UROM_UINT64,
    SOFTDPU_UROM_FLOAT,
    SOFTDPU_UROM_DOUBLE
};

/* Integers wrap around. The logical and bitwise operators are for integers only. */
enum softdpu_urom_op {
    SOFTDPU_UROM_SUM,
    SOFTDPU_UROM_PROD,
    SOFTDPU_UROM_MIN,
    SOFTDPU_UROM_MAX,
    SOFTDPU_UROM_LAND,
    SOFTDPU_UROM_LOR,
    SOFTDPU_UROM_LXOR,
    SOFTDPU_UROM_BAND,
    SOFTDPU_UROM_BOR,
    SOFTDPU_UROM_BXOR
};

doca_error_t softdpu_urom_barrier(struct softdpu_urom_group* group, softdpu_urom_request* request);
doca_error_t softdpu_urom_broadcast(struct softdpu_urom_group* group, void* data, size_t length, uint32_t root,
                                    softdpu_urom_request* request);
/* `receive` counts only at the root. */
doca_error_t softdpu_urom_reduce(struct softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                 enum softdpu_urom_type type, enum softdpu_urom_op op, uint32_t root,
                                 softdpu_urom_request* request);
doca_error_t softdpu_urom_allreduce(struct softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                    enum softdpu_urom_type type, enum softdpu_urom_op op,
                                    softdpu_urom_request* request);
/* `length` is the number of bytes that one rank has for one other. */
doca_error_t softdpu_urom_allgather(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                    softdpu_urom_request* request);
doca_error_t softdpu_urom_alltoall(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                   softdpu_urom_request* request);

/* ---- What this rank's worker has done for it so far. */

struct softdpu_urom_counters {
    uint64_t steps;         /* Messages that its collectives sent. */
    uint64_t bytes_sent;    /* Of data, to other workers, for any operation. */
    uint64_t staging_bytes; /* The memory that data passes through. */
};

doca_error_t softdpu_urom_get_counters(struct softdpu_urom_group* group, struct softdpu_urom_counters* counters);

SOFTDPU_END_DECLS

#endif
