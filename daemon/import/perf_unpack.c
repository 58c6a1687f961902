#include "daemon/import/perf_unpack.h"

#include "config.h"

#include <linux/perf_event.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

struct perf_unpacker {
	void *stream;
	struct cursor packed;
	size_t start, end;
	unsigned char bytes[4 * (UINT16_MAX + 1)];
};

#ifdef HAVE_ZSTD
static struct error *open_stream(struct perf_unpacker *unpacker)
{
	TRY_ALLOC(unpacker->stream = ZSTD_createDStream());
	return NULL;
}

static void close_stream(struct perf_unpacker *unpacker)
{
	ZSTD_freeDStream(unpacker->stream);
}

static bool unpack(struct perf_unpacker *unpacker)
{
	ZSTD_inBuffer in = {unpacker->packed.at, cursor_left(&unpacker->packed), 0};
	ZSTD_outBuffer out = {unpacker->bytes, sizeof(unpacker->bytes), unpacker->end};
	size_t result = ZSTD_decompressStream(unpacker->stream, &out, &in);
	cursor_bytes(&unpacker->packed, in.pos);
	unpacker->end = out.pos;
	return !ZSTD_isError(result);
}
#else
static struct error *open_stream(struct perf_unpacker *unpacker)
{
	(void)unpacker;
	return error_new("it is compressed, and oplite was built without libzstd");
}

static void close_stream(struct perf_unpacker *unpacker)
{
	(void)unpacker;
}

static bool unpack(struct perf_unpacker *unpacker)
{
	(void)unpacker;
	return false;
}
#endif

struct error *perf_unpacker_feed(struct perf_unpacker **unpacker, struct cursor packed)
{
	if (!*unpacker) {
		TRY_ALLOC(*unpacker = calloc(1, sizeof(**unpacker)));
		TRY(open_stream(*unpacker));
	}
	(*unpacker)->packed = packed;
	return NULL;
}

struct cursor perf_unpacker_next(struct perf_unpacker *unpacker)
{
	for (;;) {
		unsigned char *next = unpacker->bytes + unpacker->start;
		size_t held = unpacker->end - unpacker->start;
		struct perf_event_header header;
		if (held >= sizeof(header)) {
			memcpy(&header, next, sizeof(header));
			if (header.size < sizeof(header))
				return (struct cursor){.failed = true};
			if (header.size <= held) {
				unpacker->start += header.size;
				return cursor_over(next, header.size);
			}
		}
		memmove(unpacker->bytes, next, held);
		unpacker->start = 0;
		unpacker->end = held;
		if (!unpack(unpacker))
			return (struct cursor){.failed = true};
		if (unpacker->end == held && !cursor_left(&unpacker->packed)) {
			unpacker->packed = (struct cursor){0};
			return unpacker->packed;
		}
	}
}

bool perf_unpacker_is_within_record(const struct perf_unpacker *unpacker)
{
	return unpacker && unpacker->start != unpacker->end;
}

void perf_unpacker_destroy(struct perf_unpacker *unpacker)
{
	if (unpacker)
		close_stream(unpacker);
	free(unpacker);
}
