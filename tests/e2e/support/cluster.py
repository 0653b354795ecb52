"""A real API server and etcd, on loopback in a network namespace of their own."""

import json
import os
import subprocess
from pathlib import Path

from support import ROOT, node
from support.network import Network
from support.process import wait_until

TOOLS = Path(os.environ.get("JDIAG_TEST_KUBERNETES", "/nonexistent"))
USERS = ("admin", "responder", "viewer", "stranger")
NAMESPACES = {"shop": "restricted", "legacy": "baseline", "system": "privileged"}


def skip_reason():
    if not (TOOLS / "kube-apiserver").exists():
        return "set JDIAG_TEST_KUBERNETES to a directory with kube-apiserver, etcd and kubectl"
    return node.skip_reason()


class Cluster:
    """`responder` has the shipped role, `viewer` may get pods, and `stranger` may do nothing."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig"),
                    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        self._network = Network(folder, self.env)
        self.enter = self._network.enter

    def _serve(self, name, *flags):
        self._network.serve(TOOLS / name, *flags)

    def _write_kubeconfig(self):
        server = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        (self.folder / "kubeconfig").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "responder",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": name, "user": {"token": name}} for name in USERS],
            "contexts": [{"name": name, "context": {"cluster": "test", "user": name}}
                         for name in USERS]}))

    def start(self):
        subprocess.run(["openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out",
                        self.folder / "signing.key"], check=True)
        (self.folder / "tokens").write_text("".join(
            f"{name},{name},{name}{',system:masters' * (name == 'admin')}\n" for name in USERS))
        self._write_kubeconfig()
        self._serve("etcd", "--data-dir=etcd", "--listen-client-urls=http://127.0.0.1:2379",
                    "--advertise-client-urls=http://127.0.0.1:2379",
                    "--listen-peer-urls=http://127.0.0.1:2380")
        self._serve("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certs",
                    "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount",
                    "--token-auth-file=tokens", "--authorization-mode=RBAC",
                    "--allow-privileged",
                    "--service-account-issuer=https://127.0.0.1",
                    "--service-account-key-file=signing.key",
                    "--service-account-signing-key-file=signing.key")
        wait_until(lambda: self.kubectl("get", "--raw", "/readyz", check=False) == "ok",
                   "the API server", 120)

        self.kubectl("apply", "-f", ROOT / "deploy" / "kubernetes" / "rbac.yaml")
        rbac = {"apiVersion": "rbac.authorization.k8s.io/v1"}
        objects = [{**rbac, "kind": "ClusterRole", "metadata": {"name": "jdiag-viewer"},
                    "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}]
        for name, level in NAMESPACES.items():
            objects.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {
                "name": name, "labels": {"pod-security.kubernetes.io/enforce": level}}})
            objects += [{**rbac, "kind": "RoleBinding",
                         "metadata": {"name": user, "namespace": name},
                         "roleRef": {"kind": "ClusterRole", "name": f"jdiag-{user}"},
                         "subjects": [{"kind": "User", "name": user}]}
                        for user in ("responder", "viewer")]
        self.create(*objects)

    def kubectl(self, *words, input=None, check=True, user="admin"):
        done = subprocess.run([*self.enter, TOOLS / "kubectl", "--context", user, *words],
                              input=input, env=self.env, capture_output=True, text=True, timeout=60)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout if done.returncode == 0 else done.stderr

    def create(self, *objects):
        self.kubectl("create", "--validate=false", "-f", "-",
                     input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def close(self):
        self._network.close()
