!> The service: its start and end, messages and proposals.
module skipring_services
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use skipring_arguments
  use skipring_c_functions
  use skipring_contents
  use skipring_errors
  use skipring_handles
  use skipring_messages
  use skipring_proposals
  implicit none (type, external)
  private
  public :: is_started

  ! The MPI standard defines mpi_f08's type like this, and by Fortran's rules two BIND(C) types that
  ! are alike are one. So this library needs no MPI module, which only one compiler could read.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  type, public, extends(skipring_handle) :: skipring_service
  contains
    procedure, private :: start_with_f08, start_with_integer, make_f08_comm, make_integer_comm
    generic :: start => start_with_f08, start_with_integer
    generic :: make_comm => make_f08_comm, make_integer_comm
    procedure :: shutdown, quiesce, run_callbacks, pop, try_pop, pop_until_quiet
    procedure :: rank => own_rank
    procedure :: size => rank_count
    procedure :: flush => flush_messages
    procedure, private :: broadcast_content, send_content, submit_content
    generic :: broadcast => broadcast_content
    generic :: send => send_content
    generic :: submit_proposal => submit_content
    !% for types
    procedure, private :: broadcast_@name@, send_@name@, submit_@name@
    generic :: broadcast => broadcast_@name@
    generic :: send => send_@name@
    generic :: submit_proposal => submit_@name@
    !% end
  end type

contains

  logical function is_started(self, service, stat, errmsg)
    class(skipring_service), intent(in) :: self
    type(c_ptr), intent(out) :: service
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    is_started = is_live(self, 'skipring_service', service, stat, errmsg)
  end function

  ! ---- Start and end ----

  !> Collective, waits. Frees the service that the variable stood for.
  subroutine start_with_integer(self, comm, judge, on_decision, callback_threads, &
                                survive_failures, spares, save_directory, save_interval, &
                                stat, errmsg)
    class(skipring_service), intent(inout) :: self
    integer, intent(in) :: comm
    procedure(skipring_judge), optional :: judge
    procedure(skipring_on_decision), optional :: on_decision
    integer, intent(in), optional :: callback_threads, spares
    logical, intent(in), optional :: survive_failures
    character(*), intent(in), optional :: save_directory
    real(real64), intent(in), optional :: save_interval
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_funptr) :: c_judge, c_on_decision
    character(:), allocatable :: directory
    c_judge = c_null_funptr
    if (present(judge)) c_judge = c_funloc(judge)
    c_on_decision = c_null_funptr
    if (present(on_decision)) c_on_decision = c_funloc(on_decision)
    directory = ''
    if (present(save_directory)) directory = trim(save_directory)

    call self%free(stat, errmsg)
    if (.not. went_well(stat)) return
    ! Bad options are left to C, which refuses them on all ranks.
    call adopt(self, c_null_ptr, skipring_service_destroy)
    if (failed(skipring_glue_start(slot_of(self), comm, c_judge, c_on_decision, callback_threads, &
                                   logical(or_else(survive_failures, .false.), c_bool), spares, &
                                   directory//c_null_char, nanoseconds(save_interval)), &
               stat, errmsg)) call self%free()
  end subroutine

  subroutine start_with_f08(self, comm, judge, on_decision, callback_threads, survive_failures, &
                            spares, save_directory, save_interval, stat, errmsg)
    class(skipring_service), intent(inout) :: self
    type(MPI_Comm), intent(in) :: comm
    procedure(skipring_judge), optional :: judge
    procedure(skipring_on_decision), optional :: on_decision
    integer, intent(in), optional :: callback_threads, spares
    logical, intent(in), optional :: survive_failures
    character(*), intent(in), optional :: save_directory
    real(real64), intent(in), optional :: save_interval
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call start_with_integer(self, comm%MPI_VAL, judge, on_decision, callback_threads, &
                            survive_failures, spares, save_directory, save_interval, stat, errmsg)
  end subroutine

  !> Collective, waits until nothing is in flight. Inboxes and objects stay readable.
  subroutine shutdown(self, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_shutdown(service), stat, errmsg)
  end subroutine

  !> Collective, waits until all that the ranks began before their calls is over.
  subroutine quiesce(self, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call await(self, skipring_quiesce, stat, errmsg)
  end subroutine

  subroutine await(self, begin, stat, errmsg)
    class(skipring_service), intent(in) :: self
    procedure(c_give_pointer) :: begin
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service, future
    if (.not. is_started(self, service, stat, errmsg)) return
    if (failed(begin(service, future), stat, errmsg)) return
    call report(skipring_future_get(future), stat, errmsg)
    call must(skipring_future_free(future))
  end subroutine

  ! ---- Membership ----

  integer function own_rank(self, stat, errmsg) result(rank)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    rank = -1
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_rank(service, rank), stat, errmsg)
  end function

  integer function rank_count(self, stat, errmsg) result(size)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    size = 0
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_size(service, size), stat, errmsg)
  end function

  !> Collective over the members, waits. The caller frees the communicator.
  subroutine make_integer_comm(self, comm, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(inout) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_glue_make_comm(service, comm), stat, errmsg)
  end subroutine

  subroutine make_f08_comm(self, comm, stat, errmsg)
    class(skipring_service), intent(in) :: self
    type(MPI_Comm), intent(inout) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call make_integer_comm(self, comm%MPI_VAL, stat, errmsg)
  end subroutine

  ! ---- Messages ----

  !> To every other rank. Waits while the channel is over its window, except in a callback.
  subroutine broadcast_content(self, data, channel, to_self, stat, errmsg)
    class(skipring_service), intent(in) :: self
    class(skipring_content), intent(in), target :: data
    integer, intent(in), optional :: channel
    logical, intent(in), optional :: to_self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    integer :: status
    if (.not. is_started(self, service, stat, errmsg)) return
    if (or_else(to_self, .false.)) then
      status = skipring_broadcast_to_all(service, or_else(channel, 0), bytes_of(data), &
                                         size_of(data))
    else
      status = skipring_broadcast(service, or_else(channel, 0), bytes_of(data), size_of(data))
    end if
    call report(status, stat, errmsg)
  end subroutine

  subroutine send_content(self, rank, data, channel, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(in) :: rank
    class(skipring_content), intent(in), target :: data
    integer, intent(in), optional :: channel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_send(service, rank, or_else(channel, 0), bytes_of(data), size_of(data)), &
                stat, errmsg)
  end subroutine

  !> Waits until all that this rank has sent is in its receivers' inboxes.
  subroutine flush_messages(self, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call await(self, skipring_flush, stat, errmsg)
  end subroutine

  !> False if none came within `timeout` seconds, or if the service has shut down and none is left.
  logical function pop(self, message, channel, timeout, stat, errmsg)
    class(skipring_service), intent(in) :: self
    type(skipring_message), intent(out) :: message
    integer, intent(in), optional :: channel
    real(real64), intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service, popped
    pop = .false.
    if (.not. is_started(self, service, stat, errmsg)) return
    if (.not. valid_timeout(timeout, stat, errmsg)) return
    if (failed(skipring_pop(service, or_else(channel, 0), nanoseconds(timeout), popped), &
               stat, errmsg)) return
    pop = took_message(message, popped)
  end function

  logical function try_pop(self, message, channel, stat, errmsg)
    class(skipring_service), intent(in) :: self
    type(skipring_message), intent(out) :: message
    integer, intent(in), optional :: channel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    try_pop = self%pop(message, channel, 0.0_real64, stat, errmsg)
  end function

  !> Collective. False, on all ranks, once they all wait here with nothing in flight.
  logical function pop_until_quiet(self, message, channel, stat, errmsg)
    class(skipring_service), intent(in) :: self
    type(skipring_message), intent(out) :: message
    integer, intent(in), optional :: channel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service, popped
    pop_until_quiet = .false.
    if (.not. is_started(self, service, stat, errmsg)) return
    if (failed(skipring_pop_until_quiet(service, or_else(channel, 0), popped), stat, errmsg)) return
    pop_until_quiet = took_message(message, popped)
  end function

  ! ---- Proposals ----

  !> Asks every rank's judge, and does not wait. Trailing blanks are no part of the key.
  subroutine submit_content(self, data, future, key, timeout, stat, errmsg)
    class(skipring_service), intent(in) :: self
    class(skipring_content), intent(in), target :: data
    type(skipring_future), intent(out), optional :: future
    character(*), intent(in), optional :: key
    real(real64), intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service, submitted
    character(:), allocatable :: text
    if (.not. is_started(self, service, stat, errmsg)) return
    if (.not. valid_timeout(timeout, stat, errmsg)) return
    text = ''
    if (present(key)) text = trim(key)
    if (failed(skipring_glue_submit(service, bytes_of(data), size_of(data), text, &
                                    len(text, c_size_t), nanoseconds(timeout), submitted), &
               stat, errmsg)) return
    if (present(future)) then
      call adopt(future, submitted, skipring_future_free, self)
    else
      call must(skipring_future_free(submitted))
    end if
  end subroutine

  !> With callback_threads=0, runs the callbacks that are due.
  subroutine run_callbacks(self, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: service
    integer(c_size_t) :: count
    if (.not. is_started(self, service, stat, errmsg)) return
    call report(skipring_run_callbacks(service, count), stat, errmsg)
  end subroutine

  ! ---- The calls that take a content, for a single value ----
  !% for types

  subroutine broadcast_@name@(self, data, channel, to_self, raw, stat, errmsg)
    class(skipring_service), intent(in) :: self
    @type@, intent(in), contiguous :: data(..)
    integer, intent(in), optional :: channel
    logical, intent(in), optional :: to_self, raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (.not. added(content, data, raw, stat, errmsg)) return
    call broadcast_content(self, content, channel, to_self, stat, errmsg)
  end subroutine

  subroutine send_@name@(self, rank, data, channel, raw, stat, errmsg)
    class(skipring_service), intent(in) :: self
    integer, intent(in) :: rank
    @type@, intent(in), contiguous :: data(..)
    integer, intent(in), optional :: channel
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (.not. added(content, data, raw, stat, errmsg)) return
    call send_content(self, rank, content, channel, stat, errmsg)
  end subroutine

  subroutine submit_@name@(self, data, future, key, timeout, raw, stat, errmsg)
    class(skipring_service), intent(in) :: self
    @type@, intent(in), contiguous :: data(..)
    type(skipring_future), intent(out), optional :: future
    character(*), intent(in), optional :: key
    real(real64), intent(in), optional :: timeout
    logical, intent(in), optional :: raw
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(skipring_content) :: content
    if (.not. added(content, data, raw, stat, errmsg)) return
    call submit_content(self, content, future, key, timeout, stat, errmsg)
  end subroutine
  !% end
end module
