! A listing hook written for PAPI's own module, which calls every function that its table has there.
! It returns NULL if one fails.
function papi_sde_hook_list_events(table) result(library) bind(C)
  use papi_sde_fortran_wrappers
  implicit none
  type(fptr_struct_t) :: table
  type(c_ptr) :: library
  procedure(init_t), pointer :: init
  procedure(register_counter_t), pointer :: register_counter
  procedure(register_counter_cb_t), pointer :: register_counter_cb
  procedure(unregister_counter_t), pointer :: unregister_counter
  procedure(describe_counter_t), pointer :: describe_counter
  procedure(add_counter_to_group_t), pointer :: add_counter_to_group
  procedure(create_counter_t), pointer :: create_counter
  procedure(inc_counter_t), pointer :: inc_counter
  procedure(create_recorder_t), pointer :: create_recorder
  procedure(record_t), pointer :: record
  procedure(reset_recorder_t), pointer :: reset_recorder
  procedure(reset_counter_t), pointer :: reset_counter
  procedure(get_counter_handle_t), pointer :: get_counter_handle
  integer(c_long_long), target, save :: level = 11
  type(c_ptr), target :: counter
  type(c_ptr) :: names(7), recorder
  integer :: errors(14), i

  call c_f_procpointer(table%init, init)
  call c_f_procpointer(table%register_counter, register_counter)
  call c_f_procpointer(table%register_counter_cb, register_counter_cb)
  call c_f_procpointer(table%unregister_counter, unregister_counter)
  call c_f_procpointer(table%describe_counter, describe_counter)
  call c_f_procpointer(table%add_counter_to_group, add_counter_to_group)
  call c_f_procpointer(table%create_counter, create_counter)
  call c_f_procpointer(table%inc_counter, inc_counter)
  call c_f_procpointer(table%create_recorder, create_recorder)
  call c_f_procpointer(table%record, record)
  call c_f_procpointer(table%reset_recorder, reset_recorder)
  call c_f_procpointer(table%reset_counter, reset_counter)
  call c_f_procpointer(table%get_counter_handle, get_counter_handle)

  names = [F_str_to_C('Hook'), F_str_to_C('variable'), F_str_to_C('removed'), &
      F_str_to_C('counter'), F_str_to_C('group'), F_str_to_C('recorder'), F_str_to_C('A level.')]
  library = init(names(1))
  errors(1) = register_counter(library, names(2), PAPI_SDE_INSTANT, PAPI_SDE_long_long, &
      c_loc(level))
  errors(2) = describe_counter(library, names(2), names(7))
  errors(3) = register_counter_cb(library, names(3), PAPI_SDE_DELTA, PAPI_SDE_int, c_null_funptr, &
      c_null_ptr)
  errors(4) = unregister_counter(library, names(3))
  errors(5) = create_counter(library, names(4), PAPI_SDE_INSTANT, c_loc(counter))
  errors(6) = inc_counter(counter, 99_c_long_long)
  errors(7) = reset_counter(counter)
  errors(8) = inc_counter(counter, 2_c_long_long)
  errors(9) = add_counter_to_group(library, names(2), names(5), 0)
  errors(10) = add_counter_to_group(library, names(4), names(5), 0)
  errors(11) = create_recorder(library, names(6), 8_c_size_t, c_null_ptr)
  recorder = get_counter_handle(library, names(6))
  errors(12) = record(recorder, 8_c_size_t, c_loc(level))
  errors(13) = reset_recorder(recorder)
  errors(14) = record(recorder, 8_c_size_t, c_loc(level))
  do i = 1, size(names)
    call C_free(names(i))
  end do
  if (any(errors /= PAPI_OK)) library = c_null_ptr
end function
