!> Conversions of plain arguments between Fortran and C.
!>
!> No function in this library returns text of deferred length: gfortran keeps that length in a
!> static variable, which callback threads would share.
module skipring_arguments
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use skipring_c_functions
  implicit none (type, external)
  private
  public :: or_else, address_of, copy_bytes, read_text, nanoseconds, decimal

  !> An optional argument, or the default.
  interface or_else
    module procedure integer_or_else, logical_or_else
  end interface

contains

  pure integer function integer_or_else(given, default)
    integer, intent(in), optional :: given
    integer, intent(in) :: default
    integer_or_else = default
    if (present(given)) integer_or_else = given
  end function

  pure logical function logical_or_else(given, default)
    logical, intent(in), optional :: given
    logical, intent(in) :: default
    logical_or_else = default
    if (present(given)) logical_or_else = given
  end function

  !> Of a contiguous target. An empty array has none.
  type(c_ptr) function address_of(data)
    type(*), intent(in), target :: data(..)
    address_of = c_null_ptr
    if (size(data, kind=int64) > 0) address_of = c_loc(data)
  end function

  subroutine copy_bytes(to, from, size)
    type(c_ptr), intent(in) :: to, from
    integer(int64), intent(in) :: size
    type(c_ptr) :: unused
    if (size > 0) unused = memcpy(to, from, int(size, c_size_t))
  end subroutine

  subroutine read_text(text, address, size)
    character(:), allocatable, intent(out), target :: text
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: size
    allocate (character(size) :: text)
    if (size > 0) call copy_bytes(c_loc(text), address, int(size, int64))
  end subroutine

  !> -1, which is C's SKIPRING_FOREVER and SKIPRING_UNSET, if absent. A negative time and NaN give
  !> less than that, which C refuses.
  pure integer(int64) function nanoseconds(seconds)
    real(real64), intent(in), optional :: seconds
    real(real64), parameter :: longest = 9e9_real64
    nanoseconds = -1
    if (.not. present(seconds)) return
    if (seconds >= 0) then
      nanoseconds = nint(min(seconds, longest) * 1e9_real64, int64)
    else
      nanoseconds = -2
    end if
  end function

  !> With trailing blanks. An internal WRITE would take locks of the run-time library.
  pure character(20) function decimal(number)
    integer(int64), intent(in) :: number
    integer(int64) :: rest
    decimal = ''
    rest = number
    do
      decimal = achar(iachar('0') + abs(mod(rest, 10_int64)))//decimal(:19)
      rest = rest / 10
      if (rest == 0) exit
    end do
    if (number < 0) decimal = '-'//decimal(:19)
  end function
end module
