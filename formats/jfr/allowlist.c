#include "formats/jfr/allowlist.h"

#include "core/cleanup.h"

#define SETTING_MAX_DIGITS 4 /* apart from zeros at the end */

/*
 * Each name in `types` follows `prefix`. In `fields`, NAME=KIND gives the kind of a text field, and
 * * means every field. The JDK's types keep all their numbers. Other types keep only the numeric
 * fields that are listed by name.
 */
static const struct {
	const char *prefix;
	const char *types;
	const char *fields; /* NULL drops the type's events */
} rows[] = {
	{"jdk.",
	 "InitialEnvironmentVariable InitialSecurityProperty InitialSystemProperty ProcessStart "
	 "SecurityPropertyModification SystemProcess ThreadDump TLSHandshake X509Certificate "
	 "X509Validation",
	 NULL},
	{"profiler.", "Log ProcessSample", NULL},
	{"datadog.", "SmapEntry", NULL},

	{"java.lang.", "Class", "name=class"},
	{"java.lang.", "Thread", "osName=thread_name javaName=thread_name"},
	{"jdk.types.", "ThreadGroup", "name=thread_name"},
	{"jdk.types.", "ClassLoader", "name=dump_phrase"},
	{"jdk.types.", "Package", "name=class"},
	{"jdk.types.", "Module", "name=module version=version location=path"},
	{"jdk.types.", "Method CalleeMethod OldObjectField",
	 "type=class name=method descriptor=descriptor"},
	{"jdk.types.",
	 "CopyFailed G1EvacuationStatistics MetaspaceSizes NetworkInterfaceName ObjectSpace "
	 "OldObject OldObjectArray OldObjectGcRoot Reference StackFrame StackTrace Symbol "
	 "VirtualSpace",
	 ""},
	/* Enumerations whose values are fixed in HotSpot. */
	{"jdk.types.",
	 "Bytecode CodeBlobType CompilerPhaseType CompilerType DeoptimizationAction "
	 "DeoptimizationReason FlagValueOrigin FrameType G1HeapRegionType G1YCType GCCause GCName "
	 "GCThresholdUpdater GCWhen InflateCause MetadataType MetaspaceObjectType NarrowOopMode "
	 "NMTType OldObjectRootSystem OldObjectRootType ReferenceType ShenandoahHeapRegionState "
	 "ThreadState VMOperationType VMThreadState ZPageTypeType ZStatisticsCounterType "
	 "ZStatisticsSamplerType",
	 "*=symbol"},

	{"jdk.",
	 "ActiveRecording AllocationRequiringGC BiasedLockClassRevocation BiasedLockRevocation "
	 "BiasedLockSelfRevocation ClassDefine ClassLoad ClassLoaderStatistics "
	 "ClassLoadingStatistics ClassRedefinition ClassUnload CodeCacheConfiguration "
	 "CodeCacheFull "
	 "CodeCacheStatistics CodeSweeperConfiguration CodeSweeperStatistics Compilation "
	 "CompilationFailure CompilerConfiguration CompilerPhase CompilerQueueUtilization "
	 "CompilerStatistics ConcurrentModeFailure ContainerCPUThrottling ContainerCPUUsage "
	 "ContainerIOUsage ContainerMemoryUsage ContinuationFreeze ContinuationFreezeFast "
	 "ContinuationFreezeSlow ContinuationThaw ContinuationThawFast ContinuationThawSlow "
	 "CPUInformation CPULoad CPUTimeSample CPUTimeSamplesLost CPUTimeStampCounter DataLoss "
	 "Deoptimization DeprecatedInvocation DirectBufferStatistics DumpReason EvacuationFailed "
	 "EvacuationInformation ExceptionStatistics ExecuteVMOperation ExecutionSample Flush "
	 "G1AdaptiveIHOP G1BasicIHOP G1EvacuationOldStatistics G1EvacuationYoungStatistics "
	 "G1GarbageCollection G1HeapRegionInformation G1HeapRegionTypeChange G1HeapSummary G1MMU "
	 "GarbageCollection GCConfiguration GCCPUTime GCHeapConfiguration GCHeapMemoryUsage "
	 "GCHeapSummary GCLocker GCReferenceStatistics GCSurvivorConfiguration GCTLABConfiguration "
	 "JavaMonitorDeflate JavaMonitorEnter JavaMonitorInflate JavaMonitorNotify "
	 "JavaMonitorStatistics JavaMonitorWait JavaThreadStatistics JITRestart "
	 "LoaderConstraintsTableStatistics MetaspaceAllocationFailure "
	 "MetaspaceChunkFreeListSummary "
	 "MetaspaceGCThreshold MetaspaceOOM MetaspaceSummary MethodTiming MethodTrace ModuleExport "
	 "ModuleRequire NativeMemoryUsage NativeMemoryUsageTotal NativeMethodSample "
	 "NetworkUtilization ObjectAllocationInNewTLAB ObjectAllocationOutsideTLAB "
	 "ObjectAllocationSample ObjectCount ObjectCountAfterGC OldGarbageCollection "
	 "OldObjectSample OSInformation ParallelOldGarbageCollection PhysicalMemory "
	 "PlaceholderTableStatistics PromoteObjectInNewPLAB PromoteObjectOutsidePLAB "
	 "PromotionFailed ProtectionDomainCacheTableStatistics PSHeapSummary RedefineClasses "
	 "ReservedStackActivation ResidentSetSize RetransformClasses SafepointBegin "
	 "SafepointCleanup SafepointEnd SafepointLatency SafepointStateSynchronization "
	 "SafepointWaitBlocked ShenandoahEvacuationInformation ShenandoahHeapRegionInformation "
	 "ShenandoahHeapRegionStateChange Shutdown StringTableStatistics SwapSpace SweepCodeCache "
	 "SymbolTableStatistics SyncOnValueBasedClass SystemGC TenuringDistribution "
	 "ThreadAllocationStatistics ThreadContextSwitchRate ThreadCPULoad ThreadEnd ThreadPark "
	 "ThreadSleep ThreadStart VirtualThreadEnd VirtualThreadStart YoungGarbageCollection "
	 "YoungGenerationConfiguration ZAllocationStall ZOldGarbageCollection ZPageAllocation "
	 "ZRelocationSet ZRelocationSetGroup ZStatisticsCounter ZStatisticsSampler ZUncommit "
	 "ZUnmap "
	 "ZYoungGarbageCollection",
	 ""},
	{"jdk.",
	 "BooleanFlag BooleanFlagChanged DoubleFlag DoubleFlagChanged GCHeapMemoryPoolUsage "
	 "GCPhaseConcurrent GCPhaseConcurrentLevel1 GCPhaseConcurrentLevel2 GCPhaseParallel "
	 "GCPhasePause GCPhasePauseLevel1 GCPhasePauseLevel2 GCPhasePauseLevel3 GCPhasePauseLevel4 "
	 "IntFlag IntFlagChanged LongFlag LongFlagChanged SafepointCleanupTask StringFlag "
	 "StringFlagChanged UnsignedIntFlag UnsignedIntFlagChanged UnsignedLongFlag "
	 "UnsignedLongFlagChanged VirtualizationInformation ZThreadPhase",
	 "name=symbol value=message oldValue=message newValue=message"},
	{"jdk.",
	 "CompilerInlining Deserialization JavaErrorThrow JavaExceptionThrow "
	 "SerializationMisdeclaration VirtualThreadSubmitFailed",
	 "message=message exceptionMessage=message filterStatus=dump_phrase"},
	{"jdk.",
	 "FileForce FileRead FileWrite FinalizerStatistics HeapDump JavaAgent NativeAgent "
	 "NativeLibrary NativeLibraryLoad NativeLibraryUnload",
	 "path=path name=path codeSource=path destination=path options=message "
	 "errorMessage=message"},
	{"jdk.", "SocketRead SocketWrite", "host=host address=host"},
	{"jdk.", "ActiveSetting", "name=setting value=setting"},
	{"jdk.", "ContainerConfiguration", "containerType=setting"},
	{"jdk.", "VirtualThreadPinned", "blockingOperation=symbol pinnedReason=dump_phrase"},
	/*
	 * The arguments are joined with spaces, and a secret can contain spaces, so they cannot be
	 * split safely.
	 */
	{"jdk.", "JVMInformation",
	 "jvmName=version jvmVersion=banner jvmArguments=message jvmFlags=message "
	 "javaArguments=message"},

	{"profiler.", "LiveObject WallClockSample",
	 "samples timeSpan allocationSize allocationTime"},
	{"datadog.", "ExecutionSample HeapLiveObject MethodSample ObjectSample", "weight size age"},
	{"datadog.", "DatadogProfilerConfig", "cpuInterval wallInterval"},
	{"datadog.", "ExceptionCount ExceptionSample", "type=class message=message count"},
};

static const char setting_words[] =
	"alloc beginChunk cgroupv1 cgroupv2 chunksize chunktime cpu ctimer cutoff enabled endChunk "
	"engine event everyChunk false filter forRemoval infinity interval itimer jstackdepth "
	"level live lock off period stackTrace threshold throttle true version wall";
static const char setting_units[] = "ns us ms s m h d /s";

struct jfr_allowlist_entry jfr_allowlist_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct span rest = span_of(name);
		if (!span_take(&rest, rows[i].prefix) || !span_is_in_word_list(rest, rows[i].types))
			continue;
		if (!rows[i].fields)
			return (struct jfr_allowlist_entry){JFR_TYPE_DROPPED, false, ""};
		bool is_of_the_jdk = *rows[i].prefix == 'j';
		return (struct jfr_allowlist_entry){JFR_TYPE_LISTED, is_of_the_jdk, rows[i].fields};
	}
	return (struct jfr_allowlist_entry){JFR_TYPE_UNLISTED, false, ""};
}

static uint32_t kind_named(struct span name)
{
	static const char *const others[] = {"descriptor", "setting", "banner"};
	for (uint32_t kind = 0; kind < TEXT_KIND_COUNT; kind++)
		if (span_equals(name, kind < STRING_KIND_COUNT ? string_kind_name(kind)
							       : others[kind - STRING_KIND_COUNT]))
			return kind;
	return STRING_EVENT_TEXT;
}

uint32_t jfr_allowlist_text_kind(const struct jfr_allowlist_entry *type, const char *field)
{
	for (struct span rest = span_of(type->fields); !span_is_empty(rest);) {
		struct span entry = span_take_until(&rest, ' '),
			    name = span_take_until(&entry, '=');
		if (span_equals(name, field) || span_equals(name, "*"))
			return kind_named(entry);
	}
	return STRING_EVENT_TEXT;
}

bool jfr_allowlist_keeps_number(const struct jfr_allowlist_entry *type, const char *field)
{
	return type->keeps_numbers || span_is_in_word_list(span_of(field), type->fields);
}

bool jfr_allowlist_has_setting(struct span text)
{
	struct span unit = text;
	uint64_t number;
	if (!span_take_number(&unit, 10, &number))
		return span_is_in_word_list(text, setting_words);
	struct span digits = {text.at, unit.at};
	while (span_take_last(&digits, "0"))
		;
	span_take(&unit, " ");
	bool is_round = span_length(digits) <= SETTING_MAX_DIGITS || !(number & (number - 1));
	return is_round && (span_is_empty(unit) || span_is_in_word_list(unit, setting_units));
}
