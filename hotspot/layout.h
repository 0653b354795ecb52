/*
 * The addresses, offsets, sizes and constants that jdiag needs from one JVM, looked up once in its
 * VMStructs. A name that ends in _at is the address of a variable. An entry that this JDK does not
 * have is VMSTRUCTS_ABSENT.
 */
#ifndef JDIAG_HOTSPOT_LAYOUT_H
#define JDIAG_HOTSPOT_LAYOUT_H

#include "hotspot/releases.h"
#include "hotspot/vmstructs.h"

/* X(name, whether every JDK has it, HotSpot's names for it) */
/* clang-format off */
#define LAYOUT_LIST(X) \
	X(code_heap_at,           false, "CodeCache::_heap") \
	X(code_heaps_at,          false, "CodeCache::_heaps") \
	X(growable_length,        true,  "GrowableArrayBase::_len|GenericGrowableArray::_len") \
	X(growable_data,          true,  "GrowableArray<int>::_data") \
	X(heap_memory,            true,  "CodeHeap::_memory") \
	X(heap_segment_map,       true,  "CodeHeap::_segmap") \
	X(heap_segment_shift,     true,  "CodeHeap::_log2_segment_size") \
	X(space_low,              true,  "VirtualSpace::_low_boundary") \
	X(space_high,             true,  "VirtualSpace::_high_boundary") \
	X(heap_block_bytes,       true,  "sizeof HeapBlock") \
	X(heap_block_segments,    false, "HeapBlock::Header::_length") \
	X(heap_block_is_used,     false, "HeapBlock::Header::_used") \
	X(interpreter_at,         true,  "AbstractInterpreter::_code") \
	X(queue_buffer,           true,  "StubQueue::_stub_buffer") \
	X(queue_end,              true,  "StubQueue::_queue_end") \
	X(codelet_size,           true,  "InterpreterCodelet::_size") \
	X(codelet_description,    true,  "InterpreterCodelet::_description") \
	X(call_stub_return_at,    true,  "StubRoutines::_call_stub_return_address") \
	X(return_barrier_at,      false, "StubRoutines::_cont_returnBarrier") \
	X(call_wrapper_anchor,    true,  "JavaCallWrapper::_anchor") \
	X(upcall_frame_data,      false, "UpcallStub::_frame_data_offset") \
	\
	X(blob_name,              true,  "CodeBlob::_name") \
	X(blob_size,              true,  "CodeBlob::_size") \
	X(blob_frame_words,       true,  "CodeBlob::_frame_size") \
	X(blob_code_begin,        false, "CodeBlob::_code_begin") \
	X(blob_code_offset,       false, "CodeBlob::_code_offset") \
	X(blob_data_offset,       true,  "CodeBlob::_data_offset") \
	X(blob_mutable_data,      false, "CodeBlob::_mutable_data") \
	X(blob_relocation_size,   false, "CodeBlob::_relocation_size") \
	X(nmethod_bytes,          true,  "sizeof nmethod") \
	X(nmethod_method,         true,  "nmethod::_method|CompiledMethod::_method") \
	X(nmethod_compile_id,     true,  "nmethod::_compile_id") \
	X(nmethod_entry_bci,      true,  "nmethod::_entry_bci") \
	X(nmethod_osr_entry,      true,  "nmethod::_osr_entry_point") \
	X(nmethod_entry,          false, "nmethod::_verified_entry_point") \
	X(nmethod_entry_offset,   false, "nmethod::_verified_entry_offset") \
	X(nmethod_stub_offset,    true,  "nmethod::_stub_offset") \
	X(nmethod_original_pc,    true,  "nmethod::_orig_pc_offset") \
	X(nmethod_oops_offset,    false, "nmethod::_oops_offset") \
	X(nmethod_metadata,       false, "nmethod::_metadata_offset") \
	X(nmethod_immutable,      false, "nmethod::_immutable_data") \
	X(nmethod_scopes_begin,   false, "CompiledMethod::_scopes_data_begin") \
	X(nmethod_scopes_offset,  false, "nmethod::_scopes_data_offset") \
	X(nmethod_pcs_offset,     true,  "nmethod::_scopes_pcs_offset") \
	X(nmethod_dependencies,   false, "nmethod::_dependencies_offset") \
	X(narrow_oop_location,    true,  "const Location::narrowoop") \
	X(pc_desc_bytes,          true,  "sizeof PcDesc") \
	X(pc_desc_offset,         true,  "PcDesc::_pc_offset") \
	X(pc_desc_scope,          true,  "PcDesc::_scope_decode_offset") \
	\
	X(method_const,           true,  "Method::_constMethod") \
	X(method_access,          true,  "Method::_access_flags") \
	X(const_bytes,            true,  "sizeof ConstMethod") \
	X(const_pool,             true,  "ConstMethod::_constants") \
	X(const_words,            true,  "ConstMethod::_constMethod_size") \
	X(const_flags,            true,  "ConstMethod::_flags|ConstMethod::_flags._flags") \
	X(const_code_size,        true,  "ConstMethod::_code_size") \
	X(const_name,             true,  "ConstMethod::_name_index") \
	X(const_signature,        false, "ConstMethod::_signature_index") \
	X(has_line_numbers,       true,  "const ConstMethod::_has_linenumber_table|const ConstMethodFlags::_misc_has_linenumber_table") \
	X(pool_bytes,             true,  "sizeof ConstantPool") \
	X(pool_holder,            true,  "ConstantPool::_pool_holder") \
	X(pool_length,            true,  "ConstantPool::_length") \
	X(pool_classes,           false, "ConstantPool::_resolved_klasses") \
	X(pool_cache,             false, "ConstantPool::_cache") \
	X(cache_bytes,            false, "sizeof ConstantPoolCache") \
	X(cache_entry_bytes,      false, "sizeof ConstantPoolCacheEntry") \
	X(cache_entry_indices,    false, "ConstantPoolCacheEntry::_indices") \
	X(cache_methods,          false, "ConstantPoolCache::_resolved_method_entries") \
	X(method_entry_bytes,     false, "sizeof ResolvedMethodEntry") \
	X(method_entry_index,     false, "ResolvedMethodEntry::_cpool_index") \
	X(pool_source_file,       false, "ConstantPool::_source_file_name_index") \
	X(class_source_file,      false, "InstanceKlass::_source_file_name_index") \
	X(class_name,             true,  "Klass::_name") \
	X(class_super,            true,  "Klass::_super") \
	X(class_mirror,           true,  "Klass::_java_mirror") \
	X(class_layout_helper,    true,  "Klass::_layout_helper") \
	X(class_loader,           false, "Klass::_class_loader_data") \
	X(class_next_of_loader,   false, "Klass::_next_link") \
	X(class_first_subclass,   false, "Klass::_subklass") \
	X(class_next_sibling,     false, "Klass::_next_sibling") \
	X(loader_classes,         false, "ClassLoaderData::_klasses") \
	X(class_pool,             true,  "InstanceKlass::_constants") \
	X(class_methods,          false, "InstanceKlass::_methods") \
	X(class_fields,           false, "InstanceKlass::_fields") \
	X(class_field_count,      false, "InstanceKlass::_java_fields_count") \
	X(class_field_stream,     false, "InstanceKlass::_fieldinfo_stream") \
	X(field_is_initialized,   false, "const FieldInfo::FieldFlags::_ff_initialized") \
	X(field_is_generic,       false, "const FieldInfo::FieldFlags::_ff_generic") \
	X(field_is_contended,     false, "const FieldInfo::FieldFlags::_ff_contended") \
	X(field_is_flat,          false, "const FieldInfo::FieldFlags::_ff_flat") \
	X(field_has_null_marker,  false, "const FieldInfo::FieldFlags::_ff_null_marker") \
	X(class_init_state,       false, "InstanceKlass::_init_state") \
	X(class_init_thread,      false, "InstanceKlass::_init_thread") \
	X(being_initialized,      false, "const InstanceKlass::being_initialized") \
	X(fully_initialized,      false, "const InstanceKlass::fully_initialized") \
	X(thread_class_at,        false, VMSTRUCTS_CLASS("Thread")) \
	X(string_class_at,        false, VMSTRUCTS_CLASS("String")) \
	X(symbol_length,          true,  "Symbol::_length") \
	X(symbol_body,            true,  "Symbol::_body") \
	X(vm_symbols_at,          false, "Symbol::_vm_symbols[0]") \
	\
	X(java_heap_at,           true,  "Universe::_collectedHeap") \
	X(java_heap_collections,  false, "CollectedHeap::_total_collections") \
	X(java_heap_in_gc_pause,  false, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active") \
	\
	X(thread_list_at,         false, "Threads::_thread_list") \
	X(thread_count_at,        false, "Threads::_number_of_threads") \
	X(thread_next,            false, "JavaThread::_next") \
	X(thread_array_at,        false, "ThreadsSMRSupport::_java_thread_list") \
	X(thread_array_length,    false, "ThreadsList::_length") \
	X(thread_array_data,      false, "ThreadsList::_threads") \
	X(thread_bytes,           false, "sizeof JavaThread") \
	X(thread_state,           true,  "JavaThread::_thread_state") \
	X(state_in_native,        true,  "const _thread_in_native") \
	X(state_in_vm,            true,  "const _thread_in_vm") \
	X(state_in_java,          true,  "const _thread_in_Java") \
	X(state_blocked,          true,  "const _thread_blocked") \
	X(state_leaving_java,     false, "const _thread_in_Java_trans") \
	X(thread_anchor,          true,  "JavaThread::_anchor") \
	X(thread_stack_base,      true,  "JavaThread::_stack_base|Thread::_stack_base") \
	X(thread_stack_size,      true,  "JavaThread::_stack_size|Thread::_stack_size") \
	X(thread_lock_stack,      false, "JavaThread::_lock_stack") \
	X(lock_stack_top,         false, "LockStack::_top") \
	X(lock_stack_base,        false, "LockStack::_base[0]") \
	X(thread_object,          true,  "JavaThread::_threadObj") \
	X(thread_virtual,         false, "JavaThread::_vthread") \
	X(thread_os,              true,  "JavaThread::_osthread|Thread::_osthread") \
	X(thread_pending_monitor, true,  "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor") \
	X(thread_waiting_monitor, true,  "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor") \
	X(os_thread_id,           true,  "OSThread::_thread_id") \
	X(anchor_sp,              true,  "JavaFrameAnchor::_last_Java_sp") \
	X(anchor_pc,              true,  "JavaFrameAnchor::_last_Java_pc") \
	X(anchor_fp,              true,  "JavaFrameAnchor::_last_Java_fp") \
	X(monitor_object,         true,  "ObjectMonitor::_object") \
	X(monitor_owner,          true,  "ObjectMonitor::_owner")
/* clang-format on */

/* No structure that jdiag reads is larger than this, so no valid offset is either. */
#define LAYOUT_MAX_OFFSET 4096

struct layout {
#define X(name, ...) uint64_t name;
	LAYOUT_LIST(X)
#undef X
	int major; /* the Java release, for the few things that HotSpot does not describe */
	const char *unknown; /* after a failure: the name of the missing or unexpected entry */
};

/* Looks up every entry, and sets `unknown` if a required one is missing. */
void layout_fill(struct layout *layout, const struct vmstructs *vmstructs);

/* Fails if a required entry is missing, or if the entries match no known JDK's layout. */
bool layout_read(struct layout *layout, const struct vmstructs *vmstructs, int major);

static inline bool layout_has(uint64_t value)
{
	return value != VMSTRUCTS_ABSENT;
}

#endif
