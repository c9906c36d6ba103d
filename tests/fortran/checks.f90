!> What all Fortran tests share.
module checks
  use, intrinsic :: iso_fortran_env, only: int8, real64
  use mpi_f08
  use skipring
  implicit none (type, external)
  private
  public :: expect, expect_error, same, join_world

  integer, public, protected :: rank, ranks
  !> For the calls that are meant to fail.
  integer, public :: stat
  character(300), public :: errmsg

contains

  subroutine join_world()
    character(10) :: text
    integer :: expected
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call get_environment_variable('TEST_WORLD_SIZE', text)
    read (text, *) expected
    call expect(ranks == expected, 'the world has its size')
  end subroutine

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) call skipring_abort('EXPECT failed: '//what)
  end subroutine

  !> The last call has set `stat` to the code, and `errmsg` contains the text.
  subroutine expect_error(code, text)
    integer, intent(in) :: code
    character(*), intent(in) :: text
    call expect(stat == code, 'the code of "'//text//'", which came as "'//trim(errmsg)//'"')
    call expect(index(errmsg, text) > 0, '"'//trim(errmsg)//'" has "'//text//'"')
    stat = -1
    errmsg = ''
  end subroutine

  !> Equality, which is meant here, without the compiler's warning.
  elemental logical function same(a, b)
    real(real64), intent(in) :: a, b
    same = all(transfer(a, [0_int8]) == transfer(b, [0_int8]))
  end function
end module
