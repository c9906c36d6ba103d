!> The functions of <skipring/toolkit.h> and glue/glue.h that the other modules call. Every handle
!> and struct is an opaque pointer here.
module skipring_c_functions
  use, intrinsic :: iso_c_binding
  implicit none (type, external)

  abstract interface
    integer(c_int) function c_act(object) bind(c)
      import
      type(c_ptr), value :: object
    end function

    integer(c_int) function c_give_pointer(object, answer) bind(c)
      import
      type(c_ptr), value :: object
      type(c_ptr), intent(out) :: answer
    end function
  end interface

  ! Functions that share a signature. With `procedure(c_act), bind(c) :: f`, gfortran 12 forgets
  ! VALUE from the second call of f on.
  interface
    !% for name in environment_destroy shutdown service_destroy message_free decision_free &
    !%   future_get future_free step_request step_agreement_destroy &
    !%   collectives_destroy bytes_free checkpoint_free best_destroy stop_destroy &
    !%   entry_free
    integer(c_int) function skipring_@name@(object) bind(c)
      import
      type(c_ptr), value :: object
    end function
    !% end

    !% for name in flush quiesce future_get_decision step_agreement_create load_checkpoint &
    !%   best_current stop_reason
    integer(c_int) function skipring_@name@(object, answer) bind(c)
      import
      type(c_ptr), value :: object
      type(c_ptr), intent(out) :: answer
    end function
    !% end

    !% for name in rank size collectives_size glue_make_comm
    integer(c_int) function skipring_@name@(object, answer) bind(c)
      import
      type(c_ptr), value :: object
      integer(c_int), intent(inout) :: answer
    end function
    !% end

    !% for name in collectives_version best_bound_int64
    integer(c_int) function skipring_@name@(object, answer) bind(c)
      import
      type(c_ptr), value :: object
      integer(c_int64_t), intent(inout) :: answer
    end function
    !% end

    !% for name in save_checkpoint stop_request
    integer(c_int) function skipring_@name@(object, data, size) bind(c)
      import
      type(c_ptr), value :: object, data
      integer(c_size_t), value :: size
    end function
    !% end

    !% for name in broadcast broadcast_to_all
    integer(c_int) function skipring_@name@(service, channel, data, size) bind(c)
      import
      type(c_ptr), value :: service, data
      integer(c_int), value :: channel
      integer(c_size_t), value :: size
    end function
    !% end

    !% for name in best_create_int64 best_create_double
    integer(c_int) function skipring_@name@(service, name, goal, best) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: goal
      type(c_ptr), intent(out) :: best
    end function
    !% end
  end interface

  ! The C library.
  interface
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    type(c_ptr) function memcpy(to, from, size) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: size
    end function
  end interface

  ! The C interface.
  interface
    type(c_ptr) function skipring_last_error() bind(c)
      import
    end function

    subroutine c_abort_job(reason, status) bind(c, name='skipring_abort_job')
      import
      character(kind=c_char), intent(in) :: reason(*)
      integer(c_int), value :: status
    end subroutine

    integer(c_int) function skipring_environment_create(argc, argv, environment) bind(c)
      import
      type(c_ptr), value :: argc, argv
      type(c_ptr), intent(out) :: environment
    end function

    integer(c_int) function skipring_send(service, rank, channel, data, size) bind(c)
      import
      type(c_ptr), value :: service, data
      integer(c_int), value :: rank, channel
      integer(c_size_t), value :: size
    end function

    integer(c_int) function skipring_pop(service, channel, timeout_ns, message) bind(c)
      import
      type(c_ptr), value :: service
      integer(c_int), value :: channel
      integer(c_int64_t), value :: timeout_ns
      type(c_ptr), intent(out) :: message
    end function

    integer(c_int) function skipring_pop_until_quiet(service, channel, message) bind(c)
      import
      type(c_ptr), value :: service
      integer(c_int), value :: channel
      type(c_ptr), intent(out) :: message
    end function

    integer(c_int) function skipring_run_callbacks(service, count) bind(c)
      import
      type(c_ptr), value :: service
      integer(c_size_t), intent(out) :: count
    end function

    integer(c_int) function skipring_vote_set_value(vote, value) bind(c)
      import
      type(c_ptr), value :: vote
      integer(c_int64_t), value :: value
    end function

    integer(c_int) function skipring_vote_set_reason(vote, reason) bind(c)
      import
      type(c_ptr), value :: vote
      character(kind=c_char), intent(in) :: reason(*)
    end function

    integer(c_int) function skipring_future_wait(future, timeout_ns, ready) bind(c)
      import
      type(c_ptr), value :: future
      integer(c_int64_t), value :: timeout_ns
      logical(c_bool), intent(out) :: ready
    end function

    integer(c_int) function skipring_step_reached(agreement, step, reached) bind(c)
      import
      type(c_ptr), value :: agreement
      integer(c_int64_t), value :: step
      logical(c_bool), intent(out) :: reached
    end function

    integer(c_int) function skipring_broadcast_from(collectives, root, data, size, bytes) bind(c)
      import
      type(c_ptr), value :: collectives, data
      integer(c_int), value :: root
      integer(c_size_t), value :: size
      type(c_ptr), intent(out) :: bytes
    end function

    integer(c_int) function skipring_save_checkpoint_with_local(collectives, global, global_size, &
                                                                local, local_size) bind(c)
      import
      type(c_ptr), value :: collectives, global, local
      integer(c_size_t), value :: global_size, local_size
    end function

    integer(c_int) function skipring_best_offer_int64(best, score, witness, size, taken) bind(c)
      import
      type(c_ptr), value :: best, witness
      integer(c_int64_t), value :: score
      integer(c_size_t), value :: size
      logical(c_bool), intent(out) :: taken
    end function

    integer(c_int) function skipring_best_offer_double(best, score, witness, size, taken) bind(c)
      import
      type(c_ptr), value :: best, witness
      real(c_double), value :: score
      integer(c_size_t), value :: size
      logical(c_bool), intent(out) :: taken
    end function

    integer(c_int) function skipring_best_bound_double(best, bound) bind(c)
      import
      type(c_ptr), value :: best
      real(c_double), intent(inout) :: bound
    end function

    integer(c_int) function skipring_stop_create(service, name, stop) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: stop
    end function

    integer(c_int) function skipring_stop_requested(stop, requested) bind(c)
      import
      type(c_ptr), value :: stop
      logical(c_bool), intent(out) :: requested
    end function
  end interface

  ! The glue.
  interface
    type(c_ptr) function skipring_glue_take_slot(owner, destroy, object, serial) bind(c)
      import
      type(c_ptr), value :: owner, object
      type(c_funptr), value :: destroy
      integer(c_int64_t), intent(inout) :: serial
    end function

    type(c_ptr) function skipring_glue_object(slot, serial) bind(c)
      import
      type(c_ptr), value :: slot
      integer(c_int64_t), value :: serial
    end function

    integer(c_int) function skipring_glue_free(slot, serial) bind(c)
      import
      type(c_ptr), value :: slot
      integer(c_int64_t), value :: serial
    end function

    integer(c_int) function skipring_glue_start(slot, comm, judge, on_decision, callback_threads, &
                                                survive_failures, spares, save_directory, &
                                                save_interval_ns) bind(c)
      import
      type(c_ptr), value :: slot
      integer(c_int), value :: comm
      type(c_funptr), value :: judge, on_decision
      integer(c_int), intent(in), optional :: callback_threads, spares
      logical(c_bool), value :: survive_failures
      character(kind=c_char), intent(in) :: save_directory(*)
      integer(c_int64_t), value :: save_interval_ns
    end function

    integer(c_int) function skipring_glue_submit(service, data, size, key, key_size, timeout_ns, &
                                                 future) bind(c)
      import
      type(c_ptr), value :: service, data
      integer(c_size_t), value :: size, key_size
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int64_t), value :: timeout_ns
      type(c_ptr), intent(out) :: future
    end function

    integer(c_int) function skipring_glue_collectives(service, local_copies, result_copies, &
                                                      collectives) bind(c)
      import
      type(c_ptr), value :: service
      integer(c_int), intent(in), optional :: local_copies, result_copies
      type(c_ptr), intent(out) :: collectives
    end function

    integer(c_int) function skipring_glue_allreduce(collectives, data, count, is_integer, &
                                                    value_size, op) bind(c)
      import
      type(c_ptr), value :: collectives, data
      integer(c_size_t), value :: count, value_size
      logical(c_bool), value :: is_integer
      integer(c_int), value :: op
    end function

    type(c_ptr) function skipring_glue_message(message, size, origin, is_broadcast, epoch) bind(c)
      import
      type(c_ptr), value :: message
      integer(c_size_t), intent(out) :: size
      integer(c_int), intent(out) :: origin
      logical(c_bool), intent(out) :: is_broadcast
      integer(c_int64_t), intent(out) :: epoch
    end function

    type(c_ptr) function skipring_glue_proposal(proposal, size, origin, number, key, key_size) &
      bind(c)
      import
      type(c_ptr), value :: proposal
      integer(c_size_t), intent(out) :: size, key_size
      integer(c_int), intent(out) :: origin
      integer(c_int64_t), intent(out) :: number
      type(c_ptr), intent(out) :: key
    end function

    type(c_ptr) function skipring_glue_entry(entry, size, origin, integer_score, real_score) bind(c)
      import
      type(c_ptr), value :: entry
      integer(c_size_t), intent(out) :: size
      integer(c_int), intent(out) :: origin
      integer(c_int64_t), intent(out) :: integer_score
      real(c_double), intent(out) :: real_score
    end function

    type(c_ptr) function skipring_glue_bytes(bytes, size) bind(c)
      import
      type(c_ptr), value :: bytes
      integer(c_size_t), intent(out) :: size
    end function

    type(c_ptr) function skipring_glue_checkpoint(checkpoint, size, local, local_size, version) &
      bind(c)
      import
      type(c_ptr), value :: checkpoint
      integer(c_size_t), intent(out) :: size, local_size
      type(c_ptr), intent(out) :: local
      integer(c_int64_t), intent(out) :: version
    end function

    type(c_ptr) function skipring_glue_decision(decision, outcome, sequence, tally_count, &
                                                tally_min, tally_max, tally_sum, rejected_by, &
                                                reason, reason_size) bind(c)
      import
      type(c_ptr), value :: decision
      integer(c_int), intent(out) :: outcome, tally_count, rejected_by
      integer(c_int64_t), intent(out) :: sequence, tally_min, tally_max, tally_sum
      type(c_ptr), intent(out) :: reason
      integer(c_size_t), intent(out) :: reason_size
    end function
  end interface
end module
