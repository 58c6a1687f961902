#include "daemon/live/module_watch.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

void module_watch_deinit(struct module_watch *watch)
{
	modules_free(&watch->known);
}

bool module_watch_is_needed(void)
{
	return !access("/proc/modules", R_OK);
}

static void forget(struct module_watch *watch, const char *name)
{
	struct loaded_module *module = modules_find(&watch->known, name);
	if (module)
		vector_remove_unordered(&watch->known, module - watch->known.items);
}

static struct error *remember(struct module_watch *watch, const struct record *loaded)
{
	struct loaded_module module = *loaded->module.layout;
	memset(&module.sections, 0, sizeof(module.sections));
	return vector_push(&watch->known, module);
}

static struct error *read_layout(const struct loaded_module *listed, bool with_init,
				 struct record *record)
{
	struct loaded_module *layout = record->module.layout = malloc(sizeof(*layout));
	TRY_ALLOC(layout);
	*layout = *listed;
	TRY(module_read_layout(layout));
	for (size_t i = layout->sections.count; !with_init && i--;) {
		if (layout->sections.items[i].is_init) {
			free(layout->sections.items[i].name);
			vector_remove_unordered(&layout->sections, i);
		}
	}
	return NULL;
}

/* The first batch also holds what the first scan found, which was loaded at some earlier time. */
static bool is_change(const struct record *record)
{
	return record->type == RECORD_MODULE_UNLOADED ||
	       (record->type == RECORD_MODULE_LOADED && !record->module.from_scan);
}

/* The first load or unload of a module, or of any, after the given time. */
static const struct record *next_change(const struct record_batch *records, const char *name,
					uint64_t after)
{
	const struct record *next = NULL;
	vector_for_each(record, &records->all) {
		if (is_change(record) && record->time > after &&
		    (!name || !strcmp(record->text, name)) && (!next || record->time < next->time))
			next = record;
	}
	return next;
}

/* do_init_module frees .init.text for reuse, so its lifetime ends by the next load or unload. */
static struct error *end_init(struct record_batch *records, const char *name, uint64_t after,
			      uint64_t latest)
{
	const struct record *next = next_change(records, NULL, after);
	struct record ready = {.type = RECORD_MODULE_READY,
			       .time = next && next->time < latest ? next->time - 1 : latest};
	return record_batch_add(records, ready, name);
}

static struct error *follow_tracepoints(struct module_watch *watch, const module_list *listed,
					struct record_batch *records, uint64_t now)
{
	for (size_t i = 0, count = records->all.count; i < count; i++) {
		struct record *record = &records->all.items[i];
		/* If it has changed again since, the list shows that later state. */
		if (!is_change(record) || next_change(records, record->text, record->time))
			continue;
		forget(watch, record->text);
		const struct loaded_module *module = modules_find(listed, record->text);
		if (record->type == RECORD_MODULE_UNLOADED || !module)
			continue;
		TRY(read_layout(module, true, record));
		TRY(remember(watch, record));
		if (module->state != MODULE_LOADING)
			TRY(end_init(records, module->name, record->time, now));
	}
	return NULL;
}

/*
 * A rebuilt module can be reloaded between two passes and leave /proc/modules unchanged. Every
 * unload is a uevent, so build ids are compared only when uevent_seqnum has moved.
 */
static bool may_have_reloaded(struct module_watch *watch)
{
	long long before = watch->uevents;
	watch->uevents = read_number_or("/sys/kernel/uevent_seqnum", -1);
	return watch->uevents != before || watch->uevents < 0;
}

static bool is_same_build(const struct loaded_module *known)
{
	return !strcmp(known->build_id.text, module_read_build_id(known->name).text);
}

static struct error *follow_list(struct module_watch *watch, const module_list *listed,
				 struct record_batch *records, uint64_t now)
{
	bool check_builds = may_have_reloaded(watch);
	for (size_t i = watch->known.count; i--;) {
		const struct loaded_module *known = &watch->known.items[i];
		const struct loaded_module *module = modules_find(listed, known->name);
		if (module && module->base == known->base && module->size == known->size &&
		    (!check_builds || is_same_build(known)))
			continue;
		struct record gone = {.type = RECORD_MODULE_UNLOADED, .time = watch->last_pass};
		TRY(record_batch_add(records, gone, known->name));
		vector_remove_unordered(&watch->known, i);
	}
	vector_for_each(module, listed) {
		if (!module->base || modules_find(&watch->known, module->name))
			continue;
		struct record loaded = {.type = RECORD_MODULE_LOADED,
					.time = now,
					.module.from_scan = !watch->last_pass};
		TRY(record_batch_add(records, loaded, module->name));
		struct record *record = &records->all.items[records->all.count - 1];
		TRY(read_layout(module, module->state == MODULE_LOADING, record));
		/* One that is listed but not yet in sysfs is tried again at the next pass. */
		if (record->module.layout->sections.count || module->state != MODULE_LOADING)
			TRY(remember(watch, record));
	}
	return NULL;
}

static struct error *notice_ready(struct module_watch *watch, const module_list *listed,
				  struct record_batch *records, uint64_t latest)
{
	vector_for_each(known, &watch->known) {
		const struct loaded_module *module = modules_find(listed, known->name);
		if (known->state == MODULE_LOADING && module && module->state != MODULE_LOADING) {
			known->state = module->state;
			known->size = module->size; /* it included the init code */
			TRY(end_init(records, known->name, watch->last_pass, latest));
		}
	}
	return NULL;
}

static bool is_any_loading(const struct module_watch *watch)
{
	vector_for_each(known, &watch->known) {
		if (known->state == MODULE_LOADING)
			return true;
	}
	return false;
}

struct error *module_watch_pass(struct module_watch *watch, bool trust_tracepoints,
				struct record_batch *records)
{
	uint64_t now = monotonic_now();
	bool trusted = trust_tracepoints && watch->last_pass;
	if (!trusted || is_any_loading(watch) || next_change(records, NULL, 0)) {
		module_list listed DEINIT(modules_free) = {0};
		TRY(modules_read(&listed));
		/* Init code may have ended while the list was being read. */
		uint64_t seen = monotonic_now();
		TRY(notice_ready(watch, &listed, records, trusted ? seen : watch->last_pass));
		TRY(follow_tracepoints(watch, &listed, records, seen));
		if (!trusted)
			TRY(follow_list(watch, &listed, records, now));
	}
	watch->last_pass = now;
	return NULL;
}
