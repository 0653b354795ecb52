/* The memory account and the facts of garbage collection, as text. The page uses its lines too. */
#ifndef JDIAG_REPORT_TEXT_ACCOUNT_TEXT_H
#define JDIAG_REPORT_TEXT_ACCOUNT_TEXT_H

#include "analysis/memory/account.h"
#include "core/format.h"

/* "+1.20 MB/s" and "-0.5/s". */
struct formatted account_text_byte_rate(double per_second);
struct formatted account_text_count_rate(double per_second);

/* The growth of an amount of bytes. Empty if it is too small to mean anything. */
struct formatted account_text_growth(const struct amount *amount);

/* "1.20 GB of 2.00 GB, +1.20 MB/s" */
struct formatted account_text_total(const struct amount *amount);

/* What is known about a part besides its resident size, such as "860 MB in use". May be empty. */
struct formatted account_text_remark(const struct memory_account *account,
				     const struct amount *part);

/* Whether the cgroup's use says more than the resident size does. */
bool account_text_shows_cgroup(const struct memory_account *account);

/* The lines after the tables: the fit, descriptors, classes and garbage collection. */
void account_text_append_facts(const struct memory_account *account, struct buffer *out);

/* The tables and those lines. */
void account_text_append(const struct memory_account *account, struct buffer *out);

#endif
