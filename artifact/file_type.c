#include "artifact/file_type.h"

#include "artifact/envelope.h"
#include "artifact/tar.h"
#include "core/encoding.h"
#include "core/secret.h"
#include "core/span.h"
#include "formats/hprof/reader.h"
#include "formats/jfr/jfr.h"
#include "formats/pprof/pprof.h"
#include "formats/threaddump/threaddump.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define NEXT_HEAP "analyse it with: jdiag report FILE; or scrub it with: jdiag redact FILE -o FILE"
#define NEXT_ENCRYPTED_HEAP                                                                        \
	"analyse it with: jdiag report FILE; or decrypt it with: jdiag extract FILE -o DIR"
#define NEXT_UNPACK "unpack it, and give the files in it"
#define NEXT_PLAIN "if its lines are escaped or quoted, export them as plain text"
#define NEXT_DUMP "take a thread dump with: jdiag threaddump PID"

static const struct {
	const char *bytes;
	size_t count;
	const char *name;
	const char *next;
} magics[] = {
	{MAGIC("PK\3\4"), "a zip or jar file", NEXT_UNPACK},
	{MAGIC("\xfd"
	       "7zXZ"),
	 "compressed with xz", NEXT_UNPACK},
	{MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", NEXT_UNPACK},
	{MAGIC("\x04\x22\x4d\x18"), "compressed with lz4", NEXT_UNPACK},
	{MAGIC("BZh"), "compressed with bzip2", NEXT_UNPACK},
	{MAGIC("7z\xbc\xaf"), "a 7z archive", NEXT_UNPACK},
	{MAGIC("\x1f\x8b"), "gzipped twice", NEXT_UNPACK},
	{MAGIC("\177ELF"), "a program or a core dump", NULL},
	{MAGIC("\xca\xfe\xba\xbe"), "a Java class", NULL},
	{MAGIC("PERFILE2"), "perf's data", "fold it with: perf script | stackcollapse-perf.pl"},
	{MAGIC("%PDF-"), "a PDF document", NULL},
	{MAGIC("{\\rtf"), "an RTF document", "save it as plain text"},
	{MAGIC("\x89PNG"), "an image", NULL},
	{MAGIC("\xff\xd8\xff"), "an image", NULL},
	{MAGIC("\xff\xfe\0\0"), "text in UTF-32", "save it as UTF-8"},
	{MAGIC("\0\0\xfe\xff"), "text in UTF-32", "save it as UTF-8"},
};

/* Tried in this order. They are only hints: a log that contains a thread dump can match too. */
static const struct {
	const char *text;
	bool at_start;
	const char *name;
	const char *next;
} text_markers[] = {
	{"YWdlLWVuY3J5cHRpb24", true, "an age file in base64; decode it with 'base64 -d'", NULL},
	{"manifest.json", true, "the start of a tar that is cut off", NULL},
	{"age1", true, "a public key", NULL},
	{"age-encryption.org/v1", false,
	 "an age file with other output before it; do not send standard error to the same file",
	 NULL},
	{"1TISIGINFO", false, "a javacore of OpenJ9", "give the output of its jstack"},
	{"A fatal error has been detected by the Java Runtime", false, "a JVM's crash log", NULL},
	{"Unable to open socket file", false, "the error of a jstack that failed", NEXT_DUMP},
	{"AttachNotSupportedException", false, "the error of a jstack that failed", NEXT_DUMP},
	{"Full thread dump", false, "a thread dump within other text", NEXT_PLAIN},
	{"Found one Java-level deadlock", false, "only the deadlock report of a thread dump",
	 "give the threads before it too"},
	{"#instances", false, "a class histogram", NULL},
	{"[gc", false, "a GC log", NULL},
	{"[GC ", false, "a GC log", NULL},
	{"--- Execution profile ---", false, "async-profiler's summary",
	 "run it with -o collapsed"},
	{"{", true, "JSON", NULL},
	{"[{", true, "JSON", NULL},
	{"[\n", true, "JSON", NULL},
	{"<", true, "HTML or XML", "if it is a flame graph, give the stacks that it was made from"},
	{"\tat ", false, "a log with stack traces", NEXT_DUMP},
};

static struct file_type detect_text_type(const struct buffer *text)
{
	struct span whole = span_over(buffer_text(text), text->length);
	if (envelope_recognise(whole.at, text->length))
		return (struct file_type){FILE_UNSUPPORTED,
					  "an age file that was saved as text, as PowerShell's > "
					  "does; copy it again as binary",
					  NULL};
	if (jfr_recognise(whole.at, text->length) || hprof_recognise(whole.at, text->length))
		return (struct file_type){FILE_UNSUPPORTED,
					  "a JFR recording or a heap dump that was saved as text",
					  "copy it again as binary"};
	if (threaddump_is_text(whole.at, text->length))
		return (struct file_type){FILE_UNDETERMINED, "a thread dump", NEXT_PLAIN};
	/* jhsdb's thread headers can look like jstack's, but its frames have another format. */
	if (span_search(whole, "Debugger attached successfully."))
		return (struct file_type){
			FILE_UNSUPPORTED, "the output of jhsdb or of jstack -F",
			"take a thread dump with: jdiag threaddump PID --outside"};
	for (size_t i = 0; i < COUNT_OF(text_markers); i++)
		if (text_markers[i].at_start ? span_starts_with(whole, text_markers[i].text)
					     : span_search(whole, text_markers[i].text) != NULL)
			return (struct file_type){FILE_UNDETERMINED, text_markers[i].name,
						  text_markers[i].next};
	if (age_text_is_secret(whole.at))
		return (struct file_type){FILE_UNDETERMINED, "a secret key, which goes after -i",
					  NULL};
	return (struct file_type){FILE_UNDETERMINED,
				  span_find(whole, 0) ? "binary data of another kind" : "text",
				  NULL};
}

struct file_type file_type_detect(const struct buffer *head)
{
	if (jfr_recognise(head->data, head->length))
		return (struct file_type){FILE_JFR, "a JFR recording", NULL};
	if (hprof_recognise(head->data, head->length))
		return (struct file_type){FILE_HEAP_DUMP, "a heap dump", NEXT_HEAP};
	if (envelope_holds_heap(head->data, head->length))
		return (struct file_type){FILE_ENCRYPTED_HEAP_DUMP, "an encrypted heap dump",
					  NEXT_ENCRYPTED_HEAP};
	if (envelope_recognise(head->data, head->length) || tar_recognise(head->data, head->length))
		return (struct file_type){FILE_ARTIFACT, "an artifact", NULL};
	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (head->length >= magics[i].count &&
		    memcmp(head->data, magics[i].bytes, magics[i].count) == 0)
			return (struct file_type){FILE_UNSUPPORTED, magics[i].name, magics[i].next};
	if (pprof_recognise(head->data, head->length))
		return (struct file_type){FILE_UNDETERMINED, "a pprof profile", NULL};
	AUTO_BUFFER struct buffer text = secret_buffer();
	encoding_append_utf8(&text, head->data, head->length);
	return detect_text_type(&text);
}
