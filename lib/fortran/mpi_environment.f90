!> Starts and ends MPI, as C++'s Environment does.
module skipring_mpi_environment
  use skipring_c_functions
  use skipring_errors
  implicit none (type, external)
  private
  public :: skipring_init, skipring_finalize

  type(c_ptr) :: environment = c_null_ptr

contains

  !> Starts MPI with MPI_THREAD_MULTIPLE, unless it is running.
  subroutine skipring_init(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call succeed(stat)
    if (c_associated(environment)) return
    call report(skipring_environment_create(c_null_ptr, c_null_ptr, environment), stat, errmsg)
  end subroutine

  !> Ends MPI, if skipring_init has started it.
  subroutine skipring_finalize(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. c_associated(environment)) then
      call fail(skipring_invalid_argument, 'skipring_finalize needs a skipring_init before it', &
                stat, errmsg)
      return
    end if
    call report(skipring_environment_destroy(environment), stat, errmsg)
    environment = c_null_ptr
  end subroutine
end module
