!> A message as the program sees it.
module skipring_messages
  use, intrinsic :: iso_fortran_env, only: int64
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  implicit none (type, external)
  private
  public :: took_message

  type, public, extends(skipring_content) :: skipring_message
    private
    logical(c_bool) :: to_all = .false.
    integer(int64) :: view_epoch = 0
  contains
    procedure :: is_broadcast, epoch
  end type

contains

  !> Copies and frees a message of the C interface, unless that is null.
  logical function took_message(self, message)
    type(skipring_message), intent(inout) :: self
    type(c_ptr), intent(in) :: message
    type(c_ptr) :: data
    integer(c_size_t) :: size
    integer :: origin
    took_message = c_associated(message)
    if (.not. took_message) return
    data = skipring_glue_message(message, size, origin, self%to_all, self%view_epoch)
    call fill(self, data, size, origin)
    call must(skipring_message_free(message))
  end function

  pure logical function is_broadcast(self)
    class(skipring_message), intent(in) :: self
    is_broadcast = self%to_all
  end function

  !> Of the view in which it was sent.
  pure integer(int64) function epoch(self)
    class(skipring_message), intent(in) :: self
    epoch = self%view_epoch
  end function
end module
