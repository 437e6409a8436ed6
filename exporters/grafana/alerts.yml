# Prometheus' alert rules. List this file under rule_files.
groups:
  - name: waitline
    rules:
      - alert: WaitlineDeadlock
        expr: waitline_findings_active{reason="deadlock"} * on(instance, job_id) group_left(user) waitline_job_info > 0
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} is deadlocked, and only holds its nodes."
      - alert: WaitlineStall
        expr: waitline_findings_active{reason="stall"} * on(instance, job_id) group_left(user) waitline_job_info > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} has stood still for five minutes."
      - alert: WaitlineRunsOut
        expr: >-
          waitline_findings_active{reason=~"growing_memory|past_time_limit"}
          * on(instance, job_id) group_left(user) waitline_job_info > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} runs towards a limit: {{ $labels.reason }}."
      - alert: WaitlineSlowsDown
        expr: waitline_findings_active{reason="slowing_down"} * on(instance, job_id) group_left(user) waitline_job_info > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "The steps of job {{ $labels.job_id }} of {{ $labels.user }} take longer than they did."
      - alert: WaitlineIdleGpus
        expr: >-
          waitline_findings_active{reason=~"gpu_idle|gpu_unused|gpu_shared"}
          * on(instance, job_id) group_left(user) waitline_job_info > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} leaves GPUs idle: {{ $labels.reason }}."
      - alert: WaitlineLowEfficiency
        expr: >-
          waitline_efficiency_ratio{kind="parallel"}
          * on(instance, job_id) group_left(user) waitline_job_info{state="running"} < 0.5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} spends only {{ $value | humanizePercentage }} of its time outside MPI."
      - alert: WaitlineDropsEvents
        # increase() misses what was dropped before a job's first scrape.
        expr: >-
          increase(waitline_events_dropped_total[5m]) > 0
          or (waitline_events_dropped_total > 0 unless waitline_events_dropped_total offset 5m)
        labels: {severity: warning}
        annotations:
          summary: "Events of job {{ $labels.job_id }} are dropped, so its waits are lower bounds."
      - alert: WaitlineCollectorSilent
        expr: waitline_collector_silent_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: "The collector on {{ $labels.node }} has been silent for over a minute."
      - alert: WaitlineSlowNode
        expr: waitline_slow_node_lateness_ratio > 0
        labels: {severity: warning}
        annotations:
          summary: "The ranks on {{ $labels.node }} take {{ $value | humanizePercentage }} longer than their peers, in job after job."
      - alert: WaitlineCannotWrite
        expr: increase(waitline_failed_writes_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The aggregators cannot write: {{ $labels.what }}. Their log says why."
      - alert: WaitlineDown
        expr: up{job="waitline"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The aggregator at {{ $labels.instance }} does not answer, so no other alert of Waitline can fire."
