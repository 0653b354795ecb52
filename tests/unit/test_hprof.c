#include <sys/param.h>

#include "formats/histogram.h"
#include "formats/hprof.h"
#include "tests/unit/gate_helpers.h"

#define OBJECT 2
#define MARK 0xa5

/* Writes a dump twice over: as a JVM would, and as it should be after scrubbing. */
struct twin {
	struct buffer raw, scrubbed;
	size_t id_bytes;
	uint64_t seed;
};

static void put(struct twin *twin, uint64_t value, size_t width)
{
	buffer_append_be(&twin->raw, value, width);
	buffer_append_be(&twin->scrubbed, value, width);
}

static void put_value(struct twin *twin, uint8_t type)
{
	if (type == OBJECT)
		put(twin, 1 + random_below(&twin->seed, 1000), twin->id_bytes);
	for (int left = type == OBJECT ? 0 : 1 << type % 4; left; left--) {
		buffer_append_byte(&twin->raw, MARK);
		buffer_append_byte(&twin->scrubbed, 0);
	}
}

static uint8_t any_type(struct twin *twin)
{
	return (uint8_t)(random_below(&twin->seed, 3) ? 4 + random_below(&twin->seed, 8) : OBJECT);
}

/* Sets the four bytes that end `count` bytes before the end to that count. */
static void state_length(struct twin *twin, size_t count)
{
	for (size_t i = 0; i < 4; i++)
		twin->raw.data[twin->raw.length - count - 1 - i] =
			twin->scrubbed.data[twin->scrubbed.length - count - 1 - i] =
				(uint8_t)(count >> 8 * i);
}

static void put_symbol(struct twin *twin, uint64_t id, const char *text, bool is_kept)
{
	size_t before = twin->scrubbed.length;
	put(twin, 1, 1);
	put(twin, twin->id_bytes + strlen(text), 8);
	put(twin, id, twin->id_bytes);
	for (; *text; text++)
		put(twin, (uint8_t)*text, 1);
	if (!is_kept)
		buffer_truncate(&twin->scrubbed, before);
}

/* Class 1 has no parent, and each further one extends the one before. */
static void put_class(struct twin *twin, uint64_t id, const uint8_t types[3])
{
	put(twin, 0x20, 1);
	put(twin, id, twin->id_bytes);
	put(twin, 0, 4);
	put(twin, id - 1, twin->id_bytes);
	for (int i = 0; i < 5; i++)
		put(twin, 9, twin->id_bytes);
	put(twin, 0, 4 + 2);
	put(twin, 1, 2);
	uint8_t of_static = any_type(twin);
	put(twin, 2, twin->id_bytes);
	put(twin, of_static, 1);
	put_value(twin, of_static);
	put(twin, 3, 2);
	for (int i = 0; i < 3; i++) {
		put(twin, 2, twin->id_bytes);
		put(twin, types[i], 1);
	}
}

static void put_object(struct twin *twin, uint8_t types[][3], uint32_t class_count)
{
	bool is_array = random_below(&twin->seed, 2);
	uint8_t element = any_type(twin);
	put(twin, !is_array ? 0x21 : element == OBJECT ? 0x22 : 0x23, 1);
	put(twin, 77, twin->id_bytes);
	put(twin, 0, 4);
	if (is_array) {
		uint32_t length =
			random_below(&twin->seed, random_below(&twin->seed, 200) ? 9 : 300000);
		put(twin, length, 4);
		put(twin, element, element == OBJECT ? twin->id_bytes : 1);
		while (length--)
			put_value(twin, element);
		return;
	}
	uint32_t class = 1 + random_below(&twin->seed, class_count);
	put(twin, class, twin->id_bytes);
	put(twin, 0, 4);
	size_t start = twin->raw.length;
	while (class --)
		for (int i = 0; i < 3; i++)
			put_value(twin, types[class][i]);
	state_length(twin, twin->raw.length - start);
}

static void make_twin(struct twin *twin, uint32_t objects)
{
	for (size_t i = 0; i < sizeof "JAVA PROFILE 1.0.2"; i++)
		put(twin, (uint8_t) "JAVA PROFILE 1.0.2"[i], 1);
	put(twin, twin->id_bytes, 4);
	put(twin, 12345, 8);
	put_symbol(twin, 1, "shop/Till", true);
	put_symbol(twin, 3, "a literal", false);
	put_symbol(twin, 2, "balance", true);
	put(twin, 2, 1);
	put(twin, 8 + 2 * twin->id_bytes, 8);
	for (int i = 0; i < 4; i++)
		put(twin, 1, i % 2 ? twin->id_bytes : 4);

	put(twin, 0x1c, 1);
	put(twin, 0, 8);
	size_t start = twin->raw.length;
	uint8_t types[4][3];
	for (uint32_t class = 0; class < COUNT_OF(types); class ++) {
		for (int i = 0; i < 3; i++)
			types[class][i] = any_type(twin);
		put_class(twin, class + 1, types[class]);
	}
	while (objects--)
		put_object(twin, types, COUNT_OF(types));
	state_length(twin, twin->raw.length - start);
	put(twin, 0x2c, 1);
	put(twin, 0, 8);
}

/* Gives its bytes in pieces of any size, as a pipe does. */
struct trickle {
	struct source source;
	struct cursor bytes;
	uint64_t seed;
};

static ssize_t read_some(struct source *source, void *bytes, size_t count, struct error *err)
{
	(void)err;
	struct trickle *trickle = (struct trickle *)source;
	size_t some =
		1 + random_below(&trickle->seed, random_below(&trickle->seed, 9) ? 40 : 1U << 21);
	count = MIN(MIN(count, some), trickle->bytes.left);
	cursor_copy(&trickle->bytes, bytes, count);
	return (ssize_t)count;
}

static int scrub(const void *bytes, size_t count, struct buffer *out, struct error *err)
{
	AUTO_POLICY struct policy policy = {0};
	AUTO_GATE struct gate gate = {0};
	AUTO_BUFFER struct buffer front = {0};
	AUTO_BUFFER struct buffer heap = {0};
	struct buffer_sink sinks[] = {sink_to_buffer(&front), sink_to_buffer(&heap),
				      sink_to_buffer(out)};
	AUTO_HPROF struct hprof hprof;
	hprof_init(&hprof, &sinks[0].sink, &sinks[1].sink);
	struct trickle in = {{read_some}, cursor_over(bytes, count), count};
	if (hprof_read(&hprof, &in.source, err) < 0)
		return -1;
	assert_int_equal(policy_load(NULL, NULL, &policy, err), 0);
	gate_init(&gate, &policy);
	in.bytes = cursor_over(front.data, front.length);
	assert_int_equal(
		hprof_redact_metadata(&hprof, &in.source, &gate.redact_hook, &sinks[2].sink, err),
		0);
	buffer_append(out, heap.data, heap.length);
	return 0;
}

static void twin_deinit(struct twin *twin)
{
	buffer_deinit(&twin->raw);
	buffer_deinit(&twin->scrubbed);
}

static void just_the_values_and_unused_symbols_go(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct twin twin = {.id_bytes = seed % 2 ? 8 : 4, .seed = seed};
		make_twin(&twin, 1000);
		AUTO_BUFFER struct buffer out = {0};
		assert_int_equal(scrub(twin.raw.data, twin.raw.length, &out, &(struct error){0}),
				 0);
		assert_int_equal(out.length, twin.scrubbed.length);
		assert_memory_equal(out.data, twin.scrubbed.data, out.length);
		twin_deinit(&twin);
	}
}

static void a_cut_anywhere_is_found(void **state)
{
	(void)state;
	struct twin twin = {.id_bytes = 8, .seed = 1};
	make_twin(&twin, 6);
	for (size_t count = 0; count < twin.raw.length; count++) {
		struct error err;
		assert_int_equal(scrub(twin.raw.data, count, NULL, &err), -1);
		assert_int_equal(err.code, ERROR_TRUNCATED);
	}
	twin_deinit(&twin);
}

static void a_histogram_has_names_as_people_write_them(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_TABLE struct table rows = {0};
	struct error err;
	assert_int_equal(
		histogram_parse(
			span_of(" num     #instances         #bytes  class name (module)\n-----\n"
				"   1:          7        4000000000000  [B (java.base@21)\n   2:  "
				"3  48  [[Lshop.Till;\n"
				"   3:  1  16  Shop$$Lambda/0x00007f01\nTotal  11  "
				"4000000000064\n"),
			&raw, &rows, &err),
		0);
	static const char *const names[] = {"byte[]", "shop.Till[][]", "Shop$$Lambda/0x00007f01"};
	assert_int_equal(rows.count, COUNT_OF(names));
	for (uint32_t i = 0; i < COUNT_OF(names); i++)
		assert_string_equal(
			model_text(&raw.model, ((struct class_count *)table_row(&rows, i))->name),
			names[i]);
	assert_int_equal(histogram_total(&(struct histogram){.rows = rows}).bytes, 4000000000064);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(just_the_values_and_unused_symbols_go),
		cmocka_unit_test(a_cut_anywhere_is_found),
		cmocka_unit_test(a_histogram_has_names_as_people_write_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
