/* The parsers of /proc/PID: stat, status, maps and cmdline. */
#include <fcntl.h>

#include "proc/maps.h"
#include "proc/tasks.h"
#include "target/command_line.h"
#include "tests/unit/synthetic.h"

#define STAT_TAIL "S 1 2 3 0 -1 4194560 9 0 0 0 150 50 0 0 20 -5 31 0 77 4096 12 0\n"

static void a_name_cannot_pass_for_other_fields(void **state)
{
	(void)state;
	static const char alphabet[] = ") (R 1\n-";
	uint64_t seed = 1;
	for (int round = 0; round < 1000; round++) {
		char name[KERNEL_NAME_BYTES] = "", text[256];
		for (size_t i = synthetic_below(&seed, sizeof name); i--;)
			name[i] = alphabet[synthetic_below(&seed, strlen(alphabet))];
		snprintf(text, sizeof text, "42 (%s) " STAT_TAIL, name);

		struct proc_stat stat;
		assert_true(proc_parse_stat(text, &stat));
		assert_string_equal(stat.name, name);
		assert_int_equal(stat.state, 'S');
		assert_int_equal(stat.threads, 31);
		assert_int_equal(stat.cpu_ns, 200 * NS_PER_SECOND / sysconf(_SC_CLK_TCK));
		assert_int_equal(stat.resident_bytes, 12 * getpagesize());
	}
}

static void a_cut_stat_is_refused(void **state)
{
	(void)state;
	char text[] = "42 (java) " STAT_TAIL;
	struct proc_stat stat;
	for (size_t length = (size_t)(strstr(text, " 12 0") - text) + 1; length--;) {
		text[length] = 0;
		assert_false(proc_parse_stat(text, &stat));
	}
}

static void status_gives_effective_ids_and_the_innermost_pid(void **state)
{
	(void)state;
	struct proc_status status;
	assert_true(proc_parse_status("Name:\tUid: 9 9\nTgid:\t900\nPid:\t900\nUid:\t1\t2\t3\t4\n"
				      "Gid:\t5\t6\t7\t8\nGroups:\t10 20 \nNSpid:\t900\t30\t1\n"
				      "SigCgt:\t2000000101005ccf\nCapPrm:\t0000000000000400\n"
				      "Cpus_allowed:\t3,0000000f\nCpus_allowed_list:\t0-3\n",
				      &status));
	assert_int_equal(status.uid, 2);
	assert_int_equal(status.gid, 6);
	assert_int_equal(status.namespace_pid, 1);
	assert_int_equal(status.group_count, 2);
	assert_int_equal(status.caught_signals, 0x2000000101005ccf);
	assert_int_equal(status.permitted_capabilities, 0x400);
	assert_int_equal(status.cpus, 6);

	assert_true(proc_parse_status("Pid:\t7\nUid:\t0\t0\nGid:\t0\t0\n", &status));
	assert_int_equal(status.namespace_pid, 0);
	assert_false(status.lists_signals);
	assert_false(proc_parse_status("Pid:\t7\nUid:\t0\n", &status));
}

static void our_own_process_reads_as_the_kernel_tells_us(void **state)
{
	(void)state;
	struct proc_status status;
	assert_true(proc_read_status(AT_FDCWD, "/proc/self/status", &status));
	assert_int_equal(status.namespace_pid, getpid());
	assert_int_equal(status.uid, geteuid());
}

static void hotspots_shortened_names_get_their_middle_back(void **state)
{
	(void)state;
	static const char *const names[][2] = {{"Shenand..ads#12", "Shenandoah GC Threads#12"},
					       {"C2 Comp..hread0", "C2 CompilerThread0"},
					       {"C2 CompilerThre", "C2 CompilerThre"},
					       {"http-ni..exec-7", "http-ni..exec-7"}};
	struct strings strings;
	strings_init(&strings);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		string_id id = tasks_intern_name(&strings, names[i][0], strlen(names[i][0]));
		assert_string_equal(strings_get(&strings, id)->text, names[i][1]);
	}
	strings_deinit(&strings);
}

static void the_mappings_of_a_file_are_one_range(void **state)
{
	(void)state;
	struct buffer text = {0};
	buffer_append_text(&text, "1000-2000 r--p 00000000 08:01 11   /my jdk/libjvm.so (deleted)\n"
				  "2000-5000 r-xp 00001000 08:01 11   /my jdk/libjvm.so (deleted)\n"
				  "5000-6000 rw-p 00000000 00:00 0\n"
				  "6000-7000 r--p 00000000 08:01 12   /data/libz.so\n"
				  "not a mapping\n"
				  "8000-9000 rw-p 00000000 00:00 0    [stack]\n"
				  "9000-a000 r-xp 00000000 00:00 0    [vdso]");
	struct maps maps = {0};
	maps_parse(&maps, &text);
	assert_int_equal(maps.files.count, 3);
	const struct mapped_file *jvm = maps_find_library(&maps, "libjvm.so");
	assert_string_equal(jvm->path, "/my jdk/libjvm.so");
	assert_true(jvm->deleted && jvm->start == 0x1000 && jvm->end == 0x5000 && jvm->inode == 11);
	assert_null(maps_find_library(&maps, "jvm.so"));
	assert_null(maps_find_library(&maps, "libz.so")); /* it has no code */
	assert_non_null(maps_find(&maps, "libz"));
	maps_deinit(&maps);
}

/* Both `words` and `options` have a '|' after each word. */
static void check_line(const char *words, const char *options, const char *main, bool has_files)
{
	AUTO_BUFFER struct buffer bytes = {0};
	for (; *words; words++)
		buffer_append_byte(&bytes, *words == '|' ? 0 : (uint8_t)*words);
	struct command_line line = {0};
	command_line_parse(&line, &bytes);

	AUTO_BUFFER struct buffer found = {0};
	for (const char *option = NULL; (option = command_line_next(&line, option));)
		buffer_printf(&found, "%s|", option);
	assert_string_equal(buffer_text(&found), options);
	assert_string_equal(buffer_text(&line.main), main);
	assert_int_equal(line.has_option_files, has_files);
	command_line_deinit(&line);
}

static void a_programs_arguments_are_never_taken(void **state)
{
	(void)state;
	check_line("/bin/java|-Xmx1g|-cp|a:b|Main|-Dsecret|", "-Xmx1g|-cp=a:b|", "Main", false);
	check_line("java|-jar|app.jar|-Dsecret|", "", "app.jar", false);
	check_line("java|--module=m/Main|secret|", "", "m/Main", false);
	check_line("java|-ea|@options|secret|", "-ea|", "", true);
	check_line("java|-XX:Flags=f|-jar|", "-XX:Flags=f|", "", true);
	check_line("python|-u|secret|", "", "", false);
	check_line("", "", "", false);
}

static enum tristate flag_in(const char *text)
{
	return command_line_flag(text, strlen(text), "UseG1GC");
}

static void the_last_word_on_a_flag_counts(void **state)
{
	(void)state;
	assert_int_equal(flag_in("-XX:+UseG1GC"), TRISTATE_YES);
	assert_int_equal(flag_in("-XX:+UseG1GC -XX:-UseG1GC -ea"), TRISTATE_NO);
	assert_int_equal(flag_in("-XX:+UseG1GCs -XX:+NoUseG1GC UseG1GC"), TRISTATE_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_cannot_pass_for_other_fields),
		cmocka_unit_test(a_cut_stat_is_refused),
		cmocka_unit_test(status_gives_effective_ids_and_the_innermost_pid),
		cmocka_unit_test(our_own_process_reads_as_the_kernel_tells_us),
		cmocka_unit_test(hotspots_shortened_names_get_their_middle_back),
		cmocka_unit_test(the_mappings_of_a_file_are_one_range),
		cmocka_unit_test(a_programs_arguments_are_never_taken),
		cmocka_unit_test(the_last_word_on_a_flag_counts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
