# Scales the members of kubernetes.yaml on backlog. It needs KEDA, and a Prometheus that scrapes them.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: headrace
spec:
  scaleTargetRef:
    name: headrace
  # Never zero: it is the members that measure the backlog.
  minReplicaCount: 2
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      # A slot that moves is first read from Kafka, and its backlog grows meanwhile. So go slowly.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 120
          policies: [{type: Percent, value: 100, periodSeconds: 300}]
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # The members that the neediest job wants: one for each 100,000 items that wait, and no more
        # than its slots. Suspended and failed jobs want none.
        query: |
          max(
            (
              ceil(headrace_job_backlog_items{job="headrace"} / 100000) < headrace_job_slots
              or headrace_job_slots and headrace_job_backlog_items{job="headrace"}
            )
            and ignoring (status) headrace_job_status{status=~"STARTING|RUNNING"}
          )
          or 0 * max(headrace_member_memory_bytes{job="headrace"})
        threshold: "1"
        # There is no result only if no member is scraped. That is an error, and not an idle cluster.
        ignoreNullValues: "false"
