/* Reads what fortran_producer.f90 registers. */
#include "papi_sets.h"

int fortran_register(void);
void fortran_finish(void);

TEST(fortran_events_read_through_papi)
{
    OK(fortran_register());
    EQ(read_once("variable"), 30);
    EQ(read_once("callback"), 60);
    EQ(read_once("group"), 34);

    long long *median = as_pointer(read_once("recorder:MED"));
    int set = started("set");

    EQ(*median, 30);
    free(median);
    fortran_finish();
    EQ(free_set_list(stop(set), NULL), 1);
    ck_assert_ptr_null(papi_sde_get_counter_handle(library, "counter"));
}
