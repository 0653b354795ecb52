#include "analysis/fleet/fleet.h"
#include "core/clock.h"
#include "report/json/writer.h"

static json_t *figure_or_null(double value)
{
	return value < 0 ? json_null() : writer_rounded(value);
}

static void fill_series(struct writer *writer, json_t *list, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		push(writer, list, figure_or_null(values[i]));
}

static void fill_trend(struct writer *writer, json_t *object, const struct trend *trend)
{
	put(writer, object, "from", writer_date(trend->from_unix_ns));
	put(writer, object, "step_seconds", writer_rounded((double)trend->step_ns / NS_PER_SECOND));
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		fill_series(writer, put(writer, object, key_metric_json_key(metric), json_array()),
			    trend->metrics[metric], trend->steps);
	json_t *shares = put(writer, object, "cpu_shares", json_object());
	for (size_t i = 0; i < trend->method_count; i++)
		fill_series(writer, put(writer, shares, trend->methods[i], json_array()),
			    trend->shares[i], trend->steps);
}

void writer_fill_fleet(struct writer *writer, json_t *object, const struct fleet *fleet)
{
	put(writer, object, "artifacts", json_integer(fleet->captures.count));
	put(writer, object, "first", writer_date(fleet->from_unix_ns));
	put(writer, object, "last", writer_date(fleet->to_unix_ns));
	json_t *replicas = put(writer, object, "replicas", json_array());
	const struct replica *replica;
	for (uint32_t i = 0; (replica = table_row(&fleet->replicas, i)); i++) {
		json_t *row = push(writer, replicas, json_object());
		put(writer, row, "name", json_string(replica->name));
		put(writer, row, "artifacts", json_integer(replica->captures));
		put(writer, row, "differs", json_boolean(replica->differs));
		for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
			put(writer, row, key_metric_json_key(metric),
			    figure_or_null(replica->metrics[metric]));
	}
	if (fleet->trend.steps)
		fill_trend(writer, put(writer, object, "trend", json_object()), &fleet->trend);
}
