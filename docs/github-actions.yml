# Copy this file to .github/workflows/ralph.yml.
# When a maintainer adds the label "ralph" to an issue, it starts a pipeline for that issue on the team's workers.
name: ralph
on:
  issues:
    types: [labeled]
permissions:
  # ralph pushes the run's starting commit under refs/ralph/.
  contents: write
  issues: read
jobs:
  submit:
    if: github.event.label.name == 'ralph'
    runs-on: ubuntu-latest
    env:
      TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}
      TEMPORAL_NAMESPACE: ${{ vars.TEMPORAL_NAMESPACE }}
      TEMPORAL_API_KEY: ${{ secrets.TEMPORAL_API_KEY }}
      RALPH_TEAM_KEY: ${{ secrets.RALPH_TEAM_KEY }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: gh auth setup-git
      # Set the variable RALPH_PACKAGE to ralph's git URL, or to the URL of its tarball.
      - run: npm install --global "$RALPH_PACKAGE"
        env:
          RALPH_PACKAGE: ${{ vars.RALPH_PACKAGE }}
      # Accepts the default branch's .ralph.toml. Never do this in a job that checks out a pull request's code.
      - run: ralph trust
      - run: ralph pipeline start --issue "$ISSUE" --autonomous --parallel 4 --remote --detach
        env:
          ISSUE: ${{ github.event.issue.number }}
