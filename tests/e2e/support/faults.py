"""The scenarios of the two test services, and the verdict that each must get."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    service: str  # a method of Jvms
    scenario: str
    kinds: tuple = ()  # any of them; none for a healthy service, which must get no warning
    causes: tuple = ()  # all of them
    words: str = ""  # in the title or the evidence
    computes: bool = False  # it is CPU-bound, so nothing else may run at the same time
    options: tuple = ()

    def __str__(self):
        return f"{self.service.partition('_')[0]}-{self.scenario}{'-flat-out' * bool(self.options)}"

    @property
    def seconds(self):
        """The length of a capture. A leak shows only after garbage collections have run."""
        return 15 if "memory-leak" in self.kinds else 4

    def start(self, jvms, jdk):
        return getattr(jvms, self.service)(self.scenario, jdk=jdk, options=self.options)

    def mistake(self, report):
        """What is wrong with the JSON of a capture, or None."""
        warnings = [finding for finding in report["findings"] if finding["severity"] != "note"]
        if len(warnings) != bool(self.kinds):
            return f"{len(warnings)} warnings: {report['findings']}"
        for first in warnings:
            right = (first["kind"] in self.kinds
                     and all(any(name.endswith(cause) for name in first["causes"])
                             for cause in self.causes)
                     and self.words in " ".join([first["title"], *first["evidence"]]))
            if not right:
                return f"the wrong finding: {first}"
        return None


def _quote(scenario, kinds="", causes="", words="", **more):
    return Fault("quote_service", scenario, tuple(kinds.split()), tuple(causes.split()), words,
                 **more)


def _dispatch(scenario, kinds="", causes="", words="", **more):
    return Fault("dispatch_service", scenario, tuple(kinds.split()), tuple(causes.split()), words,
                 **more)


QUOTE = [
    _quote("healthy"),
    _quote("healthy", computes=True, options=("-Dload.rate=0",)),
    _quote("pool-exhaustion", "pool-exhaustion", "PriceRepository.loadPriceHistory",
           "HikariPool.getConnection"),
    _quote("regex", "hot-code", "ReferenceValidator.validate", "Regex", computes=True),
    _quote("lock-convoy", "lock-convoy", "RateCache.refresh", 'Held by "rate-refresher"'),
    _quote("juc-convoy", "lock-convoy", "TaxTable.reload", "ReentrantLock"),
    _quote("log-storm", "hot-code lock-convoy", "QuoteServlet.traceRules", "RollingFileManager",
           computes=True),
    _quote("json-churn", "allocation-churn hot-code", "QuoteRenderer.deepCopy", "Serialisation",
           computes=True),
    _quote("leak", "memory-leak", "QuoteHistory.remember"),
    _quote("deadlock", "deadlock", "Bookkeeping.reconcile Bookkeeping.reserve", "Ledger"),
    _quote("slow-downstream", "slow-io", "CreditClient.fetchScore"),
    _quote("thread-leak", "thread-growth", words='"*-export-N" grow by'),
]

DISPATCH = [
    _dispatch("idle"),
    _dispatch("healthy"),
    _dispatch("busy", computes=True),
    _dispatch("event-loop-blocked", "event-loop-blocked", "PositionHandler.streetOf"),
    _dispatch("executor-starvation", "thread-pool-starvation", "ManifestBuilder.assemble"),
    _dispatch("serial-executor", "thread-pool-saturation", "LabelPrinter.spool"),
    _dispatch("rwlock-deadlock", "deadlock", "Fleet.rebalance Fleet.assign"),
    _dispatch("future-deadlock", "deadlock", "ShiftBoard.publish ShiftBoard.summary"),
    _dispatch("class-init-deadlock", "deadlock", "Carriers.<clinit> Services.<clinit>"),
    _dispatch("write-lock-convoy", "lock-convoy", "TariffTable.reprice", computes=True),
    _dispatch("dbcp-exhaustion", "pool-exhaustion", "ShipmentStore.confirmWithCarrier"),
    _dispatch("connection-leak", "pool-exhaustion", words="never given back"),
    _dispatch("homemade-pool", "pool-exhaustion", "CustomsBroker.declare"),
    _dispatch("retry-backoff", "slow-wait", "SmsNotifier.withRetries"),
    _dispatch("exception-storm", "hot-code", "Weights.grams", "exceptions", computes=True),
    _dispatch("key-stretching", "hot-code", "ApiKeys.derive", "Cryptography", computes=True),
    _dispatch("compression", "hot-code", "Archive.pack", "Compression", computes=True),
    _dispatch("quadratic", "hot-code", "RoutePlanner.countClashes", computes=True),
    _dispatch("listener-leak", "memory-leak", "StatusPage.<init>"),
    _dispatch("timer-leak", "thread-growth", words='"Timer-N" grow by'),
    _dispatch("heap-pressure", "gc-pressure", words="nearly full", computes=True),
    _dispatch("explicit-gc", "gc-pressure", "Barcodes.releaseBuffers", computes=True),
]
