/* SPDX-License-Identifier: Apache-2.0 */
/* Lets the ranks of an MPI communicator find each other's UROM workers. */
#ifndef MPI_OOB_H_
#define MPI_OOB_H_

#include <doca_urom.h>
#include <mpi.h>

/* The exchanges happen only while a group is made, so they may as well block. */
static inline doca_error_t mpi_oob_allgather(void* send, void* receive, size_t size, void* comm, void** request) {
    *request = comm;
    return MPI_Allgather(send, (int)size, MPI_BYTE, receive, (int)size, MPI_BYTE, *(MPI_Comm*)comm) == MPI_SUCCESS
               ? DOCA_SUCCESS
               : DOCA_ERROR_IO_FAILED;
}

static inline doca_error_t mpi_oob_done(void* request) {
    (void)request;
    return DOCA_SUCCESS;
}

static inline struct doca_urom_domain_oob_coll mpi_oob(MPI_Comm* comm) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(*comm, &rank);
    MPI_Comm_size(*comm, &size);
    struct doca_urom_domain_oob_coll oob = {mpi_oob_allgather, mpi_oob_done,  mpi_oob_done, comm,
                                            (uint32_t)size,    (uint32_t)rank};
    return oob;
}

#endif
