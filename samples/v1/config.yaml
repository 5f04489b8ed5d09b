version: 1
$schema: ../../schemas/config.schema.json
spec: openapi.yaml
overlay: overlay.json
allow_dirs: [.]
refs_lock: refs.lock
fetch:
  headers: {X-Docs: public}
  allow_hosts: [schemas.example.com]
  timeout_seconds: 20
  max_bytes: 1000000
  max_documents: 10
service: depot
base_url: http://127.0.0.1:9/v1
auth: {type: bearer, token_env: DEPOT_TOKEN}
headers: {X-Tenant: {env: DEPOT_TENANT}, X-Version: 2}
tags: [crates, files, refunds, status]
exclude_tags: [status]
include: ["* /*"]
exclude: [get_health]
read_only: false
planner: semantic
timeout_seconds: 45
max_response_bytes: 2000000
result_tokens: 4000
budgets:
  read: {per_minute: 600}
  write: {per_minute: 30, per_day: 3, concurrent: 2}
  financial: {per_day: 10}
  privileged: {per_day: 1}
  destructive: {per_day: 50}
confirmation: client
audit: {path: audit.jsonl}
fixtures: fixtures.yaml
