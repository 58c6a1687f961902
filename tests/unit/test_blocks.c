/* Frames and stacks come back as they were put, through the reader and through the SQL views. */
#include <sqlite3.h>

#include "lib/base/file.h"
#include "lib/store/read/profile.h"
#include "lib/store/row_block.h"
#include "lib/store/write/writer.h"
#include "tests/unit/unit.h"

enum {
	ROWS = 40 * BLOCK_ROWS,
	NAMES = 120 /* symbols, source files and inlined calls */
};

struct scene {
	struct path path;
	struct store *store;
	struct frame frames[ROWS + 1];
	struct stack stacks[ROWS + 1];
	row_id count;
	uint64_t seed;
};

static void begin_run(struct scene *scene)
{
	struct run run = {"", "", "", "", "", .command_line = "", .target = ""};
	row_id id = 0;
	assert_ok(store_open(scene->path.text, "test", &scene->store));
	assert_ok(store_begin_run(scene->store, &run, &id));
	assert_ok(store_put(scene->store, (&(struct event){id, "e", "e", .description = ""}),
			    &(row_id){0}));
	assert_ok(store_put(scene->store, (&(struct image){id, .name = "i", .path = "i"}),
			    &(row_id){0}));
	for (int i = 0; id == 1 && i < NAMES; i++) {
		struct path name = path_format("%d", i + 1);
		assert_ok(store_put(scene->store, (&(struct source_file){.path = name.text}),
				    &(row_id){0}));
		assert_ok(store_put(scene->store, (&(struct symbol){1, .name = name.text}),
				    &(row_id){0}));
		assert_ok(store_put(scene->store, (&(struct inlining){.name = name.text}),
				    &(row_id){0}));
	}
}

static void end_run(struct scene *scene)
{
	assert_ok(store_finish(scene->store, 1));
	store_close(TAKE(scene->store));
}

static row_id maybe_below(uint64_t *seed, uint64_t limit)
{
	return random_below(seed, 2) ? (row_id)random_below(seed, limit) : 0;
}

/* A few have a value that cannot be packed. */
static struct frame random_frame(uint64_t *seed)
{
	static const char *const sections[] = {NULL, ".text", "", ".text.unlikely"};
	uint64_t oddity = random_below(seed, 1000);
	return (struct frame){
		.image = 1,
		.section = oddity == 0 ? ".\u00e9\u00a0" : sections[maybe_below(seed, 4)],
		.address = oddity == 1   ? UINT64_MAX - 5
			   : oddity == 2 ? UINT64_C(999999999999999999)
					 : next_random(seed) >> (5 + random_below(seed, 59)),
		.symbol = maybe_below(seed, NAMES),
		.inlining = maybe_below(seed, NAMES),
		.file = maybe_below(seed, NAMES),
		.line = oddity == 3 ? -1 : (int32_t)maybe_below(seed, INT32_MAX),
		.idle = maybe_below(seed, 2)};
}

/* Adds frames and stacks up to this id. Some earlier frames change, as for late names. */
static void grow_to(struct scene *scene, row_id last)
{
	uint64_t *seed = &scene->seed;
	while (scene->count < last) {
		row_id id = ++scene->count, frame = 0, stack = 0;
		scene->frames[id] = random_frame(seed);
		scene->stacks[id] = (struct stack){
			random_below(seed, 2) ? id - 1 : maybe_below(seed, id),
			random_below(seed, 2) ? id : 1 + (row_id)random_below(seed, id)};
		assert_ok(store_put(scene->store, &scene->frames[id], &frame));
		assert_ok(store_put(scene->store, &scene->stacks[id], &stack));
		assert_true(frame == id && stack == id);
		while (random_below(seed, 2)) {
			frame = id - (row_id)random_below(seed, id > 9 && id % 2 ? 9 : id);
			scene->frames[frame] = random_frame(seed);
			assert_ok(store_put(scene->store, &scene->frames[frame], &frame));
		}
	}
}

static void assert_stacks(const struct scene *scene, const struct profile *profile)
{
	assert_int_equal(profile->frames.count, scene->count + 1);
	assert_int_equal(profile->stacks.count, scene->count + 1);
	assert_memory_equal(profile->stacks.items + 1, scene->stacks + 1,
			    scene->count * sizeof(struct stack));
}

static void assert_loads(const struct scene *scene)
{
	struct profile profile DEINIT(profile_deinit) = {0};
	assert_ok(profile_add_file(&profile, scene->path.text));
	assert_stacks(scene, &profile);
	for (row_id id = 1; id <= scene->count; id++) {
		const struct frame *a = &profile.frames.items[id], *b = &scene->frames[id];
		assert_true(!a->section == !b->section);
		assert_string_equal(or_empty(a->section), or_empty(b->section));
		assert_true(a->image == b->image && a->address == b->address &&
			    a->symbol == b->symbol && a->inlining == b->inlining &&
			    a->file == b->file && a->line == b->line && a->idle == b->idle);
	}
}

static void assert_code(sqlite3_stmt *row, const struct frame *frame)
{
	assert_int_equal(sqlite3_column_int(row, 1), frame->symbol);
	assert_int_equal(strtoull((const char *)sqlite3_column_text(row, 2), NULL, 16),
			 frame->address);
	assert_int_equal(sqlite3_column_int(row, 3), frame->file);
	assert_int_equal(sqlite3_column_int(row, 4), frame->line);
}

static void assert_views(const struct scene *scene)
{
	sqlite3 *db;
	sqlite3_stmt *row;
	assert_false(sqlite3_open(scene->path.text, &db));
	assert_false(sqlite3_prepare_v2(
		db,
		"SELECT stack, s.symbol, s.address, s.file, s.line, caller, section, mode = 'idle',"
		" count = 1 AND samples.address = s.address AND samples.symbol IS s.symbol AND"
		" samples.file IS s.file AND samples.line IS s.line"
		" FROM samples JOIN stacks AS s USING (stack) ORDER BY 1",
		-1, &row, NULL));
	for (row_id id = 1; id <= scene->count; id++) {
		const struct frame *frame = &scene->frames[scene->stacks[id].frame];
		assert_int_equal(sqlite3_step(row), SQLITE_ROW);
		assert_int_equal(sqlite3_column_int(row, 0), id);
		assert_code(row, frame);
		assert_int_equal(sqlite3_column_type(row, 5) == SQLITE_NULL,
				 !scene->stacks[id].parent);
		assert_int_equal(sqlite3_column_int(row, 5), scene->stacks[id].parent);
		const char *section = (const char *)sqlite3_column_text(row, 6);
		assert_true(!section == !frame->section);
		assert_string_equal(or_empty(section), or_empty(frame->section));
		assert_int_equal(sqlite3_column_int(row, 7), frame->idle);
		assert_true(sqlite3_column_int(row, 8));
	}
	assert_int_equal(sqlite3_step(row), SQLITE_DONE);
	sqlite3_finalize(row);

	/* Both kinds of row were tested, and none is stored twice. */
	assert_false(sqlite3_prepare_v2(
		db, "SELECT count(*), (SELECT count(*) FROM frame) FROM frame_block", -1, &row,
		NULL));
	assert_int_equal(sqlite3_step(row), SQLITE_ROW);
	int packed = sqlite3_column_int(row, 0) * BLOCK_ROWS, loose = sqlite3_column_int(row, 1);
	assert_true(packed > ROWS / 4 && loose > 4 * BLOCK_ROWS);
	assert_int_equal(packed + loose, scene->count);
	sqlite3_finalize(row);
	sqlite3_close(db);
}

struct leaf_check {
	const struct scene *scene;
	const struct profile *profile;
	row_id seen;
};

static struct error *check_leaf(void *context, const struct sample *sample)
{
	struct leaf_check *check = context;
	const struct profile *profile = check->profile;
	const struct frame *a = &profile->frames.items[profile->stacks.items[sample->stack].frame];
	const struct frame *b = &check->scene->frames[check->scene->stacks[sample->weight].frame];
	assert_true(a->image == b->image && a->symbol == b->symbol && a->idle == b->idle);
	check->seen++;
	return NULL;
}

static void assert_leaves(const struct scene *scene)
{
	struct profile profile DEINIT(profile_deinit) = {.wants_only_leaves = true};
	assert_ok(profile_add_file(&profile, scene->path.text));
	assert_in_range(profile.frames.count, NAMES, 2 * NAMES + 1);
	struct leaf_check check = {scene, &profile, 0};
	assert_ok(profile_scan(&profile,
			       &(struct profile_scan){.on_sample = check_leaf, .context = &check}));
	assert_int_equal(check.seen, scene->count);
}

/* A sample's weight is its stack's id. */
static void sample_every_stack(struct scene *scene)
{
	struct sample sample = {.event = 2, .count = 1};
	assert_ok(store_put(scene->store, (&(struct app){APP_IDLE, "a", "a"}), &sample.app));
	assert_ok(store_put(scene->store, (&(struct task){2, .comm = "t", .app = sample.app}),
			    &sample.task));
	VECTOR(struct sample) samples CLEANUP_VECTOR = {0};
	for (sample.weight = sample.stack = scene->count; sample.stack;
	     sample.weight = --sample.stack)
		assert_ok(vector_push(&samples, sample));
	assert_ok(store_add_samples(scene->store, 0, samples.items, samples.count));
}

static void rows_survive_commits_changes_and_appending(void **state)
{
	(void)state;
	struct scene *scene CLEANUP(free) = calloc(1, sizeof(*scene));
	assert_non_null(scene);
	scene->seed = 11;
	const char *folder = getenv("TMPDIR");
	scene->path = path_format("%s/oplite-blocks-XXXXXX",
				  path_absolute(folder ? folder : "/tmp").text);
	assert_false(close(mkstemp(scene->path.text)));
	assert_ok(store_create(scene->path.text, "test"));
	begin_run(scene);
	grow_to(scene, 100);
	assert_ok(store_commit(scene->store, 1));

	struct profile follower DEINIT(profile_deinit) = {0};
	assert_ok(profile_add_file(&follower, scene->path.text));
	while (scene->count < ROWS / 2) {
		/* Every other commit is at a block's end, or just beside it. */
		row_id last = scene->count + 1 + (row_id)random_below(&scene->seed, 150);
		grow_to(scene, last % 2 ? last : (last | (BLOCK_ROWS - 1)) + last % 3 - 1);
		assert_ok(store_commit(scene->store, 1));
		assert_loads(scene);
		assert_ok(profile_catch_up(&follower));
		assert_stacks(scene, &follower);
	}
	profile_release_files(&follower);
	end_run(scene);

	begin_run(scene);
	grow_to(scene, ROWS);
	sample_every_stack(scene);
	end_run(scene);
	assert_loads(scene);
	assert_views(scene);
	assert_leaves(scene);
	unlink(scene->path.text);
}

int run_blocks_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_survive_commits_changes_and_appending),
	};
	return cmocka_run_group_tests_name("blocks", tests, NULL, NULL);
}
