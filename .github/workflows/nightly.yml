# Needs a self-hosted runner labelled gpu, and the repository variable TFCONFORM_HISTORY: a folder on
# that runner, outside the checkout, which keeps the results from night to night.
name: Nightly GPU tracking

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: gpu

jobs:
  track:
    if: vars.TFCONFORM_HISTORY != ''
    runs-on: [self-hosted, gpu]
    timeout-minutes: 60
    env:
      HISTORY: ${{ vars.TFCONFORM_HISTORY }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv sync --extra cuda --upgrade
      - run: uv run --no-sync tfconform check --history "$HISTORY"
      - name: Time it
        if: ${{ !cancelled() }}
        # Exit 3 is a busy or throttled card, and no failure.
        run: uv run --no-sync tfconform bench --history "$HISTORY" --json tonight.json || [ $? -eq 3 ]
      - name: Gate it against earlier nights
        if: ${{ !cancelled() }}
        run: uv run --no-sync tfconform compare "$HISTORY" tonight.json --markdown speed.md || [ $? -eq 3 ]
      - if: ${{ !cancelled() }}
        run: |
          [ ! -f speed.md ] || cat speed.md >> "$GITHUB_STEP_SUMMARY"
          uv run --no-sync tfconform report "$HISTORY" --html report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
