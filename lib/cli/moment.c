#include "lib/cli/moment.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"

/* Moves on only if the format fits. */
static bool take(const char **text, const char *format, struct tm *parts)
{
	struct tm tried = *parts;
	const char *end = strptime(*text, format, &tried);
	if (end) {
		*text = end;
		*parts = tried;
	}
	return end;
}

/* The decimals of a second, if any follow, as nanoseconds. */
static uint64_t take_fraction(const char **text)
{
	uint64_t fraction = 0, unit = SECOND;
	if (**text == '.' && isdigit((unsigned char)(*text)[1])) {
		while (isdigit((unsigned char)*++*text))
			fraction += (uint64_t)(**text - '0') * (unit /= 10);
	}
	return fraction;
}

static bool take_time(const char **text, struct tm *parts, uint64_t *fraction)
{
	if (!take(text, "%H:%M:%S", parts))
		return take(text, "%H:%M", parts);
	*fraction = take_fraction(text);
	return true;
}

static time_t to_seconds(struct tm parts, bool has_zone, long offset)
{
	parts.tm_isdst = -1;
	return has_zone ? timegm(&parts) - offset : mktime(&parts);
}

static bool is_real_date(const struct tm *parts)
{
	struct tm date = {
		.tm_year = parts->tm_year, .tm_mon = parts->tm_mon, .tm_mday = parts->tm_mday};
	timegm(&date);
	return date.tm_mday == parts->tm_mday;
}

/* -1 if it is no date or time. */
static time_t read_calendar(const char *text, time_t now, uint64_t *fraction, uint64_t *next_day)
{
	struct tm parts = {0}, zone = {0};
	bool has_date = take(&text, "%Y-%m-%d", &parts);
	text += has_date && toupper((unsigned char)*text) == 'T';
	if (has_date ? !is_real_date(&parts) : !take_time(&text, &parts, fraction))
		return -1;
	if (has_date)
		take_time(&text, &parts, fraction);
	text += strspn(text, " ");
	bool has_zone = *text;
	if (has_zone && strcasecmp(text, "UTC") != 0 && strcasecmp(text, "Z") != 0 &&
	    (!take(&text, "%z", &zone) || *text))
		return -1;
	if (has_date)
		return to_seconds(parts, has_zone, zone.tm_gmtoff);
	struct tm day;
	if (!(has_zone ? gmtime_r(&(time_t){now + zone.tm_gmtoff}, &day) : localtime_r(&now, &day)))
		return -1;
	day.tm_hour = parts.tm_hour;
	day.tm_min = parts.tm_min;
	day.tm_sec = parts.tm_sec;
	time_t today = to_seconds(day, has_zone, zone.tm_gmtoff);
	if (today <= now)
		return today;
	*next_day = (uint64_t)today * SECOND + *fraction;
	day.tm_mday--;
	return to_seconds(day, has_zone, zone.tm_gmtoff);
}

struct error *parse_moment(const char *typed, uint64_t now, struct moment *moment)
{
	struct path copy = path_format("%s", typed);
	const char *text = trim(copy.text);
	*moment = (struct moment){now, true, 0};
	if (!strcasecmp(text, "now"))
		return NULL;
	uint64_t number;
	if (*text == '-') {
		TRY(parse_duration(text + 1, &number));
		moment->time = number < now ? now - number : 0;
		return NULL;
	}
	if (*text != '@' && !strpbrk(text, ":-")) {
		moment->is_on_clock = false;
		struct error *error CLEANUP(error_free) = parse_duration(text, &moment->time);
		if (!error)
			return NULL;
	}
	uint64_t fraction = 0;
	char *point = *text == '@' ? strchr(copy.text, '.') : NULL;
	if (point) {
		const char *end = point;
		fraction = take_fraction(&end);
		*point = *end ? '.' : '\0';
	}
	if (*text != '@' || !parse_unsigned(text + 1, &number))
		number = (uint64_t)read_calendar(text, (time_t)(now / SECOND), &fraction,
						 &moment->next_day);
	if (number > INT64_MAX / SECOND)
		return error_new(
			"'%s' is not a length of time into the recording (30s), a time ago "
			"(-10m) or a clock time (14:05, 2024-03-01T14:05Z)",
			typed);
	moment->time = number * SECOND + fraction;
	return NULL;
}

int second_decimals(uint64_t nanoseconds)
{
	int decimals = 0;
	for (uint64_t unit = SECOND; nanoseconds % unit; unit /= 10)
		decimals++;
	return decimals;
}

struct short_text format_seconds(uint64_t nanoseconds, int decimals)
{
	struct short_text result;
	int length = snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%09" PRIu64,
			      nanoseconds / SECOND, nanoseconds % SECOND);
	result.text[length - (decimals ? 9 - decimals : 10)] = '\0';
	return result;
}

struct short_text format_clock(uint64_t seconds)
{
	return format_exact_clock(seconds, 0, 0);
}

struct short_text format_exact_clock(uint64_t seconds, uint64_t nanoseconds, int decimals)
{
	struct short_text result = {"?"};
	struct tm parts;
	if (!localtime_r(&(time_t){(time_t)(seconds + nanoseconds / SECOND)}, &parts))
		return result;
	char day[28] = "", zone[8] = "Z";
	strftime(day, sizeof(day), "%Y-%m-%dT%H:%M:%S", &parts);
	if (parts.tm_gmtoff)
		strftime(zone, sizeof(zone), "%z", &parts);
	snprintf(result.text, sizeof(result.text), "%s%.10s%s", day,
		 &format_seconds(nanoseconds % SECOND, decimals).text[1], zone);
	return result;
}
