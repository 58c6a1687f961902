#include "agent/methods.h"

#include <jvmticmlr.h>

#include "lib/base/cleanup.h"

/* What is asked once for each method in a compilation. */
struct method {
	jmethodID id;
	char *name, *file;
	jvmtiLineNumberEntry *lines;
	jint line_count;
};

struct call {
	uint32_t parent;
	jint line;
	jmethodID callee;
};

struct compilation {
	jvmtiEnv *jvmti;
	struct dumped_code *code;
	struct bytes methods, calls; /* arrays of the structures above */
};

static void release(jvmtiEnv *jvmti, void *memory)
{
	(*jvmti)->Deallocate(jvmti, memory);
}

static void add_text(struct bytes *text, const char *more)
{
	bytes_add(text, more, strlen(more));
}

static char *finish_text(struct bytes *text)
{
	bytes_add(text, "", 1);
	if (text->failed)
		bytes_deinit(text);
	return (char *)text->data;
}

static const char *primitive_name(char letter)
{
	static const char letters[] = "BCDFIJSZV";
	static const char *const names[] = {"byte", "char",  "double",  "float", "int",
					    "long", "short", "boolean", "void"};
	const char *found = letter ? strchr(letters, letter) : NULL;
	return found ? names[found - letters] : "?";
}

/* Adds the type that starts a descriptor, such as "[Ljava/lang/String;", and gives the rest. */
static const char *add_type(struct bytes *text, const char *descriptor)
{
	size_t dimensions = strspn(descriptor, "[");
	descriptor += dimensions;
	if (*descriptor == 'L') {
		/* A hidden class has a dot before its suffix here, and a slash in its name. */
		for (descriptor++; *descriptor && *descriptor != ';'; descriptor++)
			bytes_add(text,
				  *descriptor == '/'   ? "."
				  : *descriptor == '.' ? "/"
						       : descriptor,
				  1);
	} else {
		add_text(text, primitive_name(*descriptor));
	}
	while (dimensions--)
		add_text(text, "[]");
	return *descriptor ? descriptor + 1 : descriptor;
}

/* Release the result. */
static char *class_descriptor(jvmtiEnv *jvmti, jmethodID method, jclass *class)
{
	char *descriptor = NULL;
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, class))
		(*jvmti)->GetClassSignature(jvmti, *class, &descriptor, NULL);
	return descriptor;
}

char *method_name(jvmtiEnv *jvmti, jmethodID method)
{
	jclass class;
	char *owner = class_descriptor(jvmti, method, &class), *name = NULL, *signature = NULL;
	if (owner)
		(*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL);
	const char *close = name && signature ? strchr(signature, ')') : NULL;
	struct bytes text = {.failed = !close};
	if (close) {
		add_type(&text, close + 1);
		add_text(&text, " ");
		add_type(&text, owner);
		add_text(&text, ".");
		add_text(&text, name);
		add_text(&text, "(");
		for (const char *at = signature + 1; at < close;) {
			at = add_type(&text, at);
			add_text(&text, at < close ? ", " : "");
		}
		add_text(&text, ")");
	}
	release(jvmti, owner);
	release(jvmti, name);
	release(jvmti, signature);
	return finish_text(&text);
}

/* A class file has only its source's last name, so the package gives the folders. */
static char *source_path(jvmtiEnv *jvmti, jmethodID method)
{
	jclass class;
	char *owner = class_descriptor(jvmti, method, &class), *file = NULL;
	if (owner)
		(*jvmti)->GetSourceFileName(jvmti, class, &file);
	struct bytes path = {.failed = !file};
	if (file) {
		const char *slash = strrchr(owner, '/');
		if (slash)
			bytes_add(&path, owner + 1, (size_t)(slash - owner));
		add_text(&path, file);
	}
	release(jvmti, owner);
	release(jvmti, file);
	return finish_text(&path);
}

static void method_deinit(jvmtiEnv *jvmti, struct method *method)
{
	free(method->name);
	free(method->file);
	release(jvmti, method->lines);
}

static void compilation_deinit(struct compilation *compilation)
{
	struct method *methods = (struct method *)compilation->methods.data;
	for (size_t i = 0; i < compilation->methods.size / sizeof(*methods); i++)
		method_deinit(compilation->jvmti, &methods[i]);
	bytes_deinit(&compilation->methods);
	bytes_deinit(&compilation->calls);
}

/* Its strings last as long as the compilation, and may be NULL. */
static struct method find_method(struct compilation *compilation, jmethodID id)
{
	const struct method *methods = (struct method *)compilation->methods.data;
	for (size_t i = compilation->methods.size / sizeof(*methods); i--;) {
		if (methods[i].id == id)
			return methods[i];
	}
	jvmtiEnv *jvmti = compilation->jvmti;
	struct method method = {
		.id = id, .name = method_name(jvmti, id), .file = source_path(jvmti, id)};
	if ((*jvmti)->GetLineNumberTable(jvmti, id, &method.line_count, &method.lines))
		method.line_count = 0;
	bytes_add(&compilation->methods, &method, sizeof(method));
	if (!compilation->methods.failed)
		return method;
	method_deinit(jvmti, &method);
	return (struct method){0};
}

/* The table is in no certain order. A method's entry has the bytecode index -1. */
static jint line_at(const struct method *method, jint bytecode)
{
	const jvmtiLineNumberEntry *best = NULL;
	for (jint i = 0; i < method->line_count; i++) {
		const jvmtiLineNumberEntry *entry = &method->lines[i];
		if (entry->start_location <= (bytecode < 0 ? 0 : bytecode) &&
		    (!best || entry->start_location > best->start_location))
			best = entry;
	}
	return best ? best->line_number : 0;
}

static void count_entry(struct bytes *record)
{
	if (!record->failed)
		((uint64_t *)record->data)[1]++;
}

static uint32_t number_call(struct compilation *compilation, struct call call, const char *file)
{
	const struct call *calls = (struct call *)compilation->calls.data;
	uint32_t count = (uint32_t)(compilation->calls.size / sizeof(call));
	for (uint32_t number = count; number > call.parent; number--) {
		if (!memcmp(&calls[number - 1], &call, sizeof(call)))
			return number;
	}
	bytes_add(&compilation->calls, &call, sizeof(call));
	struct bytes *record = &compilation->code->calls;
	record->failed |= compilation->calls.failed;
	if (!record->size)
		BYTES_ADD(record, uint64_t, (uintptr_t)compilation->code->start, 0);
	const char *name = find_method(compilation, call.callee).name;
	BYTES_ADD(record, uint32_t, call.parent, (uint32_t)call.line);
	bytes_add_string(record, name ? name : "[unknown method]");
	bytes_add_string(record, file ? file : "");
	count_entry(record);
	return count + 1;
}

static void add_line(struct dumped_code *code, const void *address, jint line, uint32_t call,
		     const char *file)
{
	if (!code->lines.size)
		BYTES_ADD(&code->lines, uint64_t, (uintptr_t)code->start, 0);
	BYTES_ADD(&code->lines, uint64_t, (uintptr_t)address);
	BYTES_ADD(&code->lines, uint32_t, (uint32_t)line, call);
	bytes_add_string(&code->lines, file ? file : "");
	count_entry(&code->lines);
}

/* HotSpot notes a place at the end of the instructions that belong to it, innermost method first.
 */
static void add_places(struct compilation *compilation,
		       const jvmtiCompiledMethodLoadInlineRecord *record)
{
	struct dumped_code *code = compilation->code;
	const unsigned char *start = code->start;
	for (jint i = 0; i < record->numpcs; i++) {
		const PCStackInfo *place = &record->pcinfo[i];
		const unsigned char *end = place->pc;
		if (place->numstackframes < 1 || end <= start || end > code->start + code->size)
			continue;
		uint32_t call = 0;
		for (jint depth = place->numstackframes - 1; depth; depth--) {
			struct method caller = find_method(compilation, place->methods[depth]);
			call = number_call(compilation,
					   (struct call){call, line_at(&caller, place->bcis[depth]),
							 place->methods[depth - 1]},
					   caller.file);
		}
		struct method method = find_method(compilation, place->methods[0]);
		add_line(code, start, line_at(&method, place->bcis[0]), call, method.file);
		start = end;
	}
	if (start > code->start)
		add_line(code, start, 0, 0, NULL);
}

void describe_lines(jvmtiEnv *jvmti, const void *compile_info, struct dumped_code *code)
{
	struct compilation compilation DEINIT(compilation_deinit) = {.jvmti = jvmti, .code = code};
	for (const jvmtiCompiledMethodLoadRecordHeader *record = compile_info; record;
	     record = record->next) {
		if (record->kind == JVMTI_CMLR_INLINE_INFO && !code->lines.size)
			add_places(&compilation,
				   (const jvmtiCompiledMethodLoadInlineRecord *)record);
	}
}
