! The second of two threads has 50 ms more in each step, and then both queue for a lock.
program teams
  use omp_lib
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
  integer :: step, ignored
  integer(omp_lock_kind) :: lock

  call omp_init_lock(lock)
  do step = 1, 20
    !$omp parallel num_threads(2) private(ignored)
    ignored = usleep(10000 + 50000 * omp_get_thread_num())
    !$omp barrier
    call omp_set_lock(lock)
    ignored = usleep(10000)
    call omp_unset_lock(lock)
    !$omp end parallel
  end do
end program
