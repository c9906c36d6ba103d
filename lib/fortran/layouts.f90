!> The type and shape of a value, and the header that carries them in front of its bytes.
!>
!> A header is the letters "SRF", the format's version, the family, the rank and two zero bytes;
!> then 8 bytes for the size of an element, and 8 for each extent. Checkpoints put it on disk.
module skipring_layouts
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use skipring_arguments, only: decimal
  implicit none (type, external)
  private
  public :: layout_of, element_count, data_bytes, header_bytes, header_of, read_header, fits
  public :: describe

  integer, parameter, public :: integer_family = 1, real_family = 2, complex_family = 3, &
    logical_family = 4, text_family = 5
  !> As an extent or a length: whatever the value has.
  integer(int64), parameter, public :: any_size = -1

  integer, parameter :: max_rank = 15, format_version = 1
  integer(int8), parameter :: signature(4) = &
    int([iachar('S'), iachar('R'), iachar('F'), format_version], int8)

  type, public :: layout
    integer :: family = 0
    integer(int64) :: element_bytes = 0
    integer :: rank = 0
    integer(int64) :: extents(max_rank) = 1
  end type

contains

  pure type(layout) function layout_of(family, element_bits, extents)
    integer, intent(in) :: family
    integer(int64), intent(in) :: element_bits, extents(:)
    layout_of = layout(family, element_bits / 8, size(extents))
    ! For an empty section of assumed rank, gfortran's SHAPE may be negative.
    layout_of%extents(:size(extents)) = max(extents, 0_int64)
  end function

  pure integer(int64) function element_count(self)
    type(layout), intent(in) :: self
    element_count = 0
    if (all(self%extents(:self%rank) /= 0)) element_count = product(self%extents(:self%rank))
  end function

  pure integer(int64) function data_bytes(self)
    type(layout), intent(in) :: self
    data_bytes = self%element_bytes * element_count(self)
  end function

  pure integer(int64) function header_bytes(self)
    type(layout), intent(in) :: self
    header_bytes = 16 + 8 * self%rank
  end function

  pure function header_of(self) result(header)
    type(layout), intent(in) :: self
    integer(int8) :: header(header_bytes(self))
    header(:4) = signature
    header(5:8) = int([self%family, self%rank, 0, 0], int8)
    header(9:) = transfer([self%element_bytes, self%extents(:self%rank)], header)
  end function

  !> Whether the bytes, which may be any, begin with a header and all the data that it promises.
  logical function read_header(bytes, found) result(sound)
    integer(int8), intent(in), contiguous :: bytes(:)
    type(layout), intent(out) :: found
    integer(int64) :: room
    integer :: axis
    sound = .false.
    if (size(bytes, kind=int64) < header_bytes(found)) return
    if (any(bytes(:4) /= signature)) return
    found%family = bytes(5)
    found%rank = bytes(6)
    if (found%family < integer_family .or. found%family > text_family) return
    if (found%rank < 0 .or. found%rank > max_rank) return
    room = size(bytes, kind=int64) - header_bytes(found)
    if (room < 0) return
    found%element_bytes = transfer(bytes(9:16), room)
    found%extents(:found%rank) = transfer(bytes(17:header_bytes(found)), room, found%rank)
    if (found%element_bytes < 0 .or. any(found%extents < 0)) return
    if (all(found%extents > 0)) then
      ! By division, because the product may overflow.
      if (found%element_bytes == 0) room = huge(room)
      room = room / max(found%element_bytes, 1_int64)
      do axis = 1, found%rank
        room = room / found%extents(axis)
      end do
      if (room == 0) return
    end if
    sound = .true.
  end function

  !> Whether a value may go into a variable. The lengths of texts may differ.
  pure logical function fits(value, variable)
    type(layout), intent(in) :: value, variable
    fits = value%family == variable%family .and. value%rank == variable%rank .and. &
           (value%family == text_family .or. value%element_bytes == variable%element_bytes) .and. &
           all(value%extents == variable%extents .or. variable%extents == any_size)
  end function

  !> As it would be declared, such as "real(8), dimension(2,:)". With trailing blanks.
  pure character(400) function describe(self) result(text)
    type(layout), intent(in) :: self
    character(*), parameter :: families(5) = &
      [character(9) :: 'integer', 'real', 'complex', 'logical', 'character']
    integer :: axis
    text = size_text(self%element_bytes / merge(2, 1, self%family == complex_family))
    text = trim(families(self%family))//'('//trim(text)//')'
    if (self%rank > 0) text = trim(text)//', dimension('
    do axis = 1, self%rank
      text = trim(text)//trim(size_text(self%extents(axis)))//merge(')', ',', axis == self%rank)
    end do
  end function

  pure character(20) function size_text(number)
    integer(int64), intent(in) :: number
    size_text = ':'
    if (number /= any_size) size_text = decimal(number)
  end function
end module
