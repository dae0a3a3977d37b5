! SPDX-License-Identifier: Apache-2.0
! An allreduce and a put, through Fortran's module MPI_MODULE.
program bindings
    use MPI_MODULE
    implicit none
    integer, parameter :: n = 100000
    double precision, asynchronous :: values(n), cell(1)
    integer :: ranks, rank, error
    integer(kind=MPI_ADDRESS_KIND) :: bytes = 8, start = 0
#ifdef F08
    type(MPI_Request) :: request
    type(MPI_Win) :: window
#else
    integer :: request, window
#endif
    call MPI_Init(error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    values = 1.5d0
    call MPI_Iallreduce(MPI_IN_PLACE, values, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (any(values /= 1.5d0 * ranks)) error stop "the sum is wrong"
    cell = 0
    call MPI_Win_create(cell, bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Put(values, 1, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), start, 1, MPI_DOUBLE_PRECISION, window, error)
    call MPI_Win_fence(0, window, error)
    if (cell(1) /= values(1)) error stop "the put is wrong"
    call MPI_Win_free(window, error)
    call MPI_Finalize(error)
end program
