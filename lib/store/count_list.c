#include "lib/store/count_list.h"

static char *put_number(char *out, char before, uint64_t number)
{
	char digits[20];
	size_t count = 0;
	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	*out++ = before;
	while (count)
		*out++ = digits[--count];
	return out;
}

void count_list_add(struct count_list *list, struct stack_count entry)
{
	char separator = list->length ? ',' : '[';
	char *out = list->text + (list->length ? list->length - 1 : 0);
	if (entry.count == 1 && !entry.has_weight) {
		out = put_number(out, separator, entry.stack);
	} else {
		*out++ = separator;
		out = put_number(put_number(out, '[', entry.stack), ',', entry.count);
		out = entry.has_weight ? put_number(out, ',', entry.weight) : out;
		*out++ = ']';
	}
	*out++ = ']';
	list->length = (size_t)(out - list->text);
}

static inline bool skip(const char **at, char wanted)
{
	bool is_there = **at == wanted;
	*at += is_there;
	return is_there;
}

static inline bool take_number(const char **at, uint64_t *number)
{
	enum {
		MAX_DIGITS = 19
	};
	const char *start = *at;
	uint64_t value = 0;
	for (; **at >= '0' && **at <= '9'; ++*at)
		value = value * 10 + (uint64_t)(**at - '0');
	*number = value;
	return *at > start && *at - start <= MAX_DIGITS && value <= INT64_MAX;
}

enum list_step count_list_next(struct list_reader *reader, struct stack_count *entry)
{
	const char *at = reader->at;
	if (!skip(&at, reader->has_begun ? ',' : '['))
		return reader->has_begun && skip(&at, ']') && !*at ? LIST_END : LIST_MALFORMED;
	*entry = (struct stack_count){.count = 1};
	bool is_array = skip(&at, '[');
	bool is_valid = take_number(&at, &entry->stack);
	if (is_valid && is_array) {
		is_valid = skip(&at, ',') && take_number(&at, &entry->count);
		entry->has_weight = is_valid && skip(&at, ',');
		is_valid = is_valid && (!entry->has_weight || take_number(&at, &entry->weight)) &&
			   skip(&at, ']');
	}
	*reader = (struct list_reader){at, true};
	return is_valid ? LIST_ENTRY : LIST_MALFORMED;
}
