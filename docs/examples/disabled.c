#define SDE_DISABLE
#include <sde_optional.h>
#include <stdio.h>

int
main(void)
{
    void *retries;
    int attempts = 0;

    papi_sde_create_counter(papi_sde_init("Net"), "retries", PAPI_SDE_DELTA, &retries);
    papi_sde_inc_counter(retries, ++attempts); /* a mistake: the ++ goes with the call */
    printf("%d attempts\n", attempts);
}
