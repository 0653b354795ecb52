#include <sys/param.h>

#include "formats/histogram.h"
#include "formats/hprof/scrubber.h"
#include "tests/unit/gate_helpers.h"

#define OBJECT 2
#define MARK 0xa5

/*
 * Builds two heap dumps together: one as a JVM writes it, and one as it should be after scrubbing.
 */
struct dump_pair {
	struct buffer raw, scrubbed;
	size_t id_bytes;
	uint64_t seed;
	uint32_t late_classes; /* how many come after the objects */
	bool has_two_segments;
};

static void put(struct dump_pair *dump_pair, uint64_t value, size_t width)
{
	buffer_append_be(&dump_pair->raw, value, width);
	buffer_append_be(&dump_pair->scrubbed, value, width);
}

static void put_value(struct dump_pair *dump_pair, uint8_t type)
{
	if (type == OBJECT)
		put(dump_pair, 1 + random_below(&dump_pair->seed, 1000), dump_pair->id_bytes);
	for (int left = type == OBJECT ? 0 : 1 << type % 4; left; left--) {
		buffer_append_byte(&dump_pair->raw, MARK);
		buffer_append_byte(&dump_pair->scrubbed, 0);
	}
}

static uint8_t any_type(struct dump_pair *dump_pair)
{
	return (uint8_t)(random_below(&dump_pair->seed, 3) ? 4 + random_below(&dump_pair->seed, 8)
							   : OBJECT);
}

/* Sets the four bytes that end `count` bytes before the end to that count. */
static void state_length(struct dump_pair *dump_pair, size_t count)
{
	for (size_t i = 0; i < 4; i++)
		dump_pair->raw.data[dump_pair->raw.length - count - 1 - i] =
			dump_pair->scrubbed.data[dump_pair->scrubbed.length - count - 1 - i] =
				(uint8_t)(count >> 8 * i);
}

static void put_symbol(struct dump_pair *dump_pair, uint64_t id, const char *text, bool is_kept)
{
	size_t before = dump_pair->scrubbed.length;
	put(dump_pair, 1, 1);
	put(dump_pair, dump_pair->id_bytes + strlen(text), 8);
	put(dump_pair, id, dump_pair->id_bytes);
	for (; *text; text++)
		put(dump_pair, (uint8_t)*text, 1);
	if (!is_kept)
		buffer_truncate(&dump_pair->scrubbed, before);
}

/* Class 1 has no parent, and each further one extends the one before. */
static void put_class(struct dump_pair *dump_pair, uint64_t id, const uint8_t types[3])
{
	put(dump_pair, 0x20, 1);
	put(dump_pair, id, dump_pair->id_bytes);
	put(dump_pair, 0, 4);
	put(dump_pair, id - 1, dump_pair->id_bytes);
	for (int i = 0; i < 5; i++)
		put(dump_pair, 9, dump_pair->id_bytes);
	put(dump_pair, 0, 4 + 2);
	put(dump_pair, 1, 2);
	uint8_t of_static = any_type(dump_pair);
	put(dump_pair, 2, dump_pair->id_bytes);
	put(dump_pair, of_static, 1);
	put_value(dump_pair, of_static);
	put(dump_pair, 3, 2);
	for (int i = 0; i < 3; i++) {
		put(dump_pair, 2, dump_pair->id_bytes);
		put(dump_pair, types[i], 1);
	}
}

static void put_object(struct dump_pair *dump_pair, uint8_t types[][3], uint32_t class_count)
{
	bool is_array = random_below(&dump_pair->seed, 2);
	uint8_t element = any_type(dump_pair);
	put(dump_pair, !is_array ? 0x21 : element == OBJECT ? 0x22 : 0x23, 1);
	put(dump_pair, 77, dump_pair->id_bytes);
	put(dump_pair, 0, 4);
	if (is_array) {
		uint32_t length = random_below(&dump_pair->seed,
					       random_below(&dump_pair->seed, 200) ? 9 : 300000);
		put(dump_pair, length, 4);
		put(dump_pair, element, element == OBJECT ? dump_pair->id_bytes : 1);
		while (length--)
			put_value(dump_pair, element);
		return;
	}
	uint32_t class = 1 + random_below(&dump_pair->seed, class_count);
	put(dump_pair, class, dump_pair->id_bytes);
	put(dump_pair, 0, 4);
	size_t start = dump_pair->raw.length;
	while (class --)
		for (int i = 0; i < 3; i++)
			put_value(dump_pair, types[class][i]);
	state_length(dump_pair, dump_pair->raw.length - start);
}

static void make_dump_pair(struct dump_pair *dump_pair, uint32_t objects)
{
	for (size_t i = 0; i < sizeof "JAVA PROFILE 1.0.2"; i++)
		put(dump_pair, (uint8_t) "JAVA PROFILE 1.0.2"[i], 1);
	put(dump_pair, dump_pair->id_bytes, 4);
	put(dump_pair, 12345, 8);
	put_symbol(dump_pair, 1, dump_pair->late_classes ? "shop.Till[]" : "shop/Till", true);
	put_symbol(dump_pair, 3, "a literal", false);
	put_symbol(dump_pair, 2, "balance", true);
	put(dump_pair, 2, 1);
	put(dump_pair, 8 + 2 * dump_pair->id_bytes, 8);
	for (int i = 0; i < 4; i++)
		put(dump_pair, 1, i % 2 ? dump_pair->id_bytes : 4);

	put(dump_pair, 0x1c, 1);
	put(dump_pair, 0, 8);
	size_t start = dump_pair->raw.length;
	uint8_t types[4][3];
	for (uint32_t class = 0; class < COUNT_OF(types); class ++) {
		for (int i = 0; i < 3; i++)
			types[class][i] = any_type(dump_pair);
		if (class >= dump_pair->late_classes)
			put_class(dump_pair, class + 1, types[class]);
	}
	while (objects--)
		put_object(dump_pair, types, COUNT_OF(types));
	if (dump_pair->has_two_segments) {
		state_length(dump_pair, dump_pair->raw.length - start);
		put(dump_pair, 0x1c, 1);
		put(dump_pair, 0, 8);
		start = dump_pair->raw.length;
	}
	for (uint32_t class = 0; class < dump_pair->late_classes; class ++)
		put_class(dump_pair, class + 1, types[class]);
	state_length(dump_pair, dump_pair->raw.length - start);
	put(dump_pair, 0x2c, 1);
	put(dump_pair, 0, 8);
}

/* Gives its bytes in pieces of any size, as a pipe does. */
struct piecewise_source {
	struct source source;
	struct cursor bytes;
	uint64_t seed;
};

static ssize_t read_some(struct source *source, void *bytes, size_t count, struct error *err)
{
	(void)err;
	struct piecewise_source *piecewise_source = (struct piecewise_source *)source;
	size_t some = 1 + random_below(&piecewise_source->seed,
				       random_below(&piecewise_source->seed, 9) ? 40 : 1U << 21);
	count = MIN(MIN(count, some), piecewise_source->bytes.left);
	cursor_copy(&piecewise_source->bytes, bytes, count);
	return (ssize_t)count;
}

static int scrub(const void *bytes, size_t count, struct buffer *out, struct error *err)
{
	AUTO_POLICY struct policy policy = {0};
	AUTO_GATE struct gate gate = {0};
	AUTO_BUFFER struct buffer front = {0};
	AUTO_BUFFER struct buffer heap = {0}, postponed = {0};
	struct buffer_sink sinks[] = {sink_to_buffer(&front), sink_to_buffer(&heap),
				      sink_to_buffer(out), sink_to_buffer(&postponed)};
	AUTO_HPROF_SCRUBBER struct hprof_scrubber scrubber;
	hprof_scrubber_init(&scrubber, &sinks[0].sink, &sinks[1].sink);
	scrubber.postponed = &sinks[3].sink;
	struct piecewise_source in = {{read_some}, cursor_over(bytes, count), count};
	if (hprof_scrub(&scrubber, &in.source, err) < 0)
		return -1;
	in.bytes = cursor_over(postponed.data, postponed.length);
	assert_int_equal(hprof_scrub_postponed(&scrubber, &in.source, err), 0);
	assert_int_equal(scrubber.stats.objects_without_class, 0);
	assert_int_equal(policy_load(NULL, NULL, &policy, err), 0);
	gate_init(&gate, &policy);
	in.bytes = cursor_over(front.data, front.length);
	assert_int_equal(hprof_redact_metadata(&scrubber, &in.source, &gate.redact_hook,
					       &sinks[2].sink, err),
			 0);
	buffer_append(out, heap.data, heap.length);
	return 0;
}

static void dump_pair_deinit(struct dump_pair *dump_pair)
{
	buffer_deinit(&dump_pair->raw);
	buffer_deinit(&dump_pair->scrubbed);
}

static void check_scrubbing(struct dump_pair dump_pair)
{
	make_dump_pair(&dump_pair, 1000);
	AUTO_BUFFER struct buffer out = {0};
	assert_int_equal(scrub(dump_pair.raw.data, dump_pair.raw.length, &out, &(struct error){0}),
			 0);
	assert_int_equal(out.length, dump_pair.scrubbed.length);
	assert_memory_equal(out.data, dump_pair.scrubbed.data, out.length);
	dump_pair_deinit(&dump_pair);
}

static void only_values_and_unused_symbols_are_removed(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 20; seed++)
		check_scrubbing((struct dump_pair){.id_bytes = seed % 2 ? 8 : 4, .seed = seed});
}

/* As the HPROF agent writes them. With fewer than four late classes, only ancestors are late. */
static void instances_before_their_classes_keep_their_references(void **state)
{
	(void)state;
	for (uint32_t seed = 1; seed <= 12; seed++)
		check_scrubbing((struct dump_pair){.id_bytes = seed > 8 ? 8 : 4,
						   .seed = seed,
						   .late_classes = 1 + seed % 4,
						   .has_two_segments = seed % 3});
}

static void a_cut_anywhere_is_found(void **state)
{
	(void)state;
	struct dump_pair dump_pair = {.id_bytes = 8, .seed = 1};
	make_dump_pair(&dump_pair, 6);
	for (size_t count = 0; count < dump_pair.raw.length; count++) {
		struct error err;
		assert_int_equal(scrub(dump_pair.raw.data, count, NULL, &err), -1);
		assert_int_equal(err.code, ERROR_TRUNCATED);
	}
	dump_pair_deinit(&dump_pair);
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
		cmocka_unit_test(only_values_and_unused_symbols_are_removed),
		cmocka_unit_test(instances_before_their_classes_keep_their_references),
		cmocka_unit_test(a_cut_anywhere_is_found),
		cmocka_unit_test(a_histogram_has_names_as_people_write_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
