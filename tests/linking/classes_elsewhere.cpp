#include <sde_lib.hpp>

void
count_elsewhere(papi_sde::PapiSde::CreatedCounter &counter)
{
    --counter;
}
