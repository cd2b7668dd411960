! The routines that papi_sde_fortran_wrappers declares for sde.h. They call functions that PAPI's
! libsde lacks, so they are in an object file that only their callers link.
!
! They are external procedures, as a submodule would need Fortran 2008. Keep each one's arguments
! the same as in its interface. They are recursive, which makes every compiler keep their variables
! on the stack, where threads do not share them.

! Private to this file.
module papif_sde_private
  use, intrinsic :: iso_c_binding
  use papi_sde_fortran_wrappers, only: papif_sde_value, SDE_OK, SDE_EINVAL, SDE_ENOMEM
  implicit none

  ! The longest name that libsde takes. So no longer value can have a member of its own.
  integer, parameter :: MAX_NAME = 4095

  ! What a reader's handle points to. The count lets a read refuse an array that is too short.
  type, bind(C) :: counted_reader
    type(c_ptr) :: reader
    integer(c_int) :: count
  end type

  interface
    function sde_set_unit(library, name, unit) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*), unit(*)
      integer(c_int) :: sde_set_unit
    end function

    function sde_set_label(library, name, value, label) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*), label(*)
      integer(c_int64_t), value :: value
      integer(c_int) :: sde_set_label
    end function

    function sde_set_aggregation(library, name, aggregation) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: aggregation
      integer(c_int) :: sde_set_aggregation
    end function

    function sde_histogram_create(library, name, histogram) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: histogram
      integer(c_int) :: sde_histogram_create
    end function

    function sde_histogram_record(histogram, value) bind(C)
      import
      type(c_ptr), value :: histogram
      integer(c_int64_t), value :: value
      integer(c_int) :: sde_histogram_record
    end function

    function sde_region_create(library, name, region) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: region
      integer(c_int) :: sde_region_create
    end function

    subroutine sde_region_begin(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    subroutine sde_region_end(region) bind(C)
      import
      type(c_ptr), value :: region
    end subroutine

    function sde_family_create(library, name, key, family) bind(C)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*), key(*)
      type(c_ptr), intent(inout) :: family
      integer(c_int) :: sde_family_create
    end function

    function sde_family_counter(family, value) bind(C)
      import
      type(c_ptr), value :: family, value
      type(c_ptr) :: sde_family_counter
    end function

    function sde_family_set_limit(family, members) bind(C)
      import
      type(c_ptr), value :: family
      integer(c_size_t), value :: members
      integer(c_int) :: sde_family_set_limit
    end function

    function sde_reader_open(reader, names, count, flags) bind(C)
      import
      type(c_ptr), intent(inout) :: reader
      type(c_ptr), intent(in) :: names(*)
      integer(c_size_t), value :: count
      integer(c_int), value :: flags
      integer(c_int) :: sde_reader_open
    end function

    function sde_reader_read(reader, values) bind(C)
      import
      type(c_ptr), value :: reader
      type(papif_sde_value), intent(inout) :: values(*)
      integer(c_int) :: sde_reader_read
    end function

    function sde_reader_take(reader, values) bind(C)
      import
      type(c_ptr), value :: reader
      type(papif_sde_value), intent(inout) :: values(*)
      integer(c_int) :: sde_reader_take
    end function

    function sde_reader_reset(reader) bind(C)
      import
      type(c_ptr), value :: reader
      integer(c_int) :: sde_reader_reset
    end function

    subroutine sde_reader_close(reader) bind(C)
      import
      type(c_ptr), value :: reader
    end subroutine
  end interface

contains

  ! Its result may be put on the heap, so it is not for the routines that count.
  recursive function terminated(text)
    character(len=*), intent(in) :: text
    character(kind=c_char, len=len_trim(text) + 1) :: terminated

    terminated = text
    terminated(len(terminated):) = c_null_char
  end function

  recursive subroutine report(error, code)
    integer, intent(out), optional :: error
    integer(c_int), intent(in) :: code

    if (present(error)) error = code
  end subroutine

  ! `buffer` needs room for the text and a NUL.
  recursive subroutine copy_terminated(text, buffer)
    character(len=*), intent(in) :: text
    character(kind=c_char), intent(out) :: buffer(*)
    integer :: i

    do i = 1, len(text)
      buffer(i) = text(i:i)
    end do
    buffer(len(text) + 1) = c_null_char
  end subroutine

  recursive subroutine find_by_text(family, value, counter, error)
    type(c_ptr), intent(in) :: family
    character(len=*), intent(in) :: value
    type(c_ptr), intent(out) :: counter
    integer, intent(out), optional :: error
    character(kind=c_char), target :: buffer(MAX_NAME + 1)
    integer :: length

    length = len_trim(value)
    if (length > MAX_NAME) then
      counter = sde_family_counter(family, c_null_ptr)
    else
      call copy_terminated(value(:length), buffer)
      counter = sde_family_counter(family, c_loc(buffer))
    end if
    call report(error, merge(SDE_OK, SDE_EINVAL, c_associated(counter)))
  end subroutine

  ! An internal write would allocate and take a lock, so this works out the digits itself.
  recursive subroutine find_by_number(family, value, counter, error)
    type(c_ptr), intent(in) :: family
    integer(c_int64_t), intent(in) :: value
    type(c_ptr), intent(out) :: counter
    integer, intent(out), optional :: error
    character(len=len('-9223372036854775808')) :: text
    integer(c_int64_t) :: rest
    integer :: start

    ! `rest` keeps its sign, as the lowest integer cannot be negated.
    rest = value
    start = len(text)
    do
      text(start:start) = achar(iachar('0') + abs(int(mod(rest, 10_c_int64_t))))
      rest = rest / 10
      if (rest == 0) exit
      start = start - 1
    end do
    if (value < 0) then
      start = start - 1
      text(start:start) = '-'
    end if
    call find_by_text(family, text(start:), counter, error)
  end subroutine

  recursive function open_reader(handle, names, flags) result(code)
    type(c_ptr), intent(out) :: handle
    character(len=*), intent(in) :: names(:)
    integer(c_int), intent(in) :: flags
    integer(c_int) :: code
    character(kind=c_char), allocatable, target :: texts(:, :)
    type(c_ptr), allocatable :: pointers(:)
    type(counted_reader), pointer :: counted
    integer :: i, status

    handle = c_null_ptr
    code = SDE_ENOMEM
    allocate(texts(len(names) + 1, size(names)), stat=status)
    if (status /= 0) return
    allocate(pointers(size(names)), stat=status)
    if (status /= 0) return
    allocate(counted, stat=status)
    if (status /= 0) return

    do i = 1, size(names)
      call copy_terminated(names(i)(:len_trim(names(i))), texts(:, i))
      pointers(i) = c_loc(texts(1, i))
    end do
    counted = counted_reader(c_null_ptr, size(names))
    code = sde_reader_open(counted%reader, pointers, size(names, kind=c_size_t), flags)
    if (code == SDE_OK) then
      handle = c_loc(counted)
    else
      deallocate(counted)
    end if
  end function

  ! The C reader behind a handle. It is NULL, which the C functions refuse, if the handle is closed
  ! or has more names than `capacity`.
  recursive function c_reader(handle, capacity)
    type(c_ptr), intent(in) :: handle
    integer, intent(in) :: capacity
    type(c_ptr) :: c_reader
    type(counted_reader), pointer :: counted

    c_reader = c_null_ptr
    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, counted)
    if (counted%count <= capacity) c_reader = counted%reader
  end function

  recursive subroutine close_reader(handle)
    type(c_ptr), intent(inout) :: handle
    type(counted_reader), pointer :: counted

    if (.not. c_associated(handle)) return
    call c_f_pointer(handle, counted)
    call sde_reader_close(counted%reader)
    deallocate(counted)
    handle = c_null_ptr
  end subroutine
end module

recursive subroutine papif_sde_set_unit(handle, event_name, unit, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name, unit
  integer, intent(out), optional :: error

  call report(error, sde_set_unit(handle, terminated(event_name), terminated(unit)))
end subroutine

recursive subroutine papif_sde_set_label_32(handle, event_name, value, label, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name, label
  integer(c_int32_t), intent(in) :: value
  integer, intent(out), optional :: error

  call report(error, sde_set_label(handle, terminated(event_name), int(value, c_int64_t), &
      terminated(label)))
end subroutine

recursive subroutine papif_sde_set_label_64(handle, event_name, value, label, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name, label
  integer(c_int64_t), intent(in) :: value
  integer, intent(out), optional :: error

  call report(error, sde_set_label(handle, terminated(event_name), value, terminated(label)))
end subroutine

recursive subroutine papif_sde_set_aggregation(handle, event_name, aggregation, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name
  integer(c_int), intent(in) :: aggregation
  integer, intent(out), optional :: error

  call report(error, sde_set_aggregation(handle, terminated(event_name), aggregation))
end subroutine

recursive subroutine papif_sde_histogram_create(handle, event_name, histogram, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name
  type(c_ptr), intent(out) :: histogram
  integer, intent(out), optional :: error
  type(c_ptr) :: made

  made = c_null_ptr
  call report(error, sde_histogram_create(handle, terminated(event_name), made))
  histogram = made
end subroutine

recursive subroutine papif_sde_histogram_record_32(histogram, value, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: histogram
  integer(c_int32_t), intent(in) :: value
  integer, intent(out), optional :: error

  call report(error, sde_histogram_record(histogram, int(value, c_int64_t)))
end subroutine

recursive subroutine papif_sde_histogram_record_64(histogram, value, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: histogram
  integer(c_int64_t), intent(in) :: value
  integer, intent(out), optional :: error

  call report(error, sde_histogram_record(histogram, value))
end subroutine

recursive subroutine papif_sde_region_create(handle, event_name, region, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name
  type(c_ptr), intent(out) :: region
  integer, intent(out), optional :: error
  type(c_ptr) :: made

  made = c_null_ptr
  call report(error, sde_region_create(handle, terminated(event_name), made))
  region = made
end subroutine

recursive subroutine papif_sde_region_begin(region, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: region
  integer, intent(out), optional :: error

  call sde_region_begin(region)
  call report(error, SDE_OK)
end subroutine

recursive subroutine papif_sde_region_end(region, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: region
  integer, intent(out), optional :: error

  call sde_region_end(region)
  call report(error, SDE_OK)
end subroutine

recursive subroutine papif_sde_family_create(handle, event_name, key, family, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: handle
  character(len=*), intent(in) :: event_name, key
  type(c_ptr), intent(out) :: family
  integer, intent(out), optional :: error
  type(c_ptr) :: made

  made = c_null_ptr
  call report(error, sde_family_create(handle, terminated(event_name), terminated(key), made))
  family = made
end subroutine

recursive subroutine papif_sde_family_counter_text(family, value, cntr_handle, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: family
  character(len=*), intent(in) :: value
  type(c_ptr), intent(out) :: cntr_handle
  integer, intent(out), optional :: error

  call find_by_text(family, value, cntr_handle, error)
end subroutine

recursive subroutine papif_sde_family_counter_32(family, value, cntr_handle, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: family
  integer(c_int32_t), intent(in) :: value
  type(c_ptr), intent(out) :: cntr_handle
  integer, intent(out), optional :: error

  call find_by_number(family, int(value, c_int64_t), cntr_handle, error)
end subroutine

recursive subroutine papif_sde_family_counter_64(family, value, cntr_handle, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: family
  integer(c_int64_t), intent(in) :: value
  type(c_ptr), intent(out) :: cntr_handle
  integer, intent(out), optional :: error

  call find_by_number(family, value, cntr_handle, error)
end subroutine

recursive subroutine papif_sde_family_set_limit(family, members, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: family
  integer(c_int), intent(in) :: members
  integer, intent(out), optional :: error

  if (members < 0) then
    call report(error, SDE_EINVAL)
  else
    call report(error, sde_family_set_limit(family, int(members, c_size_t)))
  end if
end subroutine

recursive subroutine papif_sde_reader_open(reader, names, flags, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(out) :: reader
  character(len=*), intent(in) :: names(:)
  integer(c_int), intent(in) :: flags
  integer, intent(out), optional :: error

  call report(error, open_reader(reader, names, flags))
end subroutine

recursive subroutine papif_sde_reader_read(reader, values, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: reader
  type(papif_sde_value), intent(inout) :: values(:)
  integer, intent(out), optional :: error

  call report(error, sde_reader_read(c_reader(reader, size(values)), values))
end subroutine

recursive subroutine papif_sde_reader_take(reader, values, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: reader
  type(papif_sde_value), intent(inout) :: values(:)
  integer, intent(out), optional :: error

  call report(error, sde_reader_take(c_reader(reader, size(values)), values))
end subroutine

recursive subroutine papif_sde_reader_reset(reader, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(in) :: reader
  integer, intent(out), optional :: error

  call report(error, sde_reader_reset(c_reader(reader, huge(0))))
end subroutine

recursive subroutine papif_sde_reader_close(reader, error)
  use papif_sde_private
  implicit none
  type(c_ptr), intent(inout) :: reader
  integer, intent(out), optional :: error

  call close_reader(reader)
  call report(error, SDE_OK)
end subroutine
