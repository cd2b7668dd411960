/* Reading a folder of files into a run. */
#pragma once

#include "model/records.h"

/* Adds the files that the run does not have yet and whose names start with `prefix`. */
void replay_find_files(struct run *run, const char *folder, const char *prefix);

/* Reads what is new, one file after another. Once the run is over, it warns of torn files. */
void replay_catch_up(struct run *run, const struct visitor *visitor, bool is_over);

/* Reads a finished recording, warning of whatever is missing from it. */
void replay_open_recording(struct run *run, const char *folder);

/* Both go through what has been read once more. Only the second keeps time order over files. */
void replay_again(struct run *run, const struct visitor *visitor);
void replay_merged(struct run *run, const struct visitor *visitor);
