/*
 * usage: sqlite3 [-readonly] DATABASE SQL...
 *
 * Runs queries and prints their rows as the sqlite3 program does. The quick suite uses it, so that
 * it needs only the library. It has none of that program's dot commands.
 */
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int print_row(void *unused, int count, char **values, char **names)
{
	(void)unused;
	(void)names;
	for (int i = 0; i < count; i++)
		printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
	return 0;
}

int main(int argc, char **argv)
{
	bool is_read_only = argc > 1 && !strcmp(argv[1], "-readonly");
	int next = 1 + is_read_only;
	if (argc < next + 2 || argv[next][0] == '-') {
		fputs("the quick suite's sqlite3 takes only [-readonly] DATABASE SQL...\n", stderr);
		return 2;
	}
	sqlite3 *database;
	int flags = is_read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
	int status = sqlite3_open_v2(argv[next++], &database, flags, NULL);
	while (status == SQLITE_OK && next < argc)
		status = sqlite3_exec(database, argv[next++], print_row, NULL, NULL);
	if (status != SQLITE_OK)
		fprintf(stderr, "sqlite3: %s\n", sqlite3_errmsg(database));
	sqlite3_close(database);
	return status != SQLITE_OK;
}
