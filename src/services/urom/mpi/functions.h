/* SPDX-License-Identifier: Apache-2.0 */
/* The MPI functions that softdpu intercepts, each with its number of arguments. */
#pragma once

/* clang-format off */
/* Those that MPI 4 also has with large counts, as NAME_c. */
#define SOFTDPU_MPI_COUNTED_FUNCTIONS(X) \
    X(Allreduce, 6) X(Iallreduce, 7) X(Reduce, 7) X(Ireduce, 8) X(Bcast, 5) X(Ibcast, 6) \
    X(Allgather, 7) X(Iallgather, 8) X(Allgatherv, 8) X(Iallgatherv, 9) \
    X(Alltoall, 7) X(Ialltoall, 8) X(Alltoallv, 9) X(Ialltoallv, 10) \
    X(Win_create, 6) X(Win_allocate, 6) \
    X(Put, 8) X(Rput, 9) X(Get, 8) X(Rget, 9) X(Accumulate, 9) X(Raccumulate, 10) \
    X(Get_accumulate, 12) X(Rget_accumulate, 13)

/* Those that are never offloaded, and are only counted for the report. */
#define SOFTDPU_MPI_UNSUPPORTED_FUNCTIONS(X) \
    X(Gather, 8) X(Igather, 9) X(Gatherv, 9) X(Igatherv, 10) X(Scatter, 8) X(Iscatter, 9) X(Scatterv, 9) \
    X(Iscatterv, 10) X(Alltoallw, 9) X(Ialltoallw, 10) X(Reduce_scatter, 6) X(Ireduce_scatter, 7) \
    X(Reduce_scatter_block, 6) X(Ireduce_scatter_block, 7) X(Scan, 6) X(Iscan, 7) X(Exscan, 6) X(Iexscan, 7) \
    X(Win_create_dynamic, 3) X(Win_allocate_shared, 6)

/* Those that give a new communicator as their last argument, and do not copy attributes. */
#define SOFTDPU_MPI_CONSTRUCTORS(X) \
    X(Comm_split, 4) X(Comm_split_type, 5) X(Comm_create, 3) X(Comm_create_group, 4) X(Cart_create, 6) \
    X(Cart_sub, 3) X(Graph_create, 6) X(Dist_graph_create, 9) X(Dist_graph_create_adjacent, 10) X(Intercomm_merge, 3)

#define SOFTDPU_MPI_FUNCTIONS(X) \
    X(Barrier, 1) X(Ibarrier, 2) SOFTDPU_MPI_COUNTED_FUNCTIONS(X) X(Fetch_and_op, 7) X(Compare_and_swap, 7) \
    SOFTDPU_MPI_UNSUPPORTED_FUNCTIONS(X) SOFTDPU_MPI_CONSTRUCTORS(X) \
    X(Init, 2) X(Init_thread, 4) X(Alloc_mem, 3) X(Free_mem, 1) \
    X(Wait, 2) X(Waitall, 3) X(Waitany, 4) X(Waitsome, 5) \
    X(Test, 3) X(Testall, 4) X(Testany, 5) X(Testsome, 5) X(Request_get_status, 3) \
    X(Win_free, 1) X(Win_get_attr, 4) X(Win_fence, 2) X(Win_sync, 1) \
    X(Win_lock, 4) X(Win_unlock, 2) X(Win_lock_all, 2) X(Win_unlock_all, 1) \
    X(Win_flush, 2) X(Win_flush_all, 1) X(Win_flush_local, 2) X(Win_flush_local_all, 1) \
    X(Win_post, 3) X(Win_start, 3) X(Win_complete, 1) X(Win_wait, 1) X(Win_test, 2)
/* clang-format on */

/*
 * What a module exports. `name` lacks the prefix MPI_, and `own` is the MPI library's function, or null if it has none.
 * Returns the function to call in its place.
 */
typedef void* softdpu_mpi_bind_function(const char* name, void* own);
