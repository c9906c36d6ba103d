!> Agreement on a time step; see docs/step-agreement.md.
module skipring_steps
  use, intrinsic :: iso_fortran_env, only: int32, int64
  use skipring_c_functions
  use skipring_errors
  use skipring_handles
  use skipring_services
  implicit none (type, external)
  private

  type, public, extends(skipring_handle) :: skipring_step_agreement
  contains
    procedure :: create, request
    procedure, private :: reached_int32, reached_int64
    generic :: reached => reached_int32, reached_int64
  end type

contains

  !> Does not wait. All ranks create their agreements on a service in one order.
  subroutine create(self, service, stat, errmsg)
    class(skipring_step_agreement), intent(inout) :: self
    class(skipring_service), intent(in) :: service
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_service, agreement
    if (.not. is_started(service, c_service, stat, errmsg)) return
    if (failed(skipring_step_agreement_create(c_service, agreement), stat, errmsg)) return
    call adopt(self, agreement, skipring_step_agreement_destroy, service)
  end subroutine

  !> Safe on any thread and in a signal handler.
  subroutine request(self, stat, errmsg)
    class(skipring_step_agreement), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: agreement
    if (.not. is_live(self, 'skipring_step_agreement', agreement, stat, errmsg)) return
    call must(skipring_step_request(agreement))
  end subroutine

  !> Once a step on every rank. After a request, it is true at the same step on all.
  logical function reached_int64(self, step, stat, errmsg) result(reached)
    class(skipring_step_agreement), intent(in) :: self
    integer(int64), intent(in) :: step
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: agreement
    logical(c_bool) :: answer
    reached = .false.
    if (.not. is_live(self, 'skipring_step_agreement', agreement, stat, errmsg)) return
    if (failed(skipring_step_reached(agreement, step, answer), stat, errmsg)) return
    reached = answer
  end function

  logical function reached_int32(self, step, stat, errmsg) result(reached)
    class(skipring_step_agreement), intent(in) :: self
    integer(int32), intent(in) :: step
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    reached = reached_int64(self, int(step, int64), stat, errmsg)
  end function
end module
