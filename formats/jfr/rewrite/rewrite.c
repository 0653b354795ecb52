/* Each chunk becomes one of metadata, a single checkpoint and the events that are kept. */
#include "formats/import_limits.h"
#include "formats/jfr/rewrite/rewriter.h"
#include "formats/jfr/stream.h"

struct job {
	struct redact_hook *gate;
	struct sink *out;
	struct jfr_stats *stats;

	/* These keep their memory from chunk to chunk. */
	struct buffer pools;
	struct buffer events;
};

static int error_too_many_strings(struct error *err)
{
	return error_set(err, ERROR_LIMIT, "record without the events that have long strings",
			 "a chunk of the JFR recording repeats its strings past the limit of %d "
			 "times its size",
			 REWRITE_MAX_EXPANSION);
}

/* Appends to `events`, unless that is NULL. */
static int visit_events(struct rewriter *rewriter, struct buffer *events, struct error *err)
{
	AUTO_BUFFER struct buffer event = {0};
	rewriter->out = &event;
	const struct jfr_type *type;
	struct cursor rest = jfr_chunk_from(rewriter->chunk, JFR_HEADER_BYTES), body = rest;
	while (!body.failed && (type = jfr_chunk_next(rewriter->chunk, &rest, &body))) {
		if (type->user_data & TYPE_DROPPED)
			continue;
		if (events)
			jfr_append_varint(&event, type->id);
		visit_value(rewriter, type, &body);
		/* It may be another type's event, whose text would pass for numbers or names. */
		if (body.left)
			cursor_fail(&body);
		if (events)
			jfr_append_event(events, &event);
	}
	rewriter->out = NULL;
	if (strings_exceed_limit(rewriter))
		return error_too_many_strings(err);
	return body.failed ? jfr_error_damaged(err, "an event") : 0;
}

static int collect_strings(struct rewriter *rewriter, struct error *err)
{
	visit_types(rewriter, NULL);
	if (visit_events(rewriter, NULL, err) < 0)
		return -1;

	/* The list grows while it is gone through. */
	struct kept_constant *kept;
	for (uint32_t i = 0; (kept = table_row(&rewriter->kept, i)); i++) {
		kept->first_text = rewriter->texts.count;
		visit_constant(rewriter, *kept);
	}
	if (strings_exceed_limit(rewriter))
		return error_too_many_strings(err);
	if (rewriter->kept.overflow)
		return jfr_error_too_many(err, "constants", rewriter->kept.max_rows);
	if (rewriter->texts.overflow)
		return jfr_error_too_many(err, "strings", rewriter->texts.max_rows);
	if (buffer_check(&rewriter->scratch, err) < 0 || buffer_check(&rewriter->swapped, err) < 0)
		return -1;
	return import_check_overflow(&rewriter->raw.model, err);
}

static int by_type(const void *left, const void *right)
{
	const struct kept_constant *a = left, *b = right;
	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	return (a->constant > b->constant) - (a->constant < b->constant);
}

static void write_pools(struct rewriter *rewriter, struct buffer *body)
{
	const struct jfr_chunk *chunk = rewriter->chunk;
	struct kept_constant *kept = rewriter->kept.rows;
	uint32_t count = rewriter->kept.count, pools = 0;
	if (count)
		qsort(kept, count, sizeof *kept, by_type);
	for (uint32_t i = 0; i < count; i++)
		pools += !i || kept[i].type != kept[i - 1].type;
	jfr_begin_checkpoint(body, chunk->header.start_ticks, pools);

	rewriter->out = body;
	for (uint32_t i = 0, end = 0; i < count; i++) {
		if (i == end) {
			while (end < count && kept[end].type == kept[i].type)
				end++;
			const struct jfr_type *type = table_row(&chunk->schema.types, kept[i].type);
			jfr_append_varint(body, type->id);
			jfr_append_varint(body, end - i);
		}
		rewriter->next_text = kept[i].first_text;
		visit_constant(rewriter, kept[i]);
	}
}

static int write_chunk(struct rewriter *rewriter, struct job *job, struct error *err)
{
	struct jfr_header header = rewriter->chunk->header;
	AUTO_JFR_TREE struct jfr_tree tree;
	jfr_tree_init(&tree);
	visit_types(rewriter, &tree);
	if (visit_events(rewriter, &job->events, err) < 0)
		return -1;
	write_pools(rewriter, &job->pools);

	/* With an id of its own, no reader takes this chunk's types or constants from another's. */
	AUTO_BUFFER struct buffer preamble = {0};
	jfr_tree_append(&tree, header.start_ticks,
			(header.start_unix_ns + job->stats->chunks) & INT64_MAX, &preamble);
	header.metadata_offset = JFR_HEADER_BYTES;
	header.checkpoint_offset = JFR_HEADER_BYTES + preamble.length;
	jfr_append_event_size(&preamble, job->pools.length);
	header.size = JFR_HEADER_BYTES + preamble.length + job->pools.length + job->events.length;

	AUTO_BUFFER struct buffer start = {0};
	jfr_append_header(&start, &header);
	struct buffer *const parts[] = {&start, &preamble, &job->pools, &job->events};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (buffer_check(parts[i], err) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (sink_drain(job->out, parts[i], err) < 0)
			return -1;
	return 0;
}

static void update_stats(const struct jfr_chunk *chunk, const struct redaction *redaction,
			 struct jfr_stats *stats)
{
	const struct jfr_type *type;
	for (uint32_t i = 0; (type = table_row(&chunk->schema.types, i)); i++)
		*(type->user_data & TYPE_DROPPED ? &stats->dropped_events : &stats->kept_events) +=
			type->event_count;
	struct redaction sum = *redaction;
	for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
		sum.changed[kind] += stats->redaction.changed[kind];
	stats->redaction = sum;
}

static void rewriter_deinit(struct rewriter *rewriter)
{
	buffer_deinit(&rewriter->scratch);
	buffer_deinit(&rewriter->swapped);
	raw_capture_deinit(&rewriter->raw);
	table_deinit(&rewriter->texts);
	table_deinit(&rewriter->kept);
}

static int rewrite_chunk(struct jfr_chunk *chunk, void *context, struct error *err)
{
	struct job *job = context;
	__attribute__((cleanup(rewriter_deinit))) struct rewriter rewriter = {
		.chunk = chunk,
		.kept = table_of(sizeof(struct kept_constant), 0, JFR_MAX_CONSTANTS),
	};
	raw_capture_init(&rewriter.raw);
	texts_init(&rewriter);
	classify_types(&chunk->schema);

	AUTO_CAPTURE struct capture *capture = NULL;
	if (collect_strings(&rewriter, err) < 0)
		return -1;
	if (job->gate->needs_frames)
		add_method_frames(&rewriter);
	if (job->gate->redact(job->gate, &rewriter.raw, &capture, err) < 0)
		return -1;
	rewriter.capture = capture;
	update_stats(chunk, capture_redaction(capture), job->stats);
	return write_chunk(&rewriter, job, err);
}

int jfr_rewrite(struct source *in, struct redact_hook *gate, struct sink *out,
		struct jfr_stats *stats, struct error *err)
{
	struct job job = {gate, out, stats, {0}, {0}};
	int result = jfr_stream(in, stats, rewrite_chunk, &job, err);
	buffer_deinit(&job.pools);
	buffer_deinit(&job.events);
	return result;
}
