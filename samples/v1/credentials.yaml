version: 1
planner: baseline
store: redis://127.0.0.1:9
auth:
  key: {type: api_key, key_env: KEY, name: key, in: query}
  pair: {type: basic, username_env: USER_NAME, password_env: PASSWORD}
  own: {type: caller_header, header: X-Own, name: session, in: cookie}
  supplied: {type: oauth2, token_env: TOKEN}
  machine: {type: oauth2, grant: client_credentials, issuer: "https://id.example.com", client_id_env: ID, client_secret_env: SECRET, client_auth: basic}
  kept: {type: oauth2, grant: refresh_token, issuer: "https://id.example.com", client_id: a, refresh_token_env: REFRESH}
  exchanged: {type: oauth2, grant: token_exchange, issuer: "https://id.example.com", client_id: a, client_secret_env: SECRET}
tls: {ca: ca.pem, client_cert: client.pem, client_key: client.key}
