# Build the Dockerfile, push the image to your registry, and name it below. Then set the brokers and topics, and run:
#   kubectl create secret generic sketchd --from-literal=token="$(openssl rand -hex 16)"
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: sketchd
  labels: { app.kubernetes.io/name: sketchd }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: sketchd }
  ports: [{ name: http, port: 9464 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sketchd
spec:
  serviceName: sketchd
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: sketchd }
  template:
    metadata:
      labels: { app.kubernetes.io/name: sketchd }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        # Otherwise each start would open the data directory's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sketchd
          image: sketchd
          env:
            - { name: SKETCHD_BROKERS, value: "kafka:9092" }
            - { name: SKETCHD_INPUT, value: tickets }
            - { name: SKETCHD_OUTPUT, value: tickets.predictions }
            - { name: SKETCHD_DATA_DIR, value: /data/sketchd }
            - { name: SKETCHD_LISTEN, value: ":9464" }
            - { name: SKETCHD_LOG_FORMAT, value: json }
            - { name: SKETCHD_HTTP_TOKEN_FILE, value: /secrets/token }
          ports: [{ name: http, containerPort: 9464 }]
          startupProbe:
            httpGet: { path: /healthz, port: http }
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: # enough for images; a table needs a quarter of the memory
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: sketchd }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
