/* Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

int command_list(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_top(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_break(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);

/* The same, in each plugin. */
int plugin_main(int argc, char **argv);
