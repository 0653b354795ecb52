/* Loads the knowledge files, which tell the analysis what the methods of libraries do. */
#ifndef JDIAG_ANALYSIS_KNOWLEDGE_FILE_H
#define JDIAG_ANALYSIS_KNOWLEDGE_FILE_H

#include "analysis/classify/roles.h"
#include "core/text_list.h"

#define KNOWLEDGE_SITE_FILE "/etc/jdiag/knowledge.json"

/* Initialises `roles` from the built-in knowledge, then the site's file if any, then `paths`. */
int knowledge_load(const struct text_list *paths, struct roles *roles, struct error *err);

#endif
