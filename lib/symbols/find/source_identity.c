#include "lib/symbols/find/source_identity.h"

#include "lib/base/clock.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/elf/foreign.h"

enum {
	MAX_SUMMED_BYTES = 16 << 20
};

bool source_has_usual_name(int fd)
{
	static const char suffixes[] =
		" c h i cc cp cpp cxx c++ cppm ixx hh hpp hxx h++ ii ipp tpp tcc txx inl inc def"
		" s sx asm nasm m mm cu cuh hip cl ispc rs go zig d di swift nim odin v vala cr"
		" f for f77 f90 f95 f03 f08 fpp adb ads pas pp mod ml mli mll mly hs hsc lhs kt jl"
		" java scala cs cob cbl pyx pxd pxi xs y yy ypp l ll lex lpp rl re gperf td ";
	struct path real = path_absolute(path_of_fd(fd).text);
	const char *name = base_name(real.text), *suffix = strrchr(name, '.');
	/* The headers of C++'s library have no suffix. */
	if (!suffix)
		return strstr(real.text, "/include/c++/");
	return suffix > name && !strchr(suffix, ' ') &&
	       strcasestr(suffixes, path_format(" %s ", suffix + 1).text);
}

bool source_came_after_build(const struct binary *binary, const struct stat *source)
{
	if (!binary || !binary->main)
		return false;
	uint64_t linked = timespec_nanoseconds(binary->main->status.st_ctim);
	return linked - file_stamp(&binary->main->status).modified < SECOND &&
	       timespec_nanoseconds(source->st_ctim) > linked;
}

bool source_paths_are_trusted(const struct binary *binary)
{
	return binary->main && !binary->main->is_foreign &&
	       !(binary->debug && binary->debug->is_foreign);
}

struct md5 source_md5_if_built(const struct binary *binary, const char *path)
{
	const struct elf_file *code = binary->main;
	/* Another user's debug data must not choose what a privileged recorder opens. */
	bool may_open = source_paths_are_trusted(binary) && *path == '/';
	int fd CLEANUP(close) = may_open ? open_through_safe_links(path) : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || status.st_size > MAX_SUMMED_BYTES ||
	    file_stamp(&status).modified > file_stamp(&code->status).modified ||
	    source_came_after_build(binary, &status) || !source_has_usual_name(fd))
		return (struct md5){0};
	char *text CLEANUP(free) = malloc((size_t)status.st_size + 1);
	bool is_whole = text && read(fd, text, (size_t)status.st_size) == status.st_size &&
			!file_has_changed(fd, file_stamp(&status));
	return is_whole ? md5_of(text, (size_t)status.st_size) : (struct md5){0};
}
