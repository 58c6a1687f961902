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
