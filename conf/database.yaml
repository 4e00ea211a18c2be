# yaml-language-server: $schema=schema.json
# Decisions, protected attributes and outcomes in one PostgreSQL database, which does the counting. No Java is needed.
name: card-approvals

source:
  url: ${WAREHOUSE_URL}
  table: lending.decisions
  where: product = 'card' AND NOT is_test
  period_column: decided_at
  time_zone: America/New_York
  join:
    - {table: restricted.applicants, on: applicant_id}
    - {table: lending.outcomes, on: loan_id}

spec:
  groups: [race, sex]
  decision: approved
  label: repaid

checks:
  - {criterion: independence, min_ratio: 0.8}
  - {criterion: separation, measures: [true_positive_rate], max_difference: 0.05, severity: warning}
  - {criterion: drift, max_change: 0.02, severity: warning}

window: [7, 30]
label_delay: 14

output:
  store: output/fairness
  html: output/card-approvals/{period}.html
  notify: {urls: ["${SLACK_URL}"]}
