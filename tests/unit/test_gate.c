/* Each rule, by example. A star stands for one pseudonym. */
#include <stdio.h>

#include "tests/unit/gate_helpers.h"

/* Each text is alone in its capture, but for one class and one method. */
static void check(enum string_kind kind, const struct gated_example *examples, size_t count)
{
	AUTO_BUFFER struct buffer shape = {0};
	int wrong = 0;
	for (const struct gated_example *example = examples; example < examples + count;
	     example++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		model_intern(&raw.model, STRING_CLASS, "com.shop.TariffGrant$$Lambda/0x0000face");
		model_intern(&raw.model, STRING_METHOD, "markHarvest");
		string_id id = model_intern(&raw.model, kind, example->text);
		AUTO_CAPTURE struct capture *capture = gated(&raw, true);
		gated_shape(model_text(capture_model(capture), id), &shape);
		if (strcmp(buffer_text(&shape), example->shape ? example->shape : example->text) !=
		    0) {
			print_error("%s gave %s\n", example->text, buffer_text(&shape));
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

#define CHECK(kind, examples) check(kind, examples, COUNT_OF(examples))

/* `texts` has one on each line. */
static void check_kept(enum string_kind kind, const char *texts)
{
	AUTO_FREE char *copy = strdup(texts);
	struct gated_example examples[256] = {0};
	size_t count = 0;
	for (char *rest = copy; rest && count < COUNT_OF(examples); count++)
		examples[count].text = strsep(&rest, "\n");
	check(kind, examples, count);
}

static void the_jdks_thread_names_are_kept(void **state)
{
	(void)state;
	check_kept(
		STRING_THREAD_NAME,
		"main\nDestroyJavaVM\nReference Handler\nFinalizer\nSignal Dispatcher\n"
		"Attach Listener\nService Thread\nMonitor Deflation Thread\nNotification Thread\n"
		"Common-Cleaner\nCleaner-0\nSweeper thread\nC1 CompilerThread0\nC2 "
		"CompilerThread12\n"
		"JVMCI-native CompilerThread0\nVM Thread\nVM Periodic Task Thread\nGC Thread#11\n"
		"G1 Main Marker\nG1 Conc#0\nG1 Refine#3\nG1 Service\nG1 Young RemSet Sampling\n"
		"G1 Concurrent Refinement Thread#0\nG1 Main Concurrent Mark GC Thread\n"
		"GC task thread#0 (ParallelGC)\nGang worker#2 (Parallel GC Threads)\n"
		"Gang worker#0 (G1 Parallel Marking Threads)\nConcurrent Mark-Sweep GC Thread\n"
		"Surrogate Locker Thread (Concurrent GC)\nString Deduplication Thread\nStrDedup\n"
		"ZDirector\nZDriverMajor\nZDriverMinor\nZStat\nZUncommitter\nZUncommitter#0\n"
		"ZUnmapper\nZWorkerYoung#0\nZWorkerOld#1\nXWorker#0\nRuntimeWorker#1\n"
		"Shenandoah GC Threads#0\nShenandoah Control Thread\nShenandoah Regulator Thread\n"
		"JFR Recorder Thread\nJFR Periodic Tasks\nJFR Thread Sampler\nAsyncLog Thread\n"
		"JDWP Transport Listener: dt_socket\nprocess reaper (pid 4194303)\nThread-48213\n"
		"Timer-0\npool-3012-thread-17\nForkJoinPool.commonPool-worker-1203\n"
		"ForkJoinPool-1-worker-3\nForkJoinPool-1-delayScheduler\nVirtualThread-unparker\n"
		"VirtualThread-unblocker\nCompletableFutureDelayScheduler\nRead-Poller\n"
		"HttpClient-1-SelectorManager\nHttpClient-1-Worker-0\nHTTP-Dispatcher\n"
		"Keep-Alive-Timer\nRMI TCP Accept-0\nRMI Scheduler(0)\nRMI TCP Connection(idle)\n"
		"RMI TCP Connection(3)-127.0.0.1\nJMX server connection timeout 9791\n"
		"VM Periodic Tas\nShenandoah Regu\n" /* as they come back from a profile */
		"AWT-EventQueue-0\nJava2D Disposer\nInnocuousThread-4\nSIGTERM handler");
}

static void thread_names_of_libraries_and_applications_are_kept(void **state)
{
	(void)state;
	check_kept(
		STRING_THREAD_NAME,
		"http-nio-8080-exec-7\nhttp-nio-127.0.0.1-auto-1-exec-7\nhttp-nio-48213-Poller\n"
		"https-jsse-nio-0.0.0.0-8443-exec-200\najp-nio-8009-Acceptor\nCatalina-utility-1\n"
		"ContainerBackgroundProcessor[StandardEngine[Catalina]]\ntomcat-handler-12\n"
		"qtp1640139280-2317\nSession-HouseKeeper-1\nXNIO-1 task-3\nXNIO-1 I/O-2\n"
		"XNIO-1 Accept\ndefault task-17\nnioEventLoopGroup-2-1\nepollEventLoopGroup-3-12\n"
		"multiThreadIoEventLoopGroup-2-1\nglobalEventExecutor-1-3\nNew I/O worker #4\n"
		"reactor-http-epoll-4\nboundedElastic-12\nboundedElastic-evictor-1\nparallel-3\n"
		"vert.x-eventloop-thread-0\nvert.x-worker-thread-19\nvertx-blocked-thread-checker\n"
		"default-akka.actor.default-dispatcher-5\napplication-pekko.io.pinned-dispatcher-"
		"7\n"
		"kafka-coordinator-heartbeat-thread\ndata-plane-kafka-request-handler-3\n"
		"org.springframework.kafka.KafkaListenerEndpointContainer#0-0-C-1\n"
		"HikariPool-1 housekeeper\nHikariPool-1 connection "
		"adder\nHikariPool-1:housekeeper\n"
		"grpc-default-executor-4\ngrpc-nio-worker-ELG-1-2\ngrpc-timer-0\nscheduling-1\n"
		"SimpleAsyncTaskExecutor-1204\nSpringApplicationShutdownHook\n"
		"DefaultQuartzScheduler_Worker-3\nQuartzScheduler_QuartzSchedulerThread\n"
		"OkHttp ConnectionPool\nOkHttp TaskRunner\nOkio Watchdog\nlogback-1\n"
		"AsyncAppender-Worker-ASYNC\nLog4j2-TF-1-AsyncLoggerConfig-1\n"
		"DefaultDispatcher-worker-1 @coroutine#2\nkotlinx.coroutines.DefaultExecutor\n"
		"RxCachedThreadScheduler-1\nlettuce-nioEventLoop-4-1\nI/O dispatcher 7\n"
		"mysql-cj-abandoned-connection-cleanup\ncommons-pool-evictor\nmain-EventThread\n"
		"cache-refresher\nrate-refresher\nmetrics-reporter-1\noutboxRelay2\nretry_queues\n"
		"INDEX_REBUILDER\nworker-007\ntariff-harvester-12");
}

static void a_secret_in_a_thread_name_is_one_pseudonym(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"acme-export-12", "*-export-12"},
		{"worker-acme-3", "worker-*-3"},
		{"acme housekeeper", "* housekeeper"},
		{"acmeExportWorker12", "*ExportWorker12"},
		{"WorkerAcme", "*"},
		{"summit-orchard-sync-1", "*-sync-1"},
		{"müller-import-2", "*-import-2"},
		{"株式会社-worker-1", "*-worker-1"},
		{"job Mark Oakes", "job *"},
		{"grant.oakes-mailer", "*-mailer"},
		{"J.R. worker", "*. worker"},
		{"import for Acme Data Ltd", "import for *"},
		{"face-worker", "*-worker"},
		{"order-48213377-worker", "order-*-worker"},
		{"order-48213377-3", "order-*-3"},
		{"user-42", "user-*"},
		{"tenant-7", "tenant-*"},
		{"tenant-7-worker-1", "tenant-*-worker-1"},
		{"tenant-signal-worker-1", "tenant-*-worker-1"},
		{"tenant-manager-1", NULL},
		{"job-417", "job-*"},
		{"job-417 signal", "job-* signal"},
		{"worker-417 signal", "worker-*"},
		{"worker-48213", "worker-*"},
		{"timer-48213", "timer-*"},
		{"job-exec-48213", "job-exec-*"},
		{"batch-1-worker-48213", "batch-1-worker-*"},
		{"pool-4111-thread-2222-worker-3333", "pool-4111-thread-2222-worker-*"},
		{"qtp4155550146-12", "qtp *-12"},
		{"export-7731", "export-*"},
		{"batch-0412", "batch-*"},
		{"worker48213377", "worker *"},
		{"ABC-123", "*"},
		{"sms-555-867-5309", "sms-*"},
		{"worker-555-1234", "worker-*"},
		{"call +44 20 7946 0958", "call +*"},
		{"job-1980-05-17", "job-*"},
		{"job-550e8400-e29b-41d4-a716-446655440000", "job-*"},
		{"job-5f3a9c1e-123-add5", "job-*"},
		{"RMI TCP Connection(3)-10.1.2.3", "RMI TCP Connection(3)-*"},
		{"RMI TCP Connection(3)-db.acme.internal", "RMI TCP Connection(3)-*"},
		{"http-nio-10.1.2.3-8080-exec-1", "http-nio-*-exec-1"},
		{"peer fe80::1ff:fe23:4567:890a", "peer *"},
	};
	CHECK(STRING_THREAD_NAME, examples);
}

static void free_text_is_one_pseudonym_even_if_its_words_are_known(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"http-nio-8080-exec-7 acme user=bob GET /orders/7?x=1", "http-nio-8080-exec-7 *"},
		{"http-nio-8080-exec-7 signal", "http-nio-8080-exec-7 *"},
		{"pool-1-thread-2 [data]", "pool-1-thread-2 [*]"},
		{"HikariPool-1 job 123", "HikariPool-1 *"},
		{"qtp1234-17 - GET /api/data", "qtp1234-17 - *"},
		{"worker-3/data", "worker-3 *"},
		{"OkHttp https://api.data.com/export-12", "OkHttp *"},
		{"kafka-producer-network-thread | billing", "kafka-producer-network-thread | *"},
		{"mailer-admin@data.com", "mailer-*"},
		{"admin@data.com-export-12", "*-export-12"},
		{"tenant=data-7731-export-12", "*-export-12"},
		{"query 'select data from table'", "query *"},
		{"worker\n\tat data.Store.read(Store.java:1)", "worker *"},
		{"worker;main", "worker *"},
	};
	CHECK(STRING_THREAD_NAME, examples);
}

static void a_kernel_name_keeps_a_cut_word_that_tells_nothing(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"C2 CompilerThre", NULL},
		{"Reference Handl", NULL},
		{"Monitor Deflati", NULL},
		{"http-nio-8080-e", NULL},
		{"HikariPool-1 ho", NULL},
		{"pool-1-thread-1", NULL},
		{"G1 Young RemSet", NULL},
		{"acmeco-export-1", "*-export-1"},
		{"job-worker-zorb", "job-worker-*"},
		{"sync-job-contin", "sync-job-*"},
		{"billing-job-482", "billing-job-*"},
		{"job-handl", "job-*"},
		{"worker-415-555-", "worker-*-"},
		{"job-worker-41-5", "job-worker-*"},
	};
	CHECK(STRING_KERNEL_NAME, examples);
}

static void a_path_keeps_system_directories_and_libraries(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so", NULL},
		{"/opt/java/jdk1.8.0_292/jre/lib/amd64/libnio.so", NULL},
		{"/usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30", NULL},
		{"/lib/ld-musl-x86_64.so.1", NULL},
		{"/lib64/libc-2.17.so (deleted)", NULL},
		{"[vdso]", NULL},
		{"/opt/acme/jdk-21.0.2+13/lib/libzip.so", "/opt/*/jdk-21.0.2+13/lib/libzip.so"},
		{"/usr/lib/libacme.so", "/usr/lib/*.so"},
		{"/usr/lib/libc-acme.so", "/usr/lib/*.so"},
		{"/home/java/data/4711/gc.log", "/home/*/*/*/*.log"},
		{"/srv/10.1.2.3/jdk-48213377/notes.acme", "/srv/*/*/*"},
		{"/srv/oracle/amazon/azure-1", "/srv/*/*/*"},
	};
	CHECK(STRING_PATH, examples);
}

static void an_option_keeps_its_name_and_a_settings_value(void **state)
{
	(void)state;
	check_kept(
		STRING_JVM_ARGUMENT,
		"-Xmx2g\n-Xss512k\n-XX:+UseG1GC\n-XX:-OmitStackTraceInFastThrow\n-server\n-ea\n"
		"-XX:MaxRAMPercentage=75.0\n-XX:MaxMetaspaceSize=256m\n-Xshare:off\n-verbose:gc\n"
		"--enable-preview\n-Dcom.sun.management.jmxremote\n-Xlog:gc*=debug");
	static const struct gated_example examples[] = {
		{"-Dacme.key=v", "-D*.key=*"},
		{"-Ddb.password=1234", "-Ddb.password=*"},
		{"-Djava.io.tmpdir=/tmp", "-Djava.io.tmpdir=*"},
		{"-Dtenant.7731.url=true", "-Dtenant.*.url=*"},
		{"-XX:HeapDumpPath=/var/acme/x.hprof", "-XX:HeapDumpPath=/var/*/*.hprof"},
		{"-XX:ErrorFile=48213377", "-XX:ErrorFile=*"},
		{"-XX:OnError=mail bob", "-XX:OnError=*"},
		{"-XX:StartFlightRecording:filename=acme", "-XX:StartFlightRecording:*"},
		{"-XX:Flags=.acme", "-XX:Flags=*"},
		{"-javaagent:/opt/acme/x.jar=key=data", "-javaagent:/opt/*/*.jar=*"},
		{"-agentlib:jdwp=address=10.1.2.3:5005", "-agentlib:jdwp=*"},
		{"-Xlog:gc:file=/var/log/acme.log:time", "-Xlog:gc:*"},
		{"-Xloggc:/var/log/acme.log", "-Xloggc:/var/log/*.log"},
		{"-Xbootclasspath/a:acme.jar", "-Xbootclasspath/a:*"},
		{"--add-opens=acme/com.acme=ALL-UNNAMED", "--add-opens=*"},
		{"--acme", "--*"},
		{"-Xacme4711", "-*"},
		{"@/etc/acme", "*"},
	};
	CHECK(STRING_JVM_ARGUMENT, examples);
}

static void a_main_class_is_kept_and_a_jar_is_a_path(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"com.acme.Main", NULL},
		{"jdk.compiler/com.sun.tools.javac.Main", NULL},
		{"/opt/acme/billing-service.jar", "/opt/*/billing-service.jar"},
		{"acme-gateway.jar", "*-gateway.jar"},
		{"Acme.JAR", "*.JAR"},
		{"/srv/acme/Zorblat", "/srv/*/*"},
		{"com.shop.Main --password hunter2", "com.shop.Main --password *"},
	};
	CHECK(STRING_MAIN, examples);
}

static void a_scripts_source_is_a_path(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"AcmeService.java", NULL},
		{"Routes.kt", NULL},
		{"<generated>", NULL},
		{"<acme>", "<*>"},
		{"acme-rules.js", "*-rules.js"},
		{"/srv/acme/Rules.groovy", "/srv/*/*.groovy"},
		{"https://acme.com/a.js?token=1", "*//*/*"},
	};
	CHECK(STRING_SOURCE_FILE, examples);
}

static void versions_and_phrases_keep_only_known_words(void **state)
{
	(void)state;
	static const struct gated_example versions[] = {
		{"OpenJDK 64-Bit Server VM (17.0.15+6-Debian-1deb12u1 mixed mode, sharing)", NULL},
		{"Java HotSpot(TM) 64-Bit Server VM (25.202-b08 interpreted mode)", NULL},
		{"6.1.112-124.190.amzn2023.x86_64", NULL},
		{"1.8.0_472", NULL},
		{"21-internal-adhoc.bob.src", "21-internal-adhoc.*.src"},
		{"6.1.0-acme7", "6.1.0-*"},
	};
	CHECK(STRING_VERSION, versions);
	static const struct gated_example modules[] = {
		{"java.base@21.0.10", NULL}, {"jdk.httpserver", NULL}, {"acme@1.2-bob", "*@1.2-*"}};
	CHECK(STRING_MODULE, modules);
	check_kept(STRING_DUMP_PHRASE,
		   "runnable\nwaiting on condition\nwaiting for monitor entry\nin Object.wait()\n"
		   "sleeping\nallocated\ninitialized\nat breakpoint\nzombie\nunknown state\n"
		   "parking\non object monitor");
	static const struct gated_example phrases[] = {{"waiting on acme", "*"}};
	CHECK(STRING_DUMP_PHRASE, phrases);
}

static void hosts_users_and_messages_are_not_shown(void **state)
{
	(void)state;
	static const struct gated_example hosts[] = {{"db-1.internal", "*"}};
	CHECK(STRING_HOST, hosts);
	static const struct gated_example users[] = {{"root", NULL}, {"bob", "*"}, {"mark", "*"}};
	CHECK(STRING_USER, users);
	static const struct gated_example messages[] = {{"connection closed", ""}};
	CHECK(STRING_MESSAGE, messages);
}

static void a_secret_has_one_pseudonym_in_a_capture_and_another_in_the_next(void **state)
{
	(void)state;
	char earlier[32] = "";
	for (int round = 0; round < 2; round++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		string_id host = model_intern(&raw.model, STRING_HOST, "acme");
		string_id other = model_intern(&raw.model, STRING_HOST, "zorb");
		string_id uses[] = {model_intern(&raw.model, STRING_THREAD_NAME, "acme-export-12"),
				    model_intern(&raw.model, STRING_THREAD_NAME, "exec-1 [acme]"),
				    model_intern(&raw.model, STRING_KERNEL_NAME, "worker-acme-3"),
				    model_intern(&raw.model, STRING_PATH, "/srv/acme.log"),
				    model_intern(&raw.model, STRING_JVM_ARGUMENT, "-Dtenant=acme")};
		AUTO_CAPTURE struct capture *capture = gated(&raw, true);
		const struct model *model = capture_model(capture);
		const char *pseudonym = model_text(model, host);
		for (size_t i = 0; i < COUNT_OF(uses); i++)
			assert_non_null(strstr(model_text(model, uses[i]), pseudonym));
		assert_string_not_equal(pseudonym, model_text(model, other));
		assert_string_not_equal(pseudonym, earlier);
		snprintf(earlier, sizeof earlier, "%s", pseudonym);

		assert_true(capture_redaction(capture)->applied);
		assert_string_equal(capture_redaction(capture)->policy, "default");
		assert_int_equal(capture_redaction(capture)->changed[STRING_THREAD_NAME], 2);
	}
}

static void no_redaction_is_a_policy_that_keeps_everything(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	string_id id = model_intern(&raw.model, STRING_MESSAGE, "acme");
	AUTO_CAPTURE struct capture *capture = gated(&raw, false);
	assert_string_equal(model_text(capture_model(capture), id), "acme");
	assert_false(capture_redaction(capture)->applied);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_jdks_thread_names_are_kept),
		cmocka_unit_test(thread_names_of_libraries_and_applications_are_kept),
		cmocka_unit_test(a_secret_in_a_thread_name_is_one_pseudonym),
		cmocka_unit_test(free_text_is_one_pseudonym_even_if_its_words_are_known),
		cmocka_unit_test(a_kernel_name_keeps_a_cut_word_that_tells_nothing),
		cmocka_unit_test(a_path_keeps_system_directories_and_libraries),
		cmocka_unit_test(an_option_keeps_its_name_and_a_settings_value),
		cmocka_unit_test(a_main_class_is_kept_and_a_jar_is_a_path),
		cmocka_unit_test(a_scripts_source_is_a_path),
		cmocka_unit_test(versions_and_phrases_keep_only_known_words),
		cmocka_unit_test(hosts_users_and_messages_are_not_shown),
		cmocka_unit_test(a_secret_has_one_pseudonym_in_a_capture_and_another_in_the_next),
		cmocka_unit_test(no_redaction_is_a_policy_that_keeps_everything),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
