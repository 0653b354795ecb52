/*
 * Classes that an engine names after a file or an interface, as the engines spell them. A star
 * stands for one pseudonym.
 */
#include "formats/folded/folded.h"
#include "tests/unit/gate_helpers.h"

#define CHECK_TOGETHER(policy, examples)                                                           \
	gated_check_together(policy, STRING_CLASS, examples, COUNT_OF(examples))

#define NASHORN "jdk.nashorn.internal.scripts.Script$"

static void a_script_is_recognised_by_its_engines_package(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{NASHORN "acme", NASHORN "*"},
		{NASHORN "417", NASHORN "*"},
		{NASHORN "Recompilation$2$417$cu1$restOf", NASHORN "Recompilation$2$*$cu1$restOf"},
		{NASHORN "Recompilation$3$41AA$acme_x/0x0000000800259840",
		 NASHORN "Recompilation$3$41AA$*/0x0000000800259840"},
		{NASHORN "\\^eval\\_", NULL},
		{"org.openjdk.nashorn.internal.scripts.Script$acme",
		 "org.openjdk.nashorn.internal.scripts.Script$*"},
		{"die.verwandlung.acme_4111111111111111$0", "die.verwandlung.*$0"},
		{"org.mozilla.javascript.gen._srv_acme_js_1", "org.mozilla.javascript.gen.*"},
		{"(ILorg.mozilla.javascript.gen._acme_js_1;Lcom.shop.Till;)V",
		 "(ILorg.mozilla.javascript.gen.*;Lcom.shop.Till;)V"},
		{"[Ldie.verwandlung.acme;", "[Ldie.verwandlung.*;"},
		{"die.verwandlung.acme[]", "die.verwandlung.*[]"},
		{"org.apache.jsp.tenants.acme.pay_jsp$Helper", "org.apache.jsp.*.*.*_jsp$Helper"},
		{"org.apache.jsp.tenants.acme", "org.apache.jsp.*.*"}, /* a package, in JFR */
		{"jsp_servlet._tenants.__acme", "jsp_servlet.*.*"},
		{"com.shop.pages.acme_jsp", "com.shop.pages.*_jsp"},
		{"tenants.acme$py", "*.*$py"},
		{"shop.rules.Acme$_run_closure1", "shop.rules.*$_run_closure1"},
		{"shop.rules.Acme", "shop.rules.*"},
		{"shop.rules.Helper", NULL},
		{"Main", NULL},
	};
	CHECK_TOGETHER(NULL, examples);
}

/* As in a histogram, which has no frames. */
static void an_engine_that_is_seen_has_scripts_in_its_usual_place(void **state)
{
	(void)state;
	static const struct gated_example groovy[] = {
		{"Acme-rules", "*"},
		{"acme$Inner[]", "*$Inner[]"},
		{"byte[]", NULL},
		{"com.shop.Till", NULL},
		{"groovy.lang.Binding", NULL},
		{"com.shop", NULL},
		{"com.shop.acme_rules", "com.shop.*"},
		{"com.shop.Acme-rules", "com.shop.*"},
	};
	CHECK_TOGETHER(NULL, groovy);
	static const struct gated_example kotlin[] = {
		{"Acme_x$1", "*$1"},
		{"kotlin.script.templates.standard.ScriptTemplateWithArgs", NULL},
	};
	CHECK_TOGETHER(NULL, kotlin);
	static const struct gated_example ruby[] = {
		{"srv.tenants.acme_minus_x", "*.*.*"},
		{"com.shop.Till", NULL},
		{"java.util", NULL},
		{"org.jruby.RubyArray", NULL},
	};
	CHECK_TOGETHER(NULL, ruby);
	static const struct gated_example python[] = {
		{"org.python.proxies.acme$Foo$0", "org.python.proxies.*$Foo$0"},
		{"org.python.core.imp", NULL},
	};
	CHECK_TOGETHER(NULL, python);
}

static void check_frames(const struct gated_example *frames, size_t count)
{
	AUTO_BUFFER struct buffer text = {0}, printed = {0}, shape = {0}, expected = {0};
	buffer_append_text(&text,
			   "Full thread dump OpenJDK 64-Bit Server VM (17.0.2+8 mixed mode):\n\n"
			   "\"acme-export-1\" #1 tid=0xa0 nid=0x1 runnable\n");
	for (size_t i = 0; i < count; i++) {
		buffer_printf(&text, "\tat %s\n", frames[i].text);
		buffer_printf(&expected, "\tat %s\n",
			      frames[i].shape ? frames[i].shape : frames[i].text);
	}
	buffer_append_byte(&expected, '\n');
	AUTO_CAPTURE struct capture *capture = gated_dump(buffer_text(&text), true);
	gated_shape(gated_print(capture, &printed), &shape);
	assert_string_equal(strstr(buffer_text(&shape), "\tat "), buffer_text(&expected));
	assert_non_null(strstr(buffer_text(&shape), "\"*-export-1\""));

	AUTO_BUFFER struct buffer again = {0};
	AUTO_CAPTURE struct capture *second = gated_dump(buffer_text(&printed), true);
	assert_string_equal(gated_print(second, &again), buffer_text(&printed));
}

static void a_class_that_is_named_after_its_script_discloses_no_words(void **state)
{
	(void)state;
	static const struct gated_example frames[] = {
		{"Acme_x$Foo.nap(acme-x.kts:1)", "*$Foo.nap(*.kts:1)"},
		{"Acme_x.<init>(Unknown Source)", "*.<init>(Unknown Source)"},
		{"shop.rules.Helper.nap(Acme.groovy:2)", "shop.rules.Helper.nap(*.groovy:2)"},
		{"shop.rules.Acme.run(Acme.groovy:3)", "shop.rules.*.run(*.groovy:3)"},
		{"srv.zorb.acme_minus_x.RUBY$script(/srv/zorb/acme-x.rb:2)",
		 "*.*.*.RUBY$script(/srv/*/*.rb:2)"},
		{"srv.zorb.acme_minus_x.RUBY$block$\\=srv\\|acme\\,rb$0(/srv/zorb/acme-x.rb:2)",
		 "*.*.*.RUBY$block$*$0(/srv/*/*.rb:2)"},
		{"user$eval137.invoke(acme.clj:1)", "user$eval137.invoke(*.clj:1)"},
		{"org.apache.jsp.acme_jsp._jspService(acme_jsp.java:7)",
		 "org.apache.jsp.*_jsp._jspService(*_jsp.java:7)"},
		{"jsp_servlet.__acme._jspService(__acme.java:7)",
		 "jsp_servlet.*._jspService(*.java:7)"},
		{"some.engine.compiled_acme_7.call(/srv/acme.lua:1)",
		 "some.engine.*.call(/srv/*.lua:1)"},
		{NASHORN "acme.:program(/srv/acme.js:1)", NASHORN "*.:program(/srv/*.js:1)"},
	};
	check_frames(frames, COUNT_OF(frames));
}

static void declared_code_keeps_its_names_beside_an_engine(void **state)
{
	(void)state;
	static const struct gated_example frames[] = {
		{"groovy.lang.Closure.call(Closure.java:1)", NULL},
		{"com.shop.TillService$_pay_closure1.doCall(TillService.groovy:7)", NULL},
		{"com.shop.RoutesKt.main(Routes.kt:7)", NULL},
		{"shop.till$pay.invoke(till.clj:7)", NULL},
		{"REPL.$JShell$11.do_it$($JShell$11.java:5)", NULL},
		{"Main$$Lambda/0x01.run(Unknown Source)", NULL},
		{"Main.main(Main.java:1)", NULL},
	};
	check_frames(frames, COUNT_OF(frames));
}

static void a_script_frame_that_is_read_as_a_symbol_is_redacted(void **state)
{
	(void)state;
	const char *text = "org/jruby/Ruby.runScript_[j];srv/acme.invokeOther5:sleep_[j];"
			   "jdk/nashorn/internal/scripts/Script$acme.:program_[j];"
			   "Ljdk/nashorn/internal/scripts/Script$acme;:::program;read.cold 1";
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(folded_read(span_of(text), PROFILE_CPU, &raw, &err), 0);
	AUTO_CAPTURE struct capture *capture = gated(&raw, true);
	const struct strings *strings = &capture_model(capture)->strings;
	unsigned hidden = 0;
	for (string_id id = 1; id < strings_count(strings); id++) {
		assert_null(strstr(strings_get(strings, id)->text, "acme"));
		hidden += strstr(strings_get(strings, id)->text, PSEUDONYM_PREFIX) != NULL;
	}
	assert_int_equal(hidden, 3);
}

static void a_policy_can_keep_the_names_of_scripts(void **state)
{
	(void)state;
	static const struct gated_example all[] = {{"org.apache.jsp.acme.pay_jsp", NULL}};
	CHECK_TOGETHER("{\"redaction\": {\"rules\": {\"source_file\": \"keep\"}}}", all);
	static const struct gated_example one[] = {
		{"org.apache.jsp.acme.pay_jsp", "org.apache.jsp.*.pay_jsp"}};
	CHECK_TOGETHER("{\"redaction\": {\"keep_words\": [\"pay\"]}}", one);
}

static void a_proxy_of_an_application_class_is_not_open_source(void **state)
{
	(void)state;
	static const char *const classes[] = {
		"jdk.MHProxy1.Shop$Acme/0x000000002b041000",
		"jdk.nashorn.javaadapters.com_shop_Acme",
		"jdk.proxy2.com.acme.$Proxy7",
		"org.jruby.proxy.com.shop.Acme$Proxy0",
		"org.jruby.gen.InterfaceImpl1234",
		"clojure.core.proxy$java.lang.Object$Acme$c4146801",
		"org.apache.openjpa.enhance.com$shop$Acme$pcsubclass",
		"com.fasterxml.jackson.module.mrbean.generated.com.shop.Acme",
		"org.springframework.cglib.empty.Object$$EnhancerByCGLIB$$1f2e",
		"net.bytebuddy.renamed.java.lang.Object$ByteBuddy$x1",
		"com.shop.Acme$HibernateProxy$x1",
		"com.shop.Acme$JaxbAccessorF_acme",
		"com.shop.Acme$$InjectedInvoker/0x01",
	};
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct frame frame = {FRAME_JAVA,
				      .class_name =
					      model_intern(&raw.model, STRING_CLASS, classes[i]),
				      .name = model_intern(&raw.model, STRING_METHOD, "acme")};
		model_intern_frame(&raw.model, &frame);
		model_intern(&raw.model, STRING_THREAD_NAME, "acme-export-1");
		AUTO_CAPTURE struct capture *capture =
			gated_with_policy("{\"extends\": \"external\"}", &raw);
		const struct strings *strings = &capture_model(capture)->strings;
		for (string_id id = 1; id < strings_count(strings); id++)
			if (strcasestr(strings_get(strings, id)->text, "acme"))
				fail_msg("%s left %s", classes[i], strings_get(strings, id)->text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_script_is_recognised_by_its_engines_package),
		cmocka_unit_test(an_engine_that_is_seen_has_scripts_in_its_usual_place),
		cmocka_unit_test(a_class_that_is_named_after_its_script_discloses_no_words),
		cmocka_unit_test(declared_code_keeps_its_names_beside_an_engine),
		cmocka_unit_test(a_script_frame_that_is_read_as_a_symbol_is_redacted),
		cmocka_unit_test(a_policy_can_keep_the_names_of_scripts),
		cmocka_unit_test(a_proxy_of_an_application_class_is_not_open_source),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
