/* The text of --metric, which is also what a profile stores. */
#include "lib/base/metric.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void evaluate(const struct metric_set *set)
{
	double counts[MAX_METRIC_EVENTS], values[MAX_METRICS];
	for (size_t i = 0; i < set->events.count; i++)
		counts[i] = (double)i * 1e9;
	metric_set_evaluate(set, counts, values);
	for (size_t i = 0; i < set->metrics.count; i++) {
		if (isinf(values[i]) || !*format_metric(values[i]).text ||
		    metric_decimals(values[i]) < 6)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text CLEANUP(free) = strndup(size ? (const char *)data : "", size);
	struct text stored DEINIT(text_deinit) = {0};
	struct metric_set set DEINIT(metric_set_deinit) = {0};
	if (!text)
		return 0;
	struct error *refusal CLEANUP(error_free) = metric_option_add(&stored, text);
	if (refusal)
		return 0;
	/* What the option takes, a report must be able to read back. */
	struct error *error CLEANUP(error_free) = metric_set_parse(&set, stored.data);
	if (error)
		abort();
	evaluate(&set);
	return 0;
}
