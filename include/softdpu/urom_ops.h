/* SPDX-License-Identifier: Apache-2.0 */
/* Puts, gets, atomics and collectives that UROM workers carry out while the host does something else. The pkg-config
 * module is softdpu-urom-ops, and docs/reference/urom-ops.md is the manual. A group and its subgroups belong to one
 * thread at a time. "Local memory" must lie within one of the rank's buffers, unless softdpu_urom_allow_any_memory was
 * called, and be left alone until the request ends. */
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
 * Makes a group of some of `parent`'s ranks; free it with softdpu_urom_group_destroy. `ranks` lists them in their new
 * order, and includes the caller. Each of them calls this whenever it likes, and waits for no other. They give the same
 * list and the same `id`, which is not 0 and which no other subgroup of one of them has ever had. A subgroup has its
 * own order of collectives, buffers and locks, and shares the worker, the requests and the local memory. INVALID_VALUE
 * for a bad list or id, or if `parent` is a subgroup itself; IO_FAILED if the group has failed.
 */
doca_error_t softdpu_urom_subgroup_create(struct softdpu_urom_group* parent, const uint32_t* ranks, uint32_t count,
                                          uint64_t id, struct softdpu_urom_group** group);

/**
 * Leaves the group and frees it, with the memory that it allocated. It does not wait for the other ranks, whose
 * operations fail from then on if they need this one. Requests that are still in flight fail the whole group. IN_USE if
 * it still has subgroups.
 */
doca_error_t softdpu_urom_group_destroy(struct softdpu_urom_group* group);

/**
 * Whether every rank's daemon exposes the operation with this name, such as "put" or "allreduce". Returns SUCCESS or
 * NOT_SUPPORTED, and INVALID_VALUE for a name that `doca_urom_daemon --help` does not list.
 */
doca_error_t softdpu_urom_is_exposed(const struct softdpu_urom_group* group, const char* operation);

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

/**
 * As softdpu_urom_test, for whichever request of the group and its subgroups has a result. That one is stored in
 * `request`, which is 0 with IN_PROGRESS.
 */
doca_error_t softdpu_urom_test_any(struct softdpu_urom_group* group, softdpu_urom_request* request);

/**
 * Gives a descriptor that becomes readable when a request may have a result, for a program that sleeps in `poll`
 * itself. Call this before each sleep, and test afterwards. Sleep no longer than a quarter of `timeout_ms`, since only
 * a test notices a silent worker. AGAIN if a request has a result already.
 */
doca_error_t softdpu_urom_arm(struct softdpu_urom_group* group, int* fd);

/* ---- Memory that comes and goes */

/**
 * From now on, the local memory of this rank's operations may be anywhere in the process, with no registration. This
 * gives the rank's own worker access to all of it. Other ranks still reach only the buffers. IO_FAILED if the worker
 * has gone.
 */
doca_error_t softdpu_urom_allow_any_memory(struct softdpu_urom_group* group);

/**
 * Allocates zeroed memory that the node's workers reach faster, as a buffer or as local memory; free it with
 * softdpu_urom_memory_free. It belongs to no group, and takes a file descriptor. Any thread may call this.
 * INVALID_VALUE for a length of 0; NO_MEMORY.
 */
doca_error_t softdpu_urom_memory_alloc(size_t length, void** address);

/** Frees such memory, which no buffer or request may still use. NOT_FOUND, without a log line, for other addresses. */
doca_error_t softdpu_urom_memory_free(void* address);

/**
 * Starts adding a buffer on every rank, and stores its index, which is the same on all. This is a collective. The
 * buffer may be empty, or overlap others; use it once the request has ended. INVALID_VALUE for a bad buffer; AGAIN if
 * too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_buffer_add(struct softdpu_urom_group* group, struct softdpu_urom_buffer* buffer,
                                     uint32_t* index, softdpu_urom_request* request);

/**
 * Starts removing a buffer that softdpu_urom_buffer_add made. This is a collective, which follows the rank's earlier
 * operations. Once the request has ended, no worker touches the buffer, and what the group allocated is freed. The
 * index is never used again. INVALID_VALUE for any other index; AGAIN if too many requests are open; IO_FAILED if the
 * rank's worker has gone.
 */
doca_error_t softdpu_urom_buffer_remove(struct softdpu_urom_group* group, uint32_t index,
                                        softdpu_urom_request* request);

/* ---- One-sided operations */

/** A place in one of a rank's buffers. */
struct softdpu_urom_remote {
    uint32_t rank;
    uint32_t buffer; /**< An index into that rank's `buffers`, or one from softdpu_urom_buffer_add. */
    uint64_t offset;
};

/**
 * Starts copying `length` bytes to a buffer that allows RDMA_WRITE. The request ends once they are there, in any order
 * with other operations. Within one rank, the two ranges must be the same or not overlap. AGAIN if too many requests
 * are open; IO_FAILED if the rank's worker has gone.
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

/** `count` blocks of `length` bytes in a rank's buffer, which start `stride` bytes apart and do not overlap. */
struct softdpu_urom_blocks {
    struct softdpu_urom_remote first;
    uint64_t count;
    uint64_t length;
    uint64_t stride; /**< Ignored for a single block. */
};

/** As softdpu_urom_put, but scatters contiguous local memory over the blocks. */
doca_error_t softdpu_urom_put_blocks(struct softdpu_urom_group* group, const void* from, struct softdpu_urom_blocks to,
                                     softdpu_urom_request* request);

/** As softdpu_urom_get, but gathers the blocks into contiguous local memory. */
doca_error_t softdpu_urom_get_blocks(struct softdpu_urom_group* group, struct softdpu_urom_blocks from, void* to,
                                     softdpu_urom_request* request);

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

/**
 * A reduction's operator, as in MPI. Integers wrap around. The logical and bitwise operators are for integers only. MIN
 * and MAX give NaN if any operand is NaN, and count -0 as less than +0.
 */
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
    SOFTDPU_UROM_BXOR,
    /* For softdpu_urom_accumulate only: */
    SOFTDPU_UROM_REPLACE = 16,
    SOFTDPU_UROM_NO_OP,        /**< Only fetches. */
    SOFTDPU_UROM_REPLACE_EQUAL /**< For one element. `from` has two: the new value, and the bits that it may replace. */
};

/**
 * Starts combining the contiguous elements at `from` into the blocks, in a buffer that allows RDMA_ATOMIC. Unless `old`
 * is null, that local memory receives the former elements. Each element changes atomically against other accumulates,
 * but not against the atomics above. One rank's accumulates take effect in their order. AGAIN if too many requests are
 * open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_accumulate(struct softdpu_urom_group* group, const void* from, struct softdpu_urom_blocks to,
                                     enum softdpu_urom_type type, enum softdpu_urom_op op, void* old,
                                     softdpu_urom_request* request);

/** What softdpu_urom_lock does. */
enum softdpu_urom_lock_action { SOFTDPU_UROM_LOCK_SHARED, SOFTDPU_UROM_LOCK_EXCLUSIVE, SOFTDPU_UROM_UNLOCK };

#define SOFTDPU_UROM_LOCKS 16

/**
 * Starts taking or releasing one of the SOFTDPU_UROM_LOCKS readers-writer locks that `rank`'s worker keeps for the
 * group. The request ends once that is done. A lock orders no operations by itself, so end them before unlocking.
 * Taking a lock twice, or releasing one that is not held, ends the request with BAD_STATE. AGAIN if too many requests
 * are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_lock(struct softdpu_urom_group* group, uint32_t rank, uint32_t lock,
                               enum softdpu_urom_lock_action action, softdpu_urom_request* request);

/* ---- Collectives */

/**
 * Starts a barrier, which ends once every rank has issued it. Every rank must issue the same collectives in the same
 * order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_barrier(struct softdpu_urom_group* group, softdpu_urom_request* request);

/**
 * Starts copying `length` bytes from the root's `data` to every other rank's. Every rank must issue the same
 * collectives in the same order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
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
 * the same order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_allreduce(struct softdpu_urom_group* group, const void* send, void* receive, size_t count,
                                    enum softdpu_urom_type type, enum softdpu_urom_op op,
                                    softdpu_urom_request* request);

/**
 * Starts gathering `length` bytes of every rank's `send` into every rank's `receive`, in the order of the ranks. To
 * work in place, point `send` to this rank's part of `receive`; any other overlap is refused. Every rank must issue the
 * same collectives in the same order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_allgather(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                    softdpu_urom_request* request);

/**
 * Starts an exchange of blocks of `length` bytes: block j of rank i's `send` becomes block i of rank j's `receive`. To
 * work in place, pass the same pointer twice; any other overlap is refused. Every rank must issue the same collectives
 * in the same order. AGAIN if too many requests are open; IO_FAILED if the rank's worker has gone.
 */
doca_error_t softdpu_urom_alltoall(struct softdpu_urom_group* group, const void* send, void* receive, size_t length,
                                   softdpu_urom_request* request);

/** One rank's part of a collective's local memory: `length` bytes at `offset` from its pointer. */
struct softdpu_urom_part {
    int64_t offset;
    uint64_t length;
};

/**
 * As softdpu_urom_allgather, with a part of `receive` for each rank. The ranks give the same lengths, and each sends as
 * many bytes as its own part has. `parts` is copied.
 */
doca_error_t softdpu_urom_allgatherv(struct softdpu_urom_group* group, const void* send, void* receive,
                                     const struct softdpu_urom_part* parts, softdpu_urom_request* request);

/**
 * As softdpu_urom_alltoall, with a part of `send` and one of `receive` for each rank. Both lists are copied. To work in
 * place, pass the same pointer and list twice. Only ranks that exchange data wait for each other, and a rank whose
 * parts are all empty may leave the call out.
 */
doca_error_t softdpu_urom_alltoallv(struct softdpu_urom_group* group, const void* send,
                                    const struct softdpu_urom_part* send_parts, void* receive,
                                    const struct softdpu_urom_part* receive_parts, softdpu_urom_request* request);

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
