#include "core/model/java_names.h"
#include "tests/unit/synthetic.h"

static void signatures_become_names(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{"Ljava/lang/String;", "java.lang.String"},
		{"java/util/Map$Entry", "java.util.Map$Entry"},
		{"[[B", "byte[][]"},
		{"[Lshop/Order;", "shop.Order[]"},
		{"B", "B"},
		{"List", "List"},
		{"La/B$$Lambda.0x01;", "a.B$$Lambda/0x01"},
		{"a/B$$Lambda+0x01", "a.B$$Lambda/0x01"},
		{"a/Plus+", "a.Plus+"},
		{"", ""},
	};
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		string_id name = java_class_name(&raw.model, cases[i][0], strlen(cases[i][0]));
		assert_string_equal(model_text(&raw.model, name), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(signatures_become_names)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
