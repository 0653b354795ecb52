"""Programs that leak or only seem to, and what the verdict must say about their memory."""

from dataclasses import dataclass

from support.faults import Fault

MEMORY_KINDS = ("memory-leak", "buffer-leak", "native-leak", "metaspace-leak", "descriptor-leak",
                "heap-retainer", "out-of-memory")


def memory_warnings(report):
    return [finding for finding in report["findings"]
            if finding["severity"] != "note" and finding["kind"] in MEMORY_KINDS]


@dataclass(frozen=True)
class MemoryFault(Fault):
    """Findings about time are ignored: on a busy machine, any of these programs is slow."""

    @property
    def seconds(self):
        return 15

    def __str__(self):
        return f"{self.service.partition('_')[0]}-{self.scenario}"

    def mistake(self, report):
        return super().mistake({"findings": memory_warnings(report)})


def _parcel(scenario, kind="", causes=""):
    return MemoryFault("parcel_service", scenario, tuple(kind.split()), tuple(causes.split()))


def _leaks(mode, kind="", causes="", **more):
    return MemoryFault("leaks_workload", mode, tuple(kind.split()), tuple(causes.split()), **more)


PARCEL = [
    _parcel("deflater-leak", "native-leak", "LabelCompressor.contexts"),
    _parcel("loader-leak", "metaspace-leak", "TemplateEngine.reloadListeners"),
    _parcel("descriptor-leak", "descriptor-leak", "CustomsForms.latestRevision"),
    _parcel("slow-heap-leak", "memory-leak heap-retainer", "IdempotencyLedger.answers"),
    _parcel("queue-backlog", "memory-leak", "WebhookDispatcher.sender"),
    _parcel("cache-filling"),
    _parcel("steady"),
    _parcel("warm-up"),
    _parcel("batch-job"),
    _parcel("long-poll"),
    _parcel("rate-limiter"),
]

LEAKS = [
    _leaks("direct", "buffer-leak", "Frames.sent"),
    _leaks("mapped", "buffer-leak", "Segments.views"),
    _leaks("thread-local", "memory-leak", "Audit.TRAIL"),
    _leaks("inflater", "native-leak", "Uploads.decoders"),
    _leaks("malloc", "native-leak", "Scratch.reserve"),
    _leaks("files", "descriptor-leak", "Imports.sources"),
    _leaks("sockets", "descriptor-leak", "Partners.links", words="CLOSE_WAIT"),
    _leaks("buffer", "memory-leak", "Transcript.text"),
    _leaks("local", "memory-leak", "Leaks.main"),
    _leaks("direct-garbage"),
    _leaks("soft-cache"),
    _leaks("window"),
    _leaks("batch", options=("-Xmn16m",)),
    _leaks("finalizable"),
]
