# Three members on an existing Kafka. All that must last is in Kafka, so their volumes may go with them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headrace
spec:
  # Remove this line when keda.yaml does the scaling, or each apply resets the number.
  replicas: 3
  selector:
    matchLabels: {app: headrace}
  template:
    metadata:
      labels: {app: headrace}
    spec:
      # Jobs are users' code, and need nothing from Kubernetes.
      automountServiceAccountToken: false
      # The service's name would otherwise add HEADRACE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: member
          image: headrace:0.2.0
          args:
            - start
            - --kafka=kafka:9092
            - --listen=0.0.0.0:7400
            - --dashboard=0.0.0.0:7401
            - --token-file=/etc/headrace/secrets/token
            - --tls-cert=/etc/headrace/secrets/tls.crt
            - --tls-key=/etc/headrace/secrets/tls.key
            - --log-json
          env:
            - {name: HEADRACE_SECRETS, value: /etc/headrace/job-secrets}
          ports:
            - {name: api, containerPort: 7400}
            - {name: dashboard, containerPort: 7401}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: dashboard, path: /healthz}
            timeoutSeconds: 5
          # There is no liveness probe: a member that waits for Kafka gains nothing by a restart.
          resources:
            # The CPU limit sets the default number of workers in each Python stage.
            # A quarter of the memory limit is each job's default --state-memory.
            # The disk holds a copy of the state of the member's slots, and Python environments.
            requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 10Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/headrace}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /etc/headrace/secrets, readOnly: true}
            - {name: job-secrets, mountPath: /etc/headrace/job-secrets, readOnly: true}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: secrets, secret: {secretName: headrace, defaultMode: 0440}}
        - name: job-secrets
          secret: {secretName: headrace-jobs, optional: true, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: headrace
spec:
  selector: {app: headrace}
  ports:
    - {name: api, port: 7400, targetPort: api}
    - {name: dashboard, port: 7401, targetPort: dashboard}
---
# Resolves to every member, ready or not, so that Prometheus can scrape each.
apiVersion: v1
kind: Service
metadata:
  name: headrace-members
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: headrace}
  ports:
    - {name: dashboard, port: 7401, targetPort: dashboard}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: headrace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: headrace}
