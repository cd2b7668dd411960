
! What a listing hook needs to call through the table that a tool hands it. Strings are C strings.
module sde_papi_hooks
  use, intrinsic :: iso_c_binding
  implicit none

  ! This follows papi_sde_fptr_struct_t in sde_lib.h. The type in PAPI's module leaves out shutdown
  ! and the counting sets, so there every component after init holds the wrong function.
  type, bind(C) :: fptr_struct_t
    type(c_funptr) :: init, shutdown, register_counter, register_counter_cb, unregister_counter
    type(c_funptr) :: describe_counter, add_counter_to_group, create_counter, inc_counter
    type(c_funptr) :: create_recorder, create_counting_set, counting_set_insert
    type(c_funptr) :: counting_set_remove, record, reset_recorder, reset_counter
    type(c_funptr) :: get_counter_handle
  end type

  abstract interface
    type(c_ptr) function init_t(lib_name) bind(C)
      import
      type(c_ptr), value :: lib_name
    end function

    integer(c_int) function register_counter_t(lib_handle, event_name, cntr_mode, cntr_type, &
        cntr) bind(C)
      import
      type(c_ptr), value :: lib_handle, event_name, cntr
      integer(c_int), value :: cntr_mode, cntr_type
    end function

    integer(c_int) function register_counter_cb_t(lib_handle, event_name, cntr_mode, cntr_type, &
        c_func_ptr, param) bind(C)
      import
      type(c_ptr), value :: lib_handle, event_name, param
      integer(c_int), value :: cntr_mode, cntr_type
      type(c_funptr), value :: c_func_ptr
    end function

    integer(c_int) function unregister_counter_t(lib_handle, event_name) bind(C)
      import
      type(c_ptr), value :: lib_handle, event_name
    end function

    integer(c_int) function describe_counter_t(lib_handle, event_name, event_desc) bind(C)
      import
      type(c_ptr), value :: lib_handle, event_name, event_desc
    end function

    integer(c_int) function add_counter_to_group_t(handle, event_name_c_str, group_name_c_str, &
        flags) bind(C)
      import
      type(c_ptr), value :: handle, event_name_c_str, group_name_c_str
      integer(c_int32_t), value :: flags
    end function

    integer(c_int) function create_counter_t(handle, event_name_c_str, cntr_type, &
        counter_handle) bind(C)
      import
      type(c_ptr), value :: handle, event_name_c_str, counter_handle
      integer(c_int), value :: cntr_type
    end function

    integer(c_int) function inc_counter_t(counter_handle, increment) bind(C)
      import
      type(c_ptr), value :: counter_handle
      integer(c_long_long), value :: increment
    end function

    ! PAPI's interface has no comparator, so hooks pass four arguments to a C function of five.
    ! Left out, the fifth arrives as NULL, where C would otherwise store through a stray value.
    ! The fourth arrives as the comparator, which a listing never calls.
    integer(c_int) function create_recorder_t(handle, event_name_c_str, typesize, &
        recorder_handle, left_out) bind(C)
      import
      type(c_ptr), value :: handle, event_name_c_str, recorder_handle
      integer(c_size_t), value :: typesize
      type(c_ptr), optional :: left_out
    end function

    integer(c_int) function record_t(recorder_handle, typesize, value_to_rec) bind(C)
      import
      type(c_ptr), value :: recorder_handle, value_to_rec
      integer(c_size_t), value :: typesize
    end function

    integer(c_int) function reset_recorder_t(recorder_handle) bind(C)
      import
      type(c_ptr), value :: recorder_handle
    end function

    integer(c_int) function reset_counter_t(counter_handle) bind(C)
      import
      type(c_ptr), value :: counter_handle
    end function

    type(c_ptr) function get_counter_handle_t(handle, event_name_c_str) bind(C)
      import
      type(c_ptr), value :: handle, event_name_c_str
    end function
  end interface
end module
