/*
 * The data of a page: its texts, methods, frames and stacks, numbered as they come to be needed, so
 * that it holds no others. Number 0 of each is "none". Failures are remembered in the writer.
 */
#ifndef JDIAG_REPORT_PAGE_TABLES_H
#define JDIAG_REPORT_PAGE_TABLES_H

#include "analysis/classify/classifier.h"
#include "report/page/columns.h"

#define AUTO_PAGE_TABLES __attribute__((cleanup(page_tables_deinit)))

/* In the order of HUES in web/data.js. */
enum frame_category {
	CATEGORY_APPLICATION,
	CATEGORY_LIBRARY,
	CATEGORY_JDK,
	CATEGORY_NATIVE,
	CATEGORY_BROKEN,
	CATEGORY_LABEL, /* no code: a class of objects, or a thread */
};

struct page_tables {
	struct json_state json;
	json_t *root;
	struct strings texts;
	struct table methods;
	struct table frames;
	struct table nodes;
	struct buffer scratch;
};

void page_tables_init(struct page_tables *tables);
void page_tables_deinit(struct page_tables *tables);

/* Control characters are escaped, as in a terminal. */
uint32_t page_tables_text(struct page_tables *tables, const char *text);

/* `short_name` is the end of `name`. */
uint32_t page_tables_method(struct page_tables *tables, const char *name, const char *short_name,
			    enum frame_category category);
uint32_t page_tables_frame(struct page_tables *tables, uint32_t method, const char *file,
			   int32_t line);
uint32_t page_tables_push(struct page_tables *tables, uint32_t parent, uint32_t frame);

enum frame_category frame_category_of(enum frame_kind kind, enum code_origin code_origin);

void page_tables_put(struct page_tables *tables, const char *key,
		     const struct column_table *columns);

/* Appends all of it as JSON that is safe within a script element. */
int page_tables_append(struct page_tables *tables, struct buffer *out, struct error *err);

#endif
