# Runs `jdiag watch` as a sidecar of each replica. It meets the Pod Security level `restricted`.
# See docs/continuous.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 3
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      # jdiag must be in the JVM's PID namespace, and have the same uid and gid.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          image: registry.example/shop/orders:2.14.0
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
        # The pod is not Ready while this container is down, for example if the ConfigMap is missing.
        # Try it on one replica first.
        - name: jdiag
          image: localhost/jdiag:0.1.0
          command:
            - jdiag
            - watch
            - orders # part of the name of the JVM's main class or jar
            - --dir=/artifacts
            - --max-size=200m
            - --every=1m
            - --when=exit
            - --when=deadlock
            - --when=stall
            - --when=cpu>85%:10s
            - --label=service=orders
            - --label=namespace=$(JDIAG_K8S_NAMESPACE)
            - --label=pod=$(JDIAG_K8S_POD)
          env:
            - name: JDIAG_RECIPIENT
              valueFrom:
                configMapKeyRef: {name: jdiag, key: recipient}
            - {name: JDIAG_AUDIT, value: stderr}
            - name: JDIAG_K8S_POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: JDIAG_K8S_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: artifacts, mountPath: /artifacts}
      volumes:
        - name: artifacts
          emptyDir: {sizeLimit: 512Mi}
