/* Finds and deletes the files that one process's runtime has written. */
#ifndef OPLITE_DAEMON_RUNTIMES_RUNTIME_FILES_H
#define OPLITE_DAEMON_RUNTIMES_RUNTIME_FILES_H

#include "daemon/runtimes/switches.h"

/* A file is deleted only if its name, its owner, its age and its content all say that it is this
 * one's. */
struct file_writer {
	int pid;          /* as it knows itself */
	uint64_t started; /* since 1970 */
	unsigned files;   /* the runtime_files that may be deleted */
	uid_t user;
	bool is_contained; /* in a pid namespace, where it can choose its pid */
};

/* The pid in the name of a runtime's file, or 0. */
int runtime_file_pid(const char *name);
void remove_from_tmp(struct file_writer writer);
/*
 * V8's files, from a working folder. The jitdump has no content for a long time, so it is taken
 * only if *is_node, which a log sets too. If `dump` is not NULL and is -1, it gets that file, open.
 */
void remove_from_folder(struct file_writer writer, const char *path, bool *is_node, int *dump);

#endif
