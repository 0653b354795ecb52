/* Recordings that no JVM would write on request, for the tests of formats/jfr. */
#ifndef JDIAG_TESTS_UNIT_JFR_BUILDER_H
#define JDIAG_TESTS_UNIT_JFR_BUILDER_H

#include "core/clock.h"
#include "formats/jfr/jfr.h"
#include "formats/jfr/metadata_tree.h"
#include "tests/unit/gate_helpers.h"

#define BUILT_JFR_FIRST_ID 10
#define BUILT_JFR_START_NS (1800000000 * NS_PER_SECOND)

/*
 * `types` has a line for each: its name, and its fields as NAME:TYPE, where TYPE counts lines from
 * BUILT_JFR_FIRST_ID, and has "*" after it for a constant or "[" for an array.
 */
static inline void build_jfr_metadata(const char *types, struct buffer *out)
{
	AUTO_JFR_TREE struct jfr_tree tree;
	jfr_tree_init(&tree);
	uint32_t metadata =
		jfr_tree_add(&tree, jfr_tree_add(&tree, TABLE_NONE, "root"), "metadata");
	AUTO_FREE char *copy = strdup(types);
	uint64_t id = BUILT_JFR_FIRST_ID;
	for (char *lines = copy, *line; (line = strsep(&lines, "\n")); id++) {
		uint32_t type = jfr_tree_add(&tree, metadata, "class");
		jfr_tree_set(&tree, "name", strsep(&line, " "));
		jfr_tree_set_number(&tree, "id", id);
		for (char *field; (field = strsep(&line, " "));) {
			jfr_tree_add(&tree, type, "field");
			jfr_tree_set(&tree, "name", strsep(&field, ":"));
			jfr_tree_set_number(&tree, "class", strtoull(field, &field, 10));
			jfr_tree_set(&tree, "constantPool", *field == '*' ? "true" : "");
			jfr_tree_set(&tree, "dimension", *field == '[' ? "1" : "");
		}
	}
	jfr_tree_append(&tree, 0, 1, out);
}

/*
 * Words are numbers, or text after 'u' for UTF-8, 'c' for characters or 'l' for Latin-1. In a text,
 * '~' stands for a space and '|' for a line's end.
 */
static inline void build_jfr_values(const char *words, struct buffer *out)
{
	for (struct span rest = span_of(words); !span_is_empty(rest);) {
		struct span word = span_take_until(&rest, ' ');
		uint64_t number;
		if (span_take_number(&word, 10, &number)) {
			jfr_append_varint(out, number);
			continue;
		}
		char how = *word.at++;
		buffer_append_byte(out, how == 'u'   ? JFR_TEXT_UTF8
					: how == 'c' ? JFR_TEXT_CHARS
						     : JFR_TEXT_LATIN1);
		jfr_append_varint(out, span_length(word));
		for (; word.at < word.end; word.at++)
			buffer_append_byte(out, *word.at == '~'	  ? ' '
						: *word.at == '|' ? '\n'
								  : (uint8_t)*word.at);
	}
}

/* Appends a chunk of one second. `pools` and `events` have a line for each. */
static inline void build_jfr_chunk(const char *types, const char *pools, const char *events,
				   struct buffer *out)
{
	AUTO_BUFFER struct buffer content = {0};
	AUTO_BUFFER struct buffer body = {0};
	build_jfr_metadata(types, &content);
	struct jfr_header header = {JFR_MAJOR,
				    .metadata_offset = JFR_HEADER_BYTES,
				    .checkpoint_offset = JFR_HEADER_BYTES + content.length,
				    .start_unix_ns = BUILT_JFR_START_NS,
				    .duration_ns = NS_PER_SECOND,
				    .ticks_per_second = 1000};
	AUTO_FREE char *lines = strdup(pools);
	uint32_t count = *pools != 0;
	for (char *at = lines; (at = strchr(at, '\n')); count++)
		*at = ' ';
	jfr_begin_checkpoint(&body, 0, count);
	build_jfr_values(lines, &body);
	jfr_append_event(&content, &body);

	AUTO_FREE char *copy = strdup(events);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		build_jfr_values(line, &body);
		jfr_append_event(&content, &body);
	}
	header.size = JFR_HEADER_BYTES + content.length;
	jfr_append_header(out, &header);
	buffer_append(out, content.data, content.length);
}

static inline int rewrite_jfr_with_policy(const char *json, const struct buffer *in,
					  struct buffer *out, struct error *err)
{
	AUTO_POLICY struct policy policy = {0};
	AUTO_GATE struct gate gate = {0};
	assert_int_equal(policy_parse(json, strlen(json), &policy, err), 0);
	gate_init(&gate, &policy);
	struct fd_source source = source_of(in->data, in->length, -1);
	struct buffer_sink sink = sink_to_buffer(out);
	return jfr_rewrite(&source.source, &gate.redact_hook, &sink.sink, &(struct jfr_stats){0},
			   err);
}

static inline int rewrite_jfr(const struct buffer *in, struct buffer *out, struct error *err)
{
	return rewrite_jfr_with_policy("{}", in, out, err);
}

static inline struct capture *capture_from_jfr(const struct buffer *in)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct fd_source source = source_of(in->data, in->length, -1);
	struct jfr_import *import;
	struct error err;
	if (jfr_import_create(&raw, &(struct jfr_import_options){0}, &import, &err) < 0 ||
	    jfr_import_add(import, &source.source, &err) < 0 || jfr_import_finish(import, &err) < 0)
		fail_msg("%s", err.message);
	jfr_import_destroy(import);
	return build_capture(&raw);
}

#endif
