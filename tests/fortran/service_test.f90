!> Messages, proposals, and the life of a service.
module service_test
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use checks
  use skipring
  implicit none (type, external)
  private
  public :: test_service

  interface
    integer(c_int) function skipring_broadcast(service, channel, data, size) bind(c)
      import
      type(c_ptr), value :: service
      integer(c_int), value :: channel
      character(kind=c_char), intent(in) :: data(*)
      integer(c_size_t), value :: size
    end function

    type(c_ptr) function skipring_status_name(status) bind(c)
      import
      integer(c_int), value :: status
    end function

    integer(c_int) function strcmp(a, b) bind(c)
      import
      type(c_ptr), value :: a
      character(kind=c_char), intent(in) :: b(*)
    end function
  end interface

  ! The callbacks use these.
  type(skipring_service) :: service
  integer :: approvals = 0, stat_in_judge = 0

contains

  subroutine test_service()
    call the_codes_are_those_of_c()
    call messages_arrive()
    call both_kinds_of_communicator_work()
    call proposals_are_judged()
    call a_proposal_times_out()
    call misuse_is_an_error()
    call service%free()
  end subroutine

  subroutine the_codes_are_those_of_c()
    integer, parameter :: codes(*) = [skipring_ok, skipring_invalid_argument, &
      skipring_thread_level, skipring_too_large, skipring_closed, skipring_would_deadlock, &
      skipring_aborted, skipring_mismatch, skipring_mpi_failure, skipring_rank_lost, &
      skipring_unsupported, skipring_out_of_memory, skipring_other_error]
    character(*), parameter :: names(*) = [character(16) :: 'ok', 'invalid_argument', &
      'thread_level', 'too_large', 'closed', 'would_deadlock', 'aborted', 'mismatch', &
      'mpi_failure', 'rank_lost', 'unsupported', 'out_of_memory', 'other_error']
    integer :: i
    do i = 1, size(codes)
      call expect(strcmp(skipring_status_name(codes(i)), trim(names(i))//c_null_char) == 0, &
                  names(i))
    end do
  end subroutine

  subroutine messages_arrive()
    use mpi_f08
    type(skipring_message) :: message, kept
    type(skipring_content) :: both
    character(:), allocatable :: text
    integer, allocatable :: row(:)
    integer :: grid(2, 3), heard, number
    call service%start(MPI_COMM_WORLD)
    call expect(service%rank() == rank, 'rank')
    call expect(service%size() == ranks, 'size')
    call expect(.not. service%try_pop(message, channel=9), 'nothing to try')
    call expect(.not. service%pop(message, channel=9, timeout=0.001_real64), 'nothing in time')

    grid = rank
    grid(2, :) = -1
    call service%broadcast(grid(1, :))
    heard = 0
    do while (service%pop_until_quiet(message))
      call message%get(row)
      call expect(size(row) == 3 .and. all(row == message%origin()), 'a row from its origin')
      call expect(message%is_broadcast() .and. message%epoch() == 0, 'a broadcast')
      heard = heard + 1
    end do
    call expect(heard == ranks - 1, 'all others are heard')

    call both%add('from')
    call both%add(rank)
    call service%send(mod(rank + 1, ranks), both, channel=1)
    call expect(service%pop(message, channel=1), 'a send arrives')
    kept = message
    call service%send(rank, message, channel=2)
    call service%flush()
    call expect(service%try_pop(message, channel=2), 'it is there after a flush')
    call message%get(number, item=2)
    call expect(number == kept%origin() .and. .not. message%is_broadcast(), &
                'a message is passed on')
    call message%get(number, stat=stat, errmsg=errmsg)
    call expect_error(skipring_mismatch, 'cannot read character(4) from rank')

    if (rank == 0) then
      call expect(skipring_broadcast(service%c_handle(), 3, 'from C', 6_c_size_t) == 0, 'C sends')
      call service%broadcast('to all', channel=4, to_self=.true., raw=.true.)
    end if
    call service%shutdown()
    if (rank /= 0) then
      call expect(service%pop(message, channel=3), 'an inbox is readable after the shutdown')
      call message%get(text, raw=.true.)
      call expect(text == 'from C', 'bytes from C')
    end if
    call expect(service%pop(message, channel=4), 'to_self')
    call message%get(text, raw=.true.)
    call expect(text == 'to all', 'raw bytes')
    call expect(.not. service%pop(message), 'no wait after the shutdown')
    call service%broadcast(1, stat=stat, errmsg=errmsg)
    call expect_error(skipring_closed, 'shut')
  end subroutine

  subroutine both_kinds_of_communicator_work()
    block
      use mpi_f08
      type(MPI_Comm) :: half, made
      integer :: relation
      call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half)
      call service%start(half)
      call expect(service%rank() == rank / 2, 'the rank in a communicator of mpi_f08')
      call service%make_comm(made)
      call MPI_Comm_compare(made, half, relation)
      call expect(relation == MPI_CONGRUENT, 'make_comm for mpi_f08')
      call MPI_Comm_free(made)
      call MPI_Comm_free(half)
    end block
    call integer_handles_work()
  end subroutine

  subroutine integer_handles_work()
    use mpi
    integer :: made, size, error
    call service%start(MPI_COMM_SELF)
    call expect(service%size() == 1, 'the size of an integer communicator')
    call service%make_comm(made)
    call MPI_Comm_size(made, size, error)
    call expect(size == 1, 'make_comm for mpi')
    call MPI_Comm_free(made, error)
  end subroutine

  type(skipring_vote) function judge(proposal) result(vote)
    type(skipring_proposal), intent(in) :: proposal
    integer :: amount
    call proposal%get(amount)
    if (proposal%key() == 'wait') call service%free(stat_in_judge)
    if (service%rank() == ranks - 1 .and. amount >= 10) then
      vote = skipring_vote(.false., reason='too much for '//proposal%key())
    else
      vote = skipring_vote(.true., value=amount + rank)
    end if
  end function

  subroutine count_approvals(decision)
    type(skipring_decision), intent(in) :: decision
    if (.not. decision%approved()) return
    call expect(decision%sequence() == approvals, 'approvals come in order')
    approvals = approvals + 1
  end subroutine

  subroutine proposals_are_judged()
    use mpi_f08
    type(skipring_future) :: future, copy
    type(skipring_decision) :: decision
    type(skipring_tally) :: tally
    integer(int64) :: first_number
    integer :: amount
    call service%start(MPI_COMM_WORLD, judge=judge, on_decision=count_approvals)
    call service%submit_proposal(3, future)
    copy = future
    call expect(future%ready(timeout=huge(1.0_real64)), 'the future gets ready')
    call future%get(decision)
    call decision%get(amount)
    tally = decision%tally()
    first_number = decision%number()
    call expect(decision%approved() .and. decision%outcome() == skipring_approved, 'approved')
    call expect(amount == 3 .and. decision%origin() == rank .and. len(decision%key()) == 0, &
                'its proposal')
    call expect(tally%count == ranks .and. tally%min == 3 .and. tally%max == ranks + 2 .and. &
                tally%sum == 3 * ranks + ranks * (ranks - 1) / 2, 'the tally')

    call service%submit_proposal(10, future, key='mesh   ', timeout=60.0_real64)
    call copy%get(decision, stat, errmsg)
    call expect_error(skipring_closed, 'this skipring_future has been freed')
    call future%get(decision)
    call expect(decision%outcome() == skipring_rejected .and. decision%rejected_by() == ranks - 1, &
                'veto')
    call expect(decision%reason() == 'too much for mesh' .and. len(decision%key()) == 4, &
                'its reason')
    call expect(decision%number() > first_number, 'its number')

    call service%submit_proposal(1, key='wait')
    call service%submit_proposal(2, future)  ! left to the service
    call service%quiesce()
    call expect(approvals == 3 * ranks, 'on_decision has seen every approval')
    call expect(stat_in_judge == skipring_would_deadlock, 'a judge cannot free its service')
    call service%free()
    call expect(.not. future%ready(stat=stat, errmsg=errmsg), 'no answer from a freed future')
    call expect_error(skipring_closed, 'has been freed')
  end subroutine

  !> Without callback threads, no judge runs before this rank says so.
  subroutine a_proposal_times_out()
    use mpi_f08
    type(skipring_future) :: future
    type(skipring_decision) :: decision
    call service%start(MPI_COMM_WORLD, judge=judge, callback_threads=0)
    if (rank == 0 .and. ranks > 1) then
      call service%submit_proposal(1, future, timeout=0.01_real64)
      call future%get(decision)
      call expect(decision%outcome() == skipring_timed_out, 'timed out')
    end if
    call MPI_Barrier(MPI_COMM_WORLD)
    call service%submit_proposal(1, future)
    do while (.not. future%ready())
      call service%run_callbacks()
    end do
    call future%get(decision)
    call expect(decision%approved(), 'approved by judges on the ranks'' own threads')
    call service%shutdown()
  end subroutine

  subroutine misuse_is_an_error()
    use mpi_f08
    type(skipring_service) :: unstarted, copy
    type(skipring_message) :: message
    call unstarted%broadcast(1, stat=stat, errmsg=errmsg)
    call expect_error(skipring_invalid_argument, 'this skipring_service has not been set up')
    call unstarted%free()
    call unstarted%start(MPI_COMM_NULL, stat=stat, errmsg=errmsg)
    call expect_error(skipring_invalid_argument, 'MPI_COMM_NULL')
    call unstarted%start(MPI_COMM_WORLD, save_interval=merge(-1.0_real64, 1.0_real64, rank == 0), &
                         stat=stat, errmsg=errmsg)
    call expect_error(merge(skipring_invalid_argument, skipring_mismatch, rank == 0), &
                      'save_interval')

    call service%start(MPI_COMM_WORLD)
    call service%send(ranks, 1, stat=stat, errmsg=errmsg)
    call expect_error(skipring_invalid_argument, 'rank')
    call service%broadcast(1, channel=256, stat=stat, errmsg=errmsg)
    call expect_error(skipring_invalid_argument, '256')
    call expect(.not. service%pop(message, timeout=-1.0_real64, stat=stat, errmsg=errmsg), &
                'no message')
    call expect_error(skipring_invalid_argument, 'the timeout is negative')
    copy = service
    call service%start(MPI_COMM_WORLD)
    call copy%quiesce(stat, errmsg)
    call expect_error(skipring_closed, 'this skipring_service has been freed')
  end subroutine
end module
