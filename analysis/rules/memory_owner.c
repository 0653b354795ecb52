#include "analysis/rules/memory_owner.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/memory/retention_names.h"
#include "analysis/rules/describe.h"

#define LISTED_RETAINERS 3
#define LONGEST_FORECAST_SECONDS 1e8

bool has_two_walks(const struct rule_context *ctx)
{
	return ctx->retainers.tree.interval_ns >= GROWTH_MIN_WALK_INTERVAL_NS;
}

bool has_trend(const struct trend *trend)
{
	return trend->points >= GROWTH_MIN_POINTS && trend->seconds >= GROWTH_MIN_SECONDS;
}

double lasting_growth(const struct trend *trend)
{
	return has_trend(trend) ? trend->lasting_per_second * trend->seconds : 0;
}

const struct retainer *first_retainer(const struct retainer_list *list)
{
	return list->count && list->rows[0].path ? &list->rows[0] : NULL;
}

const struct retainer *growing_retainer(const struct rule_context *ctx, enum resource_kind kind)
{
	const struct retainer_list *growing = &ctx->retainers.resources[kind].growing;
	for (size_t i = 0; has_two_walks(ctx) && i < growing->count; i++)
		if (growing->rows[i].path && !retainer_is_garbage(ctx, &growing->rows[i]))
			return &growing->rows[i];
	return NULL;
}

const struct retainer *main_retainer(const struct rule_context *ctx, enum resource_kind kind)
{
	const struct retainer *largest = first_retainer(&ctx->retainers.resources[kind].largest);
	return largest && largest->share >= RETAINER_DOMINANT_SHARE ? largest : NULL;
}

const struct retainer *suspected_retainer(const struct rule_context *ctx, enum resource_kind kind,
					  int64_t least_objects)
{
	bool has_growth = has_two_walks(ctx);
	const struct retainer *retainer =
		has_growth ? growing_retainer(ctx, kind) : main_retainer(ctx, kind);
	return retainer && !retainer_is_garbage(ctx, retainer) &&
			       (has_growth ? retainer->growth_objects : retainer->objects) >=
				       least_objects
		       ? retainer
		       : NULL;
}

static bool is_marker(const struct rule_context *ctx, stack_id path, const char *name)
{
	const struct frame *frame = stack_frame(ctx->classifier, path);
	return frame->kind == FRAME_MARKER &&
	       strcmp(model_text(ctx->model, frame->name), name) == 0;
}

double strongly_reachable_bytes(const struct rule_context *ctx)
{
	const struct retention_tree *tree = &ctx->retainers.tree;
	double bytes = (double)ctx->retainers.heap.total.bytes;
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct retention_node *node = retention_node(tree, i);
		if (!node->parent && is_marker(ctx, node->path, MARKER_SOFT))
			bytes -= (double)node->now[RETENTION_HEAP].bytes;
	}
	return bytes;
}

/* The child that has more than half of the node, or 0. */
static uint32_t dominant_child(const struct retention_tree *tree, uint32_t index, unsigned kind)
{
	const struct retained *all = &retention_node(tree, index)->now[kind];
	uint32_t child = retention_node(tree, index)->first_child;
	for (; child; child = retention_node(tree, child)->next_sibling) {
		const struct retained *part = &retention_node(tree, child)->now[kind];
		if (all->bytes ? part->bytes > all->bytes / 2 : part->objects > all->objects / 2)
			break;
	}
	return child;
}

/* The retainer's path, continued for as long as one child has most of it. */
static stack_id deepest_path(const struct rule_context *ctx, const struct retainer *retainer,
			     unsigned kind)
{
	const struct retention_tree *tree = &ctx->retainers.tree;
	uint32_t node = retainer->node;
	for (uint32_t child; (child = dominant_child(tree, node, kind));)
		node = child;
	return retention_node(tree, node)->path;
}

static bool is_field(const struct rule_context *ctx, stack_id step)
{
	enum frame_kind kind = stack_frame(ctx->classifier, step)->kind;
	return kind == FRAME_FIELD || kind == FRAME_STATIC_FIELD || kind == FRAME_OTHER_FIELD;
}

/* What a lambda or an inner class has captured: "arg$1", "val$task", "this$0". */
static bool is_synthetic(const struct rule_context *ctx, stack_id field)
{
	return strchr(model_text(ctx->model, stack_frame(ctx->classifier, field)->name), '$');
}

static bool is_inside_collection(const struct method_info *field)
{
	return field->roles & ROLE_COLLECTION ||
	       (field->roles & ROLE_CACHE && field->code_origin < ORIGIN_APPLICATION);
}

static bool is_other_field(const struct rule_context *ctx, stack_id step)
{
	return stack_frame(ctx->classifier, step)->kind == FRAME_OTHER_FIELD;
}

/* The step just below `field`, if it is another field that leads to the same objects; or 0. */
static stack_id other_field_of(const struct rule_context *ctx, const struct retainer *retainer,
			       stack_id field)
{
	for (stack_id at = deepest_path(ctx, retainer, RETENTION_HEAP); at;
	     at = stack_caller(ctx->classifier, at))
		if (stack_caller(ctx->classifier, at) == field)
			return is_other_field(ctx, at) ? at : 0;
	return 0;
}

/* The last field outside the JDK and libraries' collections, or else what retainer_owner says. */
static stack_id owning_field(const struct rule_context *ctx, const struct retainer *retainer)
{
	const struct classifier *classifier = ctx->classifier;
	for (stack_id at = retainer->path; at; at = stack_caller(classifier, at)) {
		const struct method_info *info = stack_method_info(classifier, at);
		if (!is_field(ctx, at) || is_other_field(ctx, at) || is_inside_collection(info))
			continue;
		bool is_in_jdk = info->code_origin <= ORIGIN_JDK;
		stack_id other =
			is_in_jdk || is_synthetic(ctx, at) ? other_field_of(ctx, retainer, at) : 0;
		if (other && stack_method_info(classifier, other)->code_origin > ORIGIN_JDK &&
		    !is_synthetic(ctx, other))
			return other;
		if (!is_in_jdk)
			return at;
	}
	return retainer_owner(ctx->model, retainer);
}

bool retainer_is_cache(const struct rule_context *ctx, const struct retainer *retainer,
		       unsigned kind)
{
	/* A cache above the owning field limits its own entries, but not what grows inside one. */
	stack_id end = kind == RETENTION_HEAP
			       ? stack_caller(ctx->classifier, owning_field(ctx, retainer))
			       : 0;
	for (stack_id at = deepest_path(ctx, retainer, kind); at && at != end;
	     at = stack_caller(ctx->classifier, at))
		if (is_marker(ctx, at, MARKER_LRU) ||
		    stack_method_info(ctx->classifier, at)->roles & ROLE_CACHE)
			return true;
	return false;
}

bool retainer_is_under(const struct rule_context *ctx, const struct retainer *retainer,
		       const char *marker)
{
	for (stack_id at = retainer->path; at; at = stack_caller(ctx->classifier, at))
		if (is_marker(ctx, at, marker))
			return true;
	return false;
}

bool retainer_is_garbage(const struct rule_context *ctx, const struct retainer *retainer)
{
	return retainer_is_under(ctx, retainer, MARKER_SOFT) ||
	       retainer_is_under(ctx, retainer, MARKER_CLEANERS);
}

static const char *class_of(const struct rule_context *ctx, stack_id stack)
{
	return model_text(ctx->model, stack_frame(ctx->classifier, stack)->class_name);
}

enum code_origin retainer_origin(const struct rule_context *ctx, const struct retainer *retainer)
{
	stack_id owner = owning_field(ctx, retainer);
	return is_field(ctx, owner) ? stack_method_info(ctx->classifier, owner)->code_origin
				    : ORIGIN_NONE;
}

/* Whether `inner` is the class `outer`, or is nested in it. */
static bool is_within_class(const char *inner, const char *outer)
{
	size_t length = strlen(outer);
	return length && strncmp(inner, outer, length) == 0 &&
	       (!inner[length] || inner[length] == '$');
}

bool stack_is_in_retainer(const struct rule_context *ctx, stack_id stack,
			  const struct retainer *retainer)
{
	const struct classifier *classifier = ctx->classifier;
	stack_id owner = owning_field(ctx, retainer), end = stack_caller(classifier, owner);

	/* The JDK's code counts only if it does the work, and not if it merely runs a task. */
	stack_id outside_jdk = stack_nearest(classifier, stack, ORIGIN_LIBRARY);
	for (stack_id at = stack; outside_jdk && at != outside_jdk;
	     at = stack_caller(classifier, at))
		if (is_within_class(class_of(ctx, at), class_of(ctx, owner)))
			return true;
	for (stack_id step = deepest_path(ctx, retainer, RETENTION_HEAP); step && step != end;
	     step = stack_caller(classifier, step)) {
		const char *holder = class_of(ctx, step);
		stack_id at = methods_is_in_jdk(holder) ? 0 : stack;
		for (int depth = 0; depth < OWNER_MAX_CALL_DEPTH &&
				    (at = stack_nearest(classifier, at, ORIGIN_LIBRARY));
		     depth++, at = stack_caller(classifier, at))
			if (is_within_class(class_of(ctx, at), holder))
				return true;
	}
	return false;
}

bool retainer_has_class(const struct rule_context *ctx, const struct retainer *retainer,
			string_id class)
{
	const char *name = model_text(ctx->model, class);
	double bytes = 0;
	for (uint32_t i = 0; i < ctx->model->samples.count; i++) {
		const struct sample *sample = model_sample(ctx->model, i);
		if (sample->profile != PROFILE_RETAINED ||
		    strcmp(model_text(ctx->model, sample->subject), name) != 0)
			continue;
		stack_id at = sample->stack;
		while (at && at != retainer->path)
			at = stack_caller(ctx->classifier, at);
		bytes += at ? (double)sample->weight : 0;
	}
	return bytes >= (double)retainer->bytes * OWNER_CLASS_SHARE;
}

/* The caller, outside the JDK, of the innermost method with a wanted role; or 0. */
static stack_id creating_frame(const struct classifier *classifier, stack_id stack, role_set wanted,
			       role_set excluded)
{
	stack_id call = 0;
	for (stack_id at = stack; at; at = stack_caller(classifier, at)) {
		const struct method_info *info = stack_method_info(classifier, at);
		role_set roles = info->roles;
		if (info->code_origin > ORIGIN_JDK &&
		    stack_frame(classifier, at)->line == LINE_NATIVE_METHOD)
			roles |= ROLE_ALLOCATES_NATIVE;
		if (roles & excluded)
			return 0;
		call = !call && roles & wanted ? at : call;
	}
	stack_id site = stack_nearest(classifier, call, ORIGIN_UNKNOWN_LIBRARY);
	return site ? site : stack_nearest(classifier, call, ORIGIN_LIBRARY);
}

/* A thread that waits in accept or in connect is not making anything. */
static bool shows_work(const struct sample *sample)
{
	return sample->profile == PROFILE_ALLOC || sample->profile == PROFILE_CPU ||
	       (sample->profile == PROFILE_WALL && sample->state == STATE_RUNNABLE);
}

struct site_count {
	method_id method;
	struct creation_site found;
};

struct creation_site find_creation_site(const struct rule_context *ctx, role_set wanted,
					role_set excluded, const struct retainer *retainer)
{
	AUTO_TABLE struct table counts =
		table_of(sizeof(struct site_count), sizeof(method_id), ANALYSIS_MAX_ROWS);
	struct creation_site best = {0};
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++) {
		stack_id site = shows_work(sample) ? creating_frame(ctx->classifier, sample->stack,
								    wanted, excluded)
						   : 0;
		if (!site)
			continue;
		struct site_count fresh = {stack_method(ctx->classifier, site),
					   {.stack = sample->stack, .site = site}};
		struct site_count *count = table_row(&counts, table_intern(&counts, &fresh));
		if (!count)
			continue;
		struct creation_site *found = &count->found;
		if (!found->samples++ && retainer)
			found->is_in_retainer = stack_is_in_retainer(ctx, site, retainer);
		if (found->is_in_retainer > best.is_in_retainer ||
		    (found->is_in_retainer == best.is_in_retainer && found->samples > best.samples))
			best = *found;
	}
	return best;
}

/* "pkg.Cache.entries" */
static const char *field_name(struct rule_context *ctx, stack_id field)
{
	const char *name =
		methods_get(&ctx->classifier->methods, stack_method(ctx->classifier, field))->name;
	return rule_format(
		ctx, "%s",
		methods_without_modifier(name, stack_frame(ctx->classifier, field)->kind));
}

static const char *text_of(struct rule_context *ctx, struct buffer *text)
{
	return rule_format(ctx, "%s", buffer_text(text));
}

const char *describe_retainer(struct rule_context *ctx, const struct retainer *retainer)
{
	AUTO_BUFFER struct buffer text = {0};
	stack_id owner = owning_field(ctx, retainer);
	if (retainer_is_under(ctx, retainer, MARKER_FINALIZER))
		return "the finalizer's queue";
	const char *class = describe_class(ctx, stack_frame(ctx->classifier, owner)->class_name);
	if (is_field(ctx, owner) && strstr(class, "$$Lambda"))
		return rule_format(ctx, "a lambda of %.*s",
				   (int)outer_class_length(class, strlen(class)), class);
	if (is_field(ctx, owner))
		return rule_format(ctx, "%s", methods_short_name(field_name(ctx, owner)));
	if (retainer_is_under(ctx, retainer, MARKER_STACKS))
		return "a local variable";
	retainer_append_path(ctx->model, retainer, &text);
	return text_of(ctx, &text);
}

const char *describe_retention_path(struct rule_context *ctx, const struct retainer *retainer)
{
	AUTO_BUFFER struct buffer text = {0};
	retainer_append_path(ctx->model, retainer, &text);

	/* If only the steps above the owning field are shared, that field still keeps it all. */
	stack_id owner = owning_field(ctx, retainer);
	stack_id other = is_other_field(ctx, owner) ? owner : other_field_of(ctx, retainer, owner);
	if (other)
		buffer_printf(&text, " (also kept by %s)",
			      methods_short_name(field_name(ctx, other)));
	return text_of(ctx, &text);
}

/* A field of the JDK does not say where to look. */
static bool has_own_field(const struct rule_context *ctx, const struct memory_owner *owner)
{
	return owner->retainer && retainer_origin(ctx, owner->retainer) > ORIGIN_JDK;
}

const char *describe_owner(struct rule_context *ctx, const struct memory_owner *owner,
			   const char *verb)
{
	if (owner->retainer && (!*verb || !owner->creation.site || has_own_field(ctx, owner)))
		return rule_format(ctx, ", kept by %s", describe_retainer(ctx, owner->retainer));
	return owner->creation.site ? rule_format(ctx, ", %s %s", verb,
						  describe_method(ctx, owner->creation.site))
				    : "";
}

const char *describe_time_to_limit(struct rule_context *ctx, const char *limit_text, double left,
				   double per_second)
{
	if (per_second <= 0 || left <= 0 || left / per_second > LONGEST_FORECAST_SECONDS)
		return "";
	return rule_format(ctx, "; at this rate the limit of %s is reached in %s", limit_text,
			   format_age((int64_t)(left / per_second * 1e9)).text);
}

static void add_field_cause(struct rule_context *ctx, struct finding *finding,
			    const struct retainer *retainer)
{
	stack_id owner = owning_field(ctx, retainer);
	finding->owner = stack_method(ctx->classifier, owner);
	finding_add_site(finding, finding->owner);
	if (is_field(ctx, owner) && finding->cause_count < FINDING_MAX_CAUSES)
		finding->causes[finding->cause_count++] = field_name(ctx, owner);
}

void add_owner_causes(struct rule_context *ctx, struct finding *finding,
		      const struct memory_owner *owner)
{
	stack_id site = owner->creation.site;
	if (site)
		add_cause(ctx, finding, site);
	if (owner->retainer)
		add_field_cause(ctx, finding, owner->retainer);
	if (site)
		add_causes(ctx, finding, site);
}

void add_resource_owner(struct rule_context *ctx, struct finding *finding,
			const struct memory_owner *owner, const char *thing, const char *verb)
{
	const struct retainer *retainer = owner->retainer;
	const struct creation_site *creation = &owner->creation;

	/* Other code may make the same kind of thing, and release it. */
	struct memory_owner certain = *owner;
	if (has_own_field(ctx, owner) && !creation->is_in_retainer)
		certain.creation = (struct creation_site){0};
	add_owner_causes(ctx, finding, &certain);
	finding->profile = retainer ? PROFILE_RESOURCES : PROFILE_ALLOC;
	if (retainer)
		add_evidence(
			ctx, finding, "%s%s%s: %s",
			format_plural((uint64_t)retainer->objects, thing).text,
			retainer->bytes ? rule_format(ctx, " of %s",
						      format_bytes((double)retainer->bytes).text)
					: "",
			has_two_walks(ctx) && retainer->growth_objects > 0
				? rule_format(
					  ctx, ", %s more than %s earlier",
					  format_count((uint64_t)retainer->growth_objects).text,
					  format_time((double)ctx->retainers.tree.interval_ns).text)
				: "",
			describe_retention_path(ctx, retainer));
	if (creation->site)
		add_evidence(ctx, finding, "%s %s %s (%s)",
			     creation->is_in_retainer ? "They are" : "Most are", verb,
			     describe_stack(ctx, finding, creation->stack, creation->site),
			     format_plural(creation->samples, "sample").text);
	finding->numbers.samples = creation->samples;
}

void add_retainer_evidence(struct rule_context *ctx, struct finding *finding,
			   const struct retainer *retainer)
{
	add_evidence(ctx, finding, "%s%s, %s of the reachable heap: %s",
		     ctx->retainers.tree.is_estimate ? "At least " : "",
		     format_bytes((double)retainer->bytes).text,
		     describe_share(ctx, retainer->share, 1),
		     describe_retention_path(ctx, retainer));
}

void add_largest_retainers(struct rule_context *ctx, struct finding *finding)
{
	const struct retainer_list *largest = &ctx->retainers.heap.largest;
	if (!first_retainer(largest))
		return;
	add_field_cause(ctx, finding, &largest->rows[0]);
	finding->profile = PROFILE_RETAINED;
	for (size_t i = 0; i < MIN(largest->count, LISTED_RETAINERS); i++)
		if (!i || largest->rows[i].share >= RETAINER_LISTED_SHARE)
			add_retainer_evidence(ctx, finding, &largest->rows[i]);
}
