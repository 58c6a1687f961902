#include "lib/symbols/elf/decompress.h"

#include <sys/mman.h>
#include <zlib.h>

#include "config.h"
#include "lib/base/file.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif
#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

/* The largest modules, graphics drivers with debug data, are about half of this. */
enum {
	MAX_UNPACKED_MIB = 2048,
	/* Past the first few MiB. Code and debug data shrink by a tenth of this. */
	FREELY_UNPACKED = 16 << 20,
	MAX_RATIO = 200,
	MAX_DECODER_MEMORY = 256 << 20
};

struct sink {
	int fd;
	uint64_t size, packed_size;
	unsigned char buffer[32768];
};

static struct error *sink_flush(struct sink *sink, size_t size)
{
	sink->size += size;
	if (sink->size >> 20 >= MAX_UNPACKED_MIB)
		return error_new("it unpacks to over %d MiB", MAX_UNPACKED_MIB);
	if (sink->size > FREELY_UNPACKED + MAX_RATIO * sink->packed_size)
		return error_new("it unpacks to over %d times its size", MAX_RATIO);
	return write_fully(sink->fd, sink->buffer, size);
}

static struct error *damaged(void)
{
	return error_new("its compressed data is damaged");
}

static struct error *unpack_gzip(const void *data, size_t size, struct sink *sink)
{
	z_stream stream DEINIT(inflateEnd) = {.next_in = (Bytef *)data, .avail_in = (uInt)size};
	int status = inflateInit2(&stream, 16 + MAX_WBITS);
	while (status == Z_OK) {
		stream.next_out = sink->buffer;
		stream.avail_out = sizeof(sink->buffer);
		status = inflate(&stream, Z_NO_FLUSH);
		TRY(sink_flush(sink, sizeof(sink->buffer) - stream.avail_out));
	}
	return status == Z_STREAM_END ? NULL : damaged();
}

#ifdef HAVE_LZMA
static struct error *unpack_xz(const void *data, size_t size, struct sink *sink)
{
	lzma_stream stream DEINIT(lzma_end) = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	stream.next_in = data;
	stream.avail_in = size;
	while (status == LZMA_OK) {
		stream.next_out = sink->buffer;
		stream.avail_out = sizeof(sink->buffer);
		status = lzma_code(&stream, LZMA_FINISH);
		TRY(sink_flush(sink, sizeof(sink->buffer) - stream.avail_out));
	}
	return status == LZMA_STREAM_END ? NULL : damaged();
}
#else
#define unpack_xz NULL
#endif

#ifdef HAVE_ZSTD
DEFINE_CLEANUP(ZSTD_DStream *, ZSTD_freeDStream)

static struct error *unpack_zstd(const void *data, size_t size, struct sink *sink)
{
	ZSTD_DStream *stream CLEANUP(ZSTD_freeDStream) = ZSTD_createDStream();
	TRY_ALLOC(stream);
	ZSTD_inBuffer in = {data, size, 0};
	for (;;) {
		ZSTD_outBuffer out = {sink->buffer, sizeof(sink->buffer), 0};
		size_t still_wanted = ZSTD_decompressStream(stream, &out, &in);
		if (ZSTD_isError(still_wanted) || (still_wanted && in.pos == size && !out.pos))
			return damaged();
		TRY(sink_flush(sink, out.pos));
		if (!still_wanted)
			return NULL;
	}
}
#else
#define unpack_zstd NULL
#endif

static const struct format {
	const char *magic, *suffix, *library;
	struct error *(*unpack)(const void *data, size_t size, struct sink *sink);
} formats[] = {
	{"\x1f\x8b", ".gz", "zlib", unpack_gzip},
	{"\3757zXZ", ".xz", "liblzma", unpack_xz},
	{"\x28\xb5\x2f\xfd", ".zst", "libzstd", unpack_zstd},
};

static const struct format *find_format(const void *start, size_t size)
{
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		size_t length = strlen(formats[i].magic);
		if (size >= length && !memcmp(start, formats[i].magic, length))
			return &formats[i];
	}
	return NULL;
}

bool is_compressed(const void *start, size_t size)
{
	return find_format(start, size) != NULL;
}

struct error *decompress(const void *data, size_t size, int *result)
{
	const struct format *format = find_format(data, size);
	if (!format)
		return damaged();
	if (!format->unpack)
		return error_new("this oplite was built without %s; unpack the file first",
				 format->library);
	int fd CLEANUP(close) = memfd_create("unpacked", MFD_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot make room to unpack it");
	struct sink sink = {.fd = fd, .packed_size = size};
	TRY(format->unpack(data, size, &sink));
	*result = take_fd(&fd);
	return NULL;
}

/* ELFCOMPRESS_ZLIB and ELFCOMPRESS_ZSTD; <elf.h> has the second only from glibc 2.37. */
enum {
	SECTION_ZLIB = 1,
	SECTION_ZSTD = 2
};

#ifdef HAVE_LIBDEFLATE
DEFINE_CLEANUP(struct libdeflate_decompressor *, libdeflate_free_decompressor)

static struct error *inflate_section(const void *data, size_t size, void *result,
				     size_t result_size)
{
	struct libdeflate_decompressor *decompressor CLEANUP(libdeflate_free_decompressor) =
		libdeflate_alloc_decompressor();
	TRY_ALLOC(decompressor);
	return libdeflate_zlib_decompress(decompressor, data, size, result, result_size, NULL)
		       ? damaged()
		       : NULL;
}
#else
static struct error *inflate_section(const void *data, size_t size, void *result,
				     size_t result_size)
{
	uLongf made = result_size;
	return uncompress(result, &made, data, size) == Z_OK && made == result_size ? NULL
										    : damaged();
}
#endif

struct error *decompress_section(unsigned method, const void *data, size_t size, void *result,
				 size_t result_size)
{
	if (method == SECTION_ZLIB)
		return inflate_section(data, size, result, result_size);
#ifdef HAVE_ZSTD
	if (method == SECTION_ZSTD)
		return ZSTD_decompress(result, result_size, data, size) == result_size ? NULL
										       : damaged();
#endif
	return error_os(ENOTSUP, "cannot decompress by method %u", method);
}

size_t length_without_compression(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (ends_with(name, formats[i].suffix))
			return strlen(name) - strlen(formats[i].suffix);
	}
	return strlen(name);
}
