#include "lib/base/md5.h"

#include <md5.h>
#include <string.h>

#include "lib/base/build_id.h"

struct md5 md5_of(const void *data, size_t size)
{
	struct md5 sum;
	MD5Data(data, size, sum.text);
	return sum;
}

struct md5 md5_from_digest(const void *digest)
{
	struct md5 sum;
	memcpy(sum.text, build_id_from_bytes(digest, MD5_BYTES).text, sizeof(sum.text));
	return sum;
}
