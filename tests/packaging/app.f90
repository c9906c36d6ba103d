program app
  use mpi_f08
  use skipring
  implicit none
  type(skipring_service) :: service
  type(skipring_message) :: message
  integer :: heard

  call skipring_init()
  call service%start(MPI_COMM_WORLD)
  call service%broadcast('hello')
  heard = 0
  do while (service%pop_until_quiet(message))
    heard = heard + 1
  end do
  print '(a, i0, a)', 'Fortran: heard ', heard, ' ranks'
  call service%free()
  call skipring_finalize()
end program
