program declared
  use kernscope
  use, intrinsic :: iso_fortran_env
  implicit none
  real :: cells(1000)
  integer :: i
  call kernscope_push("step")
  call kernscope_region_work(flops=5000000000_int64)
  call kernscope_kernel_work(4 * size(cells), 2d3)
  !$omp parallel do
  do i = 1, size(cells)
    cells(i) = i
  end do
  call kernscope_pop()
  print *, cells(7)
end program
