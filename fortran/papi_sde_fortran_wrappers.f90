! PAPI's producer API for Fortran. Each routine takes the arguments of its C function in sde_lib.h,
! then an optional result code. Names and descriptions lose their trailing blanks.
! It also declares the typed API of sde.h, whose code is in papi_sde_fortran_typed.f90.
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

  ! ---- The typed API. What sde.h calls sde_NAME or SDE_NAME is papif_sde_NAME here, so that a
  ! program may keep bindings of its own under the C names.
  !
  ! The routines are external, so that a program that calls none of them still links with PAPI's
  ! libsde. A routine that fails to make a handle sets it to c_null_ptr, which is safe to use.

  integer(c_int), parameter :: PAPIF_SDE_ENOEVNT = -7
  integer(c_int), parameter :: PAPIF_SDE_AGGREGATE_SUM = 0, PAPIF_SDE_AGGREGATE_MIN = 1
  integer(c_int), parameter :: PAPIF_SDE_AGGREGATE_MAX = 2, PAPIF_SDE_AGGREGATE_MEAN = 3
  integer(c_int), parameter :: PAPIF_SDE_WAIT = 1, PAPIF_SDE_FROM_BEGINNING = 2
  integer(c_int), parameter :: PAPIF_SDE_NO_CALLBACKS = 4, PAPIF_SDE_KEEP_REMOVED = 16
  integer(c_int), parameter :: PAPIF_SDE_TYPE_NONE = 0, PAPIF_SDE_TYPE_INTEGER = 1
  integer(c_int), parameter :: PAPIF_SDE_TYPE_REAL = 2

  type, bind(C) :: papif_sde_value
    integer(c_int) :: type
    integer(c_int64_t) :: integer
    real(c_double) :: real
  end type

  private :: papif_sde_set_label_32, papif_sde_set_label_64
  private :: papif_sde_histogram_record_32, papif_sde_histogram_record_64
  private :: papif_sde_family_counter_text, papif_sde_family_counter_32, papif_sde_family_counter_64

  interface
    subroutine papif_sde_set_unit(handle, event_name, unit, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name, unit
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_set_aggregation(handle, event_name, aggregation, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name
      integer(c_int), intent(in) :: aggregation
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_histogram_create(handle, event_name, histogram, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name
      type(c_ptr), intent(out) :: histogram
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_region_create(handle, event_name, region, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name
      type(c_ptr), intent(out) :: region
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_region_begin(region, error)
      import
      type(c_ptr), intent(in) :: region
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_region_end(region, error)
      import
      type(c_ptr), intent(in) :: region
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_family_create(handle, event_name, key, family, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name, key
      type(c_ptr), intent(out) :: family
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_family_set_limit(family, members, error)
      import
      type(c_ptr), intent(in) :: family
      integer(c_int), intent(in) :: members
      integer, intent(out), optional :: error
    end subroutine

    ! The handle is for these routines only, and not for the C functions. Add flags with ior().
    subroutine papif_sde_reader_open(reader, names, flags, error)
      import
      type(c_ptr), intent(out) :: reader
      character(len=*), intent(in) :: names(:)
      integer(c_int), intent(in) :: flags
      integer, intent(out), optional :: error
    end subroutine

    ! An array with fewer elements than the reader has names is SDE_EINVAL.
    subroutine papif_sde_reader_read(reader, values, error)
      import
      type(c_ptr), intent(in) :: reader
      type(papif_sde_value), intent(inout) :: values(:)
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_reader_take(reader, values, error)
      import
      type(c_ptr), intent(in) :: reader
      type(papif_sde_value), intent(inout) :: values(:)
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_reader_reset(reader, error)
      import
      type(c_ptr), intent(in) :: reader
      integer, intent(out), optional :: error
    end subroutine

    ! Sets the handle to c_null_ptr, so closing it again does nothing.
    subroutine papif_sde_reader_close(reader, error)
      import
      type(c_ptr), intent(inout) :: reader
      integer, intent(out), optional :: error
    end subroutine
  end interface

  interface papif_sde_set_label
    subroutine papif_sde_set_label_32(handle, event_name, value, label, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name, label
      integer(c_int32_t), intent(in) :: value
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_set_label_64(handle, event_name, value, label, error)
      import
      type(c_ptr), intent(in) :: handle
      character(len=*), intent(in) :: event_name, label
      integer(c_int64_t), intent(in) :: value
      integer, intent(out), optional :: error
    end subroutine
  end interface

  interface papif_sde_histogram_record
    subroutine papif_sde_histogram_record_32(histogram, value, error)
      import
      type(c_ptr), intent(in) :: histogram
      integer(c_int32_t), intent(in) :: value
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_histogram_record_64(histogram, value, error)
      import
      type(c_ptr), intent(in) :: histogram
      integer(c_int64_t), intent(in) :: value
      integer, intent(out), optional :: error
    end subroutine
  end interface

  ! The counter is for papif_sde_inc_counter. An integer is written in decimal, so 7 and "7" are one
  ! member. Where the C function gives NULL, the error is SDE_EINVAL.
  interface papif_sde_family_counter
    subroutine papif_sde_family_counter_text(family, value, cntr_handle, error)
      import
      type(c_ptr), intent(in) :: family
      character(len=*), intent(in) :: value
      type(c_ptr), intent(out) :: cntr_handle
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_family_counter_32(family, value, cntr_handle, error)
      import
      type(c_ptr), intent(in) :: family
      integer(c_int32_t), intent(in) :: value
      type(c_ptr), intent(out) :: cntr_handle
      integer, intent(out), optional :: error
    end subroutine

    subroutine papif_sde_family_counter_64(family, value, cntr_handle, error)
      import
      type(c_ptr), intent(in) :: family
      integer(c_int64_t), intent(in) :: value
      type(c_ptr), intent(out) :: cntr_handle
      integer, intent(out), optional :: error
    end subroutine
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
