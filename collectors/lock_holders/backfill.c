#include "collectors/lock_holders/backfill.h"

struct holder {
	uint32_t tid;
	uint32_t first; /* of its spans that still lack a stack, or TABLE_NONE */
};

struct unread_span {
	uint32_t sample;
	uint32_t next; /* of the same holder, or TABLE_NONE */
};

/* A stack is certainly a holder's only if the rounds before and after it saw the lock held. */
static void backfill(struct model *model, const struct table *spans, struct holder *holder,
		     const struct sample *running)
{
	for (const struct unread_span *unread; (unread = table_row(spans, holder->first));) {
		struct sample *span = table_row(&model->samples, unread->sample);
		if (running->time_ns < span->time_ns + span->span_ns / span->count)
			return;
		if (running->time_ns <= span->time_ns + span->span_ns)
			span->stack = running->stack;
		holder->first = unread->next;
	}
}

void backfill_holder_stacks(struct model *model)
{
	AUTO_TABLE struct table holders =
		table_of(sizeof(struct holder), sizeof(uint32_t), THREADS_MAX_ROWS);
	AUTO_TABLE struct table spans = table_of(sizeof(struct unread_span), 0, SAMPLES_MAX_ROWS);
	for (uint32_t i = model->samples.count; i--;) {
		struct sample *span = table_row(&model->samples, i);
		if (span->profile != PROFILE_HOLDER || span->stack)
			continue;
		span->stack = model_broken_root(model, "not read");
		struct holder fresh = {model_thread(model, span->thread)->tid, TABLE_NONE};
		struct holder *holder =
			span->count > 1 ? table_row(&holders, table_intern(&holders, &fresh))
					: NULL;
		if (holder)
			holder->first =
				table_append(&spans, &(struct unread_span){i, holder->first});
	}
	for (uint32_t i = 0; spans.count && i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (!profile_kinds[sample->profile].is_periodic || sample->state != STATE_RUNNABLE)
			continue;
		uint32_t tid = model_thread(model, sample->thread)->tid;
		struct holder *holder = table_row(&holders, table_find(&holders, &tid));
		if (holder)
			backfill(model, &spans, holder, sample);
	}
}
