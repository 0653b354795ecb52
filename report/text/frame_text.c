#include "report/text/frame_text.h"

#include "core/text.h"

void frame_text_append(const struct model *model, frame_id id, struct buffer *out)
{
	const struct frame *frame = model_frame(model, id);
	model_append_frame_name(model, id, out);
	if (frame->line == LINE_NATIVE_METHOD) {
		buffer_append_text(out, "(Native Method)");
	} else if (frame->kind == FRAME_KERNEL) {
		buffer_append_text(out, "(Kernel Code)");
	} else if (frame->file) {
		buffer_append_byte(out, '(');
		text_append_printable(out, model_text(model, frame->file));
		if (frame->line > 0)
			buffer_printf(out, ":%d", frame->line);
		buffer_append_byte(out, ')');
	} else if (frame->line > 0) {
		buffer_printf(out, "(line %d)", frame->line);
	}
}
