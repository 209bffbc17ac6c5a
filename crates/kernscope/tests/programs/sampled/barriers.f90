! Loops in three branches, which an optimiser ends in one call of the barrier.
subroutine sweep(a, n, way)
  integer :: n, way, j, k
  real(8) :: a(n, n)
  !$omp parallel private(j)
  if (way == 1) then
    !$omp do ! @first
    do k = 1, n
      do j = 1, n
        a(j, k) = a(j, k) + j
      end do
    end do
  else if (way == 2) then
    !$omp do ! @second
    do k = 1, n
      do j = 1, n
        a(j, k) = a(j, k) / k
      end do
    end do
  else
    !$omp do ! @third
    do k = 1, n
      do j = 1, n
        a(j, k) = sqrt(a(j, k))
      end do
    end do
  end if
  !$omp do ! @last
  do k = 1, n
    do j = 1, n
      a(j, k) = a(j, k) * 0.5
    end do
  end do
  call sleep(0)
  !$omp end parallel
end subroutine

program barriers
  real(8) :: a(100, 100) = 1
  integer :: turn
  do turn = 0, 29
    call sweep(a, 100 - command_argument_count(), 1 + mod(turn, 3))
  end do
  print *, a(1, 1)
end program
