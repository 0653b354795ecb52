# What `kubectl jdiag` needs. Bind it in each namespace, not for the whole cluster:
#   kubectl create rolebinding jdiag -n shop --clusterrole jdiag-responder --group on-call
# It is as strong as `kubectl exec` and `kubectl debug` are. docs/kubernetes.md says how to narrow it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jdiag-responder
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  # Over WebSockets an exec is a get. Only `kubectl debug -it` attaches.
  - apiGroups: [""]
    resources: [pods/exec, pods/attach]
    verbs: [create, get]
