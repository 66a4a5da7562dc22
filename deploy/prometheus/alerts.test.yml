# promtool test rules alerts.test.yml
# Each check lists all the alerts that fire at its time, so any other would fail it.
rule_files: [alerts.yml]
evaluation_interval: 10s

tests:
  - name: the daemon may restart, but not stay down
    interval: 10s
    input_series:
      - series: up{instance="pc", job="benchside"}
        values: 1x5 0x3 1x7 0x12
      - series: up{instance="printer", job="other"}
        values: 0x30
    promql_expr_test:
      - eval_time: 90s
        expr: &firing sum without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideDown", instance="pc"}'
            value: 1

  - name: the hub may be replaced, but not stay down
    interval: 10s
    input_series:
      - series: benchside_hub_up{instance="pc"}
        values: 1x5 0x3 1x7 0x12
    promql_expr_test:
      - eval_time: 90s
        expr: *firing
        exp_samples: []
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideHubDown", instance="pc"}'
            value: 1

  - name: a sampled source falls silent and comes back
    interval: 10s
    input_series:
      - series: benchside_silence_seconds{instance="pc", stream="eye"}
        values: 0x5 5+10x5 0x5
      - series: benchside_sample_rate_hertz{instance="pc", stream="eye"}
        values: 200x20
    promql_expr_test:
      - eval_time: 80s
        expr: *firing
        exp_samples: []
      - eval_time: 90s
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceSilent", instance="pc", stream="eye"}'
            value: 1
      - eval_time: 2m
        expr: *firing
        exp_samples: []

  - name: a tracker that never came up gives one alert
    interval: 10s
    input_series:
      - series: benchside_silence_seconds{instance="pc", stream="eye"}
        values: 0+10x30
      - series: benchside_sample_rate_hertz{instance="pc", stream="eye"}
        values: 0x30
      - series: benchside_source_info{instance="pc", stream="eye", driver="skalar"}
        values: 1x30
      - series: benchside_source_trouble{instance="pc", stream="eye"}
        values: 1x30
    promql_expr_test:
      - eval_time: 20s
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceSilent", instance="pc", stream="eye"}'
            value: 1

  - name: a folder that is quiet all night is no fault
    interval: 1m
    input_series:
      - series: benchside_silence_seconds{instance="pc", stream="raman"}
        values: 40000+60x10
      - series: benchside_sample_rate_hertz{instance="pc", stream="raman"}
        values: 0x10
      - series: benchside_source_info{instance="pc", stream="raman", driver="hr800"}
        values: 1x10
      - series: benchside_source_trouble{instance="pc", stream="raman"}
        values: 0x10
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []

  - name: a logger with one sample a minute is silent only after five
    interval: 10s
    input_series:
      - series: benchside_silence_seconds{instance="pc", stream="oven"}
        values: 0+10x40
      - series: benchside_sample_rate_hertz{instance="pc", stream="oven"}
        values: 0.01667x40
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceSilent", instance="pc", stream="oven"}'
            value: 1

  - name: a pause is no fault, nor is the moment after it, but it excuses no other PC
    interval: 10s
    input_series:
      - series: benchside_paused{instance="pc"}
        values: 1x29 0x6
      - series: benchside_silence_seconds{instance="pc", stream="eye"}
        values: 0+10x30 0x5
      - series: benchside_sample_rate_hertz{instance="pc", stream="eye"}
        values: 200x36
      - series: benchside_source_trouble{instance="pc", stream="eye"}
        values: 1x29 0x6
      - series: benchside_silence_seconds{instance="other", stream="eye"}
        values: 0+10x36
      - series: benchside_sample_rate_hertz{instance="other", stream="eye"}
        values: 200x36
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceSilent", instance="other", stream="eye"}'
            value: 1
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceSilent", instance="other", stream="eye"}'
            value: 1

  - name: a share may drop out for a minute, but not stay away
    interval: 10s
    input_series:
      - series: benchside_source_trouble{instance="pc", stream="raman"}
        values: 0 1x6 0x4 1x20
    promql_expr_test:
      - eval_time: 70s
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSourceInTrouble", instance="pc", stream="raman"}'
            value: 1

  - name: a stray garbled sample is no fault, but a steady loss is
    interval: 1m
    input_series:
      - series: benchside_rows_total{instance="pc", stream="eye"}
        values: 0+12000x30
      - series: benchside_lost_samples_total{instance="pc", stream="eye"}
        values: 0+1x10 110+100x4 510x14
      - series: benchside_rows_total{instance="pc", stream="raman"}
        values: 7x30
      - series: benchside_lost_samples_total{instance="pc", stream="raman"}
        values: 0x30
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideSamplesLost", instance="pc", stream="eye"}'
            value: 1
      - eval_time: 25m
        expr: *firing
        exp_samples: []

  - name: a refused file and a failed stage are shown for half an hour
    interval: 1m
    input_series:
      - series: benchside_hub_uptime_seconds{instance="pc"}
        values: 9000+60x50
      - series: benchside_refused_files_total{instance="pc", stream="raman"}
        values: 2x9 3x40
      - series: benchside_stage_failures_total{instance="pc", stream="pca"}
        values: 2x9 3x40
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples: []
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideFilesRefused", instance="pc", stream="raman"}'
            value: 1
          - labels: '{alertname="BenchsideStageFailed", instance="pc", stream="pca"}'
            value: 1
      - eval_time: 41m
        expr: *firing
        exp_samples: []

  - name: so are those from before the first scrape
    interval: 1m
    input_series:
      - series: benchside_hub_uptime_seconds{instance="pc"}
        values: 8+60x40
      - series: benchside_refused_files_total{instance="pc", stream="raman"}
        values: 1x40
      - series: benchside_stage_failures_total{instance="pc", stream="pca"}
        values: 1x40
      - series: benchside_stage_failures_total{instance="pc", stream="clean"}
        values: 0x40
    promql_expr_test:
      - eval_time: 0m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideFilesRefused", instance="pc", stream="raman"}'
            value: 1
          - labels: '{alertname="BenchsideStageFailed", instance="pc", stream="pca"}'
            value: 1
      - eval_time: 31m
        expr: *firing
        exp_samples: []

  - name: counters that start again with the hub are no fault
    interval: 1m
    input_series:
      - series: benchside_hub_uptime_seconds{instance="pc"}
        values: 9000+60x4 0+60x5
      - series: benchside_refused_files_total{instance="pc", stream="raman"}
        values: 4x4 0x5
      - series: benchside_restarts_total{instance="pc", process="web"}
        values: 9x4 0x5
    promql_expr_test:
      - eval_time: 8m
        expr: *firing
        exp_samples: []

  - name: a drift is told of, and other warnings are not
    interval: 1m
    input_series:
      - series: benchside_warnings_total{instance="pc", stream="watch", kind="drift"}
        values: 0x4 1x40
      - series: benchside_warnings_total{instance="pc", stream="clean", kind="saturated"}
        values: 0+1x45
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideProcessDrifting", instance="pc", kind="drift", stream="watch"}'
            value: 1
      - eval_time: 40m
        expr: *firing
        exp_samples: []

  - name: a stage may take minutes over a map, but not fall ever further behind
    interval: 1m
    input_series:
      - series: benchside_stage_lag_seconds{instance="pc", stream="pca"}
        values: 0+60x4 0+60x7 0+60x2 0x10
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideStageLagging", instance="pc", stream="pca"}'
            value: 1
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideStageLagging", instance="pc", stream="pca"}'
            value: 1
      - eval_time: 20m
        expr: *firing
        exp_samples: []

  - name: two restarts pass, and a third does not
    interval: 1m
    input_series:
      - series: benchside_restarts_total{instance="pc", process="source:eye"}
        values: 0x15 1 2x4 3x20
    promql_expr_test:
      - eval_time: 21m
        expr: *firing
        exp_samples: []
      - eval_time: 23m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideRestartingRepeatedly", instance="pc", process="source:eye"}'
            value: 1
      - eval_time: 40m
        expr: *firing
        exp_samples: []

  - name: a disk runs out when it is low or filling fast
    interval: 1m
    input_series:
      - series: benchside_disk_room_bytes{instance="pc"}
        values: 1e9x30
      - series: benchside_disk_room_bytes{instance="fast"}
        values: 100e9-0.5e9x30
      - series: benchside_disk_room_bytes{instance="slow"}
        values: 100e9-0.1e9x30
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideDiskRunningOut", instance="pc"}'
            value: 1
          - labels: '{alertname="BenchsideDiskRunningOut", instance="fast"}'
            value: 1

  - name: a full disk gives one alert
    interval: 1m
    input_series:
      - series: benchside_disk_full{instance="pc"}
        values: 1x20
      - series: benchside_disk_room_bytes{instance="pc"}
        values: -1e6x20
      - series: benchside_silence_seconds{instance="pc", stream="eye"}
        values: 0+60x20
      - series: benchside_sample_rate_hertz{instance="pc", stream="eye"}
        values: 200x20
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideDiskFull", instance="pc"}'
            value: 1

  - name: runs may queue for the recorder, but none may stick
    interval: 1m
    input_series:
      - series: benchside_oldest_unsealed_run{instance="pc", state="ready"}
        values: 1+1x19 21x20
      - series: benchside_oldest_unsealed_run{instance="pc", state="recovering"}
        values: 0x40
    promql_expr_test:
      - eval_time: 30m
        expr: *firing
        exp_samples: []
      - eval_time: 36m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideRunNotSealed", instance="pc", state="ready"}'
            value: 1

  - name: recovery has two hours, and a long map has a day
    interval: 5m
    input_series:
      - series: benchside_oldest_unsealed_run{instance="pc", state="recovering"}
        values: 3x26 0x270
      - series: benchside_oldest_unsealed_run{instance="pc", state="finishing"}
        values: 4x296
    promql_expr_test:
      - eval_time: 1h
        expr: *firing
        exp_samples: []
      - eval_time: 2h5m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideRunNotSealed", instance="pc", state="recovering"}'
            value: 1
      - eval_time: 23h
        expr: *firing
        exp_samples: []
      - eval_time: 24h5m
        expr: *firing
        exp_samples:
          - labels: '{alertname="BenchsideRunNotSealed", instance="pc", state="finishing"}'
            value: 1
