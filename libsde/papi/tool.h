/* The functions that libpapi's sde component calls. It finds them by name. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(default)

int sde_ti_name_to_code(const char *name, uint32_t *id);
int sde_ti_get_num_reg_events(void);
char *sde_ti_get_event_name(int id);
char *sde_ti_get_event_description(int id);

int sde_ti_read_counter(uint32_t id, long long *output);
int sde_ti_reset_counter(uint32_t id);
int sde_ti_write_counter(uint32_t id, long long value);

int sde_ti_set_counter_overflow(uint32_t id, int threshold);
int sde_ti_is_counter_set_to_overflow(uint32_t id);
int sde_ti_is_simple_counter(uint32_t id);

int sde_ti_shutdown(void);

#pragma GCC visibility pop
