#include <sde.h>

int
main(void)
{
    papi_handle_t library = papi_sde_init("Net");
    struct sde_region *exchange, *send;
    struct sde_family *bytes;

    sde_region_create(library, "exchange", &exchange);
    sde_region_create(library, "send", &send);
    sde_family_create(library, "bytes", "peer", &bytes);
    sde_region_begin(exchange);
    for (int i = 0; i < 30; i++) {
        sde_region_begin(send);
        sde_counter_add(sde_family_counter(bytes, i % 3 ? "left" : "right"), 100);
        sde_region_end(send);
    }
    sde_region_end(exchange);
}
