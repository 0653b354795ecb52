/* The audit log and a hold's file. */
#include "retention/audit_chain.h"
#include "retention/hold.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int visit(const struct audit_line *line, void *context, struct error *err)
{
	(void)context, (void)err;
	if ((line->fault == AUDIT_DAMAGED) != !line->entry ||
	    strlen(line->hash) >= DIGEST_TEXT_BYTES)
		abort();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fd_source source = source_of(data, size, -1);
	audit_read(&source.source, visit, NULL, &(struct error){0});
	struct hold hold;
	hold_parse(data, size, &(struct retention_label){.id = "8297bee4"}, &hold);
	return 0;
}
