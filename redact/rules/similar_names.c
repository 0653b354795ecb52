#include "redact/rules/similar_names.h"

#include <ctype.h>

#include "core/model/strings.h"
#include "redact/rules/words.h"

/*
 * The names needed to count a range as filled. Threads end, and a profile has only the busy ones.
 */
#define FILLED_MIN_NAMES 25
#define ALL_RANGES UINT64_MAX

#define TEMPLATE_MAX_BYTES 128
#define SLOT_MARK '\1'
#define NUMBER_MARK '\2'
#define CUT_MIN_BYTES 2 /* after the slot */
#define AGENT_NOUN_MIN_LETTERS 6
#define GENERIC_WORD_MAX_LETTERS 16

struct range {
	uint64_t stem_hash;
	uint64_t index; /* the number by COUNTER_RANGE, or ALL_RANGES */
	uint32_t names;
	bool is_reached; /* all below it are filled */
};

struct slot {
	uint64_t template_hash;
	uint64_t is_cut;
	uint64_t first_secret_hash;
	bool holds_secrets;
};

/* A name with one piece taken out, up to the counter that follows that piece. */
struct name_template {
	char text[TEMPLATE_MAX_BYTES];
	size_t length;
	size_t slot;
	bool has_counter;
};

void similar_names_init(struct similar_names *similar_names)
{
	*similar_names = (struct similar_names){
		.ranges = table_of(sizeof(struct range), offsetof(struct range, names),
				   2 * STRINGS_MAX_ROWS),
		.slots = table_of(sizeof(struct slot), offsetof(struct slot, first_secret_hash),
				  STRINGS_MAX_ROWS),
	};
}

void similar_names_deinit(struct similar_names *similar_names)
{
	table_deinit(&similar_names->ranges);
	table_deinit(&similar_names->slots);
}

static bool range_of(struct span name, struct range *range)
{
	struct span digits = final_digits(name);
	*range = (struct range){.stem_hash = table_hash(name.at, (size_t)(digits.at - name.at))};
	if (!span_take_number(&digits, 10, &range->index))
		return false;
	range->index /= COUNTER_RANGE;
	return true;
}

static struct range *find_range(const struct similar_names *similar_names, const struct range *key)
{
	return table_row(&similar_names->ranges, table_find(&similar_names->ranges, key));
}

static void count_name(struct similar_names *similar_names, const struct range *key)
{
	struct range *range =
		table_row(&similar_names->ranges, table_intern(&similar_names->ranges, key));
	if (range)
		range->names++;
}

void similar_names_add(struct similar_names *similar_names, struct span name)
{
	struct range key;
	if (!range_of(name, &key))
		return;
	count_name(similar_names, &key);
	key.index = ALL_RANGES;
	count_name(similar_names, &key);
}

void similar_names_finish(struct similar_names *similar_names)
{
	struct range *range;
	for (uint32_t i = 0; (range = table_row(&similar_names->ranges, i)); i++) {
		if (range->index)
			continue;
		for (struct range next = *range; range; range = find_range(similar_names, &next)) {
			range->is_reached = true;
			if (range->names < FILLED_MIN_NAMES)
				break;
			next.index++;
		}
	}
	similar_names->is_finished = true;
}

bool similar_names_exist(const struct similar_names *similar_names, struct span name)
{
	struct range key;
	if (!similar_names->is_finished || !range_of(name, &key))
		return false;
	key.index = ALL_RANGES;
	const struct range *all = find_range(similar_names, &key);
	return all && all->names > 1;
}

bool similar_names_count_up_to(const struct similar_names *similar_names, struct span name)
{
	struct range key;
	const struct range *range = range_of(name, &key) ? find_range(similar_names, &key) : NULL;
	return range && range->is_reached;
}

bool is_generic_thread_word(struct span word)
{
	char lower[GENERIC_WORD_MAX_LETTERS];
	size_t length = span_length(word);
	if (length > sizeof lower)
		return false;
	for (size_t i = 0; i < length; i++)
		lower[i] = (char)tolower((unsigned char)word.at[i]);
	word = span_over(lower, length);
	return span_is_in_word_list(
		       word, "exec group io job loop pool service task thread threads timer") ||
	       (length >= AGENT_NOUN_MIN_LETTERS &&
		(span_take_last(&word, "er") || span_take_last(&word, "or")));
}

static bool make_template(struct span name, struct span piece, struct name_template *template)
{
	template->length = template->slot = 0;
	template->has_counter = false;
	for (const char *at = name.at; at < name.end && !template->has_counter;) {
		if (template->length == TEMPLATE_MAX_BYTES)
			return false;
		if (at == piece.at) {
			template->slot = template->length;
			template->text[template->length++] = SLOT_MARK;
			at = piece.end;
		} else if (isdigit((unsigned char)*at)) {
			template->has_counter = at >= piece.end;
			template->text[template->length++] = NUMBER_MARK;
			while (at < name.end && at != piece.at && isdigit((unsigned char)*at))
				at++;
		} else {
			template->text[template->length++] = *at++;
		}
	}
	return true;
}

/*
 * How many different secrets prove that a position holds secrets, or 0 if no number does.
 * "*-export-1" comes from one piece of code, but many libraries produce "*-worker-1", and "*-1" or
 * "* Thread" can be anything.
 */
static unsigned secrets_needed(const struct name_template *template)
{
	bool has_word = false, has_own_word = false;
	for (struct span rest = span_over(template->text, template->length);
	     !span_is_empty(rest);) {
		struct span word = take_word(&rest);
		rest.at += span_is_empty(word);
		while (!span_is_empty(word)) {
			struct span part = take_part(&word);
			has_word |= span_length(part) > 1;
			has_own_word |= span_length(part) > 1 && !is_generic_thread_word(part);
		}
	}
	if (has_own_word)
		return template->has_counter ? 1 : 2;
	return has_word && template->has_counter ? 2 : 0;
}

void similar_names_add_secret(struct similar_names *similar_names, struct span name,
			      struct span secret)
{
	struct name_template template;
	unsigned needed = make_template(name, secret, &template) ? secrets_needed(&template) : 0;
	if (!needed)
		return;
	struct slot key = {.template_hash = table_hash(template.text, template.length),
			   .first_secret_hash = table_hash(secret.at, span_length(secret))};
	struct slot *slot =
		table_row(&similar_names->slots, table_intern(&similar_names->slots, &key));
	if (!slot || slot->holds_secrets ||
	    (needed > 1 && slot->first_secret_hash == key.first_secret_hash))
		return;
	slot->holds_secrets = true;

	/* The kernel cuts names to 15 bytes, so how much remains depends on the secret's length. */
	for (size_t length = template.slot + 1 + CUT_MIN_BYTES;
	     length <= template.length && length <= STRING_KERNEL_NAME_BYTES; length++)
		table_intern(&similar_names->slots,
			     &(struct slot){table_hash(template.text, length), true,
					    .holds_secrets = true});
}

static bool holds_secrets(const struct similar_names *similar_names,
			  const struct name_template *template, bool cut)
{
	struct slot key = {table_hash(template->text, template->length), .is_cut = cut};
	const struct slot *slot =
		table_row(&similar_names->slots, table_find(&similar_names->slots, &key));
	return slot && slot->holds_secrets;
}

bool similar_names_have_secret_at(const struct similar_names *similar_names, struct span name,
				  struct span word, bool cut)
{
	struct name_template template;
	return similar_names->is_finished && similar_names->slots.count &&
	       make_template(name, word, &template) &&
	       (holds_secrets(similar_names, &template, false) ||
		(cut && holds_secrets(similar_names, &template, true))) &&
	       !is_generic_thread_word(word);
}
