program annotated
  use kernscope
  character(len=20) :: name = "solve"
  call kernscope_push(name) ! @solve
  call kernscope_repetitions(2)
  !$omp parallel
  call sleep(0)
  !$omp end parallel
  call kernscope_pop()
  call kernscope_pause()
  call kernscope_push("paused")
  call kernscope_pop()
  call kernscope_resume()
  print *, "done"
end program
