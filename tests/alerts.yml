# For "promtool test rules". Job 1 has every trouble, job 2 has none, and job 3 ended inefficient.
rule_files: [../exporters/grafana/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'waitline_job_info{job_id="1", user="first", state="running"}', values: 1x20}
      - {series: 'waitline_job_info{job_id="2", user="second", state="running"}', values: 1x20}
      - {series: 'waitline_job_info{job_id="3", user="second", state="finished"}', values: 1x20}
      - {series: 'waitline_findings_active{job_id="1", reason="deadlock"}', values: 0 0 1x18}
      - {series: 'waitline_findings_active{job_id="2", reason="deadlock"}', values: 0x20}
      - {series: 'waitline_findings_active{job_id="1", reason="stall"}', values: 1x20}
      - {series: 'waitline_findings_active{job_id="2", reason="stall"}', values: 1 1 0x18}
      - {series: 'waitline_findings_active{job_id="1", reason="growing_memory"}', values: 1x20}
      - {series: 'waitline_findings_active{job_id="2", reason="growing_memory"}', values: 1 1 0x18}
      - {series: 'waitline_findings_active{job_id="1", reason="slowing_down"}', values: 1x20}
      - {series: 'waitline_efficiency_ratio{job_id="1", kind="parallel"}', values: 0.25x20}
      - {series: 'waitline_efficiency_ratio{job_id="2", kind="parallel"}', values: 0.9x20}
      - {series: 'waitline_efficiency_ratio{job_id="3", kind="parallel"}', values: 0.1x20}
      - {series: 'waitline_events_dropped_total{job_id="1"}', values: 0 0 70x18}
      - {series: 'waitline_events_dropped_total{job_id="2"}', values: 0x20}
      - {series: 'waitline_collector_silent_seconds{node="a"}', values: 10+60x20}
      - {series: 'waitline_failed_writes_total{what="checkpoint"}', values: 0 0 0+9x18}
    alert_rule_test:
      - {eval_time: 1m, alertname: WaitlineDeadlock}
      - eval_time: 2m
        alertname: WaitlineDeadlock
        exp_alerts:
          - exp_labels: {job_id: "1", user: first, reason: deadlock, severity: critical}
            exp_annotations: {summary: "Job 1 of first is deadlocked, and only holds its nodes."}
      - eval_time: 3m
        alertname: WaitlineRunsOut
        exp_alerts:
          - exp_labels: {job_id: "1", user: first, reason: growing_memory, severity: warning}
            exp_annotations: {summary: "Job 1 of first runs towards a limit: growing_memory."}
      - {eval_time: 9m, alertname: WaitlineSlowsDown}
      - eval_time: 11m
        alertname: WaitlineSlowsDown
        exp_alerts:
          - exp_labels: {job_id: "1", user: first, reason: slowing_down, severity: info}
            exp_annotations: {summary: "The steps of job 1 of first take longer than they did."}
      - {eval_time: 4m, alertname: WaitlineStall}
      - eval_time: 6m
        alertname: WaitlineStall
        exp_alerts:
          - exp_labels: {job_id: "1", user: first, reason: stall, severity: warning}
            exp_annotations: {summary: Job 1 of first has stood still for five minutes.}
      - {eval_time: 14m, alertname: WaitlineLowEfficiency}
      - eval_time: 16m
        alertname: WaitlineLowEfficiency
        exp_alerts:
          - exp_labels: {job_id: "1", user: first, kind: parallel, severity: info}
            exp_annotations: {summary: Job 1 of first spends only 25% of its time outside MPI.}
      - eval_time: 3m
        alertname: WaitlineDropsEvents
        exp_alerts:
          - exp_labels: {job_id: "1", severity: warning}
            exp_annotations: {summary: "Events of job 1 are dropped, so its waits are lower bounds."}
      - {eval_time: 10m, alertname: WaitlineDropsEvents}
      - {eval_time: 0m, alertname: WaitlineCollectorSilent}
      - eval_time: 1m
        alertname: WaitlineCollectorSilent
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations: {summary: The collector on a has been silent for over a minute.}
      - {eval_time: 2m, alertname: WaitlineCannotWrite}
      - eval_time: 4m
        alertname: WaitlineCannotWrite
        exp_alerts:
          - exp_labels: {what: checkpoint, severity: warning}
            exp_annotations: {summary: "The aggregators cannot write: checkpoint. Their log says why."}
  - interval: 1m
    input_series:
      - {series: 'up{job="waitline", instance="head"}', values: 1 0x9}
      - {series: 'up{job="other", instance="head"}', values: 0x10}
      - {series: 'waitline_events_dropped_total{job_id="4"}', values: 70x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: WaitlineDown}
      - eval_time: 4m
        alertname: WaitlineDown
        exp_alerts:
          - exp_labels: {job: waitline, instance: head, severity: warning}
            exp_annotations: {summary: "The aggregator at head does not answer, so no other alert of Waitline can fire."}
      - eval_time: 1m
        alertname: WaitlineDropsEvents
        exp_alerts:
          - exp_labels: {job_id: "4", severity: warning}
            exp_annotations: {summary: "Events of job 4 are dropped, so its waits are lower bounds."}
      - {eval_time: 7m, alertname: WaitlineDropsEvents}
  - interval: 1m
    input_series:
      - {series: 'waitline_slow_node_lateness_ratio{node="n7"}', values: _ 0.15}
    alert_rule_test:
      - {eval_time: 0m, alertname: WaitlineSlowNode}
      - eval_time: 1m
        alertname: WaitlineSlowNode
        exp_alerts:
          - exp_labels: {node: n7, severity: warning}
            exp_annotations: {summary: "The ranks on n7 take 15% longer than their peers, in job after job."}
  - interval: 1m
    input_series:
      - {series: 'waitline_job_info{job_id="9", user="ada"}', values: 1x20}
      - {series: 'waitline_findings_active{job_id="9", reason="gpu_unused"}', values: 1x20}
      - {series: 'waitline_findings_active{job_id="9", reason="gpu_idle"}', values: 1x5 0x15}
    alert_rule_test:
      - {eval_time: 14m, alertname: WaitlineIdleGpus}
      - eval_time: 16m
        alertname: WaitlineIdleGpus
        exp_alerts:
          - exp_labels: {job_id: "9", user: ada, reason: gpu_unused, severity: info}
            exp_annotations: {summary: "Job 9 of ada leaves GPUs idle: gpu_unused."}
