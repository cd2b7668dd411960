/* Process-wide counts of handler calls, which papi/self.c offers as events. Any thread or signal
 * handler may add to them and read them. */
#pragma once

#include "kinds/counter.h"

enum sdei_call_account {
    SDEI_CALLS_MADE,
    SDEI_CALLS_OWED,
    SDEI_CALLS_DROPPED,
    SDEI_CALL_ACCOUNTS,
};

extern struct sdei_counter sdei_call_accounts[SDEI_CALL_ACCOUNTS];

static inline void
sdei_account_add(enum sdei_call_account account, int64_t amount)
{
    sdei_counter_add_unobserved(&sdei_call_accounts[account], (uint64_t)amount);
}

static inline int64_t
sdei_account_total(enum sdei_call_account account)
{
    return (int64_t)sdei_counter_sum(&sdei_call_accounts[account]);
}
