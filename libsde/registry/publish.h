/* What is done to every event when the process forks or ends. */
#pragma once

#include <stdbool.h>

/* With a published arena: saves the variables there, and notes that the process is ending; or takes
 * that back, after an exec has failed. Signal-safe. */
void sdei_publish_set_finished(bool is_finished);
