!> Errors without `stat`. Each must end the whole job, whatever the other ranks are doing.
module fatal_errors
  use checks
  use mpi_f08
  use skipring
  implicit none (type, external)
  private
  public :: commit

contains

  subroutine commit(error)
    character(*), intent(in) :: error
    type(skipring_service) :: service
    type(skipring_message) :: message
    type(skipring_best) :: best
    integer :: number
    select case (error)
    case ('no-mpi')
      continue
    case ('thread-level')
      call MPI_Init()
    case default
      call skipring_init()
      call join_world()
    end select
    call service%start(MPI_COMM_WORLD, judge=wants_a_number)

    if (rank == 0 .and. error == 'type') call service%send(1, 1.0)
    if (rank == 1) then
      select case (error)
      case ('type')
        if (service%pop(message)) call message%get(number)
      case ('judge')
        call service%submit_proposal('text')
        if (service%pop(message)) continue
      case ('print')
        print *, 'inside a statement that holds the unit', best%bound()
      case ('error-stop')
        error stop 3
      end select
    end if
    call MPI_Barrier(MPI_COMM_WORLD)
    call expect(.false., 'the job has ended')
  end subroutine

  type(skipring_vote) function wants_a_number(proposal) result(vote)
    type(skipring_proposal), intent(in) :: proposal
    integer :: number
    call proposal%get(number)
    vote = skipring_vote(number > 0)
  end function
end module
