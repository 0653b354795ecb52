"""A fake Pyroscope server: its Push API on loopback, with its documented default limits."""

import base64
import gzip
import json
import re
import subprocess
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")


def decode(raw):
    """By protoc. Each field is a list of numbers, texts or such objects."""
    text = subprocess.run(["protoc", f"-I{PROTO.parent}", "--decode=perftools.profiles.Profile",
                           PROTO], input=raw, capture_output=True, check=True)
    assert not text.stderr, text.stderr  # it complains of text that is not UTF-8
    stack = [{}]
    for line in text.stdout.decode().splitlines():
        key, _, value = line.strip().partition(" ")
        if value == "{":
            stack.append({})
            stack[-2].setdefault(key, []).append(stack[-1])
        elif key == "}":
            stack.pop()
        else:
            value = value[1:-1] if value[0] == '"' else value == "true" or int(value)
            stack[-1].setdefault(key[:-1], []).append(value)
    return stack[0]


class Profile:
    def __init__(self, series):
        [sample] = series["samples"]
        self.id = uuid.UUID(sample["ID"])
        self.raw = gzip.decompress(base64.b64decode(sample["rawProfile"], validate=True))
        self.labels = {label["name"]: label["value"] for label in series["labels"]}
        assert len(self.labels) == len(series["labels"]) <= 30, "too many or repeated labels"
        assert all(re.fullmatch(r"[a-zA-Z_][\w.]{0,1023}", name, re.A) and len(value) <= 2048
                   for name, value in self.labels.items()), "invalid label"
        assert self.labels["service_name"] and len(self.raw) <= 2_000_000, "too large"

        fields = decode(self.raw)
        texts = fields["string_table"]
        [period] = [f"{texts[row['type'][0]]}:{texts[row['unit'][0]]}"
                    for row in fields["period_type"]]
        self.types = [f"{self.labels['__name__']}:{texts[row['type'][0]]}:{texts[row['unit'][0]]}:"
                      f"{period}" for row in fields["sample_type"]]
        names = {row["id"][0]: texts[row["name"][0]] for row in fields["function"]}
        places = {row["id"][0]: names[row["line"][0]["function_id"][0]]
                  for row in fields["location"]}
        self.samples = [([places[id] for id in row["location_id"]], row["value"])
                        for row in fields["sample"]]
        assert len(self.samples) <= 16_000, "too many samples"
        assert all(len(stack) <= 1000 and len(values) == len(self.types)
                   for stack, values in self.samples), "a sample is too deep, or lacks a value"
        [self.time_ns] = fields["time_nanos"]
        assert -600 < time.time() - self.time_ns / 1e9 < 3600, "outside of the ingestion window"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.headers.append(self.headers)
        server.on_request()
        status, text = server.next_statuses.pop(0) if server.next_statuses else 200, "{}"
        if self.path != "/push.v1.PusherService/Push":
            status = 404
        try:
            assert self.headers["Content-Type"] == "application/json", "not JSON"
            server.profiles += map(Profile, json.loads(body)["series"] if status == 200 else [])
        except AssertionError as fault:
            status, text = 400, f"\x1b[2J{fault}"
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Pyroscope(HTTPServer):
    """`next_statuses` are the statuses of the next answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.profiles, self.headers, self.next_statuses, self.on_request = [], [], [], lambda: None
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def total(self, kind):
        return sum(values[profile.types.index(kind)] for profile in self.profiles
                   if kind in profile.types for _, values in profile.samples)

    def close(self):
        self.shutdown()
        self.server_close()
