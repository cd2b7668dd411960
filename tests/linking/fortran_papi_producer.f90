! A library written for PAPI's own module. Each function returns the number of errors.
module papi_producer
  use papi_sde_fortran_wrappers
  implicit none
  integer(c_long_long), target :: steps = 7
  type(c_ptr), target :: counter, recorder
  type(c_ptr) :: library

  ! PAPI's module has none of these names, so a program may declare them.
  integer, parameter :: SDE_OK = PAPI_OK, PAPI_SDE_SUM = 0
  interface
    integer(c_int) function papi_sde_compare_long_long(left, right) bind(C)
      import
      type(c_ptr), value :: left, right
    end function
  end interface
contains
  integer(c_long_long) function thrice(argument) bind(C)
    type(c_ptr), value :: argument
    integer(c_long_long), pointer :: number

    call c_f_pointer(argument, number)
    thrice = 3 * number
  end function

  integer(c_int) function papi_style_register() bind(C)
    type(c_ptr) :: found
    integer :: errors(18)

    call papif_sde_init(lib_name='P ', handle=library, error=errors(1))
    call papif_sde_register_counter(handle=library, event_name='variable', &
        cntr_mode=PAPI_SDE_RO + PAPI_SDE_INSTANT, cntr_type=PAPI_SDE_long_long, &
        counter=c_loc(steps), error=errors(2))
    call papif_sde_describe_counter(handle=library, event_name='variable', event_desc='Steps.', &
        error=errors(3))
    call papif_sde_register_counter_cb(handle=library, event_name='callback', &
        cntr_mode=PAPI_SDE_INSTANT, cntr_type=PAPI_SDE_long_long, c_func_ptr=c_funloc(thrice), &
        param=c_loc(steps), error=errors(4))

    call papif_sde_create_counter(handle=library, event_name='counter', &
        cntr_type=PAPI_SDE_INSTANT, counter_handle=c_loc(counter), error=errors(5))
    call papif_sde_inc_counter(counter, 99_c_long_long)
    call papif_sde_reset_counter(counter_handle=counter, error=errors(6))
    call papif_sde_inc_counter(counter_handle=counter, increment=5_c_long_long, error=errors(7))
    call papif_sde_get_counter_handle(handle=library, event_name='counter', counter_handle=found, &
        error=errors(8))
    call papif_sde_inc_counter(found, 1_c_long_long, errors(9))

    call papif_sde_create_recorder(handle=library, event_name='recorder', typesize=8_c_size_t, &
        cmpr_c_func_ptr=c_funloc(papi_sde_compare_long_long), recorder_handle=c_loc(recorder), &
        error=errors(10))
    call papif_sde_record(recorder, 8_c_size_t, c_loc(steps), errors(11))
    call papif_sde_reset_recorder(recorder_handle=recorder, error=errors(12))
    call papif_sde_record(recorder_handle=recorder, typesize=8_c_size_t, &
        value_to_rec=c_loc(steps), error=errors(13))

    call papif_sde_create_counter(library, 'no handle', PAPI_SDE_DELTA, c_null_ptr, errors(14))
    call papif_sde_create_recorder(library, 'no recorder', 8_c_size_t, c_null_funptr, c_null_ptr, &
        errors(15))
    call papif_sde_unregister_counter(handle=library, event_name='no handle', error=errors(16))
    call papif_sde_unregister_counter(library, 'no recorder', errors(17))
    call papif_sde_unregister_counter(library, 'no handle', errors(18))
    papi_style_register = count(errors /= [spread(PAPI_OK, 1, 17), PAPI_EINVAL])
  end function

  integer(c_int) function papi_style_register_raw() bind(C)
    type(c_ptr) :: names(7)
    integer :: errors(14), i

    names = [F_str_to_C('P'), F_str_to_C('variable  '), F_str_to_C('callback'), &
        F_str_to_C('counter'), F_str_to_C('recorder'), F_str_to_C('group'), F_str_to_C('')]
    library = papif_sde_init_F08(names(1))
    errors(1) = papif_sde_register_counter_F08(library, names(2), PAPI_SDE_INSTANT, &
        PAPI_SDE_long_long, c_loc(steps))
    errors(2) = papif_sde_describe_counter_F08(library, names(2), names(7))
    errors(3) = papif_sde_register_counter_cb_F08(library, names(3), PAPI_SDE_INSTANT, &
        PAPI_SDE_long_long, c_funloc(thrice), c_loc(steps))
    errors(4) = papif_sde_create_counter_F08(library, names(4), PAPI_SDE_INSTANT, c_loc(counter))
    errors(5) = papif_sde_inc_counter_F08(counter, 99_c_long_long)
    errors(6) = papif_sde_reset_counter_F08(counter)
    errors(7) = papif_sde_inc_counter_F08(papif_sde_get_counter_handle_F08(library, names(4)), &
        increment=6_c_long_long)
    errors(8) = papif_sde_create_recorder_F08(library, names(5), 8_c_size_t, &
        c_funloc(papi_sde_compare_long_long), c_loc(recorder))
    errors(9) = papif_sde_record_F08(recorder, 8_c_size_t, c_loc(steps))
    errors(10) = papif_sde_reset_recorder_F08(recorder)
    errors(11) = papif_sde_record_F08(recorder, 8_c_size_t, c_loc(steps))
    errors(12) = papif_sde_add_counter_to_group_F08(library, names(2), names(6), PAPI_SDE_SUM)
    errors(13) = papif_sde_register_counter_F08(library, names(1), 0, 0, c_null_ptr)
    errors(14) = papif_sde_unregister_counter_F08(library, names(1))
    do i = 1, size(names)
      call C_free(names(i))
    end do
    papi_style_register_raw = count(errors /= SDE_OK)
  end function
end module
