/*
 * A libjvm.so that loads the real one and gives it the agent. Every variable that adds options to a
 * JVM makes it print "Picked up ...". But the JDK's launcher silently takes its libjvm.so from the
 * folder in JDK_ALTERNATE_VM, and unlike LD_PRELOAD that affects no other program.
 */
#include <dlfcn.h>
#include <jni.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/jit/jitdump_format.h"

#ifdef __aarch64__
#define JAVA_8_ARCH "aarch64"
#else
#define JAVA_8_ARCH "amd64"
#endif

#define FRAME_POINTER_FLAG "PreserveFramePointer"
/* Some releases of Java 8 lack that flag, and would refuse to start. */
enum {
	JAVA_9_INTERFACE = 0x00090000
};

typedef jint JNICALL create_function(JavaVM **vm, void **jni, void *arguments);
typedef jint JNICALL defaults_function(void *arguments);
typedef jint JNICALL list_function(JavaVM **vms, jsize room, jsize *count);

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? (int)(slash - path) : 0;
}

static int find_launcher(struct dl_phdr_info *library, size_t size, void *path)
{
	(void)size;
	const char *name = library->dlpi_name + folder_length(library->dlpi_name);
	if (strcmp(name, "/libjli.so") != 0)
		return 0;
	*(const char **)path = library->dlpi_name;
	return 1;
}

static void *open_vm(const char *path)
{
	return access(path, R_OK) ? NULL : dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

/* The one that the launcher would have chosen. */
static void *open_real_vm(void)
{
	/* From the folder of libjli.so. A JDK 8 has a copy of that outside its JRE. */
	static const char *const homes[] = {".", "..", "../jre/lib/" JAVA_8_ARCH,
					    "../../../jre/lib/" JAVA_8_ARCH};
	const char *chosen = getenv(USERS_JVM_VARIABLE), *launcher = NULL;
	const char *kind = chosen ? chosen : "server";
	char path[PATH_MAX];
	if (chosen && strchr(chosen, '/')) {
		snprintf(path, sizeof(path), "%s/libjvm.so", chosen);
		return open_vm(path);
	}
	dl_iterate_phdr(find_launcher, (void *)&launcher);
	for (size_t i = 0; launcher && i < ARRAY_LENGTH(homes); i++) {
		snprintf(path, sizeof(path), "%.*s/%s/%s/libjvm.so", folder_length(launcher),
			 launcher, homes[i], kind);
		void *vm = open_vm(path);
		if (vm)
			return vm;
	}
	return NULL;
}

/* In a JDK of an unknown layout, the launcher starts again without us. Nothing else has run yet. */
static void start_afresh(void)
{
	FILE *file CLEANUP(fclose) = fopen("/proc/self/cmdline", "re");
	char **words = NULL, *word = NULL;
	size_t count = 0;
	for (size_t size = 0; file && getdelim(&word, &size, '\0', file) >= 0; size = 0) {
		char **longer = realloc((void *)words, (count + 2) * sizeof(*words));
		if (!longer)
			break;
		words = longer;
		words[count++] = TAKE(word);
		words[count] = NULL;
	}
	const char *users = getenv(USERS_JVM_VARIABLE);
	if (count && feof(file) && getenv("JDK_ALTERNATE_VM") &&
	    !(users ? setenv("JDK_ALTERNATE_VM", users, 1) : unsetenv("JDK_ALTERNATE_VM")))
		execv("/proc/self/exe", words);
	while (count)
		free(words[--count]);
	free((void *)words);
	free(word);
}

static void *real_function(const char *name)
{
	void *vm = open_real_vm();
	if (!vm)
		start_afresh();
	return vm ? dlsym(vm, name) : NULL;
}

static bool has_option(const JavaVMInitArgs *arguments, const char *part)
{
	static const char *const variables[] = {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"};
	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		const char *options = getenv(variables[i]);
		if (options && strstr(options, part))
			return true;
	}
	for (jint i = 0; i < arguments->nOptions; i++) {
		const char *option = arguments->options[i].optionString;
		if (strncmp(option, "-D", 2) != 0 && strstr(option, part))
			return true;
	}
	return false;
}

/* A JVM that writes an archive of classes refuses agents. */
static bool wants_agent(const JavaVMInitArgs *arguments)
{
	static const char *const reasons[] = {JVM_AGENT_FILE,         "-Xshare:dump",
					      "ArchiveClassesAtExit", "AutoCreateSharedArchive",
					      "AOTMode=record",       "AOTMode=create",
					      "AOTCacheOutput"};
	for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
		if (has_option(arguments, reasons[i]))
			return false;
	}
	return true;
}

/* The option for the agent beside this file, or NULL. */
static char *agent_option(void)
{
	Dl_info self;
	char path[PATH_MAX], *option;
	if (!dladdr((void *)agent_option, &self))
		return NULL;
	snprintf(path, sizeof(path), "%.*s/" JVM_AGENT_FILE, folder_length(self.dli_fname),
		 self.dli_fname);
	if (access(path, R_OK) || strchr(path, '=') ||
	    asprintf(&option, "-agentpath:%s=" JVM_AGENT_TEMPORARY, path) < 0)
		return NULL;
	return option;
}

JNIEXPORT jint JNICALL JNI_GetDefaultJavaVMInitArgs(void *arguments)
{
	defaults_function *real = real_function("JNI_GetDefaultJavaVMInitArgs");
	return real ? real(arguments) : JNI_ERR;
}

JNIEXPORT jint JNICALL JNI_GetCreatedJavaVMs(JavaVM **vms, jsize room, jsize *count)
{
	list_function *real = real_function("JNI_GetCreatedJavaVMs");
	return real ? real(vms, room, count) : JNI_ERR;
}

JNIEXPORT jint JNICALL JNI_CreateJavaVM(JavaVM **vm, void **jni, void *arguments)
{
	create_function *real = real_function("JNI_CreateJavaVM");
	if (!real)
		return JNI_ERR;
	const JavaVMInitArgs *given = arguments;
	char *agent CLEANUP(free) = wants_agent(given) ? agent_option() : NULL;
	JavaVMOption *options CLEANUP(free) = calloc((size_t)given->nOptions + 2, sizeof(*options));
	if (!agent || !options)
		return real(vm, jni, arguments);
	JavaVMInitArgs all = *given;
	all.options = options;
	memcpy(options, given->options, (size_t)given->nOptions * sizeof(*options));
	options[all.nOptions++].optionString = agent;
	JavaVMInitArgs newer = {.version = JAVA_9_INTERFACE};
	if (!has_option(given, FRAME_POINTER_FLAG) &&
	    JNI_GetDefaultJavaVMInitArgs(&newer) == JNI_OK)
		options[all.nOptions++].optionString = "-XX:+" FRAME_POINTER_FLAG;
	return real(vm, jni, &all);
}
