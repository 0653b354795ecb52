/*
 * The methods of a capture: its frames without their line numbers. Frames with the same printed
 * name are one method, even if their string ids differ. Native functions and stubs count as methods
 * too.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_METHODS_H
#define JDIAG_ANALYSIS_CLASSIFY_METHODS_H

#include "core/model/model.h"

#define AUTO_METHODS __attribute__((cleanup(methods_deinit)))

typedef uint32_t method_id;

struct method {
	const char *name;	/* printable: "java.util.Map$Entry.getKey" */
	const char *short_name; /* its end, without the package: "Map$Entry.getKey" */
	enum frame_kind kind;
	bool hidden; /* the JVM made it to call a lambda; Java's own stack traces leave it out */

	/*
	 * For Java code outside the JDK, an id shared by all classes whose packages begin with the
	 * same two words. 0 for any other code.
	 */
	uint32_t vendor;
};

struct methods {
	struct strings names;
	struct strings vendors;
	struct table rows;   /* struct method, by method_id */
	method_id *of_frame; /* by frame_id */
};

int methods_init(struct methods *methods, const struct model *model, struct error *err);
void methods_deinit(struct methods *methods);

/* Ids are below methods->rows.count. */
static inline const struct method *methods_get(const struct methods *methods, method_id id)
{
	return table_row(&methods->rows, id);
}

/* The end of a Java method's name, without the package. */
const char *methods_short_name(const char *name);

/* The same for a step of a retention path. */
const char *methods_short_step(const char *name, enum frame_kind kind);

/* "pkg.Class.field" for a step of a retention path such as "static pkg.Class.field". */
const char *methods_without_modifier(const char *name, enum frame_kind kind);

bool methods_is_in_jdk(const char *class_name);

#endif
