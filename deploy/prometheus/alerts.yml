# "critical" means that data is not being recorded now. A "warning" can wait for a break.
groups:
  - name: benchside
    rules:
      - alert: BenchsideDown
        expr: up{job="benchside"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Benchside on {{ $labels.instance }} does not answer."
          description: "Check that the PC is on, and that `benchside serve` is running."

      # The supervisor replaces a hub that has hung for 30 s, which is given time to work.
      - alert: BenchsideHubDown
        expr: benchside_hub_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The hub on {{ $labels.instance }} is down, so nothing is being recorded."
          description: "The daemon's log says why it does not come back."

      # A source states its rate with its first rows. So that one which never came up is noticed
      # too, name its driver here, as in driver=~"skalar|mine".
      - alert: BenchsideSourceSilent
        expr: |
          benchside_silence_seconds > 10
            and on (instance, stream)
              (benchside_sample_rate_hertz > 0 or benchside_source_info{driver=~"skalar"})
            # A slow logger may miss five samples.
            unless (benchside_silence_seconds * (benchside_sample_rate_hertz > 0) <= 5)
            unless on (instance) (benchside_paused == 1 or benchside_disk_full == 1)
        for: 20s
        labels: {severity: critical}
        annotations:
          summary: "No samples from {{ $labels.stream }} on {{ $labels.instance }}."
          description: "Check its power and cable. If it is off on purpose, run `benchside pause`."

      - alert: BenchsideSourceInTrouble
        expr: |
          benchside_source_trouble == 1
            unless on (instance) benchside_paused == 1
            unless on (instance, stream) ALERTS{alertname="BenchsideSourceSilent"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} on {{ $labels.instance }} is unable to record."
          description: "Check its device or folder. `benchside status` gives the cause."

      # At 200 Hz this is one sample in 5 s, or about one in each trial.
      - alert: BenchsideSamplesLost
        expr: rate(benchside_lost_samples_total[5m]) / rate(benchside_rows_total[5m]) > 0.001
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} on {{ $labels.instance }} is losing over 0.1% of its samples."
          description: "Try another cable or a higher baud rate. The file marks what is missing."

      # `increase` misses what was counted before the first scrape, hence the second line.
      - alert: BenchsideFilesRefused
        expr: |
          increase(benchside_refused_files_total[30m]) > 0
            or benchside_refused_files_total > 0 and on (instance) benchside_hub_uptime_seconds < 1800
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} on {{ $labels.instance }} refused a file."
          description: "`benchside status` names it and says why. Export it again."

      - alert: BenchsideStageFailed
        expr: |
          increase(benchside_stage_failures_total[30m]) > 0
            or benchside_stage_failures_total > 0 and on (instance) benchside_hub_uptime_seconds < 1800
        labels: {severity: warning}
        annotations:
          summary: "The stage {{ $labels.stream }} on {{ $labels.instance }} failed."
          description: "`benchside status` says why. The raw data is recorded, to `analyze` later."

      - alert: BenchsideProcessDrifting
        expr: increase(benchside_warnings_total{kind="drift"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The process that {{ $labels.stream }} on {{ $labels.instance }} watches has drifted."
          description: "The dashboard shows its T-squared and Q against their limits."

      # A stage that is too slow takes rows in batches, so its lag dips after each.
      - alert: BenchsideStageLagging
        expr: max_over_time(benchside_stage_lag_seconds[5m]) > 300
        labels: {severity: warning}
        annotations:
          summary: "The stage {{ $labels.stream }} on {{ $labels.instance }} is over 5 minutes behind."
          description: "Recording goes on, but results and files come late. Check the PC's load."

      # `increase` extrapolates, so two restarts may count as a little more than 2.
      - alert: BenchsideRestartingRepeatedly
        expr: increase(benchside_restarts_total[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "The process {{ $labels.process }} on {{ $labels.instance }} keeps dying."
          description: "The daemon's log says how."

      - alert: BenchsideDiskRunningOut
        expr: |
          (benchside_disk_room_bytes < 2e9 or predict_linear(benchside_disk_room_bytes[1h], 6 * 3600) < 0)
            unless benchside_disk_full == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk on {{ $labels.instance }} has under 2 GB or 6 hours of room."
          description: "Move finished .h5 files elsewhere. Leave the folder .benchside in place."

      - alert: BenchsideDiskFull
        expr: benchside_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "The disk on {{ $labels.instance }} is full, and recording is held up."
          description: "Move finished .h5 files elsewhere. Recording then goes on by itself."

      # The same run is still the oldest in its state, however many others pass through. One that is
      # "finishing" may be waiting for the end of a long map.
      - alert: BenchsideRunNotSealed
        expr: |
          benchside_oldest_unsealed_run > 0 and (
               benchside_oldest_unsealed_run == benchside_oldest_unsealed_run{state="ready"} offset 15m
            or benchside_oldest_unsealed_run == benchside_oldest_unsealed_run{state="recovering"} offset 2h
            or benchside_oldest_unsealed_run == benchside_oldest_unsealed_run{state="finishing"} offset 24h
          )
        labels: {severity: warning}
        annotations:
          summary: "A run on {{ $labels.instance }} is stuck as {{ $labels.state }}, with no file yet."
          description: "Its data is safe in the journal. `benchside status` shows what it waits for."
