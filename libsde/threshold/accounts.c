#include "threshold/accounts.h"

struct sdei_counter sdei_call_accounts[SDEI_CALL_ACCOUNTS];

SDEI_START_THRESHOLDS static void
open_accounts(void)
{
    for (size_t i = 0; i < SDEI_CALL_ACCOUNTS; i++)
        sdei_shards_init(&sdei_call_accounts[i].cells);
}
