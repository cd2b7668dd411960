! PAPI's producer API for Fortran. Each routine takes the arguments of its C function in sde_lib.h,
! then an optional result code. Names and descriptions lose their trailing blanks.
module papi_sde_fortran_wrappers
  use, intrinsic :: iso_c_binding
  implicit none
  private :: c_text, set_error

  integer(c_int), parameter :: PAPI_SDE_RO = 0, PAPI_SDE_RW = 1
  integer(c_int), parameter :: PAPI_SDE_DELTA = 0, PAPI_SDE_INSTANT = 16
  integer(c_int), parameter :: PAPI_SDE_long_long = 0, PAPI_SDE_int = 1
  integer(c_int), parameter :: PAPI_SDE_double = 2, PAPI_SDE_float = 3
  integer(c_int), parameter :: PAPI_SDE_SUM = 0, PAPI_SDE_MAX = 1, PAPI_SDE_MIN = 2
  integer(c_int), parameter :: SDE_OK = 0, SDE_EINVAL = -1, SDE_ENOMEM = -2

  abstract interface
    function papi_sde_comparator(left, right) bind(C)
      import
      type(c_ptr), value :: left, right
      integer(c_int) :: papi_sde_comparator
    end function
  end interface

  ! For c_funloc().
  procedure(papi_sde_comparator), bind(C, name="papi_sde_compare_long_long") :: &
    papi_sde_compare_long_long
  procedure(papi_sde_comparator), bind(C, name="papi_sde_compare_int") :: &
    papi_sde_compare_int
  procedure(papi_sde_comparator), bind(C, name="papi_sde_compare_double") :: &
    papi_sde_compare_double
  procedure(papi_sde_comparator), bind(C, name="papi_sde_compare_float") :: &
    papi_sde_compare_float

  interface
    function papi_sde_init(lib_name) bind(C)
      import
      character(kind=c_char), intent(in) :: lib_name(*)
      type(c_ptr) :: papi_sde_init
    end function

    function papi_sde_get_counter_handle(handle, event_name) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*)
      type(c_ptr) :: papi_sde_get_counter_handle
    end function

    function papi_sde_shutdown(handle) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int) :: papi_sde_shutdown
    end function

    function papi_sde_register_counter(handle, event_name, cntr_mode, cntr_type, counter) bind(C)
      import
      type(c_ptr), value :: handle, counter
      character(kind=c_char), intent(in) :: event_name(*)
      integer(c_int), value :: cntr_mode, cntr_type
      integer(c_int) :: papi_sde_register_counter
    end function

    function papi_sde_register_counter_cb(handle, event_name, cntr_mode, cntr_type, func_ptr, &
        param) bind(C)
      import
      type(c_ptr), value :: handle, param
      character(kind=c_char), intent(in) :: event_name(*)
      integer(c_int), value :: cntr_mode, cntr_type
      type(c_funptr), value :: func_ptr
      integer(c_int) :: papi_sde_register_counter_cb
    end function

    function papi_sde_unregister_counter(handle, event_name) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*)
      integer(c_int) :: papi_sde_unregister_counter
    end function

    function papi_sde_describe_counter(handle, event_name, event_description) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*), event_description(*)
      integer(c_int) :: papi_sde_describe_counter
    end function

    function papi_sde_add_counter_to_group(handle, event_name, group_name, group_flags) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*), group_name(*)
      integer(c_int), value :: group_flags
      integer(c_int) :: papi_sde_add_counter_to_group
    end function

    function papi_sde_create_counter(handle, event_name, cntr_mode, cntr_handle) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*)
      integer(c_int), value :: cntr_mode
      type(c_ptr), intent(inout) :: cntr_handle
      integer(c_int) :: papi_sde_create_counter
    end function

    function papi_sde_inc_counter(cntr_handle, increment) bind(C)
      import
      type(c_ptr), value :: cntr_handle
      integer(c_long_long), value :: increment
      integer(c_int) :: papi_sde_inc_counter
    end function

    function papi_sde_reset_counter(cntr_handle) bind(C)
      import
      type(c_ptr), value :: cntr_handle
      integer(c_int) :: papi_sde_reset_counter
    end function

    function papi_sde_create_recorder(handle, event_name, typesize, cmpr_func_ptr, &
        recorder_handle) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: event_name(*)
      integer(c_size_t), value :: typesize
      type(c_funptr), value :: cmpr_func_ptr
      type(c_ptr), intent(inout) :: recorder_handle
      integer(c_int) :: papi_sde_create_recorder
    end function

    function papi_sde_record(recorder_handle, typesize, element) bind(C)
      import
      type(c_ptr), value :: recorder_handle, element
      integer(c_size_t), value :: typesize
      integer(c_int) :: papi_sde_record
    end function

    function papi_sde_reset_recorder(recorder_handle) bind(C)
      import
      type(c_ptr), value :: recorder_handle
      integer(c_int) :: papi_sde_reset_recorder
    end function

    function papi_sde_create_counting_set(handle, cset_name, cset_handle) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: cset_name(*)
      type(c_ptr), intent(inout) :: cset_handle
      integer(c_int) :: papi_sde_create_counting_set
    end function

    function papi_sde_counting_set_insert(cset_handle, element_size, hashable_size, element, &
        type_id) bind(C)
      import
      type(c_ptr), value :: cset_handle, element
      integer(c_size_t), value :: element_size, hashable_size
      integer(c_int), value :: type_id
      integer(c_int) :: papi_sde_counting_set_insert
    end function

    function papi_sde_counting_set_remove(cset_handle, hashable_size, element, type_id) bind(C)
      import
      type(c_ptr), value :: cset_handle, element
      integer(c_size_t), value :: hashable_size
      integer(c_int), value :: type_id
      integer(c_int) :: papi_sde_counting_set_remove
    end function
  end interface

contains

  pure function c_text(text)
    character(len=*), intent(in) :: text
    character(kind=c_char, len=len_trim(text) + 1) :: c_text

    c_text = text
    c_text(len(c_text):) = c_null_char
  end function

  subroutine set_error(error, code)
    integer, intent(out), optional :: error
    integer(c_int), intent(in) :: code

    if (present(error)) error = code
  end subroutine

  subroutine papif_sde_init(lib_name, handle, error)
    character(len=*), intent(in) :: lib_name
    type(c_ptr), intent(inout) :: handle
    integer, intent(out), optional :: error

    handle = papi_sde_init(c_text(lib_name))
    call set_error(error, merge(SDE_OK, SDE_EINVAL, c_associated(handle)))
  end subroutine

  subroutine papif_sde_get_counter_handle(handle, event_name, cntr_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    type(c_ptr), intent(inout) :: cntr_handle
    integer, intent(out), optional :: error

    cntr_handle = papi_sde_get_counter_handle(handle, c_text(event_name))
    call set_error(error, merge(SDE_OK, SDE_EINVAL, c_associated(cntr_handle)))
  end subroutine

  subroutine papif_sde_shutdown(handle, error)
    type(c_ptr), intent(in) :: handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_shutdown(handle))
  end subroutine

  subroutine papif_sde_register_counter(handle, event_name, cntr_mode, cntr_type, counter, error)
    type(c_ptr), intent(in) :: handle, counter
    character(len=*), intent(in) :: event_name
    integer(c_int), intent(in) :: cntr_mode, cntr_type
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_register_counter(handle, c_text(event_name), cntr_mode, &
        cntr_type, counter))
  end subroutine

  subroutine papif_sde_register_counter_cb(handle, event_name, cntr_mode, cntr_type, func_ptr, &
      param, error)
    type(c_ptr), intent(in) :: handle, param
    character(len=*), intent(in) :: event_name
    integer(c_int), intent(in) :: cntr_mode, cntr_type
    type(c_funptr), value :: func_ptr
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_register_counter_cb(handle, c_text(event_name), cntr_mode, &
        cntr_type, func_ptr, param))
  end subroutine

  subroutine papif_sde_unregister_counter(handle, event_name, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_unregister_counter(handle, c_text(event_name)))
  end subroutine

  subroutine papif_sde_describe_counter(handle, event_name, event_description, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, event_description
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_describe_counter(handle, c_text(event_name), &
        c_text(event_description)))
  end subroutine

  subroutine papif_sde_add_counter_to_group(handle, event_name, group_name, group_flags, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name, group_name
    integer(c_int), intent(in) :: group_flags
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_add_counter_to_group(handle, c_text(event_name), &
        c_text(group_name), group_flags))
  end subroutine

  subroutine papif_sde_create_counter(handle, event_name, cntr_mode, cntr_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer(c_int), intent(in) :: cntr_mode
    type(c_ptr), intent(inout) :: cntr_handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_create_counter(handle, c_text(event_name), cntr_mode, &
        cntr_handle))
  end subroutine

  subroutine papif_sde_inc_counter(cntr_handle, increment, error)
    type(c_ptr), intent(in) :: cntr_handle
    integer(c_long_long), intent(in) :: increment
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_inc_counter(cntr_handle, increment))
  end subroutine

  subroutine papif_sde_reset_counter(cntr_handle, error)
    type(c_ptr), intent(in) :: cntr_handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_reset_counter(cntr_handle))
  end subroutine

  subroutine papif_sde_create_recorder(handle, event_name, typesize, cmpr_func_ptr, &
      recorder_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: event_name
    integer(c_size_t), intent(in) :: typesize
    type(c_funptr), value :: cmpr_func_ptr
    type(c_ptr), intent(inout) :: recorder_handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_create_recorder(handle, c_text(event_name), typesize, &
        cmpr_func_ptr, recorder_handle))
  end subroutine

  subroutine papif_sde_record(recorder_handle, typesize, element, error)
    type(c_ptr), intent(in) :: recorder_handle, element
    integer(c_size_t), intent(in) :: typesize
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_record(recorder_handle, typesize, element))
  end subroutine

  subroutine papif_sde_reset_recorder(recorder_handle, error)
    type(c_ptr), intent(in) :: recorder_handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_reset_recorder(recorder_handle))
  end subroutine

  subroutine papif_sde_create_counting_set(handle, cset_name, cset_handle, error)
    type(c_ptr), intent(in) :: handle
    character(len=*), intent(in) :: cset_name
    type(c_ptr), intent(inout) :: cset_handle
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_create_counting_set(handle, c_text(cset_name), cset_handle))
  end subroutine

  subroutine papif_sde_counting_set_insert(cset_handle, element_size, hashable_size, element, &
      type_id, error)
    type(c_ptr), intent(in) :: cset_handle, element
    integer(c_size_t), intent(in) :: element_size, hashable_size
    integer(c_int), intent(in) :: type_id
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_counting_set_insert(cset_handle, element_size, &
        hashable_size, element, type_id))
  end subroutine

  subroutine papif_sde_counting_set_remove(cset_handle, hashable_size, element, type_id, error)
    type(c_ptr), intent(in) :: cset_handle, element
    integer(c_size_t), intent(in) :: hashable_size
    integer(c_int), intent(in) :: type_id
    integer, intent(out), optional :: error

    call set_error(error, papi_sde_counting_set_remove(cset_handle, hashable_size, element, &
        type_id))
  end subroutine
end module
