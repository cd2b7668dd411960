/* Samples the tracks of one arena, and writes what has changed since the last sample. */
#pragma once

#include "observe/tracks.h"

/* Writes new and changed definitions too. The last sample says which values are not final, even if
 * the process has ended. */
void changes_write(struct tracks *tracks, struct sdei_scan *scan, bool is_last);
