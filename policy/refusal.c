/* The error that a policy's refusal gives. */
#include <stdarg.h>
#include <stdio.h>

#include "policy/settings.h"

int policy_refuse(const struct policy *policy, const char *rule, const char *next,
		  struct error *err, const char *format, ...)
{
	char what[sizeof err->message], who[2 * POLICY_NAME_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(what, sizeof what, format, args);
	va_end(args);

	struct setting setting;
	if (setting_find(rule, &setting) && setting_comes_from_site(&setting, policy))
		snprintf(who, sizeof who, "the site policy " POLICY_SITE_FILE);
	else
		snprintf(who, sizeof who, "policy \"%s\"", policy->name);

	const struct error earlier = *err;
	if (earlier.code != ERROR_REFUSED) {
		error_set(err, ERROR_REFUSED, next, "%s %s (%s)", who, what, rule);
		err->rule = rule;
	} else if (strlen(earlier.message) + strlen(what) + sizeof who < sizeof err->message &&
		   strlen(earlier.next) + strlen(next) + strlen("; ") < sizeof err->next) {
		error_set(err, ERROR_REFUSED, NULL, "%s\n%s %s (%s)", earlier.message, who, what,
			  rule);
		error_set_next(err, strstr(earlier.next, next) ? "%s%.0s" : "%s; %s", earlier.next,
			       next);
		err->rule = earlier.rule;
	}
	return -1;
}

int policy_keep_everything(struct policy *policy, struct error *err)
{
	if (!policy->allow_unredacted)
		return policy_refuse(policy, "allow.unredacted", "leave out --no-redact", err,
				     "does not allow unredacted output");
	policy->keeps_everything = true;
	return 0;
}
