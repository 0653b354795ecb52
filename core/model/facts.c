#include "core/model/facts.h"

#include "core/model/model.h"

const struct fact_definition *fact_definition(enum fact_id id)
{
	static const struct fact_definition definitions[] = {
#define X(id, ...) {__VA_ARGS__},
		FACT_LIST(X)
#undef X
	};
	return &definitions[id];
}

const struct metric_definition *metric_definition(enum metric_id id)
{
	static const struct metric_definition definitions[] = {
#define X(id, ...) {__VA_ARGS__},
		METRIC_LIST(X)
#undef X
	};
	return &definitions[id];
}

const char *outcome_status_name(enum outcome_status status)
{
	static const char *const names[] = {"ok", "skipped", "partial", "failed"};
	return names[status];
}

const struct fact *model_fact(const struct model *model, enum fact_id id)
{
	const struct fact *facts = model->facts.rows;
	for (uint32_t i = 0; i < model->facts.count; i++)
		if (facts[i].id == id)
			return &facts[i];
	return NULL;
}

static void set_fact(struct model *model, struct fact fact)
{
	struct fact *known = (struct fact *)model_fact(model, fact.id);
	if (known && fact_definition(fact.id)->type != FACT_TEXT_LIST)
		*known = fact;
	else
		table_append(&model->facts, &fact);
}

void model_set_number(struct model *model, enum fact_id id, int64_t number)
{
	set_fact(model, (struct fact){.id = id, .number = number});
}

void model_set_text(struct model *model, enum fact_id id, const char *text)
{
	string_id string = model_intern(model, fact_definition(id)->kind, text);
	if (string)
		set_fact(model, (struct fact){.id = id, .text = string});
}

int64_t model_fact_number(const struct model *model, enum fact_id id, int64_t fallback)
{
	const struct fact *fact = model_fact(model, id);
	return fact ? fact->number : fallback;
}

const char *model_fact_text(const struct model *model, enum fact_id id)
{
	const struct fact *fact = model_fact(model, id);
	return fact ? model_text(model, fact->text) : "";
}

void model_add_point(struct model *model, enum metric_id metric, thread_id thread, int64_t time_ns,
		     int64_t value)
{
	struct point point = {time_ns, value, metric, thread};
	table_append(&model->points, &point);
}

void model_add_outcome(struct model *model, const char *collector, enum outcome_status status,
		       const char *message, const char *next)
{
	struct outcome outcome = {
		.collector = model_intern(model, STRING_TRUSTED, collector),
		.status = status,
		.message = model_intern(model, STRING_TRUSTED, message),
		.next = model_intern(model, STRING_TRUSTED, next),
	};
	table_append(&model->outcomes, &outcome);
}

bool model_is_complete(const struct model *model)
{
	const struct outcome *outcomes = model->outcomes.rows;
	for (uint32_t i = 0; i < model->outcomes.count; i++)
		if (outcomes[i].status >= OUTCOME_PARTIAL)
			return false;
	return true;
}

double jvm_available_cores(int64_t cpus, int64_t limit_millicores)
{
	double limit = (double)limit_millicores / 1000;
	return limit > 0 && (cpus <= 0 || limit < (double)cpus) ? limit : (double)cpus;
}
