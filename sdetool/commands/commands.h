/* Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

int command_list(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_export(int argc, char **argv);
