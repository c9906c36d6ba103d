!> Heat spreads through a plate, of which each rank has some columns. Any rank may ask for a
!> checkpoint, and a spare takes over from a rank that is killed. Nothing here handles a failure.
!>
!>   mpiexec -n 4 heat steps=500
!>   skipring-launch -n 5 heat steps=500 spares=1 ask=2,100 kill=1,150
!>
!> A rank asks when its own clock says so (`every` seconds), and `ask=RANK,STEP` makes it ask at
!> that step. `kill=RANK,STEP` kills it there. With `folder=DIR`, a job that is started again goes
!> on from its last checkpoint on disk.
program heat
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use skipring
  implicit none (type, external)

  interface
    integer(c_int) function raise(signal) bind(c)
      import
      integer(c_int), value :: signal
    end function
  end interface

  integer, parameter :: rows = 48, columns = 16, sigkill = 9
  integer :: steps = 500, spares = 0, ask(2) = -1, kill(2) = -1
  real(real64) :: every = 60
  character(4096) :: folder = ''

  call skipring_init()
  call read_arguments()
  call simulate()
  call skipring_finalize()

contains

  subroutine simulate()
    type(skipring_service) :: service
    type(skipring_collectives) :: collectives
    type(skipring_checkpoint) :: saved
    real(real64) :: plate(0:rows + 1, 0:columns + 1), last_checkpoint
    integer :: rank, process, step
    logical :: wanted

    call service%start(MPI_COMM_WORLD, survive_failures=spares > 0, spares=spares, &
                       save_directory=folder)
    call collectives%create(service)
    rank = service%rank()
    call MPI_Comm_rank(MPI_COMM_WORLD, process)

    ! A spare comes here when it replaces a rank, and finds that rank's part of the plate.
    plate = 0
    plate(0, :) = 100 + 10 * rank
    step = 0
    call collectives%load_checkpoint(saved)
    if (saved%version > 0) then
      call saved%global%get(step)
      call saved%local%get_into(plate(1:rows, 1:columns))
      print '(a, i0, a, i0)', 'rank ', rank, ' resumes at step ', step
    end if

    last_checkpoint = MPI_Wtime()
    do while (step < steps)
      step = step + 1
      if (all(kill == [process, step])) then
        if (raise(sigkill) /= 0) call skipring_abort('cannot kill this process')
      end if
      wanted = MPI_Wtime() - last_checkpoint > every
      if (all(ask == [rank, step])) wanted = .true.
      call exchange_edges(collectives, rank, service%size(), plate, wanted)
      plate(1:rows, 1:columns) = (plate(:rows - 1, 1:columns) + plate(2:, 1:columns) + &
                                  plate(1:rows, :columns - 1) + plate(1:rows, 2:)) / 4
      if (wanted) then
        call checkpoint(collectives, step, plate(1:rows, 1:columns))
        last_checkpoint = MPI_Wtime()
        if (rank == 0) print '(a, i0)', 'checkpoint at step ', step
      end if
    end do

    call print_result(collectives, rank, plate(1:rows, 1:columns))
    call service%free()
  end subroutine

  !> Fetches the neighbours' columns, and tells whether any rank wants a checkpoint. Both go through
  !> the collectives, whose results a spare is given again: so it does what the dead rank did.
  subroutine exchange_edges(collectives, rank, ranks, plate, wanted)
    type(skipring_collectives), intent(in) :: collectives
    integer, intent(in) :: rank, ranks
    real(real64), intent(inout) :: plate(0:, 0:)
    logical, intent(inout) :: wanted
    real(real64) :: edges(0:rows, 2, -1:ranks)  ! row 0 has the requests
    edges = 0
    edges(0, 1, rank) = merge(1, 0, wanted)
    edges(1:, :, rank) = plate(1:rows, [1, columns])
    call collectives%allreduce(edges, skipring_sum)
    plate(1:rows, 0) = edges(1:, 2, rank - 1)
    plate(1:rows, columns + 1) = edges(1:, 1, rank + 1)
    wanted = any(edges(0, 1, :) > 0)
  end subroutine

  subroutine checkpoint(collectives, step, interior)
    type(skipring_collectives), intent(in) :: collectives
    integer, intent(in) :: step
    real(real64), intent(in) :: interior(:, :)
    type(skipring_content) :: local
    call local%add(interior)
    call collectives%checkpoint(step, local)
  end subroutine

  subroutine print_result(collectives, rank, interior)
    type(skipring_collectives), intent(in) :: collectives
    integer, intent(in) :: rank
    real(real64), intent(in) :: interior(:, :)
    real(real64) :: total
    integer(int64) :: bits
    total = sum(interior)
    bits = iparity(transfer(interior, [0_int64]))
    call collectives%allreduce(total, skipring_sum)
    call collectives%allreduce(bits, skipring_sum)
    if (rank == 0) print '(a, f0.6, a, z16.16)', 'heat ', total, ', checksum ', bits
  end subroutine

  subroutine read_arguments()
    character(len(folder)) :: argument
    integer :: i, split, status
    do i = 1, command_argument_count()
      call get_command_argument(i, argument)
      split = index(argument, '=')
      associate (value => argument(split + 1:))
        status = 0
        select case (argument(:split))
        case ('steps=');  read (value, *, iostat=status) steps
        case ('spares='); read (value, *, iostat=status) spares
        case ('every=');  read (value, *, iostat=status) every
        case ('ask=');    read (value, *, iostat=status) ask
        case ('kill=');   read (value, *, iostat=status) kill
        case ('folder='); folder = value
        case default;     status = 1
        end select
      end associate
      if (status /= 0) call skipring_abort('cannot use "'//trim(argument)//'"; there are '// &
        'steps=N, spares=N, every=SECONDS, ask=RANK,STEP, kill=RANK,STEP and folder=DIR', 2)
    end do
  end subroutine
end program
