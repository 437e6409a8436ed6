! What call_cost.c does for "blocking", through the mpi module.
program fortran_cost
  use iso_c_binding, only: c_int
  use mpi
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer, parameter :: bursts = 41, calls = 20000
  integer :: burst, pair, got, error
  double precision :: began, seconds(bursts)

  call MPI_Init(error)
  do burst = 1, bursts
    call usleep(25000)
    began = MPI_Wtime()
    do pair = 1, calls / 2
      call MPI_Send(pair, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, error)
      call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end do
    seconds(burst) = MPI_Wtime() - began
  end do
  do burst = 1, (bursts - 1) / 2
    seconds(minloc(seconds, 1)) = huge(began)
  end do
  print '(a, f0.2)', 'nanoseconds ', minval(seconds) * 1d9 / calls
  call MPI_Finalize(error)
end program
