
! The C functions themselves, under the names of PAPI's module, and the C strings that they take.
module sde_papi_bindings
  use, intrinsic :: iso_c_binding
  implicit none

  ! Each is written out: gfortran 12 can lose `value` in a procedure(NAME_t), bind(C) declaration.
  interface
    type(c_ptr) function papif_sde_init_F08(lib_name_c_str) bind(C, name="papi_sde_init")
      import
      type(c_ptr), value :: lib_name_c_str
    end function

    integer(c_int) function papif_sde_register_counter_F08(handle, event_name_c_str, cntr_mode, &
        cntr_type, counter) bind(C, name="papi_sde_register_counter")
      import
      type(c_ptr), value :: handle, event_name_c_str, counter
      integer(c_int), value :: cntr_mode, cntr_type
    end function

    integer(c_int) function papif_sde_register_counter_cb_F08(handle, event_name_c_str, cntr_mode, &
        cntr_type, func_ptr, param) bind(C, name="papi_sde_register_counter_cb")
      import
      type(c_ptr), value :: handle, event_name_c_str, param
      integer(c_int), value :: cntr_mode, cntr_type
      type(c_funptr), value :: func_ptr
    end function

    integer(c_int) function papif_sde_unregister_counter_F08(handle, event_name_c_str) &
        bind(C, name="papi_sde_unregister_counter")
      import
      type(c_ptr), value :: handle, event_name_c_str
    end function

    integer(c_int) function papif_sde_describe_counter_F08(handle, event_name_c_str, &
        event_desc_c_str) bind(C, name="papi_sde_describe_counter")
      import
      type(c_ptr), value :: handle, event_name_c_str, event_desc_c_str
    end function

    integer(c_int) function papif_sde_add_counter_to_group_F08(handle, event_name_c_str, &
        group_name_c_str, flags) bind(C, name="papi_sde_add_counter_to_group")
      import
      type(c_ptr), value :: handle, event_name_c_str, group_name_c_str
      integer(c_int32_t), value :: flags
    end function

    integer(c_int) function papif_sde_create_counter_F08(handle, event_name_c_str, cntr_type, &
        counter_handle) bind(C, name="papi_sde_create_counter")
      import
      type(c_ptr), value :: handle, event_name_c_str, counter_handle
      integer(c_int), value :: cntr_type
    end function

    integer(c_int) function papif_sde_inc_counter_F08(counter_handle, increment) &
        bind(C, name="papi_sde_inc_counter")
      import
      type(c_ptr), value :: counter_handle
      integer(c_long_long), value :: increment
    end function

    integer(c_int) function papif_sde_create_recorder_F08(handle, event_name_c_str, typesize, &
        cmpr_func_ptr, recorder_handle) bind(C, name="papi_sde_create_recorder")
      import
      type(c_ptr), value :: handle, event_name_c_str, recorder_handle
      integer(c_size_t), value :: typesize
      type(c_funptr), value :: cmpr_func_ptr
    end function

    integer(c_int) function papif_sde_record_F08(recorder_handle, typesize, value_to_rec) &
        bind(C, name="papi_sde_record")
      import
      type(c_ptr), value :: recorder_handle, value_to_rec
      integer(c_size_t), value :: typesize
    end function

    integer(c_int) function papif_sde_reset_recorder_F08(recorder_handle) &
        bind(C, name="papi_sde_reset_recorder")
      import
      type(c_ptr), value :: recorder_handle
    end function

    integer(c_int) function papif_sde_reset_counter_F08(counter_handle) &
        bind(C, name="papi_sde_reset_counter")
      import
      type(c_ptr), value :: counter_handle
    end function

    type(c_ptr) function papif_sde_get_counter_handle_F08(handle, event_name_c_str) &
        bind(C, name="papi_sde_get_counter_handle")
      import
      type(c_ptr), value :: handle, event_name_c_str
    end function

    type(c_ptr) function C_malloc(size) bind(C, name="malloc")
      import
      integer(c_size_t), value :: size
    end function

    subroutine C_free(ptr) bind(C, name="free")
      import
      type(c_ptr), value :: ptr
    end subroutine
  end interface

contains

  ! Returns a copy without trailing blanks, for the caller to C_free, or NULL when memory is out.
  type(c_ptr) function F_str_to_C(F_str)
    character(len=*), intent(in) :: F_str
    character(kind=c_char), pointer :: copy(:)
    integer :: length

    length = len_trim(F_str)
    F_str_to_C = C_malloc(length + 1_c_size_t)
    if (.not. c_associated(F_str_to_C)) return
    call c_f_pointer(F_str_to_C, copy, [length + 1])
    copy(:length) = transfer(F_str, c_null_char, length)
    copy(length + 1) = c_null_char
  end function
end module
