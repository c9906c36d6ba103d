!> Skipring for Fortran: all that a program uses. See docs/fortran.md.
module skipring
  use skipring_bests, only: skipring_best, skipring_integer_best, skipring_minimize, &
    skipring_maximize
  use skipring_collective_calls, only: skipring_collectives, skipring_checkpoint, skipring_sum, &
    skipring_min, skipring_max, skipring_bit_or
  use skipring_contents, only: skipring_content
  use skipring_errors, only: skipring_abort, skipring_ok, skipring_invalid_argument, &
    skipring_thread_level, skipring_too_large, skipring_closed, skipring_would_deadlock, &
    skipring_aborted, skipring_mismatch, skipring_mpi_failure, skipring_rank_lost, &
    skipring_unsupported, skipring_out_of_memory, skipring_other_error
  use skipring_messages, only: skipring_message
  use skipring_mpi_environment, only: skipring_init, skipring_finalize
  use skipring_proposals, only: skipring_proposal, skipring_vote, skipring_decision, &
    skipring_tally, skipring_future, skipring_judge, skipring_on_decision, skipring_approved, &
    skipring_rejected, skipring_timed_out, skipring_failed
  use skipring_services, only: skipring_service
  use skipring_steps, only: skipring_step_agreement
  use skipring_stops, only: skipring_stop
  implicit none (type, external)
end module
