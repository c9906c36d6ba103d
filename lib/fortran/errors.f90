!> How every call ends: with `stat` and `errmsg` as in ALLOCATE, or else by stopping the job.
module skipring_errors
  use, intrinsic :: iso_fortran_env, only: real64
  use skipring_arguments
  use skipring_c_functions
  implicit none (type, external)
  private
  public :: skipring_abort, succeed, went_well, fail, report, failed, valid_timeout, must

  !> The values of `stat`, which are those of C's skipring_status.
  integer, parameter, public :: skipring_ok = 0, skipring_invalid_argument = 1, &
    skipring_thread_level = 2, skipring_too_large = 3, skipring_closed = 4, &
    skipring_would_deadlock = 5, skipring_aborted = 6, skipring_mismatch = 7, &
    skipring_mpi_failure = 8, skipring_rank_lost = 9, skipring_unsupported = 10, &
    skipring_out_of_memory = 11, skipring_other_error = 12

contains

  !> Prints the reason, and ends every process of the job with that status (default 1).
  subroutine skipring_abort(reason, status)
    character(*), intent(in) :: reason
    integer, intent(in), optional :: status
    ! No FLUSH: inside a function that a PRINT statement has called, it would wait for ever.
    call c_abort_job(trim(reason)//c_null_char, or_else(status, 1))
  end subroutine

  subroutine succeed(stat)
    integer, intent(out), optional :: stat
    if (present(stat)) stat = skipring_ok
  end subroutine

  !> After a call that was given the same `stat`. Without one, an error would have stopped the job.
  logical function went_well(stat)
    integer, intent(in), optional :: stat
    went_well = or_else(stat, skipring_ok) == skipring_ok
  end function

  subroutine fail(status, text, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) call skipring_abort(text)
    stat = status
    if (present(errmsg)) errmsg = text
  end subroutine

  !> Passes on the status of this thread's latest call of the C interface.
  subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: text
    if (status == skipring_ok) then
      call succeed(stat)
    else
      call read_text(text, skipring_last_error(), strlen(skipring_last_error()))
      call fail(status, text, stat, errmsg)
    end if
  end subroutine

  logical function failed(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(status, stat, errmsg)
    failed = status /= skipring_ok
  end function

  logical function valid_timeout(seconds, stat, errmsg)
    real(real64), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    valid_timeout = nanoseconds(seconds) >= -1
    call succeed(stat)
    if (.not. valid_timeout) call fail(skipring_invalid_argument, &
      'the timeout is negative or NaN: give 0 or more seconds', stat, errmsg)
  end function

  !> For a call that only a fault of this library could make fail.
  subroutine must(status)
    integer(c_int), intent(in) :: status
    call report(status)
  end subroutine
end module
