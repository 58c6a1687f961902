#include "report/compare/stable_names.h"

#include <ctype.h>

#include "lib/symbolize/runtimes.h"
#include "lib/symbols/elf/demangle.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
	BPF_TAG_LENGTH = 16,
	SHORTEST_HASH = 8
};

void stable_function_name(const char *name, struct text *stable)
{
	size_t bpf = strlen("bpf_prog_");
	if (starts_with(name, "bpf_prog_") && strspn(name + bpf, HEX_DIGITS) == BPF_TAG_LENGTH &&
	    name[bpf + BPF_TAG_LENGTH] == '_') {
		text_add(stable, "bpf_prog%s", name + bpf + BPF_TAG_LENGTH);
	} else {
		const char *version = strchr(name, '@');
		bool has_version =
			version && version > name && !strchr(name, ' ') && !ends_with(name, "@plt");
		text_add_bytes(stable, name,
			       has_version ? (size_t)(version - name) : source_name_length(name));
	}
}

/* The JVM numbers the classes that it makes as it goes, and ends a hidden one with its address. */
static void add_without_class_numbers(const char *name, struct text *stable)
{
	static const char *const classes[] = {"$$Lambda",
					      "LambdaForm$",
					      ".$Proxy",
					      "jdk.proxy",
					      "GeneratedMethodAccessor",
					      "GeneratedConstructorAccessor"};
	while (*name) {
		size_t length = 0;
		for (size_t i = 0; !length && i < ARRAY_LENGTH(classes); i++)
			length = starts_with(name, classes[i]) ? strlen(classes[i]) : 0;
		if (length) {
			/* The kind of a LambdaForm, such as MH. */
			length += strspn(name + length, "BDHMV");
			text_add_bytes(stable, name, length);
			name += length;
			name += *name == '$' && isdigit((unsigned char)name[1]);
			name += strspn(name, DIGITS);
			/* Java 8 has a hash in decimal. */
			if (*name == '/' && !starts_with(name, "/0x"))
				name += 1 + strspn(name + 1, DIGITS);
		} else if (starts_with(name, "/0x")) {
			name += strlen("/0x") + strspn(name + strlen("/0x"), HEX_DIGITS);
		} else {
			text_add_bytes(stable, name++, 1);
		}
	}
}

void stable_symbol_name(const struct image *image, const char *name, struct text *stable)
{
	if (image->kind != IMAGE_JIT) {
		stable_function_name(name, stable);
		return;
	}
	struct text plain DEINIT(text_deinit) = {0};
	enum runtime runtime = runtime_of_function(name, &plain);
	if (runtime == RUNTIME_JAVA)
		add_without_class_numbers(name, stable);
	else
		text_add(stable, "%s", runtime && !plain.failed ? text_string(&plain) : name);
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
