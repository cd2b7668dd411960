#include <sde.h>

int
main(void)
{
    papi_handle_t library = papi_sde_init("Io");
    struct sde_region *load, *parse;

    sde_region_create(library, "load", &load);
    sde_region_create(library, "parse", &parse);
    sde_region_begin(load);
    sde_region_begin(parse);
    sde_region_end(load);  /* drops the entry of parse */
    sde_region_end(parse); /* finds no begin */
}
