! Registers one event of each kind, under names that end in blanks. Returns the number of errors.
module producer
  use papi_sde_fortran_wrappers
  implicit none
  integer(c_long_long), target :: iterations = 30
  type(c_ptr) :: library, set
contains
  function twice(argument) bind(C)
    type(c_ptr), value :: argument
    integer(c_long_long) :: twice
    integer(c_long_long), pointer :: number

    call c_f_pointer(argument, number)
    twice = 2 * number
  end function

  function fortran_register() bind(C)
    integer(c_int) :: fortran_register
    character(len=32) :: name
    type(c_ptr) :: counter, recorder
    integer :: errors(12)

    name = 'L'
    call papif_sde_init(name, library, errors(1))
    name = 'variable'
    call papif_sde_register_counter(library, name, PAPI_SDE_INSTANT, PAPI_SDE_long_long, &
                                    c_loc(iterations), errors(2))
    call papif_sde_describe_counter(library, name, event_description='Iterations.  ', &
                                    error=errors(3))
    call papif_sde_register_counter_cb(library, 'callback', PAPI_SDE_INSTANT, PAPI_SDE_long_long, &
                                       func_ptr=c_funloc(twice), param=c_loc(iterations), &
                                       error=errors(4))
    call papif_sde_create_counter(library, 'counter ', cntr_mode=PAPI_SDE_INSTANT, &
                                  cntr_handle=counter, error=errors(5))
    call papif_sde_get_counter_handle(library, 'counter', counter, errors(6))
    call papif_sde_inc_counter(counter, 99_c_long_long)
    call papif_sde_reset_counter(counter, errors(7))
    call papif_sde_inc_counter(counter, 4_c_long_long)
    call papif_sde_add_counter_to_group(library, name, 'group ', PAPI_SDE_SUM, errors(8))
    call papif_sde_add_counter_to_group(library, 'counter', 'group', PAPI_SDE_SUM, errors(9))
    call papif_sde_create_recorder(library, 'recorder', 8_c_size_t, &
                                   cmpr_func_ptr=c_funloc(papi_sde_compare_long_long), &
                                   recorder_handle=recorder, error=errors(10))
    call papif_sde_record(recorder, 8_c_size_t, element=c_loc(iterations), error=errors(11))
    call papif_sde_create_counting_set(library, 'set', set, errors(12))
    fortran_register = count(errors /= SDE_OK)
  end function

  subroutine fortran_finish() bind(C)
    call papif_sde_counting_set_insert(set, 8_c_size_t, 8_c_size_t, c_loc(iterations), 0)
    call papif_sde_counting_set_insert(set, 8_c_size_t, 8_c_size_t, c_loc(iterations), 0)
    call papif_sde_counting_set_remove(set, 8_c_size_t, c_loc(iterations), 0)
    call papif_sde_shutdown(library)
  end subroutine
end module
