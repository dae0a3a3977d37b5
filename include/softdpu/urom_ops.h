/* SPDX-License-Identifier: Apache-2.0 */
/* Puts, gets, atomics and collectives that UROM workers carry out while the host does something else. The pkg-config
 * module is softdpu-urom-ops, and docs/reference/urom-ops.md is the manual. A group belongs to one thread at a time. */
#ifndef SOFTDPU_UROM_OPS_H_
#define SOFTDPU_UROM_OPS_H_

#include <doca_urom.h>

SOFTDPU_BEGIN_DECLS

/* ---- Groups */

/** A set of processes, called ranks, each with a worker and the buffers that operations may touch. */
struct softdpu_urom_group;

#define SOFTDPU_UROM_MAX_RANKS 4096
#define SOFTDPU_UROM_MAX_BUFFERS 256

/** Memory of this rank's that operations may touch. */
struct softdpu_urom_buffer {
    /**
     * If null, the group allocates zeroed memory, stores its address here, and frees it at its end. Workers on the same
     * node reach such memory faster. Set it to null again before making another group with it.
     */
    void* address;
    size_t length;
    /**
     * DOCA_ACCESS_FLAG_LOCAL_READ_WRITE lets this rank's gets and collectives write here. RDMA_READ, RDMA_WRITE and
     * RDMA_ATOMIC let every rank get, put and use atomics.
     */
    uint32_t access;
};

/** The settings of one rank. Only `oob` is required, and zero picks each default. */
struct softdpu_urom_config {
    struct doca_urom_domain_oob_coll oob; /**< Its index is the rank. Only softdpu_urom_group_create uses it. */
    struct softdpu_urom_buffer* buffers;  /**< They must not overlap. */
    size_t buffer_count;
    struct doca_dev* dev;         /**< By default the first of the host's functions. */
    uint64_t worker_id;           /**< Ranks of a node that give the same id share a worker. By default none do. */
    const doca_cpu_set_t* cpuset; /**< Where the worker runs. */
    uint32_t max_requests;        /**< A power of two up to 16384; 64 by default. */
    uint32_t timeout_ms;          /**< How long a worker may be silent; 10000 by default. */
};

/**
 * Starts this rank's worker and joins the group; free it with softdpu_urom_group_destroy. All ranks call this together,
 * and if it fails on one it fails on all. INVALID_VALUE for a bad setting or buffer; NOT_PERMITTED without a daemon;
 * INITIALIZATION if the daemon starts no worker; NOT_SUPPORTED if it lacks this plugin or its messages are too small;
 * NOT_CONNECTED for ranks on several machines without UCX_NET_DEVICES; IO_FAILED if a worker dies meanwhile.
 */
doca_error_t softdpu_urom_group_create(const struct softdpu_urom_config* config, struct softdpu_urom_group** group);

/**
 * Leaves the group and frees it, with the memory that it allocated. It does not wait for the other ranks, whose
 * operations fail from then on if they need this one. Requests that are still in flight fail the whole group.
 */
doca_error_t softdpu_urom_group_destroy(struct softdpu_urom_group* group);

/* ---- Requests */

/** Names an operation that has started. It is open until softdpu_urom_test or softdpu_urom_wait gives its result. */
typedef uint64_t softdpu_urom_request;

/** Gives IN_PROGRESS, or else ends the request and gives its result, as softdpu_urom_wait does. */
doca_error_t softdpu_urom_test(struct softdpu_urom_group* group, softdpu_urom_request request);

/**
 * Sleeps until the operation has a result, ends the request, and gives the result. INVALID_VALUE for bad arguments of
 * the operation, collectives that differ between ranks, or a request that is not open; NOT_PERMITTED if a buffer lacks
 * the access; NOT_SUPPORTED if a daemon withholds the operation; IO_FAILED if a rank or worker was lost, which fails
 * the group.
 */
doca_error_t softdpu_urom_wait(struct softdpu_urom_group* group, softdpu_urom_request request);

/* ---- One-sided operations */

/** A place in one of a rank's buffers. */
struct softdpu_urom_remote {
    uint32_t rank;
    uint32_t buffer; /**< An index into that rank's `buffers`. */
    uint64_t offset;
};

/**
 * Starts copying `length` bytes to a buffer that allows RDMA_WRITE. The request ends once they are there, in any order
 * with other operations. Local memory must lie within one of the rank's buffers, and be left alone until the request
 * ends. Within one rank, the two ranges must be the same or not overlap. AGAIN if too many requests are open; IO_FAILED
 * if the rank's worker has gone.
 */
doca_error_t softdpu_urom_put(struct softdpu_urom_group* group, const void* from, struct softdpu_urom_remote to,
                              size_t length, softdpu_urom_request* request);

/**
 * Starts copying `length` bytes from a buffer that allows RDMA_READ, to one of this rank's that allows
 * LOCAL_READ_WRITE. Otherwise as softdpu_urom_put.
 */
doca_error_t softdpu_urom_get(struct softdpu_urom_group* group, struct softdpu_urom_remote from, void* to,
                              size_t length, softdpu_urom_request* request);

/**
 * Starts a fence: this rank's earlier operations end before it, and its later ones begin after it. AGAIN if too many
 * requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_fence(struct softdpu_urom_group* group, softdpu_urom_request* request);

/**
 * Starts adding `value` to an aligned word of 4 or 8 bytes, in a buffer that allows RDMA_ATOMIC. This is atomic against
 * other atomics, and against the atomic instructions of the target's CPU. `old` may be anywhere, or null; it holds the
 * word's former value once the request has ended. With a `width` of 4, values may be signed or unsigned, and `*old` is
 * zero-extended. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_fetch_add(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                                    uint64_t value, uint64_t* old, softdpu_urom_request* request);

/** Starts storing `value` in the word, atomically. Otherwise as softdpu_urom_fetch_add. */
doca_error_t softdpu_urom_swap(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                               uint64_t value, uint64_t* old, softdpu_urom_request* request);

/** Starts storing `value` in the word if that equals `expected`, atomically. Otherwise as softdpu_urom_fetch_add. */
doca_error_t softdpu_urom_compare_swap(struct softdpu_urom_group* group, struct softdpu_urom_remote word, size_t width,
                                       uint64_t expected, uint64_t value, uint64_t* old, softdpu_urom_request* request);

/* ---- Collectives */

/** The type of a reduction's elements. */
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

/** A reduction's operator, as in MPI. Integers wrap around. The logical and bitwise operators are for integers only. */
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

/**
 * Starts a barrier, which ends once every rank has issued it. Every rank must issue the same collectives in the same
 * order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_barrier(struct softdpu_urom_group* group, softdpu_urom_request* request);

/**
 * Starts copying `length` bytes from the root's `data` to every other rank's. Every rank must issue the same
 * collectives in the same order. Local memory must lie within one of the rank's buffers, and be left alone until the
 * request ends. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_broadcast(struct softdpu_urom_group* group, void* data, size_t length, uint32_t root,
                                    softdpu_urom_request* request);

/** Does what softdpu_urom_allreduce does, but only `root` gets the result. The other ranks' `receive` is ignored. */
doca_error_t softdpu_urom_reduce(struct softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                 enum softdpu_urom_type type, enum softdpu_urom_op op, uint32_t root,
                                 softdpu_urom_request* request);

/**
 * Starts combining `count` elements of every rank's `send` with `op`; all ranks get the same bits in `receive`. To work
 * in place, pass the same pointer twice; any other overlap is refused. Every rank must issue the same collectives in
 * the same order. Local memory must lie within one of the rank's buffers, and be left alone until the request ends.
 * AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_allreduce(struct softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                    enum softdpu_urom_type type, enum softdpu_urom_op op,
                                    softdpu_urom_request* request);

/**
 * Starts gathering `length` bytes of every rank's `send` into every rank's `receive`, in the order of the ranks. To
 * work in place, point `send` to this rank's part of `receive`; any other overlap is refused. Every rank must issue the
 * same collectives in the same order. Local memory must lie within one of the rank's buffers, and be left alone until
 * the request ends. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_allgather(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                    softdpu_urom_request* request);

/**
 * Starts an exchange of blocks of `length` bytes: block j of rank i's `send` becomes block i of rank j's `receive`. To
 * work in place, pass the same pointer twice; any other overlap is refused. Every rank must issue the same collectives
 * in the same order. Local memory must lie within one of the rank's buffers, and be left alone until the request ends.
 * AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_alltoall(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                   softdpu_urom_request* request);

/* ---- Counters */

/** What this rank's worker has done for it so far. */
struct softdpu_urom_counters {
    uint64_t steps;         /**< Messages that its collectives sent. */
    uint64_t bytes_sent;    /**< Data sent to other workers, for any operation. */
    uint64_t staging_bytes; /**< The memory that data passes through. */
};

/**
 * Asks this rank's worker for its counters, and waits for them. IO_FAILED if it has gone or does not answer in time.
 */
doca_error_t softdpu_urom_get_counters(struct softdpu_urom_group* group, struct softdpu_urom_counters* counters);

SOFTDPU_END_DECLS

#endif
