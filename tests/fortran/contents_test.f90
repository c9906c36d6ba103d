!> Values on their way into and out of a content.
module contents_test
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use checks
  use skipring
  implicit none (type, external)
  private
  public :: test_contents

  type :: particle
    integer :: id
    real(real64) :: mass
  end type

contains

  subroutine test_contents()
    call every_type_comes_back()
    call arrays_keep_their_shape()
    call sections_need_not_be_contiguous()
    call texts_fit_their_variables()
    call a_wrong_type_or_size_is_an_error()
    call raw_bytes_have_no_header()
    call the_format_stays()
    call damaged_headers_are_refused()
  end subroutine

  subroutine every_type_comes_back()
    type(skipring_content) :: content
    integer(int8) :: i8
    integer(int16) :: i16
    integer(int32) :: i32
    integer(int64) :: i64
    real(real32) :: r32
    real(real64) :: r64
    complex(real32) :: c32
    complex(real64) :: c64
    logical, allocatable :: flags(:)
    character(:), allocatable :: text
    call content%add(-8_int8)
    call content%add(-16_int16)
    call content%add(-32_int32)
    call content%add(huge(i64))
    call content%add(0.5_real32)
    call content%add(0.1_real64)
    call content%add((1.0_real32, 2.0_real32))
    call content%add((3.0_real64, 4.0_real64))
    call content%add([.true., .false., .true.])
    call content%add('text ')
    call expect(content%count() == 10 .and. content%origin() == -1, 'ten values')
    call content%get(i8)
    call content%get(i16, item=2)
    call content%get(i32, item=3)
    call content%get(i64, item=4)
    call content%get(r32, item=5)
    call content%get(r64, item=6)
    call content%get(c32, item=7)
    call content%get(c64, item=8)
    call content%get(flags, item=9)
    call content%get(text, item=10)
    call expect(i8 == -8 .and. i16 == -16 .and. i32 == -32 .and. i64 == huge(i64), 'integers')
    call expect(same(real(r32, real64), 0.5_real64) .and. same(r64, 0.1_real64), 'reals')
    call expect(all(nint([c32%re, c32%im]) == [1, 2]) .and. all(nint([c64%re, c64%im]) == [3, 4]), &
                'complex numbers')
    call expect(all(flags .eqv. [.true., .false., .true.]), 'logicals')
    call expect(text == 'text' .and. len(text) == 5, 'text')
    call content%clear()
    call expect(content%count() == 0, 'cleared')
  end subroutine

  subroutine arrays_keep_their_shape()
    type(skipring_content) :: content
    integer :: i, block(2, 1, 3, 1, 1, 2, 1)
    integer, allocatable :: copy(:, :, :, :, :, :, :), table(:, :), list(:)
    block = reshape([(i, i=1, 12)], shape(block))
    call content%add(block)
    call content%add(block(:, 1, :0, 1, 1, 1, 1))
    call content%add([integer ::])
    call content%add([5, 6])
    i = -1
    call content%add(block(2:i, 1, 3:i, 1, 1, 1, 1))
    call content%get(copy)
    call expect(all(shape(copy) == shape(block)) .and. all(copy == block), 'rank 7')
    call content%get(table, item=2)
    call expect(all(shape(table) == [2, 0]), 'an empty table')
    call content%get(table, item=5)
    call expect(all(shape(table) == 0), 'bounds that are the wrong way round')
    list = [1]
    call content%get(list, item=3)
    call expect(size(list) == 0, 'an array is allocated anew')
    deallocate (list)
    allocate (list(0:1))
    call content%get(list, item=4)
    call expect(lbound(list, 1) == 0 .and. all(list == [5, 6]), &
                'an array that fits keeps its bounds')
  end subroutine

  subroutine sections_need_not_be_contiguous()
    type(skipring_content) :: content
    type(particle), target :: particles(3)
    integer, pointer :: ids(:)
    integer :: i, grid(3, 3)
    integer, allocatable :: list(:), table(:, :)
    real(real64), allocatable :: masses(:)
    character(4) :: words(3)
    character(2) :: middles(3)
    grid = reshape([(i, i=1, 9)], [3, 3])
    particles = [(particle(i, 10 * i), i=1, 3)]
    ids => particles%id
    words = ['abcd', 'efgh', 'ijkl']
    call content%add(grid(2, :))
    call content%add(grid(3:1:-2, ::2))
    call content%add(transpose(grid))
    call content%add(grid([3, 1], 1) * 2)
    call content%add(particles%mass)
    call content%add(ids)
    call content%add(words(3:1:-1)(2:3))
    call add_assumed_shape(content, grid(1, :))

    call content%get(list)
    call expect(all(list == [2, 5, 8]), 'a row')
    call content%get(table, item=2)
    call expect(all(table == reshape([3, 1, 9, 7], [2, 2])), 'strides of both signs')
    call content%get(table, item=3)
    call expect(all(table == transpose(grid)), 'a transpose')
    call content%get(list, item=4)
    call expect(all(list == [6, 2]), 'an expression')
    call content%get(masses, item=5)
    call expect(all(nint(masses) == [10, 20, 30]), 'a component')
    call content%get(list, item=6)
    call expect(all(list == [1, 2, 3]), 'a pointer to a component')
    call content%get_into(middles, item=7)
    call expect(all(middles == ['jk', 'fg', 'bc']), 'substrings')
    call content%get(list, item=8)
    call expect(all(list == [1, 4, 7]), 'an assumed shape')

    call content%get_into(grid(1, 3:1:-1))
    call expect(all(reshape(grid, [9]) == [8, 2, 3, 5, 5, 6, 2, 8, 9]), 'into a row')
    call content%get_into(particles%id)
    call expect(all(particles%id == [2, 5, 8]) .and. all(nint(particles%mass) == [10, 20, 30]), &
                'into a component')
  end subroutine

  subroutine add_assumed_shape(content, list)
    type(skipring_content), intent(inout) :: content
    integer, intent(in) :: list(:)
    call content%add(list)
  end subroutine

  subroutine texts_fit_their_variables()
    type(skipring_content) :: content
    type :: holder  ! as a plain variable, gfortran 12 takes its length for uninitialized
      character(:), allocatable :: words(:)
    end type
    type(holder) :: all_of
    character(:), allocatable :: text
    character(6) :: wide(2)
    character(3) :: narrow(2)
    character(2) :: tiny(2)
    call content%add(['one ', 'two '])
    call content%add('')
    call content%get(all_of%words)
    call expect(len(all_of%words) == 4 .and. all(all_of%words == ['one', 'two']), 'a list of texts')
    wide = 'xxxxxx'
    call content%get_into(wide)
    call content%get_into(narrow)
    call expect(all(wide == ['one', 'two']) .and. all(narrow == ['one', 'two']), 'other lengths')
    tiny = 'no'
    call content%get_into(tiny, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'is too long for character(2), dimension(2)')
    call expect(all(tiny == 'no'), 'no text is cut')
    call content%get(text, item=2)
    call content%get_into(wide(1), item=2)
    call expect(len(text) == 0 .and. wide(1) == '', 'an empty text')
  end subroutine

  subroutine a_wrong_type_or_size_is_an_error()
    type(skipring_content) :: content, empty
    real(real64) :: grid(2, 3), turned(3, 2), scalar
    real(real64), allocatable :: list(:)
    real(real32), allocatable :: singles(:, :)
    integer(int64), allocatable :: integers(:, :)
    complex(real32), allocatable :: pairs(:, :)
    grid = 1
    call content%add(grid)
    call content%get(integers, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, &
                      'cannot read real(8), dimension(2,3) into integer(8), dimension(:,:)')
    call expect(.not. allocated(integers), 'nothing is allocated')
    call content%get(singles, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'into real(4), dimension(:,:)')
    call content%get(pairs, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'into complex(4)')
    call content%get(list, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'into real(8), dimension(:)')
    call content%get(scalar, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'into real(8)')
    turned = 7
    call content%get_into(turned, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'into real(8), dimension(3,2)')
    call expect(all(nint(turned) == 7), 'the variable is as it was')
    call content%get_into(grid, item=2, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'item 2 of 1')
    call content%get_into(grid, item=-3, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'item -3 of 1')
    call empty%get(scalar, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'item 1 of 0')
    errmsg = 'untouched'
    call content%get_into(grid, stat=stat, errmsg=errmsg)
    call expect(stat == skipring_ok .and. errmsg == 'untouched', 'success sets only stat')
  end subroutine

  subroutine raw_bytes_have_no_header()
    type(skipring_content) :: content
    character(:), allocatable :: text
    integer(int16), allocatable :: pairs(:)
    integer(int32), allocatable :: words(:)
    call content%add('abc', raw=.true.)
    call content%add('def', raw=.true.)
    call content%get(text, raw=.true.)
    call expect(text == 'abcdef' .and. len(text) == 6, 'raw text')
    call content%get(pairs, raw=.true.)
    call expect(all(pairs == transfer('abcdef', pairs)) .and. size(pairs) == 3, 'raw numbers')
    call content%get(words, raw=.true., stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, '6 raw bytes into integer(4)')
    call content%get(text, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, '6 untyped bytes (they need raw=.true.)')
  end subroutine

  !> Checkpoints on disk have it.
  subroutine the_format_stays()
    type(skipring_content) :: content
    integer(int16), allocatable :: list(:)
    call content%add(int([83, 82, 70, 1, 1, 1, 0, 0], int8), raw=.true.)
    call content%add([2_int64, 3_int64], raw=.true.)
    call content%add([7_int16, 8_int16, 9_int16], raw=.true.)
    call content%get(list)
    call expect(all(list == [7, 8, 9]), 'a header of version 1')
  end subroutine

  subroutine damaged_headers_are_refused()
    integer(int64), parameter :: vast = 2_int64**62
    call refused([2, 1, 1], [2_int64, 1_int64])
    call refused([1, 9, 1], [2_int64, 1_int64])
    call refused([1, 1, 99], [2_int64, 1_int64])
    call refused([1, 1, 15], [2_int64, 1_int64])
    call refused([1, 1, 1], [2_int64, 4_int64])
    call refused([1, 1, 1], [2_int64, -1_int64])
    call refused([1, 1, 2], [2_int64, vast, vast])
  contains
    subroutine refused(version_family_rank, sizes)
      integer, intent(in) :: version_family_rank(3)
      integer(int64), intent(in) :: sizes(:)
      type(skipring_content) :: content
      integer(int16), allocatable :: list(:)
      call content%add(int([83, 82, 70, version_family_rank, 0, 0], int8), raw=.true.)
      call content%add(sizes, raw=.true.)
      call content%add([7_int16, 8_int16, 9_int16], raw=.true.)
      call content%get(list, stat=stat, errmsg=errmsg)
      call expect_error(skipring_mismatch, 'untyped bytes')
    end subroutine
  end subroutine
end module
