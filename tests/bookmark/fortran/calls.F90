! The same job for each of MPI's three bindings: compile it with F08, F90 or neither, and with NAME.
! Each rank sends to the other.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS_TYPE type(MPI_Status)
#define TAG_OF(status) status%MPI_TAG
#else
#define HANDLE(kind) integer
#define STATUS_TYPE integer, dimension(MPI_STATUS_SIZE)
#define TAG_OF(status) status(MPI_TAG)
#endif
#define EXPECT(condition) call expect(merge(1, 0, condition), __LINE__)
#define DRAIN(outcome) call expect(merge(1, 0, drain() == outcome), __LINE__)

subroutine NAME() bind(c)
#if defined(F08)
  use mpi_f08
#elif defined(F90)
  use mpi
#endif
  use iso_c_binding, only: c_int
  implicit none
#if !defined(F08) && !defined(F90)
  include 'mpif.h'
#endif
  interface
    ! The number of messages held, or `refused`.
    integer(c_int) function drain() bind(c)
      import
    end function
    subroutine expect(holds, line) bind(c)
      import
      integer(c_int), value :: holds, line
    end subroutine
  end interface
  integer, parameter :: refused = -1
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: request, requests(2)
  HANDLE(MPI_Message) :: message
  STATUS_TYPE :: status
  integer, volatile :: out(3), got(3)
  integer :: rank, peer, length, error
  logical :: flag

  call MPI_Initialized(flag, error)
  if (.not. flag) call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  peer = 1 - rank
  out = [10, 20, 30] + rank

  ! A probe finds a held message, on a communicator that its receiver has not used.
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  if (rank == 0) call MPI_Issend(out, 3, MPI_INTEGER, peer, 1, comm, request, error)
  DRAIN(rank)
  if (rank == 0) then
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  else
    call MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status, error)
    call MPI_Get_count(status, MPI_INTEGER, length, error)
    EXPECT(TAG_OF(status) == 1 .and. length == 3)
    call MPI_Recv(got, 3, MPI_INTEGER, peer, 1, comm, MPI_STATUS_IGNORE, error)
    EXPECT(all(got == [10, 20, 30]))
  end if

  ! A receive that was completed before the drain has been counted.
  call MPI_Irecv(got, 3, MPI_INTEGER, peer, 2, comm, requests(1), error)
  call MPI_Isend(out, 3, MPI_INTEGER, peer, 2, comm, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  DRAIN(0)

  ! Persistent requests.
  got = 0
  call MPI_Send_init(out, 2, MPI_INTEGER, peer, 3, comm, requests(1), error)
  call MPI_Recv_init(got, 3, MPI_INTEGER, peer, MPI_ANY_TAG, comm, request, error)
  call MPI_Start(requests(1), error)
  DRAIN(1)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call MPI_Start(request, error)
  call MPI_Test(request, flag, status, error)
  EXPECT(flag .and. TAG_OF(status) == 3)
  EXPECT(all(got == [10 + peer, 20 + peer, 0]))
  call MPI_Request_free(request, error)

  ! The handle of a matched probe is the layer's own, and must survive its conversion.
  got = 0
  call MPI_Start(requests(1), error)
  call MPI_Mprobe(peer, 3, comm, message, status, error)
  DRAIN(1)
  call MPI_Mrecv(got, 3, MPI_INTEGER, message, status, error)
  EXPECT(message == MPI_MESSAGE_NULL .and. got(2) == 20 + peer)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call MPI_Request_free(requests(1), error)

  ! What a drain cannot capture is seen too.
  call MPI_Ibarrier(comm, request, error)
  DRAIN(refused)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Comm_free(comm, error)
  DRAIN(0)
  call MPI_Finalize(error)
end subroutine
