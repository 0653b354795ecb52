/* The collector's load, and who causes it. */
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define FULL_HEAP 0.88
/* With the collector at work; the limit includes space that it keeps empty. */
#define FULL_BUSY_HEAP 0.75
#define FORCED_GC_SHARE 0.03
#define CRITICAL_GC_SHARE 0.3

#define CHURN_RATE 100e6
#define CHURN_SHARE 0.5
#define CHURN_CPU_SHARE 0.28
#define CHURN_CORES 0.07

static double rate_at(const struct inquiry *inquiry, struct spot spot)
{
	return inquiry->allocating.weight > 0 ? inquiry->study->load.allocation_rate * spot.weight /
							inquiry->allocating.weight
					      : 0;
}

bool heap_is_churned_at(const struct inquiry *inquiry, method_id site)
{
	struct spot spot = spots_find(&inquiry->allocating, spot_is_at, site);
	return spot.weight >= inquiry->allocating.weight * CHURN_SHARE &&
	       rate_at(inquiry, spot) >= CHURN_RATE;
}

void heap_mention_churn(struct inquiry *inquiry, struct finding *finding, method_id site)
{
	struct spot spot = spots_find(&inquiry->allocating, spot_is_at, site);
	if (spot.heaviest)
		give_evidence(inquiry, finding, "%s allocates %s/s, %s of all (%s)",
			      say_place(inquiry, spot.heaviest->stance.site),
			      format_bytes(rate_at(inquiry, spot)).text,
			      say_share(inquiry, spot.weight, inquiry->allocating.weight),
			      format_plural(spot.samples, "sample").text);
}

static struct finding *report_churn(struct inquiry *inquiry, stack_id site, enum severity severity)
{
	struct spot there =
		spots_find(&inquiry->allocating, spot_is_at, cast_method(inquiry->cast, site));
	struct spot converted = spots_find(&inquiry->allocating, spot_is_about, ROLE_SERIALISATION);
	bool serialises =
		converted.heaviest && converted.site_weight > there.weight / 2 &&
		spot_is_at(inquiry->cast, converted.heaviest, cast_method(inquiry->cast, site));
	const char *title = serialises ? "Serialisation and allocation churn" : "Allocation churn";
	struct finding *finding = inquiry_report(
		inquiry, KIND_CHURN, severity,
		say(inquiry, "%s in %s", severity ? title : "Most allocation is",
		    say_method(inquiry, site)),
		severity ? "Reuse or shrink what it allocates, or stream instead of copying." : "");
	heap_mention_churn(inquiry, finding, cast_method(inquiry->cast, site));
	name_causes(inquiry, finding, site);
	return finding;
}

/* The threads that ask for collections, or all that the JVM holds up. */
static struct party gather_held(struct study *study, bool only_forcing)
{
	struct party party = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, activity);
		if (stance->below & ROLE_FORCES_GC ||
		    (!only_forcing && stance->doing == DOING_HELD))
			party_add(&party, activity);
	}
	return party;
}

static struct finding *report_collector(struct inquiry *inquiry, bool is_full)
{
	const struct load *load = &inquiry->study->load;
	AUTO_PARTY struct party forcing = gather_held(inquiry->study, true);
	if (forcing.threads >= load->gc_share / 4 && forcing.samples > 1 &&
	    load->gc_share >= FORCED_GC_SHARE) {
		const struct sight *sight = party_typical(&forcing);
		struct finding *finding =
			inquiry_report(inquiry, KIND_GC, SEVERITY_WARNING,
				       say(inquiry, "Collections are forced by %s",
					   say_method(inquiry, sight->stance.site)),
				       "Remove the call, or run with -XX:+DisableExplicitGC.");
		give_evidence(inquiry, finding, "%s at %s",
			      format_plural(forcing.samples, "sample").text,
			      say_trail(inquiry, sight->stack, sight->stance.site));
		name_causes(inquiry, finding, sight->stance.site);
		return finding;
	}
	if (!is_full && !inquiry_is_collecting(inquiry))
		return NULL;
	if (inquiry_find(inquiry, KIND_LEAK))
		return inquiry_find(inquiry, KIND_LEAK);
	if (is_full)
		return inquiry_report(
			inquiry, KIND_GC, SEVERITY_CRITICAL,
			"The heap is nearly full after collections",
			"Raise -Xmx for now. While there is room, jdiag attach --live tells a "
			"leak from a heap that is too small.");
	struct spot spot = spots_find(&inquiry->allocating, NULL, 0);
	if (spot.heaviest &&
	    heap_is_churned_at(inquiry, cast_method(inquiry->cast, spot.heaviest->stance.site)))
		return report_churn(inquiry, spot.heaviest->stance.site, SEVERITY_WARNING);
	return inquiry_report(inquiry, KIND_GC, SEVERITY_WARNING,
			      "The collector takes much of the time",
			      "Give the heap more room, or allocate less: jdiag attach --alloc "
			      "--details shows who does.");
}

void rule_gc(struct inquiry *inquiry)
{
	const struct load *load = &inquiry->study->load;
	bool is_full = load->heap_limit > 0 &&
		       load->heap_floor >= load->heap_limit * (inquiry_is_collecting(inquiry)
								       ? FULL_BUSY_HEAP
								       : FULL_HEAP) &&
		       load->collections > 1;
	struct finding *finding = load->gc_share >= 0 ? report_collector(inquiry, is_full) : NULL;
	if (!finding)
		return;
	inquiry->check->has_found = true;
	give_evidence(
		inquiry, finding, "%s pause the JVM for %s of the time%s",
		format_plural((uint64_t)MAX(load->collections, 0), "collection").text,
		say_share(inquiry, load->gc_share, 1),
		inquiry->gc_cores >= 0.05
			? say(inquiry, ", and the collector uses %.1f cores", inquiry->gc_cores)
			: "");
	if (load->heap_floor > 0 && load->heap_limit > 0)
		give_evidence(inquiry, finding,
			      "After them %s of %s is still in use, %s more than at first",
			      format_bytes(load->heap_floor).text,
			      format_bytes(load->heap_limit).text,
			      format_bytes(MAX(load->heap_floor_growth, 0)).text);
	AUTO_PARTY struct party held = gather_held(inquiry->study, false);
	party_explain(&held);
	finding->share_of = "the time";
	finding->share = MIN(load->gc_share, 1);
	if (is_full || load->gc_share >= CRITICAL_GC_SHARE)
		finding->severity = SEVERITY_CRITICAL;
}

/* Whether a finding is about that method already, or explains its running time. */
static bool is_accounted_for(struct inquiry *inquiry, method_id method)
{
	const struct verdict *verdict = inquiry->verdict;
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].severity && verdict->findings[i].site_count &&
		    verdict->findings[i].sites[0] == method)
			return true;
	struct study *study = inquiry->study;
	AUTO_PARTY struct party running = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct stance *stance = study_stance(study, activity);
		if (stance->doing == DOING_RUN &&
		    cast_method(inquiry->cast, stance->site) == method)
			party_add(&running, activity);
	}
	return party_is_explained(&running);
}

/* With the collector at ease, allocation is a fault only where it costs much of the CPU time. */
void rule_churn(struct inquiry *inquiry)
{
	struct spot spot = spots_find(&inquiry->allocating, NULL, 0);
	if (!spot.heaviest || spot.site_weight < spot.weight * CHURN_SHARE ||
	    inquiry->study->load.allocation_rate < CHURN_RATE || inquiry_find(inquiry, KIND_CHURN))
		return;
	stack_id site = spot.heaviest->stance.site;
	method_id method = cast_method(inquiry->cast, site);
	struct spot cpu = spots_find(&inquiry->running, spot_is_at, method);
	bool is_costly = heap_is_churned_at(inquiry, method) && cpu.weight >= CHURN_CORES &&
			 cpu.weight >= inquiry->running.weight * CHURN_CPU_SHARE;
	inquiry->check->has_found = is_costly;
	if (is_costly ? is_accounted_for(inquiry, method) : verdict_severity(inquiry->verdict))
		return;
	struct finding *finding =
		report_churn(inquiry, site, is_costly ? SEVERITY_WARNING : SEVERITY_NOTE);
	if (is_costly) {
		give_evidence(inquiry, finding, "It takes %.1f cores (%s), mostly at %s",
			      cpu.weight, format_plural(cpu.samples, "sample").text,
			      say_trail(inquiry, cpu.heaviest->stack, cpu.heaviest->stance.site));
		finding->share_of = "Java CPU time";
		finding->share = cpu.weight / inquiry->running.weight;
		finding->margin = inquiry_margin(finding->share, inquiry->running.samples);
	}
}
