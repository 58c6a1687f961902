/*
 * lib/base has what every folder needs: errors, containers, text, files and threads. It knows
 * nothing of profiles, and never prints or exits.
 *
 * An error carries its context up to the command, which prints it. NULL means success.
 */
#ifndef OPLITE_BASE_ERROR_H
#define OPLITE_BASE_ERROR_H

/* For OPERF, OPREPORT and so on: the names that configure gave the commands, for use in advice. */
#include "config.h"
#include "lib/base/cleanup.h"

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MAKES_ERROR __attribute__((returns_nonnull, warn_unused_result))

struct error {
	int errnum; /* 0 unless the system gave one */
	const char *message;
};

MAKES_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
/* Ends the message with ": " and the system's words for errnum. */
MAKES_ERROR struct error *error_os(int errnum, const char *format, ...) PRINTF_LIKE(2, 3);
/* Consumes cause and puts the text and ": " before its message. */
MAKES_ERROR struct error *error_wrap(struct error *cause, const char *format, ...)
	PRINTF_LIKE(2, 3);
MAKES_ERROR struct error *error_copy(const struct error *error);

void error_free(struct error *error);

/* The one error that needs no memory of its own. */
extern const struct error no_memory;
MAKES_ERROR static inline struct error *error_no_memory(void)
{
	return (struct error *)&no_memory;
}

/* For clean-up paths that go on after a failure: keeps the earlier error, frees the other. */
struct error *error_first(struct error *earlier, struct error *later);

DEFINE_CLEANUP(struct error *, error_free)

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error = (call);                                                  \
		if (try_error)                                                                     \
			return try_error;                                                          \
	} while (0)

/* Evaluates an allocation and returns from the function if it failed. */
#define TRY_ALLOC(allocation)                                                                      \
	do {                                                                                       \
		if (!(allocation))                                                                 \
			return error_no_memory();                                                  \
	} while (0)

#endif
