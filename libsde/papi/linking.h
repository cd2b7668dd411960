/* Making sure that libpapi finds us, however either of us is linked. */
#pragma once

/* Runs at load. */
void sdei_linking_join_global_scope(void);
