"""kubectl jdiag, against a real API server, with the image's containers run by bubblewrap."""

import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from support import ROOT, cluster as clusters, manual
from support.artifacts import IDENTITY, PUBLIC_KEY, tool
from support.kubelet import DIGEST, Pod, Runtime
from support.process import wait_until

RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]},
              "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
RESOURCES = {"requests": {"cpu": "250m", "memory": "1Gi"},
             "limits": {"cpu": "2", "memory": "1.5Gi"}}


def container(name, image="registry.invalid/shop/service", **security):
    return {"name": name, "image": image, "resources": RESOURCES,
            "securityContext": {**RESTRICTED, **security}}


APP = container("velmorano", runAsUser=1234, runAsGroup=5678, readOnlyRootFilesystem=True)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if clusters.skip_reason():
        pytest.skip(clusters.skip_reason())
    made = clusters.Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.start()
        yield made
    finally:
        made.close()


@pytest.fixture(scope="module")
def runtime(cluster, tmp_path_factory):
    return Runtime(tmp_path_factory.mktemp("runtime"))


@pytest.fixture
def pod(cluster, runtime, tmp_path, jdiag):
    jdiag.identity.parent.mkdir(parents=True)
    jdiag.identity.write_text(IDENTITY.read_text())
    made = Pod(cluster, runtime, tmp_path, jdiag)
    yield made
    made.close()


@pytest.fixture
def running(pod, default_jdk):
    pod.create([APP])
    pod.start_jvm(default_jdk, 1234, 5678)
    return pod


def only_file(jdiag):
    [path] = jdiag.folder.iterdir()
    return path


def wait_for_checkpoint(jdiag):
    wait_until(lambda: list(jdiag.folder.glob("*-part*")), "a checkpoint")


@pytest.mark.alone
def test_a_restricted_pod_is_captured_and_the_artifact_is_downloaded(pod, jdiag, jdk):
    pod.create([container("istio-proxy", runAsUser=1337), APP])
    pod.start_jvm(jdk, 1234, 5678)
    for failure in ("cut", "spoil"):
        (pod.folder / failure).touch()
    reason = 'costs $(HOME) "$5", it\'s -n\nend\n\\c 100% für\n'
    result = pod.run("--cpu", "1s", "--wall=1s", "--reason", reason, "--incident=INC-42",
                     "--label", "team=pay")
    assert "Hot code in Target." in result.stdout
    assert result.stderr.count("trying again") == 2

    path = only_file(jdiag)
    assert path.name in result.stdout and path.stat().st_mode & 0o777 == 0o600
    tar = tool("age", "-d", "-i", IDENTITY, path).stdout
    manifest = json.loads(tool("tar", "xO", "manifest.json", input=tar).stdout)
    assert (manifest["capture"]["level"], manifest["target"]["pid"]) == ("agent", 1)
    assert (manifest["reason"], manifest["incident"]) == (reason, "INC-42")
    assert manifest["labels"] == {"team": "pay"}
    assert b"velmorano" not in tar and b"quillfeather" not in tar and b"registry.inv" not in tar
    metadata = manifest["kubernetes"]
    assert metadata == jdiag.run("report", path, "--json").json["kubernetes"]
    assert {key: re.sub(r"anon_\w+", "*", str(value)) for key, value in metadata.items()} == {
        "namespace": "*", "pod": "*", "container": "*", "node": "*", "image_digest": DIGEST,
        "revision": "7d9f8b6c5", "version": "2.14.0", "restarts": "2",
        "cpu_request_millicores": "250", "cpu_limit_millicores": "2000",
        "memory_request_bytes": str(1 << 30), "memory_limit_bytes": str(3 << 29)}

    [spec] = pod.admitted()
    assert spec["targetContainerName"] == "velmorano"
    assert spec["securityContext"] == APP["securityContext"]
    assert PUBLIC_KEY in spec["command"] and not re.search("SECRET|costs|INC-42|team=", str(spec))
    debugger = pod.debuggers[spec["name"]]
    assert debugger.process.wait(30) == 0 and os.listdir(pod.folder / "shm") == []
    log = [json.loads(line) for line in debugger.log.read_text().splitlines()]
    assert [(line["action"], line["operator"]) for line in log] == [
        ("begin", "responder"), ("capture", "responder")]
    assert pod.jvm.process.poll() is None


def test_the_last_checkpoint_is_kept_when_a_jvm_that_is_pid_1_dies(running, jdiag):
    process = running.laptop.start(*running.words("-d", "5m", "--checkpoint-every", "500ms", "-o",
                                                  "last.age"))
    wait_for_checkpoint(jdiag)
    [debugger] = running.debuggers.values()
    status = Path(f"/proc/{debugger.pid}/status").read_text()
    for fact in (r"Uid:\t1234\t", r"CapPrm:\t0+\n", r"NoNewPrivs:\t1", r"Seccomp:\t2"):
        assert re.search(fact, status)
    assert os.statvfs(f"/proc/{debugger.pid}/root/tmp").f_flag & os.ST_RDONLY

    running.jvm.kill()
    assert "last checkpoint" in running.laptop.finish(process, status=3).stderr
    assert only_file(jdiag).name == "last.age"
    report = jdiag.run("report", "last.age", "--json").json
    assert not report["capture"]["complete"] and report["profiles"]["cpu"]["samples"] > 0
    assert "Target.burn" in jdiag.run("report", "last.age", "--format", "folded").stdout


def test_ctrl_c_ends_the_capture_and_downloads_it(running, jdiag):
    process = running.laptop.start(*running.words("-d", "5m", "--checkpoint-every", "500ms"),
                                   start_new_session=True)
    wait_for_checkpoint(jdiag)
    os.killpg(process.pid, signal.SIGINT)
    assert "interrupted after" in running.laptop.finish(process, status=3).stdout
    assert "-part" not in only_file(jdiag).name


def kill_plugin_during_capture(pod, linger_seconds):
    """Returns the debug container's name, and the container."""
    process = pod.laptop.start(
        *pod.words("-d", "3s", "--reason", "slow", "--linger", linger_seconds),
        start_new_session=True)
    wait_until(lambda: pod.debuggers, "the container")
    os.killpg(process.pid, signal.SIGKILL)
    [(name, debugger)] = pod.debuggers.items()
    return name, debugger


def test_the_container_exits_by_itself_if_the_plugin_is_killed(running):
    debugger = kill_plugin_during_capture(running, 1)[1]
    assert debugger.process.wait(30) == 0 and os.listdir(running.folder / "shm") == []


def test_resume_continues_after_the_plugin_is_killed(running, jdiag):
    name, debugger = kill_plugin_during_capture(running, 60)
    wait_until(lambda: "running" in running.cluster.kubectl(
        "get", "pod", running.name, "-n", "shop",
        "-ojsonpath={.status.ephemeralContainerStatuses}"), "its status")
    running.run("--resume", name, "-o", "later.age", "--reason", "slow")
    jdiag.run("extract", "later.age", "-o", "later")
    assert json.loads((jdiag.folder / "later/manifest.json").read_text())["reason"] == "slow"
    assert debugger.process.wait(30) == 0 and os.listdir(running.folder / "shm") == []


def test_a_container_that_starts_after_the_plugin_has_given_up_does_nothing(pod, default_jdk):
    pod.create([APP])
    pod.pulls = False
    assert "JDIAG_IMAGE" in pod.run("--linger", "0", "-d", "1s", status=1).stderr
    pod.start_jvm(default_jdk, 1234, 5678)
    pod.start_debugger(*pod.admitted())
    [debugger] = pod.debuggers.values()
    assert debugger.process.wait(30) == 0 and debugger.log.read_text() == ""


@pytest.mark.parametrize("namespace, spec, uid", [
    ("shop", container("app"), 1001), ("legacy", {"name": "app", "image": "a"}, 0)],
    ids=["restricted", "root"])
def test_the_ids_of_an_images_own_user_are_found(pod, default_jdk, namespace, spec, uid):
    pod.create([spec], namespace)
    pod.start_jvm(default_jdk, uid, 0)
    assert pod.run("--cpu", "500ms", "--json").json["capture"]["level"] == "agent"
    probe, real = (spec["securityContext"] for spec in pod.admitted())
    assert (probe["runAsUser"], real["runAsUser"], real["runAsGroup"]) == (65532, uid, 0)
    assert real["runAsNonRoot"] == ("capabilities" in real) == bool(uid)


def test_the_first_container_has_the_uid_that_the_pod_names(pod, default_jdk):
    """OpenShift names no gid, and admits only the uids of the namespace."""
    pod.create([container("app", runAsUser=1000680000)])
    pod.start_jvm(default_jdk, 1000680000, 0, "idle")
    assert '"main"' in pod.run("threaddump").stdout
    assert [(spec["securityContext"]["runAsUser"], spec["securityContext"]["runAsGroup"])
            for spec in pod.admitted()] == [(1000680000, 65532), (1000680000, 0)]


def test_a_privileged_jvm_in_a_native_sidecar_is_reached(pod, default_jdk):
    security = {"runAsUser": 0, "runAsGroup": 0, "privileged": True,
                "appArmorProfile": {"type": "Localhost", "localhostProfile": "relay"},
                "seLinuxOptions": {"level": "s0:c12,c34"}}
    pod.create([{"name": "web", "image": "a"}], "system", initContainers=[
        {"name": "migrate", "image": "temurin"},
        {"name": "relay", "image": "temurin", "restartPolicy": "Always",
         "securityContext": security}])
    pod.start_jvm(default_jdk, 0, 0, "idle", security)
    assert '"main"' in pod.run("threaddump").stdout
    [spec] = pod.admitted()
    assert spec["targetContainerName"] == "relay"
    assert spec["securityContext"].items() >= security.items()


def test_ptrace_reads_a_jvm_that_its_own_user_may_not(pod, default_jdk):
    """A process that lacks any of the JVM's capabilities may not read its memory."""
    pod.create([container("app", runAsUser=0, runAsGroup=0, runAsNonRoot=False)], "system")
    pod.start_jvm(default_jdk, 0, 0, "idle", {"privileged": True})
    assert '"main"' not in pod.run("threaddump", "--outside", status=None).stdout
    assert '"main"' in pod.run("threaddump", "--outside", "--ptrace").stdout


def test_ptrace_reads_a_jvm_that_is_not_root(pod, default_jdk):
    pod.create([APP], "system", securityContext={"runAsNonRoot": True})
    pod.start_jvm(default_jdk, 1234, 5678)
    assert '"main"' in pod.run("threaddump", "--outside", "--ptrace").stdout
    [spec] = pod.admitted()
    assert spec["securityContext"] == {
        "runAsUser": 0, "runAsGroup": 0, "runAsNonRoot": False, "readOnlyRootFilesystem": True,
        "capabilities": {"add": ["SYS_PTRACE"]}}


def with_storage(spec, limit):
    return {**spec, "resources": {"limits": {"ephemeral-storage": limit}}}


def test_a_heap_dump_times_out_before_the_liveness_probe_fails(pod, jdiag, default_jdk):
    pod.create([{**APP, "livenessProbe": {"httpGet": {"port": 8080}}}])
    pod.start_jvm(default_jdk, 1234, 5678, "idle")
    result = pod.run("heapdump", "--reason", "leak", "--yes")
    assert 15 < float(re.search(r"aborted after ([\d.]+) s", result.stderr)[1]) <= 21
    jdiag.run("extract", only_file(jdiag), "-o", "heap")
    assert not pod.admitted()[0]["securityContext"]["readOnlyRootFilesystem"]


def test_a_heap_dump_has_a_read_only_root_if_a_policy_requires_one(pod, jdiag, default_jdk):
    api = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "read-only"}}
    pod.cluster.create({**api, "kind": "ValidatingAdmissionPolicy", "spec": {
        "matchConstraints": {"resourceRules": [{
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"],
            "resources": ["pods/ephemeralcontainers"], "resourceNames": [pod.name]}]},
        "validations": [{"expression": "object.spec.ephemeralContainers.all(c, "
                                       "c.securityContext.readOnlyRootFilesystem)"}]}},
                       {**api, "kind": "ValidatingAdmissionPolicyBinding",
                        "spec": {"policyName": "read-only", "validationActions": ["Deny"]}})
    pod.create([APP])
    pod.start_jvm(default_jdk, 1234, 5678, "idle")
    test_patch = {"spec": {"ephemeralContainers": [
        {"name": "a", "image": "a", "securityContext": RESTRICTED}]}}
    wait_until(lambda: "read-only" in pod.cluster.kubectl(
        "patch", "pod", pod.name, "-n", "shop", "--subresource=ephemeralcontainers",
        "--dry-run=server", "-p", json.dumps(test_patch), check=False), "the policy")
    assert "fit in /dev/shm" in pod.run("heapdump", "--reason", "leak", "--yes").stderr
    jdiag.run("extract", only_file(jdiag), "-o", "heap")


def test_a_heap_dump_gets_the_pods_limits(pod):
    mounts = {"/data": "disk", "/data/tmp/": "small", "/cache": "plain", "/fast": "memory"}
    app = {**with_storage(APP, "1Gi"),
           "livenessProbe": {"httpGet": {"port": 80}, "periodSeconds": 2, "timeoutSeconds": 5},
           "volumeMounts": [{"mountPath": path, "name": name} for path, name in mounts.items()]}
    pod.create([with_storage(container("envoy"), "500M"), container("nginx"), app], volumes=[
        {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}},
        {"name": "small", "emptyDir": {"sizeLimit": "64Mi"}}, {"name": "plain", "emptyDir": {}},
        {"name": "memory", "emptyDir": {"medium": "Memory"}}])

    def limits_passed(*words):
        shown = pod.run("heapdump", "--dry-run", *words).stdout
        return dict(re.findall(r'K8S_(LIVENESS|STORAGE|SCRATCH)_\w+", "value": "(.*)"', shown))

    assert limits_passed() == {"LIVENESS": "15", "STORAGE": "500M 1Gi"}
    assert limits_passed("--ignore-liveness") == {"STORAGE": "500M 1Gi"}
    limits = {"/database": "1Gi", "/data": None, "/data/tmp/a": "64Mi", "/cache": "500M 1Gi",
              "/fast": None}
    assert {path: limits_passed("--scratch", path).get("SCRATCH") for path in limits} == limits


def test_no_key_is_generated_in_the_image(pod, default_jdk):
    pod.create([APP])
    pod.start_jvm(default_jdk, 1234, 5678, "idle")
    pod.start_debugger({"name": "look", "env": [], "command": ["jdiag", "attach", "-d", "1s"],
                        "securityContext": {**APP["securityContext"],
                                            "readOnlyRootFilesystem": False}})
    assert pod.debuggers["look"].process.wait(30) == 2
    assert "--recipient" in pod.debuggers["look"].log.read_text()


def test_a_thread_dump_is_redacted_and_a_refusal_is_shown(running, jdiag):
    result = running.run("threaddump", "--policy", "regulated", status=4)
    assert "(require.reason)" in result.stderr and not list(jdiag.folder.iterdir())
    assert '"main"' in running.run("threaddump", "--policy", "regulated", "--reason", "hung").stdout
    assert running.run("threaddump", "--no-redact", "-o", "raw.age").stdout == ""
    assert not jdiag.run("report", "raw.age", "--no-redact", "--json").json["capture"]["redacted"]


@pytest.mark.parametrize("words, status, cause", [
    ("--context viewer", 1, "permission to patch pods/ephemeralcontainers or create pods/exec"),
    ("--context stranger", 1, "permission to get pods"),
    ("--uid 0 --gid 0", 1, "needs the Pod Security level baseline"),
    ("--ptrace", 1, "--ptrace needs the Pod Security level privileged"),
    ("-c other", 2, "use -c with one of: velmorano"),
    (f"-R {IDENTITY}", 2, "secret key"),
    ("-r nonsense", 2, "no public key"),
    ("--html page.html", 2, "jdiag report"),
    ("-o /dev/null/a", 1, "cannot write"),
    ("-o new/", 1, "does not exist"),
    ("--token=secret", 2, "kubeconfig"),
    ("--resume jdiag-1 --dry-run", 2, "cannot be used with"),
])
def test_a_refusal_is_explained_and_changes_nothing(pod, jdiag, words, status, cause):
    pod.create([APP])
    result = pod.run(*words.split(), status=status)
    assert cause in result.stderr and ("jdiag-responder" in result.stderr) == ("--context" in words)
    assert pod.admitted() == [] and not list(jdiag.folder.iterdir())


def test_a_dry_run_shows_the_container_and_its_ids(pod):
    java = {**container("second", "confluentinc/hotel"), "args": ["set -e\nexec java -jar a.jar"]}
    pod.create([container("first"), java], securityContext={"runAsUser": 7, "runAsGroup": 8})

    def shown():
        command, profile = pod.run("--dry-run").stdout.split("with this profile.json:")
        assert "--target second" in command and "--profile restricted" in command
        security = json.JSONDecoder().raw_decode(profile.strip())[0]["securityContext"]
        return security["runAsUser"], security["runAsGroup"]

    assert shown() == (7, 8) and pod.admitted() == []
    pod.patch_status(containerStatuses=[
        {"name": "second", "image": "", "imageID": "", "ready": True, "restartCount": 0,
         "user": {"linux": {"uid": 9, "gid": 0}}}])
    assert shown() == (9, 0)


def test_two_possible_containers_are_a_usage_error(pod):
    pod.create([container("first"), container("second")])
    assert "first second" in pod.run(status=2).stderr


@pytest.mark.alone
def test_several_pods_are_captured_and_compared(pod, cluster, runtime, jdiag, default_jdk):
    others = []
    try:
        for i in range(3):
            (pod.folder / str(i)).mkdir()
            others.append(Pod(cluster, runtime, pod.folder / str(i), jdiag))
            (pod.folder / others[-1].name).symlink_to(others[-1].folder / "kubectl")
            others[-1].create([APP], app="several")
            others[-1].start_jvm(default_jdk, 1234, 5678, "busy" if i == 1 else "idle:2")
        pod.create([container("first"), container("second")], app="several")
        pod.laptop.env["PATH"] += f":{jdiag.binary.parent}"
        result = pod.laptop.run("jdiag", "-l", "app=several", "-n", "shop", "-d", "3s", "-o", "all",
                                status=3)
    finally:
        for other in others:
            other.close()
    assert f"{others[1].name} differs from the other replicas: Hot code" in result.stdout
    assert f"{pod.name}: cannot detect which container" in result.stderr
    assert sorted(os.listdir(jdiag.folder / "all")) == sorted(
        f"{other.name}.tar.age" for other in others)


def test_the_sidecar_is_admitted_and_its_command_watches(pod, jdiag, default_jdk):
    yaml = pytest.importorskip("yaml")
    deployment = yaml.safe_load((ROOT / "deploy/kubernetes/watch-sidecar.yaml").read_text())
    spec = deployment["spec"]["template"]["spec"]
    pod.cluster.kubectl("create", "-n", "shop", "-f", "-", input=json.dumps(deployment))
    pod.create(**spec)
    pod.start_jvm(default_jdk, 1000, 1000)
    sidecar = spec["containers"][1]
    values = {"JDIAG_RECIPIENT": PUBLIC_KEY, "JDIAG_K8S_POD": pod.name}
    pod.start_debugger({
        "name": "jdiag",
        "securityContext": {**spec["securityContext"], **sidecar["securityContext"]},
        "env": [{"value": values.get(one["name"], "shop"), **one} for one in sidecar["env"]],
        "command": [word.replace("/artifacts", "/dev/shm/kept").replace("orders", "Target")
                    for word in sidecar["command"]] + ["-d", "2s"]})
    assert pod.debuggers["jdiag"].process.wait(30) == 0
    report = jdiag.run("report", pod.folder / "shm/kept", "--label", f"pod={pod.name}", "--json")
    assert report.json["capture"]["level"] == "agent"


def test_the_profile_for_plain_kubectl_debug_is_admitted(pod):
    pod.create([APP])
    [line] = manual.commands(ROOT / "docs" / "kubernetes.md", "kubectl debug")
    words = shlex.split(line.replace("orders-7d9f8b6c5-x2x4q", pod.name).replace(" -it", ""))
    pod.laptop.run(*(word.replace("app", "velmorano") for word in words[1:]), cwd=ROOT)
    [spec] = pod.admitted()
    assert spec["securityContext"] == {**RESTRICTED, "runAsUser": 1000, "runAsGroup": 1000}


def test_every_kubectl_jdiag_command_of_the_manual_runs(running, jdiag):
    lines = {line.split("  #")[0].strip() for page in manual.PAGES
             for line in manual.commands(page, "kubectl jdiag")}
    assert len(lines) >= 5
    (jdiag.folder / "team.keys").write_text(PUBLIC_KEY)
    running.laptop.env["PATH"] += f":{jdiag.binary.parent}"
    for line in sorted(lines):
        words = shlex.split(manual.shortened(line).replace("orders-7d9f8b6c5-x2x4q", running.name)
                            .replace("app=orders", f"app={running.name}"))
        assert running.laptop.run(*words[1:]).stdout, line
