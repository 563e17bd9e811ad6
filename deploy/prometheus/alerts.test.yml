# Each alert is quiet for a healthy half hour, and fires in the faulty one after it.
rule_files: [../helm/fourtell/files/alerts.yml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="fourtell",process="card"}', values: 1x30 0x30}
  - {series: 'up{job="fourtell",process="ponzi"}', values: 1x30 stale}
  - {series: 'up{job="fourtell",process="gateway"}', values: 1x60}
  - {series: 'up{job="fourtell",process="sentiment"}', values: 1x60}
  - {series: 'up{job="fourtell",process="sarcasm"}', values: 1x60}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellDown
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellDown
    exp_alerts:
    - exp_labels: {process: card, severity: page}
      exp_annotations: {summary: No replica of this process can be scraped., runbook: docs/how-to/runbook.md#fourtelldown}
    - exp_labels: {process: ponzi, severity: page}
      exp_annotations: {summary: No replica of this process can be scraped., runbook: docs/how-to/runbook.md#fourtelldown}
- interval: 1m
  input_series:
  - {series: 'fourtell_ready{process="card"}', values: 1x30 0x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellNotReady
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellNotReady
    exp_alerts:
    - exp_labels: {process: card, severity: page}
      exp_annotations: {summary: No replica of this service can answer., runbook: docs/how-to/runbook.md#fourtellnotready}
- interval: 1m
  input_series:
  - {series: 'fourtell_calls_total{process="card",outcome="OK"}', values: 0+100x60}
  - {series: 'fourtell_calls_total{process="card",outcome="UNAVAILABLE"}', values: 0x30 0+10x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellErrors
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellErrors
    exp_alerts:
    - exp_labels: {process: card, severity: page}
      exp_annotations: {summary: Over 2% of calls fail through no fault of their callers., runbook: docs/how-to/runbook.md#fourtellerrors}
- interval: 1m
  input_series:
  - {series: 'fourtell_calls_total{process="card",outcome="OK"}', values: 0+100x60}
  - {series: 'fourtell_calls_total{process="card",outcome="OVERLOADED"}', values: 0x30 0+20x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellOverloaded
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellOverloaded
    exp_alerts:
    - exp_labels: {process: card, severity: ticket}
      exp_annotations: {summary: Over 5% of calls are refused for load or rate., runbook: docs/how-to/runbook.md#fourtelloverloaded}
- interval: 1m
  input_series:
  - {series: 'fourtell_call_seconds_bucket{process="card",method="fourtell.card.v1.CardService/Score",le="0.1"}', values: 0+100x30 3090+90x29}
  - {series: 'fourtell_call_seconds_bucket{process="card",method="fourtell.card.v1.CardService/Score",le="1.0"}', values: 0+100x60}
  - {series: 'fourtell_call_seconds_bucket{process="card",method="fourtell.card.v1.CardService/Score",le="+Inf"}', values: 0+100x60}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellCardSlow
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellCardSlow
    exp_alerts:
    - exp_labels: {process: card, severity: page}
      exp_annotations: {summary: One payment in a hundred takes over 100 ms., runbook: docs/how-to/runbook.md#fourtellcardslow}
- interval: 1m
  input_series:
  - {series: 'fourtell_call_seconds_bucket{process="gateway",method="POST /v1/card/score",le="0.1"}', values: 0+100x30 3090+90x29}
  - {series: 'fourtell_call_seconds_bucket{process="gateway",method="POST /v1/card/score",le="1.0"}', values: 0+100x60}
  - {series: 'fourtell_call_seconds_bucket{process="gateway",method="POST /v1/card/score",le="+Inf"}', values: 0+100x60}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellCardSlow
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellCardSlow
    exp_alerts:
    - exp_labels: {process: gateway, severity: page}
      exp_annotations: {summary: One payment in a hundred takes over 100 ms., runbook: docs/how-to/runbook.md#fourtellcardslow}
- interval: 1m
  input_series:
  - {series: 'fourtell_fallback_items_total{process="card"}', values: 0x30 0+5x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellFallback
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellFallback
    exp_alerts:
    - exp_labels: {process: card, severity: ticket}
      exp_annotations: {summary: 'Card is scoring in process, because Triton does not answer.', runbook: docs/how-to/runbook.md#fourtellfallback}
- interval: 1m
  input_series:
  - {series: 'fourtell_model_load_failures_total{process="card"}', values: 0x30 0+5x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellModelNotLoading
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellModelNotLoading
    exp_alerts:
    - exp_labels: {process: card, severity: ticket}
      exp_annotations: {summary: A replica cannot load the active or the shadow model., runbook: docs/how-to/runbook.md#fourtellmodelnotloading}
- interval: 1m
  input_series:
  - {series: 'fourtell_drift_psi{process="card",name="score",namespace="default"}', values: 0.02x30 0.4x30}
  - {series: 'fourtell_drift_psi{process="card",name="score",namespace="demo"}', values: 3x60}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellScoreDrift
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellScoreDrift
    exp_alerts:
    - exp_labels: {process: card, severity: ticket}
      exp_annotations: {summary: Scores are spread differently than in training., runbook: docs/how-to/runbook.md#fourtellscoredrift}
- interval: 1m
  input_series:
  - {series: 'fourtell_adaptation_events_total{process="adapt",kind="alarm"}', values: 0x30 1x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellSentimentAlarm
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellSentimentAlarm
    exp_alerts:
    - exp_labels: {process: adapt, severity: ticket}
      exp_annotations: {summary: The adaptation worker has seen a shift., runbook: docs/how-to/runbook.md#fourtellsentimentalarm}
- interval: 1m
  input_series:
  - {series: 'fourtell_feed_lag_seconds{process="feed",feed="webhook"}', values: 2x30 0+60x30}
  alert_rule_test:
  - eval_time: 29m
    alertname: FourtellFeedBehind
    exp_alerts: []
  - eval_time: 58m
    alertname: FourtellFeedBehind
    exp_alerts:
    - exp_labels: {process: feed, feed: webhook, severity: ticket}
      exp_annotations: {summary: A feed's oldest event has waited for over five minutes., runbook: docs/how-to/runbook.md#fourtellfeedbehind}
