/* Loads a persistent pseudonym key. No error message quotes text that could be a key. */
#include <fcntl.h>

#include "core/secret.h"
#include "core/text.h"
#include "policy/policy.h"

static int read_key(const char *path, struct pseudonym_key *key, struct error *err)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_from_errno(err,
					"check its name and its permissions, or create one "
					"with: jdiag keygen --pseudonyms -o FILE",
					"cannot open the pseudonym key file");
	AUTO_BUFFER struct buffer text = secret_buffer();
	if (buffer_read_all(&text, fd, PSEUDONYM_KEY_MAX_TEXT, err) < 0)
		return error_prefix(err, "the pseudonym key file");
	return pseudonym_key_parse(key, buffer_text(&text), text.length, err);
}

int policy_load_key(struct policy *policy, const char *fallback, struct error *err)
{
	const struct policy *site = policy_site(policy);
	const struct policy_item *file = site ? table_row(&site->key_files, 0) : NULL;
	if (!file) {
		file = table_row(&policy->key_files, 0);
		/* A user who knows the key can test guesses at what the site wants hidden. */
		if ((file || fallback) && site && !site->allow_unredacted)
			return policy_refuse(site, "allow.unredacted",
					     "unset JDIAG_PSEUDONYM_KEY, and use a policy that "
					     "names no key",
					     err,
					     "does not allow a pseudonym key other than its own");
	}
	if (file)
		return read_key(file->text, policy->key, err) < 0
			       ? error_prefix(err, "%s", file->location)
			       : 1;
	if (!fallback)
		return 0;
	int result = strstr(fallback, PSEUDONYM_KEY_MARK)
			     ? pseudonym_key_parse(policy->key, fallback, strlen(fallback), err)
			     : read_key(fallback, policy->key, err);
	return result < 0 ? error_prefix(err, "JDIAG_PSEUDONYM_KEY") : 1;
}
