#include "push/pyroscope.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/json.h"
#include "core/model/copier.h"
#include "core/saturating.h"
#include "core/text.h"
#include "formats/pprof/pprof.h"
#include "push/push.h"
#include "retention/tags.h"

/* Pyroscope's defaults, from its pkg/validation/limits.go. A request must fit a burst of 2 MB. */
#define MAX_SAMPLES 16000
#define MAX_BYTES 1500000
#define MAX_DEPTH 1000
#define MAX_AGE_NS (3600 * NS_PER_SECOND)
#define MAX_LABELS 24 /* of 30: the server adds some */
#define MAX_NAME_BYTES 1024
#define MAX_VALUE_BYTES 2048

#define UUID_BYTES 37

enum waits {
	ANY_SAMPLES,
	MONITORS,
	PARKS,
};

/* The names are those that Pyroscope gives to JFR's events, so that queries serve for both. */
static const struct series {
	const char *name;
	enum profile_kind profile;
	enum waits waits;
	struct pprof_value_type count, weight, period;
} all_series[] = {
	{"process_cpu",
	 PROFILE_CPU,
	 ANY_SAMPLES,
	 {0},
	 {"cpu", "nanoseconds"},
	 {"cpu", "nanoseconds"}},
	{"wall", PROFILE_WALL, ANY_SAMPLES, {0}, {"wall", "nanoseconds"}, {"wall", "nanoseconds"}},
	{"memory",
	 PROFILE_ALLOC,
	 ANY_SAMPLES,
	 {"alloc_in_new_tlab_objects", "count"},
	 {"alloc_in_new_tlab_bytes", "bytes"},
	 {"space", "bytes"}},
	{"memory", PROFILE_LIVE, ANY_SAMPLES, {"live", "count"}, {0}, {"objects", "count"}},
	{"mutex",
	 PROFILE_LOCK,
	 MONITORS,
	 {"contentions", "count"},
	 {"delay", "nanoseconds"},
	 {"mutex", "count"}},
	{"block",
	 PROFILE_LOCK,
	 PARKS,
	 {"contentions", "count"},
	 {"delay", "nanoseconds"},
	 {"block", "count"}},
};

struct push_request {
	struct invocation *call;
	const struct capture *capture;
	json_t *labels; /* an object */
	int64_t started_unix_ns;
	int requests;
};

/* A name is [a-zA-Z_][a-zA-Z0-9_]*, and those that begin with two underscores are the server's. */
static void add_label(json_t *labels, const char *key, const char *value)
{
	char name[MAX_NAME_BYTES];
	snprintf(name, sizeof name, "%s%s", isalpha((unsigned char)*key) ? "" : "x", key);
	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) ? *at : '_';
	AUTO_BUFFER struct buffer text = {0};
	text_append_valid(&text, value, strlen(value));
	size_t length = text_fit(buffer_text(&text), text.length, MAX_VALUE_BYTES);
	if (length && !json_object_get(labels, name) && json_object_size(labels) < MAX_LABELS)
		json_object_set_new(labels, name, json_stringn(buffer_text(&text), length));
}

static json_t *labels_of(const struct options *options, const json_t *tags)
{
	json_t *labels = json_pack("{ssss}", "__name__", "", "__delta__", "false"), *value;
	const char *service = options->service ? options->service : tags_get(tags, "service_name"),
		   *key;
	service = service ? service : tags_get(tags, "service");
	add_label(labels, "service_name", service ? service : "java");
	json_object_foreach((json_t *)tags, key, value)
	{
		if (strcmp(key, "service") != 0)
			add_label(labels, key, json_string_value(value));
	}
	return labels;
}

static void make_uuid(char text[UUID_BYTES])
{
	uint32_t words[4];
	randombytes_buf(words, sizeof words);
	snprintf(text, UUID_BYTES, "%08x-%04x-4%03x-%04x-%04x%08x", words[0], words[1] >> 16,
		 words[1] & 0xfff, 0x8000 | words[2] >> 18, words[2] & 0xffff, words[3]);
}

static int post(struct push_request *request, const struct buffer *profile, struct error *err)
{
	size_t size = sodium_base64_ENCODED_LEN(profile->length, sodium_base64_VARIANT_ORIGINAL);
	AUTO_FREE char *encoded = malloc(size);
	if (!encoded)
		return error_no_memory(err);
	sodium_bin2base64(encoded, size, profile->data, profile->length,
			  sodium_base64_VARIANT_ORIGINAL);
	char id[UUID_BYTES];
	make_uuid(id);
	json_t *labels = json_array(), *value;
	const char *name;
	json_object_foreach(request->labels, name, value)
	{
		json_array_append_new(labels, json_pack("{sssO}", "name", name, "value", value));
	}
	json_auto_t *root = json_pack("{s[{sos[{ssss}]}]}", "series", "labels", labels, "samples",
				      "ID", id, "rawProfile", encoded);
	AUTO_BUFFER struct buffer body = {0};
	json_append(&body, root, JSON_COMPACT);
	request->requests++;
	return push_client_post(request->call, &body,
				clock_unix_ns() - request->started_unix_ns > MAX_AGE_NS, err);
}

static int add_up(const struct model *model, const struct series *series, struct table *sums,
		  struct error *err)
{
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile != series->profile ||
		    (series->waits &&
		     (series->waits == MONITORS) != (sample->state == STATE_BLOCKED)))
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

static int send_series(struct push_request *request, const struct series *series, struct error *err)
{
	const struct model *model = capture_model(request->capture);
	const struct profile *profile = &model->profiles[series->profile];
	AUTO_TABLE struct table sums =
		table_of(sizeof(struct pprof_sum), sizeof(stack_id), SAMPLES_MAX_ROWS);
	if (add_up(model, series, &sums, err) < 0)
		return -1;
	json_object_set_new(request->labels, "__name__", json_string(series->name));

	/* Weights are whole already, and there is nothing for the server to scale them by. */
	struct pprof_options terms = {series->count,
				      series->weight,
				      series->period,
				      1,
				      request->started_unix_ns,
				      profile->duration_ns,
				      MAX_SAMPLES,
				      MAX_BYTES,
				      MAX_DEPTH};
	for (uint32_t done = 0; done < sums.count;) {
		AUTO_BUFFER struct buffer bytes = {0};
		struct buffer_sink sink = sink_to_buffer(&bytes);
		ssize_t count = pprof_write_sums(request->capture, table_row(&sums, done),
						 sums.count - done, &terms, &sink.sink, err);
		if (count < 0 || post(request, &bytes, err) < 0)
			return -1;
		done += (uint32_t)count;
		/* Two profiles of one series and one time would count as one. */
		terms.started_unix_ns += NS_PER_MS;
	}
	return 0;
}

int pyroscope_send(struct invocation *call, const struct capture *capture, const json_t *tags,
		   struct error *err)
{
	if (!capture_redaction(capture)->applied)
		return error_set(err, ERROR_USAGE, "choose a policy that redacts",
				 "only redacted profiles are sent");
	const struct model *model = capture_model(capture);
	json_auto_t *labels = labels_of(call->options, tags);
	struct push_request request = {call, capture, labels,
				       .started_unix_ns = model->started_unix_ns};
	if (call->options->restamp)
		request.started_unix_ns = clock_unix_ns() - MIN(model->duration_ns, MAX_AGE_NS / 2);
	for (size_t i = 0; i < COUNT_OF(all_series); i++)
		if (send_series(&request, &all_series[i], err) < 0)
			return -1;
	return request.requests;
}
