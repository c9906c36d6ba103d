!> The base of all types that stand for an object of the C interface; see glue_slot in glue/glue.h.
module skipring_handles
  use skipring_c_functions
  use skipring_errors
  implicit none (type, external)
  private
  public :: adopt, is_live, slot_of

  !> Copies stand for the same object. Once it is freed, a call on any of them is an error.
  type, public, abstract :: skipring_handle
    private
    type(c_ptr) :: slot = c_null_ptr
    integer(c_int64_t) :: serial = 0
  contains
    procedure, non_overridable :: free, c_handle
  end type

contains

  !> Makes `self` stand for the object, which ends with `owner` at the latest.
  subroutine adopt(self, object, destroy, owner)
    class(skipring_handle), intent(inout) :: self
    type(c_ptr), intent(in) :: object
    procedure(c_act) :: destroy
    class(skipring_handle), intent(in), optional :: owner
    type(c_ptr) :: owner_slot
    owner_slot = c_null_ptr
    if (present(owner)) owner_slot = owner%slot
    self%slot = skipring_glue_take_slot(owner_slot, c_funloc(destroy), object, self%serial)
    if (.not. c_associated(self%slot)) call skipring_abort('out of memory')
  end subroutine

  type(c_ptr) function slot_of(self)
    class(skipring_handle), intent(in) :: self
    slot_of = self%slot
  end function

  !> The object for the C interface; null if there is none.
  type(c_ptr) function c_handle(self)
    class(skipring_handle), intent(in) :: self
    c_handle = skipring_glue_object(self%slot, self%serial)
  end function

  !> Gives the object, or fails with the name of its type.
  logical function is_live(self, name, object, stat, errmsg)
    class(skipring_handle), intent(in) :: self
    character(*), intent(in) :: name
    type(c_ptr), intent(out) :: object
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    object = self%c_handle()
    is_live = c_associated(object)
    if (is_live) then
      call succeed(stat)
    else if (c_associated(self%slot)) then
      call fail(skipring_closed, 'this '//name//' has been freed', stat, errmsg)
    else
      call fail(skipring_invalid_argument, 'this '//name//' has not been set up', stat, errmsg)
    end if
  end function

  !> Does nothing if there is no object. A service is shut down first, and takes along all that was
  !> made from it.
  subroutine free(self, stat, errmsg)
    class(skipring_handle), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(skipring_glue_free(self%slot, self%serial), stat, errmsg)
  end subroutine
end module
