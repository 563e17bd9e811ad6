groups:
- name: fourtell
  rules:
  - alert: FourtellDown
    # A process with no running pod has no series at all.
    expr: |
      max by (process) (up{job="fourtell"}) == 0 or max by (process) (
        absent(up{job="fourtell",process="gateway"})
        or absent(up{job="fourtell",process="card"})
        or absent(up{job="fourtell",process="ponzi"})
        or absent(up{job="fourtell",process="sentiment"})
        or absent(up{job="fourtell",process="sarcasm"})
      )
    for: 2m
    labels:
      severity: page
    annotations:
      summary: No replica of this process can be scraped.
      runbook: docs/how-to/runbook.md#fourtelldown
  - alert: FourtellNotReady
    expr: max by (process) (fourtell_ready{process=~"card|ponzi|sentiment|sarcasm"}) == 0
    for: 1m
    labels:
      severity: page
    annotations:
      summary: No replica of this service can answer.
      runbook: docs/how-to/runbook.md#fourtellnotready
  - alert: FourtellErrors
    expr: sum by (process) (rate(fourtell_calls_total{outcome=~"INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m])) / sum by (process) (rate(fourtell_calls_total[5m])) > 0.02
    for: 5m
    labels:
      severity: page
    annotations:
      summary: Over 2% of calls fail through no fault of their callers.
      runbook: docs/how-to/runbook.md#fourtellerrors
  - alert: FourtellOverloaded
    expr: sum by (process) (rate(fourtell_calls_total{outcome="OVERLOADED"}[5m])) / sum by (process) (rate(fourtell_calls_total[5m])) > 0.05
    for: 5m
    labels:
      severity: ticket
    annotations:
      summary: Over 5% of calls are refused for load or rate.
      runbook: docs/how-to/runbook.md#fourtelloverloaded
  - alert: FourtellCardSlow
    expr: histogram_quantile(0.99, sum by (process, le) (rate(fourtell_call_seconds_bucket{method=~"fourtell.card.v1.CardService/Score|POST /v1/card/score"}[5m]))) > 0.1
    for: 10m
    labels:
      severity: page
    annotations:
      summary: One payment in a hundred takes over 100 ms.
      runbook: docs/how-to/runbook.md#fourtellcardslow
  - alert: FourtellFallback
    expr: sum by (process) (rate(fourtell_fallback_items_total[5m])) > 0
    for: 5m
    labels:
      severity: ticket
    annotations:
      summary: Card is scoring in process, because Triton does not answer.
      runbook: docs/how-to/runbook.md#fourtellfallback
  - alert: FourtellModelNotLoading
    expr: sum by (process) (increase(fourtell_model_load_failures_total[5m])) > 0
    for: 5m
    labels:
      severity: ticket
    annotations:
      summary: A replica cannot load the active or the shadow model.
      runbook: docs/how-to/runbook.md#fourtellmodelnotloading
  - alert: FourtellScoreDrift
    expr: max by (process) (fourtell_drift_psi{name="score", namespace!="demo"}) > 0.25
    for: 20m
    labels:
      severity: ticket
    annotations:
      summary: Scores are spread differently than in training.
      runbook: docs/how-to/runbook.md#fourtellscoredrift
  - alert: FourtellSentimentAlarm
    expr: sum by (process) (increase(fourtell_adaptation_events_total{kind="alarm"}[1h])) > 0
    for: 1m
    labels:
      severity: ticket
    annotations:
      summary: The adaptation worker has seen a shift.
      runbook: docs/how-to/runbook.md#fourtellsentimentalarm
  - alert: FourtellFeedBehind
    expr: max by (process, feed) (fourtell_feed_lag_seconds) > 300
    for: 5m
    labels:
      severity: ticket
    annotations:
      summary: A feed's oldest event has waited for over five minutes.
      runbook: docs/how-to/runbook.md#fourtellfeedbehind
