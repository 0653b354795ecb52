#include "hotspot/layout.h"

static const struct {
	size_t offset;
	bool required;
	const char *names;
} entries[] = {
#define X(name, required, names) {offsetof(struct layout, name), required, names},
	LAYOUT_LIST(X)
#undef X
};

static bool has_either(uint64_t one, uint64_t other)
{
	return layout_has(one) || layout_has(other);
}

/*
 * Up to JDK 22, an nmethod's tables follow its code. JDK 23 moved the PcDescs and scopes to
 * separate immutable data, and JDK 25 moved the metadata to separate mutable data.
 */
static bool has_known_nmethod(const struct layout *layout)
{
	if (layout_has(layout->nmethod_immutable))
		return layout_has(layout->nmethod_scopes_offset) &&
		       (layout_has(layout->blob_mutable_data)
				? layout_has(layout->blob_relocation_size)
				: layout_has(layout->nmethod_metadata));
	return layout_has(layout->nmethod_metadata) && layout_has(layout->nmethod_dependencies) &&
	       has_either(layout->nmethod_scopes_begin, layout->nmethod_scopes_offset);
}

static const char *find_unknown_layout(const struct layout *layout)
{
	if (!has_either(layout->code_heap_at, layout->code_heaps_at))
		return "CodeCache";
	if (!has_either(layout->blob_code_begin, layout->blob_code_offset))
		return "CodeBlob";
	if (!has_known_nmethod(layout) || layout->nmethod_bytes > LAYOUT_MAX_OFFSET ||
	    !has_either(layout->nmethod_entry, layout->nmethod_entry_offset))
		return "nmethod";
	if (!has_either(layout->pool_source_file, layout->class_source_file))
		return "ConstantPool";
	if (layout->const_bytes > LAYOUT_MAX_OFFSET)
		return "ConstMethod";
	return layout->pc_desc_bytes && layout->pc_desc_bytes <= LAYOUT_MAX_OFFSET ? NULL
										   : "PcDesc";
}

void layout_fill(struct layout *layout, const struct vmstructs *vmstructs)
{
	*layout = (struct layout){0};
	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		uint64_t *value = (uint64_t *)((char *)layout + entries[i].offset);
		*value = vmstructs_value(vmstructs, entries[i].names);
		if (!layout_has(*value) && entries[i].required && !layout->unknown)
			layout->unknown = entries[i].names;
	}
}

bool layout_read(struct layout *layout, const struct vmstructs *vmstructs, int major)
{
	layout_fill(layout, vmstructs);
	layout->major = major;
	if (!layout->unknown)
		layout->unknown = find_unknown_layout(layout);
	return !layout->unknown && release_support(major) != RELEASE_UNSUPPORTED;
}
