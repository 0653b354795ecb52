#include "formats/folded/folded.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "core/text.h"

#define PARTS_MAX_ROWS (256U << 20)

/* flamegraph.pl and async-profiler mark a kernel function this way. */
#define KERNEL_SUFFIX "_[k]"

/* A line is kept as the ids of its parts, since its text would take ten times the memory. */
struct line {
	thread_id thread; /* these three are the key */
	stack_id stack;
	string_id subject;
	uint32_t first_part;
	uint32_t part_count;
	uint64_t value;
};

struct writer {
	const struct model *model;
	struct table lines;	/* struct line */
	struct table parts;	/* string_id of `names`; each line's run is leaf first */
	struct strings names;	/* as they are printed */
	string_id *frame_names; /* by frame_id; 0 until it is needed */
	struct buffer text;
};

static void writer_deinit(struct writer *writer)
{
	table_deinit(&writer->lines);
	table_deinit(&writer->parts);
	strings_deinit(&writer->names);
	free(writer->frame_names);
	buffer_deinit(&writer->text);
}

/* Interns the contents of writer->text as a name, and empties it. */
static string_id take_name(struct writer *writer)
{
	struct buffer *text = &writer->text;
	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] == ';')
			text->data[i] = ':';
	string_id id =
		strings_intern(&writer->names, STRING_TRUSTED, buffer_text(text), text->length);
	buffer_truncate(text, 0);
	return id;
}

static void add_part(struct writer *writer, string_id name)
{
	table_append(&writer->parts, &name);
}

static void add_parts(struct writer *writer, struct line *line, bool by_thread)
{
	const struct model *model = writer->model;
	line->first_part = writer->parts.count;
	if (*model_text(model, line->subject)) {
		text_append_printable(&writer->text, model_text(model, line->subject));
		add_part(writer, take_name(writer));
	}
	stack_id stack = line->stack;
	do { /* the empty stack is the one frame "[unknown]" */
		const struct stack_node *node = model_stack(model, stack);
		if (!writer->frame_names[node->frame]) {
			model_append_frame_name(model, node->frame, &writer->text);
			if (model_frame(model, node->frame)->kind == FRAME_KERNEL)
				buffer_append_text(&writer->text, KERNEL_SUFFIX);
			writer->frame_names[node->frame] = take_name(writer);
		}
		add_part(writer, writer->frame_names[node->frame]);
		stack = node->parent;
	} while (stack);
	if (by_thread) {
		const char *name = model_text(model, model_thread(model, line->thread)->name);
		buffer_append_byte(&writer->text, '[');
		text_append_printable(&writer->text, *name ? name : "unnamed thread");
		buffer_append_byte(&writer->text, ']');
		add_part(writer, take_name(writer));
	}
	line->part_count = writer->parts.count - line->first_part;
}

static void add_sample(struct writer *writer, const struct sample *sample,
		       const struct folded_options *options)
{
	bool has_leaf = profile_has_class(sample->profile);
	struct line key = {.thread = options->by_thread ? sample->thread : 0,
			   .stack = sample->stack,
			   .subject = has_leaf ? sample->subject : 0};
	struct line *line = table_row(&writer->lines, table_intern(&writer->lines, &key));
	if (!line)
		return;
	if (!line->part_count)
		add_parts(writer, line, options->by_thread);
	line->value += options->count_samples ? sample->count : (uint64_t)sample->weight;
}

/* `depth` counts from the root. */
static string_id part_id(const struct writer *writer, const struct line *line, uint32_t depth)
{
	const string_id *parts = writer->parts.rows;
	return parts[line->first_part + line->part_count - 1 - depth];
}

static const struct string *part_of(const struct writer *writer, const struct line *line,
				    uint32_t depth)
{
	return strings_get(&writer->names, part_id(writer, line, depth));
}

/* The byte at `index` of a part, or what follows the part in its line. */
static int byte_of(const struct string *part, size_t index, bool is_leaf)
{
	if (index < part->length)
		return (uint8_t)part->text[index];
	return is_leaf ? 0 : ';';
}

static int compare_lines(const void *first, const void *second, void *context)
{
	const struct line *a = first, *b = second;
	uint32_t depth = 0, shorter = MIN(a->part_count, b->part_count);
	while (depth < shorter && part_id(context, a, depth) == part_id(context, b, depth))
		depth++;
	if (depth == shorter)
		return (a->part_count > b->part_count) - (a->part_count < b->part_count);

	const struct string *x = part_of(context, a, depth), *y = part_of(context, b, depth);
	size_t common = MIN(x->length, y->length);
	int order = memcmp(x->text, y->text, common);
	return order ? order
		     : byte_of(x, common, depth + 1 == a->part_count) -
			       byte_of(y, common, depth + 1 == b->part_count);
}

/* Stacks that differ only in line numbers have the same text, so they are merged into one line. */
static int write_lines(struct writer *writer, struct sink *out, struct error *err)
{
	struct line *lines = writer->lines.rows;
	uint32_t count = writer->lines.count;
	if (count)
		qsort_r(lines, count, sizeof *lines, compare_lines, writer);
	for (uint32_t i = 0; i < count; i++) {
		if (i + 1 < count && compare_lines(&lines[i], &lines[i + 1], writer) == 0) {
			lines[i + 1].value += lines[i].value;
			continue;
		}
		for (uint32_t depth = 0; depth < lines[i].part_count; depth++) {
			const struct string *part = part_of(writer, &lines[i], depth);
			uint8_t *space = buffer_extend(&writer->text, part->length + 1);
			if (space)
				*(char *)mempcpy(space, part->text, part->length) =
					depth + 1 < lines[i].part_count ? ';' : ' ';
		}
		buffer_printf(&writer->text, "%" PRIu64 "\n", lines[i].value);
		if (sink_drain_when_full(out, &writer->text, err) < 0)
			return -1;
	}
	return sink_drain(out, &writer->text, err);
}

int folded_write(const struct capture *capture, const struct table *samples,
		 const struct folded_options *options, struct sink *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	__attribute__((cleanup(writer_deinit))) struct writer writer = {
		.model = model,
		.lines = table_of(sizeof(struct line), offsetof(struct line, first_part),
				  SAMPLES_MAX_ROWS),
		.parts = table_of(sizeof(string_id), 0, PARTS_MAX_ROWS),
		.frame_names = calloc(model_frame_count(model), sizeof(string_id)),
	};
	strings_init(&writer.names);
	if (!writer.frame_names)
		return error_no_memory(err);

	samples = samples ? samples : &model->samples;
	for (uint32_t i = 0; i < samples->count; i++) {
		const struct sample *sample = table_row(samples, i);
		if (sample->profile == options->profile)
			add_sample(&writer, sample, options);
	}
	if (writer.lines.overflow || writer.parts.overflow || writer.names.rows.overflow)
		return error_no_memory(err);
	return write_lines(&writer, out, err);
}
