/*
 * The tables of strings, methods, frames and stacks that are embedded in an HTML report. A row is
 * added only when it is used, so the page discloses no other names. Row 0 of each table means
 * "none". Failures are kept in `json`, and page_tables_append reports them.
 */
#ifndef JDIAG_REPORT_PAGE_TABLES_H
#define JDIAG_REPORT_PAGE_TABLES_H

#include "analysis/classify/classifier.h"
#include "report/page/columns.h"

#define AUTO_PAGE_TABLES __attribute__((cleanup(page_tables_deinit)))

/* Decides a frame's colour. In the order of CATEGORIES in web/data.js. */
enum frame_category {
	CATEGORY_APPLICATION,
	CATEGORY_LIBRARY,
	CATEGORY_JDK,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	CATEGORY_BROKEN,
	CATEGORY_LABEL, /* not code: a class name or a thread name */
};

struct page_tables {
	struct json_state json;
	json_t *root;
	struct strings texts;
	struct table methods;
	struct table frames;
	struct table nodes;
	struct table branches; /* of the nodes; see core/prefix_tree.h */
	struct buffer scratch;
};

void page_tables_init(struct page_tables *tables);
void page_tables_deinit(struct page_tables *tables);

/* Control characters are escaped, as in a terminal. */
uint32_t page_tables_text(struct page_tables *tables, const char *text);

/* `short_name` must be a suffix of `name`. */
uint32_t page_tables_method(struct page_tables *tables, const char *name, const char *short_name,
			    enum frame_category category);
uint32_t page_tables_frame(struct page_tables *tables, uint32_t method, const char *file,
			   int32_t line);
uint32_t page_tables_push(struct page_tables *tables, uint32_t parent, uint32_t frame);

enum frame_category frame_category_of(enum frame_kind kind, enum code_origin code_origin);

void page_tables_put(struct page_tables *tables, const char *key,
		     const struct column_table *columns);

/* Appends all tables as JSON that is safe inside a script element. */
int page_tables_append(struct page_tables *tables, struct buffer *out, struct error *err);

#endif
