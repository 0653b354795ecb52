/*
 * Reads pprof in two passes, because a sample can come before the locations that it refers to. The
 * first pass stores everything except samples. The second converts each sample as it is read.
 */
#include <string.h>

#include "formats/import_limits.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/tables.h"
#include "formats/profile/imported.h"

#define CACHED_LOCATIONS 16384
#define CACHED_KEYS 64

struct reader {
	struct pprof_tables tables;
	struct pprof_columns columns[PROFILE_COUNT];
	unsigned profile_count;

	frame_id stack[STACK_MAX_DEPTH]; /* of the current sample, leaf first */
	uint64_t depth;			 /* may be more than `stack` holds */

	frame_id single_frames[CACHED_LOCATIONS]; /* by location id; 0 unless it has exactly one */
	struct cached_key {
		uint64_t string; /* its index, plus one */
		enum pprof_label label;
	} keys[CACHED_KEYS];
};

/* A sample while its fields are being read. */
struct pending_sample {
	uint64_t values[PPROF_MAX_TYPES];
	uint32_t value_count;
	const char *texts[PPROF_LABEL_COUNT];
	int64_t numbers[PPROF_LABEL_COUNT];
};

static void reader_deinit(struct reader *reader)
{
	pprof_tables_deinit(&reader->tables);
}

static void push_location(struct reader *reader, uint64_t id)
{
	const frame_id *frames = NULL;
	uint32_t count = pprof_location(&reader->tables, id, &frames);
	for (uint32_t i = 0; i < count && reader->depth + i < STACK_MAX_DEPTH; i++)
		reader->stack[reader->depth + i] = frames[i];
	reader->depth += count;
	if (count == 1 && id < CACHED_LOCATIONS)
		reader->single_frames[id] = frames[0];
}

/* Takes the ids of one or two bytes whose frames are known. Most of a profile is those. */
static void push_known_locations(struct reader *reader, struct cursor *ids)
{
	size_t used = 0, depth = reader->depth;
	for (const uint8_t *at = ids->at; used + 1 < ids->left && depth < STACK_MAX_DEPTH;) {
		size_t has_second = at[used] >> 7;
		size_t id = (at[used] & 0x7fU) | (has_second * at[used + 1]) << 7;
		if (id >= CACHED_LOCATIONS || !reader->single_frames[id])
			break;
		reader->stack[depth++] = reader->single_frames[id];
		used += 1 + has_second;
	}
	reader->depth = depth;
	cursor_bytes(ids, used);
}

static uint64_t observations_of(const struct reader *reader, const struct pending_sample *pending)
{
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct pprof_columns *columns = &reader->columns[kind];
		if (columns->scale && columns->count != TABLE_NONE &&
		    pending->values[columns->count])
			return pending->values[columns->count];
	}
	return 1;
}

/* A stack past the depth limit has lost its outermost frames. */
static stack_id take_stack(struct reader *reader, uint64_t observations)
{
	struct model *model = reader->tables.model;
	stack_id stack = 0;
	if (reader->depth > STACK_MAX_DEPTH) {
		stack = model_truncated_root(model);
		reader->depth = STACK_MAX_DEPTH - 1;
	}
	stack = model_intern_counted_stack(model, stack, reader->stack, reader->depth,
					   observations);
	reader->depth = 0;
	return stack;
}

/* PPROF_LABEL_COUNT if it is unknown. */
static enum pprof_label label_named(const char *key)
{
	if (strcmp(key, "thread name") == 0 || strcmp(key, "thread_name") == 0 ||
	    strcmp(key, "thread.name") == 0)
		return PPROF_LABEL_THREAD;
	enum pprof_label label = 0;
	while (label < PPROF_LABEL_COUNT && strcmp(key, pprof_label_key(label)) != 0)
		label++;
	return label;
}

static void read_label(struct reader *reader, struct cursor message, struct pending_sample *pending)
{
	struct pprof_tables *tables = &reader->tables;
	uint64_t values[PB_LABEL_NUMBER + 1];
	pprof_read_numbers(tables, message, values, COUNT_OF(values));
	uint64_t string = values[PB_LABEL_KEY];
	struct cached_key *key = &reader->keys[string % CACHED_KEYS];
	if (!key->string || key->string != string + 1)
		*key = (struct cached_key){string + 1, label_named(pprof_text(tables, string))};
	if (key->label < PPROF_LABEL_COUNT) {
		pending->texts[key->label] = pprof_text(tables, values[PB_LABEL_TEXT]);
		pending->numbers[key->label] = (int64_t)values[PB_LABEL_NUMBER];
	}
}

static void read_element(struct reader *reader, uint64_t field, uint64_t value,
			 struct pending_sample *pending)
{
	if (field == PB_SAMPLE_LOCATION)
		push_location(reader, value);
	else if (pending->value_count++ < PPROF_MAX_TYPES)
		pending->values[pending->value_count - 1] = value;
}

/* Repeated numbers come packed or one by one. */
static void read_repeated(struct reader *reader, struct pb_field *field,
			  struct pending_sample *pending)
{
	if (!field->has_bytes)
		read_element(reader, field->number, field->value, pending);
	while (field->bytes.left) {
		read_element(reader, field->number, cursor_varint(&field->bytes), pending);
		if (field->number == PB_SAMPLE_LOCATION)
			push_known_locations(reader, &field->bytes);
	}
	pprof_require(&reader->tables, !field->bytes.failed, "a sample is malformed");
}

/* `offset_ns` puts the samples after those of earlier files. */
static void apply_own_labels(struct pprof_tables *tables, const struct pending_sample *pending,
			     int64_t offset_ns, struct sample *sample)
{
	struct model *model = tables->model;
	sample->span_ns = pending->numbers[PPROF_LABEL_SPAN];
	int64_t end_ns;
	pprof_require(tables,
		      sample->span_ns >= 0 &&
			      !__builtin_add_overflow(pending->numbers[PPROF_LABEL_TIME], offset_ns,
						      &sample->time_ns) &&
			      !__builtin_add_overflow(sample->time_ns, sample->span_ns, &end_ns),
		      "a sample's span is out of range");

	const char *kind = pending->texts[PPROF_LABEL_THREAD_KIND];
	bool from_kernel = kind && strcmp(kind, string_kind_name(STRING_KERNEL_NAME)) == 0;
	string_id name = model_intern(model, from_kernel ? STRING_KERNEL_NAME : STRING_THREAD_NAME,
				      pending->texts[PPROF_LABEL_THREAD]);
	uint32_t tid = (uint32_t)pending->numbers[PPROF_LABEL_TID];
	sample->thread = name || tid ? model_intern_thread(model, name, tid) : 0;

	const char *state = pending->texts[PPROF_LABEL_STATE];
	sample->state = (uint8_t)(state ? thread_state_named(state) : STATE_UNKNOWN);
	const char *subject = pending->texts[PPROF_LABEL_CLASS];
	sample->subject = imported_subject(model, sample->profile, span_of(subject ? subject : ""));
	if (sample->profile == PROFILE_HOLDER)
		sample->waiter = (uint32_t)pending->numbers[PPROF_LABEL_WAITER];
	else
		sample->wakes = (uint32_t)pending->numbers[PPROF_LABEL_WAKES];
	if (!profile_kinds[sample->profile].is_span)
		return;
	sample->waits =
		(struct wait_figures){.count = (uint32_t)pending->numbers[PPROF_LABEL_WAITS],
				      .longest_ms = (uint32_t)pending->numbers[PPROF_LABEL_LONGEST],
				      .ready_ms = (uint32_t)pending->numbers[PPROF_LABEL_READY],
				      .before_ms = (uint32_t)pending->numbers[PPROF_LABEL_BEFORE]};
	sample->has_more_waits = pending->numbers[PPROF_LABEL_MORE_WAITS] != 0;
}

static int add_sample(struct reader *reader, const struct pending_sample *pending,
		      struct sample sample, struct error *err)
{
	struct pprof_tables *tables = &reader->tables;
	struct model *model = tables->model;
	const struct pprof_columns *columns = &reader->columns[sample.profile];
	uint64_t weight = pending->values[columns->weight];
	uint64_t count = columns->count == TABLE_NONE ? 1 : pending->values[columns->count];
	if (!weight && reader->profile_count > 1) /* it is a sample of the other profiles */
		return 0;
	pprof_require(tables, weight <= INT64_MAX && count <= INT64_MAX,
		      "a sample's value is negative");
	pprof_require(tables,
		      !__builtin_mul_overflow(weight, columns->scale, &sample.weight) &&
			      (count <= UINT32_MAX || !tables->trusted),
		      "a sample's value is out of range");

	int64_t offset_ns = tables->trusted ? 0 : model->profiles[sample.profile].duration_ns;
	if (tables->by_jdiag)
		apply_own_labels(tables, pending, offset_ns, &sample);
	else if (pending->texts[PPROF_LABEL_THREAD])
		sample.thread = imported_thread(model, span_of(pending->texts[PPROF_LABEL_THREAD]));
	if (pprof_tables_check(tables, err) < 0)
		return -1;
	if (!tables->trusted)
		return imported_add_sample(model, sample, count, err);

	sample.count = (uint32_t)count;
	if (model_add_sample(model, &sample) == TABLE_NONE)
		return error_set(err, ERROR_LIMIT, NULL,
				 "there are more samples than memory or the limit of %u allows",
				 SAMPLES_MAX_ROWS);
	return 0;
}

static int read_sample(void *context, const struct pb_field *whole, struct error *err)
{
	if (whole->number != PB_PROFILE_SAMPLE)
		return 0;
	struct reader *reader = context;
	struct pprof_tables *tables = &reader->tables;
	struct pending_sample pending = {0};
	struct cursor message = whole->bytes;
	for (struct pb_field field; pb_next(&message, &field);) {
		if (field.number == PB_SAMPLE_LABEL)
			read_label(reader, field.bytes, &pending);
		else if (field.number == PB_SAMPLE_LOCATION || field.number == PB_SAMPLE_VALUE)
			read_repeated(reader, &field, &pending);
	}
	pprof_require(tables, !message.failed, "a sample is malformed");
	pprof_require(tables, pending.value_count == tables->types.count,
		      "a sample has the wrong number of values");
	if (pprof_tables_check(tables, err) < 0)
		return -1;
	if (reader->depth > IMPORT_MAX_DEPTH)
		return import_error_too_deep(err);

	struct sample sample = {.stack = take_stack(reader, observations_of(reader, &pending))};
	for (; sample.profile < PROFILE_COUNT; sample.profile++)
		if (reader->columns[sample.profile].scale &&
		    add_sample(reader, &pending, sample, err) < 0)
			return -1;
	return 0;
}

static int begin_profiles(struct reader *reader, enum profile_kind fallback, struct error *err)
{
	struct pprof_types types;
	pprof_list_types(&reader->tables, &types);
	if (pprof_tables_check(&reader->tables, err) < 0)
		return -1;
	reader->profile_count = pprof_choose_columns(&types, fallback, reader->columns);
	if (!reader->profile_count)
		return error_set(err, ERROR_UNSUPPORTED, "open it with pprof",
				 "the profile has no cpu, wall, alloc, live or lock values");
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (reader->columns[kind].scale &&
		    imported_begin_profile(reader->tables.model, kind,
					   reader->columns[kind].is_counted, err) < 0)
			return -1;
	return 0;
}

static void finish_profiles(const struct reader *reader)
{
	const struct pprof_tables *tables = &reader->tables;
	struct model *model = tables->model;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		struct profile *profile = &model->profiles[kind];
		if (!reader->columns[kind].scale)
			continue;
		profile->interval = reader->columns[kind].interval;
		int64_t before_ns = tables->trusted ? 0 : profile->duration_ns;
		if (__builtin_add_overflow(before_ns, pprof_number(tables, PB_PROFILE_DURATION),
					   &profile->duration_ns))
			profile->duration_ns = 0;
		if (!tables->trusted && model->duration_ns < profile->duration_ns)
			model->duration_ns = profile->duration_ns;
	}
	if (!model->started_unix_ns)
		model->started_unix_ns = pprof_number(tables, PB_PROFILE_TIME);
}

static int read_profile(const void *bytes, size_t count, bool trusted, enum profile_kind fallback,
			struct model *model, struct error *err)
{
	__attribute__((cleanup(reader_deinit))) struct reader reader = {0};
	if (pprof_tables_init(&reader.tables, bytes, count, trusted, model, err) < 0 ||
	    begin_profiles(&reader, fallback, err) < 0 ||
	    pprof_scan(bytes, count, read_sample, &reader, err) < 0)
		return -1;
	finish_profiles(&reader);
	return 0;
}

int pprof_read(const void *bytes, size_t count, struct raw_capture *raw, struct error *err)
{
	return read_profile(bytes, count, true, PROFILE_CPU, &raw->model, err);
}

int pprof_import(const void *bytes, size_t count, enum profile_kind kind, struct raw_capture *raw,
		 struct error *err)
{
	return read_profile(bytes, count, false, kind, &raw->model, err);
}
