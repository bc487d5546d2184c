# Two replicas on a PostgreSQL of your own. Set the image and the host, and make
# the two Secrets as docs/operations.md shows. Needs Kubernetes 1.30 or later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: specwarrant
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: specwarrant}
  template:
    metadata:
      labels: {app.kubernetes.io/name: specwarrant}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      # The Service's variables would have the same prefix as the settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: specwarrant}
      containers:
        - name: specwarrant
          image: example.com/specwarrant:VERSION
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - secretRef: {name: specwarrant-settings}
          env:
            - {name: SPECWARRANT_PRIVATE_KEY_FILE, value: /keys/private-key.pem}
            - {name: SPECWARRANT_SIGNING_KEY_FILE, value: /keys/signing-key.pem}
            # Each replica counts its own writes, so each of the two gets half of GitHub's limits.
            - {name: SPECWARRANT_WRITES_PER_MINUTE, value: "40"}
            - {name: SPECWARRANT_WRITES_PER_HOUR, value: "250"}
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
          # Nothing answers until the migrations have run.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Keeps taking webhooks until the Service has dropped the pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: keys
          secret: {secretName: specwarrant-keys, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: specwarrant
spec:
  selector: {app.kubernetes.io/name: specwarrant}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: specwarrant
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: specwarrant}
---
# Only these paths are public. The controller must let bodies of 25 MB through.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: specwarrant
spec:
  tls:
    - hosts: [specwarrant.example.com]
      secretName: specwarrant-tls
  rules:
    - host: specwarrant.example.com
      http:
        paths:
          - path: /webhook
            pathType: Exact
            backend:
              service: {name: specwarrant, port: {name: http}}
          - path: /.well-known/specwarrant/keys.json
            pathType: ImplementationSpecific
            backend:
              service: {name: specwarrant, port: {name: http}}
          # The pages. A prefix of / would make /metrics public too.
          - path: /
            pathType: Exact
            backend:
              service: {name: specwarrant, port: {name: http}}
          - path: /repos
            pathType: Prefix
            backend:
              service: {name: specwarrant, port: {name: http}}
          - path: /sign-in
            pathType: Prefix
            backend:
              service: {name: specwarrant, port: {name: http}}
          - path: /sign-out
            pathType: Exact
            backend:
              service: {name: specwarrant, port: {name: http}}
          - path: /api/inbox
            pathType: Exact
            backend:
              service: {name: specwarrant, port: {name: http}}
