#include "observe/calls.h"

#include "kinds/counter.h"

static struct sdei_counter accounts[SDEI_CALL_ACCOUNTS];

void
sdei_calls_add(enum sdei_call_account account, int64_t amount)
{
    sdei_counter_add_unobserved(&accounts[account], (uint64_t)amount);
}

int64_t
sdei_calls_total(enum sdei_call_account account)
{
    return (int64_t)sdei_counter_sum(&accounts[account]);
}

SDEI_START_OBSERVERS static void
open_accounts(void)
{
    for (size_t i = 0; i < SDEI_CALL_ACCOUNTS; i++)
        sdei_shards_init(&accounts[i].cells);
}
