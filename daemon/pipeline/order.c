#include "daemon/pipeline/order.h"

struct error *order_release(struct order *order, struct record_batch *records,
			    record_visitor *visit, void *context)
{
	__auto_type waiting = &order->waiting.all;
	TRY(vector_reserve(waiting, waiting->count + records->all.count));
	vector_for_each(record, &records->all)
		waiting->items[waiting->count++] = *record;
	records->all.count = 0;

	order->due.order.count = 0;
	for (size_t i = 0; i < waiting->count; i++) {
		if (waiting->items[i].time < records->horizon)
			TRY(sorter_add(&order->due, waiting->items[i].time, i));
	}
	TRY(sorter_sort(&order->due));
	vector_for_each(next, &order->due.order) {
		TRY(visit(context, &waiting->items[next->index]));
		record_deinit(&waiting->items[next->index]);
	}

	size_t kept = 0;
	vector_for_each(record, waiting) {
		if (record->time >= records->horizon)
			waiting->items[kept++] = *record;
	}
	waiting->count = kept;
	return NULL;
}

struct error *order_carry_over(struct order *order, struct image_mover *images)
{
	vector_for_each(record, &order->waiting.all) {
		if (record->type == RECORD_MAP && record->map)
			TRY(image_move(images, &record->map->image));
	}
	return NULL;
}

void order_deinit(struct order *order)
{
	record_batch_deinit(&order->waiting);
	sorter_deinit(&order->due);
}
