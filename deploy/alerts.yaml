# Prometheus's rules for Headrace. Every member of a cluster reports whole jobs, so each rule takes
# the greatest of their figures, and a job raises one alert however many members there are.
groups:
  - name: headrace-jobs
    rules:
      # A trial that fails is a `submit --replace` that was refused, and the old job runs on.
      - alert: HeadraceJobFailed
        expr: |
          max by (job, job_name, job_id) (
            headrace_job_status{status="FAILED", job_name!~"trial-[0-9a-f]{8}"}
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has failed"
          description: >-
            `headrace status {{ $labels.job_id }}` has the exception and the item. Mend the cause and
            `headrace resume` it, or submit a new version with `--replace`. `headrace cancel` gives
            up its state.

      # A source that cannot tell its items' age is judged by their number. Input that comes in
      # bursts shrinks between them, hence the worst estimate of five minutes.
      - alert: HeadraceFallingBehind
        expr: |
          (
            max by (job, job_name, job_id) (headrace_job_backlog_oldest_seconds) > 300
            or
            max by (job, job_name, job_id) (headrace_job_backlog_items) > 100000
              unless on (job_id) headrace_job_backlog_oldest_seconds
          )
          unless on (job_id)
            max by (job_id) (max_over_time(headrace_job_backlog_catch_up_seconds[5m])) < 3600
          unless on (job_id) headrace_job_status{status="FAILED"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is behind, and will not catch up within an hour"
          description: >-
            `headrace status {{ $labels.job_id }}` shows each split's backlog. Resume the job if it is
            suspended. Otherwise give its slowest stage more workers or members, or see where the
            time goes with `headrace profile {{ $labels.job_id }}`.

      - alert: HeadraceNoCommit
        expr: max by (job, job_name, job_id) (headrace_job_uncommitted_seconds) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has not committed for {{ $value | humanizeDuration }}"
          description: >-
            Its results wait for a commit. `headrace status {{ $labels.job_id }}` says what holds it,
            such as a call that does not return. `headrace logs {{ $labels.job_id }}` shows a set-up
            that does not end, or a service that is away.

      # A count that is summed over members falls when one restarts, and increase() would take what
      # remains for new. The second part is for letters that came before a job's first scrape.
      - alert: HeadraceDeadLettersRising
        expr: |
          max by (job, job_name, job_id, stage) (
            headrace_stage_dead_letters_total - min_over_time(headrace_stage_dead_letters_total[15m])
          ) > 0
          or
          max by (job, job_name, job_id, stage) (headrace_stage_dead_letters_total) > 0
            unless on (job_id) headrace_job_status offset 15m
        labels: {severity: warning}
        annotations:
          summary: "Items fail in {{ $labels.stage }} of {{ $labels.job_name }}: {{ $value }} in 15 minutes"
          description: >-
            `headrace dead-letters show {{ $labels.job_id }}` groups them by exception. Mend the
            cause, then run `headrace dead-letters replay {{ $labels.job_id }}`.

      - alert: HeadraceJobRestarting
        expr: |
          sum by (job, job_name, job_id) (
            max by (job, job_name, job_id, member) (
              headrace_job_restarts_total - min_over_time(headrace_job_restarts_total[15m])
            )
          ) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has crashed {{ $value }} times in 15 minutes"
          description: >-
            `headrace status {{ $labels.job_id }}` has the last cause. If it is SIGKILL, memory has
            probably run out: raise the member's limit, or lower the job's `--state-memory`.

      # Workers are numbered anew when members come and go, so only their sum has a history.
      - alert: HeadraceWorkersRestarting
        expr: |
          max by (job, job_name, job_id, stage) (
            sum without (worker) (headrace_worker_restarts_total)
            - min_over_time(sum without (worker) (headrace_worker_restarts_total)[15m:15s])
          ) >= 3
        labels: {severity: warning}
        annotations:
          summary: >-
            Workers in {{ $labels.stage }} of {{ $labels.job_name }} were replaced {{ $value }} times
            in 15 minutes
          description: >-
            `headrace logs {{ $labels.job_id }}` says why: a crash, or the stage's limit on time or
            memory. Mend the function, or raise that limit.

  - name: headrace-members
    rules:
      # The shorter trend keeps it quiet after a single step, as when a member takes over a slot.
      - alert: HeadraceDiskFilling
        expr: |
          headrace_member_disk_free_bytes / headrace_member_disk_size_bytes < 0.1
          or
          headrace_member_disk_free_bytes / headrace_member_disk_size_bytes < 0.4
            and predict_linear(headrace_member_disk_free_bytes[1h], 4 * 3600) < 0
            and predict_linear(headrace_member_disk_free_bytes[5m], 4 * 3600) < 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is filling: {{ $value | humanizePercentage }} is free"
          description: >-
            Jobs cannot commit on a full disk. Enlarge it, or delete what you no longer need of
            `headrace topic list`, `headrace map list` and `headrace list-snapshots`. In a cluster it
            holds a copy of the state of the member's slots, which more members would share.

      - alert: HeadraceMemberDown
        expr: up{job=~"headrace.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The member {{ $labels.instance }} does not answer"
          description: >-
            Read its log, and start it if it has ended. If it runs, Prometheus's page of targets has
            the error, such as a wrong token. In a cluster, `headrace cluster` on another member shows
            who has its slots.

      # Discovery forgets members that are gone, and then none is down.
      - alert: HeadraceNoMembers
        expr: absent(up{job=~"headrace.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no Headrace member
          description: >-
            Start the members. If they run, see that Prometheus finds them, under a `job_name` that
            starts with headrace.
