#include "daemon/writer/batch_writer.h"

#include "daemon/writer/branch_writer.h"
#include "daemon/writer/call_writer.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* Opening DWARF costs the same for one address as for many, so lines are added ever more rarely. */
#define FIRST_LINES_AFTER (30 * SECOND)
#define LONGEST_LINES_INTERVAL (900 * SECOND)

struct task_rows {
	row_id task, app;
};

struct written_frame {
	struct batch_frame raw;
	struct named_frame named;
};

struct written_stack {
	struct stack raw;
	row_id id;
	row_id interrupted; /* the same, with its last frame where it was interrupted; 0 until
			       needed */
};

struct resolved_leaf {
	struct stack key; /* by the pipeline's numbers */
	row_id id;
};

struct known_app {
	struct app_key {
		const char *path;
		uint64_t kind;
	} key;
	row_id id;
};

struct batch_writer {
	struct store *store;
	row_id run, first_event;
	struct symbolizer *symbolizer;
	/* By the pipeline's numbers less one. */
	VECTOR(struct written_frame) frames;
	VECTOR(struct written_stack) stacks;
	id_list labels;
	VECTOR(struct task_rows) tasks;
	struct table apps, resolved_leaves;
	struct call_writer calls;
	stored_branches branches;
	uint64_t lines_due;
};

DEFINE_CLEANUP(struct batch_writer *, batch_writer_destroy)

struct error *batch_writer_create(const struct writer_options *options,
				  struct batch_writer **result)
{
	struct batch_writer *writer CLEANUP(batch_writer_destroy) = malloc(sizeof(*writer));
	TRY_ALLOC(writer);
	*writer = (struct batch_writer){
		.store = options->symbolizer.store,
		.run = options->symbolizer.run,
		.first_event = options->first_event,
		.apps = TABLE_OF(struct known_app),
		.resolved_leaves = TABLE_OF(struct resolved_leaf),
		.calls = {.store = options->symbolizer.store, .run = options->symbolizer.run},
		.lines_due = options->is_always_on ? LONGEST_LINES_INTERVAL : FIRST_LINES_AFTER};
	TRY(symbolizer_create(&options->symbolizer, &writer->symbolizer));
	*result = TAKE(writer);
	return NULL;
}

struct error *batch_writer_restart(const struct writer_options *options,
				   struct batch_writer **writer)
{
	struct batch_writer *old CLEANUP(batch_writer_destroy) = TAKE(*writer);
	TRY(batch_writer_create(options, writer));
	call_writer_carry_over(&(*writer)->calls, &old->calls);
	(*writer)->branches = old->branches;
	old->branches = (stored_branches){0};
	return NULL;
}

void batch_writer_destroy(struct batch_writer *writer)
{
	if (!writer)
		return;
	symbolizer_destroy(writer->symbolizer);
	vector_free(&writer->frames);
	vector_free(&writer->stacks);
	vector_free(&writer->labels);
	vector_free(&writer->tasks);
	table_deinit(&writer->apps);
	table_deinit(&writer->resolved_leaves);
	call_writer_deinit(&writer->calls);
	vector_free(&writer->branches);
	free(writer);
}

static struct error *put_stack(struct batch_writer *writer, row_id parent, row_id frame, row_id *id)
{
	struct stack row = {parent, frame};
	return store_put(writer->store, &row, id);
}

/*
 * The unwinder subtracts 1 from each kernel return address, to land inside the call. A frame below
 * an interrupt entry made no call, so it gets its exact address back. Only symbols can show that.
 */
static struct error *find_parent(struct batch_writer *writer, struct stack node, row_id *id)
{
	*id = 0;
	if (!node.parent)
		return NULL;
	struct written_stack *parent = &writer->stacks.items[node.parent - 1];
	const struct written_frame *below = &writer->frames.items[parent->raw.frame - 1];
	*id = parent->id;
	if (!writer->frames.items[node.frame - 1].named.enters_interrupt || !below->named.is_kernel)
		return NULL;
	if (!parent->interrupted) {
		struct batch_frame exact = below->raw;
		struct named_frame named = {0};
		row_id grandparent;
		exact.address++;
		TRY(symbolizer_add_frame(writer->symbolizer, &exact, &named));
		TRY(find_parent(writer, parent->raw, &grandparent));
		TRY(put_stack(writer, grandparent, named.id, &parent->interrupted));
	}
	*id = parent->interrupted;
	return NULL;
}

static struct error *write_code(struct batch_writer *writer, struct row_batch *batch)
{
	vector_for_each(source, &batch->images)
		TRY(symbolizer_open_image(writer->symbolizer, source));
	vector_for_each(frame, &batch->frames) {
		struct written_frame written = {.raw = *frame};
		TRY(symbolizer_add_frame(writer->symbolizer, frame, &written.named));
		TRY(vector_push(&writer->frames, written));
	}
	vector_for_each(renamed, &batch->renamed_frames)
		TRY(symbolizer_rename_frame(writer->symbolizer, renamed, batch->inlined_calls.items,
					    &writer->frames.items[renamed->number - 1].named));
	vector_for_each(node, &batch->stacks) {
		struct written_stack written = {.raw = *node};
		row_id parent;
		TRY(find_parent(writer, *node, &parent));
		TRY(put_stack(writer, parent, writer->frames.items[node->frame - 1].named.id,
			      &written.id));
		TRY(vector_push(&writer->stacks, written));
	}
	vector_for_each(number, &batch->closed_images)
		TRY(symbolizer_close_image(writer->symbolizer, *number));
	return NULL;
}

/* "memcpy@plt" leads to memcpy, or to a variant such as __memcpy_avx that an IFUNC chose. */
static bool stub_leads_to(const struct symbol *stub, const struct symbol *function)
{
	if (!ends_with(stub->name, "@plt"))
		return false;
	size_t length = strlen(stub->name) - strlen("@plt");
	const char *const lists[] = {function->name, or_empty(function->aliases)};
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
		for (const char *name = lists[i]; *name; name += strspn(name, " ")) {
			if ((!strncmp(name, stub->name, length) && strchr(" @", name[length])) ||
			    (starts_with(name, "__") && !strncmp(name + 2, stub->name, length) &&
			     name[2 + length] == '_'))
				return true;
			name += strcspn(name, " ");
		}
	}
	return false;
}

static bool is_same_function(const struct batch_writer *writer, uint32_t frame, uint32_t leaf)
{
	const struct written_frame *a = &writer->frames.items[frame - 1];
	const struct written_frame *b = &writer->frames.items[leaf - 1];
	const struct symbol *first = symbolizer_symbol(writer->symbolizer, a->raw.image, &a->named);
	const struct symbol *second =
		symbolizer_symbol(writer->symbolizer, b->raw.image, &b->named);
	return first && second && (first == second || stub_leads_to(first, second));
}

/*
 * The leaf takes the place of its function's frame, and what that has called since is dropped. If
 * the function has returned, or is among the callers twice, they are unknown and the stack is cut.
 */
static uint32_t find_callers(const struct batch_writer *writer, uint32_t stack,
			     struct precise_leaf leaf, bool *is_newly_cut)
{
	const struct stack *top = &writer->stacks.items[stack - 1].raw;
	bool is_at_top = is_same_function(writer, top->frame, leaf.frame);
	*is_newly_cut = false;
	if (is_at_top && leaf.may_replace_top)
		return top->parent;
	uint32_t matches = 0, parent = 0, root = stack;
	for (uint32_t node = top->parent; node; node = writer->stacks.items[node - 1].raw.parent) {
		const struct stack *raw = &writer->stacks.items[node - 1].raw;
		root = node;
		if (is_same_function(writer, raw->frame, leaf.frame)) {
			matches++;
			parent = raw->parent;
		}
	}
	if (matches == 1 && !is_at_top)
		return parent;
	*is_newly_cut =
		root != leaf.cut_root && !writer->stacks.items[leaf.cut_root - 1].raw.parent;
	return leaf.cut_root;
}

/* Gives the sample the row of its own stack. */
static struct error *resolve_leaf(struct batch_writer *writer, struct row_batch *batch,
				  struct precise_leaf leaf, struct sample *sample)
{
	bool is_newly_cut;
	struct stack node = {find_callers(writer, sample->stack, leaf, &is_newly_cut), leaf.frame};
	struct resolved_leaf *resolved = table_upsert(&writer->resolved_leaves, &node, NULL);
	TRY_ALLOC(resolved);
	if (!resolved->id) {
		row_id parent;
		TRY(find_parent(writer, node, &parent));
		TRY(put_stack(writer, parent, writer->frames.items[leaf.frame - 1].named.id,
			      &resolved->id));
	}
	sample->stack = resolved->id;
	if (!is_newly_cut)
		return NULL;
	vector_for_each(loss, &batch->losses) {
		if (loss->cause == LOSS_STACK_SKID && loss->event == sample->event + 1 &&
		    loss->cpu == sample->cpu) {
			loss->count += sample->count;
			return NULL;
		}
	}
	return vector_push(&batch->losses, (struct loss){.event = sample->event + 1,
							 .slice = batch->slice,
							 .cpu = sample->cpu,
							 .cause = LOSS_STACK_SKID,
							 .count = sample->count});
}

static struct error *write_task(struct batch_writer *writer, const struct batch_task *task)
{
	struct app_key key = {task->app, task->app_kind};
	struct known_app *known = table_upsert(&writer->apps, &key, NULL);
	TRY_ALLOC(known);
	if (!known->id) {
		/* A kernel thread's name can hold a slash: kworker/0:1. */
		bool is_path = (task->app_kind == APP_PROGRAM || task->app_kind == APP_RECORDER) &&
			       *task->app == '/';
		struct app app = {task->app_kind, is_path ? base_name(task->app) : task->app,
				  task->app};
		TRY(store_put(writer->store, &app, &known->id));
	}
	struct task row = {writer->run, task->pid,    task->tid,      task->name,
			   known->id,   task->cgroup, task->inner_pid};
	struct task_rows rows = {.app = known->id};
	TRY(store_put(writer->store, &row, &rows.task));
	return vector_push(&writer->tasks, rows);
}

static row_id labels_row(const struct batch_writer *writer, uint32_t number)
{
	return number ? writer->labels.items[number - 1] : 0;
}

static struct error *write_label(struct batch_writer *writer, struct label row)
{
	row_id id = 0;
	row.parent = labels_row(writer, row.parent);
	row.frame = row.frame ? writer->frames.items[row.frame - 1].named.id : 0;
	TRY(store_put(writer->store, &row, &id));
	return vector_push(&writer->labels, id);
}

static struct error *write_counts(struct batch_writer *writer, struct row_batch *batch)
{
	vector_for_each(task, &batch->tasks)
		TRY(write_task(writer, task));
	vector_for_each(label, &batch->labels)
		TRY(write_label(writer, *label));
	size_t skids = 0;
	vector_for_each(sample, &batch->samples) {
		struct task_rows rows = writer->tasks.items[sample->task - 1];
		if (skids < batch->skids.count &&
		    batch->skids.items[skids].sample == sample - batch->samples.items)
			TRY(resolve_leaf(writer, batch, batch->skids.items[skids++].leaf, sample));
		else
			sample->stack = writer->stacks.items[sample->stack - 1].id;
		sample->event += writer->first_event;
		sample->task = rows.task;
		sample->app = rows.app;
		sample->labels = labels_row(writer, sample->labels);
	}
	TRY(store_add_samples(writer->store, batch->slice, batch->samples.items,
			      batch->samples.count));
	vector_for_each(loss, &batch->losses) {
		loss->event = loss->event ? writer->first_event + loss->event - 1 : 0;
		TRY(store_add_loss(writer->store, *loss));
	}
	vector_for_each(text, &batch->notes)
		TRY(store_put(writer->store, (&(struct note){writer->run, *text, true}),
			      &(row_id){0}));
	return NULL;
}

static struct error *write_calls(struct batch_writer *writer, struct batch_calls *calls)
{
	vector_for_each(timing, &calls->timings) {
		struct timing *row = &timing->row;
		row->task = writer->tasks.items[row->task - 1].task;
		row->stack = row->stack ? writer->stacks.items[row->stack - 1].id : 0;
		row->labels = labels_row(writer, row->labels);
	}
	return call_writer_write(&writer->calls, calls);
}

static struct error *write_branch(struct batch_writer *writer, struct numbered_branch branch)
{
	struct branch *row = &branch.row;
	row->event += writer->first_event;
	if (!branch_is_stored(&writer->branches, branch.number)) {
		row->task = writer->tasks.items[row->task - 1].task;
		row->from = row->from ? writer->frames.items[row->from - 1].named.id : 0;
		row->to = row->to ? writer->frames.items[row->to - 1].named.id : 0;
	}
	return branch_writer_put(&writer->branches, writer->store, branch);
}

struct error *batch_writer_write(struct batch_writer *writer, struct row_batch *batch)
{
	TRY(write_code(writer, batch));
	TRY(write_counts(writer, batch));
	TRY(write_calls(writer, &batch->calls));
	vector_for_each(branch, &batch->branches)
		TRY(write_branch(writer, *branch));
	if (!batch->elapsed)
		return NULL;
	TRY(store_commit(writer->store, batch->elapsed));
	if (batch->sequel != BATCH_CONTINUES) {
		store_reset_id_cache(writer->store);
		return symbolizer_close_all(writer->symbolizer);
	}
	if (batch->elapsed < writer->lines_due)
		return NULL;
	writer->lines_due =
		batch->elapsed +
		(batch->elapsed < LONGEST_LINES_INTERVAL ? batch->elapsed : LONGEST_LINES_INTERVAL);
	return symbolizer_add_lines(writer->symbolizer);
}
