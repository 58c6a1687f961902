/*
 * The JVMTI agent: -agentpath:liboplite-jvmti.so[=FOLDER] writes FOLDER/jit-PID.dump, by default in
 * /tmp. It stops when that file is deleted. Each load of it has an environment and a file of its
 * own.
 */
#include <limits.h>

#include "agent/frames.h"
#include "agent/methods.h"
#include "lib/base/cleanup.h"

static const jvmtiEvent events[] = {JVMTI_EVENT_COMPILED_METHOD_LOAD,
				    JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
				    JVMTI_EVENT_DYNAMIC_CODE_GENERATED, JVMTI_EVENT_VM_INIT};

static void set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	for (size_t i = 0; i < ARRAY_LENGTH(events); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, mode, events[i], NULL);
}

static struct dump *dump_of(jvmtiEnv *jvmti)
{
	void *dump = NULL;
	(*jvmti)->GetEnvironmentLocalStorage(jvmti, &dump);
	return dump;
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *start,
			      jint map_length, const jvmtiAddrLocationMap *map,
			      const void *compile_info)
{
	(void)map_length;
	(void)map;
	struct dump *dump = dump_of(jvmti);
	char *name CLEANUP(free) = method_name(jvmti, method);
	if (!dump || size <= 0)
		return;
	/* Even with no name it must be listed, or it would keep that of the code that it replaces.
	 */
	struct dumped_code code DEINIT(dumped_code_deinit) = {
		.name = name ? name : "[unknown method]", .start = start, .size = (size_t)size};
	describe_lines(jvmti, compile_info, &code);
	describe_method_frame(&code);
	if (!dump_add(dump, &code))
		set_events(jvmti, JVMTI_DISABLE);
}

static void JNICALL on_unload(jvmtiEnv *jvmti, jmethodID method, const void *start)
{
	(void)method;
	(void)start;
	struct dump *dump = dump_of(jvmti);
	if (dump)
		dump_note_unload(dump);
}

/* The JVM may hold locks here, so the events are left for on_method to disable. */
static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *start, jint size)
{
	static const char adapters[] = "I2C/C2I adapters", routines[] = "StubRoutines";
	struct dump *dump = dump_of(jvmti);
	/* A buffer of stub routines would cover them, and each has an event of its own. */
	if (!dump || size <= 0 || !*name || !strncmp(name, routines, strlen(routines)))
		return;
	/* Each adapter's name goes on with its signature and its address. */
	struct dumped_code code DEINIT(dumped_code_deinit) = {
		.name = strncmp(name, adapters, strlen(adapters)) ? name : adapters,
		.start = start,
		.size = (size_t)size};
	describe_stub_frame(&code);
	dump_add(dump, &code);
}

/* What was compiled while the JVM started has had no event. */
static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jni;
	(void)thread;
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

static struct dump *create_dump(const char *option)
{
	char path[PATH_MAX];
	if (option && !strcmp(option, JVM_AGENT_TEMPORARY))
		snprintf(path, sizeof(path), "/tmp/" TEMPORARY_DUMP_NAME, getpid());
	else if (snprintf(path, sizeof(path), "%s/jit-%d.dump", option && *option ? option : "/tmp",
			  getpid()) >= (int)sizeof(path))
		return NULL;
	struct dump *dump CLEANUP(free) = malloc(sizeof(*dump));
	return dump && dump_open(dump, path) ? TAKE(dump) : NULL;
}

/* The dump is never freed, as another thread can be in a callback at any time. */
static jvmtiEnv *start_agent(JavaVM *vm, const char *option)
{
	jvmtiEnv *jvmti;
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
		return NULL;
	jvmtiCapabilities needs = {.can_generate_compiled_method_load_events = 1,
				   .can_get_source_file_name = 1,
				   .can_get_line_numbers = 1};
	jvmtiEventCallbacks callbacks = {.VMInit = on_init,
					 .CompiledMethodLoad = on_method,
					 .CompiledMethodUnload = on_unload,
					 .DynamicCodeGenerated = on_stub};
	struct dump *dump = (*jvmti)->AddCapabilities(jvmti, &needs) ? NULL : create_dump(option);
	if (!dump) {
		(*jvmti)->DisposeEnvironment(jvmti);
		return NULL;
	}
	(*jvmti)->SetEnvironmentLocalStorage(jvmti, dump);
	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	set_events(jvmti, JVMTI_ENABLE);
	return jvmti;
}

/* An error here would end the JVM. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	start_agent(vm, options);
	return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	jvmtiEnv *jvmti = start_agent(vm, options);
	if (!jvmti)
		return JNI_ERR;
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	return JNI_OK;
}
