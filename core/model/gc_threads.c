#include "core/model/gc_threads.h"

#include "core/text.h"

/*
 * JDK 26 keeps only the first 7 bytes of a long name for the kernel. JDK 27 renames Shenandoah's
 * threads.
 */
static const char *const prefixes[] = {"GC ",	  "G1 ",     "ParGC",	"CMS ",
				       "Shenand", "ShenWor", "ShenCon", "ZWorker",
				       "ZDriver", "XWorker", "XDriver"};

bool gc_threads_include(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}
