module physics
contains
  subroutine step(a, n)
    integer :: n, i
    real :: a(n)
    !$omp parallel do ! @in_module
    do i = 1, n
      a(i) = a(i) + 1
    end do
  end subroutine
end module

subroutine relax(a, n)
  integer :: n, i
  real :: a(n)
  !$omp parallel do schedule(dynamic) ! @external
  do i = 1, n
    a(i) = a(i) / 2
  end do
end subroutine

program heat
  use physics
  real :: a(100)
  !$omp parallel workshare ! @workshare
  a = 2
  !$omp end parallel workshare
  call step(a, 100)
  call step(a, 100)
  call relax(a, 100)
  print *, sum(a)
end program
