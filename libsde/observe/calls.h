/* Process-wide accounts of overflow calls. Any thread or signal handler may add and read. */
#pragma once

#include <stdint.h>

enum sdei_call_account {
    SDEI_CALLS_MADE,
    SDEI_CALLS_OWED,
    SDEI_CALLS_DROPPED,
    SDEI_CALL_ACCOUNTS,
};

void sdei_calls_add(enum sdei_call_account account, int64_t amount);
int64_t sdei_calls_total(enum sdei_call_account account);
