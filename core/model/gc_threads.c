#include "core/model/gc_threads.h"

#include "core/text.h"

/* Of a long name, JDK 26 gives the kernel the first 7 bytes. JDK 27 has renamed Shenandoah's. */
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
