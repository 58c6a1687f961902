#include "lib/symbols/find/source_seal.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/random.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"

/* Not under XDG_STATE_HOME, because sudo drops that variable. */
#define KEY_IN_HOME "/.local/state/oplite/seal-key"

enum {
	KEY_LENGTH = 2 * MD5_BYTES
};

struct key_owner {
	uid_t user;
	gid_t group;
	struct path key;
};

static struct key_owner owner_of(uid_t user, const char *home)
{
	struct passwd entry, *found = NULL;
	char strings[4096];
	if (!home && !getpwuid_r(user, &entry, strings, sizeof(strings), &found) && found)
		home = found->pw_dir;
	struct key_owner owner = {.user = user, .group = found ? found->pw_gid : getegid()};
	if (home && *home == '/')
		owner.key = path_format("%s" KEY_IN_HOME, home);
	return owner;
}

static struct key_owner this_user(void)
{
	return owner_of(geteuid(), getenv("HOME"));
}

static struct key_owner invoking_user(void)
{
	uint64_t caller;
	return !geteuid() && parse_unsigned(or_empty(getenv("SUDO_UID")), &caller) && caller
		       ? owner_of((uid_t)caller, NULL)
		       : this_user();
}

static struct md5 read_key(const struct key_owner *owner)
{
	struct md5 key = {0};
	struct stat status;
	int fd CLEANUP(close) = open_regular(owner->key.text);
	bool is_secret = fd >= 0 && !fstat(fd, &status) && status.st_uid == owner->user &&
			 !(status.st_mode & (S_IRWXG | S_IRWXO));
	return is_secret && read(fd, key.text, KEY_LENGTH) == KEY_LENGTH &&
			       strlen(key.text) == KEY_LENGTH
		       ? key
		       : (struct md5){0};
}

/* It is linked into place whole, so of two recorders that race, both use the winner's. */
static void make_key(const struct key_owner *owner)
{
	struct path path = owner->key;
	size_t home = strlen(path.text) - strlen(KEY_IN_HOME);
	struct stat status;
	/* su and setpriv can leave HOME as another user's. */
	if (stat(path_format("%.*s", (int)home, path.text).text, &status) ||
	    status.st_uid != owner->user)
		return;
	for (char *slash = path.text + home; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path.text, 0700);
	}
	struct path draft = path_format("%s.XXXXXX", path.text);
	int fd CLEANUP(close) = mkostemp(draft.text, O_CLOEXEC);
	if (fd < 0)
		return;
	unsigned char secret[MD5_BYTES];
	if (getrandom(secret, sizeof(secret), GRND_NONBLOCK) == sizeof(secret) &&
	    write(fd, md5_from_digest(secret).text, KEY_LENGTH) == KEY_LENGTH)
		(void)!link(draft.text, path.text);
	unlink(draft.text);
}

static struct md5 find_key(const struct key_owner *owner, bool may_make)
{
	if (!*owner->key.text)
		return (struct md5){0};
	/* Root enters the caller's home with the caller's ids. These calls affect only this thread.
	 */
	bool is_for_caller = owner->user != geteuid();
	if (is_for_caller) {
		setfsgid(owner->group);
		setfsuid(owner->user);
	}
	struct md5 key = read_key(owner);
	if (!*key.text && may_make) {
		make_key(owner);
		key = read_key(owner);
	}
	if (is_for_caller) {
		setfsuid(geteuid());
		setfsgid(getegid());
	}
	return key;
}

static struct md5 seal_for(struct key_owner owner, const char *path, bool may_make_key)
{
	struct md5 key = find_key(&owner, may_make_key);
	if (!*key.text)
		return key;
	struct path keyed = path_format("%s%s", key.text, md5_of(path, strlen(path)).text);
	return md5_of(keyed.text, strlen(keyed.text));
}

struct md5 source_seal(const char *path)
{
	return seal_for(invoking_user(), path, true);
}

bool source_seal_is_ours(const char *path, const char *seal)
{
	return seal && *seal &&
	       (!strcmp(seal, seal_for(invoking_user(), path, false).text) ||
		!strcmp(seal, seal_for(this_user(), path, false).text));
}
