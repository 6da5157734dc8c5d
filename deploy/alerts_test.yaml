# promtool test rules alerts_test.yaml
# In each case all is well for ten minutes, and then is not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="sketchd"}', values: 1x10 0x30 }
    alert_rule_test:
      - { alertname: SketchdDown, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: sketchd, severity: critical }
            exp_annotations: { summary: "Prometheus cannot reach the daemon." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_ready', values: 1x10 0x30 }
    alert_rule_test:
      - { alertname: SketchdNotReady, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdNotReady
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "It answers nothing. /readyz says what it waits for." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_lag_offsets{cursor="answer",partition="0"}', values: 50x10 20000+1000x30 }
      - { series: 'sketchd_lag_offsets{cursor="learn",partition="0"}', values: 900000-20000x41 }
    alert_rule_test:
      - { alertname: SketchdFallingBehind, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: { cursor: answer, severity: warning }
            exp_annotations: { summary: "Its lag is large and not shrinking. Replicas help with answering, and cores with learning." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_lost_offsets_total', values: 0x10 70x30 }
    alert_rule_test:
      - { alertname: SketchdLostRecords, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdLostRecords
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Retention removed records before they were read. Raise the inputs' retention." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_learning_paused', values: 0x10 1x30 }
    alert_rule_test:
      - { alertname: SketchdLearningPaused, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdLearningPaused
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "A label brought one class too many. Check label.field." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_learned_total', values: 0+10x41 }
      - { series: 'sketchd_checkpoint_timestamp_seconds', values: 0+60x10 600x30 }
    alert_rule_test:
      - { alertname: SketchdNoCheckpoint, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdNoCheckpoint
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "It learns but saves nothing. Check its disk and its output topics." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_dead_letters_total', values: 0+1x10 10+20x30 }
      - { series: 'sketchd_learned_total', values: 0+10x41 }
      - { series: 'sketchd_predictions_total{status="ok"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: SketchdManyDeadLetters, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdManyDeadLetters
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Over 5% of records cannot be used. The dead letters' headers give the cause." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_live_accuracy{of="both"}', values: 0.9x10 0.4x30 }
      - { series: 'sketchd_live_accuracy{of="majority"}', values: 0.6x41 }
    alert_rule_test:
      - { alertname: SketchdWorseThanBaseline, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdWorseThanBaseline
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Always giving the commonest label would be more accurate. Look at the status page." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_drift_alarms_total', values: 0x10 1x30 }
    alert_rule_test:
      - { alertname: SketchdDrift, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdDrift
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations: { summary: "The stream has changed." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_unknown_fields_total', values: 0x10 0+5x30 }
    alert_rule_test:
      - { alertname: SketchdUnknownFields, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdUnknownFields
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations: { summary: "Records have a field that came after warm-up. The status page names it." }
  - interval: 1m
    input_series:
      - { series: 'sketchd_refused_sketches_total', values: 0x10 1x30 }
    alert_rule_test:
      - { alertname: SketchdRefusedSketch, eval_time: 10m, exp_alerts: [] }
      - alertname: SketchdRefusedSketch
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Another site's sketch was refused. The log gives the cause." }
