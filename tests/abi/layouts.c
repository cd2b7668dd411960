/* Prints the layouts and constants that programs compile in. */
#include <sde.h>

#define SIZE(type) printf("%s %zu\n", #type, sizeof(type))
#define FIELD(type, name)                                                                          \
    printf("%s.%s %zu %zu\n", #type, #name, offsetof(type, name),                                  \
           sizeof(__typeof__(((type *)0)->name)))
#define SLOT(name) FIELD(papi_sde_fptr_struct_t, name)
#define VALUE(name) printf("%s %lld\n", #name, (long long)(name))

static void
print_papis(void)
{
    SIZE(cset_list_object_t), FIELD(cset_list_object_t, count), FIELD(cset_list_object_t, type_id);
    FIELD(cset_list_object_t, type_size), FIELD(cset_list_object_t, ptr),
        FIELD(cset_list_object_t, next);
    SIZE(papi_sde_fptr_struct_t), SLOT(init), SLOT(shutdown), SLOT(register_counter);
    SLOT(register_counter_cb), SLOT(unregister_counter), SLOT(describe_counter);
    SLOT(add_counter_to_group), SLOT(create_counter), SLOT(inc_counter), SLOT(create_recorder);
    SLOT(create_counting_set), SLOT(counting_set_insert), SLOT(counting_set_remove), SLOT(record);
    SLOT(reset_recorder), SLOT(reset_counter), SLOT(get_counter_handle);
    VALUE(PAPI_SDE_VERSION), VALUE(PAPI_SDE_RO), VALUE(PAPI_SDE_RW), VALUE(PAPI_SDE_DELTA);
    VALUE(PAPI_SDE_INSTANT), VALUE(PAPI_SDE_long_long), VALUE(PAPI_SDE_int), VALUE(PAPI_SDE_double);
    VALUE(PAPI_SDE_float), VALUE(PAPI_SDE_SUM), VALUE(PAPI_SDE_MAX), VALUE(PAPI_SDE_MIN);
    VALUE(SDE_OK), VALUE(SDE_EINVAL), VALUE(SDE_ENOMEM), VALUE(SDE_ECMP), VALUE(SDE_ENOEVNT);
}

int
main(void)
{
    print_papis();
#ifdef SDE_H
    SIZE(struct sde_value), FIELD(struct sde_value, type), FIELD(struct sde_value, integer),
        FIELD(struct sde_value, real);
    SIZE(struct sde_threshold), FIELD(struct sde_threshold, name),
        FIELD(struct sde_threshold, every);
    FIELD(struct sde_inline_v1_cell, value), FIELD(struct sde_inline_v1_cell, limit);
    FIELD(struct sde_inline_v1_cell, nested), FIELD(struct sde_inline_v1_cell, is_adding);
    VALUE(SDE_EMISC), VALUE(SDE_KIND_COUNTER), VALUE(SDE_KIND_VARIABLE), VALUE(SDE_KIND_CALLBACK);
    VALUE(SDE_KIND_GROUP), VALUE(SDE_KIND_RECORDER), VALUE(SDE_KIND_SET), VALUE(SDE_KIND_HISTOGRAM);
    VALUE(SDE_KIND_MODIFIER), VALUE(SDE_TYPE_NONE), VALUE(SDE_TYPE_INTEGER), VALUE(SDE_TYPE_REAL);
    VALUE(SDE_NOTICE_ADDED), VALUE(SDE_NOTICE_REMOVING), VALUE(SDE_NOTICE_SHUTTING_DOWN);
    VALUE(SDE_WAIT), VALUE(SDE_FROM_BEGINNING), VALUE(SDE_NO_CALLBACKS), VALUE(SDE_PER_THREAD);
    VALUE(SDE_WATCH_MAX_EVENTS);
    VALUE(SDE_KIND_REGION), VALUE(SDE_KIND_FAMILY), VALUE(SDE_VERSION_NUMBER(1, 2, 3));
    SIZE(struct sde_bucket), FIELD(struct sde_bucket, lowest), FIELD(struct sde_bucket, highest);
    FIELD(struct sde_bucket, count);
#endif
    return 0;
}
