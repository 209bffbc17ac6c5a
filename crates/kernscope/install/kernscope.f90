! Regions for kernscope. MIT OR Apache-2.0.
!
! Compile this file with the program; there is nothing to link (but -ldl before glibc 2.34).
! Outside `kernscope run` the calls do nothing. A region's line comes from the stack, so use -g.
module kernscope
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: kernscope_push, kernscope_pop, kernscope_repetitions, kernscope_pause, kernscope_resume
  public :: kernscope_kernel_work, kernscope_region_work

  ! The start of the library's table, as in kernscope.h.
  type, bind(c) :: interface_table
    integer(c_size_t) :: size
    type(c_funptr) :: begin, end, pop, repeat, pause, resume, unused(7), kernel_work, region_work
  end type

  abstract interface
    type(c_ptr) function get_table() bind(c)
      import
    end function
    integer(c_int64_t) function begin_scope(source, sort, label, length) bind(c)
      import
      type(c_ptr), value :: source
      integer(c_int32_t), value :: sort
      character(kind=c_char) :: label(*)
      integer(c_size_t), value :: length
    end function
    subroutine with_count(count) bind(c)
      import
      integer(c_int64_t), value :: count
    end subroutine
    subroutine with_work(bytes, flops) bind(c)
      import
      integer(c_int64_t), value :: bytes, flops
    end subroutine
    subroutine with_work_and_task(bytes, flops, running_task) bind(c)
      import
      integer(c_int64_t), value :: bytes, flops
      type(c_funptr), value :: running_task
    end subroutine
    subroutine with_nothing() bind(c)
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(handle, name) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char) :: name(*)
    end function
  end interface

  integer(c_int32_t), parameter :: pushed = 3
  ! Threads that race to set these set them alike.
  type(interface_table), pointer, volatile :: recorder => null()
  logical, volatile :: has_looked = .false.

contains

  logical function is_recording()
    type(c_funptr) :: symbol
    type(c_ptr) :: address
    procedure(get_table), pointer :: get
    if (.not. has_looked) then
      symbol = dlsym(c_null_ptr, "kernscope_get_interface" // c_null_char)
      if (c_associated(symbol)) then
        call c_f_procpointer(symbol, get)
        address = get()
        if (c_associated(address)) call c_f_pointer(address, recorder)
      end if
      has_looked = .true.
    end if
    is_recording = associated(recorder)
  end function

  subroutine call_plain(address)
    type(c_funptr), value :: address
    procedure(with_nothing), pointer :: function
    call c_f_procpointer(address, function)
    call function()
  end subroutine

  ! Begins a region. Trailing blanks are no part of its name.
  subroutine kernscope_push(name)
    character(len=*), intent(in) :: name
    procedure(begin_scope), pointer :: begin
    integer(c_int64_t) :: token
    if (.not. is_recording()) return
    call c_f_procpointer(recorder%begin, begin)
    token = begin(c_null_ptr, pushed, name, len_trim(name, c_size_t))
  end subroutine

  ! Ends this thread's innermost region.
  subroutine kernscope_pop()
    if (is_recording()) call call_plain(recorder%pop)
  end subroutine

  ! Says that the open region repeats its work `count` times.
  subroutine kernscope_repetitions(count)
    integer, intent(in) :: count
    procedure(with_count), pointer :: add
    if (.not. is_recording()) return
    call c_f_procpointer(recorder%repeat, add)
    call add(int(max(count, 0), c_int64_t))
  end subroutine

  ! Says what this thread's next kernel moves and computes. Each is an integer or a real.
  subroutine kernscope_kernel_work(bytes, flops)
    class(*), intent(in), optional :: bytes, flops
    procedure(with_work_and_task), pointer :: declare
    if (.not. takes_work()) return
    call c_f_procpointer(recorder%kernel_work, declare)
    call declare(amount(bytes), amount(flops), c_null_funptr)
  end subroutine

  ! Adds to what this call of the open region does.
  subroutine kernscope_region_work(bytes, flops)
    class(*), intent(in), optional :: bytes, flops
    procedure(with_work), pointer :: declare
    if (.not. takes_work()) return
    call c_f_procpointer(recorder%region_work, declare)
    call declare(amount(bytes), amount(flops))
  end subroutine

  ! An older library's table ends sooner.
  logical function takes_work()
    type(interface_table) :: whole
    takes_work = is_recording()
    if (takes_work) takes_work = recorder%size >= c_sizeof(whole)
  end function

  integer(c_int64_t) function amount(number)
    class(*), intent(in), optional :: number
    amount = 0
    if (.not. present(number)) return
    select type (number)
    type is (integer(c_int32_t))
      amount = number
    type is (integer(c_int64_t))
      amount = number
    type is (real(c_float))
      amount = int(number, c_int64_t)
    type is (real(c_double))
      amount = int(number, c_int64_t)
    end select
  end function

  subroutine kernscope_pause()
    if (is_recording()) call call_plain(recorder%pause)
  end subroutine

  subroutine kernscope_resume()
    if (is_recording()) call call_plain(recorder%resume)
  end subroutine
end module
