version: 1
spec: ledger.wsdl
overlay: ledger.overlay.json
auth: {type: username_token, username_env: LEDGER_USER, password_env: LEDGER_PASSWORD, digest: true}
tls: {ca: {env: LEDGER_CA}, client_cert: {env: LEDGER_CERT}, client_key: {env: LEDGER_KEY}}
soap:
  port: Old
  mtom: true
  headers: {Session: {password: {env: LEDGER_SESSION}}}
  arguments: {number: "7"}
store: {env: STORE_URL}
confirmation: operator
team:
  url: https://mcp.example.com
  hosts: [mcp.example.org]
  origins: ["https://app.example.com"]
  api_keys:
    - {name: nightly, hash: "sha256:0000000000000000000000000000000000000000000000000000000000000000", roles: [books], owner: "oauth:owner"}
  oauth:
    issuer: https://id.example.com
    audience: https://mcp.example.com/mcp
    jwks_url: https://id.example.com/keys
    name_claim: email
    scopes: {"mcp:read": [reader]}
    claims: {groups: {on-call: [approver]}}
    sign_in: {client_id: approvals, client_secret_env: SIGN_IN_SECRET, scopes: [openid]}
  roles:
    books: {tools: ["*"], groups: [ledger], risks: [read, financial], four_eyes: true}
  webhook_env: WEBHOOK_URL
  max_body_bytes: 1000000
  max_connections: 100
