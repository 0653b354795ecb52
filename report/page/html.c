#include "report/page/html.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"
#include "report/text/text.h"

extern const unsigned char jdiag_page_html[], jdiag_page_css[], jdiag_page_js[];

void html_append_text(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer printable = {0};
	text_append_printable(&printable, text);
	for (const char *at = buffer_text(&printable); *at; at++) {
		if (strchr("<>&\"'", *at))
			buffer_printf(out, "&#%d;", *at);
		else
			buffer_append_byte(out, (uint8_t)*at);
	}
}

void html_append_element(struct buffer *out, const char *tag, const char *text)
{
	buffer_printf(out, "<%s>", tag);
	html_append_text(out, text);
	buffer_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

/* A line that starts with a space continues the previous line. */
void html_append_lines(struct buffer *out, const char *tag, struct buffer *lines)
{
	AUTO_BUFFER struct buffer paragraph = {0};
	for (const char *at = buffer_text(lines); *at; at++) {
		if (*at != '\n' || at[1] == ' ') {
			buffer_append_byte(&paragraph, *at == '\n' ? ' ' : (uint8_t)*at);
		} else if (paragraph.length) {
			html_append_element(out, tag, buffer_text(&paragraph));
			buffer_truncate(&paragraph, 0);
		}
	}
	buffer_truncate(lines, 0);
}

void html_append_preformatted(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer line = {0};
	buffer_append_text(out, "<pre class=\"tables\">");
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		buffer_truncate(&line, 0);
		buffer_append(&line, text, (size_t)(end - text));
		html_append_text(out, buffer_text(&line));
		buffer_append_byte(out, '\n');
	}
	buffer_append_text(out, "</pre>\n");
}

void html_begin_card(struct buffer *out, enum severity severity, const char *title,
		     const char *aside)
{
	buffer_printf(out, "<article class=\"card %s\"><header>", severity_name(severity));
	html_append_element(out, "span class=\"badge\"", severity_name(severity));
	html_append_element(out, "h3", title);
	html_append_element(out, "span class=\"aside\"", aside);
	buffer_append_text(out, "</header>\n");
}

void html_end_card(struct buffer *out, int64_t focus)
{
	if (focus >= 0)
		buffer_printf(out,
			      "<button class=\"scripted\" data-focus=\"%" PRId64
			      "\">Show its stacks</button>",
			      focus);
	buffer_append_text(out, "</article>\n");
}

void html_append_redaction_and_expiry(struct buffer *out, const struct redaction *redaction,
				      int64_t expires_unix_ns)
{
	AUTO_BUFFER struct buffer lines = {0};
	report_append_redaction(redaction, &lines);
	html_append_lines(out, redaction->applied ? "p" : "p class=\"alarm\"", &lines);
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(expires_unix_ns, date);
	if (expires_unix_ns)
		buffer_printf(out, "<p>Expires on <b>%.*s</b>: delete this file by then. ",
			      (int)strcspn(date, "T"), date);
	else
		buffer_append_text(out, "<p>This report has no expiry date, because it was not "
					"made from an artifact. ");
	buffer_append_text(out, "This file is not encrypted.</p>\n");
}

static void append_hash(struct buffer *out, const unsigned char *text)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	char base64[sodium_base64_ENCODED_LEN(sizeof hash, sodium_base64_VARIANT_ORIGINAL)];
	crypto_hash_sha256(hash, text, strlen((const char *)text));
	buffer_append_text(out, sodium_bin2base64(base64, sizeof base64, hash, sizeof hash,
						  sodium_base64_VARIANT_ORIGINAL));
}

int html_append_page(const char *title, const struct buffer *summary, struct page_tables *tables,
		     struct buffer *out, struct error *err)
{
	if (buffer_check(summary, err) < 0)
		return -1;
	const char *at = (const char *)jdiag_page_html;
	for (const char *slot; (slot = strstr(at, "{{")); at = slot + strcspn(slot, "}") + 2) {
		buffer_append(out, at, (size_t)(slot - at));
		if (text_starts_with(slot, "{{title}}"))
			html_append_text(out, title);
		else if (text_starts_with(slot, "{{summary}}"))
			buffer_append_text(out, buffer_text(summary));
		else if (text_starts_with(slot, "{{style}}"))
			buffer_append_text(out, (const char *)jdiag_page_css);
		else if (text_starts_with(slot, "{{script}}"))
			buffer_append_text(out, (const char *)jdiag_page_js);
		else if (text_starts_with(slot, "{{style-hash}}"))
			append_hash(out, jdiag_page_css);
		else if (text_starts_with(slot, "{{script-hash}}"))
			append_hash(out, jdiag_page_js);
		else if (page_tables_append(tables, out, err) < 0)
			return -1;
	}
	buffer_append_text(out, at);
	return buffer_check(out, err);
}
