#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <zlib.h>

#include "artifact/age/header.h"
#include "artifact/digest.h"
#include "artifact/envelope.h"
#include "tests/unit/synthetic.h"

#define VECTOR_MAX_BYTES ((size_t)32 << 20)

static const struct retention_label label = {"1a2b3c4d", INT64_C(1799919000) * NS_PER_SECOND,
					     INT64_C(1800523800) * NS_PER_SECOND, "confidential"};

static void add_key_pair(struct age_keyring *keys)
{
	struct error err;
	assert_done(age_keyring_generate(keys, &err), err);
	const struct age_identity *identity = &keys->identities[keys->identity_count - 1];
	assert_done(age_keyring_add_recipient(keys, &identity->recipient, &err), err);
}

static void seal(const struct age_keyring *keys, size_t size, struct buffer *file)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(file);
	AUTO_AGE_STREAM struct age_stream stream = {0};
	assert_done(envelope_begin(&stream, keys, &label, ENVELOPE_TAR, size, &sink.sink, &err),
		    err);
	for (size_t i = 0; i < size; i++)
		assert_done(sink_write(&stream.sink, &(uint8_t){(uint8_t)(i % 251)}, 1, &err), err);
	assert_done(age_stream_finish(&stream, &err), err);
}

/* Replaces the file with its plain text. */
static int decrypt(struct buffer *file, const struct age_keyring *keys,
		   struct retention_label *found, struct error *err)
{
	AUTO_BUFFER struct buffer stored = buffer_take(file);
	struct fd_source in = source_of(stored.data, stored.length, -1);
	AUTO_ENVELOPE_READER struct envelope_reader reader;
	if (envelope_reader_init(&reader, &in.source, err) < 0 ||
	    envelope_decrypt(&reader, keys, found, err) < 0)
		return -1;
	return source_append(&reader.source, file, SIZE_MAX, err) < 0 ? -1 : 0;
}

static struct error failure_of(const void *bytes, size_t count, const struct age_keyring *keys)
{
	AUTO_BUFFER struct buffer copy = {0};
	buffer_append(&copy, bytes, count);
	struct error err;
	struct retention_label found;
	assert_true(envelope_recognise(bytes, count));
	assert_int_equal(decrypt(&copy, keys, &found, &err), -1);
	return err;
}

static void sizes_around_a_chunk_come_back(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	add_key_pair(&keys);
	keys.identities[0] = keys.identities[--keys.identity_count];
	const size_t sizes[] = {0,
				1,
				AGE_CHUNK_BYTES - 1,
				AGE_CHUNK_BYTES,
				AGE_CHUNK_BYTES + 1,
				3 * AGE_CHUNK_BYTES};
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		AUTO_BUFFER struct buffer file = {0};
		seal(&keys, sizes[i], &file);
		assert_non_null(
			strstr(buffer_text(&file),
			       "\n-> jdiag-label v1 id=1a2b3c4d created=2027-01-14T09:30:00Z "
			       "expires=2027-01-21T09:30:00Z class=confidential\n\n"));
		struct error err;
		struct retention_label found;
		assert_true(
			envelope_peek_label(file.data, file.length, &found, &(struct error){0}));
		assert_int_equal(found.expires_unix_ns, label.expires_unix_ns);
		assert_done(decrypt(&file, &keys, &found, &err), err);
		assert_string_equal(found.id, label.id);
		assert_int_equal(file.length, sizes[i]);
		for (size_t at = 0; at < file.length; at++)
			assert_int_equal(file.data[at], at % 251);
	}
}

/* The sizes move the END line across the end of a block of the reader, in both encodings. */
static void armor_of_any_length_is_read(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	for (size_t size = 2400; size < 2700; size++) {
		AUTO_BUFFER struct buffer file = {0}, text = {0}, wide = {0};
		seal(&keys, size, &file);
		struct buffer_sink sink = sink_to_buffer(&text);
		struct age_armor armor = age_armor_to(&sink.sink);
		struct error err;
		assert_done(sink_drain(&armor.sink, &file, &err), err);
		assert_done(age_armor_finish(&armor, &err), err);
		for (size_t at = 0; at < text.length; at++)
			buffer_append_be(&wide, text.data[at], 2);

		err = failure_of(text.data, text.length - 2 - size % 100, &keys);
		assert_error(&err, ERROR_TRUNCATED, "no END line");
		struct retention_label found;
		assert_done(decrypt(&text, &keys, &found, &err), err);
		assert_done(decrypt(&wide, &keys, &found, &err), err);
		assert_int_equal(text.length, size);
		assert_int_equal(wide.length, size);
	}
}

static void a_header_with_the_most_recipients_is_read(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	while (keys.recipient_count < COUNT_OF(keys.recipients))
		add_key_pair(&keys);
	AUTO_BUFFER struct buffer file = {0};
	seal(&keys, 5, &file);
	keys.identities[0] = keys.identities[keys.identity_count - 1];
	keys.identity_count = 1;
	struct error err;
	struct retention_label found;
	assert_done(decrypt(&file, &keys, &found, &err), err);
	assert_int_equal(file.length, 5);
}

/* All of the header and both ends of the payload, and a sample of the rest. */
static size_t next_offset(size_t at, size_t length)
{
	return at < 600 || at + 1200 > length ? at + 1 : at + 997;
}

static void each_kind_of_damage_has_its_own_error(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	AUTO_AGE_KEYRING struct age_keyring other = {0};
	add_key_pair(&keys);
	add_key_pair(&other);
	AUTO_BUFFER struct buffer file = {0};
	seal(&keys, AGE_CHUNK_BYTES + 100, &file);

	struct error err = failure_of(file.data, file.length, &other);
	assert_error(&err, ERROR_KEY, "wrong key");
	uint64_t seed = 1;
	for (size_t at = 0; at < file.length; at = next_offset(at, file.length)) {
		err = failure_of(file.data, at ? at : 1, &keys);
		assert_error(&err, ERROR_TRUNCATED, "cut off");
		const uint8_t masks[] = {1, 0x80, (uint8_t)(1 + synthetic_below(&seed, 255))};
		for (size_t i = 0; i < COUNT_OF(masks); i++) {
			file.data[at] ^= masks[i];
			err = failure_of(file.data, file.length, &keys);
			assert_error(&err, ERROR_MALFORMED, "altered");
			file.data[at] ^= masks[i];
		}
	}
	err = failure_of(file.data, file.length + 1, &keys);
	assert_error(&err, ERROR_MALFORMED, "should have");

	AUTO_BUFFER struct buffer mangled = {0};
	for (size_t at = 0; at < file.length; at++) {
		buffer_append_text(&mangled, file.data[at] == '\n' ? "\r" : "");
		buffer_append_byte(&mangled, file.data[at]);
	}
	err = failure_of(mangled.data, mangled.length, &keys);
	assert_error(&err, ERROR_MALFORMED, "terminal");
}

static void other_kinds_of_recipient_are_named(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	const char *cases[][2] = {{"scrypt c2FsdA 18", "a passphrase (scrypt)"},
				  {"ssh-rsa a", "an SSH key (ssh-rsa)"},
				  {"piv-p256 a b", "a plugin's key (piv-p256)"}};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_BUFFER struct buffer file = {0};
		buffer_append_text(&file, AGE_VERSION_LINE);
		age_header_append_stanza(&file, cases[i][0], NULL, 0);
		age_header_append_mac(&file, &(struct age_secret){0});
		struct error err = failure_of(file.data, file.length, &keys);
		assert_error(&err, ERROR_KEY, cases[i][1]);
	}
}

static void key_files_are_read_however_they_were_saved(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	char secret[AGE_KEY_TEXT_BYTES];
	age_identity_format(&keys.identities[0], secret);
	const char *forms[][2] = {{"", ""},
				  {"# note\n\n", "\n"},
				  {"\xef\xbb\xbf", "\r\n"},
				  {"# note\r", "\r"},
				  {"# note\r\n  ", " \t\r\n\r\n"},
				  {"", " # mine"}};
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		AUTO_BUFFER struct buffer text = {0};
		buffer_printf(&text, "%s%s%s", forms[i][0], secret, forms[i][1]);
		struct error err;
		assert_done(
			age_keyring_parse_identities(&keys, buffer_text(&text), text.length, &err),
			err);
		assert_int_equal(keys.identity_count, i + 2);
		assert_memory_equal(&keys.identities[i + 1], &keys.identities[0],
				    sizeof(struct age_identity));
	}
}

static void bad_identities_are_explained_and_not_quoted(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	char public[AGE_KEY_TEXT_BYTES];
	const char *cases[][2] = {
		{"AGE-SECRET-KEY-1QQQQ", "mistyped or cut short"},
		{"AGE-PLUGIN-YUBIKEY-1QQQQ", "a plugin's identity"},
		{"AGE-SECRET-KEY-PQ-1QQQQ", "a post-quantum identity"},
		{"age-encryption.org/v1", "an encrypted identity"},
		{"-----BEGIN RSA", "in PEM"},
		{age_recipient_format(&keys.recipients[0], public), "a public key"},
		{"hunter2", "not an age identity"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *text = cases[i][0];
		struct error err;
		assert_int_equal(age_keyring_parse_identities(&keys, text, strlen(text), &err), -1);
		assert_error(&err, ERROR_KEY, cases[i][1]);
		assert_null(strstr(err.message, text));
	}
}

static void keys_past_the_limits_are_refused(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0}, other = {0};
	for (int i = 0; i < AGE_MAX_KEYS; i++)
		add_key_pair(&keys);
	add_key_pair(&other);
	struct error err;
	assert_int_equal(age_keyring_generate(&keys, &err), -1);
	assert_error(&err, ERROR_LIMIT, "more than");
	assert_int_equal(age_keyring_add_recipient(&keys, &other.recipients[0], &err), -1);
	assert_error(&err, ERROR_LIMIT, "more than");

	AUTO_FREE char *text = calloc(AGE_KEY_FILE_MAX_BYTES + 1, 1);
	assert_int_equal(
		age_keyring_parse_identities(&other, text, AGE_KEY_FILE_MAX_BYTES + 1, &err), -1);
	assert_error(&err, ERROR_LIMIT, "larger than the limit");
}

static void check_bad_recipient(const char *text, const char *words)
{
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	struct error err;
	assert_int_equal(age_keyring_parse_recipients(&keys, text, strlen(text), &err), -1);
	assert_error(&err, ERROR_KEY, words);
	assert_null(strstr(err.message, text));
}

static void bad_recipients_are_explained_and_not_quoted(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	add_key_pair(&keys);
	char text[AGE_KEY_TEXT_BYTES];
	check_bad_recipient(age_identity_format(&keys.identities[0], text), "secret key");
	check_bad_recipient("ssh-ed25519 AAAA", "SSH");
	check_bad_recipient("age1yubikey1qwerty", "plugin");
	check_bad_recipient("# nothing\n", "no key");
	check_bad_recipient("\n\nalice\n", "line 3: not an age or SSH public key");
	check_bad_recipient(age_recipient_format(&(struct age_recipient){0}, text),
			    "anyone could decrypt");
	for (size_t at = strlen("age1"); age_recipient_format(&keys.recipients[0], text)[at];
	     at++) {
		text[at] = text[at] == 'q' ? 'p' : 'q';
		check_bad_recipient(text, "mistyped");
	}
}

/* A vector is "key: value" lines, an empty line, and the file. */
static void check_vector(const struct buffer *vector)
{
	const char *text = buffer_text(vector), *body = strstr(text, "\n\n") + 2;
	size_t size = vector->length - (size_t)(body - text);
	AUTO_BUFFER struct buffer file = {0};
	if (memmem(text, (size_t)(body - text), "compressed: zlib", 16)) {
		uLongf count = VECTOR_MAX_BYTES;
		assert_int_equal(
			uncompress(buffer_extend(&file, count), &count, (const Bytef *)body, size),
			Z_OK);
		buffer_truncate(&file, count);
	} else {
		buffer_append(&file, body, size);
	}

	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	struct error err;
	struct retention_label found;
	const char *identity = strstr(text, "AGE-SECRET-KEY-");
	assert_done(age_keyring_parse_identities(&keys, identity, strcspn(identity, "\n"), &err),
		    err);
	assert_done(decrypt(&file, &keys, &found, &err), err);
	char digest[DIGEST_TEXT_BYTES];
	assert_memory_equal(digest_of(file.data, file.length, digest),
			    strstr(text, "payload: ") + strlen("payload: "), DIGEST_TEXT_BYTES - 1);
}

static void the_conformance_vectors_decrypt(void **state)
{
	(void)state;
	const char *corpus = getenv("JDIAG_CORPUS");
	char pattern[PATH_MAX];
	snprintf(pattern, sizeof pattern, "%s/age/[a-z]*",
		 corpus && *corpus ? corpus : JDIAG_SOURCE_DIR "/../shared/corpus");
	glob_t found;
	if (glob(pattern, 0, NULL, &found) != 0) {
		if (corpus && *corpus)
			fail_msg("JDIAG_CORPUS is set, but no file matches %s", pattern);
		print_message("there is no corpus: set JDIAG_CORPUS\n");
		skip();
	}
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FD int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		AUTO_BUFFER struct buffer vector = {0};
		struct error err;
		assert_done(buffer_read_all(&vector, fd, VECTOR_MAX_BYTES, &err), err);
		check_vector(&vector);
	}
	print_message("%zu vectors\n", found.gl_pathc);
	globfree(&found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_around_a_chunk_come_back),
		cmocka_unit_test(armor_of_any_length_is_read),
		cmocka_unit_test(a_header_with_the_most_recipients_is_read),
		cmocka_unit_test(each_kind_of_damage_has_its_own_error),
		cmocka_unit_test(other_kinds_of_recipient_are_named),
		cmocka_unit_test(key_files_are_read_however_they_were_saved),
		cmocka_unit_test(bad_identities_are_explained_and_not_quoted),
		cmocka_unit_test(keys_past_the_limits_are_refused),
		cmocka_unit_test(bad_recipients_are_explained_and_not_quoted),
		cmocka_unit_test(the_conformance_vectors_decrypt),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
