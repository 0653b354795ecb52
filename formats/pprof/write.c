/*
 * Protocol Buffers lets the elements of a repeated field be anywhere in a message. So each string,
 * mapping, function and location is written when a sample first needs it, and unused ones are never
 * written. Each of these tables is collected by itself and follows the samples, because fields of
 * one kind compress better together.
 */
#include <string.h>

#include "core/counting_sort.h"
#include "core/generated_names.h"
#include "core/gzip.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/wire.h"

/* From this many samples on, speed matters more than making the file a tenth smaller. */
#define FAST_COMPRESSION_SAMPLES 20000

#define NODES_PER_SAMPLE 256

/* Ids of functions and locations that stand for no frame. No frame's id can be one of these. */
#define UNKNOWN_ID UINT32_MAX
#define TRUNCATED_ID (UINT32_MAX - 1)

enum section {
	SECTION_LOCATIONS,
	SECTION_FUNCTIONS,
	SECTION_STRINGS,
	SECTION_COUNT,
};

/* A node of a stack, and the length of the encoded locations from there to the root. */
struct path_step {
	stack_id stack;
	uint32_t bytes;
};

struct writer {
	const struct model *model;
	bool is_for_merging; /* with other JVMs' profiles, by the names of functions */
	bool has_truncated;
	struct gzip_sink gzip;
	struct buffer out;
	struct buffer sections[SECTION_COUNT];
	struct buffer message; /* scratch, for a field of the profile */
	struct buffer inner;   /* scratch, for a field of that */
	struct buffer ids;     /* scratch, for packed numbers */
	struct buffer stack;   /* the locations of the last sample's stack */
	struct buffer text;    /* scratch, for a function's names */

	struct table path;	/* struct path_step: the last sample's stack, root first */
	struct table new_steps; /* scratch, for the next one */

	uint32_t string_count;
	uint32_t *string_indexes; /* by string_id; 0 until written */
	uint32_t label_keys[PPROF_LABEL_COUNT];
	uint32_t state_names[STATE_COUNT];
	uint32_t kind_names[STRING_KIND_COUNT];
	uint32_t nanoseconds;

	struct table mappings;	/* string_id; here and below, a row's id is its index plus one */
	struct table functions; /* struct frame, without module and line */
	uint32_t location_count;
	uint32_t *locations; /* by frame_id; 0 until written */
};

static void writer_deinit(struct writer *writer)
{
	gzip_sink_deinit(&writer->gzip);
	buffer_deinit(&writer->out);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		buffer_deinit(&writer->sections[i]);
	buffer_deinit(&writer->message);
	buffer_deinit(&writer->inner);
	buffer_deinit(&writer->ids);
	buffer_deinit(&writer->stack);
	buffer_deinit(&writer->text);
	free(writer->string_indexes);
	table_deinit(&writer->path);
	table_deinit(&writer->new_steps);
	table_deinit(&writer->mappings);
	table_deinit(&writer->functions);
	free(writer->locations);
}

static uint32_t add_string(struct writer *writer, const char *text)
{
	pb_append_bytes(&writer->sections[SECTION_STRINGS], PB_PROFILE_STRING, text, strlen(text));
	return writer->string_count++;
}

static uint32_t add_string_once(struct writer *writer, uint32_t *index, const char *text)
{
	if (!*index && *text)
		*index = add_string(writer, text);
	return *index;
}

static uint32_t add_model_string(struct writer *writer, string_id id)
{
	return add_string_once(writer, &writer->string_indexes[id], model_text(writer->model, id));
}

static uint32_t add_scratch_string(struct writer *writer)
{
	pb_append_message(&writer->sections[SECTION_STRINGS], PB_PROFILE_STRING, &writer->text);
	return writer->string_count++;
}

/* The flags tell pprof that there is nothing left to symbolise. */
static void write_mapping(struct writer *writer, uint32_t id, uint32_t file)
{
	pb_append_number(&writer->message, PB_ID, id);
	pb_append_number(&writer->message, PB_MAPPING_FILE, file);
	pb_append_number(&writer->message, PB_MAPPING_HAS_FUNCTIONS, true);
	pb_append_number(&writer->message, PB_MAPPING_HAS_FILES, true);
	pb_append_number(&writer->message, PB_MAPPING_HAS_LINES, true);
	pb_append_message(&writer->out, PB_PROFILE_MAPPING, &writer->message);
}

static uint32_t add_mapping(struct writer *writer, string_id module)
{
	if (!module)
		return 0;
	uint32_t known = writer->mappings.count;
	uint32_t id = table_intern(&writer->mappings, &module) + 1;
	if (id > known)
		write_mapping(writer, id, add_model_string(writer, module));
	return id;
}

static uint32_t add_mergeable_name(struct writer *writer, frame_id frame)
{
	AUTO_BUFFER struct buffer name = {0};
	model_append_frame_name(writer->model, frame, &name);
	const char *text = buffer_text(&name), *method = strrchr(text, '.');
	method = method ? method : text;
	generated_names_append_class(&writer->text, span_over(text, (size_t)(method - text)));
	buffer_append_text(&writer->text, method);
	buffer_propagate_failure(&writer->text, &name);
	return add_scratch_string(writer);
}

/* The system name has all that pprof_read needs to make the frame again. */
static void add_exact_names(struct writer *writer, frame_id id)
{
	const struct model *model = writer->model;
	model_append_frame_name(model, id, &writer->text);
	pb_append_number(&writer->message, PB_FUNCTION_NAME, add_scratch_string(writer));

	const struct frame *frame = model_frame(model, id);
	const char *class_name = model_text(model, frame->class_name);
	buffer_printf(&writer->text, "%s%zu:%s%s%s", pprof_frame_form(frame->kind)->tag,
		      strlen(class_name), class_name, *class_name ? "." : "",
		      model_text(model, frame->name));
	pb_append_number(&writer->message, PB_FUNCTION_SYSTEM_NAME, add_scratch_string(writer));
}

static uint32_t add_function(struct writer *writer, frame_id frame)
{
	const struct model *model = writer->model;
	struct frame key = *model_frame(model, frame);
	key.line = 0;
	if (*model_text(model, key.name)) /* otherwise the function is named after its library */
		key.module = 0;
	uint32_t known = writer->functions.count;
	uint32_t id = table_intern(&writer->functions, &key) + 1;
	if (id <= known)
		return id;

	pb_append_number(&writer->message, PB_ID, id);
	if (writer->is_for_merging && key.class_name)
		pb_append_number(&writer->message, PB_FUNCTION_NAME,
				 add_mergeable_name(writer, frame));
	else
		add_exact_names(writer, frame);
	pb_append_number(&writer->message, PB_FUNCTION_FILE, add_model_string(writer, key.file));
	pb_append_message(&writer->sections[SECTION_FUNCTIONS], PB_PROFILE_FUNCTION,
			  &writer->message);
	return id;
}

static uint32_t add_location(struct writer *writer, frame_id id)
{
	if (writer->locations[id])
		return writer->locations[id];
	const struct frame *frame = model_frame(writer->model, id);
	uint32_t mapping = add_mapping(writer, frame->module);
	pb_append_number(&writer->inner, PB_LINE_FUNCTION, add_function(writer, id));
	pb_append_number(&writer->inner, PB_LINE_NUMBER, (uint64_t)(int64_t)frame->line);

	writer->locations[id] = ++writer->location_count;
	pb_append_number(&writer->message, PB_ID, writer->locations[id]);
	pb_append_number(&writer->message, PB_LOCATION_MAPPING, mapping);
	pb_append_message(&writer->message, PB_LOCATION_LINE, &writer->inner);
	pb_append_message(&writer->sections[SECTION_LOCATIONS], PB_PROFILE_LOCATION,
			  &writer->message);
	return writer->locations[id];
}

static void add_label(struct writer *writer, enum pprof_label label, uint32_t text, int64_t number,
		      uint32_t unit)
{
	if (!text && !number && !unit)
		return;
	uint32_t key = add_string_once(writer, &writer->label_keys[label], pprof_label_key(label));
	pb_append_number(&writer->inner, PB_LABEL_KEY, key);
	pb_append_number(&writer->inner, PB_LABEL_TEXT, text);
	pb_append_number(&writer->inner, PB_LABEL_NUMBER, (uint64_t)number);
	pb_append_number(&writer->inner, PB_LABEL_UNIT, unit);
	pb_append_message(&writer->message, PB_SAMPLE_LABEL, &writer->inner);
}

static void add_labels(struct writer *writer, const struct sample *sample)
{
	add_label(writer, PPROF_LABEL_TIME, 0, sample->time_ns, writer->nanoseconds);
	if (sample->span_ns)
		add_label(writer, PPROF_LABEL_SPAN, 0, sample->span_ns, writer->nanoseconds);

	const struct thread *thread = model_thread(writer->model, sample->thread);
	add_label(writer, PPROF_LABEL_THREAD, add_model_string(writer, thread->name), 0, 0);
	enum string_kind kind = strings_get(&writer->model->strings, thread->name)->kind;
	if (thread->name && kind != STRING_THREAD_NAME) {
		uint32_t name =
			add_string_once(writer, &writer->kind_names[kind], string_kind_name(kind));
		add_label(writer, PPROF_LABEL_THREAD_KIND, name, 0, 0);
	}
	add_label(writer, PPROF_LABEL_TID, 0, thread->tid, 0);

	if (sample->state != STATE_UNKNOWN) {
		uint32_t name = add_string_once(writer, &writer->state_names[sample->state],
						thread_state_name(sample->state));
		add_label(writer, PPROF_LABEL_STATE, name, 0, 0);
	}
	add_label(writer, PPROF_LABEL_CLASS, add_model_string(writer, sample->subject), 0, 0);
	if (sample->profile == PROFILE_HOLDER)
		add_label(writer, PPROF_LABEL_WAITER, 0, sample->waiter, 0);
	else
		add_label(writer, PPROF_LABEL_WAKES, 0, sample->wakes, 0);
	add_label(writer, PPROF_LABEL_WAITS, 0, sample->waits.count, 0);
	add_label(writer, PPROF_LABEL_MORE_WAITS, 0, sample->has_more_waits, 0);
	add_label(writer, PPROF_LABEL_LONGEST, 0, sample->waits.longest_ms, 0);
	add_label(writer, PPROF_LABEL_READY, 0, sample->waits.ready_ms, 0);
	add_label(writer, PPROF_LABEL_BEFORE, 0, sample->waits.before_ms, 0);
}

static void add_stack(struct writer *writer, stack_id stack, struct buffer *out)
{
	while (stack) {
		const struct stack_node *node = model_stack(writer->model, stack);
		buffer_append_varint(&writer->ids, add_location(writer, node->frame));
		stack = node->parent;
	}
	pb_append_message(out, PB_SAMPLE_LOCATION, &writer->ids);
}

/* Encodes only the frames that the stack does not share with the last one. */
static void set_last_stack(struct writer *writer, stack_id stack)
{
	struct table *path = &writer->path;
	const struct path_step *shared = table_row(path, path->count - 1);
	writer->new_steps.count = 0;
	while (stack != (shared ? shared->stack : 0)) {
		if (shared && shared->stack > stack) { /* a caller has the lower id */
			shared = table_row(path, --path->count - 1);
			continue;
		}
		const struct stack_node *node = model_stack(writer->model, stack);
		table_append(&writer->new_steps,
			     &(struct path_step){stack, (uint32_t)writer->ids.length});
		buffer_append_varint(&writer->ids, add_location(writer, node->frame));
		stack = node->parent;
	}

	size_t shared_bytes = shared ? shared->bytes : 0;
	if (shared_bytes && !writer->stack.failure)
		buffer_append(&writer->ids,
			      writer->stack.data + writer->stack.length - shared_bytes,
			      shared_bytes);
	for (uint32_t i = writer->new_steps.count; i--;) {
		struct path_step step = *(struct path_step *)table_row(&writer->new_steps, i);
		step.bytes = (uint32_t)writer->ids.length - step.bytes;
		table_append(path, &step);
	}
	buffer_truncate(&writer->stack, 0);
	buffer_propagate_failure(&writer->stack, &writer->ids);
	buffer_append(&writer->stack, writer->ids.data, writer->ids.length);
	buffer_truncate(&writer->ids, 0);
}

static void add_sample(struct writer *writer, const struct sample *sample, bool is_new_stack)
{
	if (is_new_stack)
		set_last_stack(writer, sample->stack);
	buffer_propagate_failure(&writer->message, &writer->stack);
	pb_append_bytes(&writer->message, PB_SAMPLE_LOCATION, writer->stack.data,
			writer->stack.length);
	buffer_append_varint(&writer->ids, sample->count);
	buffer_append_varint(&writer->ids, (uint64_t)sample->weight);
	pb_append_message(&writer->message, PB_SAMPLE_VALUE, &writer->ids);
	add_labels(writer, sample);
	pb_append_message(&writer->out, PB_PROFILE_SAMPLE, &writer->message);
}

static void add_value_type(struct writer *writer, unsigned field, struct pprof_value_type type)
{
	if (!type.name)
		return;
	pb_append_number(&writer->message, PB_VALUE_TYPE_NAME, add_string(writer, type.name));
	pb_append_number(&writer->message, PB_VALUE_TYPE_UNIT, add_string(writer, type.unit));
	pb_append_message(&writer->out, field, &writer->message);
}

static void add_preamble(struct writer *writer, const struct pprof_options *options)
{
	add_string(writer, "");
	writer->nanoseconds = add_string(writer, "nanoseconds");
	add_value_type(writer, PB_PROFILE_SAMPLE_TYPE, options->count);
	add_value_type(writer, PB_PROFILE_SAMPLE_TYPE, options->weight);
	add_value_type(writer, PB_PROFILE_PERIOD_TYPE, options->period);
	pb_append_number(&writer->out, PB_PROFILE_PERIOD, (uint64_t)options->interval);
	pb_append_number(&writer->out, PB_PROFILE_TIME, (uint64_t)options->started_unix_ns);
	pb_append_number(&writer->out, PB_PROFILE_DURATION, (uint64_t)options->duration_ns);

	/* pprof takes the first mapping for the program, and shows its name. */
	string_id none = 0;
	write_mapping(writer, table_intern(&writer->mappings, &none) + 1,
		      add_string(writer, "java"));
}

static int writer_init(struct writer *writer, const struct capture *capture,
		       const struct pprof_options *options, struct sink *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	*writer = (struct writer){
		.model = model,
		.string_indexes = calloc(strings_count(&model->strings), sizeof(uint32_t)),
		.path = table_of(sizeof(struct path_step), 0, STACKS_MAX_ROWS),
		.new_steps = table_of(sizeof(struct path_step), 0, STACKS_MAX_ROWS),
		.mappings = table_of(sizeof(string_id), sizeof(string_id), PPROF_MAX_TABLE_ROWS),
		.functions = table_of(sizeof(struct frame), sizeof(struct frame), FRAMES_MAX_ROWS),
		.locations = calloc(model_frame_count(model), sizeof(uint32_t)),
	};
	if (!writer->string_indexes || !writer->locations)
		return error_no_memory(err);
	add_preamble(writer, options);
	gzip_sink_init(&writer->gzip, out);
	return 0;
}

static int finish(struct writer *writer, struct error *err)
{
	if (writer->mappings.overflow || writer->functions.overflow || writer->path.overflow ||
	    writer->new_steps.overflow)
		return error_no_memory(err);
	if (sink_drain(&writer->gzip.sink, &writer->out, err) < 0)
		return -1;
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (sink_drain(&writer->gzip.sink, &writer->sections[i], err) < 0)
			return -1;
	return gzip_sink_finish(&writer->gzip, err);
}

/* Similar stacks follow each other, which makes them much faster to write and to compress. */
static int add_samples(struct writer *writer, const struct table *samples, enum profile_kind kind,
		       struct error *err)
{
	AUTO_FREE uint32_t *stacks = calloc((size_t)samples->count + 1, sizeof *stacks);
	AUTO_FREE uint32_t *order = calloc((size_t)samples->count + 1, sizeof *order);
	if (!stacks || !order)
		return error_no_memory(err);
	uint32_t count = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(samples, i)); i++) {
		if (sample->profile == kind) {
			stacks[i] = sample->stack;
			order[count++] = i;
		}
	}

	/* With few samples, this would take longer than it saves. */
	bool is_worth_ordering = count > model_stack_count(writer->model) / NODES_PER_SAMPLE;
	AUTO_FREE uint32_t *ranks = is_worth_ordering ? model_stack_preorder(writer->model) : NULL;
	for (uint32_t i = 0; ranks && i < count; i++)
		stacks[order[i]] = ranks[stacks[order[i]]];
	if (!counting_sort(order, count, stacks, model_stack_count(writer->model)))
		return error_no_memory(err);

	if (count >= FAST_COMPRESSION_SAMPLES)
		gzip_sink_use_fastest(&writer->gzip);
	for (uint32_t i = 0; i < count; i++) {
		add_sample(writer, table_row(samples, order[i]),
			   !i || stacks[order[i]] != stacks[order[i - 1]]);
		if (sink_drain_when_full(&writer->gzip.sink, &writer->out, err) < 0)
			return -1;
	}
	return 0;
}

int pprof_write(const struct capture *capture, const struct table *samples, enum profile_kind kind,
		struct sink *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	const struct pprof_value_type own = {profile_name(kind), model_profile_unit(model, kind)};
	const struct pprof_options options = {{"samples", "count"},
					      own,
					      own,
					      model->profiles[kind].interval,
					      model->started_unix_ns,
					      .duration_ns = model->profiles[kind].duration_ns};
	__attribute__((cleanup(writer_deinit))) struct writer writer;
	if (writer_init(&writer, capture, &options, out, err) < 0 ||
	    add_samples(&writer, samples ? samples : &model->samples, kind, err) < 0)
		return -1;
	return finish(&writer, err);
}

static void add_placeholder(struct writer *writer, uint32_t id, const char *name)
{
	pb_append_number(&writer->message, PB_ID, id);
	pb_append_number(&writer->message, PB_FUNCTION_NAME, add_string(writer, name));
	pb_append_message(&writer->sections[SECTION_FUNCTIONS], PB_PROFILE_FUNCTION,
			  &writer->message);
	pb_append_number(&writer->inner, PB_LINE_FUNCTION, id);
	pb_append_number(&writer->message, PB_ID, id);
	pb_append_message(&writer->message, PB_LOCATION_LINE, &writer->inner);
	pb_append_message(&writer->sections[SECTION_LOCATIONS], PB_PROFILE_LOCATION,
			  &writer->message);
}

/* A flame graph cannot show a sample that has no location. */
static void add_unknown_stack(struct writer *writer)
{
	add_placeholder(writer, UNKNOWN_ID, "[unknown]");
	pb_append_number(&writer->message, PB_SAMPLE_LOCATION, UNKNOWN_ID);
}

/* A stack that is too deep keeps its root, so that it stays in its place in a flame graph. */
static void add_stack_within(struct writer *writer, stack_id stack, unsigned max_depth)
{
	unsigned depth = 0;
	for (stack_id at = stack; at; at = model_stack(writer->model, at)->parent)
		depth++;
	if (depth > max_depth) {
		for (; depth >= max_depth; depth--)
			stack = model_stack(writer->model, stack)->parent;
		if (!writer->has_truncated)
			add_placeholder(writer, TRUNCATED_ID, "[truncated]");
		writer->has_truncated = true;
		buffer_append_varint(&writer->ids, TRUNCATED_ID);
	}
	add_stack(writer, stack, &writer->message);
}

static size_t undrained_bytes(const struct writer *writer)
{
	size_t count = writer->out.length;
	for (size_t i = 0; i < SECTION_COUNT; i++)
		count += writer->sections[i].length;
	return count;
}

ssize_t pprof_write_sums(const struct capture *capture, const struct pprof_sum *sums, size_t count,
			 const struct pprof_options *options, struct sink *out, struct error *err)
{
	__attribute__((cleanup(writer_deinit))) struct writer writer;
	if (writer_init(&writer, capture, options, out, err) < 0)
		return -1;
	writer.is_for_merging = true;
	size_t done = 0;
	for (; done < count && done < options->max_samples &&
	       (!done || undrained_bytes(&writer) < options->max_bytes);
	     done++) {
		if (sums[done].stack)
			add_stack_within(&writer, sums[done].stack, options->max_depth);
		else
			add_unknown_stack(&writer);
		if (options->count.name)
			buffer_append_varint(&writer.ids, (uint64_t)sums[done].count);
		if (options->weight.name)
			buffer_append_varint(&writer.ids, (uint64_t)sums[done].weight);
		pb_append_message(&writer.message, PB_SAMPLE_VALUE, &writer.ids);
		pb_append_message(&writer.out, PB_PROFILE_SAMPLE, &writer.message);
	}
	return finish(&writer, err) < 0 ? -1 : (ssize_t)done;
}
