#include "report/compare/stable_names.h"

#include <ctype.h>

#include "lib/symbols/elf/demangle.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
	BPF_TAG_LENGTH = 16,
	SHORTEST_HASH = 8
};

void stable_function_name(const char *name, struct text *stable)
{
	size_t bpf = strlen("bpf_prog_"), script = strlen("JS:");
	if (starts_with(name, "bpf_prog_") && strspn(name + bpf, HEX_DIGITS) == BPF_TAG_LENGTH &&
	    name[bpf + BPF_TAG_LENGTH] == '_') {
		text_add(stable, "bpf_prog%s", name + bpf + BPF_TAG_LENGTH);
	} else if (starts_with(name, "JS:")) {
		text_add(stable, "JS:%s", name + script + strspn(name + script, "*~^+"));
	} else {
		const char *version = strchr(name, '@');
		bool has_version =
			version && version > name && !strchr(name, ' ') && !ends_with(name, "@plt");
		text_add_bytes(stable, name,
			       has_version ? (size_t)(version - name) : source_name_length(name));
	}
}

void stable_image_name(const struct image *image, struct text *stable)
{
	const char *process = strstr(image->name, " (tgid:");
	if (image->kind == IMAGE_KERNEL)
		text_add(stable, "[kernel]");
	else if (image->module)
		text_add(stable, "[%s]", image->module);
	else if (process)
		text_add_bytes(stable, image->name, (size_t)(process - image->name));
	else
		text_add(stable, "%s", image->name);
}

void stable_app_name(const struct app *app, struct text *stable)
{
	/* Which of the kernel's workers takes a job is chance. */
	bool is_worker = app->kind == APP_KERNEL_THREAD && starts_with(app->name, "kworker/");
	text_add(stable, "%s", is_worker ? "kworker" : app->name);
}

/* Of the version or the hash that starts here; or 0. The 256 of sha256sum is neither. */
static size_t version_length(const char *at)
{
	size_t lead = strchr("-_.", *at) != NULL;
	size_t hash = lead ? strspn(at + lead, HEX_DIGITS) : 0;
	if (hash >= SHORTEST_HASH && !isalnum((unsigned char)at[lead + hash]))
		return lead + hash;
	lead += lead && at[lead] == 'v';
	size_t length = lead + strspn(at + lead, DIGITS), parts = 1;
	if (length == lead)
		return 0;
	for (; at[length] == '.' && isdigit((unsigned char)at[length + 1]); parts++)
		length += 1 + strspn(at + length + 1, DIGITS);
	return lead || parts > 1 ? length : 0;
}

void unversioned_name(const char *name, struct text *stem)
{
	while (*name) {
		size_t length = version_length(name);
		if (!length)
			text_add_bytes(stem, name, 1);
		name += length ? length : 1;
	}
}
