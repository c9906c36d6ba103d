!> Proposals, votes, decisions and their futures, and the way from C to the program's callbacks.
module skipring_proposals
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use skipring_arguments
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  use skipring_handles
  implicit none (type, external)
  private
  public :: skipring_judge, skipring_on_decision

  !> The outcomes, which are those of C's skipring_outcome.
  integer, parameter, public :: skipring_approved = 0, skipring_rejected = 1, &
    skipring_timed_out = 2, skipring_failed = 3

  type, public, extends(skipring_content) :: skipring_proposal
    private
    integer(int64) :: id_number = 0
    character(:), allocatable :: key_text
  contains
    procedure :: number, key
  end type

  type, public :: skipring_vote
    private
    logical :: approves = .false., has_value = .false.
    integer(int64) :: value = 0
    character(:), allocatable :: reason
  end type

  interface skipring_vote
    module procedure plain_vote, vote_with_int32, vote_with_int64
  end interface

  !> Over the approvals that carried a value.
  type, public :: skipring_tally
    integer :: count = 0
    integer(int64) :: min = 0, max = 0, sum = 0
  end type

  type, public, extends(skipring_proposal) :: skipring_decision
    private
    integer :: verdict = skipring_failed, vetoing_rank = -1
    integer(int64) :: position = 0
    type(skipring_tally) :: votes
    character(:), allocatable :: reason_text
  contains
    procedure :: approved, outcome, sequence, tally, rejected_by, reason
  end type

  !> Of a proposal's decision.
  type, public, extends(skipring_handle) :: skipring_future
  contains
    procedure :: ready
    procedure :: get => get_decision
  end type

  abstract interface
    type(skipring_vote) function skipring_judge(proposal)
      import
      type(skipring_proposal), intent(in) :: proposal
    end function

    subroutine skipring_on_decision(decision)
      import
      type(skipring_decision), intent(in) :: decision
    end subroutine
  end interface

contains

  ! ---- Votes. An approval drops the reason, and a veto the value. ----

  pure type(skipring_vote) function plain_vote(approves, reason) result(vote)
    logical, intent(in) :: approves
    character(*), intent(in), optional :: reason
    vote%approves = approves
    if (present(reason)) vote%reason = trim(reason)
  end function

  pure type(skipring_vote) function vote_with_int64(approves, value, reason) result(vote)
    logical, intent(in) :: approves
    integer(int64), intent(in) :: value
    character(*), intent(in), optional :: reason
    vote = plain_vote(approves, reason)
    vote%has_value = .true.
    vote%value = value
  end function

  pure type(skipring_vote) function vote_with_int32(approves, value, reason) result(vote)
    logical, intent(in) :: approves
    integer(int32), intent(in) :: value
    character(*), intent(in), optional :: reason
    vote = vote_with_int64(approves, int(value, int64), reason)
  end function

  ! ---- Proposals and decisions ----

  pure integer function length_of(text)
    character(:), allocatable, intent(in) :: text
    length_of = 0
    if (allocated(text)) length_of = len(text)
  end function

  !> With origin(), the proposal's id.
  pure integer(int64) function number(self)
    class(skipring_proposal), intent(in) :: self
    number = self%id_number
  end function

  pure function key(self)
    class(skipring_proposal), intent(in) :: self
    character(length_of(self%key_text)) :: key
    if (allocated(self%key_text)) key = self%key_text
  end function

  pure logical function approved(self)
    class(skipring_decision), intent(in) :: self
    approved = self%verdict == skipring_approved
  end function

  pure integer function outcome(self)
    class(skipring_decision), intent(in) :: self
    outcome = self%verdict
  end function

  !> If approved: 0, 1, 2 ..., the same on every rank.
  pure integer(int64) function sequence(self)
    class(skipring_decision), intent(in) :: self
    sequence = self%position
  end function

  pure type(skipring_tally) function tally(self)
    class(skipring_decision), intent(in) :: self
    tally = self%votes
  end function

  !> -1 unless rejected.
  pure integer function rejected_by(self)
    class(skipring_decision), intent(in) :: self
    rejected_by = self%vetoing_rank
  end function

  pure function reason(self)
    class(skipring_decision), intent(in) :: self
    character(length_of(self%reason_text)) :: reason
    if (allocated(self%reason_text)) reason = self%reason_text
  end function

  subroutine read_proposal(self, proposal)
    class(skipring_proposal), intent(inout) :: self
    type(c_ptr), intent(in) :: proposal
    type(c_ptr) :: data, text
    integer(c_size_t) :: size, text_size
    integer :: origin
    data = skipring_glue_proposal(proposal, size, origin, self%id_number, text, text_size)
    call fill(self, data, size, origin)
    call read_text(self%key_text, text, text_size)
  end subroutine

  subroutine read_decision(self, decision)
    type(skipring_decision), intent(inout) :: self
    type(c_ptr), intent(in) :: decision
    type(c_ptr) :: proposal, text
    integer(c_size_t) :: text_size
    proposal = skipring_glue_decision(decision, self%verdict, self%position, self%votes%count, &
                                      self%votes%min, self%votes%max, self%votes%sum, &
                                      self%vetoing_rank, text, text_size)
    call read_proposal(self, proposal)
    call read_text(self%reason_text, text, text_size)
  end subroutine

  ! ---- Futures ----

  !> Waits for at most `timeout` seconds; by default, not at all.
  logical function ready(self, timeout, stat, errmsg)
    class(skipring_future), intent(in) :: self
    real(real64), intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: future
    logical(c_bool) :: answer
    ready = .false.
    if (.not. is_live(self, 'skipring_future', future, stat, errmsg)) return
    if (.not. valid_timeout(timeout, stat, errmsg)) return
    if (failed(skipring_future_wait(future, max(nanoseconds(timeout), 0_int64), answer), &
               stat, errmsg)) return
    ready = answer
  end function

  !> Waits, and then frees the future.
  subroutine get_decision(self, decision, stat, errmsg)
    class(skipring_future), intent(in) :: self
    type(skipring_decision), intent(out) :: decision
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: future, answer
    if (.not. is_live(self, 'skipring_future', future, stat, errmsg)) return
    if (failed(skipring_future_get_decision(future, answer), stat, errmsg)) return
    call read_decision(decision, answer)
    call must(skipring_decision_free(answer))
    call self%free()
  end subroutine

  ! ---- Called by glue/calls.c, on a callback's thread ----

  logical(c_bool) function skipring_glue_ask_judge(address, c_proposal, c_vote) bind(c)
    type(c_funptr), value :: address
    type(c_ptr), value :: c_proposal, c_vote
    procedure(skipring_judge), pointer :: judge
    type(skipring_proposal) :: proposal
    type(skipring_vote) :: vote
    call c_f_procpointer(address, judge)
    call read_proposal(proposal, c_proposal)
    vote = judge(proposal)
    if (vote%has_value) call must(skipring_vote_set_value(c_vote, vote%value))
    if (allocated(vote%reason)) then
      call must(skipring_vote_set_reason(c_vote, vote%reason//c_null_char))
    end if
    skipring_glue_ask_judge = vote%approves
  end function

  subroutine skipring_glue_tell_decision(address, c_decision) bind(c)
    type(c_funptr), value :: address
    type(c_ptr), value :: c_decision
    procedure(skipring_on_decision), pointer :: on_decision
    type(skipring_decision) :: decision
    call c_f_procpointer(address, on_decision)
    call read_decision(decision, c_decision)
    call on_decision(decision)
  end subroutine
end module
