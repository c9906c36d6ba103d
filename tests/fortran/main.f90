!> Runs all tests, or with an argument commits that one of the fatal errors.
program main
  use checks
  use contents_test
  use fatal_errors
  use features_test
  use service_test
  use skipring
  implicit none (type, external)
  character(20) :: error

  call get_command_argument(1, error)
  if (error /= '') call commit(error)
  call skipring_init()
  call join_world()
  call test_contents()
  call test_service()
  call test_features()
  call skipring_finalize()
  print '(a)', 'all passed'
end program
