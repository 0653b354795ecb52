# The permissions that `kubectl jdiag` needs. Bind the role per namespace, not cluster-wide:
#   kubectl create rolebinding jdiag -n shop --clusterrole jdiag-responder --group on-call
# It allows any `kubectl exec` and `kubectl debug`. docs/kubernetes.md explains how to restrict it.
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
  # An exec over WebSockets needs get. Only `kubectl debug -it` needs pods/attach.
  - apiGroups: [""]
    resources: [pods/exec, pods/attach]
    verbs: [create, get]
