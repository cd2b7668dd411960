
! The subroutines whose arguments PAPI's module names or passes differently from sde_papi_base.
module sde_papi_routines
  use, intrinsic :: iso_c_binding
  use sde_papi_base, only: base_register_counter_cb => papif_sde_register_counter_cb, &
    base_describe_counter => papif_sde_describe_counter, &
    base_get_counter_handle => papif_sde_get_counter_handle, &
    base_create_counter => papif_sde_create_counter, &
    base_inc_counter => papif_sde_inc_counter, &
    base_reset_counter => papif_sde_reset_counter, &
    base_create_recorder => papif_sde_create_recorder, &
    base_record => papif_sde_record
  implicit none
  private
  public :: papif_sde_register_counter_cb, papif_sde_describe_counter, &
    papif_sde_get_counter_handle, papif_sde_create_counter, papif_sde_inc_counter, &
    papif_sde_reset_counter, papif_sde_create_recorder, papif_sde_record

contains

  subroutine papif_sde_register_counter_cb(handle, event_name, cntr_mode, cntr_type, c_func_ptr, &
      param, error)
    type(c_ptr), intent(in) :: handle, param
    character(len=*), intent(in) :: event_name
    integer(c_int), intent(in) :: cntr_mode, cntr_type
    type(c_funptr), value :: c_func_ptr
    integer, intent(out), optional :: error

    call base_register_counter_cb(handle, event_name, cntr_mode, cntr_type, c_func_ptr, param, &
        error)
  end subroutine

  subroutine papif_sde_describe_counter(handle, event_name, event_desc, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, event_desc
    integer, intent(out), optional :: error

    call base_describe_counter(handle, event_name, event_desc, error)
  end subroutine

  subroutine papif_sde_get_counter_handle(handle, event_name, counter_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    type(c_ptr), intent(inout) :: counter_handle
    integer, intent(out), optional :: error

    call base_get_counter_handle(handle, event_name, counter_handle, error)
  end subroutine

  ! counter_handle is the address of the caller's handle, or NULL if it wants none.
  subroutine papif_sde_create_counter(handle, event_name, cntr_type, counter_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer(c_int), intent(in) :: cntr_type
    type(c_ptr), value :: counter_handle
    integer, intent(out), optional :: error
    type(c_ptr), target :: unwanted
    type(c_ptr), pointer :: created

    created => unwanted
    if (c_associated(counter_handle)) call c_f_pointer(counter_handle, created)
    call base_create_counter(handle, event_name, cntr_type, created, error)
  end subroutine

  subroutine papif_sde_inc_counter(counter_handle, increment, error)
    type(c_ptr), intent(in) :: counter_handle
    integer(c_long_long), intent(in) :: increment
    integer, intent(out), optional :: error

    call base_inc_counter(counter_handle, increment, error)
  end subroutine

  subroutine papif_sde_reset_counter(counter_handle, error)
    type(c_ptr), intent(in) :: counter_handle
    integer, intent(out), optional :: error

    call base_reset_counter(counter_handle, error)
  end subroutine

  ! recorder_handle is the address of the caller's handle, or NULL if it wants none.
  subroutine papif_sde_create_recorder(handle, event_name, typesize, cmpr_c_func_ptr, &
      recorder_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer(c_size_t), intent(in) :: typesize
    type(c_funptr), value :: cmpr_c_func_ptr
    type(c_ptr), value :: recorder_handle
    integer, intent(out), optional :: error
    type(c_ptr), target :: unwanted
    type(c_ptr), pointer :: created

    created => unwanted
    if (c_associated(recorder_handle)) call c_f_pointer(recorder_handle, created)
    call base_create_recorder(handle, event_name, typesize, cmpr_c_func_ptr, created, error)
  end subroutine

  subroutine papif_sde_record(recorder_handle, typesize, value_to_rec, error)
    type(c_ptr), intent(in) :: recorder_handle, value_to_rec
    integer(c_size_t), intent(in) :: typesize
    integer, intent(out), optional :: error

    call base_record(recorder_handle, typesize, value_to_rec, error)
  end subroutine
end module
