/* Reads what code written for PAPI's Fortran module registers, beside code that uses ours. */
#include "papi_sets.h"

int fortran_register(void);
int papi_style_register(void);
int papi_style_register_raw(void);

static long long
read_element(const char *name)
{
    long long *element = as_pointer(read_once(name));

    ck_assert_ptr_nonnull(element);
    long long value = *element;

    free(element);
    return value;
}

static void
check_papi_style_events(void)
{
    EQ(read_once("@P::variable"), 7);
    EQ(read_once("@P::callback"), 21);
    EQ(read_once("@P::counter"), 6);
    EQ(read_once("@P::recorder:CNT"), 1);
    EQ(read_element("@P::recorder:MED"), 7);
}

TEST(both_conventions_count_and_record_in_one_process)
{
    OK(fortran_register());
    OK(papi_style_register());
    check_papi_style_events();
    EQ(read_once("counter"), 4);
    EQ(read_element("recorder:MED"), 30);
}

TEST(raw_bindings_reach_the_c_functions)
{
    OK(papi_style_register_raw());
    check_papi_style_events();
    EQ(read_once("@P::group"), 7);
}

TEST(a_hook_calls_through_the_c_table)
{
    papi_sde_fptr_struct_t table;

    POPULATE_SDE_FPTR_STRUCT(table);
    papi_handle_t hooked = papi_sde_hook_list_events(&table);

    ck_assert_ptr_eq(hooked, papi_sde_init("Hook"));
    ck_assert_ptr_null(papi_sde_get_counter_handle(hooked, "removed"));
    EQ(read_once("@Hook::group"), 13);
    EQ(read_once("@Hook::recorder:CNT"), 1);
}
