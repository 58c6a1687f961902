#include "report/annotate/image_code.h"

#include "lib/symbolize/symbolize.h"

static struct error *absent(struct error *error)
{
	if (error != error_no_memory())
		error->errnum = ENOENT;
	return error;
}

static struct error *not_found(const struct image *image, const char *release)
{
	if (image->kind == IMAGE_KERNEL)
		return error_new("no vmlinux of kernel %s was found; name it with --vmlinux (on "
				 "Debian, it is in linux-image-%s-dbg)",
				 release, release);
	if (image->kind == IMAGE_MODULE)
		return error_new(
			"no file of module %s was found; name its folder with --image-path",
			image->module);
	if (image->kind == IMAGE_VDSO)
		return error_new("%s has no file; --image-path can name the kernel's vdso folder",
				 image->name);
	return error_new("%s could not be found; name its folder with --image-path", image->path);
}

struct error *image_code_open(const struct profile *profile, row_id id, struct finder *finder,
			      struct binary **result)
{
	const struct image *image = &profile->images.items[id];
	const char *release = profile->runs.items[image->run].kernel_release;
	struct binary_request request;
	if (!symbolize_request(image, release, &request))
		return absent(error_new("the code of %s is in no file", image->name));
	if (!image->build_id)
		return absent(error_new("the profile does not say which build of %s ran, so no "
					"file can be trusted to be it",
					image->path));
	struct binary *binary CLEANUP(binary_close) = NULL;
	TRY(binary_open(finder, &request, -1, &binary));
	if (binary_code(binary).fd < 0 && binary->refusal)
		return error_new("%s; name the build that ran with %s", binary->refusal,
				 image->kind == IMAGE_KERNEL ? "--vmlinux" : "--image-path");
	if (binary_code(binary).fd < 0)
		return absent(not_found(image, release));
	if (image->file_offsets || (image->kind == IMAGE_KERNEL && !binary->text_start))
		return error_new("%s is stripped of what it takes to place the samples in it",
				 binary->path);
	*result = TAKE(binary);
	return NULL;
}

struct code_range function_range(const struct binary *binary, const struct symbol *symbol,
				 uint64_t last_sampled)
{
	/* A symbol from kallsyms, or the last of a stripped file, may have no size. */
	uint64_t end = symbol->address + symbol->size, base = binary->text_start;
	return (struct code_range){.start = {symbol->section, base + symbol->address},
				   .end = base + (end > last_sampled ? end : last_sampled + 1)};
}
