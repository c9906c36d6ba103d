!> Step agreement, Collectives, Best and Stop.
module features_test
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real32, real64
  use checks
  use mpi_f08
  use skipring
  implicit none (type, external)
  private
  public :: test_features

contains

  subroutine test_features()
    type(skipring_service) :: service
    type(skipring_collectives) :: collectives
    call service%start(MPI_COMM_WORLD)
    call collectives%create(service)
    call reductions_work_in_place(collectives)
    call broadcasts_come_from_the_root(collectives)
    call checkpoints_come_back(collectives)
    call all_reach_one_step(service, collectives)
    call the_best_offer_wins(service)
    call a_stop_reaches_all(service)
    call service%free()
    call expect(collectives%version(stat, errmsg) == 0, 'no version')
    call expect_error(skipring_closed, 'this skipring_collectives has been freed')
  end subroutine

  subroutine reductions_work_in_place(collectives)
    type(skipring_collectives), intent(in) :: collectives
    integer(int8) :: bits
    integer(int16) :: least(2)
    integer :: grid(2, 3)
    integer(int64) :: most
    real(real32) :: single
    real(real64) :: halves(2)
    complex(real64) :: pairs(2)
    bits = int(2**rank, int8)
    least = int([300 + rank, -rank], int16)
    grid = 1
    most = 2_int64**40 + rank
    single = rank
    halves = 0.5_real64
    pairs = (1, -2)
    call collectives%allreduce(bits, skipring_bit_or)
    call collectives%allreduce(least, skipring_min)
    call collectives%allreduce(grid(2, ::2), skipring_sum)
    call collectives%allreduce(most, skipring_max)
    call collectives%allreduce(single, skipring_max)
    call collectives%allreduce(halves, skipring_sum)
    call collectives%allreduce(halves(:0), skipring_sum)
    call collectives%allreduce(pairs, skipring_sum)
    call expect(bits == 2**ranks - 1 .and. all(least == [300, 1 - ranks]), 'bit_or and min')
    call expect(all(reshape(grid, [6]) == [1, ranks, 1, 1, 1, ranks]), 'a sum in a section')
    call expect(most == 2_int64**40 + ranks - 1 .and. nint(single) == ranks - 1, 'max')
    call expect(all(same(halves, 0.5_real64 * ranks)), 'a sum of reals')
    call expect(all(nint(real(pairs)) == ranks .and. nint(aimag(pairs)) == -2 * ranks), &
                'a complex sum')
    call expect(collectives%size() == ranks, 'the size')

    call collectives%allreduce(pairs, skipring_max, stat, errmsg)
    call expect_error(skipring_invalid_argument, 'complex numbers have only skipring_sum')
    call collectives%allreduce(most, 9, stat, errmsg)
    call expect_error(skipring_invalid_argument, 'op is 9')
    if (ranks == 1) return
    call collectives%allreduce(halves(:merge(1, 2, rank == 0)), skipring_sum, stat, errmsg)
    call expect_error(skipring_mismatch, 'rank 0')
  end subroutine

  subroutine broadcasts_come_from_the_root(collectives)
    type(skipring_collectives), intent(in) :: collectives
    type(skipring_content) :: content
    integer, allocatable :: list(:)
    integer :: grid(2, 2), root
    root = ranks - 1
    grid = rank
    call collectives%broadcast(grid(1, :), root)
    call expect(all(grid(1, :) == root) .and. all(grid(2, :) == rank), 'a broadcast into a section')
    if (rank == root) call content%add([4, 5, 6])
    call collectives%broadcast(content, root)
    call content%get(list)
    call expect(all(list == [4, 5, 6]) .and. content%origin() == root, 'a content of any size')
    call collectives%broadcast(list(:merge(3, 2, rank == root)), root, stat, errmsg)
    if (rank /= root) call expect_error(skipring_mismatch, 'into integer(4), dimension(2)')
  end subroutine

  subroutine checkpoints_come_back(collectives)
    type(skipring_collectives), intent(in) :: collectives
    type(skipring_checkpoint) :: saved
    type(skipring_content) :: local
    integer :: step, owner
    call collectives%checkpoint('without a local part')
    call local%add(rank)
    call collectives%checkpoint(70, local)
    call collectives%load_checkpoint(saved)
    call saved%global%get(step)
    call saved%local%get(owner)
    call expect(saved%version == 2 .and. step == 70 .and. owner == rank, 'the last checkpoint')
    call expect(collectives%version() == 2, 'its version')
  end subroutine

  subroutine all_reach_one_step(service, collectives)
    type(skipring_service), intent(in) :: service
    type(skipring_collectives), intent(in) :: collectives
    type(skipring_step_agreement) :: agreement
    integer(int64) :: step, extremes(2)
    call agreement%create(service)
    call expect(.not. agreement%reached(0), 'no step without a request')
    call service%quiesce()
    step = 1
    do while (.not. agreement%reached(step))
      if (rank == ranks - 1 .and. step == 5) call agreement%request()
      step = step + 1
    end do
    extremes = [step, -step]
    call collectives%allreduce(extremes, skipring_max)
    call expect(step > 5 .and. all(extremes == [step, -step]), 'one step on all ranks')
    call agreement%free()
  end subroutine

  subroutine the_best_offer_wins(service)
    type(skipring_service), intent(in) :: service
    type(skipring_best) :: shortest, twin
    type(skipring_integer_best) :: most
    type(skipring_content) :: witness
    real(real64) :: length
    integer(int64) :: count
    integer, allocatable :: tour(:)
    logical :: taken
    call shortest%create(service, 'shortest')
    call most%create(service, 'most', skipring_maximize)
    call twin%create(service, 'shortest  ', stat=stat, errmsg=errmsg)
    call expect_error(skipring_invalid_argument, 'shortest')
    call expect(.not. shortest%current(length), 'no entry yet')
    call expect(shortest%bound() > huge(length), 'the worst bound')
    call service%quiesce()

    call shortest%offer(1.5_real64 + rank, [rank, 7], taken)
    if (rank == 0) call expect(taken, 'the best offer is taken')
    call shortest%offer(99.0_real64, taken=taken)
    call expect(.not. taken, 'a worse one is not')
    call most%offer(2_int64**40 + rank)
    call service%quiesce()
    call expect(shortest%current(length, witness), 'an entry')
    call witness%get(tour)
    call expect(same(length, 1.5_real64) .and. all(tour == [0, 7]) .and. witness%origin() == 0, &
                'least')
    call expect(same(shortest%bound(), length), 'its bound')
    call expect(most%current(count, witness), 'an entry without a witness')
    call expect(count == 2_int64**40 + ranks - 1 .and. witness%origin() == ranks - 1, 'most')
    call expect(most%bound() == count, 'its bound')
  end subroutine

  subroutine a_stop_reaches_all(service)
    type(skipring_service), intent(in) :: service
    type(skipring_stop) :: done, plain
    type(skipring_content) :: reason
    character(:), allocatable :: text
    call done%create(service, 'done')
    call plain%create(service, 'plain')
    call expect(.not. done%requested(), 'no request yet')
    call expect(.not. done%reason(reason), 'no reason yet')
    call service%quiesce()
    if (rank == ranks - 1) call done%request('converged')
    if (rank == 0) call plain%request()
    call service%shutdown()
    call expect(done%requested(), 'the request')
    call expect(plain%requested(), 'a request without a reason')
    call expect(done%reason(reason), 'a reason')
    call reason%get(text)
    call expect(text == 'converged' .and. reason%origin() == ranks - 1, 'the reason')
  end subroutine
end module
