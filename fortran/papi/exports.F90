
! The module that programs use. It exports no more than PAPI's does, since a program may have
! declared any other name itself. It must define no procedure, type or variable: their link names
! would start with this module's name, which the other variant has too.
module papi_sde_fortran_wrappers
  use sde_papi_base, only: PAPI_SDE_RO, PAPI_SDE_RW, PAPI_SDE_DELTA, PAPI_SDE_INSTANT, &
    PAPI_SDE_long_long, PAPI_SDE_int, PAPI_SDE_double, PAPI_SDE_float, papif_sde_init, &
    papif_sde_register_counter, papif_sde_unregister_counter, papif_sde_reset_recorder
  use sde_papi_hooks
  use sde_papi_bindings
  use sde_papi_routines
  implicit none

#include "f90papi.h"
end module
