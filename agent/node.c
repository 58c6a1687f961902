/*
 * A Node.js addon that writes a jitdump from V8's code events. V8's own perf options open files in
 * the working folder, and abort or log to stdout if they cannot.
 */
#include <dlfcn.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/dump.h"

/* v8::JitCodeEvent of v8-callbacks.h. It is spelled out so that one addon serves every version. */
struct code_event {
	enum {
		CODE_ADDED,
		CODE_MOVED
	} type;
	enum {
		BYTE_CODE
	} code_type;
	const unsigned char *start;
	size_t size;
	void *script, *user_data, *wasm_source;
	union {
		struct {
			const char *text; /* with no NUL */
			size_t length;
		} name;
		size_t line[3];
		const unsigned char *new_start;
	};
	void *isolate;
};

#define GET_CURRENT_ISOLATE "_ZN2v87Isolate10GetCurrentEv"
#define SET_EVENT_HANDLER                                                                          \
	"_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE"
enum {
	ENUMERATE_EXISTING = 1
};

/* A jitdump's move names the load whose code it moves. */
struct load {
	uintptr_t start;
	uint64_t index;
};

/* V8's handler has no context, and all the isolates of a process share one file. */
static struct {
	pthread_mutex_t lock;
	enum {
		UNOPENED,
		WRITING,
		STOPPED
	} state;
	void *first_isolate; /* until an event has shown that the layout above is this V8's */
	bool has_caught_up;  /* with the code that was made before the addon was loaded */
	struct dump dump;
	void *loads; /* a tsearch tree */
} agent = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static struct load *find_load(const unsigned char *start)
{
	struct load **found =
		tfind(&(struct load){.start = (uintptr_t)start}, &agent.loads, compare_loads);
	return found ? *found : NULL;
}

static bool remember_load(const unsigned char *start, uint64_t index)
{
	struct load *known = find_load(start), *load = known ? known : malloc(sizeof(*load));
	if (!load)
		return false;
	*load = (struct load){(uintptr_t)start, index};
	if (known || tsearch(load, &agent.loads, compare_loads))
		return true;
	free(load);
	return false;
}

static bool add_code(const struct code_event *event)
{
	char name[1024];
	snprintf(name, sizeof(name), "%.*s", (int)event->name.length, event->name.text);
	/* V8 reports no unloads, but reports each load at once, which ends what was there. */
	if (agent.has_caught_up)
		dump_note_unload(&agent.dump);
	return dump_add(&agent.dump, &(struct dumped_code){.name = name,
							   .start = event->start,
							   .size = event->size}) &&
	       remember_load(event->start, agent.dump.loads);
}

static bool move_code(const struct code_event *event)
{
	const struct load *load = find_load(event->start);
	return !load ||
	       (dump_move(&agent.dump, load->index, event->start, event->new_start, event->size) &&
		remember_load(event->new_start, load->index));
}

static void on_event(const struct code_event *event)
{
	if (event->type != CODE_ADDED && event->type != CODE_MOVED)
		return;
	pthread_mutex_lock(&agent.lock);
	if (agent.first_isolate && event->isolate != agent.first_isolate)
		agent.state = STOPPED;
	agent.first_isolate = NULL;
	if (agent.state == WRITING && event->code_type != BYTE_CODE &&
	    !(event->type == CODE_ADDED ? add_code(event) : move_code(event)))
		agent.state = STOPPED;
	pthread_mutex_unlock(&agent.lock);
}

static bool start_writing(void *isolate)
{
	pthread_mutex_lock(&agent.lock);
	if (agent.state == UNOPENED) {
		char path[64];
		snprintf(path, sizeof(path), "/tmp/" TEMPORARY_DUMP_NAME, getpid());
		agent.state = dump_open(&agent.dump, path) ? WRITING : STOPPED;
		agent.first_isolate = isolate;
		/* So the code that is there is dated back, and names the samples of the start. */
		agent.dump.last_unload = 0;
	}
	bool is_writing = agent.state == WRITING;
	pthread_mutex_unlock(&agent.lock);
	return is_writing;
}

/* Node-API's entry point, which each thread that loads the addon calls. */
__attribute__((visibility("default"))) void *napi_register_module_v1(void *env, void *exports);

void *napi_register_module_v1(void *env, void *exports)
{
	(void)env;
	void *(*get_isolate)(void) = dlsym(RTLD_DEFAULT, GET_CURRENT_ISOLATE);
	void (*set_handler)(void *, int, void (*)(const struct code_event *)) =
		dlsym(RTLD_DEFAULT, SET_EVENT_HANDLER);
	void *isolate = get_isolate && set_handler ? get_isolate() : NULL;
	if (!isolate || !start_writing(isolate))
		return exports;
	set_handler(isolate, ENUMERATE_EXISTING, on_event);
	pthread_mutex_lock(&agent.lock);
	agent.has_caught_up = true;
	pthread_mutex_unlock(&agent.lock);
	return exports;
}
