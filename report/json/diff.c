/* The report on the capture after, with what has changed. */
#include <math.h>

#include "report/json/writer.h"

/* To six places, since a method's part of a core can be small. */
static json_t *level_of(double level)
{
	return json_real(round(level * 1e6) / 1e6);
}

static void fill_levels(struct writer *writer, json_t *object, double before, double after,
			enum level_unit unit)
{
	json_put(&writer->json, object, "before", level_of(before));
	json_put(&writer->json, object, "after", level_of(after));
	json_put(&writer->json, object, "unit", json_string(level_unit_name(unit)));
}

static json_t *name_of(const struct diff *diff, uint32_t method)
{
	return method ? json_string(call_tree_method(&diff->tree, method)->name) : json_null();
}

static void fill_changes(struct writer *writer, json_t *changes, const struct diff *diff)
{
	const struct method_change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++) {
		json_t *object = json_push(&writer->json, changes, json_object());
		json_put(&writer->json, object, "profile",
			 json_string(profile_pair_name(change->pair)));
		json_put(&writer->json, object, "frame", name_of(diff, change->method));
		fill_levels(writer, object, change->levels[SIDE_BEFORE], change->levels[SIDE_AFTER],
			    change->pair->unit);
		json_put(&writer->json, object, "margin", level_of(change->margin));
		json_put(&writer->json, object, "share", json_rounded(change->share));
		json_put(&writer->json, object, "severity",
			 json_string(severity_name(change->severity)));
		json_put(&writer->json, object, "remainder", json_boolean(change->is_remainder));
		json_put(&writer->json, object, "caller", name_of(diff, change->caller));
		json_put(&writer->json, object, "mostly_in", name_of(diff, change->main_callee));
	}
}

static void fill_profiles(struct writer *writer, json_t *comparison, const struct diff *diff)
{
	json_t *profiles = json_put(&writer->json, comparison, "profiles", json_object());
	for (const struct profile_pair *at = diff->pairs; at < diff->pairs + diff->pair_count; at++)
		fill_levels(writer,
			    json_put(&writer->json, profiles, profile_pair_name(at), json_object()),
			    at->whole.sides[SIDE_BEFORE].level, at->whole.sides[SIDE_AFTER].level,
			    at->unit);
	json_t *left_out = json_put(&writer->json, comparison, "not_compared", json_object());
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (diff->skip_reasons[kind])
			json_put(&writer->json, left_out, profile_name(kind),
				 json_string(diff->skip_reasons[kind]));
}

static void fill_comparison(struct writer *writer, json_t *comparison, const struct diff *diff)
{
	json_put(&writer->json, comparison, "severity", json_string(severity_name(diff->severity)));
	fill_profiles(writer, comparison, diff);
	json_t *figures = json_put(&writer->json, comparison, "figures", json_object());
	for (const struct metric_change *at = diff->metrics;
	     at < diff->metrics + diff->metric_count; at++) {
		json_t *object = json_put(&writer->json, figures, at->key, json_object());
		fill_levels(writer, object, at->levels[SIDE_BEFORE], at->levels[SIDE_AFTER],
			    at->unit);
		json_put(&writer->json, object, "changed", json_boolean(at->has_changed));
		json_put(&writer->json, object, "severity",
			 json_string(severity_name(at->severity)));
	}
	json_t *findings = json_put(&writer->json, comparison, "findings", json_array());
	for (size_t i = 0; i < diff->finding_count; i++) {
		json_t *object = json_push(&writer->json, findings, json_object());
		json_put(&writer->json, object, "change",
			 json_string(finding_status_name(diff->findings[i].status)));
		writer_fill_finding(writer, object, diff->findings[i].finding);
	}
}

int report_append_diff_json(const struct diff *diff, struct buffer *out, struct error *err)
{
	const struct json_extras extras = {.profile = PROFILE_COUNT};
	struct writer writer = {0};
	json_auto_t *root = json_object();
	writer_fill_report(&writer, root, diff->verdicts[SIDE_AFTER], &extras);
	fill_changes(&writer, json_put(&writer.json, root, "changes", json_array()), diff);
	fill_comparison(&writer, json_put(&writer.json, root, "comparison", json_object()), diff);
	writer_fill_report(&writer, json_put(&writer.json, root, "before", json_object()),
			   diff->verdicts[SIDE_BEFORE], &extras);
	return json_write_document(&writer.json, root, out, err);
}
