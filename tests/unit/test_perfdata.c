#include "hotspot/perfdata.h"
#include "tests/unit/synthetic.h"

#define PROLOGUE_BYTES 32
#define ENTRY_HEADER_BYTES 20

static void append_word(struct buffer *out, size_t value)
{
	buffer_append(out, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void append_entry(struct buffer *out, const char *name, char type, const void *value,
			 size_t size)
{
	size_t data_offset = ENTRY_HEADER_BYTES + strlen(name) + 1;
	append_word(out, data_offset + size);
	append_word(out, ENTRY_HEADER_BYTES);
	append_word(out, type == 'B' ? size : 0);
	append_word(out, (size_t)type);
	append_word(out, data_offset);
	buffer_append(out, name, strlen(name) + 1);
	buffer_append(out, value, size);
}

static struct perfdata sample(void)
{
	struct perfdata perfdata = {0};
	struct buffer *out = &perfdata.bytes;
	buffer_append(out, "\xca\xfe\xc0\xc0\1\2\0\1", 8);
	for (int i = 0; i < 4; i++)
		append_word(out, 0);
	append_word(out, PROLOGUE_BYTES);
	append_word(out, 3);
	append_entry(out, "gc.0.time", 'J', &(int64_t){30}, sizeof(int64_t));
	append_entry(out, "gc.1.time", 'J', &(int64_t){12}, sizeof(int64_t));
	append_entry(out, "version", 'B', "21.0.1", sizeof "21.0.1");
	return perfdata;
}

static void counters_are_found_by_name_and_type(void **state)
{
	(void)state;
	struct perfdata perfdata = sample();
	assert_true(perfdata_parse(&perfdata) && perfdata.complete);
	assert_int_equal(perfdata_number(&perfdata, "gc.1.time"), 12);
	assert_int_equal(perfdata_sum(&perfdata, "gc.?.time"), 42);
	assert_string_equal(perfdata_text(&perfdata, "version"), "21.0.1");
	assert_int_equal(perfdata_number(&perfdata, "version"), -1);
	assert_int_equal(perfdata_sum(&perfdata, "absent"), -1);
	assert_string_equal(perfdata_text(&perfdata, "gc.0.time"), "");
	perfdata_deinit(&perfdata);
}

static void a_cut_file_gives_only_whole_counters(void **state)
{
	(void)state;
	struct perfdata perfdata = sample();
	while (perfdata.bytes.length) {
		buffer_truncate(&perfdata.bytes, perfdata.bytes.length - 1);
		assert_int_equal(perfdata_parse(&perfdata),
				 perfdata.bytes.length >= PROLOGUE_BYTES);
		int64_t sum = perfdata_sum(&perfdata, "gc.?.time");
		assert_true(sum == 42 || sum == 30 || sum == -1);
		assert_string_equal(perfdata_text(&perfdata, "version"), "");
	}
	perfdata_deinit(&perfdata);
}

static void damage_never_leads_outside_the_file(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (int round = 0; round < 5000; round++) {
		struct perfdata perfdata = sample();
		const char *start = buffer_text(&perfdata.bytes),
			   *end = start + perfdata.bytes.length;
		perfdata.bytes.data[synthetic_below(&seed, perfdata.bytes.length)] =
			(uint8_t)synthetic_below(&seed, 256);
		perfdata_parse(&perfdata);
		const struct counter *counter;
		for (uint32_t i = 0; (counter = table_row(&perfdata.counters, i)); i++) {
			assert_true(counter->name >= start && strchr(counter->name, 0) < end);
			assert_true(!counter->text || strchr(counter->text, 0) < end);
		}
		perfdata_deinit(&perfdata);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_are_found_by_name_and_type),
		cmocka_unit_test(a_cut_file_gives_only_whole_counters),
		cmocka_unit_test(damage_never_leads_outside_the_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
