#include "retention/recipients.h"

#include <string.h>

static int add_listed(const struct table *items, struct age_keyring *keys, struct error *err)
{
	const struct policy_item *item;
	for (uint32_t i = 0; (item = table_row(items, i)); i++)
		if (age_keyring_parse_recipients(keys, item->text, strlen(item->text), err) < 0)
			return error_prefix(err, "%s", item->location);
	return 0;
}

/* The recipients that this policy allows, ignoring its site policy. */
static int list_allowed(const struct policy *policy, struct age_keyring *keys, struct error *err)
{
	keys->recipient_count = 0;
	return add_listed(&policy->only_recipients, keys, err) < 0
		       ? -1
		       : add_listed(&policy->always_recipients, keys, err);
}

int recipients_check_policy(const struct policy *policy, struct error *err)
{
	struct age_keyring keys;
	for (; policy; policy = policy->site)
		if (list_allowed(policy, &keys, err) < 0)
			return -1;
	return 0;
}

/*
 * A key that is not allowed is refused; but the first `implied`, which nobody named, are dropped.
 */
static int restrict_to_allowed(const struct policy *policy, struct age_keyring *keys,
			       size_t *implied, struct error *err)
{
	struct age_keyring allowed;
	if (list_allowed(policy, &allowed, err) < 0)
		return -1;
	size_t kept = 0, were_implied = *implied;
	char text[AGE_KEY_TEXT_BYTES];
	for (size_t i = 0; i < keys->recipient_count; i++) {
		if (age_keyring_has_recipient(&allowed, &keys->recipients[i]))
			keys->recipients[kept++] = keys->recipients[i];
		else if (i < were_implied)
			--*implied;
		else
			return policy_refuse(policy, "recipients.only",
					     "jdiag policy lists the keys that it allows", err,
					     "does not allow encrypting to %s",
					     age_recipient_format(&keys->recipients[i], text));
	}
	keys->recipient_count = kept;
	return 0;
}

int recipients_choose(const struct policy *policy, const struct keys *keys,
		      struct age_keyring *chosen, struct error *err)
{
	bool uses_own = !keys_names_recipients(keys) && !policy->require_recipient;
	if ((uses_own ? keys_add_own_recipients : keys_add_named_recipients)(keys, chosen, err) < 0)
		return -1;
	size_t implied = uses_own ? chosen->recipient_count : 0;
	bool lacks_own = uses_own && !implied;

	const struct policy *restricting = NULL;
	for (const struct policy *layer = policy; layer; layer = layer->site) {
		if (layer->only_recipients.count) {
			restricting = layer;
			if (restrict_to_allowed(layer, chosen, &implied, err) < 0)
				return -1;
		}
		if (add_listed(&layer->always_recipients, chosen, err) < 0)
			return -1;
	}
	if (restricting && !chosen->recipient_count)
		return policy_refuse(restricting, "recipients.only",
				     "name one with -r; jdiag policy lists them", err,
				     "allows only certain recipients, and none was named");
	return lacks_own && !restricting;
}
