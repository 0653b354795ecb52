#include "analysis/fleet/fleet.h"
#include "core/clock.h"
#include "report/json/writer.h"

static json_t *figure_or_null(double value)
{
	return value < 0 ? json_null() : json_rounded(value);
}

static void fill_series(struct writer *writer, json_t *list, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_push(&writer->json, list, figure_or_null(values[i]));
}

static void fill_trend(struct writer *writer, json_t *object, const struct trend *trend)
{
	json_put(&writer->json, object, "from", json_utc_time(trend->from_unix_ns));
	json_put(&writer->json, object, "step_seconds",
		 json_rounded((double)trend->step_ns / NS_PER_SECOND));
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		fill_series(
			writer,
			json_put(&writer->json, object, key_metric_json_key(metric), json_array()),
			trend->metrics[metric], trend->steps);
	json_t *shares = json_put(&writer->json, object, "cpu_shares", json_object());
	for (size_t i = 0; i < trend->method_count; i++)
		fill_series(writer,
			    json_put(&writer->json, shares, trend->methods[i], json_array()),
			    trend->shares[i], trend->steps);
}

void writer_fill_fleet(struct writer *writer, json_t *object, const struct fleet *fleet)
{
	json_put(&writer->json, object, "artifacts", json_integer(fleet->captures.count));
	json_put(&writer->json, object, "first", json_utc_time(fleet->from_unix_ns));
	json_put(&writer->json, object, "last", json_utc_time(fleet->to_unix_ns));
	json_t *replicas = json_put(&writer->json, object, "replicas", json_array());
	const struct replica *replica;
	for (uint32_t i = 0; (replica = table_row(&fleet->replicas, i)); i++) {
		json_t *row = json_push(&writer->json, replicas, json_object());
		json_put(&writer->json, row, "name", json_string(replica->name));
		json_put(&writer->json, row, "artifacts", json_integer(replica->captures));
		json_put(&writer->json, row, "differs", json_boolean(replica->differs));
		for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
			json_put(&writer->json, row, key_metric_json_key(metric),
				 figure_or_null(replica->metrics[metric]));
	}
	if (fleet->trend.steps)
		fill_trend(writer, json_put(&writer->json, object, "trend", json_object()),
			   &fleet->trend);
}
