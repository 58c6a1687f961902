#include "lib/store/row_block.h"

/* 18 digits, which CAST reads exactly. Larger numbers are kernel addresses in no known image. */
#define NUMBER_LIMIT UINT64_C(1000000000000000000)
enum {
	MAX_NUMBER_BYTES = 9
};

static uint64_t usual_number(const struct column *column, row_id id)
{
	return column->usual == USUALLY_OWN_ID        ? id
	       : column->usual == USUALLY_PREVIOUS_ID ? id - 1
						      : 0;
}

/* A negative number becomes one that is too large to pack, as does a type that no block has. */
static uint64_t get_number(const struct column *column, const void *field)
{
	switch (column->type) {
	case COLUMN_REFERENCE:
		return *(const row_id *)field;
	case COLUMN_U64:
		return *(const uint64_t *)field;
	case COLUMN_I32:
		return (uint64_t)(int64_t)(*(const int32_t *)field);
	case COLUMN_BOOL:
		return *(const bool *)field;
	default:
		return NUMBER_LIMIT;
	}
}

/* False if the member cannot hold it. */
static inline bool set_number(enum column_type type, void *field, uint64_t number)
{
	switch (type) {
	case COLUMN_REFERENCE:
		*(row_id *)field = (row_id)number;
		return number <= INT32_MAX;
	case COLUMN_U64:
		*(uint64_t *)field = number;
		return true;
	case COLUMN_I32:
		*(int32_t *)field = (int32_t)number;
		return number <= INT32_MAX;
	case COLUMN_BOOL:
		*(bool *)field = number;
		return number <= 1;
	default:
		return false;
	}
}

static bool is_ascii(const char *text)
{
	while (*text && (unsigned char)*text < 0x80)
		text++;
	return !*text;
}

bool row_block_can_pack(const struct table_layout *layout, const void *rows)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct column *column = &layout->columns[i];
		for (size_t slot = 0; slot < BLOCK_ROWS; slot++) {
			const void *field =
				(const char *)rows + slot * layout->row_size + column->offset;
			if (column->type == COLUMN_TEXT
				    ? !is_ascii(or_empty(*(const char *const *)field))
				    : get_number(column, field) >= NUMBER_LIMIT)
				return false;
		}
	}
	return true;
}

static struct error *add_value(block_blob *blob, unsigned slot, const void *bytes, size_t size)
{
	TRY(vector_reserve(blob, blob->count + 1 + size));
	blob->items[blob->count] = (unsigned char)(FIRST_MARK + slot);
	memcpy(blob->items + blob->count + 1, bytes, size);
	blob->count += 1 + size;
	return NULL;
}

static struct error *add_number(block_blob *blob, unsigned slot, uint64_t number)
{
	unsigned char bytes[MAX_NUMBER_BYTES];
	size_t at = sizeof(bytes);
	for (; number; number /= 100)
		bytes[--at] = (unsigned char)(number % 100 / 10 << 4 | number % 10);
	return add_value(blob, slot, bytes + at, sizeof(bytes) - at);
}

struct error *row_block_pack(const struct table_layout *layout, const struct column *column,
			     const void *rows, row_id first, block_blob *blob)
{
	for (unsigned slot = 0; slot < BLOCK_ROWS; slot++) {
		const void *field = (const char *)rows + slot * layout->row_size + column->offset;
		if (column->type == COLUMN_TEXT) {
			const char *text = *(const char *const *)field;
			if (text)
				TRY(add_value(blob, slot, text, strlen(text) + 1));
		} else if (get_number(column, field) != usual_number(column, first + slot)) {
			TRY(add_number(blob, slot, get_number(column, field)));
		}
	}
	return NULL;
}

/* Bad digits only give a wrong number, as a changed byte of a loose row would. */
static inline uint64_t take_number(struct cursor *blob)
{
	uint64_t number = 0;
	for (; blob->at < blob->end && *blob->at < FIRST_MARK; blob->at++)
		number = number * 100 + (*blob->at - 6U * (*blob->at >> 4));
	return number;
}

static inline __attribute__((always_inline)) bool
take_values(struct cursor blob, enum column_type type, char *fields, size_t row_size)
{
	for (unsigned next = 0; cursor_left(&blob);) {
		unsigned slot = *blob.at++ - (unsigned)FIRST_MARK;
		if (slot < next || slot >= BLOCK_ROWS)
			return false;
		next = slot + 1;
		void *field = fields + slot * row_size;
		if (type == COLUMN_TEXT)
			*(const char **)field = cursor_string(&blob);
		else if (!set_number(type, field, take_number(&blob)))
			return false;
	}
	return !blob.failed;
}

bool row_block_unpack(const struct table_layout *layout, const struct column *column,
		      struct cursor blob, row_id first, void *rows)
{
	char *fields = (char *)rows + column->offset;
	size_t row_size = layout->row_size;
	/* The compiler makes a loop for each of the two types that nearly all values have. */
	if (column->type == COLUMN_U64)
		return take_values(blob, COLUMN_U64, fields, row_size);
	if (column->type != COLUMN_REFERENCE)
		return take_values(blob, column->type, fields, row_size);
	row_id usual = (row_id)usual_number(column, first);
	for (unsigned slot = 0; usual && slot < BLOCK_ROWS; slot++)
		*(row_id *)(fields + slot * row_size) = usual + slot;
	return take_values(blob, COLUMN_REFERENCE, fields, row_size);
}
