#include "report/common/latency.h"

#include <math.h>

bool selection_has_latency(const struct selection *selection)
{
	vector_for_each(column, &selection->columns) {
		if (event_weighs_latency(&selection->profile->events.items[column->key.event]))
			return true;
	}
	return false;
}

const char *weight_measure(const struct event *event)
{
	return event_weighs_latency(event) ? "cycles of latency" : event->weight_field;
}

double mean_latency(struct cell cell)
{
	return cell.count ? (double)cell.weight / (double)cell.count : NAN;
}

struct short_text format_mean_latency(struct cell cell)
{
	struct short_text result = {"-"};
	if (cell.count)
		snprintf(result.text, sizeof(result.text), "%.1f", mean_latency(cell));
	return result;
}
