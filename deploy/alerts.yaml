groups:
  - name: sketchd
    rules:
      - alert: SketchdDown
        expr: up{job="sketchd"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Prometheus cannot reach the daemon." }
      - alert: SketchdNotReady
        expr: sketchd_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "It answers nothing. /readyz says what it waits for." }
      - alert: SketchdFallingBehind
        expr: >
          sum by (job, instance, cursor) (sketchd_lag_offsets) > 10000
          and sum by (job, instance, cursor) (deriv(sketchd_lag_offsets[5m])) >= 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Its lag is large and not shrinking. Replicas help with answering, and cores with learning." }
      - alert: SketchdLostRecords
        expr: increase(sketchd_lost_offsets_total[1h]) > 0
        labels: { severity: critical }
        annotations: { summary: "Retention removed records before they were read. Raise the inputs' retention." }
      - alert: SketchdLearningPaused
        expr: sketchd_learning_paused == 1
        labels: { severity: critical }
        annotations: { summary: "A label brought one class too many. Check label.field." }
      - alert: SketchdNoCheckpoint
        expr: increase(sketchd_learned_total[10m]) > 0 and changes(sketchd_checkpoint_timestamp_seconds[10m]) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "It learns but saves nothing. Check its disk and its output topics." }
      - alert: SketchdManyDeadLetters
        expr: >
          rate(sketchd_dead_letters_total[5m])
          > 0.05 * (rate(sketchd_learned_total[5m]) + sum without (status) (rate(sketchd_predictions_total[5m])))
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 5% of records cannot be used. The dead letters' headers give the cause." }
      - alert: SketchdWorseThanBaseline
        expr: sketchd_live_accuracy{of="both"} < ignoring (of) (sketchd_live_accuracy{of="majority"} - 0.02)
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Always giving the commonest label would be more accurate. Look at the status page." }
      - alert: SketchdDrift
        expr: increase(sketchd_drift_alarms_total[1h]) > 0
        labels: { severity: info }
        annotations: { summary: "The stream has changed." }
      - alert: SketchdUnknownFields
        expr: rate(sketchd_unknown_fields_total[15m]) > 0
        for: 15m
        labels: { severity: info }
        annotations: { summary: "Records have a field that came after warm-up. The status page names it." }
      - alert: SketchdRefusedSketch
        expr: increase(sketchd_refused_sketches_total[1h]) > 0
        labels: { severity: warning }
        annotations: { summary: "Another site's sketch was refused. The log gives the cause." }
