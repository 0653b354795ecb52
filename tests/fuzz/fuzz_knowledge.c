/* Any knowledge file that loads must work. */
#include "analysis/classify/roles.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ROLES struct roles roles = {0};
	struct error err;
	if (roles_init(&roles, &err) < 0)
		abort();
	if (roles_add(&roles, data, size, &err) == 0 &&
	    !(roles_of(&roles, "java.lang.Thread.sleep") & ROLE_SLEEP))
		abort();
	return 0;
}
