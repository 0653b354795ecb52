#include "report/text/fleet_text.h"

#include "core/clock.h"
#include "report/text/paragraph.h"

#define LISTED_REPLICAS 10
#define NAME_COLUMNS 19
#define REPLICA_COLUMNS 30
#define CELL_COLUMNS 10

void fleet_text_append_headline(const struct verdict *verdict, struct buffer *out)
{
	const struct fleet *fleet = verdict->fleet;
	const struct model *model = verdict->analysis.model;
	char from[CLOCK_TEXT_BYTES], to[CLOCK_TEXT_BYTES];
	struct paragraph line =
		paragraph_begin(out, "%s ", format_plural(fleet->captures.count, "artifact").text);
	paragraph_add(&line, "of %s,", format_plural(fleet->replicas.count, "JVM").text);
	if (*model_fact_text(model, FACT_MAIN))
		paragraph_add(&line, "%s,", model_fact_text(model, FACT_MAIN));
	paragraph_add(&line, "%s in total,", format_age(model->duration_ns).text);
	paragraph_add(&line, "%s to %s", clock_format_utc(fleet->from_unix_ns, from),
		      clock_format_utc(fleet->to_unix_ns, to));
	if (!model_is_complete(model))
		paragraph_add(&line, "(INCOMPLETE)");
	paragraph_end(&line);
}

/* A name that is too long for its column gets a line of its own. */
static void append_name(const char *name, int columns, struct buffer *out)
{
	struct paragraph line = paragraph_begin(out, "  ");
	paragraph_add(&line, "%s", name);
	int used = (int)(out->length - line.line_start);
	if (used > columns)
		buffer_append_byte(out, '\n');
	buffer_printf(out, "%*s", used > columns ? columns : columns - used, "");
}

static void append_replica(const struct replica *replica, struct buffer *out)
{
	append_name(replica->name, REPLICA_COLUMNS, out);
	buffer_printf(out, "%*u", CELL_COLUMNS, replica->captures);
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		buffer_printf(out, " %*s", CELL_COLUMNS,
			      key_metric_format(metric, replica->metrics[metric]).text);
	buffer_append_text(out, replica->differs ? "  <--\n" : "\n");
}

static void append_replicas(const struct fleet *fleet, bool all, struct buffer *out)
{
	buffer_printf(out, "\n%-*s%*s", REPLICA_COLUMNS, "Replicas", CELL_COLUMNS, "artifacts");
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		buffer_printf(out, " %*s", CELL_COLUMNS,
			      metric == KEY_METRIC_WORKING ? "working" : key_metric_name(metric));
	buffer_append_byte(out, '\n');
	uint32_t count = fleet->replicas.count, listed = 0;
	for (uint32_t i = 0; i < 2 * count && (all || listed < LISTED_REPLICAS); i++) {
		const struct replica *replica =
			table_row(&fleet->replicas, i < count ? i : i - count);
		if (replica->differs != (i < count))
			continue;
		append_replica(replica, out);
		listed++;
	}
	if (listed < count)
		buffer_printf(out, "  --details shows all %u.\n", count);
}

static void append_trend(const struct fleet_trend *trend, struct buffer *out)
{
	char from[CLOCK_TEXT_BYTES];
	buffer_printf(out, "\nTrends (average per JVM), in steps of %s from %s\n",
		      format_age(trend->step_ns + NS_PER_SECOND / 2).text,
		      clock_format_utc(trend->from_unix_ns, from));
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++) {
		append_name(key_metric_name(metric), NAME_COLUMNS, out);
		for (size_t step = 0; step < trend->steps; step++)
			buffer_printf(out, "%*s", CELL_COLUMNS,
				      key_metric_format(metric, trend->metrics[metric][step]).text);
		buffer_append_byte(out, '\n');
	}
	buffer_append_text(out, trend->method_count ? "Share of CPU time\n" : "");
	for (size_t i = 0; i < trend->method_count; i++) {
		append_name(methods_short_name(trend->methods[i]), NAME_COLUMNS, out);
		for (size_t step = 0; step < trend->steps; step++)
			buffer_printf(out, "%*s", CELL_COLUMNS,
				      trend->shares[i][step] < 0
					      ? "-"
					      : format_percent(trend->shares[i][step], 1).text);
		buffer_append_byte(out, '\n');
	}
}

void fleet_text_append_tables(const struct fleet *fleet, bool all, struct buffer *out)
{
	if (fleet->replicas.count > 1)
		append_replicas(fleet, all, out);
	if (fleet->trend.steps)
		append_trend(&fleet->trend, out);
	if (fleet->replicas.count > 1 || fleet->trend.steps)
		buffer_append_byte(out, '\n');
}
