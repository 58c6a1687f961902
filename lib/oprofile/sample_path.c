/* APP/{dep}/IMAGE/[{cg}/CALLEE/]EVENT.count.mask.tgid.tid.cpu */
#include "lib/base/parse.h"
#include "lib/oprofile/sample_file.h"

/* Ends the text at the mark, and gives what follows that; NULL if there is none. */
static char *cut_at(char *text, const char *mark)
{
	char *found = strstr(text, mark);
	if (!found)
		return NULL;
	*found = '\0';
	return found + strlen(mark);
}

/* Takes the last field off the text. */
static const char *cut_field(char *text)
{
	char *dot = strrchr(text, '.');
	if (!dot)
		return "";
	*dot = '\0';
	return dot + 1;
}

static bool parse_id(const char *text, int32_t *id)
{
	uint64_t number = 0;
	bool is_number = parse_unsigned(text, &number) && number <= INT32_MAX;
	*id = is_number ? (int32_t)number : NOT_SEPARATED;
	return is_number || !strcmp(text, "all") || !strcmp(text, "-1");
}

static bool parse_place(char *text, struct image_group *place)
{
	char *rest = cut_at(text, "}/");
	if (!rest || !*rest)
		return false;
	if (!strcmp(text, "{root") || !strcmp(text, "{kern")) {
		place->path = path_format("/%s", rest);
		return true;
	}
	if (!starts_with(text, "{anon:"))
		return false;
	place->is_anonymous = true;
	place->path = path_format("%s", text + strlen("{anon:"));
	return parse_unsigned(cut_field(rest), &place->end) &&
	       parse_unsigned(cut_field(rest), &place->start) && parse_id(rest, &place->pid);
}

/* From the end, as an event's name may have dots. */
static bool parse_name(char *name, struct sample_path *path)
{
	if (!parse_id(cut_field(name), &path->cpu) || !parse_id(cut_field(name), &path->tid) ||
	    !parse_id(cut_field(name), &path->pid) ||
	    !parse_unsigned(cut_field(name), &path->unit_mask) ||
	    !parse_unsigned(cut_field(name), &path->period))
		return false;
	path->event = path_format("%s", name);
	return *name && path->period && path->period <= UINT32_MAX;
}

bool sample_path_parse(const char *text, struct sample_path *path)
{
	*path = (struct sample_path){0};
	struct path copy = path_format("%s", text);
	char *slash = strrchr(copy.text, '/');
	if (!slash)
		return false;
	*slash = '\0';
	char *image = cut_at(copy.text, "/{dep}/");
	char *callee = image ? cut_at(image, "/{cg}/") : NULL;
	path->has_pairs = callee != NULL;
	return image && parse_name(slash + 1, path) && parse_place(copy.text, &path->app) &&
	       !path->app.is_anonymous && parse_place(image, &path->image) &&
	       (!callee || parse_place(callee, &path->callee));
}
