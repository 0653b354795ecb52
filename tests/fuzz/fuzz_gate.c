/* Whatever stands around a secret, it does not come out; nor does a control character. */
#include "redact/gate.h"

#define SECRET "zqxjkvwya"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const enum string_kind kinds[] = {
	STRING_THREAD_NAME, STRING_KERNEL_NAME, STRING_PATH,   STRING_USER, STRING_VERSION,
	STRING_DUMP_PHRASE, STRING_SOURCE_FILE, STRING_MODULE, STRING_MAIN, STRING_JVM_ARGUMENT,
};

/* What looks like the name of a class, a JDK module or a JVM flag is kept. */
static bool may_keep_identifiers(enum string_kind kind)
{
	return kind == STRING_SOURCE_FILE || kind == STRING_MODULE || kind == STRING_MAIN ||
	       kind == STRING_JVM_ARGUMENT;
}

/* Each line is a frame: a class, a method and a file, with tabs between them. */
static void pass_as_code(const struct policy *policy, struct span text)
{
	struct raw_capture raw;
	raw_capture_init(&raw);
	while (!span_is_empty(text)) {
		struct span line = span_take_until(&text, '\n');
		struct frame frame = {.kind = FRAME_JAVA};
		model_intern_span(&raw.model, STRING_SYMBOL, line);
		frame.class_name =
			model_intern_span(&raw.model, STRING_CLASS, span_take_until(&line, '\t'));
		frame.name =
			model_intern_span(&raw.model, STRING_METHOD, span_take_until(&line, '\t'));
		frame.file = model_intern_span(&raw.model, STRING_SOURCE_FILE, line);
		model_intern_frame(&raw.model, &frame);
	}
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_redact_once(&raw, policy, &capture, &(struct error){0}) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct policy policy;
	struct error err;
	if (!*policy.name && policy_load(NULL, NULL, &policy, &err) < 0)
		abort();

	AUTO_BUFFER struct buffer planted = {0};
	buffer_append(&planted, data, size / 2);
	buffer_append_text(&planted, SECRET);
	buffer_append(&planted, data + size / 2, size - size / 2);
	struct raw_capture raw;
	raw_capture_init(&raw);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		strings_intern(&raw.model.strings, kinds[i], (const char *)data, size);
		strings_intern(&raw.model.strings, kinds[i], buffer_text(&planted), planted.length);
	}
	pass_as_code(&policy, span_over(data, size));
	AUTO_CAPTURE struct capture *capture = NULL;
	if (gate_redact_once(&raw, &policy, &capture, &err) < 0)
		abort();

	const struct strings *strings = &capture_model(capture)->strings;
	for (string_id id = 1; id < strings_count(strings); id++) {
		const struct string *string = strings_get(strings, id);
		if (!may_keep_identifiers(string->kind) && strstr(string->text, SECRET))
			abort();
		for (const char *at = string->text; *at; at++)
			if (*at < ' ' || *at > '~' || *at == '"' || *at == ';')
				abort();
	}
	return 0;
}
