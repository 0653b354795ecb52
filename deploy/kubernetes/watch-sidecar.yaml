# A watch beside each replica. It passes Pod Security `restricted`. See docs/continuous.md.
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
      # jdiag must see the JVM, and have its uid and gid.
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
        # While this is down, as with no such ConfigMap, the pod is not Ready: try it on one first.
        - name: jdiag
          image: localhost/jdiag:0.1.0
          command:
            - jdiag
            - watch
            - orders # part of the main class or jar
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
