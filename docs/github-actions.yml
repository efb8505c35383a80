# Copy to .github/workflows/ralph.yml. It gives an issue that a maintainer labels "ralph" to the team's workers.
name: ralph
on:
  issues:
    types: [labeled]
permissions:
  # To push the commit that the run starts from under refs/ralph/.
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
      # The variable holds the git URL of ralph, or that of its tarball.
      - run: npm install --global "$RALPH_PACKAGE"
        env:
          RALPH_PACKAGE: ${{ vars.RALPH_PACKAGE }}
      - run: ralph pipeline start --issue "$ISSUE" --autonomous --parallel 4 --remote --detach
        env:
          ISSUE: ${{ github.event.issue.number }}
