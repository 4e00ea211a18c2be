# yaml-language-server: $schema=schema.json
# The tables of a bias audit of a hiring tool. See docs/hiring.md.
# As it stands, it reads the table that `fairspark sample output/lending.parquet` writes.
name: hiring

source:
  path: output/lending.parquet # One row for each applicant.

spec:
  groups: [sex, race, [sex, race]]
  decision: approved # Gives selection rates.
  score: p_repay # Gives scoring rates. Leave out whichever your tool lacks.
  # missing_values: {race: [Decline to self-identify]} # Answers that mean unknown.

checks:
  - criterion: independence
    min_ratio: 0.8
    rule: observed # The plain four-fifths rule, with no allowance for sampling noise.
    exclude: (missing) # Unknowns are counted, but are no category.

output:
  html: output/hiring.html
  impact_ratios: true
  exclude_under: 0.02 # From the impact ratios only. The check above still judges every category.
  min_group_shown: 11 # 0 shows every category's counts, which a published summary may need.
