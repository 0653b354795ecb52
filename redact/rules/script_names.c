#include "redact/rules/script_names.h"

#include <ctype.h>
#include <strings.h>

#include "redact/rules/words.h"

#define MAX_ORIGINS (4 * STRINGS_MAX_ROWS)
#define SHARED_WORD_MIN_LETTERS 3

enum origin_flag {
	ORIGIN_DECLARED = 1 << 0,    /* a class from source code; a file that is named after one */
	ORIGIN_FILE = 1 << 1,	     /* a class that is named after a file */
	ORIGIN_DIRECTORIES = 1 << 2, /* ...and its package after that file's directories */
};

struct origin {
	uint64_t hash;
	uint32_t flags;
};

enum place {
	LOCATION_UNNAMED_PACKAGE = 1 << 0,
	LOCATION_ANY_PACKAGE = 1 << 1, /* one that the script declares */
	LOCATION_DIRECTORIES = 1 << 2, /* "srv.tenants.acme" for /srv/tenants/acme.rb */
};

/* Engines that give a script no package of their own, by the package of their runtime. */
static const struct engine {
	const char *package;
	unsigned locations;
} engines[] = {
	{"groovy.lang.", LOCATION_UNNAMED_PACKAGE | LOCATION_ANY_PACKAGE},
	{"org.codehaus.groovy.", LOCATION_UNNAMED_PACKAGE | LOCATION_ANY_PACKAGE},
	{"kotlin.script.", LOCATION_UNNAMED_PACKAGE},
	{"org.jetbrains.kotlin.", LOCATION_UNNAMED_PACKAGE},
	{"com.sun.org.apache.xalan.internal.xsltc.", LOCATION_UNNAMED_PACKAGE}, /* of JDK 8 */
	{"org.apache.xalan.xsltc.", LOCATION_UNNAMED_PACKAGE},
	{"org.jruby.", LOCATION_UNNAMED_PACKAGE | LOCATION_DIRECTORIES},
	{"org.python.", LOCATION_UNNAMED_PACKAGE | LOCATION_DIRECTORIES},
};

/*
 * Every class in these packages is named after a file: XSLT, Rhino, Jython and four JSP compilers.
 */
static const char *const script_packages[] = {
	"die.verwandlung.",
	"org.mozilla.javascript.gen.",
	"org.python.proxies.",
	"org.apache.jsp.",
	"jsp_servlet.",
	"com.ibm._jsp.",
	"_jsp.",
};

static const char *const page_endings[] = {"_jsp", "_jspx", "_tag", "_tagx"};

/* In these languages a programmer declares each class, and a compiler is run before deployment. */
static const char *const declaring_endings[] = {".java", ".kt", ".scala", ".aj", ".clj", ".cljc"};

/* "pkg.sub.Outer$Inner/0x7f00[]" */
struct class_name {
	struct span package; /* "pkg.sub." */
	struct span outer;   /* "Outer" */
	struct span nested;  /* "$Inner" */
};

struct marker {
	const struct script_names *scripts;
	const char *text;
	bool *marks;
	bool any;
};

static bool take_one_ending(struct span *text, const char *const *endings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (span_take_last(text, endings[i]))
			return true;
	return false;
}

/* HotSpot, JVMTI and JFR each have their own separator before a hidden class's number. */
static bool begins_number(struct span rest)
{
	if (*rest.at == '+')
		return span_starts_with(rest, "+0x");
	return (*rest.at == '.' || *rest.at == '/') && span_length(rest) > 1 &&
	       isdigit((unsigned char)rest.at[1]);
}

static struct class_name split_class(struct span text)
{
	while (span_length(text) > 1 && text.end[-1] == ']' && text.end[-2] == '[')
		text.end -= strlen("[]");
	const char *at = text.at, *simple = text.at, *dollar = NULL;
	for (; at < text.end; at++) {
		if (*at >= '0') /* all the separators come before it */
			continue;
		if (begins_number((struct span){at, text.end}))
			break;
		if (*at == '.' && !dollar)
			simple = at + 1;
		else if (*at == '$' && !dollar && at > simple)
			dollar = at;
	}
	dollar = dollar ? dollar : at;
	return (struct class_name){{text.at, simple}, {simple, dollar}, {dollar, at}};
}

static struct span top_level(struct class_name name)
{
	return (struct span){name.package.at, name.outer.end};
}

/* Whether the name breaks the convention for classes, as "pkg.acme" and "pkg.Acme-rules" do. */
static bool is_like_a_file(struct span outer)
{
	return !span_is_empty(outer) && *outer.at != '$' &&
	       (!isupper((unsigned char)*outer.at) || span_find(outer, '-'));
}

static struct origin key_of(enum string_kind kind, struct span text)
{
	return (struct origin){.hash = table_hash(text.at, span_length(text)) + kind};
}

static void record_origin(struct script_names *scripts, enum string_kind kind, struct span text,
			  uint32_t flags)
{
	struct origin key = key_of(kind, text);
	struct origin *origin = table_row(&scripts->origins, table_intern(&scripts->origins, &key));
	if (origin)
		origin->flags |= flags;
}

static uint32_t origin_of(const struct script_names *scripts, enum string_kind kind,
			  struct span text)
{
	struct origin key = key_of(kind, text);
	const struct origin *origin =
		table_row(&scripts->origins, table_find(&scripts->origins, &key));
	return origin ? origin->flags : 0;
}

static const struct engine *engine_of(struct span class)
{
	for (size_t i = 0; i < COUNT_OF(engines); i++)
		if (*class.at == *engines[i].package && span_starts_with(class, engines[i].package))
			return &engines[i];
	return NULL;
}

/* Engines change the case and the punctuation of a name, but keep its words. */
static bool shares_a_word(struct span words, struct span name)
{
	for (bool is_first = true; !span_is_empty(words);) {
		if (pseudonym_take(&words))
			continue;
		struct span word = take_word(&words);
		size_t length = span_length(word);
		if (!length) {
			words.at++;
			continue;
		}
		for (const char *at = name.at; at + length <= name.end; at++)
			if ((length >= SHARED_WORD_MIN_LETTERS || (is_first && at == name.at)) &&
			    strncasecmp(at, word.at, length) == 0)
				return true;
		is_first = false;
	}
	return false;
}

static bool has_segment(struct span class, struct span segment)
{
	while (!span_is_empty(class)) {
		struct span own = span_take_until(&class, '.');
		if (span_length(own) == span_length(segment) &&
		    memcmp(own.at, segment.at, span_length(own)) == 0)
			return true;
	}
	return false;
}

static void learn_source(struct script_names *scripts, struct span class, struct span method,
			 struct span path)
{
	const char *slash = span_find_last(path, '/'), *dot = span_find_last(path, '.');
	struct span file = {slash ? slash + 1 : path.at, path.end}, stem = {file.at, dot};
	if (!dot || dot <= file.at)
		return;
	struct class_name name = split_class(class);
	struct span extension = {dot, file.end};
	bool is_groovy = span_equals(extension, ".groovy");
	if ((is_groovy || span_equals(extension, ".clj")) && has_segment(top_level(name), stem))
		record_origin(scripts, STRING_SOURCE_FILE, path, ORIGIN_DECLARED);
	if (span_is_one_of(extension, declaring_endings, COUNT_OF(declaring_endings))) {
		if (span_is_empty(name.package) || is_like_a_file(name.outer))
			record_origin(scripts, STRING_CLASS, top_level(name), ORIGIN_DECLARED);
		return;
	}

	/* Groovy has both: the body of a script is the method `run` of a class named after it. */
	bool is_script = !is_groovy || slash || span_equals(method, "run");
	if (is_script && shares_a_word(stem, name.outer) &&
	    !allowlist_is_open_source(scripts->allowlist, class))
		record_origin(scripts, STRING_CLASS, top_level(name),
			      shares_a_word(name.package, (struct span){path.at, file.at})
				      ? ORIGIN_FILE | ORIGIN_DIRECTORIES
				      : ORIGIN_FILE);
}

static void learn_class(struct script_names *scripts, struct span class)
{
	if (is_descriptor(class))
		return;
	const struct engine *engine = engine_of(class);
	scripts->locations |= engine ? engine->locations : 0;
	struct class_name name = split_class(class);
	if (span_starts_with(name.nested, "$_run_closure") &&
	    !allowlist_is_open_source(scripts->allowlist, class))
		record_origin(scripts, STRING_CLASS, top_level(name), ORIGIN_FILE);

	/* In a JFR recording, package names have the same string kind as class names. */
	else if (!is_like_a_file(name.outer) && span_take_last(&name.package, "."))
		record_origin(scripts, STRING_CLASS, name.package, ORIGIN_DECLARED);
}

static void mark(struct marker *marker, struct span piece)
{
	if (span_is_empty(piece) ||
	    vocabulary_find(marker->scripts->allowlist->listed, piece) & WORD_SITE)
		return;
	if (marker->marks)
		memset(marker->marks + (piece.at - marker->text), true, span_length(piece));
	marker->any = true;
}

static void mark_script(struct marker *marker, struct span directories, struct span outer)
{
	while (!span_is_empty(directories))
		mark(marker, span_take_until(&directories, '.'));
	take_one_ending(&outer, page_endings, COUNT_OF(page_endings));
	mark(marker, outer);
}

/* "$NAME" or "$Recompilation$2$41AA$NAME$cu1$restOf", where "41AA" is a place and a signature. */
static void mark_nashorn(struct marker *marker, struct span rest)
{
	uint64_t number;
	span_take_last(&rest, "$restOf");
	struct span without_unit = {rest.at, final_digits(rest).at};
	if (span_take_last(&without_unit, "$cu") && !span_is_empty(without_unit))
		rest = without_unit;
	if (span_take(&rest, "$Recompilation$") && span_take_number(&rest, 10, &number)) {
		struct span ahead = rest;
		if (span_take(&ahead, "$") && span_take_number(&ahead, 10, &number)) {
			while (!span_is_empty(ahead) && strchr("ADIJZ", *ahead.at))
				ahead.at++;
			rest = span_starts_with(ahead, "$") ? ahead : rest;
		}
	}
	span_take(&rest, "$");
	if (!span_equals(rest, "\\^eval\\_")) /* "<eval>" */
		mark(marker, rest);
}

/* Guesses from the class's package, and from the engines that were seen in the capture. */
static uint32_t origin_by_place(const struct script_names *scripts, struct class_name name)
{
	struct span class = top_level(name);
	if (span_is_empty(name.package))
		return scripts->locations & LOCATION_UNNAMED_PACKAGE && !is_primitive(class) &&
				       !span_starts_with(class, "$Proxy")
			       ? ORIGIN_FILE
			       : 0;
	if (!(scripts->locations & (LOCATION_DIRECTORIES | LOCATION_ANY_PACKAGE)) ||
	    !is_like_a_file(name.outer) || engine_of(class) ||
	    allowlist_is_open_source(scripts->allowlist, class))
		return 0;
	return scripts->locations & LOCATION_DIRECTORIES ? ORIGIN_FILE | ORIGIN_DIRECTORIES
							 : ORIGIN_FILE;
}

static void mark_class(struct marker *marker, struct span text)
{
	struct class_name name = split_class(text);
	struct span class = top_level(name), directories = name.package, outer = name.outer;
	if (span_equals(outer, "Script") &&
	    span_take_last(&class, ".nashorn.internal.scripts.Script")) {
		mark_nashorn(marker, name.nested);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(script_packages); i++) {
		if (!span_is_empty(directories) && *directories.at == *script_packages[i] &&
		    span_take(&directories, script_packages[i])) {
			mark_script(marker, directories, name.outer);
			return;
		}
	}
	uint32_t origin = origin_of(marker->scripts, STRING_CLASS, class);
	if (span_equals(name.nested, "$py"))
		origin = ORIGIN_FILE | ORIGIN_DIRECTORIES;
	else if (span_take_last(&outer, "_jsp"))
		origin |= ORIGIN_FILE;
	else if (!(origin & ORIGIN_DECLARED))
		origin |= origin_by_place(marker->scripts, name);
	if (origin & ORIGIN_FILE)
		mark_script(marker, origin & ORIGIN_DIRECTORIES ? directories : (struct span){0},
			    name.outer);
}

/* In an imported profile, a Java frame with unusual syntax is stored as a symbol. */
static void mark_symbol(struct marker *marker, struct span text)
{
	const char *method = span_search(text, "::");
	method = method ? method : span_find_last(text, '.');
	if (!method || !(span_find(text, '$') || span_find(text, '/')))
		return;
	char dotted[STRING_MAX_BYTES];
	struct span class = span_over(dotted, (size_t)(method - text.at));
	for (size_t i = 0; i < span_length(class); i++)
		dotted[i] = (char)(text.at[i] == '/' ? '.' : text.at[i]);
	if (span_take_last(&class, ";"))
		span_take(&class, "L");
	marker->text = dotted;
	mark_class(marker, class);
	marker->text = text.at;
}

/* Up to 9.2, JRuby names a block outside any method "RUBY$block$\=srv\|acme\,rb$0". */
static void mark_method(struct marker *marker, struct span text)
{
	const char *block = span_search(text, "RUBY$block$");
	struct span rest = {block ? block + strlen("RUBY$block$") : text.end, text.end};
	struct span scope = span_take_until(&rest, '$');
	if (span_search(scope, "\\|") || span_search(scope, "\\,"))
		mark(marker, scope);
}

/* The rule for source files keeps these, because the class normally shows the same name. */
static void mark_source_file(struct marker *marker, struct span text)
{
	struct span stem = text;
	if (span_find(text, '/'))
		return;
	if (span_take_last(&stem, ".java")) {
		if (take_one_ending(&stem, page_endings, COUNT_OF(page_endings)) ||
		    origin_of(marker->scripts, STRING_SOURCE_FILE, text) & ORIGIN_FILE)
			mark(marker, stem);
	} else if ((span_take_last(&stem, ".groovy") || span_take_last(&stem, ".clj")) &&
		   origin_of(marker->scripts, STRING_SOURCE_FILE, text) != ORIGIN_DECLARED) {
		mark(marker, stem);
	}
}

static bool hides_files(const struct script_names *scripts)
{
	return scripts->allowlist->rules[STRING_SOURCE_FILE] != RULE_KEEP;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the marker writes them */
bool script_names_mark(const struct script_names *scripts, const struct string *string, bool *marks)
{
	struct span text = span_over(string->text, string->length);
	struct marker marker = {scripts, text.at, marks, false};
	if (!hides_files(scripts))
		return false;
	if (string->kind == STRING_CLASS && is_descriptor(text))
		while (!span_is_empty(text))
			mark_class(&marker, take_described_class(&text));
	else if (string->kind == STRING_CLASS)
		mark_class(&marker, text);
	else if (string->kind == STRING_SOURCE_FILE)
		mark_source_file(&marker, text);
	else if (string->kind == STRING_SYMBOL)
		mark_symbol(&marker, text);
	if (string->kind == STRING_METHOD || string->kind == STRING_SYMBOL)
		mark_method(&marker, text);
	return marker.any;
}

/* Frames of one class mostly follow each other. */
static bool is_like_the_last(const struct frame *frames, uint32_t index)
{
	return index && frames[index].class_name == frames[index - 1].class_name &&
	       frames[index].file == frames[index - 1].file;
}

int script_names_learn(struct script_names *scripts, const struct model *model, struct error *err)
{
	if (!hides_files(scripts))
		return 0;
	const struct strings *strings = &model->strings;
	for (string_id id = 1; id < strings_count(strings); id++)
		if (strings_get(strings, id)->kind == STRING_CLASS)
			learn_class(scripts, span_of(strings_get(strings, id)->text));

	const struct frame *frames = model->frames.rows;
	for (uint32_t i = 0; i < model->frames.count; i++)
		if ((frames[i].kind == FRAME_JAVA || frames[i].kind == FRAME_CANDIDATE) &&
		    frames[i].file)
			learn_source(scripts, span_of(model_text(model, frames[i].class_name)),
				     span_of(model_text(model, frames[i].name)),
				     span_of(model_text(model, frames[i].file)));

	/* A file is as secret as any class that is named after it. */
	for (uint32_t i = 0; i < model->frames.count; i++)
		if (frames[i].file && !is_like_the_last(frames, i) &&
		    script_names_mark(scripts, strings_get(strings, frames[i].class_name), NULL))
			record_origin(scripts, STRING_SOURCE_FILE,
				      span_of(model_text(model, frames[i].file)), ORIGIN_FILE);
	return scripts->origins.overflow ? error_no_memory(err) : 0;
}

void script_names_init(struct script_names *scripts, const struct allowlist *allowlist)
{
	*scripts = (struct script_names){
		.allowlist = allowlist,
		.origins = table_of(sizeof(struct origin), sizeof(uint64_t), MAX_ORIGINS),
	};
}

void script_names_deinit(struct script_names *scripts)
{
	table_deinit(&scripts->origins);
}
