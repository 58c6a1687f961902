/* One of OProfile's sample files: what its path says, and what it holds. No file is opened here. */
#ifndef OPLITE_OPROFILE_SAMPLE_FILE_H
#define OPLITE_OPROFILE_SAMPLE_FILE_H

#include "lib/base/cursor.h"
#include "lib/base/file.h"

enum {
	NOT_SEPARATED = -1,
	SAMPLE_HEADER_SIZE = 104,
	LONG_SAMPLE_HEADER_SIZE = 120 /* with the fields for Cell processors, as in format 0x12 */
};

/* "{root}/PATH", "{kern}/NAME" or "{anon:NAME}/TGID.0xSTART.0xEND". */
struct image_group {
	struct path path; /* from "/"; for an anonymous range, its name */
	bool is_anonymous;
	int32_t pid;
	uint64_t start, end;
};

struct sample_path {
	struct image_group app, image, callee;
	bool has_pairs; /* so `image` is the caller's */
	struct path event;
	uint64_t period, unit_mask;
	int32_t pid, tid, cpu;
};

/* Takes the path from the session's folder. False if OProfile would not have written it. */
bool sample_path_parse(const char *text, struct sample_path *path);

struct sample_file {
	uint32_t cpu_type, event_code;
	bool is_kernel, callee_is_kernel;
	double cpu_mhz;
	uint64_t modified; /* the image's time, in seconds; 0 if it is not known */
	struct cursor nodes;
};

/* How much of the file sample_file_parse needs. The rest is spare room and a hash table. */
uint64_t sample_file_used_size(const char header[static LONG_SAMPLE_HEADER_SIZE]);
/* The file refers to `data` from then on. */
struct error *sample_file_parse(const void *data, size_t size, struct sample_file *file);
/* A key is an offset, or for a pair the caller's above the callee's. It may come again. */
bool sample_file_next(struct sample_file *file, uint64_t *key, uint32_t *count);

/* Refuses the text of an `abi` file that describes another layout than the one that is read here.
 */
struct error *sample_abi_check(const char *text);

#endif
