#include "redact/rules/siblings.h"

#include <ctype.h>

#include "core/model/strings.h"
#include "redact/rules/words.h"

/* Of a range. Threads end, and a profile has only those that were busy. */
#define FILLED_MIN_NAMES 25
#define ALL_RANGES UINT64_MAX

#define SHAPE_MAX_BYTES 128
#define SLOT_MARK '\1'
#define NUMBER_MARK '\2'
#define CUT_MIN_BYTES 2 /* after the slot */
#define AGENT_NOUN_MIN_LETTERS 6
#define ROLE_MAX_LETTERS 16

struct range {
	uint64_t stem_hash;
	uint64_t index; /* the number by SIBLINGS_RANGE, or ALL_RANGES */
	uint32_t names;
	bool is_reached; /* all below it are filled */
};

struct slot {
	uint64_t shape_hash;
	uint64_t is_cut;
	uint64_t first_secret_hash;
	bool holds_secrets;
};

/* A name with one piece taken out, up to the counter that follows that piece. */
struct shape {
	char text[SHAPE_MAX_BYTES];
	size_t length;
	size_t slot;
	bool has_counter;
};

void siblings_init(struct siblings *siblings)
{
	*siblings = (struct siblings){
		.ranges = table_of(sizeof(struct range), offsetof(struct range, names),
				   2 * STRINGS_MAX_ROWS),
		.slots = table_of(sizeof(struct slot), offsetof(struct slot, first_secret_hash),
				  STRINGS_MAX_ROWS),
	};
}

void siblings_deinit(struct siblings *siblings)
{
	table_deinit(&siblings->ranges);
	table_deinit(&siblings->slots);
}

static bool range_of(struct span name, struct range *range)
{
	struct span digits = final_digits(name);
	*range = (struct range){.stem_hash = table_hash(name.at, (size_t)(digits.at - name.at))};
	if (!span_take_number(&digits, 10, &range->index))
		return false;
	range->index /= SIBLINGS_RANGE;
	return true;
}

static struct range *find_range(const struct siblings *siblings, const struct range *key)
{
	return table_row(&siblings->ranges, table_find(&siblings->ranges, key));
}

static void count_name(struct siblings *siblings, const struct range *key)
{
	struct range *range = table_row(&siblings->ranges, table_intern(&siblings->ranges, key));
	if (range)
		range->names++;
}

void siblings_note_name(struct siblings *siblings, struct span name)
{
	struct range key;
	if (!range_of(name, &key))
		return;
	count_name(siblings, &key);
	key.index = ALL_RANGES;
	count_name(siblings, &key);
}

void siblings_settle(struct siblings *siblings)
{
	struct range *range;
	for (uint32_t i = 0; (range = table_row(&siblings->ranges, i)); i++) {
		if (range->index)
			continue;
		for (struct range next = *range; range; range = find_range(siblings, &next)) {
			range->is_reached = true;
			if (range->names < FILLED_MIN_NAMES)
				break;
			next.index++;
		}
	}
	siblings->is_settled = true;
}

bool siblings_exist(const struct siblings *siblings, struct span name)
{
	struct range key;
	if (!siblings->is_settled || !range_of(name, &key))
		return false;
	key.index = ALL_RANGES;
	const struct range *all = find_range(siblings, &key);
	return all && all->names > 1;
}

bool siblings_count_up_to(const struct siblings *siblings, struct span name)
{
	struct range key;
	const struct range *range = range_of(name, &key) ? find_range(siblings, &key) : NULL;
	return range && range->is_reached;
}

bool is_role(struct span word)
{
	char lower[ROLE_MAX_LETTERS];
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

static bool shape_of(struct span name, struct span piece, struct shape *shape)
{
	shape->length = shape->slot = 0;
	shape->has_counter = false;
	for (const char *at = name.at; at < name.end && !shape->has_counter;) {
		if (shape->length == SHAPE_MAX_BYTES)
			return false;
		if (at == piece.at) {
			shape->slot = shape->length;
			shape->text[shape->length++] = SLOT_MARK;
			at = piece.end;
		} else if (isdigit((unsigned char)*at)) {
			shape->has_counter = at >= piece.end;
			shape->text[shape->length++] = NUMBER_MARK;
			while (at < name.end && at != piece.at && isdigit((unsigned char)*at))
				at++;
		} else {
			shape->text[shape->length++] = *at++;
		}
	}
	return true;
}

/*
 * How many secrets show that a place is for secrets; 0 if none do. "*-export-1" is the work of one
 * piece of code, while many make "*-worker-1", and anything may be "*-1" or "* Thread".
 */
static unsigned secrets_needed(const struct shape *shape)
{
	bool has_word = false, has_own_word = false;
	for (struct span rest = span_over(shape->text, shape->length); !span_is_empty(rest);) {
		struct span word = take_word(&rest);
		rest.at += span_is_empty(word);
		while (!span_is_empty(word)) {
			struct span part = take_part(&word);
			has_word |= span_length(part) > 1;
			has_own_word |= span_length(part) > 1 && !is_role(part);
		}
	}
	if (has_own_word)
		return shape->has_counter ? 1 : 2;
	return has_word && shape->has_counter ? 2 : 0;
}

void siblings_note_secret(struct siblings *siblings, struct span name, struct span secret)
{
	struct shape shape;
	unsigned needed = shape_of(name, secret, &shape) ? secrets_needed(&shape) : 0;
	if (!needed)
		return;
	struct slot key = {.shape_hash = table_hash(shape.text, shape.length),
			   .first_secret_hash = table_hash(secret.at, span_length(secret))};
	struct slot *slot = table_row(&siblings->slots, table_intern(&siblings->slots, &key));
	if (!slot || slot->holds_secrets ||
	    (needed > 1 && slot->first_secret_hash == key.first_secret_hash))
		return;
	slot->holds_secrets = true;

	/* What the kernel leaves of such a name depends on the length of the secret. */
	for (size_t length = shape.slot + 1 + CUT_MIN_BYTES;
	     length <= shape.length && length <= STRING_KERNEL_NAME_BYTES; length++)
		table_intern(&siblings->slots, &(struct slot){table_hash(shape.text, length), true,
							      .holds_secrets = true});
}

static bool holds_secrets(const struct siblings *siblings, const struct shape *shape, bool cut)
{
	struct slot key = {table_hash(shape->text, shape->length), .is_cut = cut};
	const struct slot *slot = table_row(&siblings->slots, table_find(&siblings->slots, &key));
	return slot && slot->holds_secrets;
}

bool siblings_hide(const struct siblings *siblings, struct span name, struct span word, bool cut)
{
	struct shape shape;
	return siblings->is_settled && siblings->slots.count && shape_of(name, word, &shape) &&
	       (holds_secrets(siblings, &shape, false) ||
		(cut && holds_secrets(siblings, &shape, true))) &&
	       !is_role(word);
}
