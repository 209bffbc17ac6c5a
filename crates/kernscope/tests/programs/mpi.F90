! MPI's sorts of call, through each of Fortran's three bindings.
program ring
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 2008
  type(MPI_Request) :: request
  type(MPI_File) :: file
  type(MPI_Win) :: window
#else
  integer :: request, file, window
#endif
  integer :: rank, ranks, next, previous, step, total, error
  integer, volatile :: got
  ! MPICH 4.0 misplaces a window that is not aligned to 16 bytes, as the heap is.
  integer, volatile, allocatable :: exposed(:)
  integer(MPI_ADDRESS_KIND) :: bytes = 16, start = 0
  integer(MPI_OFFSET_KIND) :: offset

  allocate(exposed(4))
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  next = mod(rank + 1, ranks)
  previous = mod(rank + ranks - 1, ranks)
  do step = 1, 3
    call MPI_Irecv(got, 1, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, request, error) ! @irecv
    call MPI_Send(rank, 1, MPI_INTEGER, next, 0, MPI_COMM_WORLD, error) ! @send
    call MPI_Wait(request, MPI_STATUS_IGNORE, error) ! @wait
  end do
  call MPI_Sendrecv(next, 1, MPI_INTEGER, next, 1, got, 1, MPI_INTEGER, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! @sendrecv
  call MPI_Win_create(exposed, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  call MPI_Win_fence(0, window, error)
  call MPI_Put(got, 1, MPI_INTEGER, next, start, 1, MPI_INTEGER, window, error) ! @put
  call MPI_Win_fence(0, window, error)
  call MPI_Win_free(window, error)
  offset = 4 * rank
  call MPI_File_open(MPI_COMM_WORLD, 'numbers', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error) ! @open
  call MPI_File_write_at_all(file, offset, exposed, 1, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  got = exposed(1) + 10
  call MPI_Allreduce(got, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! @allreduce
  if (rank == 0) print '(i0)', total
  call MPI_Finalize(error)
end program
