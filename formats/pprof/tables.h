/*
 * The strings, mappings, functions and locations of a pprof file. The first pass stores them, and
 * the second pass looks them up for each sample.
 */
#ifndef JDIAG_FORMATS_PPROF_TABLES_H
#define JDIAG_FORMATS_PPROF_TABLES_H

#include "core/model/model.h"
#include "formats/pprof/columns.h"
#include "formats/pprof/scan.h"

struct pprof_tables {
	struct model *model;
	bool trusted;  /* it is a member of an artifact */
	bool by_jdiag; /* jdiag wrote it, so its labels have jdiag's meanings */
	struct buffer stored;
	struct table types; /* this table and the next four index ranges of `stored` */
	struct table strings;
	struct table mappings;
	struct table functions;
	struct table locations;
	uint64_t period_type[PB_VALUE_TYPE_UNIT + 1];
	uint64_t numbers[PB_PROFILE_PERIOD + 1]; /* by field */

	struct table frames;	/* frame_id: each location's, innermost first */
	const char *bad_reason; /* the first thing found wrong, so that callers check once */
};

/* The first pass. The tables need pprof_tables_deinit even after a failure. */
int pprof_tables_init(struct pprof_tables *tables, const void *bytes, size_t count, bool trusted,
		      struct model *model, struct error *err);
void pprof_tables_deinit(struct pprof_tables *tables);

void pprof_require(struct pprof_tables *tables, bool is_valid, const char *reason);
int pprof_tables_check(const struct pprof_tables *tables, struct error *err);

void pprof_read_numbers(struct pprof_tables *tables, struct cursor message, uint64_t *values,
			size_t count);

/* Never NULL. */
const char *pprof_text(struct pprof_tables *tables, uint64_t index);

/* A field that may not be negative; 0 if it is. */
int64_t pprof_number(const struct pprof_tables *tables, unsigned field);

/* Borrows the texts. */
void pprof_list_types(struct pprof_tables *tables, struct pprof_types *types);

/* The frames of a location, innermost first, and their count. They last until the next call. */
uint32_t pprof_location(struct pprof_tables *tables, uint64_t id, const frame_id **frames);

#endif
