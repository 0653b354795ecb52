/* What must hold for any dump that a reader has made. */
#ifndef JDIAG_TESTS_FUZZ_DUMPED_H
#define JDIAG_TESTS_FUZZ_DUMPED_H

#include "formats/threaddump/threaddump.h"
#include "redact/gate.h"

/* It prints with no control character, and what is printed in either form parses. */
static inline void dumped_check(struct raw_capture *raw)
{
	struct policy policy = {0};
	for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
		policy.rules[kind] = RULE_KEEP;
	struct error err;
	AUTO_CAPTURE struct capture *capture = NULL;
	if (model_find_deadlocks(&raw->model, model_last_dump(&raw->model), &err) < 0 ||
	    gate_redact_once(raw, &policy, &capture, &err) < 0)
		abort();

	for (uint32_t i = 0; i < model_dump_count(capture_model(capture)); i++) {
		AUTO_BUFFER struct buffer text = {0};
		struct buffer_sink sink = sink_to_buffer(&text);
		if (threaddump_print(capture, i, &sink.sink, &err) < 0 ||
		    threaddump_parse(text.data, text.length, 0, raw, &err) < 0)
			abort();
		size_t full_bytes = text.length;
		if (threaddump_print_compact(capture, i, &sink.sink, &err) < 0)
			abort();
		struct fd_source compact =
			source_of(text.data + full_bytes, text.length - full_bytes, -1);
		if (threaddump_read(&compact.source, 0, raw, &err) < 0)
			abort();
		for (size_t at = 0; at < text.length; at++)
			if (text.data[at] < ' ' && text.data[at] != '\n' && text.data[at] != '\t')
				abort();
	}
}

#endif
