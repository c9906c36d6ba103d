!> Collectives that outlast the death of ranks; see docs/collectives.md.
module skipring_collective_calls
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use skipring_arguments
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  use skipring_handles
  use skipring_layouts
  use skipring_services
  implicit none (type, external)
  private

  !> The operations, which are those of C's skipring_op.
  integer, parameter, public :: skipring_sum = 0, skipring_min = 1, skipring_max = 2, &
    skipring_bit_or = 3

  type, public :: skipring_checkpoint
    integer(int64) :: version = 0  !< 0: none yet
    type(skipring_content) :: global, local
  end type

  type, public, extends(skipring_handle) :: skipring_collectives
    private
    integer :: own_rank = -1
  contains
    procedure :: create, version, load_checkpoint
    procedure :: size => rank_count
    procedure, private :: broadcast_content, checkpoint_content
    generic :: broadcast => broadcast_content
    generic :: checkpoint => checkpoint_content
    !% for types
    procedure, private :: broadcast_@name@, checkpoint_@name@
    generic :: broadcast => broadcast_@name@
    generic :: checkpoint => checkpoint_@name@
    !% end
    !% for numbers
    procedure, private :: allreduce_@name@
    generic :: allreduce => allreduce_@name@
    !% end
  end type

contains

  logical function is_created(self, collectives, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    type(c_ptr), intent(out) :: collectives
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    is_created = is_live(self, 'skipring_collectives', collectives, stat, errmsg)
  end function

  ! ---- Calls that do not wait ----

  subroutine create(self, service, local_copies, result_copies, stat, errmsg)
    class(skipring_collectives), intent(inout) :: self
    class(skipring_service), intent(in) :: service
    integer, intent(in), optional :: local_copies, result_copies
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_service, collectives
    if (.not. is_started(service, c_service, stat, errmsg)) return
    if (failed(skipring_glue_collectives(c_service, local_copies, result_copies, collectives), &
               stat, errmsg)) return
    call adopt(self, collectives, skipring_collectives_destroy, service)
    self%own_rank = service%rank()
  end subroutine

  !> Of the checkpoint last made or loaded.
  integer(int64) function version(self, stat, errmsg) result(number)
    class(skipring_collectives), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives
    number = 0
    if (.not. is_created(self, collectives, stat, errmsg)) return
    call report(skipring_collectives_version(collectives, number), stat, errmsg)
  end function

  !> The ranks of the last call.
  integer function rank_count(self, stat, errmsg) result(size)
    class(skipring_collectives), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives
    size = 0
    if (.not. is_created(self, collectives, stat, errmsg)) return
    call report(skipring_collectives_size(collectives, size), stat, errmsg)
  end function

  ! ---- Collective calls: one thread per rank, and the same calls in the same order ----

  subroutine allreduce_bytes(self, value, data, op, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    type(layout), intent(in) :: value
    type(c_ptr), intent(in) :: data
    integer, intent(in) :: op
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives
    integer :: parts
    if (.not. is_created(self, collectives, stat, errmsg)) return
    parts = merge(2, 1, value%family == complex_family)
    if (parts == 2 .and. op /= skipring_sum) then
      call fail(skipring_invalid_argument, 'complex numbers have only skipring_sum', stat, errmsg)
      return
    end if
    call report(skipring_glue_allreduce(collectives, data, &
                                        int(element_count(value) * parts, c_size_t), &
                                        logical(value%family == integer_family, c_bool), &
                                        int(value%element_bytes / parts, c_size_t), op), &
                stat, errmsg)
  end subroutine

  !> Gives every rank the root's content, of any size.
  subroutine broadcast_content(self, data, root, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    type(skipring_content), intent(inout), target :: data
    integer, intent(in) :: root
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives, answer, bytes
    integer(c_size_t) :: size
    if (.not. is_created(self, collectives, stat, errmsg)) return
    if (failed(skipring_broadcast_from(collectives, root, bytes_of(data), size_of(data), answer), &
               stat, errmsg)) return
    bytes = skipring_glue_bytes(answer, size)
    call fill(data, bytes, size, root)
    call must(skipring_bytes_free(answer))
  end subroutine

  subroutine load_checkpoint(self, saved, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    type(skipring_checkpoint), intent(out) :: saved
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives, answer, global, local
    integer(c_size_t) :: global_size, local_size
    if (.not. is_created(self, collectives, stat, errmsg)) return
    if (failed(skipring_load_checkpoint(collectives, answer), stat, errmsg)) return
    global = skipring_glue_checkpoint(answer, global_size, local, local_size, saved%version)
    call fill(saved%global, global, global_size, -1)
    call fill(saved%local, local, local_size, -1)
    call must(skipring_checkpoint_free(answer))
  end subroutine

  !> `global` is the same on every rank, and `local` is this rank's own.
  subroutine checkpoint_content(self, global, local, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    class(skipring_content), intent(in), target :: global
    type(skipring_content), intent(in), target, optional :: local
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: collectives
    integer :: status
    if (.not. is_created(self, collectives, stat, errmsg)) return
    if (present(local)) then
      status = skipring_save_checkpoint_with_local(collectives, bytes_of(global), size_of(global), &
                                                   bytes_of(local), size_of(local))
    else
      status = skipring_save_checkpoint(collectives, bytes_of(global), size_of(global))
    end if
    call report(status, stat, errmsg)
  end subroutine

  ! ---- For each type ----
  !% for numbers

  subroutine allreduce_@name@(self, data, op, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    @type@, intent(inout), contiguous, target :: data(..)
    integer, intent(in) :: op
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call allreduce_bytes(self, &
                         layout_of(@family@_family, storage_size(data, int64), shape(data, int64)), &
                         address_of(data), op, stat, errmsg)
  end subroutine
  !% end
  !% for types

  subroutine broadcast_@name@(self, data, root, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    @type@, intent(inout), contiguous :: data(..)
    integer, intent(in) :: root
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (self%own_rank == root) then
      if (.not. added(content, data, stat=stat, errmsg=errmsg)) return
    end if
    call broadcast_content(self, content, root, stat, errmsg)
    if (went_well(stat)) call content%get_into(data, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine checkpoint_@name@(self, global, local, stat, errmsg)
    class(skipring_collectives), intent(in) :: self
    @type@, intent(in), contiguous :: global(..)
    type(skipring_content), intent(in), optional :: local
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (.not. added(content, global, stat=stat, errmsg=errmsg)) return
    call checkpoint_content(self, content, local, stat, errmsg)
  end subroutine
  !% end
end module
