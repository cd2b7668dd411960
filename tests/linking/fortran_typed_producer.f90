! Calls each routine of the typed API, for fortran_typed.c. A function returns the number of the
! first of its checks that failed, or 0.
module typed_producer
  use papi_sde_fortran_wrappers
  implicit none
  type(c_ptr) :: library, histogram, region, family
contains
  integer(c_int) function typed_register() bind(C)
    type(c_ptr) :: counter
    integer :: errors(9)

    call papif_sde_init('L', library, errors(1))
    call papif_sde_histogram_create(library, 'h  ', histogram, errors(2))
    call papif_sde_region_create(library, event_name='r ', region=region, error=errors(3))
    call papif_sde_family_create(library, 'f ', key='peer ', family=family, error=errors(4))
    call papif_sde_create_counter(library, 'phase', PAPI_SDE_INSTANT, counter, errors(5))
    call papif_sde_set_unit(library, 'h ', unit='us  ', error=errors(6))
    call papif_sde_set_label(library, 'phase ', -2, 'solve ', errors(7))
    call papif_sde_set_label(library, 'phase', 2_c_int64_t**40, label='done', error=errors(8))
    call papif_sde_set_aggregation(library, 'phase ', PAPIF_SDE_AGGREGATE_MEAN, errors(9))
    typed_register = findloc(errors /= SDE_OK, .true., 1)
  end function

  subroutine typed_constants(constants) bind(C)
    integer(c_int), intent(out) :: constants(13)

    constants = [PAPIF_SDE_ENOEVNT, PAPIF_SDE_AGGREGATE_SUM, PAPIF_SDE_AGGREGATE_MIN, &
                 PAPIF_SDE_AGGREGATE_MAX, PAPIF_SDE_AGGREGATE_MEAN, PAPIF_SDE_WAIT, &
                 PAPIF_SDE_FROM_BEGINNING, PAPIF_SDE_NO_CALLBACKS, PAPIF_SDE_KEEP_REMOVED, &
                 PAPIF_SDE_TYPE_NONE, PAPIF_SDE_TYPE_INTEGER, PAPIF_SDE_TYPE_REAL, &
                 int(c_sizeof(papif_sde_value(0, 0, 0)))]
  end subroutine

  ! Each call that a hot loop would make.
  subroutine typed_work(peer) bind(C)
    integer(c_int), value :: peer
    character(len=8) :: name
    type(c_ptr) :: counter

    call papif_sde_region_begin(region)
    call papif_sde_histogram_record(histogram, 1)
    call papif_sde_histogram_record(histogram, 2_c_int64_t**32)
    call papif_sde_family_counter(family, peer, counter)
    call papif_sde_inc_counter(counter, 1_c_long_long)
    name = achar(iachar('a') + peer)
    call papif_sde_family_counter(family, name, counter)
    call papif_sde_inc_counter(counter, 2_c_long_long)
    call papif_sde_region_end(region)
  end subroutine

  ! Returns the number of threads.
  integer(c_int) function typed_work_in_parallel(rounds) bind(C) result(threads)
    integer(c_int), value :: rounds
    integer :: peer, round

    threads = 0
    !$omp parallel num_threads(4) private(round) reduction(+:threads)
    threads = threads + 1
    !$omp do
    do peer = 0, 3
      do round = 1, rounds
        call typed_work(peer)
      end do
    end do
    !$omp end parallel
  end function

  integer(c_int) function typed_odd_values() bind(C)
    type(c_ptr) :: counters(6), nothing
    integer(c_int64_t) :: lowest
    integer :: errors(6), i

    lowest = -huge(lowest)
    call papif_sde_family_counter(family, lowest - 1, counters(1))
    call papif_sde_family_counter(family, -10, counters(2))
    call papif_sde_family_counter(family, ' a b' // repeat(' ', 5000), counters(3))
    call papif_sde_family_counter(family, repeat('x', 4095), counters(4))
    call papif_sde_family_counter(family, repeat('x', 4096), counters(5))
    call papif_sde_family_set_limit(family, 1)
    call papif_sde_family_counter(family, 'late', counters(6))
    do i = 1, size(counters)
      call papif_sde_inc_counter(counters(i), int(i, c_long_long))
    end do

    nothing = histogram
    call papif_sde_histogram_create(library, repeat('x', 5000), nothing, errors(1))
    call papif_sde_histogram_record(histogram, -1, errors(2))
    call papif_sde_family_set_limit(family, -1, errors(3))
    call papif_sde_family_counter(nothing, 1, counters(1), errors(4))
    call papif_sde_set_unit(library, 'unknown', 's', errors(5))
    call papif_sde_set_aggregation(library, 'phase', 99, errors(6))
    typed_odd_values = findloc([errors /= SDE_EINVAL, c_associated(nothing)], .true., 1)
  end function

  integer(c_int) function typed_read() bind(C)
    character(len=12), parameter :: names(3) = [character(len=12) :: 'L::f', 'L::h:MEAN', 'L::late']
    type(papif_sde_value) :: values(3)
    type(c_ptr) :: reader
    logical :: holds(9)
    integer :: error

    call papif_sde_reader_open(reader, names, 0, error)
    holds(1) = error == PAPIF_SDE_ENOEVNT .and. .not. c_associated(reader)
    call typed_work(0)
    call papif_sde_reader_open(reader, names, ior(PAPIF_SDE_WAIT, PAPIF_SDE_FROM_BEGINNING), error)
    holds(2) = error == SDE_OK
    call papif_sde_reader_take(reader, values(:2), error)
    holds(3) = error == SDE_EINVAL
    call papif_sde_reader_take(reader, values)
    holds(4) = all(values%type == [PAPIF_SDE_TYPE_INTEGER, PAPIF_SDE_TYPE_REAL, PAPIF_SDE_TYPE_NONE])
    holds(5) = values(1)%integer == 3 .and. abs(values(2)%real - 2147483648.5_c_double) < 0.1
    call typed_work(0)
    call typed_work(0)
    call papif_sde_reader_read(reader, values(3:1:-1))
    holds(6) = values(3)%integer == 6
    call papif_sde_reader_reset(reader)
    call papif_sde_reader_read(reader, values)
    holds(7) = values(1)%integer == 0
    call papif_sde_reader_close(reader)
    call papif_sde_reader_close(reader, error)
    holds(8) = error == SDE_OK
    call papif_sde_reader_read(reader, values, error)
    holds(9) = error == SDE_EINVAL
    typed_read = findloc(holds, .false., 1)
  end function
end module
