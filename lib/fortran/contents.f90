!> A list of values as bytes: what is sent, received or kept in a checkpoint.
module skipring_contents
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use skipring_arguments
  use skipring_c_functions
  use skipring_errors
  use skipring_layouts
  implicit none (type, external)
  private
  public :: fill, bytes_of, size_of, added

  !> It owns its bytes, so it may be copied and needs no freeing.
  type, public :: skipring_content
    private
    integer(int8), allocatable :: bytes(:)
    integer :: from = -1
  contains
    !% for types
    procedure, private :: add_@name@, get_@name@, get_into_@name@
    generic :: add => add_@name@
    generic :: get => get_@name@
    generic :: get_into => get_into_@name@
    !% end
    !% for nontext
    !% for ranks
    procedure, private :: get_@name@_@rank@d
    generic :: get => get_@name@_@rank@d
    !% end
    !% end
    procedure, private :: get_texts
    generic :: get => get_texts
    procedure :: count => count_values
    procedure :: origin, clear
  end type

  !> Where a value lies in a content.
  type, extends(layout) :: place
    integer(int64) :: offset = 0
  end type

  !> Adds a value, and tells whether it could.
  interface added
    !% for types
    module procedure added_@name@
    !% end
  end interface

contains

  ! ---- For the other modules ----

  subroutine fill(self, data, size, origin)
    class(skipring_content), intent(inout), target :: self
    type(c_ptr), intent(in) :: data
    integer(c_size_t), intent(in) :: size
    integer, intent(in) :: origin
    call self%clear()
    allocate (self%bytes(size))
    call copy_bytes(address_of(self%bytes), data, int(size, int64))
    self%from = origin
  end subroutine

  !> With size_of, the arguments for C. An absent content is empty.
  type(c_ptr) function bytes_of(self)
    class(skipring_content), intent(in), target, optional :: self
    bytes_of = c_null_ptr
    if (.not. present(self)) return
    if (allocated(self%bytes)) bytes_of = address_of(self%bytes)
  end function

  pure integer(c_size_t) function size_of(self)
    class(skipring_content), intent(in), optional :: self
    size_of = 0
    if (.not. present(self)) return
    if (allocated(self%bytes)) size_of = size(self%bytes, kind=c_size_t)
  end function

  ! ---- The whole content ----

  !> The rank that it came from, or -1.
  pure integer function origin(self)
    class(skipring_content), intent(in) :: self
    origin = self%from
  end function

  subroutine clear(self)
    class(skipring_content), intent(inout) :: self
    if (allocated(self%bytes)) deallocate (self%bytes)
    self%from = -1
  end subroutine

  !> Raw bytes count as none.
  integer function count_values(self)
    class(skipring_content), intent(in) :: self
    type(place) :: at
    count_values = 0
    do while (advance(self, at))
      count_values = count_values + 1
    end do
  end function

  !> Moves to the next value; from a new place, to the first.
  logical function advance(self, at)
    class(skipring_content), intent(in) :: self
    type(place), intent(inout) :: at
    at%offset = at%offset + data_bytes(at%layout)
    advance = allocated(self%bytes)
    if (advance) advance = read_header(self%bytes(at%offset + 1:), at%layout)
    if (advance) at%offset = at%offset + header_bytes(at%layout)
  end function

  ! ---- Writing ----

  logical function appended(self, value, data, raw, stat, errmsg)
    class(skipring_content), intent(inout), target :: self
    type(layout), intent(in) :: value
    type(c_ptr), intent(in) :: data
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int8), allocatable, target :: longer(:)
    integer(int64) :: old, start
    integer :: status
    appended = .false.
    call succeed(stat)
    old = size_of(self)
    start = old + merge(0_int64, header_bytes(value), or_else(raw, .false.))
    allocate (longer(start + data_bytes(value)), stat=status)
    if (status /= 0) then
      call fail(skipring_out_of_memory, 'no memory for a copy of '//trim(describe(value)), &
                stat, errmsg)
      return
    end if
    call copy_bytes(address_of(longer), bytes_of(self), old)
    if (start > old) longer(old + 1:start) = header_of(value)
    if (data_bytes(value) > 0) call copy_bytes(c_loc(longer(start + 1)), data, data_bytes(value))
    call move_alloc(longer, self%bytes)
    appended = .true.
  end function

  !% for types
  logical function added_@name@(self, data, raw, stat, errmsg) result(done)
    class(skipring_content), intent(inout) :: self
    @type@, intent(in), contiguous, target :: data(..)
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    done = appended(self, layout_of(@family@_family, storage_size(data, int64), shape(data, int64)), &
                    address_of(data), raw, stat, errmsg)
  end function

  subroutine add_@name@(self, data, raw, stat, errmsg)
    class(skipring_content), intent(inout) :: self
    @type@, intent(in), contiguous :: data(..)
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (added(self, data, raw, stat, errmsg)) return
  end subroutine

  !% end
  ! ---- Reading. After an error the variable is as it was. ----

  !> Finds the value that is to go into the variable, or fails.
  logical function found(self, variable, at, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    type(layout), intent(in) :: variable
    type(place), intent(out) :: at
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: passed
    call succeed(stat)
    if (or_else(raw, .false.)) then
      found = fits_raw(int(size_of(self), int64), variable, at%layout)
      if (.not. found) call refuse(trim(decimal(int(size_of(self), int64)))//' raw bytes')
      return
    end if

    found = .false.
    do passed = 0, or_else(item, 1) - 1
      found = advance(self, at)
      if (.not. found) exit
    end do
    if (found) then
      found = fits(at%layout, variable)
      if (.not. found) call refuse(trim(describe(at%layout)))
    else if (self%count() == 0 .and. size_of(self) > 0) then
      call refuse(trim(decimal(int(size_of(self), int64)))//' untyped bytes (they need raw=.true.)')
    else
      call refuse('item '//trim(decimal(int(or_else(item, 1), int64)))//' of '// &
                  trim(decimal(int(self%count(), int64))))
    end if
  contains
    subroutine refuse(what)
      character(*), intent(in) :: what
      if (self%from < 0) then
        call fail(skipring_mismatch, 'cannot read '//what//' into '//trim(describe(variable)), &
                  stat, errmsg)
      else
        call fail(skipring_mismatch, 'cannot read '//what//' from rank '// &
                  trim(decimal(int(self%from, int64)))//' into '//trim(describe(variable)), &
                  stat, errmsg)
      end if
    end subroutine
  end function

  !> Gives the layout of so many raw bytes in the variable. They can settle one open size.
  logical function fits_raw(size, variable, value)
    integer(int64), intent(in) :: size
    type(layout), intent(in) :: variable
    type(layout), intent(out) :: value
    value = variable
    if (value%rank == 0 .and. value%family == text_family) then
      value%element_bytes = size
    else if (value%rank == 1 .and. value%extents(1) == any_size .and. value%element_bytes > 0) then
      value%extents(1) = size / value%element_bytes
    end if
    fits_raw = value%element_bytes >= 0 .and. all(value%extents >= 0) .and. &
               data_bytes(value) == size
  end function

  subroutine copy_out(self, at, data)
    class(skipring_content), intent(in), target :: self
    type(place), intent(in) :: at
    type(c_ptr), intent(in) :: data
    if (data_bytes(at%layout) == 0) return
    call copy_bytes(data, c_loc(self%bytes(at%offset + 1)), data_bytes(at%layout))
  end subroutine

  subroutine copy_into(self, variable, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    type(layout), intent(in) :: variable
    type(c_ptr), intent(in) :: data
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(place) :: at
    if (.not. found(self, variable, at, item, raw, stat, errmsg)) return
    if (at%element_bytes == variable%element_bytes) then
      call copy_out(self, at, data)
    else if (.not. copied_texts(self%bytes(at%offset + 1:), at%element_bytes, data, &
                                variable%element_bytes, element_count(variable))) then
      call fail(skipring_mismatch, 'the text in '//trim(describe(at%layout))// &
                ' is too long for '//trim(describe(variable)), stat, errmsg)
    end if
  end subroutine

  !> Into texts of another length, unless that would cut off more than blanks.
  logical function copied_texts(from, from_length, data, length, count)
    integer(int64), intent(in) :: from_length, length, count
    integer(int8), intent(in) :: from(from_length, count)
    type(c_ptr), intent(in) :: data
    integer(int8), parameter :: blank = iachar(' ', int8)
    integer(int8), pointer :: to(:, :)
    integer(int64) :: shared
    shared = min(from_length, length)
    copied_texts = all(from(shared + 1:, :) == blank)
    if (.not. copied_texts .or. length * count == 0) return
    call c_f_pointer(data, to, [length, count])
    to(:shared, :) = from(:shared, :)
    to(shared + 1:, :) = blank
  end function

  !% for types
  subroutine get_into_@name@(self, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    @type@, intent(inout), contiguous, target :: data(..)
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_into(self, layout_of(@family@_family, storage_size(data, int64), shape(data, int64)), &
                   address_of(data), item, raw, stat, errmsg)
  end subroutine

  !% end
  !% for nontext
  subroutine get_@name@(self, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    @type@, intent(inout) :: data
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call self%get_into(data, item, raw, stat, errmsg)
  end subroutine

  !% end
  !> `found`, for an allocatable variable of that rank.
  logical function found_any(self, family, element_bits, rank, at, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    integer, intent(in) :: family, rank
    integer(int64), intent(in) :: element_bits
    type(place), intent(out) :: at
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(layout) :: variable
    variable = layout(family, merge(any_size, element_bits / 8, element_bits == any_size), rank)
    variable%extents(:rank) = any_size
    found_any = found(self, variable, at, item, raw, stat, errmsg)
  end function

  !% for nontext
  !% for ranks
  subroutine get_@name@_@rank@d(self, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    @type@, allocatable, intent(inout), target :: data(@colons@)
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(place) :: at
    if (.not. found_any(self, @family@_family, storage_size(data, int64), @rank@, at, &
                          item, raw, stat, errmsg)) return
    associate (n => at%extents(:@rank@))
      ! As in an assignment, an array of the right shape keeps its bounds.
      if (allocated(data)) then
        if (any(shape(data, int64) /= n)) deallocate (data)
      end if
      if (.not. allocated(data)) allocate (data(@extents@))
    end associate
    call copy_out(self, at, address_of(data))
  end subroutine

  !% end
  !% end
  subroutine get_text(self, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    character(:), allocatable, intent(inout), target :: data
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(place) :: at
    if (.not. found_any(self, text_family, any_size, 0, at, item, raw, stat, errmsg)) return
    if (allocated(data)) deallocate (data)
    allocate (character(at%element_bytes) :: data)
    if (at%element_bytes > 0) call copy_out(self, at, c_loc(data))
  end subroutine

  subroutine get_texts(self, data, item, raw, stat, errmsg)
    class(skipring_content), intent(in) :: self
    character(:), allocatable, intent(inout), target :: data(:)
    integer, intent(in), optional :: item
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(place) :: at
    if (.not. found_any(self, text_family, any_size, 1, at, item, raw, stat, errmsg)) return
    if (allocated(data)) deallocate (data)
    allocate (character(at%element_bytes) :: data(at%extents(1)))
    if (data_bytes(at%layout) > 0) call copy_out(self, at, c_loc(data))
  end subroutine
end module
