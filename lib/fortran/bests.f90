!> The best score that any rank has offered, with its witness; see docs/toolkit.md.
module skipring_bests
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use skipring_arguments
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  use skipring_handles
  use skipring_services
  implicit none (type, external)
  private
  public :: took_entry

  !> The goals, which are those of C's skipring_goal.
  integer, parameter, public :: skipring_minimize = 0, skipring_maximize = 1

  !% for scores
  type, public, extends(skipring_handle) :: @best@
  contains
    procedure :: create => create_@c_score@
    procedure :: bound => bound_@c_score@
    procedure :: current => current_@c_score@
    procedure, private :: offer_@c_score@
    generic :: offer => offer_@c_score@
    !% for types
    procedure, private :: offer_@c_score@_with_@name@
    generic :: offer => offer_@c_score@_with_@name@
    !% end
  end type

  !% end
contains

  !> Copies and frees an entry of the C interface, unless that is null.
  logical function took_entry(entry, content, int64_score, double_score)
    type(c_ptr), intent(in) :: entry
    type(skipring_content), intent(inout), optional :: content
    integer(int64), intent(inout), optional :: int64_score
    real(real64), intent(inout), optional :: double_score
    type(c_ptr) :: data
    integer(c_size_t) :: size
    integer :: origin
    integer(int64) :: integer_score
    real(real64) :: real_score
    took_entry = c_associated(entry)
    if (.not. took_entry) return
    data = skipring_glue_entry(entry, size, origin, integer_score, real_score)
    if (present(content)) call fill(content, data, size, origin)
    if (present(int64_score)) int64_score = integer_score
    if (present(double_score)) double_score = real_score
    call must(skipring_entry_free(entry))
  end function
  !% for scores

  !> Does not wait. Trailing blanks are no part of the name.
  subroutine create_@c_score@(self, service, name, goal, stat, errmsg)
    class(@best@), intent(inout) :: self
    class(skipring_service), intent(in) :: service
    character(*), intent(in) :: name
    integer, intent(in), optional :: goal
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: c_service, best
    if (.not. is_started(service, c_service, stat, errmsg)) return
    if (failed(skipring_best_create_@c_score@(c_service, trim(name)//c_null_char, &
                                              or_else(goal, skipring_minimize), best), &
               stat, errmsg)) return
    call adopt(self, best, skipring_best_destroy, service)
  end subroutine

  !> The best score that this rank knows; the worst value if there is none.
  @score@ function bound_@c_score@(self, stat, errmsg) result(bound)
    class(@best@), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: best
    bound = 0
    if (.not. is_live(self, '@best@', best, stat, errmsg)) return
    call report(skipring_best_bound_@c_score@(best, bound), stat, errmsg)
  end function

  !> False if nothing has been offered yet. The witness's origin() is the rank that offered it.
  logical function current_@c_score@(self, score, witness, stat, errmsg) result(exists)
    class(@best@), intent(in) :: self
    @score@, intent(inout) :: score
    type(skipring_content), intent(out), optional :: witness
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: best, entry
    exists = .false.
    if (.not. is_live(self, '@best@', best, stat, errmsg)) return
    if (failed(skipring_best_current(best, entry), stat, errmsg)) return
    exists = took_entry(entry, witness, @c_score@_score=score)
  end function

  !> Never waits. `taken` tells whether it has become this rank's entry.
  subroutine offer_@c_score@(self, score, witness, taken, stat, errmsg)
    class(@best@), intent(in) :: self
    @score@, intent(in) :: score
    class(skipring_content), intent(in), target, optional :: witness
    logical, intent(out), optional :: taken
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: best
    logical(c_bool) :: answer
    if (present(taken)) taken = .false.
    if (.not. is_live(self, '@best@', best, stat, errmsg)) return
    if (failed(skipring_best_offer_@c_score@(best, score, bytes_of(witness), size_of(witness), answer), &
               stat, errmsg)) return
    if (present(taken)) taken = answer
  end subroutine
  !% for types

  subroutine offer_@c_score@_with_@name@(self, score, witness, taken, stat, errmsg)
    class(@best@), intent(in) :: self
    @score@, intent(in) :: score
    @type@, intent(in), contiguous :: witness(..)
    logical, intent(out), optional :: taken
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (present(taken)) taken = .false.
    if (.not. added(content, witness, stat=stat, errmsg=errmsg)) return
    call offer_@c_score@(self, score, content, taken, stat, errmsg)
  end subroutine
  !% end
  !% end
end module
