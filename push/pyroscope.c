#include "push/pyroscope.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>

#include "core/json.h"
#include "core/model/copier.h"
#include "core/saturating.h"
#include "core/text.h"
#include "formats/pprof/pprof.h"

/* Pyroscope's default limits, from its pkg/validation/limits.go. */
#define MAX_SAMPLES 16000
#define MAX_BYTES 1500000 /* a request must fit the rate limiter's burst of 2 MB */
#define MAX_DEPTH 1000
#define MAX_LABELS 24 /* the limit is 30, and the server adds some */
#define MAX_NAME_BYTES 1024
#define MAX_VALUE_BYTES 2048

#define UUID_BYTES 37

enum sample_filter {
	ALL_SAMPLES,
	ONLY_MONITOR_WAITS,
	ONLY_PARKS,
};

/* Pyroscope uses these names when it imports JFR, so the same queries work for both sources. */
static const struct profile_type {
	const char *name;
	enum profile_kind profile;
	enum sample_filter filter;
	struct pprof_value_type count, weight, period;
} profile_types[] = {
	{"process_cpu", PROFILE_CPU, ALL_SAMPLES, .weight = {"cpu", "nanoseconds"},
	 .period = {"cpu", "nanoseconds"}},
	{"wall", PROFILE_WALL, ALL_SAMPLES, .weight = {"wall", "nanoseconds"},
	 .period = {"wall", "nanoseconds"}},
	{"memory", PROFILE_ALLOC, ALL_SAMPLES, .count = {"alloc_in_new_tlab_objects", "count"},
	 .weight = {"alloc_in_new_tlab_bytes", "bytes"}, .period = {"space", "bytes"}},
	{"memory", PROFILE_LIVE, ALL_SAMPLES, .count = {"live", "count"},
	 .period = {"objects", "count"}},
	{"mutex", PROFILE_LOCK, ONLY_MONITOR_WAITS, .count = {"contentions", "count"},
	 .weight = {"delay", "nanoseconds"}, .period = {"mutex", "count"}},
	{"block", PROFILE_LOCK, ONLY_PARKS, .count = {"contentions", "count"},
	 .weight = {"delay", "nanoseconds"}, .period = {"block", "count"}},
};

/*
 * A label's name must match [a-zA-Z_][a-zA-Z0-9_]*, and the server reserves names that begin with
 * two underscores. Skips empty values, repeated names and labels beyond the limit.
 */
static void add_label(struct json_state *json, json_t *labels, const char *key, const char *value)
{
	char name[MAX_NAME_BYTES];
	snprintf(name, sizeof name, "%s%s", isalpha((unsigned char)*key) ? "" : "x", key);
	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	AUTO_BUFFER struct buffer text = {0};
	text_append_valid(&text, value, strlen(value));
	buffer_truncate(&text, text_fit(buffer_text(&text), text.length, MAX_VALUE_BYTES));
	if (text.length && !json_object_get(labels, name) && json_object_size(labels) < MAX_LABELS)
		json_put_text(json, labels, name, buffer_text(&text));
}

static const char *service_name(const struct pyroscope_export *export)
{
	if (export->service)
		return export->service;
	const char *const keys[] = {"service_name", "service"};
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *value = json_string_value(json_object_get(export->tags, keys[i]));
		if (value && *value)
			return value;
	}
	return "java";
}

static void put_labels(struct json_state *json, json_t *series,
		       const struct pyroscope_export *export, const struct profile_type *type)
{
	json_auto_t *labels = json_object();
	json_put_text(json, labels, "__name__", type->name);
	json_put_text(json, labels, "__delta__", "false");
	add_label(json, labels, "service_name", service_name(export));
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)export->tags, key, value)
	{
		if (strcmp(key, "service") != 0)
			add_label(json, labels, key, json_string_value(value));
	}

	json_t *pairs = json_put(json, series, "labels", json_array());
	json_object_foreach(labels, key, value)
	{
		json_t *pair = json_push(json, pairs, json_object());
		json_put_text(json, pair, "name", key);
		json_put_text(json, pair, "value", json_string_value(value));
	}
}

/* A random UUID, version 4. */
static const char *make_uuid(char text[UUID_BYTES])
{
	uint32_t bits[4];
	randombytes_buf(bits, sizeof bits);
	snprintf(text, UUID_BYTES, "%08x-%04x-4%03x-%04x-%04x%08x", bits[0], bits[1] >> 16,
		 bits[1] & 0xfff, 0x8000 | bits[2] >> 18, bits[2] & 0xffff, bits[3]);
	return text;
}

static int emit_request(const struct pyroscope_export *export, const struct profile_type *type,
			const struct buffer *pprof, struct error *err)
{
	size_t size = sodium_base64_ENCODED_LEN(pprof->length, sodium_base64_VARIANT_ORIGINAL);
	AUTO_FREE char *base64 = malloc(size);
	if (!base64)
		return error_no_memory(err);
	sodium_bin2base64(base64, size, pprof->data, pprof->length, sodium_base64_VARIANT_ORIGINAL);

	struct json_state json = {0};
	json_auto_t *root = json_object();
	json_t *series =
		json_push(&json, json_put(&json, root, "series", json_array()), json_object());
	put_labels(&json, series, export, type);
	json_t *sample =
		json_push(&json, json_put(&json, series, "samples", json_array()), json_object());
	char id[UUID_BYTES];
	json_put_text(&json, sample, "ID", make_uuid(id));
	json_put_text(&json, sample, "rawProfile", base64);

	AUTO_BUFFER struct buffer body = {0};
	json_append(&body, root, JSON_COMPACT);
	if (json_state_check(&json, "the request", err) < 0 || buffer_check(&body, err) < 0)
		return -1;
	return export->on_request(export->context, &body, err);
}

static bool belongs_to(const struct sample *sample, const struct profile_type *type)
{
	return sample->profile == type->profile &&
	       (type->filter == ALL_SAMPLES ||
		(type->filter == ONLY_MONITOR_WAITS) == (sample->state == STATE_BLOCKED));
}

static int sum_by_stack(const struct model *model, const struct profile_type *type,
			struct table *sums, struct error *err)
{
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (!belongs_to(sample, type))
			continue;
		struct pprof_sum *sum = table_row(
			sums, table_intern(sums, &(struct pprof_sum){.stack = sample->stack}));
		if (!sum)
			return error_no_memory(err);
		sum->count += sample_effective_count(sample);
		sum->weight = saturating_add(sum->weight, sample->weight);
	}
	return 0;
}

/* Splits a profile that is over the limits into several requests. */
static int encode_profile(const struct pyroscope_export *export, const struct profile_type *type,
			  struct error *err)
{
	const struct model *model = capture_model(export->capture);
	AUTO_TABLE struct table sums =
		table_of(sizeof(struct pprof_sum), sizeof(stack_id), SAMPLES_MAX_ROWS);
	if (sum_by_stack(model, type, &sums, err) < 0)
		return -1;

	struct pprof_options options = {
		.count = type->count,
		.weight = type->weight,
		.period = type->period,
		.interval = 1, /* weights are totals already, so the server must not scale them */
		.started_unix_ns = export->started_unix_ns,
		.duration_ns = model->profiles[type->profile].duration_ns,
		.max_samples = MAX_SAMPLES,
		.max_bytes = MAX_BYTES,
		.max_depth = MAX_DEPTH,
	};
	for (uint32_t done = 0; done < sums.count;) {
		AUTO_BUFFER struct buffer pprof = {0};
		struct buffer_sink sink = sink_to_buffer(&pprof);
		ssize_t count = pprof_write_sums(export->capture, table_row(&sums, done),
						 sums.count - done, &options, &sink.sink, err);
		if (count < 0 || emit_request(export, type, &pprof, err) < 0)
			return -1;
		done += (uint32_t)count;
		/* The server deduplicates profiles that have the same labels and timestamp. */
		options.started_unix_ns += NS_PER_MS;
	}
	return 0;
}

int pyroscope_encode(const struct pyroscope_export *export, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(profile_types); i++)
		if (encode_profile(export, &profile_types[i], err) < 0)
			return -1;
	return 0;
}
