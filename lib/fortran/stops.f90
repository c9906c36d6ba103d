!> A request to stop, from any rank to all; see docs/toolkit.md.
module skipring_stops
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use skipring_bests, only: took_entry
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  use skipring_handles
  use skipring_services
  implicit none (type, external)
  private

  type, public, extends(skipring_handle) :: skipring_stop
  contains
    procedure :: create, requested
    procedure :: reason => find_reason
    procedure, private :: request_content
    generic :: request => request_content
    !% for types
    procedure, private :: request_@name@
    generic :: request => request_@name@
    !% end
  end type

contains

  !> Does not wait. Trailing blanks are no part of the name.
  subroutine create(self, service, name, stat, errmsg)
    class(skipring_stop), intent(inout) :: self
    class(skipring_service), intent(in) :: service
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_service, c_stop
    if (.not. is_started(service, c_service, stat, errmsg)) return
    if (failed(skipring_stop_create(c_service, trim(name)//c_null_char, c_stop), &
               stat, errmsg)) return
    call adopt(self, c_stop, skipring_stop_destroy, service)
  end subroutine

  logical function requested(self, stat, errmsg)
    class(skipring_stop), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_stop
    logical(c_bool) :: answer
    requested = .false.
    if (.not. is_live(self, 'skipring_stop', c_stop, stat, errmsg)) return
    if (failed(skipring_stop_requested(c_stop, answer), stat, errmsg)) return
    requested = answer
  end function

  !> False if nobody has asked yet. The reason's origin() is the rank that asked.
  logical function find_reason(self, reason, stat, errmsg) result(exists)
    class(skipring_stop), intent(in) :: self
    type(skipring_content), intent(out) :: reason
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_stop, entry
    exists = .false.
    if (.not. is_live(self, 'skipring_stop', c_stop, stat, errmsg)) return
    if (failed(skipring_stop_reason(c_stop, entry), stat, errmsg)) return
    exists = took_entry(entry, reason)
  end function

  !> Never waits.
  subroutine request_content(self, reason, stat, errmsg)
    class(skipring_stop), intent(in) :: self
    class(skipring_content), intent(in), target, optional :: reason
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_stop
    if (.not. is_live(self, 'skipring_stop', c_stop, stat, errmsg)) return
    call report(skipring_stop_request(c_stop, bytes_of(reason), size_of(reason)), stat, errmsg)
  end subroutine
  !% for types

  subroutine request_@name@(self, reason, stat, errmsg)
    class(skipring_stop), intent(in) :: self
    @type@, intent(in), contiguous :: reason(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (.not. added(content, reason, stat=stat, errmsg=errmsg)) return
    call request_content(self, content, stat, errmsg)
  end subroutine
  !% end
end module
