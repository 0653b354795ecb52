/* A cmocka fixture: runs a test with a new, empty directory as the working directory. */
#ifndef JDIAG_TESTS_UNIT_TEMP_DIRECTORY_H
#define JDIAG_TESTS_UNIT_TEMP_DIRECTORY_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define temp_directory_test(test)                                                                  \
	cmocka_unit_test_setup_teardown(test, temp_directory_enter, temp_directory_remove)

/* The test's state is the directory's path. */
static inline int temp_directory_enter(void **state)
{
	char *path = *state = strdup("/tmp/jdiag-test-XXXXXX");
	return path && mkdtemp(path) ? chdir(path) : -1;
}

static inline int temp_directory_remove_entry(const char *path, const struct stat *status, int type,
					      struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

static inline int temp_directory_remove(void **state)
{
	int result =
		chdir("/") | nftw(*state, temp_directory_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(*state);
	return result;
}

/* The start of a file, valid until the next call; "" if the file does not exist. */
static inline const char *file_text(const char *name)
{
	static char text[8192];
	FILE *file = fopen(name, "re");
	text[file ? fread(text, 1, sizeof text - 1, file) : 0] = 0;
	if (file)
		fclose(file);
	return text;
}

#endif
