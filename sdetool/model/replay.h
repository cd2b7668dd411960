/* Reading a folder of files into a run. */
#pragma once

#include "model/records.h"

/* Reads a recording, warning of whatever is missing from it. */
void replay_open_recording(struct run *run, const char *folder);

/* Both go through what has been read once more. Only the second keeps time order over files. */
void replay_again(struct run *run, const struct visitor *visitor);
void replay_merged(struct run *run, const struct visitor *visitor);

/* Puts the run as it was at this time from its start. */
void replay_until(struct run *run, int64_t time);
