#include "collectors/kubernetes.h"

#include <ctype.h>

#include "core/clock.h"
#include "core/environment.h"
#include "core/saturating.h"
#include "core/span.h"

#define DIGEST_PREFIX "sha256:"
#define DIGEST_DIGITS 64
#define REVISION_MAX_BYTES 10
#define REVISION_CHARACTERS "bcdfghjklmnpqrstvwxz2456789" /* the alphabet of revision hashes */
#define QUANTITY_MAX 9e18
#define IMAGE_MARKER "/.jdiag-image" /* see deploy/image/assemble */

static const struct {
	const char *variable;
	enum fact_id fact;
	double scale; /* from the quantity's unit to the fact's; 0 for text */
} fact_variables[] = {
	{"JDIAG_K8S_NAMESPACE", FACT_NAMESPACE, 0},
	{"JDIAG_K8S_POD", FACT_POD, 0},
	{"JDIAG_K8S_CONTAINER", FACT_CONTAINER, 0},
	{"JDIAG_K8S_NODE", FACT_NODE, 0},
	{"JDIAG_K8S_IMAGE_ID", FACT_IMAGE_DIGEST, 0},
	{"JDIAG_K8S_REVISION", FACT_REVISION, 0},
	{"JDIAG_K8S_VERSION", FACT_APP_VERSION, 0},
	{"JDIAG_K8S_CPU_REQUEST", FACT_CPU_REQUEST, 1000},
	{"JDIAG_K8S_CPU_LIMIT", FACT_POD_CPU_LIMIT, 1000},
	{"JDIAG_K8S_MEMORY_REQUEST", FACT_MEMORY_REQUEST, 1},
	{"JDIAG_K8S_MEMORY_LIMIT", FACT_POD_MEMORY_LIMIT, 1},
	{"JDIAG_K8S_RESTARTS", FACT_RESTARTS, 1},
};

static const struct {
	const char *suffix;
	double factor;
} suffixes[] = {
	{"", 1},	{"n", 1e-9},	{"u", 1e-6},	{"m", 1e-3},
	{"k", 1e3},	{"M", 1e6},	{"G", 1e9},	{"T", 1e12},
	{"P", 1e15},	{"E", 1e18},	{"Ki", 0x1p10}, {"Mi", 0x1p20},
	{"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60},
};

/* Parses a Kubernetes quantity, such as "250m", "2", "1.5Gi" or "1e9". */
static bool parse_quantity(const char *text, double scale, int64_t *amount)
{
	char *rest;
	double number = strtod(text, &rest);
	if (!isdigit((unsigned char)*text) || strpbrk(text, "xX"))
		return false;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		double value = number * (suffixes[i].factor * scale);
		if (strcmp(rest, suffixes[i].suffix) == 0 && value < QUANTITY_MAX) {
			*amount = (int64_t)(value + 0.5);
			return true;
		}
	}
	return false;
}

/*
 * Redaction keeps image digests and revisions, so the registry's or StatefulSet's name in front of
 * the hash must be removed. Returns NULL if the rest is not a hash.
 */
static const char *extract_hash(enum fact_id fact, const char *text)
{
	if (fact == FACT_IMAGE_DIGEST) {
		const char *digest = strstr(text, DIGEST_PREFIX);
		const char *digits = digest ? digest + strlen(DIGEST_PREFIX) : "";
		return strspn(digits, "0123456789abcdef") == DIGEST_DIGITS && !digits[DIGEST_DIGITS]
			       ? digest
			       : NULL;
	}
	const char *dash = strrchr(text, '-'), *hash = dash ? dash + 1 : text;
	return *hash && strlen(hash) <= REVISION_MAX_BYTES &&
			       !hash[strspn(hash, REVISION_CHARACTERS)]
		       ? hash
		       : NULL;
}

void kubernetes_record_facts(struct model *model)
{
	for (size_t i = 0; i < COUNT_OF(fact_variables); i++) {
		enum fact_id fact = fact_variables[i].fact;
		const char *text = environment_get(fact_variables[i].variable);
		int64_t amount;
		if (text && fact_definition(fact)->kind == STRING_REVISION)
			text = extract_hash(fact, text);
		if (text && fact_definition(fact)->type == FACT_TEXT)
			model_set_text(model, fact, text);
		else if (text && parse_quantity(text, fact_variables[i].scale, &amount))
			model_set_number(model, fact, amount);
	}
}

/* Adds up the space-separated quantities in a variable, one for each container. */
static int sum_quantities(const char *variable, double scale, int64_t *sum, struct error *err)
{
	const char *text = environment_get(variable);
	AUTO_FREE char *copy = strdup(text ? text : "");
	if (!copy)
		return error_no_memory(err);
	*sum = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		int64_t amount = 0;
		if (*word && !parse_quantity(word, scale, &amount))
			return error_set(err, ERROR_USAGE,
					 "use a Kubernetes quantity, such as 30 or 2Gi",
					 "%s is not a valid quantity, or is too large", variable);
		*sum = saturating_add(*sum, amount);
	}
	return 0;
}

int kubernetes_read_limits(struct heap_pod_limits *limits, struct error *err)
{
	if (sum_quantities("JDIAG_K8S_LIVENESS_SECONDS", NS_PER_SECOND, &limits->liveness_ns, err) <
		    0 ||
	    sum_quantities("JDIAG_K8S_STORAGE_LIMIT", 1, &limits->storage_bytes, err) < 0)
		return -1;
	return sum_quantities("JDIAG_K8S_SCRATCH_LIMIT", 1, &limits->scratch_bytes, err);
}

bool kubernetes_is_pod(void)
{
	return environment_get("JDIAG_K8S_POD") != NULL;
}

bool kubernetes_is_ephemeral(void)
{
	return kubernetes_is_pod() || environment_get("KUBERNETES_SERVICE_HOST") ||
	       access(IMAGE_MARKER, F_OK) == 0;
}
